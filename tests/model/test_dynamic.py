import numpy as np
import pytest

import tensorbn as tb
from tensorbn import GaussianNode

STATES = ["low", "mid", "high"]
START = np.array([0.5, 0.3, 0.2])
MOVE = np.array([[0.8, 0.2, 0.0], [0.1, 0.6, 0.3], [0.3, 0.0, 0.7]])
EMIT = np.array([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]])
FIRST = [tb.Node("x", STATES, START), tb.Node("y", ["0", "1"], EMIT, ["x"])]
TRANSITION = [tb.Node("x", STATES, MOVE, ["x[t-1]"])]


def test_slices_are_named_and_linked():
    net = tb.unroll(tb.Network(FIRST), TRANSITION, 3)
    assert net.names == ("x_0", "y_0", "x_1", "y_1", "x_2", "y_2")
    assert [net[name].parents for name in ("x_0", "x_2", "y_2")] == [(), ("x_1",), ("x_2",)]
    assert tb.unroll(FIRST, TRANSITION, 1).names == ("x_0", "y_0")


def test_filtering_and_smoothing_equal_forward_backward():
    seen = np.random.default_rng(0).integers(0, 2, 300)
    forward, backward, log_evidence = [], [np.ones(3)], 0.0
    for symbol in seen:
        weights = (forward[-1] @ MOVE if forward else START) * EMIT[:, symbol]
        forward.append(weights / weights.sum())
        log_evidence += np.log(weights.sum())
    for symbol in seen[:0:-1]:
        weights = MOVE @ (EMIT[:, symbol] * backward[-1])
        backward.append(weights / weights.sum())
    smoothed = np.array(forward) * backward[::-1]
    smoothed /= smoothed.sum(1, keepdims=True)

    times = range(len(seen))
    engine = tb.compile(tb.unroll(FIRST, TRANSITION, 300), observed=[f"y_{t}" for t in times])
    post = engine(np.where(np.tri(300), seen, -1))  # Row t has the readings up to time t.
    np.testing.assert_allclose([post[f"x_{t}"][t] for t in times], forward, atol=1e-12)
    np.testing.assert_allclose([post[f"x_{t}"][-1] for t in times], smoothed, atol=1e-12)
    assert post.log_evidence[-1] == pytest.approx(log_evidence, rel=1e-12)


def kalman_smoother(move, noise, sensor_variance, readings):
    """Means, variances and log density, for a standard normal start and readings of state 0."""
    mean, covariance, log_density, steps = np.zeros(2), np.eye(2), 0.0, []
    for reading in readings:
        predicted = mean, covariance
        if not np.isnan(reading):
            spread, surprise = covariance[0, 0] + sensor_variance, reading - mean[0]
            log_density -= (np.log(2 * np.pi * spread) + surprise**2 / spread) / 2
            gain = covariance[0] / spread
            mean, covariance = mean + gain * surprise, covariance - np.outer(gain, gain) * spread
        steps.append((predicted, mean, covariance))
        mean, covariance = move @ mean, move @ covariance @ move.T + noise
        covariance = (covariance + covariance.T) / 2  # Growth would amplify any asymmetry.
    ahead, mean, covariance = steps.pop()
    smoothed = [(mean, covariance.diagonal())]
    for predicted, filtered_mean, filtered in reversed(steps):
        gain = filtered @ move.T @ np.linalg.inv(ahead[1])
        mean = filtered_mean + gain @ (mean - ahead[0])
        covariance, ahead = filtered + gain @ (covariance - ahead[1]) @ gain.T, predicted
        smoothed.append((mean, covariance.diagonal()))
    return np.array(smoothed[::-1]), log_density


@pytest.mark.parametrize(("growth", "position_noise"), [(1.0, 0.0), (1.5, 0.2)])
def test_smoothing_equals_a_kalman_smoother(backend, growth, position_noise):
    slices, rng = 2000, np.random.default_rng(0)
    readings = np.where(rng.random(slices) < 0.8, rng.normal(size=slices), np.nan)
    net = tb.unroll(
        [GaussianNode("x"), GaussianNode("v"), GaussianNode("y", 0, 0.5, {"x": 1})],
        [
            GaussianNode("x", 0, position_noise, {"x[t-1]": growth, "v[t-1]": 0.1}),
            GaussianNode("v", 0, 0.3, {"v[t-1]": 0.9}),
        ],
        slices,
    )
    post = tb.infer(net, {f"y_{t}": value for t, value in enumerate(readings)}, backend=backend)
    move, noise = np.array([[growth, 0.1], [0, 0.9]]), np.diag([position_noise, 0.3])
    smoothed, log_density = kalman_smoother(move, noise, 0.5, readings)
    found = np.array([[post[f"x_{t}"], post[f"v_{t}"]] for t in range(slices)])
    np.testing.assert_allclose(found.transpose(0, 2, 1), smoothed, rtol=1e-9, atol=1e-11)
    assert post.log_evidence == pytest.approx(log_density, rel=1e-11)


def test_noiseless_decay_equals_regression_on_the_first_slice():
    """One direction of the state shrinks until its deviation underflows."""
    move, readings = np.array([[0.9, 0.2], [0.1, 0.3]]), np.random.default_rng(0).normal(size=700)
    net = tb.unroll(
        [GaussianNode("a"), GaussianNode("b"), GaussianNode("y", parents={"a": 1})],
        [GaussianNode(name, 0, 0, ["a[t-1]", "b[t-1]"], move[i]) for i, name in enumerate("ab")],
        len(readings),
    )
    post = tb.infer(net, {f"y_{t}": value for t, value in enumerate(readings)}, ["b_0"])
    effects = np.array([np.linalg.matrix_power(move, t)[0] for t in range(len(readings))])
    covariance = np.linalg.inv(np.eye(2) + effects.T @ effects)
    mean = covariance @ effects.T @ readings
    misfit = readings @ (readings - effects @ mean) - np.log(np.linalg.det(covariance))
    assert post["b_0"] == pytest.approx((mean[1], covariance[1, 1]), rel=1e-10)
    assert post.log_evidence == pytest.approx(-misfit / 2 - 350 * np.log(2 * np.pi), rel=1e-12)


@pytest.mark.parametrize(
    ("transition", "message"),
    [
        ([tb.Node("xx", STATES, START)], "unknown node 'xx' in the transition"),
        ([tb.Node("x", STATES, MOVE, ["x[t-2]"])], r"did you mean 'x\[t-1\]'"),
        ([tb.Node("x", STATES, MOVE, ["x"])], "cycle"),
        ([tb.Node("x", STATES, MOVE, ["y[t-1]"])], "has shape"),
        ([tb.Node("x", STATES[::-1], START)], "must be the same"),
        (TRANSITION * 2, "repeated"),
        ([GaussianNode("x")], "list of Node objects"),
    ],
)
def test_a_faulty_transition_is_refused_even_for_one_slice(transition, message):
    with pytest.raises(tb.ModelError, match=message):
        tb.unroll(FIRST, transition, 1)


def test_slices_are_counted_from_one():
    with pytest.raises(tb.ArgumentError, match="slices"):
        tb.unroll(FIRST, TRANSITION, 0)
