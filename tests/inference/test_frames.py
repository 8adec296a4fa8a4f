import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tensorbn as tb
from tests import oracle

FRAMES = {
    "pandas-object": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas": pd.DataFrame,
    "pandas-nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas-categorical": lambda columns: pd.DataFrame(columns).astype("category"),
    "pandas-arrow": lambda columns: pl.DataFrame(columns).to_pandas(
        use_pyarrow_extension_array=True
    ),
    "polars": pl.DataFrame,
    "polars-categorical": lambda columns: pl.DataFrame(columns).cast({pl.String: pl.Categorical}),
}


@pytest.fixture(params=FRAMES)
def frame(request):
    return FRAMES[request.param]


def one_node(*states):
    return tb.compile(tb.Network([tb.Node("x", states, np.full(len(states), 1 / len(states)))]))


def test_a_frame_gives_the_answers_of_its_codes(frame):
    net = oracle.random_network(3)
    codes = oracle.random_codes(net, 200, seed=0)
    codes[:, 2] = -1
    columns = {
        name: [[*net[name].states, None][code] for code in column]
        for name, column in reversed(list(zip(net.names, codes.T, strict=True)))
        if name != net.names[2]
    }
    engine = tb.compile(net)
    assert np.array_equal(engine.encode(frame(columns)), codes)
    np.testing.assert_allclose(engine(frame(columns)).probabilities, engine(codes).probabilities)


@pytest.mark.parametrize(
    ("states", "cells", "codes"),
    [
        (["None", "NA", "low"], ["NA", "None", None, "", "?", "low"], [1, 0, -1, -1, -1, 2]),
        (["a", "b"], ["NA", "None", "nan", "N/A", "*", " "], [-1] * 6),
        (["1", "01", "1.0"], ["01", "1.0", "1"], [1, 2, 0]),
        (["01", "02"], ["2", "1.0", "2,0"], [1, 0, 1]),
        (["1", "0"], [0.0, float("nan"), 1.0, None], [1, -1, 0, -1]),
        (["2", "0", "1"], [0, 1, 2], [1, 2, 0]),
        (["TRUE", "FALSE"], [False, True, None], [1, 0, -1]),
        (["low", "very high"], [" LOW", "Very\xa0 high "], [0, 1]),
        (["a", "A"], ["A", "a ", " A"], [1, 0, 1]),
        (["caf\xe9", "tea"], ["cafe\u0301"], [0]),
        (["a", "b"], [None, None], [-1, -1]),
        (["a", "b"], [], []),
    ],
)
def test_cells_find_their_states(frame, states, cells, codes):
    assert one_node(*states).encode(frame({"x": cells}))[:, 0].tolist() == codes


@pytest.mark.parametrize(
    ("states", "cells"),
    [
        (["yes", "no"], ["yes", None, "ys", "maybe"]),
        (["ab", "AB"], ["ab", "AB", "Ab"]),
        (["01", "001"], ["01", "001", "1"]),
        (["1", "1000"], ["1", "1000", "1,000"]),
        (["yes", "no"], [None, None, 0]),
        (["0", "1"], [None, None, True]),
    ],
)
def test_a_bad_cell_is_named_by_row_and_column(frame, states, cells):
    with pytest.raises(tb.UnknownNameError, match="in row 2, column 'x'"):
        one_node(*states)(frame({"x": cells}))


def test_values_that_compare_equal_can_name_different_states():
    cells = pd.DataFrame({"x": [1, True, 1.0, "1", None, pd.NA]}, dtype=object)
    assert one_node("1", "True", "1.0").encode(cells)[:, 0].tolist() == [0, 1, 2, 0, -1, -1]


def test_single_precision_numbers_match_as_they_were_typed():
    cells = {"x": np.array([0.3, 0.1], np.float32)}
    for cases in (pd.DataFrame(cells), pl.DataFrame(cells)):
        assert one_node("0.1", "0.3").encode(cases)[:, 0].tolist() == [1, 0]


def test_a_list_in_a_cell_is_a_bad_cell():
    for cases in (pd.DataFrame({"x": ["a", [1, 2]]}), pl.DataFrame({"x": [None, [1, 2]]})):
        with pytest.raises(tb.Error, match="row 1, column 'x'"):
            one_node("a", "b")(cases)


def test_a_category_that_no_row_holds_is_harmless():
    cases = pd.DataFrame({"x": pd.Categorical(["b"], categories=["retired", "b"])})
    assert one_node("a", "b").encode(cases).tolist() == [[1]]


def test_the_index_labels_results_and_errors():
    cases = pd.DataFrame({"xray": ["yes", "no"]}, index=["Ann", "Bob"])
    table = tb.infer(tb.examples.asia(), cases).to_frame()
    assert table.loc["Ann", "lung=yes"] == pytest.approx(0.4887114)
    with pytest.raises(tb.Error, match="row Bob, column 'xray'"):
        tb.infer(tb.examples.asia(), cases.replace("no", "nope"))


def test_headings_may_differ_in_spaces_and_case(frame):
    engine = tb.compile(tb.examples.asia(), observed=["smoke", "xray"])
    assert engine.encode(frame({" XRay ": ["yes"], "Smoke": ["no"]})).tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"xrya": [None]}, "unknown column 'xrya'; did you mean 'xray'"),
        ({"xray": ["yes"], "XRAY": ["no"]}, "'xray' and 'XRAY' both hold 'xray'"),
        ({"smoke": ["yes"]}, "takes no evidence on 'smoke'"),
    ],
)
def test_no_column_is_silently_ignored(frame, columns, message):
    with pytest.raises(tb.ArgumentError, match=message):
        tb.compile(tb.examples.asia(), observed=["xray"])(frame(columns))


def test_an_empty_column_of_a_node_that_is_not_observed_says_nothing(frame):
    engine = tb.compile(tb.examples.asia(), observed=["xray"])
    assert engine.encode(frame({"smoke": [None], "xray": ["no"]})).tolist() == [[1]]


def test_a_polars_frame_does_not_load_pandas():
    script = (
        "import sys, polars, tensorbn as tb;"
        "tb.infer(tb.examples.asia(), polars.DataFrame({'xray': ['yes', None]}));"
        "sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
