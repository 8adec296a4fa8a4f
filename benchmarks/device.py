"""Pure functions under `jit`, in float32, with the data on JAX's default device."""

import jax
import numpy as np

import tensorbn as tb

from .common import cases, network, networks, seconds, table


def _rows(count):
    def row(label, function, *arguments):
        function, arguments = jax.jit(function), jax.device_put(arguments)
        first, later = (
            seconds(lambda: jax.block_until_ready(function(*arguments)), n) for n in (1, 5)
        )
        return label, count, count / later, first

    name = networks(["alarm"])[0]
    engine = tb.compile(network(name), backend="jax", dtype="float32")
    codes = cases(engine.model, count).astype(np.int8)
    yield row(f"`apply`, {name}", engine.apply, engine.params, codes)
    gradient = jax.grad(lambda params, codes: engine.apply(params, codes).log_evidence.sum())
    yield row(f"Gradient of the log evidence, {name}", gradient, engine.params, codes)
    net = tb.examples.basin(60)
    bounds = tb.DesignProblem(net, [name for name in net if name[0] == "S"]).compile_bounds(8)
    masks = np.zeros((count, 60), bool)
    np.put_along_axis(masks, np.random.default_rng(0).integers(60, size=(count, 8)), True, axis=1)
    yield row("`compile_bounds`, up to 8 of 60", bounds, masks)


def run(only):
    device = jax.devices()[0]
    count = 1 << (18 if device.platform == "cpu" else 22)
    table(
        f"Under jit on {device.device_kind}",
        ["Function", "Rows", "Rows/s", "First call s"],
        _rows(count),
    )
