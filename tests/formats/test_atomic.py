import os

import pytest

import tensorbn as tb
from tensorbn.formats.atomic import atomic


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_new_file_is_like_any_other(tmp_path):
    (tmp_path / "plain").touch()
    with atomic(tmp_path / "a.png") as temporary:
        assert (temporary.parent, temporary.suffix) == (tmp_path.resolve(), ".png")
    assert (tmp_path / "a.png").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")
def test_overwriting_keeps_permissions_and_links(tmp_path):
    path, link = tmp_path / "a", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with atomic(link) as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize("name", ["missing/a.csv", "."])
def test_an_unwritable_place_is_an_error(tmp_path, name):
    with pytest.raises(tb.FormatError, match="cannot write"), atomic(tmp_path / name):
        pass
