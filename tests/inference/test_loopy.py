import functools
import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import tensorbn as tb
from tests import oracle

BINARY = ["0", "1"]
FLAT = np.ones((2, 2))
LOOP = [(["p", "q"], FLAT), (["q", "r"], FLAT), (["r", "p"], FLAT)]
"""Factors that carry no information, but make the engine iterate."""


def markov(factors):
    return tb.MarkovNetwork({name: BINARY for names, _ in factors for name in names}, factors)


def naive_propagation(net, row, sweeps=60):
    """Beliefs and Bethe's ln Z from the textbook, one message at a time and without division."""
    local = [
        (np.arange(size) == code) | (code < 0) for size, code in zip(net.sizes, row, strict=True)
    ]
    messages = {(f, n): np.ones(net.sizes[n]) for f, scope in enumerate(net.scopes) for n in scope}

    def belief(node, without=None):
        others = [m for (f, n), m in messages.items() if n == node and f != without]
        return np.prod([local[node], *others], axis=0)

    def weighted(f, without=None):
        scope, table = net.factors[f]
        vectors = [np.ones(net.sizes[n]) if n == without else belief(n, f) for n in scope]
        return table * functools.reduce(np.multiply.outer, vectors)

    def entropy(p, measure=1):
        return -(p * np.log(np.where(p > 0, p / np.where(p > 0, measure, 1), 1))).sum()

    for _ in range(sweeps):
        for f, node in messages:
            message = np.einsum(weighted(f, node), net.scopes[f], [node])
            messages[f, node] = message / message.sum()
    beliefs = [belief(node) / belief(node).sum() for node in range(len(net))]
    degrees = np.bincount([node for _, node in messages], minlength=len(net))
    log_total = sum((1 - degree) * entropy(p) for degree, p in zip(degrees, beliefs, strict=True))
    for f, (_, table) in enumerate(net.factors):
        log_total += entropy(weighted(f) / weighted(f).sum(), table)
    return beliefs, log_total


def check_against_naive(net, seed, backend):
    codes = oracle.random_codes(net, 4, seed)
    post = tb.infer(net, codes, method="loopy", backend=backend)
    possible = [oracle.joint(net, oracle.as_case(net, row)).any() for row in codes]
    assert post.converged.all() and not post.impossible[possible].any()
    for row in np.flatnonzero(possible)[:2]:
        beliefs, log_total = naive_propagation(net, codes[row])
        for name, belief in zip(net.names, beliefs, strict=True):
            np.testing.assert_allclose(post[name][row], belief, atol=1e-4)
        assert post.log_evidence[row] == pytest.approx(log_total, abs=1e-4)


@pytest.mark.parametrize("build", [oracle.random_network, oracle.random_markov])
def test_random_models_reach_the_textbook_fixed_point(build):
    for seed in range(8):
        check_against_naive(build(seed), seed, "numpy")


def test_jax_reaches_it_too():
    check_against_naive(tb.examples.asia(), 0, "jax")


def test_exact_on_a_polytree(backend):
    net, case = tb.examples.burglary(), {"JohnCalls": "True"}
    post, table = tb.infer(net, case, method="loopy", backend=backend), oracle.joint(net, case)
    expected = oracle.marginal(net, table, ["Burglary"]) / table.sum()
    np.testing.assert_allclose(post["Burglary"], expected, rtol=1e-12)
    assert post.converged is True and post.log_evidence == pytest.approx(np.log(table.sum()))


def test_exact_on_a_chain_longer_than_the_iterations():
    copy = tb.Node("x", BINARY, np.eye(2), ["x[t-1]"])
    net = tb.unroll([tb.Node("x", BINARY, [0.5, 0.5])], [copy], 1000)
    post = tb.infer(net, {"x_999": tb.Likelihood([0.2, 0.8])}, method="loopy")
    assert post.converged and post["x_0"] == pytest.approx([0.2, 0.8], rel=1e-12)


def test_opposed_hubs_tied_by_a_table_with_zeros_do_not_underflow(backend):
    factors = [*LOOP, (["a", "b"], np.eye(2))]
    factors += [(["a", f"a{i}"], [[0.9, 0.1], [0.8, 0.2]]) for i in range(1501)]
    factors += [(["b", f"b{i}"], [[0.8, 0.2], [0.9, 0.1]]) for i in range(1500)]
    net = markov(factors)
    post = tb.infer(net, dict.fromkeys(net.names[5:], "1"), method="loopy", backend=backend)
    assert post["b"] == pytest.approx([1 / 3, 2 / 3], rel=1e-8)
    assert post.log_evidence == pytest.approx(1500 * np.log(0.02) + np.log(0.3 * 8), rel=1e-10)


def test_joints_and_likelihoods_are_exact_where_loops_carry_nothing():
    net = markov([*LOOP, (["p", "x"], [[3, 1], [0, 2]]), (["x", "y"], [[1, 5], [2, 1]]), ([], 7)])
    soft = np.array([[0.2, 0.8], [30.0, 0.0]])
    post = tb.infer(net, {"x": tb.Likelihood(soft)}, [("y", "p"), "x"], method="loopy")
    for row, likelihood in enumerate(soft):
        table = oracle.joint(net, {"x": likelihood})
        expected = oracle.marginal(net, table, ["y", "p"]) / table.sum()
        np.testing.assert_allclose(post["y", "p"][row], expected, atol=1e-12)
        assert post.log_evidence[row] == pytest.approx(np.log(table.sum()))


def test_barren_nodes_change_nothing():
    net, case = tb.examples.asia(), {"dysp": "yes"}
    whole = tb.infer(net, case, method="loopy")
    pruned = tb.infer(net, case, ["lung"], ["dysp"], method="loopy")
    assert pruned["lung"] == pytest.approx(whole["lung"], abs=1e-5)
    assert pruned.log_evidence == pytest.approx(whole.log_evidence, abs=1e-5)


def test_impossible_evidence_raises_or_is_flagged():
    net, case = tb.examples.asia(), {"either": "yes", "lung": "no", "tub": "no"}
    with pytest.raises(tb.ImpossibleEvidenceError):
        tb.infer(net, case, method="loopy")
    post = tb.infer(net, pd.DataFrame([case, {}], index=["a", "b"]), method="loopy")
    assert post.impossible.tolist() == [True, False] and np.isnan(post["asia"][0]).all()
    assert post.to_frame().loc["b", "lung=yes"] == pytest.approx(0.055)


def test_a_row_does_not_depend_on_its_batch(backend):
    net = tb.examples.asia()
    codes = oracle.random_codes(net, 100, 0)
    engine = tb.compile(net, method="loopy", iterations=8, backend=backend, memory_limit=200_000)
    batch, alone = (
        pickle.loads(pickle.dumps(engine))(codes),
        tb.compile(net, method="loopy", iterations=8),
    )
    assert 0 < batch.converged.sum() < len(codes)
    for row in np.flatnonzero(~batch.impossible):
        single = alone(codes[row])
        np.testing.assert_allclose(single.probabilities, batch.probabilities[row], atol=1e-13)
        assert single.converged == batch.converged[row]
    assert engine(codes[:0]).converged.shape == (0,)


def test_damping_settles_an_oscillation():
    repel = [[1, 9], [9, 1]]
    net = markov([(["a"], [1, 2]), *((pair, repel) for pair in combinations("abcd", 2))])
    assert not tb.infer(net, method="loopy", damping=0).converged
    assert tb.infer(net, method="loopy", damping=0.6).converged


def test_a_grid_too_wide_for_exact_inference():
    side, attract = 40, [[1.2, 1], [1, 1.2]]
    pairs = [((i, j), (i + 1, j)) for i in range(side - 1) for j in range(side)]
    pairs += [(a[::-1], b[::-1]) for a, b in pairs]
    net = markov([([str(a), str(b)], attract) for a, b in pairs])
    post = tb.infer(net, {"(0, 0)": "1"}, method="loopy")
    assert post.converged and post["(39, 39)"] == pytest.approx([0.5, 0.5])
    assert post["(0, 1)"][1] == pytest.approx(1.2 / 2.2, abs=1e-3)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "lopy"}, "did you mean 'loopy'"),
        ({"iterations": 5}, "iterations= belongs to method='loopy'"),
        ({"method": "loopy", "seed": 0}, "seed= belongs to method='sampling'"),
        ({"method": "loopy", "iterations": 0}, "iterations must be"),
        ({"method": "loopy", "damping": 1}, "damping must be"),
        ({"method": "sampling", "samples": 1.5}, "samples must be"),
    ],
)
@pytest.mark.parametrize("call", [tb.infer, tb.compile])
def test_keywords_belong_to_their_method(call, keywords, message):
    with pytest.raises(tb.ArgumentError, match=message):
        call(tb.examples.asia(), **keywords)
