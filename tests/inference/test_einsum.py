"""Paths that opt_einsum proposes, and programs as einsum expressions."""

import math

import numpy as np
import opt_einsum
import pytest

import tensorbn as tb
from tensorbn.costs import COSTS
from tensorbn.graph import elimination
from tensorbn.program import planner, proposals
from tests.inference.test_engine import assert_right, random_query
from tests.oracle import joint, marginal


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("einsum", [np.einsum, opt_einsum.contract], ids=["numpy", "opt_einsum"])
def test_expressions_replay_to_the_posteriors(seed, einsum):
    net, targets, codes, cases = random_query(seed)
    engine = tb.compile(net, targets)
    arrays = {("table", name): table for name, table in engine.params.items()}
    for name, size, column in zip(net.names, net.sizes, codes.T[:, :, None], strict=True):
        arrays["evidence", name] = 1.0 * ((column == np.arange(size)) | (column == -1))
    for result, subscripts, operands in engine.expressions():
        given = (np.ones(key) if kind == "ones" else arrays[kind, key] for kind, key in operands)
        arrays[result] = einsum(subscripts, *given)
    for row, case in enumerate(cases):
        table = joint(net, case)
        assert arrays["total", None][row] == pytest.approx(table.sum())
        for target in engine.targets if table.any() else ():
            found = arrays["target", target][row]
            expected = marginal(net, table, [target] if isinstance(target, str) else target)
            np.testing.assert_allclose(found / found.sum(), expected / table.sum(), atol=1e-12)


@pytest.mark.parametrize("seed", range(45))
def test_every_proposed_path_is_exact(seed, monkeypatch):
    net, targets, codes, cases = random_query(seed)
    taken = []

    def rival(program, ours, rows):
        vars(program)["seconds"] = math.inf
        inputs = program.axes[: program.ones.stop], program.varies[: program.ones.stop]
        taken.append(list(proposals.proposals(*inputs, program.sizes, rows, 1.0))[seed % 3])
        return taken[-1]

    monkeypatch.setattr(planner, "_rival", rival)
    assert_right(net, tb.compile(net, targets)(codes), cases)
    assert_right(net, tb.compile(net, targets)(codes[:1]), cases[:1])
    assert taken


def test_the_cheaper_path_is_kept(monkeypatch):
    """On a ring of matrices, ours is first spoilt by the worst order, and then theirs is."""
    ring = [(node, (node + 1) % 8) for node in range(8)]

    def seconds():
        return planner.plan(ring, [True] * 8, [200, 2] * 4, rows=10**7).seconds

    def narrow_first(graph, sizes, *_):
        return elimination._greedy(graph, sizes, lambda _, node, sizes: sizes[node], ())

    monkeypatch.setattr(planner.Pairing, "improve", lambda *_: None)
    best = seconds()
    with monkeypatch.context() as patch:
        patch.setattr(planner, "best_elimination", narrow_first)
        assert seconds() < 1.1 * best
        patch.setattr(planner, "PROPOSAL_SHARE", 0)
        assert seconds() > 10 * best
    monkeypatch.setattr(proposals, "SEARCHES", [(lambda product, *_: -product, 1)])
    assert seconds() < 1.1 * best


def test_a_search_stops_when_its_effort_is_spent(monkeypatch):
    """Each of two hubs has 500 tensors, and so 125,000 pairs."""
    scopes, scored = [(node % 2, node) for node in range(2, 1002)], []
    monkeypatch.setattr(proposals, "SEARCHES", [(lambda *_: scored.append(1) or 0, 1)])
    assert not list(proposals.proposals(scopes, [True] * 1000, [2] * 1002, 1, 0.05))
    assert 0 < len(scored) <= 0.05 / COSTS.scored_pair


def test_little_work_asks_for_no_proposal(monkeypatch):
    monkeypatch.setattr(proposals, "proposals", None)
    tb.compile(tb.examples.asia())
