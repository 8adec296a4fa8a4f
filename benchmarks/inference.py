"""All marginals and the log evidence, in batches and one case at a time."""

import numpy as np

import tensorbn as tb

from . import peer
from .common import CORES, apart, cases, mappings, network, networks, seconds, table, times

MEDIUM = {"insurance", "pathfinder", "andes", "pigs"}
HEAVY = {"water", "barley", "diabetes", "munin", "munin1", "munin2", "link"}
SINGLE_CASES = 200


def rows_for(name):
    return 16 if name in HEAVY else 1000 if name in MEDIUM else 200_000


def _ours(name, options):
    """Seconds to plan, for the first batch, for a later one, and for one case."""
    net, engines = network(name), []
    codes = cases(net, rows_for(name))
    planning = seconds(lambda: engines.append(tb.compile(net, **options)), 1)
    engine, singles = engines[0], mappings(net, codes[:SINGLE_CASES])

    def one_by_one():
        for case in singles:
            post = engine(case)
            for node in net.names:
                post[node]

    first, later = seconds(lambda: engine(codes), 1), seconds(lambda: engine(codes), 5)
    return planning, first, later, seconds(one_by_one) / len(singles), engine(singles[0])


def _row(name):
    net, rows = network(name), rows_for(name)
    singles = mappings(net, cases(net, rows)[:1000])
    theirs, threads, (marginals, probability) = peer.inference(net, singles, name in HEAVY)
    (planning, first, later, single, post), memory = apart(_ours, name, {})
    np.testing.assert_allclose(post.log_evidence, np.log(probability), atol=1e-9)
    for node, expected in marginals.items():
        np.testing.assert_allclose(post[node], expected, atol=1e-9)
    (_, _, one_thread, _, _), _ = apart(_ours, name, {"threads": 1})
    on_jax = (
        "" if name in HEAVY else times(theirs * rows / apart(_ours, name, {"backend": "jax"})[0][2])
    )
    ratios = [times(theirs * rows / each) for each in (later, one_thread, first)]
    peers = f"{1 / theirs:,.0f} ({threads})" if theirs < 0.1 else f"{1 / theirs:.1f} ({threads})"
    return (
        name,
        rows,
        peers,
        rows / later,
        *ratios,
        on_jax,
        times(theirs / single),
        planning,
        memory,
    )


def run(only):
    table(
        "Inference",
        [
            "Network",
            "Rows",
            "pyAgrum rows/s (threads)",
            "Our rows/s",
            f"{CORES} threads",
            "1 thread",
            "First call",
            "JAX",
            "One case",
            "Planning s",
            "Peak MB",
        ],
        map(_row, networks(only)),
    )
