"""Proofs, against the time that pyAgrum needs for a greedy pass or to enumerate."""

import fnmatch
import itertools
import json
import math

import numpy as np

import tensorbn as tb

from . import peer
from .common import DATA, apart, number, seconds, table, times

BUILT_IN = {"name": "basin", "candidates": "S*", "targets": "S*", "measure": "variance", "size": 6}
LONGEST_PEER_DESIGN = 12
"""pyAgrum's pass is not timed for larger designs, whose joint targets take it seconds each."""


def _arguments(problem):
    net = tb.load(DATA / "problems" / problem["network"]) if DATA else tb.examples.basin()
    names = [problem["candidates"], problem["targets"]]
    names = [fnmatch.filter(net.names, each) if isinstance(each, str) else each for each in names]
    return net, *names, problem["measure"], problem.get("given", {})


def _solved(problem, tolerance):
    """Each run builds the problem anew, so nothing is kept from the one before."""
    arguments, results = _arguments(problem), []

    def solve():
        results.append(
            tb.DesignProblem(*arguments).solve(size=problem["size"], tolerance=tolerance)
        )

    taken = seconds(solve)
    assert results[0].optimal or tolerance
    return taken, results[0].value, results[0].evaluated


def _peer(problem):
    """Seconds for the designs that plain greedy evaluates, and for one design of full size.

    Each step is timed on a sample of its designs, whose values are checked against ours.
    """
    net, candidates, targets, measure, given = arguments = _arguments(problem)
    ours, theirs, rng = tb.DesignProblem(*arguments), peer.converted(net), np.random.default_rng(0)
    chosen, total = [], 0.0
    for _ in range(problem["size"]):
        designs = [
            [*chosen, str(name)] for name in rng.permutation(candidates) if name not in chosen
        ]
        value, each = peer.design_seconds(theirs, designs[:12], targets, given, measure)
        values = ours.evaluate(designs)
        np.testing.assert_allclose(value(designs[0]), values[0], rtol=1e-9)
        chosen, total = designs[values.argmin()], total + each * len(designs)
    return total, each


def _proofs(problems):
    for problem in problems:
        designs = math.comb(len(_arguments(problem)[1]), problem["size"])
        greedy, each = _peer(problem) if problem["size"] <= LONGEST_PEER_DESIGN else (0, 0)
        for tolerance in (0,) if problem.get("proved", True) else (0.01, 0):
            (ours, value, evaluated), memory = apart(_solved, problem, tolerance)
            assert tolerance or value <= problem.get("best", value) * (1 + 1e-6)
            name = problem["name"] + (", 99% of the gain" if tolerance else "")
            ratios = [number(greedy), times(greedy / ours)] if greedy else ["", ""]
            listing = times(each * designs / ours) if designs < 1e7 else ""
            yield name, f"{designs:.2g}", evaluated, ours, *ratios, listing, memory


def _batches():
    problem = BUILT_IN | {"network": "basin-60.bif"}
    net, candidates, targets, measure, given = arguments = _arguments(problem)
    masks = np.tile(np.arange(len(candidates)) < 8, (1_000_000, 1))
    masks = np.random.default_rng(0).permuted(masks, axis=1)
    designs = [np.compress(mask, candidates).tolist() for mask in masks[:30]]
    _, theirs = peer.design_seconds(peer.converted(net), designs, targets, given, measure)
    for backend in ("numpy", "jax"):
        for method, count in (("bounds", 1_000_000), ("evaluate", 2000), ("evaluate", 1)):
            call = getattr(tb.DesignProblem(*arguments, backend=backend), method)
            # Each call to `evaluate` gets other designs.
            batches = itertools.cycle(masks[i : i + count] for i in range(0, len(masks), count))
            first, later = (seconds(lambda c=call, b=batches: c(next(b)), r) for r in (1, 5))
            ratios = (times(theirs * count / each) for each in (first, later))
            yield f"`{method}`, {backend}", count, 1 / theirs, count / later, *ratios


def _exhaustive():
    """Every design of hepar2/entropy/4, and of one test more."""
    import jax

    problems = json.loads((DATA / "problems/problems.json").read_text())
    arguments = _arguments(next(p for p in problems if p["name"] == "hepar2/entropy/4"))
    for size, backend in itertools.product((4, 5), ("numpy", "jax")):

        def solve(size=size, backend=backend):
            tb.DesignProblem(*arguments, backend=backend).solve(size=size, method="exhaustive")

        if backend == "numpy" or size == 4 or jax.default_backend() != "cpu":
            first, later = (seconds(solve, repeats) for repeats in (1, 5))
            designs = math.comb(len(arguments[1]), size)
            yield f"{size} of {len(arguments[1])}", backend, first, later, designs / later


def run(only):
    problems = json.loads((DATA / "problems/problems.json").read_text()) if DATA else [BUILT_IN]
    problems = [p for p in problems if not only or any(name in p["name"] for name in only)]
    headings = ["Problem", "Designs", "Valued", "Our s", "Its greedy pass s", "Against that"]
    table("Proofs", [*headings, "Against its enumeration", "Peak MB"], _proofs(problems))
    if DATA and (not only or "exhaustive" in only):
        headings = ["Tests", "Back end", "First s", "Later s", "Designs/s"]
        table("Every design on hepar2", headings, _exhaustive())
    if not only or "batches" in only:
        headings = ["Call", "Designs", "pyAgrum designs/s", "Our designs/s", "First call", "Later"]
        table("Batches of designs", headings, _batches())
