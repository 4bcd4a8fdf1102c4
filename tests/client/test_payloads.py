"""Every form of a table is the same table."""

import io
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gainwood import errors
from gainwood.client.payloads import exported

COLUMNS = {
    "size": [0.1, None, 2.5, 4.0],
    "colour": ["red", "NA", None, "红"],
    "day": [date(2024, 1, 31), date(2024, 2, 1), None, date(2024, 3, 1)],
    "y": [1, 2, 2, 3],
}
CSV = "size,colour,day,y\n0.1,red,2024-01-31,1\n,NA,2024-02-01,2\n2.5,,,2\n4,红,2024-03-01,3\n"
RECORDS = [dict(zip(COLUMNS, cells, strict=True)) for cells in zip(*COLUMNS.values(), strict=True)]
FRAME = pd.DataFrame(COLUMNS, index=list("abcd")).astype({"day": "datetime64[ns]", "colour": "category"})
NULLABLE = FRAME.astype({"colour": object}).convert_dtypes()

FORMS = {
    "bytes": lambda: CSV.encode(),
    "binary file": lambda: io.BytesIO(CSV.encode()),
    "text file": lambda: io.StringIO(CSV),
    "records": lambda: RECORDS,
    "generator": lambda: iter(RECORDS),
    "columns": lambda: COLUMNS,
    "numpy columns": lambda: {name: FRAME[name].to_numpy() for name in FRAME},
    "decimals": lambda: COLUMNS | {"size": [Decimal("0.1"), Decimal("NaN"), Decimal("2.5"), Decimal(4)]},
    "pandas": lambda: FRAME,
    "nullable pandas": lambda: NULLABLE,
    "pandas' cells": lambda: {name: list(NULLABLE[name]) for name in NULLABLE},
    "mixed pandas": lambda: FRAME.assign(size=["0.1", None, 2.5, 4]),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categories": lambda: pl.DataFrame(COLUMNS, schema_overrides={"colour": pl.Categorical}),
    "arrow": lambda: pa.table(COLUMNS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_read_as_the_file_is(client, tmp_path, form):
    (tmp_path / "table.csv").write_text(CSV, encoding="utf-8")
    expected = client.store(str(tmp_path / "table.csv"))["columns"]

    assert [column["type"] for column in expected] == ["numeric", "categorical", "datetime", "numeric"]
    assert client.store(FORMS[form]())["columns"] == expected


def test_pandas_own_types_keep_their_meaning(client):
    frame = pd.DataFrame({0: pd.cut([1, 9], [0, 5, 10]), "month": pd.period_range("2024-01", periods=2, freq="M")})

    bins, months = client.store(frame)["columns"]
    (mixed,) = client.store(pd.DataFrame({"y": [1.5, True]}), categorical=["y"])["columns"]

    assert (bins["name"], {each["value"] for each in bins["commonest"]}) == ("0", {"(0, 5]", "(5, 10]"})
    assert (months["type"], months["maximum"]) == ("datetime", "2024-02-01")
    assert {repr(each["value"]) for each in mixed["commonest"]} == {"1.5", "True"}


def test_a_mixed_column_costs_the_others_nothing(client):
    grades = pd.Categorical([3, 1, 2], [3, 2, 1], ordered=True)
    frame = pd.DataFrame({"grade": grades, "code": ["a", 2**70, np.float32(0.1)]})

    grade, code = client.store(frame, categorical=["code"])["columns"]

    assert grade["type"] == "categorical"
    assert {each["value"] for each in code["commonest"]} == {"a", str(2**70), 0.1}


def test_a_nested_cell_in_a_mixed_column_is_refused_with_its_place(client):
    with pytest.raises(errors.InvalidValue, match=r"column 'x', row 1"):
        client.store(pd.DataFrame({"x": ["a", {"b": 1}]}))


def test_an_array_is_read_as_a_file_without_a_header(client):
    expected = client.store(b"0.1,5\n,6\n2.5,7\n", header_row=0)["columns"]

    assert client.store(np.array([[0.1, 5], [np.nan, 6], [2.5, 7]], np.float32))["columns"] == expected


def test_a_row_of_a_frame_is_one_row(client):
    tree = client.train(FRAME, "y", algorithm="cart", pruning="none")

    assert client.predict(tree, FRAME.iloc[3])["predictions"] == [3]


def test_infinity_is_refused_and_not_taken_for_missing(client):
    with pytest.raises(errors.InvalidValue, match="row 1"):
        client.store([{"x": 1.0}, {"x": np.float32("inf")}])


@pytest.mark.parametrize("table", [np.zeros(2), [[1, 2]], 5])
def test_a_table_without_names_is_refused(client, table):
    with pytest.raises(TypeError, match="no table with named columns"):
        client.store(table)


@pytest.mark.parametrize("n_ignored", [2, 1500])
def test_options_of_any_shape_and_length_go_with_a_file(client, n_ignored):
    names = ["{a}", "[b]", *(f"a long name for the column number {number} of many" for number in range(n_ignored - 2))]
    table = pa.table({name: [1, 2] for name in names} | {"x": [1, 2], "y": ["a", "b"]})

    tree = client.train(table, "y", algorithm="cart", ignore=names, costs={"a": {"b": 2}}, force=True, max_depth=None)

    assert [column["name"] for column in tree["columns"]] == ["x"]
    assert tree["parameters"]["costs"]["a"]["b"] == 2


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ('{"format": "gainwood-tree"}', b'{"format": "gainwood-tree"}'),
        ("\n<PMML/>", b"<PMML/>"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?><PMML a="é"/>', '<PMML a="é"/>'.encode()),
        ("{draft}.json", "{draft}.json"),
    ],
)
def test_text_to_import_is_the_file_itself_or_its_path(text, sent):
    assert exported(text, None, None) == sent
