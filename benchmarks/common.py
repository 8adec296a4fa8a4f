"""Inputs, clocks and tables that all benchmarks share."""

import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import tensorbn as tb
from tensorbn.backends.resources import cores

DATA = Path(os.environ["TENSORBN_DATA"]) if "TENSORBN_DATA" in os.environ else None
CORES = cores()


def networks(only=()):
    """The names of the networks at hand, the smallest first."""
    if DATA is None:
        return ["asia", "basin"]
    names = [path.name.split(".")[0] for path in (DATA / "networks").glob("*.bif.gz")]
    return sorted((n for n in names if not only or n in only), key=lambda n: (len(network(n)), n))


def network(name):
    return tb.load(DATA / "networks" / f"{name}.bif.gz") if DATA else getattr(tb.examples, name)()


def cases(net, rows):
    """Draws from the network, with a random fifth of the cells observed."""
    observed = np.random.default_rng(0).random((rows, len(net))) < 0.2
    return np.where(observed, tb.sample(net, rows), -1).astype(np.int64, order="C")


def mappings(net, codes):
    return [
        {n.name: n.states[c] for n, c in zip(net.nodes, row, strict=True) if c >= 0}
        for row in codes
    ]


def seconds(work, repeats=3, long=3.0):
    """The best of a few runs; of one, if it is long."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
        if best > long:
            break
    return best


def apart(function, *arguments):
    """The result of a call in a new process, and that process's peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_memory, function, *arguments).result()


def _with_memory(function, *arguments):
    result = function(*arguments)
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would inherit the parent's peak.
        return result, int(status.read_text().split("VmHWM:")[1].split()[0]) / 1000
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def number(value):
    """Three significant digits, without an exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else np.format_float_positional(rounded, trim="-")


def times(ratio):
    return f"{number(ratio)}×"


def table(title, headings, rows):
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"\n### {title}\n")
    for row in (headings, ["---"] * len(headings)):
        print("| " + " | ".join(row) + " |")
    for row in rows:
        cells = (cell if isinstance(cell, str) else number(cell) for cell in row)
        print("| " + " | ".join(cells) + " |")
        sys.stdout.flush()
