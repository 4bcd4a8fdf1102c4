"""What each executable format promises of its own, and what it refuses."""

import math
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from gainwood.errors import NotExpressible
from gainwood.export.formats import export
from gainwood.export.programs import sql
from gainwood.export.programs.sql_cells import exact
from tests.export.consumers import python_module, run_onnx, run_pmml, run_postgres, run_python, run_sqlite
from tests.export.programs.test_programs import assert_answers_as_the_service
from tests.export.specimens import specimen, trying_rows
from tests.support.trees import table_of, train

ZONED = ["2000-02-29T13:30:00+02:00", "2000-02-29T11:30:00-01:00", "2000-02-29T17:30:01+05:30"]


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect(":memory:")) as database:
        yield database


@pytest.fixture(params=["sqlite", "postgres"])
def run_sql(request):
    if request.param == "sqlite":
        return run_sqlite
    connection = request.getfixturevalue("postgres_connection")
    return lambda tree, rows: run_postgres(connection, tree, rows)


def test_python_runs_with_no_package_installed(tmp_path):
    (tmp_path / "loans.py").write_bytes(export(specimen("deep"), "python"))
    program = "import loans; print(loans.predict({'x': 1499}), loans.COLUMNS)"

    run = subprocess.run([sys.executable, "-SEc", program], cwd=tmp_path, capture_output=True, text=True, check=True)

    assert run.stdout == "1 ['x']\n"


def test_python_reads_what_pandas_and_datetime_give():
    days, numbers = python_module(specimen("days"))["node_id"], python_module(specimen("marked"))["node_id"]
    leap_day = [
        date(2000, 2, 29),
        datetime(2000, 2, 29, tzinfo=UTC),
        pd.Timestamp("2000-02-29"),
        np.datetime64("2000-02-29", "ns"),
    ]

    assert {days({"x": value}) for value in leap_day} == {days({"x": "2000-02-29"})}
    assert {days({"x": value}) for value in (pd.NaT, pd.NA, np.datetime64("NaT"))} == {days({"x": None})}
    assert {numbers({"x": value}) for value in (np.int64(2), np.float32(2), "2")} == {numbers({" X": 2})}


@pytest.mark.parametrize(
    ("columns", "reading", "cells"),
    [
        ({"x": ["0,5", "1,5", "2.000,5"]}, {}, ["1,2", "1.500", 1.5, 0.7]),
        ({"x": ["13/01/2024", "01/02/2024", "01/03/2024"]}, {"date_format": "%d/%m/%Y"}, ["02/02/2024", "2024-03-01"]),
        ({"x": [False, True, None]}, {}, [1, 0, "True", False]),
        ({"x": [1, "1", True]}, {}, [1, "1", 1.0, True, "true", "TRUE"]),
        ({"x": ["caf\u00e9", "cafe", "Straße"]}, {}, ["cafe\u0301", "CAFÉ", "\u00a0cafe\u200b", "STRASSE"]),
        ({"x": ["2000-02-29", "2000-03-01", "2000-03-02"]}, {}, ZONED),
    ],
)
def test_python_reads_cells_as_training_did(columns, reading, cells):
    tree = train(table_of(columns | {"y": list("abc")}, **reading), algorithm="id3")

    assert_answers_as_the_service(run_python, tree, [{"x": cell} for cell in cells])


def test_python_refuses_a_misspelt_key_and_a_value_that_is_no_number():
    predict = python_module(train({"z": [1, 2], "a": [1, 1], "y": ["a", "b"]}))["predict"]

    with pytest.raises(KeyError, match="'z'"):
        predict({"zz": 1, "a": 1})
    for value in ("damp", True, math.inf, "1,234"):
        with pytest.raises(ValueError, match="'z' is numeric"):
            predict({"z": value})


def test_pmml_reads_zones(pypmml_model):
    outcomes = run_pmml(
        pypmml_model, train({"x": ["2000-02-29", "2000-03-01"], "y": ["a", "b"]}), [{"x": x} for x in ZONED]
    )

    assert [prediction for prediction, _, _ in outcomes] == ["a", "b", "b"]


@pytest.mark.parametrize("algorithm", ["cart", "c4.5"])
def test_pmml_gives_no_prediction_for_a_date_that_it_cannot_read(pypmml_model, algorithm):
    tree = train({"x": ["2000-02-29", "2000-03-01"] * 2, "y": list("abab")}, algorithm=algorithm)
    model = pypmml_model.fromString(export(tree, "pmml").decode())

    assert [model.predict({"x": x})["predicted_y"] for x in ("13/01/2024", "2024-01-13")] == [None, "b"]


def test_both_databases_read_every_float_exactly(sqlite, postgres_connection):
    random = np.random.default_rng(0)
    any_bits = random.integers(0, 2**64, 1000, np.uint64).view(np.float64)
    short = random.integers(0, 10**9, 2000) / 10.0 ** random.integers(0, 12, 2000)
    numbers = [*any_bits[np.isfinite(any_bits)].tolist(), *short.tolist(), 0.0, 5e-324, -sys.float_info.max]
    query = "VALUES " + ", ".join(f"(CAST({exact(number)} AS DOUBLE PRECISION))" for number in numbers)

    for database in (sqlite, postgres_connection):
        assert [number for (number,) in database.execute(query)] == numbers


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("marked", ["damp", "1,234", "12%", "1.2.3", "1-2", "e", "Infinity"]),
        ("days", ["soon", "31/01/2024", "2024", "2024-13-01", ZONED[0], "2024-01-31 10:00:00.5-05"]),
    ],
)
def test_sql_gives_null_for_a_cell_that_it_cannot_read(run_sql, name, cells):
    assert [outcome[0] for outcome in run_sql(specimen(name), [{"x": cell} for cell in cells])] == [None] * len(cells)


def test_sql_reads_postgres_s_own_types_from_a_named_table(postgres_connection):
    tree = train({"day": ["2000-02-29", "2000-03-01", "2000-03-01"], "n": [1, 1, 2], "y": list("abc")})
    with postgres_connection.transaction(force_rollback=True):
        postgres_connection.execute("SET LOCAL TIME ZONE 'UTC'")
        postgres_connection.execute('CREATE TABLE "new ""rows""" (day timestamptz, n numeric)')
        postgres_connection.execute(
            '''INSERT INTO "new ""rows""" VALUES ('2000-02-29 13:30+02', 1), ('2000-03-01', 2)'''
        )

        results = postgres_connection.execute(export(tree, "sql", table='public.new "rows"').decode()).fetchall()

    assert [result[0] for result in sorted(results)] == ["a", "c"]


@pytest.mark.parametrize("name", ["sql", "pmml"])
def test_a_date_format_that_contradicts_iso_8601_is_refused(name):
    tree = train(table_of({"x": ["2024-31-01", "2024-01-03"], "y": ["a", "b"]}, date_format="%Y-%d-%m"))

    with pytest.raises(NotExpressible, match="`date_format` of 'x'"):
        export(tree, name)


def test_sqlite_refuses_a_table_that_lacks_a_column(sqlite):
    sqlite.execute("CREATE TABLE input_rows (xx)")

    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite.execute(export(specimen("marked"), "sql").decode())


@pytest.mark.parametrize("name", ["id3", "cart with costs", "regression", "missing is the signal"])
def test_a_tree_too_large_for_case_is_walked(run_sql, name, monkeypatch):
    monkeypatch.setattr(sql, "MOST_NODES_IN_A_CASE", 0)

    assert b"RECURSIVE" in export(specimen(name), "sql")
    assert_answers_as_the_service(run_sql, specimen(name), trying_rows(name)[:100])


def test_a_deep_tree_is_one_flat_case(run_sql):
    tree = train({"x": list(range(500)), "y": [x % 2 for x in range(500)]})

    assert b"RECURSIVE" not in export(tree, "sql")
    assert [outcome[0] for outcome in run_sql(tree, [{"x": x} for x in (0, 251, 498, 499)])] == [0, 1, 0, 1]


def test_sqlite_parses_the_most_deeply_nested_case_inside_a_view(sqlite):
    bits = sql.MOST_NODES_IN_A_CASE.bit_length() - 1
    columns = {f"x{bit}": [(row >> bit & 1) / 3 for row in range(2**bits)] for bit in range(bits)}
    query = export(train(columns | {"y": [row.bit_count() % 2 for row in range(2**bits)]}), "sql").decode()
    sqlite.execute(f"CREATE TABLE input_rows AS SELECT {', '.join(f'1 AS {name}' for name in columns)}")

    sqlite.execute(f"CREATE VIEW scored AS {query}")

    assert "RECURSIVE" not in query
    assert sqlite.execute("SELECT prediction FROM scored").fetchall() == [(bits % 2,)]


def test_onnx_takes_no_rows_and_blank_ones():
    tree = specimen("hostile c4.5")

    assert run_onnx(tree, []) == []
    assert_answers_as_the_service(run_onnx, tree, [{tree.columns[0].name: " "}])


def test_a_column_may_have_a_name_that_a_model_uses(run):
    tree = train({"_1": [1, 1, 2, 2], "text0": list("pqpq"), "share": [1, 2, 1, 1], "y": list("abcd")})

    assert_answers_as_the_service(run, tree, [{"_1": 2, "text0": "q", "share": None}])


@pytest.mark.parametrize(
    ("name", "columns", "reason"),
    [
        *((name, {"x": [1, "1", "z"]}, "both as text and in another type") for name in ("sql", "pmml", "onnx")),
        ("sql", {"x": ["a\0b", "c", "d"]}, "no way to write the character"),
        ("pmml", {"x": ["a\1b", "c", "d"]}, "no way to write the character"),
        ("sql", {"x": [0.1 + 0.2, "c", "d"]}, "round or respell"),
        ("sql", {"gainwood_row": [1, 2, 3]}, "keeps column names"),
        ("pmml", {"node_id": [1, 2, 3]}, "name of an output"),
    ],
)
def test_what_cannot_be_exact_is_refused_with_the_reason(name, columns, reason):
    with pytest.raises(NotExpressible, match=reason):
        export(train(columns | {"y": list("abc")}, algorithm="id3"), name)
