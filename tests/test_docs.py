"""Every example in the README, the manual and the docstrings runs."""

import doctest
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

import tensorbn as tb

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page(page, tmp_path, monkeypatch):
    """Blocks share a folder and their variables. Output that a console block shows is checked."""
    text, variables = page.read_text(encoding="utf-8"), {}
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    data = Path(os.environ["TENSORBN_DATA"]).resolve() if "TENSORBN_DATA" in os.environ else None
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    for language, block in re.findall(r"^```(python|console)\n(.*?)^```", text, re.M | re.S):
        if name := re.search(r"hepar2\.bif\.gz", block):  # Other people's network.
            if data is None:
                continue
            shutil.copy(data / "networks" / name[0], tmp_path)
        if language == "python":
            exec(compile(block, page.name, "exec"), variables)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            assert not shown.strip() or _words(done.stdout) == _words(shown)


def _words(output):
    """How many designs a proof looks at may differ with the machine's rounding."""
    return re.sub(r"\d+ designs? evaluated", "", output).split()


def test_docstrings():
    names = [name for _, name, _ in pkgutil.walk_packages(tb.__path__, "tensorbn.")]
    modules = [importlib.import_module(name) for name in names if "__main__" not in name]
    failed, attempted = map(sum, zip(*(doctest.testmod(each) for each in modules), strict=True))
    assert attempted and not failed


def test_the_interface_page_has_every_public_name():
    text = (ROOT / "docs/interface.md").read_text(encoding="utf-8")
    assert [name for name in tb.__all__ if not re.search(rf"`{name}\b", text)] == []
