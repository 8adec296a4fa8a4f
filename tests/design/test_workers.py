"""A search on an executor gives the local result."""

import multiprocessing
import os
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import tensorbn as tb
from tensorbn.search import routes
from tensorbn.values.question import Question
from tests.design.test_values import basin
from tests.oracle import random_codes

distributed = pytest.importorskip("distributed")
OPTIONS = {"size": 5, "method": "exhaustive", "top": 3}


@pytest.fixture(autouse=True)
def many_tasks(monkeypatch):
    monkeypatch.setattr(routes, "TASK_SECONDS", {False: 0.01, True: 0.01})


def summary(result):
    return result.design, result.value, result.runners_up, result.evaluated, result.optimal


@pytest.fixture(scope="module")
def expected():
    return summary(basin().solve(**OPTIONS))


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options)
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def test_the_problem_is_sent_once_and_later_tasks_get_the_best_value(expected):
    class Recording(ThreadPoolExecutor):
        def submit(self, function, *arguments):
            calls.append(arguments)
            return super().submit(function, *arguments)

    calls = []
    with Recording(2) as executor:
        assert summary(basin().solve(**OPTIONS, executor=executor)) == expected
    sent = sum(isinstance(each, Question) for arguments in calls for each in arguments)
    best_so_far = [arguments[-1][2].cutoff for arguments in calls]
    assert sent <= 2 < len(calls) / 5 and best_so_far[0] == np.inf > best_so_far[-1]


def test_processes(expected):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        assert summary(basin().solve(**OPTIONS, executor=executor)) == expected


def test_a_task_that_an_executor_loses_is_done_here(expected):
    class Losing:
        def submit(self, *arguments):
            future = Future()
            future.set_exception(ConnectionError())
            return future

    assert summary(basin().solve(**OPTIONS, executor=Losing())) == expected


def test_an_engine_maps_over_the_partitions_of_a_dask_frame(client):
    import dask.dataframe as dd

    net = tb.examples.asia()
    labels = np.array(["yes", "no", None])[random_codes(net, 40, 0)]
    cases, engine = pd.DataFrame(labels, columns=net.names), tb.compile(net, ["lung"])
    meta = engine(cases[:0]).to_frame()
    lazy = dd.from_pandas(cases, 4).map_partitions(lambda part: engine(part).to_frame(), meta=meta)
    pd.testing.assert_frame_equal(client.compute(lazy).result(), engine(cases).to_frame())


def test_a_dask_cluster_that_loses_a_worker(client, expected, monkeypatch):
    assert summary(basin().solve(**OPTIONS, executor=client)) == expected
    monkeypatch.setattr("tensorbn.search.state.REPORT_SECONDS", 0)
    victims = list(client.run(os.getpid).values())[:1]

    def kill(state):
        if state.evaluated and victims:
            os.kill(victims.pop(), 9)

    assert (
        summary(basin().solve(**OPTIONS, executor=client.get_executor(), progress=kill)) == expected
    )
    assert not victims
