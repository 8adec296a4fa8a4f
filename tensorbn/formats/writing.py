"""What the writers share."""

import re
from collections.abc import Iterator

import numpy as np

from ..errors import FormatError
from ..model.network import Network

CONTROLS = r"\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff"
"""The characters that XML forbids, for use in a character class. No format is given them."""


def check_names(net: Network, format_name: str, *, nodes: str, states: str) -> None:
    """Refuse `net` if the pattern `nodes` or `states` is found in a name of that kind."""
    in_node, in_state = (re.compile(f"[{CONTROLS}]|{each}") for each in (nodes, states))
    for node in net.nodes:
        if in_node.search(node.name):
            what = f"the node name {node.name!r}"
        elif bad := [state for state in node.states if in_state.search(state)]:
            what = f"the state {bad[0]!r} of {node.name!r}"
        else:
            continue
        raise FormatError(f"{format_name} cannot hold {what}; rename it, or use another format")


def rows(table: np.ndarray, separator: str = " ") -> Iterator[str]:
    """Each row of `table`, in the fewest digits that read back as the same numbers."""
    for row in table.reshape(-1, table.shape[-1] if table.ndim else 1):
        yield separator.join(map(repr, row.tolist()))
