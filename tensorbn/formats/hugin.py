"""Hugin's NET language, which SamIam, bnlearn and pyAgrum also write."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from ..errors import FormatError, listing
from ..model.network import Network
from . import blocks, writing
from .blocks import Block
from .draft import Draft
from .tables import Family, node_fastest
from .text import EXCERPT, fault

COMMENT = r"%[^\n]*"
DECLARATION = re.compile(
    r"(?:(discrete|continuous|temporal)\s+)?(node|decision|utility|function|instance)\s+([^\s:]+)"
)
POTENTIAL = re.compile(r"potential\s*\(([^|]*)(?:\|(.*))?\)", re.DOTALL)


def read(data: bytes) -> Network:
    draft = Draft()
    potentials = []
    for block in _statements(blocks.parse(data, COMMENT)):
        if found := DECLARATION.match(block.title):
            _declare(draft, block, found)
        elif found := POTENTIAL.fullmatch(block.title):
            potentials.append((block, found[1].split(), (found[2] or "").split()))
        elif block.title.partition(" ")[0] != "net":
            raise fault(
                block.line, f"expected a node or a potential, found {block.title[:EXCERPT]!r}"
            )
    # The potentials of the nodes that we refuse need not be lists of numbers.
    draft.stop_if_refused()
    for block, names, parents in potentials:
        _define(draft, block, names, parents)
    return draft.network()


def _statements(outermost: list[Block]) -> list[Block]:
    """The nodes and potentials, which newer files wrap in a class."""
    classes = [block for block in outermost if block.title.split()[0] == "class"]
    if classes and len(outermost) > 1:
        titles = listing(block.title for block in classes)
        raise FormatError(f"cannot represent a collection of classes ({titles}); save one network")
    return classes[0].blocks if classes else outermost


def _declare(draft: Draft, block: Block, title: re.Match[str]) -> None:
    adjective, kind, name = title.groups()
    if kind != "node":
        draft.refuse(kind, name)
    elif adjective not in (None, "discrete"):
        draft.refuse(adjective, name)
    elif title.end() < len(block.title):
        raise fault(block.line, f"expected the name of one node, found {block.title[:EXCERPT]!r}")
    else:
        draft.declare(block.line, name, _states(block))


def _states(node: Block) -> list[str]:
    """The states' labels. Hugin leaves them empty when numbers or intervals say enough."""
    labels, values = node.words("states"), node.words("state_values")
    if labels and all(labels):
        return labels
    subtype = node.words("subtype")
    if subtype == ["interval"]:
        values = blocks.intervals(values, "-")
    elif subtype == ["boolean"]:
        values = ["false", "true"]
    if labels and len(values) != len(labels):
        values = [str(index) for index in range(len(labels))]
    return [label or value for label, value in zip(labels, values, strict=False)] or values


def _define(draft: Draft, block: Block, names: list[str], parents: list[str]) -> None:
    if len(names) != 1:
        raise fault(block.line, f"a potential needs one node before '|', not {listing(names)}")
    if "data" in block.fields:
        draft.define(
            block.line, names[0], parents, partial(node_fastest, block.fields["data"].numbers())
        )
    elif block.words("model_data"):
        draft.refuse("equation", names[0])
    elif block.fields.keys() <= {"experience", "fading", "model_nodes", "model_data"}:
        draft.define(block.line, names[0], parents, _uniform)
    else:
        raise fault(block.line, f"the potential of {names[0]!r} has no 'data'")


def _uniform(family: Family) -> np.ndarray:
    """What the language means by a potential without data."""
    return np.full(family.shape, 1 / family.shape[-1])


def write(net: Network) -> Iterator[str]:
    writing.check_names(net, "Hugin NET", nodes=r"^\Z|[^\w.-]", states=r"^\Z")
    yield "net\n{\n}"
    for node in net.nodes:
        states = " ".join(map(_quoted, node.states))
        yield f"\nnode {node.name}\n{{\n    states = ({states});\n}}"
    for node in net.nodes:
        given = f" | {' '.join(node.parents)}" if node.parents else ""
        yield f"\npotential ({node.name}{given})\n{{\n    data = {_nested(node.table)};\n}}"


def _quoted(label: str) -> str:
    escapes = {ord(character): f"\\{code}" for code, character in blocks.ESCAPED.items()}
    return f'"{label.translate(escapes)}"'


def _nested(table: np.ndarray) -> str:
    """`table` with a pair of brackets for each axis, and a line for each row."""
    parts = [f"({row})" for row in writing.rows(table)]
    for size in reversed(table.shape[:-1]):
        groups = (parts[start : start + size] for start in range(0, len(parts), size))
        parts = ["(" + "\n        ".join(group) + ")" for group in groups]
    return parts[0]
