import numpy as np
import pytest

import tensorbn as tb
from tests.oracle import subsets


def sensors(seed, length=6, loops=0.3):
    """Hidden levels in a row, some tied to a far one, each with a noisy sensor."""
    rng, nodes = np.random.default_rng(seed), []
    for i in range(length):
        parents = {f"x{j}": rng.uniform(0.5, 0.95) for j in range(i) if j == i - 1}
        if i > 1 and rng.random() < loops:
            parents[f"x{rng.integers(i - 1)}"] = rng.normal() / 2
        nodes.append(tb.GaussianNode(f"x{i}", rng.normal(), rng.uniform(0.2, 2), parents))
        nodes.append(tb.GaussianNode(f"y{i}", 0, rng.uniform(0.1, 2), {f"x{i}": 1}))
    return tb.GaussianNetwork(nodes)


def dense_value(net, observed, targets, measure):
    weights = np.zeros((len(net), len(net)))
    for row, node in enumerate(net.nodes):
        weights[row, [net.names.index(parent) for parent in node.parents]] = node.weights
    spread = np.linalg.inv(np.eye(len(net)) - weights)
    joint = spread @ np.diag([node.variance for node in net.nodes]) @ spread.T
    b, t = ([net.names.index(name) for name in names] for names in (observed, targets))
    left = joint[t][:, t] - joint[t][:, b] @ np.linalg.pinv(joint[b][:, b]) @ joint[b][:, t]
    if measure == "variance":
        return left.trace()
    left = np.diag(left.diagonal()) if measure == "entropy" else left
    return np.linalg.slogdet(2 * np.pi * np.e * left)[1] / np.log(4)


@pytest.mark.parametrize("seed", range(18))
def test_values_bounds_and_proofs_match_dense_conditioning(seed, route):
    net, measure = sensors(seed), ["variance", "entropy", "joint_entropy"][seed % 3]
    candidates, targets = list(net.names[1::2]), list(net.names[::2])
    given = {"y2": 0.3} if seed % 2 else {}
    if measure == "variance":
        candidates.append("x3")
    problem = tb.DesignProblem(net, candidates, targets, measure, given)
    designs = subsets(candidates, range(5))
    exact = np.array([dense_value(net, {*d, *given}, targets, measure) for d in designs])
    assert problem.evaluate(designs) == pytest.approx(exact, abs=1e-9)
    below, above = -np.inf, np.inf
    for level in [*range(5), 50]:
        lower, upper = problem.bounds(designs, level)
        assert (below - 1e-9 <= lower).all() and (lower <= exact + 1e-9).all()
        assert (exact - 1e-9 <= upper).all() and (upper <= above + 1e-9).all()
        below, above = lower, upper
    result = problem.solve(size=3, top=2)
    best = sorted(exact[[len(design) == 3 for design in designs]])
    assert result.optimal and [result.value, result.runners_up[0][1]] == pytest.approx(best[:2])


@pytest.mark.parametrize("measure", ["variance", "joint_entropy"])
def test_eight_of_sixty_sensors_on_a_chain(measure, backend):
    net = sensors(0, 60, loops=0)
    problem = tb.DesignProblem(net, net.names[1::2], net.names[::2], measure, backend=backend)
    result = problem.solve(size=8)
    assert result.optimal and result.value <= problem.solve(size=8, method="exchange").value + 1e-9
    expected = dense_value(net, result.design, net.names[::2], measure)
    assert [result.value, *problem.evaluate([result.design])] == pytest.approx([expected] * 2)


def test_noiseless_copies_count_once():
    copies = [tb.GaussianNode(name, variance=0, parents={"a": 2}) for name in ("b", "c")]
    net = tb.GaussianNetwork([tb.GaussianNode("a"), *copies, tb.GaussianNode("t", 0, 1, {"a": 3})])
    values = tb.DesignProblem(net, ["a", "b", "c"], ["t"]).evaluate([[], ["b"], ["a", "b", "c"]])
    assert values == pytest.approx([10, 1, 1])
    with pytest.raises(tb.Error, match="could fix 'a' exactly"):
        tb.DesignProblem(net, ["b"], ["a"], "entropy")
    with pytest.raises(tb.Error, match="needs discrete targets"):
        tb.DesignProblem(net, ["b"], ["t"], "error")


def test_a_vague_prior_does_not_make_all_designs_tie():
    readings = [tb.GaussianNode(f"v{v}", variance=v, parents={"t": 1}) for v in (100, 2, 1)]
    net = tb.GaussianNetwork([tb.GaussianNode("t", variance=1e12), *readings])
    result = tb.DesignProblem(net, net.names[1:], ["t"]).solve(size=1, top=3)
    assert [result.value, *dict(result.runners_up).values()] == pytest.approx([1, 2, 100])
    result = tb.DesignProblem(net, [*net.names[1:], "t"], ["t"]).solve(size=1, top=3)
    assert [result.value, *dict(result.runners_up).values()] == pytest.approx([0, 1, 2], abs=1e-6)
