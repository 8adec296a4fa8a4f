"""Netica's DNET-1 text format."""

import re
from functools import partial

import numpy as np

from ..errors import FormatError, ModelError
from ..model.network import Network
from . import blocks, limits
from .blocks import Block, Value
from .draft import Draft, Layout
from .tables import Family, deterministic, node_fastest
from .text import C_COMMENT, EXCERPT, fault, is_count, is_number

NODE = re.compile(r"(define\s+)?node\s+([^\s(]+)\s*(?:\((.*)\))?", re.DOTALL)
UNDEFINED = re.compile(r"@undef|\*")


def read(data: bytes) -> Network:
    outermost = blocks.parse(data, C_COMMENT)
    nets = [block for block in outermost if block.title.split()[0] == "bnet"]
    if len(nets) != 1:
        raise FormatError(f"expected one 'bnet' block, found {len(nets)}")
    nodes = _nodes([*outermost, *nets[0].blocks])
    limits.check_counted_states(map(_count, nodes))
    draft = Draft()
    for node in nodes:
        _add(draft, node)
    return draft.network()


def _nodes(statements: list[Block]) -> list[Block]:
    """The nodes, each titled by its name, with the fields that it inherits from a `define`."""
    nodes = []
    templates: dict[str, dict[str, Value]] = {}
    for block in statements:
        if found := NODE.fullmatch(block.title):
            fields: dict[str, Value] = {}
            for base in Value(block.line, found[3] or "").words():
                if base not in templates:
                    raise fault(block.line, f"node {found[2]!r} inherits from unknown {base!r}")
                fields |= templates[base]
            templates[found[2]] = fields = fields | block.fields
            if not found[1]:
                nodes.append(block._replace(title=found[2], fields=fields))
        elif block.fields.keys() & {"probs", "functable"}:
            raise fault(block.line, f"expected 'node name', found {block.title[:EXCERPT]!r}")
    return nodes


def _add(draft: Draft, node: Block) -> None:
    name = node.title
    kind = " ".join(node.words("kind")).lower() or "nature"
    if kind in ("constant", "assume"):
        return  # Titles, notes and the parameters of equations: not variables.
    states = _states(node)
    if kind != "nature":
        draft.refuse(kind, name)
    elif any(not is_number(delay) or float(delay) for delay in node.words("delays")):
        draft.refuse("temporal", name)
    elif not states and _is_continuous(node):
        draft.refuse("continuous", name)
    elif layout := _layout(node):
        draft.declare(node.line, name, states)
        draft.define(node.line, name, node.words("parents"), layout)
    elif "equation" in node.fields:
        draft.refuse("equation", name)
    else:
        draft.declare(node.line, name, states)


def _is_continuous(node: Block) -> bool:
    return node.words("discrete") == ["FALSE"]


def _count(node: Block) -> int:
    count = "".join(node.words("numstates"))
    return int(count) if is_count(count) else 0


def _states(node: Block) -> list[str]:
    """The states' names; failing those their titles, their levels or their indices."""
    titles, levels = node.words("statetitles"), node.words("levels")
    return (
        node.words("states")
        or (titles if all(titles) and len(set(titles)) == len(titles) else [])
        or (blocks.intervals(levels, "to") if _is_continuous(node) else levels)
        or [str(index) for index in range(_count(node) or len(titles))]
    )


def _layout(node: Block) -> Layout | None:
    table = node.fields.get("probs") or node.fields.get("functable")
    if table is None:
        return None
    if UNDEFINED.search(table.text):
        raise fault(table.line, f"the table of {node.title!r} has undefined entries")
    if "probs" in node.fields:
        values = table._replace(text=table.text.replace("@imposs", "0")).numbers()
        return partial(_probabilities, values)
    return partial(_function, node, table.words())


def _probabilities(values: np.ndarray, family: Family) -> np.ndarray:
    """Old versions leave out the last probability of each row."""
    if values.size == family.rows * (family.shape[-1] - 1):
        rows = values.reshape(family.rows, family.shape[-1] - 1)
        with np.errstate(all="ignore"):
            values = np.column_stack([rows, np.maximum(1 - rows.sum(axis=1), 0)])
    return node_fastest(values, family)


def _function(node: Block, outcomes: list[str], family: Family) -> np.ndarray:
    """A `functable` gives each row's state by name, as `#index`, or by a value that it covers."""
    states = family.states[-1]
    named = {f"#{index}": state for index, state in enumerate(states)} | {s: s for s in states}
    if "levels" in node.fields:
        levels, continuous = node.fields["levels"].numbers(), _is_continuous(node)
        family.check_count(len(levels), len(states) + continuous, "'levels'")
        for value in filter(is_number, sorted(set(outcomes) - named.keys())):
            covering = _covering(levels, float(value)) if continuous else levels == float(value)
            if not covering.any():
                raise ModelError(f"no state of {node.title!r} covers the value {value}")
            named[value] = states[int(covering.argmax())]
    return deterministic([named.get(outcome, outcome) for outcome in outcomes], family)


def _covering(levels: np.ndarray, value: float) -> np.ndarray:
    """Which intervals hold `value`. Each has its lower end, and the highest has both."""
    low, high = np.minimum(levels[:-1], levels[1:]), np.maximum(levels[:-1], levels[1:])
    closed = (low == high) | (high == high.max())
    return (low <= value) & ((value < high) | (closed & (value == high)))
