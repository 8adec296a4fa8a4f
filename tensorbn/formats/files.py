"""Loading and saving: the choice of format, compression, and errors that name the file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import BinaryIO

from ..errors import ArgumentError, FormatError, ModelError, TooLargeError
from ..model.markov import MarkovNetwork
from ..model.network import Network
from . import limits

FilePath = str | os.PathLike[str]

MODULES = {
    ".bif": "bif",
    ".bifxml": "xmlbif",
    ".dne": "netica",
    ".dnet": "netica",
    ".net": "hugin",
    ".uai": "uai",
    ".xdsl": "xdsl",
    ".xml": "xmlbif",
    ".xmlbif": "xmlbif",
}
GZIP_MAGIC = b"\x1f\x8b"


def load(path: FilePath) -> Network | MarkovNetwork:
    """Read a network, gzipped or not, in the format that its extension names.

    The formats are BIF (.bif), XMLBIF (.xml, .bifxml, .xmlbif), Hugin (.net), GeNIe (.xdsl),
    Netica (.dne) and UAI (.uai). Only UAI files can give a `MarkovNetwork`.
    """
    with _naming(path) as name:
        return _format(name).read(_contents(name))


def save(net: Network | MarkovNetwork, path: FilePath) -> None:
    """Write `net` in the format that the extension names, gzipped if it ends in .gz.

    Loading the file gives an equal network; a name that the format cannot hold is refused.
    The file appears whole or not at all.
    """
    import gzip

    from .atomic import atomic

    if not isinstance(net, Network | MarkovNetwork):
        raise ArgumentError(
            f"save takes a Network or a MarkovNetwork and then a path, not a {type(net).__name__}"
        )
    with _naming(path) as name:
        module = _format(name)
        if module.__name__.endswith(".netica"):
            raise FormatError("Netica files are only read; save as .net, .xdsl, .bif, .xml or .uai")
        if isinstance(net, MarkovNetwork) and not module.__name__.endswith(".uai"):
            raise FormatError("only .uai files can hold a MarkovNetwork")
        data = "".join(f"{line}\n" for line in module.write(net)).encode()
        limits.check(len(data), limits.FILE_BYTES, "the unpacked size in bytes")
    with atomic(name) as temporary:
        packed = name.lower().endswith(".gz")
        temporary.write_bytes(gzip.compress(data, compresslevel=6, mtime=0) if packed else data)


def load_evidence(path: FilePath, net: Network | MarkovNetwork | None = None) -> dict[str, str]:
    """Read the one case in a UAI .evid file, as a mapping from names to states.

    The file holds indices, which is how the nodes and states of a UAI network are named.
    Given `net`, they are checked against it and replaced by its own names.
    """
    from .uai import read_evidence

    if not isinstance(net, Network | MarkovNetwork | None):
        raise ArgumentError(f"net must be a Network or a MarkovNetwork, not {net!r}")
    with _naming(path) as name:
        return read_evidence(_contents(name), net)


@contextmanager
def _naming(path: FilePath) -> Iterator[str]:
    """Yield the file's name, and start every error with it."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise ArgumentError(f"expected the path of a file, not {path!r}")
    name = os.fsdecode(path)
    try:
        yield name
    except TooLargeError as error:
        raise TooLargeError(f"{name}: {error}") from None
    except (FormatError, ModelError) as error:
        joint = ", " if str(error).startswith("line ") else ": "
        raise FormatError(f"{name}{joint}{error}") from None


def _format(name: str) -> ModuleType:
    extension = os.path.splitext(name.lower().removesuffix(".gz"))[1]
    if extension not in MODULES:
        raise FormatError(
            f"the extension names no known format; use one of {', '.join(MODULES)}, "
            "with or without .gz"
        )
    return import_module(f".{MODULES[extension]}", __package__)


def _contents(name: str) -> bytes:
    try:
        with open(name, "rb") as file:
            packed = file.peek(2).startswith(GZIP_MAGIC)
            data = _unpack(file) if packed else file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise FormatError(f"cannot read the file: {error.strerror or error}") from None
    limits.check(len(data), limits.FILE_BYTES, "the unpacked size in bytes")
    return data


def _unpack(file: BinaryIO) -> bytes:
    import gzip
    import zlib

    try:
        return gzip.GzipFile(fileobj=file).read(limits.FILE_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FormatError(f"the gzip data is damaged: {error}") from None
