"""Categories, periods and far dates in Parquet and Arrow."""

import subprocess
import sys
from datetime import datetime

import pandas as pd
import polars
import pyarrow as pa
import pytest

from gainwood.tables.read import read_frame
from gainwood.tables.summary import summarize
from tests.tables.support import arrow, column_of, parquet, read, typed


@pytest.mark.parametrize("write", [parquet, arrow])
def test_a_categorical_stays_one_and_keeps_its_order(write):
    frame = pd.DataFrame(
        {
            "region": pd.Categorical([7, 1, 7, 3]),
            "grade": pd.Categorical([10, 2, None, 9], ordered=True),
            "size": pd.Categorical(["L", "S", "M", "S"], ["S", "M", "L", "XL"], ordered=True),
            "text": ["7", "1", "7", "3"],
        }
    )

    table = typed(write(frame)).table

    assert [(column.categories, column.levels) for column in table.columns] == [
        ((1, 3, 7), ()),
        ((2, 9, 10), (2, 9, 10)),
        (("L", "M", "S"), ("S", "M", "L")),
        ((), ()),
    ]
    assert [summary.levels for summary in summarize(table)] == [None, [2, 9, 10], ["S", "M", "L"], None]
    assert typed(write(frame), numeric=["grade"]).table.columns[1].type == "numeric"


@pytest.mark.parametrize("method", ["write_ipc", "write_ipc_stream"])
def test_an_enum_of_polars_keeps_its_order(method):
    frame = polars.DataFrame({"size": polars.Series(["L", "S"], dtype=polars.Enum(["S", "M", "L"]))})

    assert typed(getattr(frame, method)(None).getvalue()).table.columns[0].levels == ("S", "L")


@pytest.mark.parametrize("write", [parquet, arrow])
@pytest.mark.parametrize(
    "frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "W-THU", "D", "h", "min", "s"]
)
def test_a_period_is_read_as_its_start(write, frequency):
    periods = pd.Series(["2024-05-17 13:45:10", None, "1965-01-02"], dtype=f"period[{frequency}]")

    dates = read(write(pd.DataFrame({"x": periods})))["x"]

    assert list(pd.to_datetime(dates, format="ISO8601")) == list(periods.dt.start_time)


def test_a_period_is_known_where_pandas_is_not_installed(tmp_path, monkeypatch):
    data = pd.DataFrame({"x": pd.period_range("2020-03", periods=1, freq="M")}).to_parquet()
    program = "import sys; from tests.tables.support import read; print(read(sys.stdin.buffer.read())['x'][0])"
    (tmp_path / "pandas.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    result = subprocess.run([sys.executable, "-c", program], input=data, capture_output=True, check=True)

    assert result.stdout.startswith(b"2020-03-01")


@pytest.mark.parametrize("int96", [False, True])
def test_the_ends_of_the_calendar_are_dates(int96):
    moments = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime.max]

    dates = read(parquet({"x": pa.array(moments, pa.timestamp("us"))}, use_deprecated_int96_timestamps=int96))["x"]

    assert [date[:19] for date in dates] == ["9999-12-31", "0001-01-01", "9999-12-31T23:59:59"]


@pytest.mark.parametrize("last", ["9999-12-31 23:59:59.9999999", "9999-12-31T23:59:59-05:00"])
def test_the_last_moment_is_a_date_as_text_too(last):
    assert column_of("2024-01-31", last)[1].startswith("9999-12-31T23:59:59")


def test_a_union_is_read_cell_by_cell_also_in_part():
    kinds = pa.array([0, 1, 1, 0], pa.int8())
    dense = pa.UnionArray.from_dense(kinds, pa.array([0, 0, 0, 1], pa.int32()), [pa.array([1, 2]), pa.array(["a"])])
    sparse = pa.UnionArray.from_sparse(kinds, [pa.array([1, 0, 0, 2]), pa.array(["", "a", "a", ""])])

    assert read_frame(pa.table({"dense": dense, "sparse": sparse})[1:]).cells == [["a", "a", 2]] * 2
