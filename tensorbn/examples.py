"""Small networks to try things on."""

import numpy as np

from .arguments import whole_number
from .model.network import Network, Node


def asia() -> Network:
    """The chest clinic of Lauritzen and Spiegelhalter (1988)."""
    return _from_chances(
        ("yes", "no"),
        asia=((), 0.01),
        tub=(("asia",), [0.05, 0.01]),
        smoke=((), 0.5),
        lung=(("smoke",), [0.1, 0.01]),
        bronc=(("smoke",), [0.6, 0.3]),
        either=(("lung", "tub"), [[1, 1], [1, 0]]),
        xray=(("either",), [0.98, 0.05]),
        dysp=(("bronc", "either"), [[0.9, 0.8], [0.7, 0.1]]),
    )


def burglary() -> Network:
    """Pearl's burglar alarm, with the probabilities of Russell and Norvig."""
    return _from_chances(
        ("True", "False"),
        Burglary=((), 0.001),
        Earthquake=((), 0.002),
        Alarm=(("Burglary", "Earthquake"), [[0.95, 0.94], [0.29, 0.001]]),
        JohnCalls=(("Alarm",), [0.9, 0.05]),
        MaryCalls=(("Alarm",), [0.7, 0.01]),
    )


def basin(segments: int = 25, seed: int = 0) -> Network:
    """A synthetic petroleum basin along a strip.

    Kitchens (K) generate oil, which flows to prospects (P), on to some neighbouring prospects,
    and into the segments (S) that can be drilled. Flow is a noisy OR. There are 4 kitchens and
    13 prospects for every 25 segments.
    """
    segments = whole_number(segments, "segments", least=1)
    rng = np.random.default_rng(whole_number(seed, "seed"))
    kitchens, prospects = max(1, round(segments * 4 / 25)), max(1, round(segments * 13 / 25))
    dry: dict[str, tuple[tuple[str, ...], object]] = {}

    def flow(name: str, parents: list[str], weakest: float, strongest: float) -> None:
        stays_dry = np.ones(())
        for chance in rng.uniform(weakest, strongest, len(parents)).round(2):
            stays_dry = np.multiply.outer(stays_dry, [1, 1 - chance])
        dry[name] = tuple(parents), stays_dry

    for kitchen in range(kitchens):
        dry[f"K{kitchen + 1}"] = (), round(rng.uniform(0.15, 0.45), 2)
    for prospect in range(prospects):
        kitchen = prospect * kitchens // prospects
        parents = [f"K{kitchen + 1}"]
        if prospect and (prospect - 1) * kitchens // prospects < kitchen:
            parents.append(f"P{prospect}" if rng.random() < 0.6 else f"K{kitchen}")
        elif prospect and rng.random() < 0.4:
            parents.append(f"P{prospect}")
        flow(f"P{prospect + 1}", parents, 0.4, 0.85)
    counts = 1 + rng.multivariate_hypergeometric([2] * prospects, segments - prospects)
    for segment, prospect in enumerate(np.repeat(range(prospects), counts)):
        flow(f"S{segment + 1}", [f"P{prospect + 1}"], 0.55, 0.9)
    return _from_chances(("dry", "wet"), **dry)


def _from_chances(states: tuple[str, str], **nodes: tuple[tuple[str, ...], object]) -> Network:
    """A network of two-state nodes, from each one's parents and the chance of its first state."""
    return Network(
        Node(name, states, np.stack([first, 1 - first], axis=-1).round(12), parents)
        for name, (parents, chance) in nodes.items()
        for first in [np.asarray(chance, dtype=float)]
    )
