"""A cell gets one answer by every way into the service and through every runnable export, or it is refused."""

import csv
import io
import json
import sqlite3
import struct
from datetime import UTC, datetime
from functools import cache
from types import SimpleNamespace

import numpy as np
import psycopg
import pyarrow as pa
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from gainwood.export.importing import from_json
from tests.export import consumers
from tests.support.awkward_cells import CASES, REFUSED
from tests.support.service import expect
from tests.tables.support import parquet, xlsx

MANY = 101  # Rows, which is past every shortcut for a few.


class Refusal(Exception):
    pass


def answered(reply, status=200):
    if reply.status_code in (400, 422):
        raise Refusal(reply.text)
    return expect(status, reply)


def as_json(value):
    """As a program that knows only JSON's types would write it."""
    return value.isoformat() if isinstance(value, datetime) else float(str(value)) if is_narrow(value) else value


def is_narrow(value):
    return isinstance(value, np.float32)


def as_csv(value, decimal=".", **others):
    """With an `id`, so that the file has a delimiter."""
    text, cell = io.StringIO(), str(value).replace(".", decimal) if isinstance(value, float) else value
    csv.writer(text).writerows([["id", "x", *others], [1, cell, *others.values()]])
    return text.getvalue().encode()


def as_arrow(values):
    table, sink = pa.table({"x": pa.array(values)}), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return sink.getvalue()


@pytest.fixture(scope="module")
def trees(service):
    @cache
    def trained(name):
        training, _, options = CASES[name]
        pairs = [*training.items()] * 4 + [("common", "other")] * 9 * (options.get("algorithm") == "id3")
        text = io.StringIO()
        csv.writer(text).writerows([("x", "y"), *pairs])
        options = {"algorithm": "cart", "pruning": "none"} | options
        tree = service.train(text.getvalue().encode(), target="y", **options)["id"]
        export = service.client.get(f"/trees/{tree}/export").content
        return SimpleNamespace(id=tree, local=from_json(export, max_nodes=99, max_columns=9, max_classes=9))

    return trained


class Ways:
    """Each method sends one value and gives the class, or None if that way has no type for the value."""

    def __init__(self, service, request):
        self.service, self.fixture = service, request.getfixturevalue

    def _predicted(self, tree, table=None, **options):
        (answer,) = set(answered(self.service.send("/predict", table, tree=tree.id, **options))["predictions"])
        return answer

    def json_by_name(self, tree, value):
        return self._predicted(tree, [{"x": as_json(value)}])

    def json_by_position(self, tree, value):
        return self._predicted(tree, [[as_json(value)]] * MANY, columns=["x"])

    def csv(self, tree, value):
        return self._predicted(tree, as_csv(value, tree.local.columns[0].decimal))

    def xlsx(self, tree, value):
        if isinstance(value, str) and "\r" in value:  # XML reads it as a line feed.
            return None
        return self._predicted(tree, xlsx(rows=[["id", "x"], [1, as_json(value) if is_narrow(value) else value]]))

    def arrow(self, tree, value):
        return self._predicted(tree, as_arrow([value]))

    def parquet(self, tree, value):
        return self._predicted(tree, parquet({"x": pa.array([value] * MANY)}))

    def _stored(self, value):
        file = as_csv(value) if isinstance(value, str) else as_arrow([value])
        return answered(self.service.send("/datasets", file), 201)["id"]

    def dataset(self, tree, value):
        return self._predicted(tree, dataset=self._stored(value))

    def diff(self, tree, value):
        other, dataset = self.fixture("one_leaf"), self._stored(value)
        reply = answered(self.service.client.get(f"/trees/{tree.id}/diff/{other}", params={"dataset": dataset}))
        (region,) = (region for region in reply["regions"] if region["changed_rows"])
        return region["before"]

    def evaluate(self, tree, value):
        file = as_csv(value, tree.local.columns[0].decimal, y=f"{tree.local.classes[0]}.")  # As in UCI's test files.
        reply = answered(self.service.send(f"/trees/{tree.id}/evaluate", file))
        return reply["classes"][reply["confusion_matrix"][0].index(1)]

    def explain(self, tree, value):
        reply = answered(self.service.send(f"/trees/{tree.id}/explain", [{"x": as_json(value)}]))
        return reply["explanations"][0]["prediction"]

    def _inferred(self, tree, value, n_rows, block=b"", **content):
        datatype = {bool: "BOOL", int: "INT64", float: "FP64", np.float32: "FP32"}.get(type(value), "BYTES")
        text = json.dumps({"inputs": [{"name": "x", "shape": [n_rows], "datatype": datatype, **content}]}).encode()
        headers = {"Inference-Header-Content-Length": str(len(text))}
        reply = self.service.client.post(f"/v2/models/{tree.id}/infer", content=text + block, headers=headers)
        (answer,) = set(answered(reply)["outputs"][0]["data"])
        return answer

    def v2_json(self, tree, value):
        return self._inferred(tree, value, 1, data=[value.item() if is_narrow(value) else as_json(value)])

    def v2_binary(self, tree, value):
        if isinstance(value, str | datetime | None):  # As tritonclient writes them.
            element = struct.pack("<I", len(str(value).encode())) + str(value).encode()
        else:
            element = np.array(value).tobytes()
        return self._inferred(tree, value, MANY, element * MANY, parameters={"binary_data_size": len(element) * MANY})

    def _run(self, name, refusal, tree, value, *fixtures):
        try:
            ((answer, *_),) = getattr(consumers, name)(*map(self.fixture, fixtures), tree.local, [{"x": value}])
        except refusal as error:
            raise Refusal from error
        return REFUSED if answer is None or answer != answer else answer

    def python(self, tree, value):
        return self._run("run_python", ValueError, tree, value)

    def sqlite(self, tree, value):
        return self._run("run_sqlite", sqlite3.DataError, tree, as_json(value))

    def postgres(self, tree, value):
        return self._run("run_postgres", psycopg.DataError, tree, value, "postgres_connection")

    def pypmml(self, tree, value):
        return self._run("run_pmml", (), tree, as_json(value), "pypmml_model")

    def jpmml(self, tree, value):
        return self._run("run_jpmml", ValueError, tree, as_json(value), "jpmml_backend")

    def onnx(self, tree, value):
        if tree.local.columns[0].type == "datetime" and value is not None:
            if not isinstance(value, datetime):
                return None
            value = value.replace(tzinfo=UTC).timestamp()
        if tree.local.columns[0].type == "numeric" and isinstance(value, str):
            return None
        return self._run("run_onnx", InvalidArgument, tree, as_json(value))


@pytest.fixture(scope="module")
def one_leaf(service):
    return service.train([{"z": 1, "y": "nothing"}, {"z": 2, "y": "nothing"}], target="y", algorithm="cart")["id"]


@pytest.mark.parametrize("way", [name for name in vars(Ways) if not name.startswith("_")])
def test_every_awkward_cell_gets_its_answer_or_is_refused(service, trees, request, way):
    send, found, expected = getattr(Ways(service, request), way), {}, {}
    for name, case in CASES.items():
        for value, answer, refused_by in case.cells:
            try:
                outcome = send(trees(name), value)
            except Refusal:
                outcome = REFUSED
            if outcome is not None:
                found[name, repr(value)], expected[name, repr(value)] = (
                    outcome,
                    REFUSED if way in refused_by else answer,
                )

    assert len(found) > 90
    assert {key: outcome for key, outcome in found.items() if outcome != expected[key]} == {}


@pytest.mark.parametrize("form", ["csv", "xlsx", "arrow", "parquet", "json", "dataset"])
def test_an_empty_row_keeps_its_place(service, trees, form):
    values = [9, None, 1]
    sent = {
        "csv": b"x\n9\n\n1\n",
        "xlsx": xlsx(rows=[["x"], *([value] for value in values)]),
        "arrow": as_arrow(values),
        "parquet": parquet({"x": values}),
        "json": [{"x": value} for value in values],
    }
    options = {"dataset": service.store(sent["csv"])["id"]} if form == "dataset" else {}

    reply = service.predict(trees("markers among numbers").id, sent.get(form), **options)

    assert reply["predictions"] == ["high", "gap", "low"]


@pytest.mark.parametrize("first_row", [b",n/k", b"n/k,n/k"])
def test_a_first_row_of_markers_is_not_left_out_as_units(service, trees, first_row):
    tree, file = trees("markers among numbers").id, b"age,x\n" + first_row + b"\n30,9\n40,1\n"
    dataset = service.store(file, missing="n/k")["id"]

    assert service.predict(tree, file)["predictions"] == ["gap", "high", "low"]
    assert service.predict(tree, None, dataset=dataset)["predictions"] == ["gap", "high", "low"]
