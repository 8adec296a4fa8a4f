import numpy as np
import pytest

import tensorbn as tb
from tests.oracle import as_case, joint, marginal, random_codes, random_markov, random_network


def check(net, case, targets, states, log_probability):
    table = joint(net, case)
    table = marginal(net, table / table.sum(), targets)
    index = tuple(net[name].states.index(states[name]) for name in targets)
    assert table[index] == pytest.approx(table.max(), rel=1e-9)
    assert log_probability == pytest.approx(np.log(table.max()), abs=1e-9)


@pytest.mark.parametrize(
    ("seed", "backend"), [*((s, "numpy") for s in range(60)), (2, "jax"), (3, "jax")]
)
def test_explanations_and_marginal_map_match_enumeration(seed, backend):
    net = random_network(seed) if seed % 5 else random_markov(seed)
    chosen = None if seed % 2 else list(net.names[: 1 + seed % 4])
    codes = random_codes(net, 6, seed)
    batch = tb.most_probable(net, codes, chosen, backend=backend)
    for row, case in enumerate(as_case(net, row) for row in codes):
        if not joint(net, case).any():
            assert batch.impossible[row]
            assert all(labels[row] is None for labels in batch.states.values())
            with pytest.raises(tb.ImpossibleEvidenceError):
                tb.most_probable(net, case, chosen)
            continue
        states = {name: labels[row] for name, labels in batch.states.items()}
        check(net, case, chosen or net.names, states, batch.log_probability[row])
        one = tb.most_probable(net, case, chosen)
        check(net, case, chosen or net.names, one.states, one.log_probability)


def test_soft_evidence_and_a_first_case():
    net, soft = random_network(101, zeros=0), {}
    for name in net.names[:3]:
        soft[name] = np.linspace(0.2, 3, len(net[name].states))
    best = tb.most_probable(net, {name: tb.Likelihood(vector) for name, vector in soft.items()})
    check(net, soft, net.names, best.states, best.log_probability)


def test_an_empty_batch():
    best = tb.most_probable(tb.examples.asia(), np.empty((0, 8), int))
    assert best.log_probability.shape == best.states["lung"].shape == (0,)
