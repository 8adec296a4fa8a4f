"""Timings beside pyAgrum. `python -m benchmarks --help` lists them."""
