"""Each runs an export as its users would, and gives (prediction, probabilities, node id) for each row."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime

import numpy as np
import onnx
import onnxruntime
import pandas as pd
from jpmml_evaluator import make_evaluator
from psycopg import sql

from gainwood.export.formats import export
from gainwood.tables.encode.encoder import parse_cell
from gainwood.tables.values.cells import text_of

_SQL_TYPES = {str: "TEXT", bool: "BOOLEAN", datetime: "TIMESTAMP", np.float32: "REAL"}


def python_module(tree):
    module = {"__name__": "exported"}
    exec(compile(export(tree, "python"), "tree.py", "exec"), module)
    return module


def run_python(tree, rows):
    module = python_module(tree)
    probabilities = module["predict_proba"] if tree.classes else lambda row: []
    node_id = (lambda row: None) if tree.about.algorithm == "forest" else module["node_id"]
    return [(module["predict"](row), probabilities(row), node_id(row)) for row in rows]


def _column_types(tree, rows):
    """The natural type of each column of these rows, and the rows as lists of such values."""
    types = {}
    for column in tree.columns:
        found = {type(row[column.name]) for row in rows} - {type(None)}
        types[column.name] = next((kind for own, kind in _SQL_TYPES.items() if own in found), "DOUBLE PRECISION")
    cells = [
        [text_of(row[name]) if kind == "TEXT" and row[name] is not None else row[name] for name, kind in types.items()]
        for row in rows
    ]
    return ", ".join(f"{sql.Identifier(name).as_string()} {kind}" for name, kind in types.items()), cells


def _outcomes(tree, results):
    return [(result[0], list(result[1 : 1 + len(tree.classes)]), result[1 + len(tree.classes)]) for result in results]


def run_sqlite(tree, rows):
    definition, cells = _column_types(tree, rows)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE input_rows ({definition})")
        database.executemany(f"INSERT INTO input_rows VALUES ({', '.join('?' * len(tree.columns))})", cells)
        outcomes = _outcomes(tree, database.execute(export(tree, "sql").decode()))
    if tree.classes and isinstance(tree.classes[0], bool):  # SQLite has none.
        return [(None if prediction is None else bool(prediction), *rest) for prediction, *rest in outcomes]
    return outcomes


def run_postgres(connection, tree, rows):
    definition, cells = _column_types(tree, rows)
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE input_rows (position integer, {definition})")
        with cursor.copy("COPY input_rows FROM STDIN") as copy:
            for position, row in enumerate(cells):
                copy.write_row([position, *row])
        query = f"SELECT * FROM ({export(tree, 'sql').decode()}) AS scored ORDER BY position"
        return _outcomes(tree, cursor.execute(query))


def run_pmml(model_class, tree, rows):
    model = model_class.fromString(export(tree, "pmml").decode())
    # Row by row is the usual way, and too slow for many.
    results = map(model.predict, rows) if len(rows) < 20 else json.loads(model.predict(json.dumps(rows)))
    return [_pmml_outcome(tree, dict(result)) for result in results]


def run_jpmml(backend, tree, rows):
    evaluator = make_evaluator(export(tree, "pmml"), backend=backend).verify()
    results, errors = evaluator.evaluateAll(pd.DataFrame(rows, dtype=object), error_col=None, parallelism=1)
    if errors is not None:
        raise ValueError(errors.dropna().iloc[0])
    return [_pmml_outcome(tree, result) for result in results.to_dict("records")]


def _pmml_outcome(tree, result):
    node = str(result.get("node_id"))
    probabilities = [result[f"probability_{text_of(label)}"] for label in tree.classes]
    return result[f"predicted_{tree.about.target.name}"], probabilities, int(node) if node.isdigit() else None


def run_onnx(tree, rows):
    model = export(tree, "onnx")
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, feed = onnxruntime.InferenceSession(model, options), {}
    for column in tree.columns:
        cells = [row[column.name] for row in rows]
        if column.is_categorical:
            feed[column.name] = np.array([text_of(cell) for cell in cells], object)
        else:  # The model takes dates, too, as numbers.
            feed[column.name] = np.array([parse_cell(column, c) if isinstance(c, str) else c for c in cells], float)
    outputs = session.run(None, {each.name: feed[each.name] for each in session.get_inputs()})
    node_ids = np.full(len(rows), None) if tree.about.algorithm == "forest" else outputs.pop()
    prediction, *probabilities = outputs
    probabilities = probabilities[0].tolist() if tree.classes else [[]] * len(rows)
    return list(zip(prediction.tolist(), probabilities, node_ids.tolist(), strict=True))
