import pickle

import numpy as np
import pytest

import tensorbn as tb
from tensorbn import GaussianNode


def test_parents_may_map_names_to_weights():
    listed = GaussianNode("z", 1, 0, ["x", "y"], np.array([2, -1]))
    assert listed == GaussianNode("z", 1.0, 0.0, {"x": 2, "y": -1})
    assert (listed.parents, listed.weights) == (("x", "y"), (2.0, -1.0))


def test_a_network_is_immutable_and_pickles():
    net = tb.GaussianNetwork([GaussianNode("y", parents={"x": 2}), GaussianNode("x", 3, 4)])
    assert net.names == ("y", "x") and net.order == (1, 0)
    assert pickle.loads(pickle.dumps(net)) == net
    with pytest.raises(AttributeError):
        net["x"].mean = 1
    with pytest.raises(AttributeError):
        net.names = ()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"mean": np.nan}, "mean of 'x'"),
        ({"mean": [1, 2]}, "mean of 'x'"),
        ({"variance": -1}, "variance of 'x' must not be negative"),
        ({"variance": np.inf}, "variance of 'x'"),
        ({"parents": ["a", "b"], "weights": [1]}, "2 parents and 1 weights"),
        ({"parents": {"a": "heavy"}}, "weights of 'x'"),
        ({"parents": {"a": 1}, "weights": [1]}, "both"),
        ({"parents": {"a", "b"}, "weights": [1, 2]}, "order matters"),
        ({"parents": "a", "weights": [1]}, "not one string"),
    ],
)
def test_a_faulty_node_is_named(fields, message):
    with pytest.raises(tb.ModelError, match=message):
        GaussianNode("x", **fields)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([GaussianNode("x", parents={"y": 1}), GaussianNode("y", parents={"x": 1})], "cycle"),
        ([GaussianNode("x", parents={"y": 1})], "unknown node 'y'"),
        ([tb.Node("x", ["a"], [1])], "GaussianNode"),
    ],
)
def test_a_faulty_network_is_refused(nodes, message):
    with pytest.raises(tb.ModelError, match=message):
        tb.GaussianNetwork(nodes)
