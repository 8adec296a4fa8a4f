"""What a design teaches about each target.

Listing a large design's outcomes is out of reach. But observing fewer nodes never teaches more,
so what a *window* of neighbouring chosen nodes teaches is a proved lower bound.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..design.measures import Loss, Target
from ..design.problem import DesignProblem
from ..graph.elimination import moral_graph
from ..inference.api import compile, infer
from ..inference.engine import Engine
from ..inference.evidence import Likelihood, is_missing
from ..inference.posterior import Posterior
from ..model.base import DiscreteModel
from .walks import outwards

WORK = 2e8
MOST_OUTCOMES = 1 << 14
"""All windows together take about this many multiply-adds, and at most this many outcomes."""


class Learnt(NamedTuple):
    shares: dict[str, float]
    """For each target that was uncertain, the share of its uncertainty expected to go."""
    exact: bool
    """If not, the shares are lower bounds."""


def known_nodes(problem: DesignProblem) -> set[str]:
    """The nodes whose states were given."""
    given = problem.given.items()
    return {
        name for name, found in given if not (is_missing(found) or isinstance(found, Likelihood))
    }


def learnt(problem: DesignProblem, design: Sequence[str]) -> Learnt:
    """A joint entropy is shown by each target's own entropy, a Gaussian target by its variance."""
    known = known_nodes(problem)
    design = [name for name in design if name not in known]
    targets = [name for name in problem.targets if name not in known]
    remaining = _discrete if isinstance(problem.net, DiscreteModel) else _gaussian
    before, after, exact = remaining(problem, design, targets)
    rows = zip(targets, before, after, strict=True)
    return Learnt({name: float(np.clip(1 - b / a, 0, 1)) for name, a, b in rows if a > 0}, exact)


def _gaussian(
    problem: DesignProblem, design: list[str], targets: list[str]
) -> tuple[list[float], list[float], bool]:
    """No variance depends on what is found, so one outcome will do: the likeliest."""
    before = infer(problem.net, problem.given, list(dict.fromkeys([*targets, *design])))
    outcome = {name: before[name].mean for name in design}
    after = infer(problem.net, problem.given | outcome, targets)
    return [before[n].variance for n in targets], [after[n].variance for n in targets], True


def _discrete(
    problem: DesignProblem, design: list[str], targets: list[str]
) -> tuple[list[float], list[float], bool]:
    net = problem.net
    engine = compile(net, targets, list(dict.fromkeys([*design, *problem.given])))
    losses = [_loss(problem, name) for name in targets]

    def remaining(window: Sequence[str]) -> list[float]:
        post = _outcomes(problem, engine, design, window)
        log_evidence = np.atleast_1d(post.log_evidence)
        chances = np.exp(log_evidence - np.logaddexp.reduce(log_evidence))
        joints = (np.nan_to_num(np.atleast_2d(post[name])).T * chances for name in targets)
        return [float(loss(joint).sum()) for loss, joint in zip(losses, joints, strict=True)]

    affordable = min(MOST_OUTCOMES, WORK / max(1, engine.cost["multiply_adds"]))
    exact = len(design) < 2 or math.prod(len(net[name].states) for name in design) <= affordable
    windows = [design] if exact else _windows(problem, design, affordable / len(design))
    return remaining([]), np.min([*map(remaining, windows)], axis=0).tolist(), exact


def _loss(problem: DesignProblem, name: str) -> Loss:
    node, states = problem.net.position(name), len(problem.net[name].states)
    if states == 1:
        return Loss("entropy", [Target(node, states, 0.0)])
    if isinstance(measure := problem.measure, str):
        return Loss(measure.removeprefix("joint_"), [Target(node, states, 1.0)])
    table = measure.tables[name]
    return Loss("payoffs", [Target(node, states, 1.0, table.max(axis=0) - table)])


def _outcomes(
    problem: DesignProblem, engine: Engine, design: list[str], window: Sequence[str]
) -> Posterior:
    """A row for each outcome of `window`.

    Outcomes enter as likelihoods, which combine with any that were given. Every chosen node has
    one, so that all windows share a plan.
    """
    sizes = {name: len(problem.net[name].states) for name in design}
    codes = np.array([*itertools.product(*(range(sizes[name]) for name in window))], int)
    evidence = problem.given
    for name, size in sizes.items():
        seen = (
            np.eye(size)[codes[:, window.index(name)]]
            if name in window
            else np.ones((len(codes), size))
        )
        given = evidence.get(name)
        evidence[name] = Likelihood(seen * given.values if isinstance(given, Likelihood) else seen)
    return engine(evidence)


def _windows(problem: DesignProblem, design: list[str], outcomes: float) -> list[list[str]]:
    """Each chosen node with the nearest others, as many as have no more than `outcomes`."""
    net, chosen, windows = problem.net, set(design), set()
    graph = moral_graph([*net.scopes, *zip(range(len(net)))])
    for name in design:
        nearest = [
            n
            for n in map(net.names.__getitem__, outwards(graph, net.position(name)))
            if n in chosen
        ]
        counts = np.cumsum([math.log(len(net[other].states)) for other in nearest])
        windows.add(frozenset(nearest[: max(1, (counts <= math.log(outcomes)).sum())]))
    return sorted(map(sorted, windows))
