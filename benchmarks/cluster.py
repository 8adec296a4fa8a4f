"""One long search on a local Dask cluster, with one worker and with two."""

import tensorbn as tb

from .common import seconds, table, times


def _rows():
    from distributed import Client, LocalCluster

    net = tb.examples.basin(40)
    problem, taken = tb.DesignProblem(net, [name for name in net if name[0] == "S"]), []
    expected = problem.solve(size=6).design
    for workers in (1, 2):
        cluster = LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address=None)
        with cluster, Client(cluster) as client:

            def search(client=client):
                assert (
                    problem.solve(size=6, method="exhaustive", executor=client).design == expected
                )

            taken.append(seconds(search, 1))
        yield workers, taken[-1], times(taken[0] / taken[-1])


def run(only):
    table("A cluster", ["Workers", "Seconds", "Speed"], _rows())
