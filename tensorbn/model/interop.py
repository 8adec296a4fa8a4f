"""Networks from the objects of other libraries, none of which is imported here."""

from typing import Any

import numpy as np

from ..errors import ArgumentError, ModelError, listing
from .network import Network, Node


def from_pgmpy(model: Any) -> Network:
    """The `Network` equal to a pgmpy `DiscreteBayesianNetwork`. Names become strings."""
    _check_class(model, ("DiscreteBayesianNetwork", "BayesianNetwork"), "pgmpy")
    tables = {table.variable: table for table in model.get_cpds()}
    if bare := [name for name in model.nodes if not hasattr(tables.get(name), "state_names")]:
        raise ModelError(f"the pgmpy model has no TabularCPD for {listing(bare)}")
    states = {name: table.state_names[name] for name, table in tables.items()}
    return Network(
        _pgmpy_node(tables[name], set(model.predecessors(name)), states) for name in model.nodes
    )


def _pgmpy_node(cpd: Any, arcs_from: set[Any], states: dict[Any, list[Any]]) -> Node:
    name, *parents = cpd.variables
    if set(parents) != arcs_from:
        raise ModelError(
            f"the table of {name!r} is given {listing(parents)}, "
            f"but its arcs come from {listing(sorted(arcs_from, key=str))}"
        )
    table = np.moveaxis(np.array(cpd.values.tolist()), 0, -1)
    # Every pgmpy table has its own list of each parent's states, perhaps in another order.
    for axis, parent in enumerate(parents):
        listed = list(cpd.state_names[parent])
        if set(listed) == set(states[parent]):
            table = table.take([listed.index(state) for state in states[parent]], axis)
        elif listed != list(range(len(states[parent]))):
            raise ModelError(
                f"the table of {name!r} gives {parent!r} the states {listing(listed)}, "
                f"but its own table has {listing(states[parent])}"
            )
    return Node(name, states[name], table, parents)


def from_pyagrum(bn: Any) -> Network:
    """The `Network` equal to a pyAgrum `BayesNet`, with its nodes in the order of their ids."""
    _check_class(bn, ("BayesNet", "BayesNetFragment"), "pyAgrum")
    return Network(_pyagrum_node(bn.cpt(node)) for node in sorted(bn.nodes()))


def _pyagrum_node(cpt: Any) -> Node:
    variable, *parents = (cpt.variable(axis) for axis in range(cpt.nbrDim()))
    # pyAgrum's arrays have the node last and the parents before it in reverse.
    table = np.moveaxis(cpt.toarray().T, 0, -1)
    return Node(variable.name(), variable.labels(), table, [parent.name() for parent in parents])


def _check_class(model: Any, names: tuple[str, ...], library: str) -> None:
    if not any(base.__name__ in names for base in type(model).__mro__):
        raise ArgumentError(f"expected a {library} {names[0]}, not a {type(model).__name__}")
