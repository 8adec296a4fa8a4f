"""From a file to the first answer, and a million cases through each way in."""

import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyagrum as gum

import tensorbn as tb

from .common import DATA, apart, cases, mappings, network, networks, seconds, table, times

OURS = """
import tensorbn as tb
net = tb.load({path!r})
post = tb.infer(net, {case!r})
[post[name] for name in net.names]
"""
THEIRS = """
import pyagrum as gum
net, case = gum.loadBN({path!r}), {case!r}
inference = gum.LazyPropagation(net)
inference.setNumberOfThreads(1)
inference.setRelevantTensorsFinderType(0)
inference.setEvidence(case)
[inference.posterior(name) for name in net.names() if name not in case]
inference.evidenceProbability()
"""


def _first_answers(folder, only):
    # Both sides keep their bytecode, as an installed package does.
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment = kept | {"PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    for name in networks(only):
        net, path = network(name), folder / f"{name}.bif"
        if DATA:
            path.write_bytes(gzip.decompress((DATA / "networks" / f"{name}.bif.gz").read_bytes()))
        else:
            tb.save(net, path)
        try:
            their_load = seconds(lambda path=path: gum.loadBN(str(path)))
        except gum.GumException:
            continue
        values = {"path": str(path), "case": mappings(net, cases(net, 1))[0]}
        commands = ([sys.executable, "-c", script.format(**values)] for script in (OURS, THEIRS))
        ours, theirs = (
            seconds(lambda command=command: subprocess.run(command, env=environment, check=True), 8)
            for command in commands
        )
        yield (
            name,
            theirs,
            ours,
            times(theirs / ours),
            times(their_load / seconds(lambda path=path: tb.load(path))),
        )


def _command(*arguments):
    from tensorbn.cli import main

    def call():
        try:
            main(list(map(str, arguments)))
        except SystemExit as stop:
            assert not stop.code

    return seconds(call, 1)


def _million_cases(folder):
    net = network(networks(["alarm"])[0])
    engine, codes = tb.compile(net), cases(net, 1_000_000)
    columns = zip(net.nodes, codes.T, strict=True)
    frame = pd.DataFrame({n.name: pd.Categorical.from_codes(c, n.states) for n, c in columns})
    from_array = seconds(lambda: engine(codes))
    yield "Integer array", from_array, "", ""
    frames = {
        "pandas, categorical": frame,
        "pandas, text": frame.astype("str"),
        "pandas, objects": frame.astype(object),
        "Polars, text": pl.from_pandas(frame).cast(pl.String),
    }
    for label, each in frames.items():
        assert np.array_equal(engine.encode(each[:1000]), codes[:1000])
        taken = seconds(lambda each=each: engine(each))
        yield label, taken, times(taken / from_array), ""
    tb.save(net, model := folder / "model.bif")
    frame.to_parquet(folder / "1000000.parquet")
    for rows, kind in ((100_000, "csv"), (1_000_000, "csv"), (1_000_000, "parquet")):
        source = folder / f"{rows}.{kind}"
        if kind == "csv":
            pl.from_pandas(frame[:rows]).write_csv(source)
        taken, memory = apart(
            _command, "infer", model, "--cases", source, "--output", folder / f"out.{kind}"
        )
        yield f"`--cases`, {rows:,} rows, {kind} in and out", taken, "", memory


def run(only):
    with tempfile.TemporaryDirectory() as folder:
        headings = ["Network", "pyAgrum s", "Our s", "Speed", "Loading alone"]
        table("From a file to the first answer", headings, _first_answers(Path(folder), only))
        if not only:
            headings = ["From", "Seconds", "Time against the array", "Peak MB"]
            table("A million cases", headings, _million_cases(Path(folder)))
