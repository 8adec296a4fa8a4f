import numpy as np
import pytest
from scipy.stats import chi2

import tensorbn as tb
from tests.graph.test_almond import grid
from tests.oracle import as_case, joint, random_codes, random_markov, random_network


def assert_fits(net, case, draws):
    """No impossible draw, and a chi-squared test on the whole joint, with rare cells pooled."""
    expected = joint(net, case).ravel()
    expected *= len(draws) / expected.sum()
    counts = np.bincount(np.ravel_multi_index(draws.T, net.sizes), minlength=len(expected))
    assert not counts[expected == 0].any()
    common = expected > 10
    counts = np.append(counts[common], counts[~common].sum())
    expected = np.append(expected[common], expected[~common].sum())
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 10)).sum()
    assert chi2.sf(statistic, len(counts)) > 1e-5


@pytest.mark.parametrize(("seed", "backend"), [*((s, "numpy") for s in range(30)), (1, "jax")])
def test_draws_follow_the_posterior(seed, backend):
    net = random_network(seed, nodes=5, states=4) if seed % 5 else random_markov(seed)
    codes = random_codes(net, 4, seed)
    batch = tb.sample(net, 6000, codes, seed=seed, backend=backend)
    assert batch.shape == (4, 6000, len(net))
    for draws, case in zip(batch, (as_case(net, row) for row in codes), strict=True):
        if joint(net, case).any():
            assert_fits(net, case, draws)
            assert_fits(net, case, tb.sample(net, 6000, case, seed=seed))
        else:
            assert (draws == -1).all()
            with pytest.raises(tb.ImpossibleEvidenceError):
                tb.sample(net, 1, case)


def test_one_draw_for_each_of_many_rows():
    net = tb.examples.asia()
    codes = np.tile(tb.compile(net).encode({"dysp": "yes"}), (8000, 1))
    assert_fits(net, {"dysp": "yes"}, tb.sample(net, 1, codes)[:, 0])


def test_many_states_are_bisected():
    weights = np.arange(37.0) % 5
    net = tb.Network([tb.Node("x", range(37), weights / weights.sum())])
    assert_fits(net, {}, tb.sample(net, 20_000))


def test_evidence_too_rare_for_float64():
    rows = [[0.1, 0.9], [0.2, 0.8]]
    findings = [tb.Node(f"f{i}", ["y", "n"], rows[:: 1 - i % 2 * 2], ["c"]) for i in range(801)]
    net = tb.Network([tb.Node("c", ["a", "b"], [0.5, 0.5]), *findings])
    draws = tb.sample(net, 5000, {node.name: "y" for node in findings})
    assert not draws[:, 1:].any()
    assert draws[:, 0].mean() == pytest.approx(2 / 3, abs=0.03)


def test_the_seed_alone_fixes_the_draws():
    net, case = tb.examples.basin(), {"S3": "wet"}
    draws = tb.sample(net, 30_000, case, seed=1, threads=1)
    assert np.array_equal(draws, tb.sample(net, 30_000, case, seed=1, threads=3))
    assert not np.array_equal(draws, tb.sample(net, 30_000, case, seed=2))
    assert tb.sample(net, 0).shape == (0, len(net))


def test_rows_of_a_batch_that_is_too_wide_are_drawn_one_by_one():
    net = grid(24)
    codes = np.where(np.arange(len(net)) % 2 == [[0], [1]], 1, -1)
    draws = tb.sample(net, 3, codes)
    assert (draws[0, :, ::2] == 1).all() and (draws[1, :, 1::2] == 1).all() and draws.min() == 0
