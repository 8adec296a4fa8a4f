"""Seeded random design problems, each with the value of every design by enumeration."""

import numpy as np

import tensorbn as tb
from tests.oracle import design_value, joint, random_markov, random_network, subsets

MEASURES = ["variance", "entropy", "error", "payoffs", "joint_entropy"]


def strip(seed, length=4):
    """Hidden nodes in a row with a few long arcs, each with observable children, some twins."""
    rng = np.random.default_rng(seed)

    def node(name, parents):
        table = rng.dirichlet([0.6, 0.6], [2] * len(parents))
        table[table[..., 0] < 0.05] = [0, 1]
        return tb.Node(name, ["a", "b"], table, parents)

    nodes = []
    for i in range(length):
        far = [f"h{rng.integers(i - 1)}"] if i > 1 and rng.random() < 0.3 else []
        nodes += [node(f"h{i}", [f"h{i - 1}"] * (i > 0) + far), node(f"x{i}", [f"h{i}"])]
        twin = tb.Node(f"y{i}", ["a", "b"], nodes[-1].table, [f"h{i}"])
        nodes.append(twin if rng.random() < 0.25 else node(f"y{i}", [f"h{i}"]))
    return tb.Network(nodes[i] for i in rng.permutation(len(nodes)))


class Case:
    def __init__(self, seed, backend="numpy"):
        rng = np.random.default_rng(seed)
        self.net = net = [random_network(seed, 8), strip(seed), random_markov(seed)][seed % 7 % 3]
        self.candidates = [str(n) for n in rng.permutation(net.names)[: rng.integers(4, 8)]]
        chosen = rng.permutation(net.names)[: rng.integers(1, 6)]
        self.targets = self.candidates if seed % 4 == 0 else [str(name) for name in chosen]
        self.measure = measure = MEASURES[seed % 5]
        if measure == "payoffs":
            self.measure = {t: rng.integers(-9, 9, (3, len(net[t].states))) for t in self.targets}
            measure = tb.Payoffs(self.measure)
        self.weights = None
        if self.measure != "joint_entropy" and seed % 2:
            self.weights = {t: float(rng.choice([0, 0.5, 3])) for t in self.targets[1:]}
        self.given, given = {}, {}
        for name in map(str, rng.permutation(net.names)[: rng.integers(3)]):
            states, is_soft = net[name].states, rng.random() < 0.3
            found = rng.random(len(states)) + 0.1 if is_soft else states[rng.integers(len(states))]
            if joint(net, self.given | {name: found}).any():
                self.given[name], given[name] = found, tb.Likelihood(found) if is_soft else found
        self.costs = {c: float(rng.choice([0, 0.3, 1, 1, 1.7, 50])) for c in self.candidates}
        self.problem = tb.DesignProblem(
            net, self.candidates, self.targets, measure, given, self.weights, self.costs, backend
        )
        self.designs = subsets(self.candidates, range(len(self.candidates) + 1))
        self.values = {design: self.value(design) for design in self.designs}

    def value(self, design):
        return design_value(self.net, design, self.targets, self.measure, self.given, self.weights)

    def allowed(self, size=None, budget=None):
        if budget is None:
            return [design for design in self.designs if len(design) == size]
        affordable = (d for d in self.designs if sum(map(self.costs.get, d)) <= budget + 1e-9)
        return [design for design in affordable if size is None or len(design) <= size]
