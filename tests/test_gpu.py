"""The same answers on a GPU. These skip where JAX has none."""

import jax
import numpy as np
import pytest

import tensorbn as tb
from tests.design.test_values import basin, random_masks
from tests.inference.models import balanced_findings
from tests.oracle import random_codes, random_network
from tests.values import test_exact

pytestmark = pytest.mark.skipif(jax.default_backend() != "gpu", reason="JAX has no GPU")


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 1e-5)])
@pytest.mark.parametrize("nodes", [20, 150])
def test_batches_stream_through_the_device_in_full_precision(nodes, dtype, tolerance):
    net = random_network(0, nodes, states=6, parents=2, zeros=0.01)
    codes = random_codes(net, 20_000, 0, share=0.1)
    options = {"backend": "jax", "dtype": dtype, "memory_limit": 1e8, "device": jax.devices()[0]}
    found, expected = tb.infer(net, codes, **options), tb.infer(net, codes)
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=tolerance)


def test_apply_stays_on_the_device_and_does_not_underflow():
    net, codes = balanced_findings(200)
    engine = tb.compile(net, ["class"], backend="jax")
    posterior = engine.apply(engine.params, codes)["class"]
    assert posterior.devices() == {jax.devices()[0]}
    np.testing.assert_allclose(posterior, 0.5, atol=1e-5)


def test_designs():
    on_device, on_host, masks = basin(backend="jax"), basin(), random_masks(20_000, 25, 5)
    np.testing.assert_allclose(on_device.evaluate(masks[:500]), on_host.evaluate(masks[:500]))
    np.testing.assert_allclose(on_device.bounds(masks), on_host.bounds(masks))
    assert on_device.solve(size=6).design == on_host.solve(size=6).design


@pytest.mark.parametrize("seed", range(4))
def test_float32_is_not_rounded_to_fewer_bits(seed):
    test_exact.test_float32_errs_by_less_than_its_bound(seed, "jax")


@pytest.mark.parametrize("measure", ["variance", "entropy", "error"])
def test_enumeration_estimates_and_counts(measure):
    problems = [basin(measure=measure, backend=backend) for backend in ("jax", "numpy")]
    found, expected = (p.solve(size=4, method="exhaustive", top=3) for p in problems)
    assert found.value == pytest.approx(expected.value, abs=1e-12)
    design = [problems[0].candidates[::2]]
    np.testing.assert_allclose(*(p.estimate(design * 2, 5000) for p in problems), atol=1e-10)
    base = np.arange(25) % 9 == 0
    gains = (p._objective.guide(2.0, 1.0).gains(base, ~base) for p in problems)
    np.testing.assert_allclose(*gains, atol=1e-9)
