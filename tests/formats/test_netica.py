import pytest

import tensorbn as tb

from .samples import DNE, GARDEN, edited

GRASS = DNE[DNE.index("probs = (((") : DNE.index("  };\n}")]


@pytest.mark.parametrize(
    "text",
    [
        edited(DNE, GRASS, "probs = (((1), (0.75), (0.5)), ((0.25), (0.125), (0)));"),
        edited(DNE, GRASS, "probs = (1, 0.75, 0.5, 0.25, 0.125, @imposs);"),
        edited(DNE, "(0.5, 0.375, 0.125)", "(0.5, 0.375)"),
        edited(DNE, "states = (no, yes)", 'statetitles = ("no", "yes")'),
        edited(DNE, "node grass {\n", "define node G { states = (dry, wet); }; node grass (G) {//"),
    ],
    ids=range(5),
)
def test_other_spellings_of_one_network(read, text):
    assert read("dne", text) == GARDEN


def test_a_node_can_be_called_default(read):
    assert read("dne", DNE.replace("rain", "default")).names[0] == "default"


@pytest.mark.parametrize(
    ("fields", "outcomes", "states"),
    [
        ("states = (a, b)", "a, b, b", ("a", "b")),
        ("numstates = 2", "#0, #1, #1", ("0", "1")),
        ("discrete = TRUE; levels = (7, 3)", "7, 3.0, 3", ("7", "3")),
        ("discrete = FALSE; levels = (0, 2, 5)", "0, 2, 5", ("0 to 2", "2 to 5")),
        ("discrete = FALSE; states = (a, b); levels = (INFINITY, 2, 0)", "2, 1, 0", ("a", "b")),
    ],
)
def test_function_tables(read, fields, outcomes, states):
    extra = f"node f {{ {fields}; parents = (hose); functable = ({outcomes}); }};"
    node = read("dne", edited(DNE, "node grass", f"{extra} node grass"))["f"]
    assert node == tb.Node("f", states, [[1, 0], [0, 1], [0, 1]], ["hose"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("NATURE", "DECISION", "decision nodes ('rain')"),
        ("CONSTANT", "UTILITY", "utility nodes ('TITLE')"),
        ("CONSTANT", "NATURE", "continuous nodes ('TITLE')"),
        ("(rain, hose);", "(rain, hose); delays = ((0), (1));", "temporal nodes ('grass')"),
        (GRASS, 'equation = "grass (rain) = rain";', "equation nodes ('grass')"),
        (GRASS, "", "no table for 'grass'"),
        ("(0.75, 0.25); }", "(@undef, @undef); }", "line 4: the table of 'rain' has undefined"),
        ("(0.75, 0.25); }", "(1.5); }", "sums to 1.5"),
        ("probs = (0.75, 0.25)", "levels = (1, 2); functable = (3)", "covers the value 3"),
        ("node grass", "nod grass", "line 8: expected 'node name'"),
        ("bnet garden", "bnet other {}; bnet garden", "one 'bnet' block, found 2"),
    ],
)
def test_faults_are_named(refusal, old, new, message):
    assert message in refusal("dne", edited(DNE, old, new))


def test_a_huge_count_of_states_is_refused(refusal):
    text = edited(DNE, "states = (no, yes)", "numstates = 9999999999")
    assert "unnamed states" in refusal("dne", text, tb.TooLargeError)
