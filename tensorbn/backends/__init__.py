"""Interpreters of programs, on NumPy and on JAX."""
