import csv
import io
import json
from pathlib import Path
from typing import NamedTuple

import pytest

import tensorbn as tb
from tensorbn.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Every test works in an empty folder, and a slow machine adds no progress to its stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tensorbn.cli.progress.QUIET_SECONDS", 600)
    return tmp_path


@pytest.fixture
def run(capsys):
    """Run the command on a line that is split at spaces, and on further arguments as they are."""

    def run(line, *more, status=0):
        outcome = Outcome(main([*line.split(), *more]), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture
def refusal(run):
    """Run a command that must fail, and return its one line."""

    def refusal(line, *more, status=1):
        (message,) = run(line, *more, status=status).err.splitlines()
        assert message.startswith("error: ")
        return message

    return refusal


@pytest.fixture
def write():
    def write(name, text, encoding="utf-8"):
        Path(name).write_bytes(text.encode(encoding))
        return name

    return write


@pytest.fixture
def awkward():
    """A network whose names mean something to a shell, a spreadsheet or a terminal."""
    half = [0.5, 0.5]
    net = tb.Network(
        [
            tb.Node("=1+1", ["@a", "-1"], half),
            tb.Node("[bold]<b>", ['say "hi", twice', "x=y"], [[0.9, 0.1], [0.2, 0.8]], ["=1+1"]),
            tb.Node("a,b", ["None", "NA"], half),
            tb.Node("a*", ["01", "1.0"], half),
            tb.Node("ab", ["'=x", "TRUE"], half),
        ]
    )
    tb.save(net, "awkward.xml")
    return net
