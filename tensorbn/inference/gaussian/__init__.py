"""Exact inference on linear Gaussian networks."""
