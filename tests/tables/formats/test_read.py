import gzip
import io
import json
import tracemalloc
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pydantic
import pytest

from gainwood.errors import AmbiguousTable, InvalidOption, InvalidTable, InvalidValue, TooLarge
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.read import read_rows
from tests.support.shared import EXAMPLES, dataset_entry, shared_path
from tests.tables.support import arrow, contents, parquet, raw, read, rows_of, typed, warning_codes, xlsx

CLEAN = {"city": ["Cork", "Málaga", "Cork"], "rent": [1200.5, None, 950], "let": ["yes", "no", "no"]}
CSV = "city,rent,let\nCork,1200.5,yes\nMálaga,,no\nCork,950,no\n"
ROWS = rows_of(**CLEAN)
GRID = [list(CLEAN), *(list(row.values()) for row in ROWS)]
JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)

FILES = {
    "csv": (CSV, "csv"),
    "tsv": (CSV.replace(",", "\t"), "csv"),
    "pipes": (CSV.replace(",", "|"), "csv"),
    "semicolons and decimal commas": (CSV.replace(",", ";").replace(".", ","), "csv"),
    "sep line": ("sep=:\n" + CSV.replace(",", ":"), "csv"),
    "crlf": (CSV.replace("\n", "\r\n"), "csv"),
    "cr": (CSV.replace("\n", "\r"), "csv"),
    "bom": (CSV.encode("utf-8-sig"), "csv"),
    "utf-16": (CSV.encode("utf-16"), "csv"),
    "utf-16 without a bom": (CSV.encode("utf-16-le"), "csv"),
    "cp1252": (CSV.encode("cp1252"), "csv"),
    "nfd": (CSV.replace("á", "a\u0301"), "csv"),
    "spaces": (CSV.replace(",", " , "), "csv"),
    "trailing separator": (CSV.replace("\n", ",\n"), "csv"),
    "trailing separator in rows only": (CSV.replace("\n", ",\n").replace("let,", "let"), "csv"),
    "trailing separator in the header only": (CSV.replace("let", "let,"), "csv"),
    "empty rows": ("\n" + CSV.replace("yes\n", "yes\n\n,,\n  \n") + ",,\n\n", "csv"),
    "titles": ("Rents, 2024\n\nSource: a survey,,\n" + CSV, "csv"),
    "details above": ("Exported,2024-01-31\nBy,Ann\n\n" + CSV, "csv"),
    "group names": ("Where,What,\n" + CSV, "csv"),
    "units": (CSV.replace("let\n", "let\n,EUR,\n"), "csv"),
    "totals": (CSV + "Total,2150.5,\n", "csv"),
    "notes": (CSV + "\nSource: a survey\n", "csv"),
    "joined files": (CSV.replace("yes\n", "yes\ncity,rent,let\n"), "csv"),
    "markdown": ("|" + CSV.replace(",", "|").replace("\n", "|\n|").replace("let|", "let|\n|---|---:|---|")[:-1], "csv"),
    "row count": (CSV + "(3 rows)\n", "csv"),
    "code fence": (f"```csv\n{CSV}```\n", "csv"),
    "pandas index": (pd.DataFrame(CLEAN).to_csv(), "csv"),
    "json array": (json.dumps(ROWS), "json"),
    "json object": (json.dumps({"rows": ROWS}, indent=1), "json"),
    "json columns and rows": (json.dumps({"columns": GRID[0], "rows": GRID[1:]}), "json"),
    "json of columns": (json.dumps(CLEAN), "json"),
    "json with NaN": (json.dumps(ROWS).replace("null", "NaN"), "json"),
    "json in utf-16": (json.dumps(ROWS, ensure_ascii=False).encode("utf-16"), "json"),
    "json with a bom": (json.dumps(ROWS).encode("utf-8-sig"), "json"),
    "json without a key": (json.dumps(ROWS).replace('"rent": null, ', ""), "json"),
    "json lines": (JSON_LINES, "jsonl"),
    "parquet": (parquet(CLEAN), "parquet"),
    "parquet with an index": (pd.DataFrame(CLEAN, index=[7, 1, 3]).to_parquet(), "parquet"),
    "arrow stream": (arrow(CLEAN), "arrow"),
    "arrow file": (arrow(CLEAN, pa.ipc.new_file), "arrow"),
    "xlsx": (xlsx(data=GRID), "xlsx"),
    "xlsx after notes": (
        xlsx(notes=[["Read me"], ["first"]], data=[["Rents"], [], *([None, *row] for row in GRID)]),
        "xlsx",
    ),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("gzipped", [False, True])
def test_every_form_gives_the_clean_table(name, gzipped, tmp_path):
    data, format = FILES[name]
    data = data.encode() if isinstance(data, str) else data
    (tmp_path / "table").write_bytes(gzip.compress(data) if gzipped else data)

    result = typed(tmp_path / "table")

    assert contents(result.table) == CLEAN
    assert (result.reading.format, result.reading.gzipped) == (format, gzipped)


@pytest.mark.parametrize(("name", "encoding"), [("loan.csv", "gbk"), ("buys_computer.csv", "big5")])
def test_chinese_encodings_are_found(name, encoding):
    text = (EXAMPLES / name).read_text(encoding="utf-8")

    result = typed(text.encode(encoding))

    assert contents(result.table) == read(text)
    assert warning_codes(result) == ["guessed_encoding"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
def test_an_accent_far_into_the_file_counts(encoding):
    text = "n,city\n" + "1,Cork\n" * 50_000 + "2,Málaga\n"

    assert typed(text.encode(encoding)).table.columns[1].categories == ("Cork", "Málaga")


def test_the_encoding_can_be_named_and_a_wrong_one_names_the_line():
    data = "n,city\n1,Омск\n".encode("cp1251")

    assert read(data, encoding="cp1251")["city"] == ["Омск"]
    with pytest.raises(InvalidTable, match="Line 2 is not utf-8"):
        read(data, encoding="utf-8")


def test_the_reading_says_what_was_skipped():
    result = typed("Rents\n\n;city;rent;\n0;Cork;1;\n;;;\n1;Rome;2;\n")

    reading = result.reading
    assert (reading.delimiter, reading.header_row, reading.skipped_rows) == (";", 3, 2)
    assert reading.skipped_columns == ["column_1", "column_4"]
    assert warning_codes(result) == ["skipped_rows", "skipped_rows"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,b\n"x\r\ny", "p, q"\n', {"a": ["x\ny"], "b": ["p, q"]}),
        ('a,b\n5" pipe,1\n', {"a": ['5" pipe'], "b": [1]}),
        ("a\n1,5\n2,25\n", {"a": [1.5, 2.25]}),
        ('a\n1\n""\n3\n', {"a": [1, None, 3]}),
        ("a\nx;y\nz\nw\n", {"a": ["x;y", "z", "w"]}),
        ("price, net;n\n1,5;2\n2,5;3\n", {"price, net": [1.5, 2.5], "n": [2, 3]}),
        ("a,b\nx;y,1\nz;w,2\n", {"a": ["x;y", "z;w"], "b": [1, 2]}),
        ("[a],[b]\n1,2\n", {"[a]": [1], "[b]": [2]}),
        ("#,a\n1,x\n", {"#": [1], "a": ["x"]}),
        ("0,1,2\n5,4,3\n", {"0": [5], "1": [4], "2": [3]}),
        ("c,2019,2020\nx,4,3\n", {"c": ["x"], "2019": [4], "2020": [3]}),
        ("a,,c\nx,y,z\n", {"a": ["x"], "column_2": ["y"], "c": ["z"]}),
        (",a\nAnn,1\n", {"column_1": ["Ann"], "a": [1]}),
        ("a,b\nAnn Lee,x\n\nBob Ray,\n", {"a": ["Ann Lee", "Bob Ray"], "b": ["x", None]}),
        ("a,b\na,b\nb,a\n", {"a": ["a", "b"], "b": ["b", "a"]}),
        ("a,b\n\n1,2\n", {"a": [1], "b": [2]}),
        ("a,b\nx,1\ny,2\nTotal,7\n", {"a": ["x", "y", "Total"], "b": [1, 2, 7]}),
    ],
)
def test_what_only_looks_like_a_flaw_is_data(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("source", "kind", "message"),
    [
        ("", InvalidTable, "empty"),
        ("a,b\n", InvalidTable, "no rows"),
        ("a,b\n1,2\n\n3,4,5\n", InvalidTable, r"Row 1 \(line 4\) has 3 cells"),
        ("a,b\nx,y\np,q,r,s\n", InvalidTable, r"Row 1 \(line 3\) has 4 cells"),
        ("a,b\nx,1\ny\n", InvalidTable, r"Row 1 \(line 3\) has 1 cell"),
        ("a,b,a \n1,2,3\n", InvalidTable, "Columns 1 and 3 are both named 'a'"),
        ('a,b\n1,"x\n2,y\n', InvalidTable, "quote on line 2"),
        ('a,b\n1,"x\n2,y\n3,"z\n', InvalidTable, "quote on line 2"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", AmbiguousTable, "no header: line 1.*header_row"),
        ("sunny,hot,no\nsunny,mild,no\nrain,hot,yes\n", AmbiguousTable, "no header"),
        ('[{"a": 1},\n {"a": 2},]', InvalidTable, "line 2"),
        ("[1, 2]", InvalidTable, "Row 0 is 1, but must be an object"),
        ('{"columns": ["a", "b"], "rows": [[1, 2], [3]]}', InvalidTable, "Row 1 has 1 value"),
        ('{"columns": ["a", "a"], "rows": [[1, 2]]}', InvalidTable, "both named"),
        ('{"a": {"0": 1}}', InvalidTable, "object of objects"),
        pytest.param("[" * 100_000, InvalidTable, "nested too deeply", id="deep"),
        ('[{"a": 1}, {"a": [2]}]', InvalidValue, "column 'a', row 1 .* one value"),
        (parquet({"a": [[1], [2]]}), InvalidValue, "column 'a', row 0 .* one value"),
        (parquet(CLEAN)[:-20], InvalidTable, "Parquet file is damaged"),
        (arrow(CLEAN)[:-40], InvalidTable, "Arrow file is damaged"),
        (gzip.compress(CSV.encode())[:-9], InvalidTable, "gzip file is damaged"),
        (xlsx(data=GRID)[:-30], InvalidTable, "workbook cannot be read"),
        (b"%PDF-1.7 ...", InvalidTable, "PDF"),
    ],
    ids=lambda value: "file" if isinstance(value, bytes) else None,
)
def test_a_flawed_file_is_refused_with_its_place(source, kind, message):
    with pytest.raises(kind, match=message):
        read(source)


def test_a_nul_does_not_stop_the_search_for_the_delimiter():
    text = "a,b|c\n" + "1,x|y\n" * 30  # Either mark could be the delimiter.

    assert read(text.replace("c", "c\0")) == read(text)


def test_header_row_settles_the_header():
    assert read("5,3\n4,2\n", header_row=0) == {"column_1": [5, 4], "column_2": [3, 2]}
    assert read("5,3\n4,2\n", header_row=1) == {"5": [4], "3": [2]}
    assert read("x;y;z\n\na,b\n4,2\n", header_row=3) == {"a": [4], "b": [2]}
    with pytest.raises(InvalidOption, match="`header_row` is 9"):
        read("a,b\n4,2\n", header_row=9)


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": "ab"},
        {"encoding": "klingon"},
        {"encoding": "zlib"},
        {"date_format": "DD/MM"},
        {"date_format": "%d%d"},
    ],
)
def test_an_option_that_cannot_work_is_refused(options):
    with pytest.raises(pydantic.ValidationError):
        ReadOptions(**options)


def test_a_sheet_is_chosen_by_name_or_position():
    small = [["a", "b"], [1, 2]]
    workbook = xlsx(small=small, large=GRID)

    assert read(workbook, sheet="large") == read(workbook, sheet=2) == read(workbook, sheet="2") == CLEAN
    assert warning_codes(typed(xlsx(large=GRID, small=small))) == ["other_sheets"]
    with pytest.raises(AmbiguousTable, match=r"'small', 'large'. Set `sheet`"):
        read(workbook)
    with pytest.raises(InvalidOption, match="no sheet 'other'"):
        read(workbook, sheet="other")


def test_a_workbook_keeps_its_dates_and_its_merged_cells():
    rows = [
        ["city", "day", "at", "n"],
        ["Cork", date(2024, 1, 2), time(9, 30), 1],
        [None, datetime(2024, 1, 2, 6), time(14), "#DIV/0!"],
    ]

    result = typed(xlsx(lambda workbook: workbook["data"].merge_cells("A2:A3"), data=rows))

    assert contents(result.table) == {
        "city": ["Cork", "Cork"],
        "day": ["2024-01-02", "2024-01-02T06:00:00"],
        "at": ["09:30:00", "14:00:00"],
        "n": [1, None],
    }
    assert warning_codes(result) == ["spreadsheet_errors"]


@pytest.mark.parametrize("write", [parquet, arrow])
@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([Decimal("0.1"), None]), [0.1, None]),
        (pa.array([1, None], pa.uint8()), [1, None]),
        (pa.array([0.5, float("nan")], pa.float32()), [0.5, None]),
        (pa.array([True, None, False]), [True, None, False]),
        (pa.array([None, None]), [None, None]),
        (pa.array(["b", None, "a"], pa.string_view()), ["b", None, "a"]),
        (pa.array([b"b", b"a"]), ["b", "a"]),
        (pa.DictionaryArray.from_arrays([2, None, 0], ["a", "unused", "c"]), ["c", None, "a"]),
        (pa.array([date(2024, 1, 31), None]), ["2024-01-31", None]),
        (pa.array([86_400_000_000_001], pa.timestamp("ns", "Asia/Tokyo")), ["1970-01-02"]),
        (pa.array([90_000_000_000], pa.duration("ns")), [90]),
        (pa.array([90_000_000_000], pa.time64("ns")), ["00:01:30"]),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_arrow_types(write, array, expected):
    table = typed(write({"x": array})).table

    assert contents(table) == {"x": expected}
    assert set(table.columns[0].categories) <= set(expected)


@pytest.mark.parametrize("name", ["csv", "json array", "parquet", "arrow stream", "xlsx"])
def test_every_format_is_held_to_the_limits(name):
    data = FILES[name][0]

    assert raw(data, Limits(max_cells=9, max_columns=3)).n_rows == 3
    for setting, value in [("max_cells", 8), ("max_columns", 2), ("max_file_bytes", 40)]:
        with pytest.raises(TooLarge, match=setting):
            raw(data, Limits(**{setting: value}))


def test_json_has_a_limit_of_its_own():
    with pytest.raises(TooLarge, match="max_json_bytes"):
        raw(gzip.compress(JSON_LINES.encode()), Limits(max_json_bytes=50))


def test_sparse_json_counts_by_the_cells_that_it_would_fill():
    with pytest.raises(TooLarge):
        read_rows([{str(key): 1} for key in range(100)], None, Limits(max_cells=5000))


def packed_arrow(table, writer=pa.ipc.new_stream, compression="zstd"):
    sink = io.BytesIO()
    with writer(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as stream:
        stream.write_table(table)
    return sink.getvalue()


def long_word():
    return pa.table({"a": pa.array(["x" * 20_000_000]).dictionary_encode()})


def long_lists():
    return parquet({"a": pa.FixedSizeListArray.from_arrays(np.zeros(5_000_000), 100)})


def far_cell(workbook):
    workbook["data"]["ZZ300000"] = 1


@pytest.mark.parametrize(
    ("make", "limits"),
    [
        (lambda: gzip.compress(b"1,2\n" * 10_000_000, 1), Limits(max_file_bytes=1_000_000)),
        (lambda: b"a,b\n" + b'1,"2"\n' * 5_000_000, Limits(max_cells=100_000)),
        (lambda: parquet({"a": pa.nulls(5_000_000, pa.int64())}), Limits(max_cells=100_000)),
        (lambda: xlsx(far_cell, data=GRID), Limits()),
        (lambda: xlsx(data=[["x" * 30_000]] * 2000), Limits(max_file_bytes=1_000_000)),
        (lambda: packed_arrow(pa.table({"a": np.zeros(5_000_000)})), Limits(max_file_bytes=1_000_000)),
        (lambda: packed_arrow(long_word(), pa.ipc.new_file, "lz4"), Limits(max_file_bytes=1_000_000)),
        (long_lists, Limits(max_file_bytes=200_000)),
    ],
    ids=["gzip", "csv", "parquet", "xlsx", "xlsx texts", "arrow", "arrow dictionary", "parquet lists"],
)
def test_a_refusal_for_size_takes_little_memory(make, limits):
    data, arrow_bytes = make(), pa.default_memory_pool().total_bytes_allocated
    before = arrow_bytes()
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            raw(data, limits)
        python_peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert arrow_bytes() - before < 1_000_000
    assert python_peak < 25_000_000  # Most of which is chardet, if this is its first use.


def test_every_public_dataset_reads_as_its_index_says():
    for name in json.loads(shared_path("datasets/index.json").read_text()):
        entry = dataset_entry(name)

        told = typed(entry["path"], target=entry["target"], categorical=entry["categorical"])
        untold = typed(entry["path"])

        features = [column for column in told.table.columns if column.name != entry["target"]]
        assert {column.name for column in features if column.type != "numeric"} == set(entry["categorical"]), name
        assert sum(column.missing_count for column in features) == entry["missing_cells"], name
        assert told.table.n_rows == untold.table.n_rows == entry["rows"], name
        assert told.warnings == untold.warnings == [], name


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1251", ["Омск", "Казань"]),
        ("cp1252", ["Málaga", "Zürich"]),
        ("cp1253", ["Αθήνα", "Πάτρα"]),
        ("cp932", ["さいたま", "東京"]),
        ("cp949", ["서울", "부산"]),
    ],
)
def test_a_short_file_from_windows_is_read_in_its_script(encoding, cities):
    assert read(f"city,n\n{cities[0]},1\n{cities[1]},2\n".encode(encoding))["city"] == cities


@pytest.mark.parametrize("compression", ["zstd", "lz4"])
@pytest.mark.parametrize("writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_compressed_arrow_is_read(writer, compression):
    assert read(packed_arrow(pa.table(CLEAN), writer, compression)) == CLEAN


@pytest.mark.parametrize("compression", ["uncompressed", "zstd"])
@pytest.mark.parametrize("method", ["write_ipc", "write_ipc_stream"])
def test_arrow_from_polars_is_read(method, compression):
    frame = polars.DataFrame(CLEAN, strict=False)

    assert read(getattr(frame, method)(None, compression=compression).getvalue()) == CLEAN


def test_bytes_that_parquet_holds_once_are_not_copied_for_each_row():
    cells = pa.DictionaryArray.from_arrays([0] * 1000, [b"x" * 100_000])

    assert raw(parquet({"a": cells}, store_schema=False)).column("a").nbytes < 200_000
