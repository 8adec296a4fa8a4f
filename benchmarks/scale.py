"""How large a synthetic basin can be proved in a minute, with a well for every ten segments."""

import time

import tensorbn as tb

from .common import apart, table


def _solved(segments):
    net, start = tb.examples.basin(segments), time.perf_counter()
    problem = tb.DesignProblem(net, [name for name in net if name[0] == "S"])
    result = problem.solve(size=segments // 10, time_limit=60)
    claim = "proved" if result.optimal else f"{result.guarantee:.2%} of the best gain"
    return f"{segments // 10} of {segments:,}", time.perf_counter() - start, claim


def run(only):
    measured = (apart(_solved, int(segments)) for segments in only or (1000, 1500, 2000))
    rows = ((*found, memory) for found, memory in measured)
    table("Large basins", ["Wells", "Seconds", "Result", "Peak MB"], rows)
