"""Which rows of a CSV file are data."""

import json

import pandas as pd
import pytest

import certify
from certify.errors import InputError
from certify.formats.observations import read_states, read_vector

PAIR = {"kind": "ising", "n": 2, "couplings": [[0, 1, 2]]}


@pytest.mark.parametrize("blank", ["", ",", " , ", '"",""', "\t", ",,,"])
def test_blank_rows_are_no_rows(write, blank):
    rows = f"{blank}\n1,1\n{blank}\n0,0\n{blank}\n"
    assert read_states(write("a.csv", rows), certify.load(PAIR)).tolist() == [[1, 1], [0, 0]]
    assert read_states(write("a.csv", f"{blank}\na,b\n{rows}"), certify.load(PAIR), header=True).shape == (2, 2)


def test_a_row_that_hides_everything_in_so_many_words_is_a_row(write):
    assert read_states(write("a.csv", "?,\n,1\n"), certify.load(PAIR)).tolist() == [[-1, -1], [-1, 1]]


@pytest.mark.parametrize("command", ["likelihood", "fit"])
def test_a_first_row_that_may_be_pandas_header_needs_an_option(write, cli, command):
    data = write("a.csv", pd.DataFrame([[1, 1], [0, 0]]).to_csv(index=False))
    arguments = [command, write("a.json", json.dumps(PAIR)), data] if command == "likelihood" else [command, data]
    refused = cli(*arguments)
    assert refused.status == 2
    assert all(part in refused.err for part in ("a.csv: line 1", "--header", "--no-header"))
    for option, rows in ("--header", 2), ("--no-header", 3):
        assert json.loads(cli(*arguments, option, "--json", "--time-limit", 600).out)["data"]["rows"] == rows


@pytest.mark.parametrize("text", ["0,1\n", "1,0\n0,1\n", "0,0\n0,1\n", "0.0,1.0\n1,1\n", "0, 1\n1, 1\n", "-1,1\n1,1\n"])
def test_other_first_rows_are_data(write, text):
    assert len(read_states(write("a.csv", text), certify.load(PAIR))) == text.count("\n")


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("1,1\n1\n", {}, "line 2: it has 1 values, but the first row has 2"),
        ("1,up\n", {}, "'up' is not a number"),
        ("-1,0\n", {}, "both -1 and 0 occur"),
        ("1,2\n", {}, "row 1, column 2"),
        ("1\n", {}, "1 columns for 2 variables"),
        ("1,1\n", {"columns": [0]}, "2 columns, but 1 variables are named"),
        ("1,1\n", {"columns": [0, 0]}, "named twice"),
        ("\n", {}, "there are no rows"),
    ],
)
def test_bad_rows_are_refused(write, text, options, reason):
    with pytest.raises(InputError, match=reason):
        read_states(write("a.csv", text), certify.load(PAIR), **options)


def test_a_vector_is_one_row_or_one_column(write):
    with pytest.raises(InputError, match="one row or one column of weights"):
        read_vector(write("a.csv", "1,2\n3,4\n"), "weights")
