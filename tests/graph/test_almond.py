import itertools

import networkx as nx
import numpy as np
import pytest

import tensorbn as tb
from tests.oracle import random_network


def grid(side):
    names = {(i, j): f"{i},{j}" for i in range(side) for j in range(side)}
    pairs = nx.grid_2d_graph(side, side).edges
    factors = [([names[a], names[b]], [[2, 1], [1, 2]]) for a, b in pairs]
    return tb.MarkovNetwork(dict.fromkeys(names.values(), (0, 1)), factors)


@pytest.mark.parametrize("seed", range(60))
def test_running_intersection_and_family_cover(seed):
    net = random_network(seed, nodes=1 + seed % 25, parents=1 + seed % 4)
    almond = tb.almond_tree(net)
    tree = nx.Graph(almond.edges)
    tree.add_nodes_from([*almond.cliques, *almond.almonds])
    assert nx.is_tree(tree) and len(tree) == len(almond.cliques) + len(almond.almonds)
    for node in net.nodes:
        assert any({node.name, *node.parents} <= clique for clique in almond.cliques)
        assert nx.is_connected(tree.subgraph(vertex for vertex in tree if node.name in vertex))
    assert not any(a <= b for a, b in itertools.permutations(almond.cliques, 2))
    assert all(min(a, b, key=len) in almond.almonds and (a < b or b < a) for a, b in almond.edges)
    assert all(sum(each < other for other in tree[each]) >= 2 for each in almond.almonds)


def test_the_three_by_three_grid_has_width_three():
    assert tb.almond_tree(grid(3)).width == 3


def test_three_chained_latent_nodes_are_the_three_almonds():
    nodes = [tb.Node("P0", [0, 1], [0.5, 0.5])]
    nodes += [tb.Node(f"P{i}", [0, 1], np.eye(2), [f"P{i - 1}"]) for i in (1, 2)]
    nodes += [tb.Node(f"c{i}", [0, 1], np.eye(2), [f"P{i % 3}"]) for i in range(10)]
    almonds = tb.almond_tree(tb.Network(nodes)).almonds
    assert sorted(map(sorted, almonds)) == [["P0"], ["P1"], ["P2"]]
