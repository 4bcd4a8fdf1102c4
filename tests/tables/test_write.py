import csv
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from gainwood.errors import TooLarge, UnknownColumn
from gainwood.tables.options import Limits
from gainwood.tables.write import write_table
from tests.tables.support import parquet, raw, rows_of


def csv_columns(columns):
    rows = csv.reader(io.StringIO(write_table(columns, "csv", Limits()).decode(), newline=""))
    return {name: cells for name, *cells in zip(*rows, strict=True)}


@pytest.mark.parametrize(
    ("format", "load"),
    [("parquet", pa.parquet.read_table), ("arrow", lambda file: pa.ipc.open_stream(file).read_all())],
)
def test_typed_formats_keep_types_and_text(format, load):
    columns = {
        "label": [True, False],
        "p": np.array([0.1, np.nan]),
        "node": np.array([1, 2], np.int32),
        "note": ["=1", None],
    }

    table = load(io.BytesIO(write_table(columns, format, Limits())))

    assert table.to_pydict() == {"label": [True, False], "p": [0.1, None], "node": [1, 2], "note": ["=1", None]}


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1"])
def test_a_formula_in_a_csv_reply_stays_text(text):
    assert csv_columns({text: [text]}) == {f"'{text}": [f"'{text}"]}
    assert csv_columns({"x": raw(parquet({"x": [text]})).column("x")}) == {"x": [f"'{text}"]}


def test_negative_numbers_and_punctuation_are_unchanged():
    texts = ["-5", "-1.5e-3", 'a "b", c\nd']

    assert csv_columns({"n": [-5, -0.1, None], "t": texts}) == {"n": ["-5", "-0.1", ""], "t": texts}


def test_mixed_and_nested_values_become_text():
    columns = {"mixed": [True, 1.5], "nested": [{"a": 1}, None], "huge": [10**30, 1], "list": pa.array([[1], [2]])}

    assert csv_columns(columns) == {
        "mixed": ["true", "1.5"],
        "nested": ['{"a":1}', ""],
        "huge": [str(10**30), "1"],
        "list": ["[1]", "[2]"],
    }


@pytest.mark.parametrize("n_copies", [1, 5000])
def test_kept_columns_are_as_they_were_sent(n_copies):
    table = raw("id,price\n" + "007,1.50\n8,NA\n" * n_copies)

    assert csv_columns({name: table.column(name) for name in table.names}) == {
        "id": ["007", "8"] * n_copies,
        "price": ["1.50", "NA"] * n_copies,
    }


def test_a_kept_column_must_exist():
    table = raw([*rows_of(id=[1]), {}])

    assert table.column("id") == [1, None]
    with pytest.raises(UnknownColumn):
        table.column("key")


def test_a_reply_is_held_to_the_limit():
    with pytest.raises(TooLarge, match="reply"):
        write_table({"a": [1, 2], "b": [3, 4]}, "csv", Limits(max_cells=3))
