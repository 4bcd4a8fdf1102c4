"""The SQL export as a view over a table that has more than the tree's columns."""

import re
import sqlite3
from contextlib import closing

import psycopg
import pytest

from gainwood.export.formats import export
from gainwood.export.programs import sql
from tests.support.trees import train

TRAINING = {"x": [1, 2], "y": ["low", "high"]}


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    if request.param == "sqlite":
        with closing(sqlite3.connect(":memory:")) as connection:
            yield connection
    else:
        connection = request.getfixturevalue("postgres_connection")
        with connection.transaction(force_rollback=True):
            yield connection


def create_view(database, tree, **options):
    database.execute(f"CREATE VIEW scored AS {export(tree, 'sql', **options).decode()}")


def test_a_filter_on_the_view_uses_the_tables_index(database):
    database.execute("CREATE TABLE input_rows (id integer, x real)")
    database.execute("INSERT INTO input_rows VALUES " + ", ".join(f"({at}, {at % 3})" for at in range(3000)))
    database.execute("CREATE INDEX by_id ON input_rows (id)")
    create_view(database, train(TRAINING))
    explain = "EXPLAIN QUERY PLAN" if isinstance(database, sqlite3.Connection) else "EXPLAIN"
    query = "SELECT prediction FROM scored WHERE id = 2000"

    assert "by_id" in str(database.execute(f"{explain} {query}").fetchall())
    assert database.execute(query).fetchall() == [("high",)]


def test_postgres_works_each_row_out_once(postgres_connection):
    with postgres_connection.transaction(force_rollback=True):
        postgres_connection.execute("CREATE TABLE input_rows AS SELECT generate_series(1, 3000) AS x")
        plan = str(postgres_connection.execute(f"EXPLAIN ANALYZE {export(train(TRAINING), 'sql').decode()}").fetchall())

    assert max(map(int, re.findall(r"loops=(\d+)", plan))) == 3000


@pytest.mark.parametrize("most_nodes_in_a_case", [0, 9])
@pytest.mark.parametrize(("own", "answer"), [("prediction", "high"), ("node_id", 2), ("probability_high", 1)])
def test_a_tables_own_column_never_passes_for_the_trees(database, own, answer, most_nodes_in_a_case, monkeypatch):
    monkeypatch.setattr(sql, "MOST_NODES_IN_A_CASE", most_nodes_in_a_case)
    database.execute(f"CREATE TABLE input_rows AS SELECT 7 AS {own}, 2 AS x")
    create_view(database, train(TRAINING), prefix="new_")
    query = export(train(TRAINING), "sql").decode()

    assert database.execute(f"SELECT new_{own}, {own} FROM scored").fetchall() == [(answer, 7)]
    if isinstance(database, sqlite3.Connection):
        cursor = database.execute(query)
        assert dict(zip([each[0] for each in cursor.description], cursor.fetchone(), strict=True))[own] == answer
        assert database.execute(f"SELECT {own} FROM ({query})").fetchall() == [(answer,)]
    else:
        with pytest.raises(psycopg.errors.AmbiguousColumn):
            database.execute(query)


def test_the_answers_get_a_prefix_where_the_tree_has_a_column_of_their_name(database):
    database.execute("CREATE TABLE input_rows AS SELECT 2 AS prediction")
    create_view(database, train({"prediction": [1, 2], "y": ["low", "high"]}))

    assert database.execute("SELECT gainwood_prediction, prediction FROM scored").fetchall() == [("high", 2)]


def test_classes_that_a_database_would_confuse_get_distinct_columns(database):
    long = "é" * 30
    database.execute("CREATE TABLE input_rows AS SELECT 4 AS x")
    create_view(database, train({"x": [1, 2, 3, 4, 5], "y": ["A", "a", f"{long}1", f"{long}2", "b"]}))
    names = ["A_0", "a_1", "b", f"{long[:24]}_3", f"{long[:24]}_4"]

    columns = ", ".join(f'scored."probability_{name}"' for name in names)
    assert database.execute(f"SELECT {columns} FROM scored").fetchall() == [(0, 0, 0, 0, 1)]
