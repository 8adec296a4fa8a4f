import pytest

import tensorbn as tb


@pytest.fixture(scope="session")
def result():
    problem = tb.DesignProblem(
        tb.examples.asia(), ["xray", "dysp", "asia"], ["lung", "bronc"], given={"smoke": "yes"}
    )
    return problem.solve(size=2, top=2)


@pytest.fixture(scope="session")
def gaussian():
    return tb.GaussianNetwork(
        [
            tb.GaussianNode("level", 10.0, 3.0),
            tb.GaussianNode("near", variance=1.0, parents={"level": 1.0}),
            tb.GaussianNode("far", variance=9.0, parents={"level": 1.0}),
        ]
    )


@pytest.fixture(scope="session")
def awkward():
    """A chain whose names mean something to matplotlib, a browser or a terminal."""
    names = ["$x$", r"$\nope{$", "<b>", "=1+1", "a\x1b\nb", "start" + "o" * 500 + "end"]
    states, table = ["$^$", "<i>"], [[0.9, 0.1], [0.2, 0.8]]
    children = [tb.Node(name, states, table, [names[i]]) for i, name in enumerate(names[1:])]
    return tb.Network([tb.Node(names[0], states, table[0]), *children])
