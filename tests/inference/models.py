"""Models at the edge of what floating point can hold."""

import numpy as np

import tensorbn as tb


def balanced_findings(count=1500):
    """An even class; `count` findings that favour one state, then as many for the other."""
    rows = [[0.1, 0.9], [0.2, 0.8]]
    findings = [
        tb.Node(f"f{i}", ["yes", "no"], rows if i < count else rows[::-1], ["class"])
        for i in range(2 * count)
    ]
    net = tb.Network([tb.Node("class", ["a", "b"], [0.5, 0.5]), *findings])
    return net, np.array([-1] + [0] * 2 * count)


def markov_hub():
    variables = {name: [0, 1] for name in ["hub", *(f"leaf{i}" for i in range(170))]}
    ties = [(["hub", f"leaf{i}"], [[1, 0], [1, 1]]) for i in range(170)]
    return tb.MarkovNetwork(variables, [(["hub"], [1, 0.5])] * 160 + ties)


def hidden_chain(length=2000):
    """The network, codes that observe every child, and the forward algorithm's answer."""
    move, emit = np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([[0.8, 0.2], [0.25, 0.75]])
    seen = np.random.default_rng(0).integers(2, size=length)
    nodes, belief, log_evidence = [], np.array([0.5, 0.5]), 0.0
    for t, found in enumerate(seen):
        nodes.append(
            tb.Node(f"h{t}", [0, 1], move, [f"h{t - 1}"]) if t else tb.Node("h0", [0, 1], belief)
        )
        nodes.append(tb.Node(f"y{t}", [0, 1], emit, [f"h{t}"]))
        belief = (belief @ move if t else belief) * emit[:, found]
        log_evidence, belief = log_evidence + np.log(belief.sum()), belief / belief.sum()
    return tb.Network(nodes), np.stack([-np.ones_like(seen), seen], 1).ravel(), belief, log_evidence
