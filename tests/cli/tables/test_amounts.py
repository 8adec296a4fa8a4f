import pandas as pd
import pytest

import tensorbn as tb
from tensorbn.cli.tables.amounts import read_amounts, read_payoffs
from tensorbn.cli.tables.formulas import guarded, unguarded

ASIA = tb.examples.asia()
PAYOFFS = "node,action,state,payoff\nlung,treat,no,-5\nlung,Treat,YES,10\n"


@pytest.mark.parametrize(
    "text",
    [
        "node,cost\nxray,1200.5\ndysp,1.125\n",
        "xray,1200.5\ndysp,1.125",
        "xray;1200,5\r\ndysp;1,125\r\n",
        "test,price\nxray,1200.5\ndysp,1.125\n",
        "Cost (EUR);Name;Remark\n1.200,5;XRAY;dear\n;;\n1,125; dysp ;\n",
        "Prices of 2024\n\nwell\tcosts\nxray\t1\xa0200,5 €\ndysp\t1,125 €\n",
        '\ufeffnode,cost\nxray,"$1,200.50"\ndysp,1125e-3\n',
    ],
)
def test_costs_as_people_save_them(write, text):
    assert read_amounts(write("costs.csv", text), ASIA, "cost") == {"xray": 1200.5, "dysp": 1.125}


def test_a_point_in_a_comma_separated_file_is_a_decimal_point(write):
    assert read_amounts(write("c.csv", "node,cost\nxray,1.250\n"), ASIA, "cost") == {"xray": 1.25}


def test_costs_in_parquet():
    pd.DataFrame({"node": ["xray"], "cost": [1.125]}).to_parquet("costs.parquet")
    assert read_amounts("costs.parquet", ASIA, "cost") == {"xray": 1.125}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("node;cost\nxray;1.234\ndysp;2\n", "row 2, column 'cost': '1.234' could be 1.234 or 1234"),
        ('node,cost\nxray,"1,234"\n', "'1,234' could be"),
        ("node;cost\nxray;1.5\ndysp;2,5\ntub;1,234\n", "row 4, .* could be"),
        ("node,cost\nxray,1,5\n", "row 2, .* has 3 cells"),
        ("node,cost\nxray,NaN\n", "'NaN' is not a finite number"),
        ("node,cost\nxray,1e999\n", "not a finite number"),
        ("node,cost\nxray,\n", "row 2, column 'cost'"),
        ("xray,free\ndysp,1\n", "row 1, column 'cost'"),
        ("xrya,1\ndysp,1\n", "unknown node 'xrya' in row 1"),
        ("node,cost\n,EUR\nxray,1\n", "row 2 names no node"),
        ("node,cost\nxray,-1\n", "row 2: the cost of 'xray' must be .* not negative"),
        ("node,cost\nxray,1\nXray,2\n", "row 3 gives 'xray' a second cost"),
        ("node,cost\nxray,$1\ndysp,€2\n", "more than one currency"),
        ("node,cost 2023,cost 2024\nxray,1,2\n", "one column for each of 'node', 'cost'"),
        ("node,cost\n", "no rows"),
    ],
)
def test_bad_or_ambiguous_costs_are_refused(write, text, words):
    with pytest.raises(tb.FormatError, match=f"^costs.csv: .*{words}"):
        read_amounts(write("costs.csv", text), ASIA, "cost")


def test_payoffs_become_actions_by_states(write):
    path = write("payoffs.csv", PAYOFFS + "lung,wait,yes,−20\nlung,wait,no,0\n")
    assert read_payoffs(path, ASIA) == {"lung": [[10, -5], [-20, 0]]}


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("lung,wait,yes,0", "'wait' on 'lung' has no payoff for 'no'"),
        ("lung,treat,yes,3", "row 4 repeats"),
        ("lung,wait,,0", "unknown state '' of 'lung' in row 4"),
    ],
)
def test_incomplete_payoffs_are_refused(write, row, words):
    with pytest.raises(tb.FormatError, match=words):
        read_payoffs(write("payoffs.csv", PAYOFFS + row), ASIA)


@pytest.mark.parametrize("text", ["=1+1", "@a", "-1+2", "+A1", "\t=x", "'=x", "''-a"])
def test_a_formula_is_guarded_reversibly(text):
    assert guarded(text) == f"'{text}"
    assert unguarded(guarded(text)) == text


@pytest.mark.parametrize("text", ["a=b", "-1", "+2.5e3", "-", "'quoted'", "'-1", ""])
def test_other_text_is_left_alone(text):
    assert guarded(text) == unguarded(text) == text
