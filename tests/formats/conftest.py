import pytest

import tensorbn as tb
from tensorbn.formats import load


@pytest.fixture
def read(tmp_path):
    """Load text or bytes as a file with the given extension."""

    def read(extension, content):
        path = tmp_path / f"model.{extension}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path)

    return read


@pytest.fixture
def refusal(read):
    """The message with which a file is refused, which must name it."""

    def refusal(extension, content, error=tb.FormatError):
        with pytest.raises(error, match=f"model.{extension}") as caught:
            read(extension, content)
        return str(caught.value)

    return refusal
