import itertools

import numpy as np
import pytest

import tensorbn as tb
from tensorbn.plots.layout import arrange
from tensorbn.plots.networks import links_of

GRAPHS = {
    "one node": (1, []),
    "separate parts": (7, [(5, 1), (1, 6), (5, 6), (0, 3)]),
    "strip": (336, links_of(tb.examples.basin(200))),
    "chain": (1000, list(itertools.pairwise(range(1000)))),
    "star": (300, [(0, leaf) for leaf in range(1, 300)]),
    "dense": (40, list(itertools.combinations(range(40), 2))),
}


@pytest.mark.parametrize("graph", GRAPHS)
def test_every_node_and_link_is_drawn_and_no_boxes_overlap(graph):
    count, links = GRAPHS[graph]
    sizes = np.random.default_rng(0).uniform((0.3, 0.2), (0.6, 0.3), (count, 2))
    drawing = arrange(sizes, links)
    nodes, centres, repeats = map(np.array, zip(*drawing.spots, strict=True))
    assert sorted(nodes[~repeats]) == list(range(count))
    ends = [
        tuple(nodes[np.abs(centres - gate.mean(axis=0)).sum(axis=1).argmin()] for gate in ends)
        for ends in (route[[0, -1]] for route in drawing.routes)
    ]
    assert sorted(ends) == sorted(links)
    halves = sizes[nodes] / 2
    overlaps = (np.abs(centres[:, None] - centres) < halves[:, None] + halves).all(axis=2)
    assert overlaps.sum() == len(nodes)
    assert np.all((centres - halves > -1e-9) & (centres + halves < drawing.size + 1e-9))


def test_a_long_chain_is_folded_into_a_page():
    count, links = GRAPHS["chain"]
    drawing = arrange(np.full((count, 2), 0.3), links)
    assert drawing.size.max() < 50
    assert 0 < drawing.repeats < 30


def test_nodes_of_one_factor_are_linked_once():
    factors = [("abc", np.ones((2, 2, 2))), ("cb", np.ones((2, 2)))]
    net = tb.MarkovNetwork(dict.fromkeys("abcd", range(2)), [([*s], t) for s, t in factors])
    assert links_of(net) == [(0, 1), (0, 2), (1, 2)]
