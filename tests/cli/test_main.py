import subprocess
import sys
from importlib.metadata import version

import pytest

import tensorbn as tb

COMMAND = [sys.executable, "-m", "tensorbn"]


def test_version_and_help(run):
    assert run("--version").out == f"tensorbn {version('tensorbn')}\n"
    assert "--candidates" in run("design -h").out
    assert "convert" in run("", status=2).err


@pytest.mark.parametrize(
    ("line", "words"),
    [("infer", "NETWORK"), ("inferr asia", "inferr"), ("design asia --size six", "'six'")],
)
def test_a_usage_error_is_one_line(refusal, line, words):
    assert words in refusal(line, status=2)


def test_a_missing_or_broken_network_is_one_line(refusal, write):
    assert "asia, burglary, basin" in refusal("info aisa")
    assert "broken.bif, line 1" in refusal("info", write("broken.bif", "variable {"))


@pytest.mark.parametrize(
    ("failure", "status", "words"),
    [
        (KeyboardInterrupt, 130, "interrupted"),
        (MemoryError, 1, "out of memory"),
        (RuntimeError, 70, "unexpected RuntimeError"),
    ],
)
def test_a_failure_of_any_kind_has_no_traceback(run, monkeypatch, failure, status, words):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr(tb, "infer", fail)
    (message,) = run("infer asia", status=status).err.splitlines()
    assert words in message


def test_a_closed_pipe_ends_the_command_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "sample", "asia", "-n", "100000"], **pipes) as process:
        assert process.stdout.readline().startswith(b"asia,")
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 141


def test_a_small_query_loads_no_heavy_library():
    script = "import sys, tensorbn.cli as c; c.main(['infer', 'asia']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "click" in loaded
    assert not {"jax", "matplotlib", "pandas", "pyarrow", "rich"} & set(loaded)
