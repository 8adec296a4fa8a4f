"""A plan as einsum expressions, which any array library can run."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from opt_einsum import get_symbol

from .plan import Plan


class Tensor(NamedTuple):
    """The name of an array. It equals the plain tuple (kind, key).

    ("table", name) is one of the engine's `params`, and ("ones", shape) an array of ones.
    ("evidence", node) is the likelihood of each state, (states,) or (rows, states).
    ("step", number) is an intermediate result.
    ("total", None) is P(evidence), and ("target", target) is proportional to the posterior.
    """

    kind: Literal["table", "evidence", "ones", "step", "total", "target"]
    key: Any


class Expression(NamedTuple):
    """result = einsum(subscripts, *operands). An ellipsis stands for the rows."""

    result: Tensor
    subscripts: str
    operands: tuple[Tensor, Tensor]


def expressions(plan: Plan, table_names: Sequence[str]) -> list[Expression]:
    """The steps of a plan that slices no node. `table_names` has a name for every factor."""
    program, model = plan.program, plan.model
    tensors = [Tensor("table", table_names[factor]) for factor in plan.factors]
    tensors += [Tensor("evidence", model.names[node]) for nodes in plan.masked for node in nodes]
    tensors += [Tensor("ones", program.shape(slot)) for slot in program.ones]
    tensors += [Tensor("step", number) for number in range(len(program.steps))]
    tensors[program.total] = Tensor("total", None)
    for slot, target in zip(program.results, plan.layout.places, strict=True):
        tensors[slot] = Tensor("target", target)
    # The program has no axis in a table for a node of one state, but the caller's table does.
    axes = [*(model.scopes[factor] for factor in plan.factors), *program.axes[len(plan.factors) :]]

    def subscripts(*slots: int) -> str:
        nodes = dict.fromkeys(node for slot in slots for node in axes[slot])
        letters = {node: get_symbol(number) for number, node in enumerate(nodes)}
        terms = (
            "..." * program.varies[s] + "".join(map(letters.__getitem__, axes[s])) for s in slots
        )
        return "{},{}->{}".format(*terms)

    return [
        Expression(tensors[out], subscripts(left, right, out), (tensors[left], tensors[right]))
        for left, right, out, *_ in program.steps
    ]
