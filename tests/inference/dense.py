"""Random Gaussian networks, and dense conditioning in exact fractions."""

import math
from fractions import Fraction

import numpy as np

import tensorbn as tb


def random_gaussian(seed, nodes=8, decades=1, zeros=0.0, mean=1.0):
    """A network with loops and separate parts, whose variances span ± this many decades."""
    rng = np.random.default_rng(seed)
    built = []
    for node in range(nodes):
        chosen = rng.permutation(node)[: rng.integers(0, 4)]
        parents = {f"n{parent}": rng.integers(-12, 13) / 8 for parent in chosen}
        variance = 0 if rng.random() < zeros else 10 ** rng.uniform(-decades, decades)
        built.append(tb.GaussianNode(f"n{node}", round(mean * rng.normal()), variance, parents))
    return tb.GaussianNetwork(built[i] for i in rng.permutation(nodes))


def random_readings(net, rows, seed, share=0.4):
    """Draws from the network with some cells hidden. Noise is on a grid, so that sums are exact."""
    rng = np.random.default_rng(seed)
    values = np.zeros((rows, len(net)))
    for position in net.order:
        node = net.nodes[position]
        noise = np.round(256 * math.sqrt(node.variance) * rng.normal(size=rows)) / 256
        parents = values[:, list(net.scopes[position][:-1])]
        values[:, position] = node.mean + parents @ np.array(node.weights) + noise
    return np.where(rng.random(values.shape) < share, values, np.nan)


def conditioned(net, row):
    """The mean and covariance of all nodes given one row, and its log density on the support."""
    size = len(net)
    mean, covariance = np.full(size, Fraction(0)), np.full((size, size), Fraction(0))
    for position in net.order:
        node, weights = net.nodes[position], np.full(size, Fraction(0))
        for parent, weight in zip(node.parents, node.weights, strict=True):
            weights[net.names.index(parent)] = Fraction(weight)
        mean[position] = Fraction(node.mean) + weights @ mean
        covariance[position] = covariance[:, position] = weights @ covariance
        covariance[position, position] = Fraction(node.variance) + weights @ covariance[position]
    # In the limit of no noise on the readings, the repeats among them only add a known factor.
    noise, log_density = Fraction(1, 10**120), 0.0
    for position in np.flatnonzero(~np.isnan(row)):
        spread, surprise = covariance[position, position] + noise, Fraction(row[position])
        surprise -= mean[position]
        is_repeat = spread < noise * 10**40
        log_density -= math.log(spread / noise if is_repeat else math.tau * spread) / 2
        if not is_repeat:
            log_density -= float(surprise**2 / spread) / 2
        gain = covariance[position] / spread
        mean, covariance = mean + gain * surprise, covariance - np.outer(gain, covariance[position])
    return mean.astype(float), covariance.astype(float), log_density
