"""The most probable states, draws and loopy propagation; and the models that have no peer here."""

import contextlib

import numpy as np
import pyagrum as gum

import tensorbn as tb

from . import peer
from .common import cases, mappings, network, networks, seconds, table, times


def _beside_peer(name):
    net = network(name)
    codes, theirs = cases(net, 20_000), peer.converted(net)
    singles = mappings(net, codes[:100])

    def row(query, their_seconds, batch, rows, one):
        ours = seconds(batch) / rows
        single = seconds(lambda: [one(case) for case in singles]) / len(singles)
        return (
            name,
            query,
            1 / their_seconds,
            1 / ours,
            times(their_seconds / ours),
            times(their_seconds / single),
        )

    exact, loopy = gum.LazyPropagation(theirs), gum.LoopyBeliefPropagation(theirs)
    exact.setNumberOfThreads(1)

    def explain(case):
        # It fails on many cases, partway, so this flatters it.
        with contextlib.suppress(gum.GumException):
            exact.setEvidence(case)
            exact.mpe()

    def propagate(case):
        loopy.setEvidence(case)
        loopy.makeInference()
        return [loopy.posterior(node) for node in net.names if node not in case]

    timed = peer.each_seconds(explain, singles, 2)
    yield row(
        "`most_probable`",
        timed,
        lambda: tb.most_probable(net, codes),
        len(codes),
        lambda case: tb.most_probable(net, case),
    )
    engine = tb.compile(net, method="loopy")
    yield row(
        "loopy",
        peer.each_seconds(propagate, singles, 2),
        lambda: engine(codes[:2000]),
        2000,
        engine,
    )
    generator, finding = gum.BNDatabaseGenerator(theirs), dict([next(iter(singles[0].items()))])
    timed = seconds(lambda: generator.drawSamples(100_000)) / 100_000
    ours = seconds(lambda: tb.sample(net, 100_000)) / 100_000
    one = seconds(lambda: generator.drawSamples(1000, finding)) / seconds(
        lambda: tb.sample(net, 1000, finding)
    )
    yield name, "`sample`", 1 / timed, 1 / ours, times(timed / ours), times(one)


def _alone():
    first = tb.Network(
        [tb.Node("x", [0, 1], [0.5, 0.5]), tb.Node("y", [0, 1], [[0.8, 0.2], [0.3, 0.7]], ["x"])]
    )
    step = [tb.Node("x", [0, 1], [[0.9, 0.1], [0.2, 0.8]], ["x[t-1]"])]
    for slices in (1000, 10_000):
        net = tb.unroll(first, step, slices)
        case = {f"y_{t}": t % 3 % 2 for t in range(slices)}
        yield (
            f"Smooth {slices:,} slices, planning included",
            seconds(lambda n=net, c=case: tb.infer(n, c), 1),
        )
    nodes = [(i, j) for i in range(40) for j in range(40)]
    pairs = [(a, b) for a in nodes for b in ((a[0] + 1, a[1]), (a[0], a[1] + 1)) if max(b) < 40]
    grid = tb.MarkovNetwork(
        dict.fromkeys(nodes, (0, 1)), [(pair, [[1.5, 1], [1, 1.5]]) for pair in pairs]
    )
    yield (
        "Loopy propagation on a 40×40 grid",
        seconds(lambda: tb.infer(grid, {"(0, 0)": 1}, method="loopy"), 1),
    )
    noises = np.random.default_rng(0).uniform(0.2, 1, 60)
    levels = [tb.GaussianNode(f"x{i}", 0, 0.2, {f"x{i - 1}": 0.9} if i else {}) for i in range(60)]
    sensors = [tb.GaussianNode(f"y{i}", 0, noise, {f"x{i}": 1}) for i, noise in enumerate(noises)]
    net = tb.GaussianNetwork(levels + sensors)

    def place():
        assert tb.DesignProblem(net, net.names[60:], net.names[:60]).solve(size=8).optimal

    yield "Prove the best 8 of 60 Gaussian sensors", seconds(place, 1)


def run(only):
    rows = (row for name in networks(only or ["alarm", "hepar2"]) for row in _beside_peer(name))
    table(
        "Other queries",
        ["Network", "Query", "pyAgrum rows/s", "Our rows/s", "Batch", "One case"],
        rows,
    )
    table("Other models", ["Work", "Seconds"], _alone())
