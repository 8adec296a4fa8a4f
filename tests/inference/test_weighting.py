import pickle

import numpy as np
import pytest
from scipy.stats import chisquare

import tensorbn as tb
from tests import oracle

ASIA = tb.examples.asia()
BINARY = ["0", "1"]


@pytest.mark.parametrize("seed", range(8))
def test_random_networks_agree_with_enumeration(seed):
    net = oracle.random_network(seed)
    codes, targets = oracle.random_codes(net, 6, seed), [*net.names, net.names[:2]]
    post = tb.infer(net, codes, targets, method="sampling", samples=20_000, seed=seed)
    for row, effective in enumerate(post.effective_samples):
        table = oracle.joint(net, oracle.as_case(net, codes[row]))
        if not table.any():
            assert effective == 0
            continue
        error = 5 / np.sqrt(effective)
        assert post.log_evidence[row] == pytest.approx(np.log(table.sum()), abs=error)
        for target in targets:
            expected = oracle.marginal(net, table, np.atleast_1d(target)) / table.sum()
            np.testing.assert_allclose(post[target][row], expected, atol=error / 2)
            assert not post[target][row][expected == 0].any()


def test_draws_without_evidence_fit_the_joint():
    net, samples = oracle.random_network(1, nodes=4, zeros=0), 50_001
    post = tb.infer(net, targets=[net.names], method="sampling", samples=samples)
    assert post.effective_samples == pytest.approx(samples)
    assert chisquare(samples * post[net.names], samples * oracle.joint(net), axis=None)[1] > 0.01


def test_likelihoods_count_as_given_and_set_the_effective_samples():
    net = tb.Network([tb.Node("a", BINARY, [0.9, 0.1]), tb.Node("b", BINARY, np.eye(2), ["a"])])
    post = tb.infer(net, {"b": tb.Likelihood([2e300, 8e300])}, method="sampling", samples=100_000)
    assert post["a"] == pytest.approx([0.6923, 0.3077], abs=0.01)
    assert post.log_evidence == pytest.approx(np.log(2.6e300), abs=0.01)
    assert post.effective_samples == pytest.approx(100_000 * 2.6**2 / 10, rel=0.02)


def test_weights_do_not_underflow(backend):
    tables = [[0.9, 0.1], [0.8, 0.2]], [[0.8, 0.2], [0.9, 0.1]]
    findings = [tb.Node(f"f{i}", BINARY, tables[i >= 1500], ["class"]) for i in range(3000)]
    net = tb.Network([tb.Node("class", BINARY, [0.5, 0.5]), *findings])
    case = dict.fromkeys(net.names[1:], "1")
    post = tb.infer(net, case, ["class"], method="sampling", samples=1000, backend=backend)
    assert post["class"] == pytest.approx([0.5, 0.5], abs=0.06)
    assert post.log_evidence == pytest.approx(-5868.0345, abs=1e-4)


def test_the_seed_alone_decides_the_draws(backend):
    codes = oracle.random_codes(ASIA, 5, 0)
    keywords = {"method": "sampling", "samples": 1001, "seed": 7}
    engine = tb.compile(ASIA, backend=backend, memory_limit=100_000, **keywords)
    batch = pickle.loads(pickle.dumps(engine))(codes).to_frame()
    alone = [tb.infer(ASIA, [row], **keywords).to_frame().iloc[0] for row in codes]
    np.testing.assert_allclose(batch, alone, atol=1e-12)
    other = tb.infer(ASIA, codes, **keywords | {"seed": 8}).to_frame()
    assert not np.allclose(batch, other, equal_nan=True)


def test_evidence_that_no_sample_meets_is_not_called_impossible():
    rare = tb.Node("a", BINARY, [1 - 1e-12, 1e-12])
    net = tb.Network([rare, tb.Node("b", BINARY, np.eye(2), ["a"])])
    with pytest.raises(tb.ArgumentError, match="none of the 10,000 samples"):
        tb.infer(net, {"b": "1"}, method="sampling")
    post = tb.infer(net, [{"b": "1"}, {"b": "0"}], method="sampling")
    assert post.effective_samples.tolist() == [0, 10_000] and not post.impossible.any()
    assert np.isnan(post["a"][0]).all() and np.isnan(post.log_evidence[0])


def test_a_markov_network_is_sent_to_loopy_propagation():
    with pytest.raises(tb.ArgumentError, match="method='loopy'"):
        tb.compile(oracle.random_markov(0), method="sampling")
