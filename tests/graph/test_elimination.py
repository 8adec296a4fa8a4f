import random

import networkx as nx
import pytest

from tensorbn.graph.elimination import best_elimination, moral_graph


def lattice(*sides, leaves=False):
    """Its nodes are numbered at random, so that their order gives nothing away."""
    graph = nx.grid_graph(sides)
    if leaves:
        graph.add_edges_from([(node, (node, "leaf")) for node in graph])
    numbers = dict(zip(graph, random.Random(0).sample(range(len(graph)), len(graph)), strict=True))
    return moral_graph((numbers[a], numbers[b]) for a, b in graph.edges)


def checked_width(graph, elimination):
    left = nx.Graph(graph)
    for node, around in elimination:
        assert around == set(left[node])
        left.add_edges_from(nx.complete_graph(around).edges)
        left.remove_node(node)
    assert not left
    return max(len(around) for _, around in elimination)


@pytest.mark.parametrize("leaves", [False, True])
@pytest.mark.parametrize(("sides", "width"), [((20, 20), 20), ((16, 40), 17)])
def test_a_grid_is_about_as_wide_as_its_shorter_side(sides, width, leaves):
    graph = lattice(*sides, leaves=leaves)
    assert checked_width(graph, best_elimination(graph, [2] * len(graph))) <= width


def test_a_sweep_covers_every_part_and_keeps_some_nodes_for_last():
    graph = lattice(20, 20)
    graph |= {node + 400: {other + 400 for other in around} for node, around in graph.items()}
    elimination = best_elimination(graph, [2] * 800, last={3, 500})
    assert checked_width(graph, elimination) <= 21
    assert {node for node, _ in elimination[-2:]} == {3, 500}
