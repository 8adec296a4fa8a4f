"""A design's result in words: what to observe, what it gains, and how sure that is."""

from collections.abc import Sequence

from ..design.result import DesignResult, Round
from ..wording import UNCERTAINTIES, at_least, counted
from .terminal import number, table


def report(result: DesignResult, candidates: int, measure: str, budget: float | None) -> list[str]:
    what = UNCERTAINTIES[measure].capitalize()
    bounded = "" if result.exact else "at most"
    share = f"{result.gain / result.prior:.1%} of it" if result.prior > 0 else ""
    gain = "Value of information" if measure == "payoffs" else "Gain"
    rows = [
        # Only a joint entropy can be too costly before anything is observed.
        (f"{what} now", bounded if measure == "joint_entropy" else "", number(result.prior), ""),
        (f"{what} afterwards", bounded, number(result.value), "on average"),
        (gain, bounded and "at least", number(result.gain), share),
    ]
    if result.cost is not None:
        rows.append(
            ("Cost", "", number(result.cost), "" if budget is None else f"of {number(budget)}")
        )
    figures = [(name, f"{bound} {value}".strip(), remark) for name, bound, value, remark in rows]
    lines = [
        f"Observe {len(result.design)} of {counted(candidates, 'candidate')}: "
        f"{_names(result.design)}",
        "",
        *table(figures, "<><"),
        "",
        *_assurance(result),
    ]
    if result.runners_up:
        others = [(number(value), _names(design)) for design, value in result.runners_up]
        lines += ["", *table([("Afterwards", "Runners-up"), *others], "><")]
    return lines


def _assurance(result: DesignResult) -> list[str]:
    if result.optimal:
        lines = ["Proved best: no other design leaves less."]
    elif result.guarantee > 1 - 1e-8:
        lines = ["No other design leaves less, but the runners-up are not proved."]
    elif not (result.evaluated or result.gain):
        return ["The search was stopped before it had a design: these are the first candidates."]
    else:
        lines = [
            f"Not proved best. It gains at least {at_least(result.guarantee)} of the best "
            f"possible gain: no design leaves less than {number(result.lower_bound)}."
        ]
    if not result.exact:
        lines.append("What it leaves is an upper bound: the exact value is too costly to compute.")
    return [*lines, f"{counted(result.evaluated, 'design')} evaluated exactly."]


def _names(design: Sequence[str]) -> str:
    return ", ".join(design) or "nothing"


def proved_share(prior: float, latest: Round) -> float | None:
    """The share of the best possible gain that is secured: the bar fills as the gap closes."""
    possible = prior - latest.lower_bound
    return min(1, max(0, (prior - latest.value) / possible)) if possible > 0 else None


def standing(latest: Round) -> str:
    gap = max(0, latest.value - latest.lower_bound)
    return f"best {number(latest.value)}, bound {number(latest.lower_bound)}, gap {gap:.2g}"
