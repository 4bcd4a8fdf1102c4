"""A restated row, sent as JSON with no options, is read as the original was."""

import csv
import io
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal

import msgspec
import numpy as np
import pytest

from gainwood.errors import GainwoodError
from gainwood.tables.encode.either import encode
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.encode.restate import SentTable, restated
from gainwood.tables.encode.stored import with_spellings
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import Declared, RawTable, Reading
from gainwood.tables.read import read_file, read_rows
from tests.support.awkward_cells import CASES, REFUSED
from tests.support.trees import labels, table_of, train
from tests.tables.support import parquet
from tests.test_one_answer import as_csv, as_json

PLAIN = ReadOptions()


def read(file, options=PLAIN):
    return read_file(file, options, Limits())


def stored(file):
    return with_spellings(infer_table(read(file), PLAIN).table, read(file), PLAIN)


def restate(columns, table, **options):
    """The rows as they come back from JSON, after a check that they are read alike."""
    encoder, options = Encoder(columns, [column.name for column in columns]), ReadOptions(**options)
    rows = encode(table, encoder, options, allow_absent=True)
    sent = SentTable(table, columns, options).rows(0, table.n_rows)
    written = msgspec.json.decode(msgspec.json.encode(list(restated(encoder, sent, rows, options))))
    for number, row in enumerate(written):
        again = encoder.encode(read_rows([row], None, Limits()), PLAIN)
        np.testing.assert_array_equal(again.numbers[:, 0], rows.numbers[:, number])
        np.testing.assert_array_equal(again.codes[:, 0], rows.codes[:, number])
    return written


@pytest.mark.parametrize("name", CASES)
def test_every_awkward_cell_keeps_its_answer(name):
    training, cells, options = CASES[name]
    algorithm, reading = options.get("algorithm", "cart"), ReadOptions(missing=options.get("missing"))
    pairs = [*training.items()] * 4 + [("common", "other")] * 9 * (algorithm == "id3")
    csv.writer(text := io.StringIO()).writerows([("x", "y"), *pairs])
    tree = train(infer_table(read(text.getvalue().encode(), reading), reading).table, algorithm=algorithm)

    for value, answer, refused_by in (cell for cell in cells if cell.answer != REFUSED):
        file = parquet({"id": [1], "x": [value]})
        tables = [read(file), read(as_csv(value, tree.columns[0].decimal))]
        tables += [read_rows([{"x": as_json(value)}], None, Limits())]
        with suppress(GainwoodError):
            encode(dataset := stored(file), Encoder(tree.columns, ["x"]), PLAIN)
            tables += [] if "dataset" in refused_by else [dataset]
        for table in tables:
            assert labels(tree, restate(tree.columns, table)) == [answer], value


@pytest.mark.parametrize(
    ("training", "reading", "sent", "options", "expected"),
    [
        ([0.5, 9000], {}, ["1.500", "2,25"], {"decimal": ","}, [1500, 2.25]),
        ([0.5, 9000], {}, [-1, "none", 3], {"missing": [-1, "none"]}, [None, None, 3]),
        ([0.5, 9000], {"missing": [-999]}, [-999, "NA"], {}, [-999, None]),
        (["a", "b"], {}, ["A", "b", "new"], {"missing": ["b"]}, ["A", None, "new"]),
        (["a", "b"], {}, [float("inf"), date(2024, 1, 2)], {}, ["inf", "2024-01-02"]),
        (["2,5%", "10,5%"], {}, ["112,125%", "5%"], {}, ["112,125%", 0.05]),
        (["13/01/2024"] * 2, {}, ["01/02/2024"], {"date_format": "%m/%d/%Y"}, ["2024-01-02"]),
        (["2024-01-01"] * 2, {}, ["2024-01-02T01:00:00.25+02:00"], {}, ["2024-01-01T23:00:00.250000"]),
        (["2024-31-01"] * 2, {"date_format": "%Y-%d-%m"}, ["2024-02-03"], {}, ["2024-03-02T00:00:00.000000000"]),
        ([time(1), time(2)], {}, ["1:30 pm"], {}, ["13:30:00"]),
    ],
)
def test_what_options_settled_stays_settled(training, reading, sent, options, expected):
    columns, table = table_of({"x": training}, **reading).columns, read_rows([[x] for x in sent], ["x"], Limits())

    assert [row["x"] for row in restate(columns, table, **options)] == expected


def test_other_columns_are_kept_in_json_types():
    others = {
        "money": [Decimal("1.50")],
        "at": [datetime(2024, 1, 2, 3, tzinfo=UTC)],
        "narrow": np.array([0.1], np.float32),
        "unknown": [float("nan")],
        "parts": [[1, 2]],
    }

    (row,) = restate(table_of({"x": [1, 2]}).columns, read(parquet({"X": [1], **others})))

    expected = {"money": 1.5, "at": "2024-01-02T03:00:00+00:00", "narrow": 0.1, "unknown": None, "parts": [1, 2]}
    assert row == {"x": 1, **expected}


def test_options_apply_to_other_columns_too_but_never_to_codes():
    table = read(b"x;debt;day;code;gap;note\n1;1.500;01/02/2024;007;n/k;a, b\n")
    options = {"decimal": ",", "date_format": "%d/%m/%Y", "missing": ["n/k"]}

    (row,) = restate(table_of({"x": [1, 2]}).columns, table, **options)

    assert row == {"x": 1, "debt": 1500, "day": "2024-02-01", "code": "007", "gap": None, "note": "a, b"}


def test_a_required_column_that_was_left_out_is_null():
    table = read_rows([{"id": 1}, {"X": 2}, {"x": 1, "X": 2}], None, Limits())

    assert restate(table_of({"x": [1, 2]}).columns, table) == [{"id": 1, "x": None}, {"x": 2}, {"X": 2, "x": 1}]


def test_codes_become_the_labels_that_the_tree_was_trained_on():
    tree = train({"x": ["rent", "own"], "y": ["a", "b"]})
    table = RawTable(["x"], [[2, 1]], 2, Reading("spss"), declared={"x": Declared(labels={1: "rent", 2: "own"})})

    assert restate(tree.columns, table) == [{"x": "own"}, {"x": "rent"}]
