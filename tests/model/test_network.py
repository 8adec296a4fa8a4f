import pickle

import numpy as np
import pytest

import tensorbn as tb
from tests.oracle import random_markov, random_network

COIN = tb.Node("a", ["h", "t"], [0.5, 0.5])


def child(table, parents=("a",), name="b"):
    return tb.Node(name, ["x", "y"], table, parents)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: child([[0.5, 0.5], [np.nan, 1]]), r"row \[1\] of the table of 'b'.*NaN"),
        (lambda: child([[1.5, -0.5], [0, 1]]), r"row \[0\] of the table of 'b'.*negative"),
        (lambda: child([[0, 1], [0.5, 0.4]]), r"row \[1\] of the table of 'b'.*sums to 0.9"),
        (lambda: child([[0, 1], [np.inf, 0]]), r"row \[1\] of the table of 'b'"),
        (lambda: child([0.5, 0.5]), r"table of 'b' has shape \(2,\)"),
        (lambda: child([[0.5, 0.5], [1]]), "table of 'b' is not a rectangular"),
        (lambda: child(np.eye(2), "a"), "not one string"),
        (lambda: tb.Node("b", ["x", "x"], [0.5, 0.5]), "'x' is repeated in the states of 'b'"),
        (lambda: tb.Network([COIN, child([[1, 0]] * 3)]), r"'b' has shape \(3, 2\).*\(2, 2\)"),
        (lambda: tb.Network([COIN, COIN]), "'a' is repeated"),
        (lambda: tb.Network([COIN, child(np.eye(2), ["A"])]), "parents of 'b'; did you mean 'a'"),
        (lambda: tb.Network([child(np.eye(2), ["b"], "a"), child(np.eye(2))]), "cycle: 'a' -> 'b'"),
        (lambda: tb.Node("b", {"x", "y"}, [0.9, 0.1]), "not a set"),
        (lambda: tb.Node("b", range(3000), np.zeros(3000)), "sums to 0"),
        (lambda: tb.Network([]), "at least one node"),
        (lambda: tb.MarkovNetwork({"a": [0, 1]}, [(["a"], [1, -1])]), "none negative"),
        (lambda: tb.MarkovNetwork({"a": [0, 1]}, [(["a"], [1, 1, 1])]), r"shape \(3,\)"),
        (lambda: tb.MarkovNetwork({"a": [0, 1]}, [(["b"], [1, 1])]), "'b' in factor 0"),
    ],
)
def test_a_bad_model_is_refused_by_name(build, message):
    with pytest.raises(tb.ModelError, match=message):
        build()


@pytest.mark.parametrize("third", [0.3333333, 0.333])
def test_rounded_rows_are_normalised(third):
    assert tb.Node("a", [1, 2, 3], [third] * 3).table == pytest.approx([1 / 3] * 3, abs=1e-15)


@pytest.mark.parametrize("net", [random_network(0), random_markov(0)])
def test_models_are_immutable_and_pickle(net):
    copy = pickle.loads(pickle.dumps(net))
    assert copy == net and hash(copy) == hash(net) and copy != random_network(1)
    with pytest.raises(AttributeError):
        copy.names = ()
    with pytest.raises(ValueError, match="read-only"):
        copy.factors[0].table[...] = 0


def test_a_node_keeps_its_own_copy_of_the_table():
    table = np.array([0.5, 0.5])
    node = tb.Node("a", [0, 1], table)
    table[0] = 9
    assert node.table[0] == 0.5


@pytest.mark.parametrize("segments", [1, 2, 7, 25, 200])
def test_a_basin_has_its_segments_and_depends_on_its_seed_alone(segments):
    net = tb.examples.basin(segments, seed=3)
    assert sum(name.startswith("S") for name in net) == segments
    assert net == tb.examples.basin(segments, seed=3) != tb.examples.basin(segments, seed=4)
