"""A design's value from the exact posteriors of the outcomes that were drawn.

The engine also gives each outcome's probability P, so the outcomes seen count exactly. Only the
mean measure of the others is estimated: an outcome seen had the chance π = 1 - (1 - P)ⁿ of that,
and stands for P · (1/π - 1) of them (Horvitz and Thompson's weights, in Hájek's ratio form).

The measure's tangent at the prior is a control variate. Posteriors average to the prior, so its
mean over the unseen outcomes is known, and where a design tells little it is nearly the measure.
"""

import math

import numpy as np

from ...measures import Measure

NEGLIGIBLE = 1e-13
"""A probability left unseen below this is rounding."""
FITTED_OUTCOMES = 30
"""From this many outcomes that weigh, the control variate's slope is fitted; before, it is 1."""


def drawn_value(
    measure: Measure, prior: np.ndarray, posteriors: np.ndarray, logs: np.ndarray, draws: int
) -> tuple[float, float]:
    """The value and its standard error, from the distinct outcomes among `draws` draws.

    `prior` is (states,), `posteriors` (states, outcomes), and `logs` is ln P(outcome).
    """
    tangent, chances = measure.tangent(prior), np.exp(logs).clip(1e-300, 1 - 1e-16)
    left = measure(posteriors)
    seen, unseen = float(left @ chances), 1 - math.fsum(chances)
    if unseen < NEGLIGIBLE:
        return seen, 0.0
    # Taken as one outcome, the others keep at least what they do apart.
    rest = np.maximum(prior - posteriors @ chances, 0)
    shares = measure.weights * measure.each(rest[:, None])[:, 0].clip(0)
    most = float(shares.sum())
    inclusion = -np.expm1(draws * np.log1p(-chances))
    weights = chances / inclusion * np.maximum(1 - inclusion, 1e-100)
    weights /= weights.sum()
    control = tangent @ posteriors - tangent @ rest / unseen
    centred, slope = control - weights @ control, 1.0
    if weights @ weights < 1 / FITTED_OUTCOMES and (spread := weights @ centred**2) > 0:
        slope = weights @ (centred * left) / spread
    mean = weights @ (adjusted := left - slope * control)
    variance = (weights * (adjusted - mean)) ** 2 @ (1 / np.maximum(1 - inclusion, 1e-100))
    # One more draw could have shown an outcome unlike any so far, such as a rare target's.
    surprises = np.minimum(shares, measure.weights * measure.largest / draws)
    error = math.hypot(unseen * math.sqrt(variance), *surprises)
    return seen + min(max(unseen * mean, 0.0), most), min(error, most)
