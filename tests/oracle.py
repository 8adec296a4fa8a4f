"""Random models, and answers found by listing the whole joint distribution."""

import itertools

import numpy as np

import tensorbn as tb


def random_network(seed, nodes=7, states=3, parents=3, zeros=0.2):
    """A network with loops, zeros, ties, one-state nodes and separate parts, in shuffled order."""
    rng = np.random.default_rng(seed)
    sizes = [1 if rng.random() < 0.05 else int(rng.integers(2, states + 1)) for _ in range(nodes)]
    built = []
    for node, size in enumerate(sizes):
        if built and rng.random() < 0.1:
            twin = built[-1]
            sizes[node] = len(twin.states)
            built.append(tb.Node(f"n{node}", twin.states, twin.table, twin.parents))
            continue
        chosen = rng.permutation(node)[: rng.integers(0, parents + 1)]
        table = rng.random((*(sizes[parent] for parent in chosen), size)) ** 2 + 0.01
        table[(rng.random(table.shape) < zeros) & (table < table.max(-1, keepdims=True))] = 0
        table /= table.sum(-1, keepdims=True)
        labels = [f"s{state}" for state in range(size)]
        built.append(tb.Node(f"n{node}", labels, table, [f"n{parent}" for parent in chosen]))
    return tb.Network(built[i] for i in rng.permutation(nodes))


def random_markov(seed, nodes=6, factors=8):
    rng = np.random.default_rng(seed)
    sizes = {f"n{node}": int(rng.integers(2, 4)) for node in range(nodes)}
    scopes = [list(rng.permutation(list(sizes))[: rng.integers(1, 4)]) for _ in range(factors)]
    tables = [rng.random([sizes[n] for n in scope]) * 10 ** rng.uniform(-3, 3) for scope in scopes]
    for table in tables:
        table.flat[1:] *= rng.random(table.size - 1) > 0.1
    variables = {name: [f"s{state}" for state in range(size)] for name, size in sizes.items()}
    return tb.MarkovNetwork(variables, zip(scopes, tables, strict=True))


def joint(net, evidence=None):
    """The product of all tables, one axis a node, times the evidence (labels or vectors)."""
    axes = list(range(len(net)))
    table = np.ones(net.sizes)
    for scope, factor in net.factors:
        table = np.einsum(table, axes, factor, list(scope), axes)
    for name, found in (evidence or {}).items():
        vector = np.array(net[name].states) == found if isinstance(found, str) else found
        table = np.einsum(table, axes, np.asarray(vector, float), [net.names.index(name)], axes)
    return table


def marginal(net, table, names):
    """`table` summed down to the axes of `names`, in that order."""
    return np.einsum(table, range(len(net)), [net.names.index(name) for name in names])


def random_codes(net, rows, seed, share=0.3):
    """Rows of state indices, of which many are impossible where tables have zeros."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, net.sizes, (rows, len(net)))
    return np.where(rng.random(codes.shape) < share, codes, -1)


def as_case(net, row):
    return {n: net[n].states[code] for n, code in zip(net.names, row, strict=True) if code >= 0}


def design_value(net, design, targets, measure, given=None, weights=None):
    """The uncertainty expected to remain; `measure` is a name or a mapping of payoffs."""
    return value_in(joint(net, given), net.names, design, targets, measure, weights)


def value_in(table, names, design, targets, measure, weights=None):
    """The same from a table that is proportional to the posterior of `names`."""

    def chances(kept):
        return np.einsum(table, range(len(names)), [*map(list(names).index, kept)]) / table.sum()

    if measure == "joint_entropy":
        return _entropy(chances(dict.fromkeys([*design, *targets]))) - _entropy(chances(design))
    value = 0.0
    for target in set(targets) - set(design):
        rows = chances([*design, target])
        rows = rows.reshape(-1, rows.shape[-1])
        for row in rows[rows.sum(1) > 0]:
            p = row / row.sum()
            if measure == "variance":
                left = (1 - (p**2).sum()) / 2
            elif measure == "entropy":
                left = _entropy(p)
            elif measure == "error":
                left = 1 - p.max()
            else:
                pays = np.asarray(measure[target], float)
                left = pays.max(0) @ p - (pays @ p).max()
            value += (weights or {}).get(target, 1) * row.sum() * left
    return value


def subsets(names, sizes):
    return [design for size in sizes for design in itertools.combinations(names, size)]


def _entropy(p):
    p = np.ravel(p)
    return float(-(p[p > 0] * np.log2(p[p > 0])).sum())
