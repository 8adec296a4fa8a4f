"""XDSL, the format of GeNIe and SMILE."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..errors import ModelError
from ..model.network import Network, Node
from . import markup, writing
from .draft import Draft, Layout
from .markup import Element, escaped
from .tables import Family, deterministic, node_fastest
from .text import fault

KIND_NAMES = {"mau": "multi-attribute utility", "noisyadder": "noisy-adder"}
ORDER = "tensorbn_order"
"""The user property in which `write` notes the order of the nodes."""


def read(data: bytes) -> Network:
    root = markup.parse(data)
    if root.tag != "smile":
        raise fault(root.line, f"this is not XDSL: its root is <{root.tag}>, not <smile>")
    draft = Draft()
    for node in root.one("nodes").children:
        name = node.attribute("id")
        if node.attributes.get("dynamic", "normal") != "normal":
            draft.refuse("temporal", name)
        elif layout := _layout(node):
            draft.declare(node.line, name, [state.attribute("id") for state in node.all("state")])
            draft.define(node.line, name, " ".join(node.texts("parents")).split(), layout)
        else:
            draft.refuse(KIND_NAMES.get(node.tag, node.tag), name)
    for dynamic in root.all("dynamic"):
        for node in dynamic.children:
            draft.refuse("temporal", node.attribute("id"))
    return _reordered(draft.network(), root)


def _reordered(net: Network, root: Element) -> Network:
    """`net` in the order that `write` noted, unless its nodes have been edited since."""
    for properties in root.all("properties"):
        for each in properties.children:
            names = each.text.split()
            if each.attributes.get("id") == ORDER and sorted(names) == sorted(net.names):
                return Network(net[name] for name in names)
    return net


def _layout(node: Element) -> Layout | None:
    match node.tag:
        case "cpt":
            return partial(node_fastest, node.one("probabilities").numbers())
        case "deterministic":
            return partial(deterministic, node.one("resultingstates").text.split())
        case "noisymax":
            strengths = node.one("strengths").numbers() if node.all("strengths") else None
            return partial(_noisy_max, strengths, node.one("parameters").numbers())
    return None


def _noisy_max(strengths: np.ndarray | None, parameters: np.ndarray, family: Family) -> np.ndarray:
    """Each parent and the leak draw a state, and the node takes the one of lowest index.

    So P(node ≥ k) is the product of the rows' tail sums. The parameters are each parent's rows,
    in the order of its states that `strengths` gives, and then the leak's row.
    """
    name, (*sizes, size) = family.names[-1], family.shape
    family.check_count(parameters.size, (sum(sizes) + 1) * size, "<parameters>")
    if strengths is None:
        strengths = np.array([state for count in sizes for state in range(count)])
    family.check_count(strengths.size, sum(sizes), "<strengths>")
    # The rows are checked like any table's, since the product could hide a bad one.
    rows = Node(name, family.states[-1], parameters.reshape(-1, size), ["cause"]).table
    tails = rows[:, ::-1].cumsum(axis=1)[:, ::-1]
    product, start = tails[-1], 0
    for parent, count in zip(family.names, sizes, strict=False):
        order = strengths[start : start + count]
        if sorted(order) != list(range(count)):
            raise ModelError(f"<strengths> of {name!r} must list each state of {parent!r} once")
        product = product[..., None, :] * tails[start + order.argsort()]
        start += count
    table = product.copy()
    table[..., :-1] -= product[..., 1:]
    return table


def write(net: Network) -> Iterator[str]:
    writing.check_names(net, "XDSL", nodes=r"^\Z|\s", states=r"^\Z")
    yield markup.DECLARATION
    yield '<smile version="1.0" id="network">'
    # GeNIe needs parents before their children, so the declared order travels beside them.
    in_order = all(max(scope) == scope[-1] for scope in net.scopes)
    if not in_order:
        names = escaped(" ".join(net.names))
        yield f'  <properties>\n    <property id="{ORDER}">{names}</property>\n  </properties>'
    yield "  <nodes>"
    for node in net.nodes if in_order else [net.nodes[position] for position in net.order]:
        yield f'    <cpt id="{escaped(node.name)}">'
        yield from (f'      <state id="{escaped(state)}" />' for state in node.states)
        if node.parents:
            yield f"      <parents>{escaped(' '.join(node.parents))}</parents>"
        yield f"      <probabilities>{' '.join(writing.rows(node.table))}</probabilities>"
        yield "    </cpt>"
    yield "  </nodes>"
    # pyAgrum refuses a file without extensions.
    yield '  <extensions>\n    <genie version="1.0" app="tensorbn" name="network" />'
    yield "  </extensions>\n</smile>"
