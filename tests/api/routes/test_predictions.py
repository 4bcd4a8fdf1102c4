import csv
import io
import json
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gainwood.api.routes.predictions import Prediction
from gainwood.tables.encode.arrow import is_compressed
from tests.support.service import children_of, eventually, expect, noise, problem

ROWS = [{"x": x, "colour": "red", "y": y} for x, y in [(1, "a"), (2, "a"), (3, "b"), (4, "b"), (5, "b")]]
UNPRUNED = {"target": "y", "algorithm": "cart", "pruning": "none"}


@pytest.fixture(scope="module")
def tree(service):
    return service.train(ROWS, **UNPRUNED)["id"]


def test_the_reply_names_the_tree_and_each_rows_class_probabilities_and_node(service, tree):
    reply = service.predict(tree, [{"x": 2.5}, {"x": 2.50000001}])

    assert reply == {
        "tree": tree,
        "predictions": ["a", "b"],
        "classes": ["a", "b"],
        "probabilities": [[1, 0], [0, 1]],
        "node_ids": [1, 2],
        "warnings": [],
    }
    Prediction.model_validate(reply)


def test_every_way_to_ask_gives_the_same_bytes(service, tree):
    post, rows = service.client.post, [{"x": 1}, {"x": None}]
    replies = [
        post("/predict", json={"tree": tree, "rows": rows}),
        post(f"/trees/{tree}/predict", json={"columns": ["x"], "rows": [[1], [None]], "strict": None}),
        post(f"/predict?tree={tree}", json=rows),
        post(f"/predict?tree={tree}", json={"rows": rows}),
        post("/predict", content=iter([b'{"rows": [{"x": 1}, {"x": NaN}],', b'"tree": "%s"}' % tree.encode()])),
        post("/predict", data={"tree": tree}, files={"file": b"x,other\n1,z\n,z\n"}),
        post("/predict", json={"tree": tree, "dataset": service.store(rows)["id"]}),
    ]

    assert len({reply.content for reply in replies}) == 1, [reply.text for reply in replies]
    assert expect(200, replies[0])["warnings"][0]["rows"] == [1]


def test_a_cached_reply_for_one_row_does_not_hide_a_later_warning(service, tree):
    plain, missing = service.predict(tree, [{"x": 5}]), service.predict(tree, [{"x": None}])

    assert (plain["node_ids"], plain["warnings"]) == (missing["node_ids"], [])
    assert missing["warnings"][0]["code"] == "missing_value"
    assert service.predict(tree, [{"x": 5}]) == plain


def test_c45_blends_the_branches_for_a_missing_value(service):
    tree = service.train(ROWS, target="y", algorithm="c4.5", pruning="none")["id"]

    assert service.predict(tree, [{"x": None}, {"x": 1}])["probabilities"] == [pytest.approx([0.4, 0.6]), [1, 0]]


def test_regression_has_neither_classes_nor_probabilities(service):
    tree = service.train([{"x": 1, "y": 0.5}, {"x": 2, "y": 7.25}], **UNPRUNED)["id"]

    assert service.predict(tree, [{"x": 3}]) == {"tree": tree, "predictions": [7.25], "node_ids": [2], "warnings": []}


@pytest.mark.parametrize("labels", [[False, True], ["01", "1"], [10, 20]])
def test_labels_come_back_as_they_were_sent(each_service, labels):
    rows = [{"x": x, "y": label} for x, label in enumerate(labels)]

    reply = each_service.predict(each_service.train(rows, **UNPRUNED)["id"], rows)

    assert json.dumps(reply["predictions"]) == json.dumps(labels)


def test_no_rows_get_no_answers(service, tree):
    assert service.predict(tree, [])["predictions"] == []


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"rows": [{"x": "damp"}]}, "invalid_value"),
        ({"rows": [{"xx": 1}]}, "absent_column"),
        ({"rows": [{"x": None}], "strict": True}, "uncertain_value"),
        ({"rows": [{"x": 1}], "tree": "another"}, "invalid_option"),
        ({"rows": [{"x": 1}], "keep": ["id"]}, "unknown_column"),
        ({"rows": {"x": 1}}, "invalid_table"),
        ({"rows": [1]}, "invalid_table"),
    ],
)
def test_doubtful_requests_are_refused(service, tree, body, code):
    problem(422, code, service.client.post(f"/trees/{tree}/predict", json=body))


def test_allow_absent_takes_a_lacking_column_for_unknown(service, tree):
    assert service.predict(tree, [{}], allow_absent=True)["warnings"][0]["column"] == "x"


@pytest.mark.parametrize(
    ("accept", "read"),
    [
        ("application/vnd.apache.parquet", lambda data: pq.read_table(pa.BufferReader(data))),
        (
            "application/json;q=0.5, application/vnd.apache.arrow.stream",
            lambda data: pa.ipc.open_stream(data).read_all(),
        ),
    ],
)
def test_accept_gives_a_table_with_the_kept_columns(service, tree, accept, read):
    reply = service.send("/predict", [{"id": "007", "x": 1}], {"Accept": accept}, tree=tree, keep=["id"])

    row = {"id": "007", "prediction": "a", "probability_a": 1, "probability_b": 0, "node_id": 1}
    assert read(reply.content).to_pylist() == [row]
    assert reply.headers["Gainwood-Tree"] == tree


def test_a_json_reply_has_the_kept_columns_as_they_were_sent(service, tree):
    file = io.BytesIO()
    pq.write_table(pa.table({"x": pa.array([0.1, None], pa.float32()), "day": [date(2024, 1, 31), None]}), file)
    dataset = service.store(b"id,x\nb,1\na,5\n")["id"]

    reply = service.predict(tree, [{"id": 7, "x": 1}, {"id": "8", "x": 5}, {"x": 5}], keep=["id"])

    assert Prediction.model_validate(reply, extra="forbid").kept == {"id": [7, "8", None]}
    assert reply["predictions"] == ["a", "b", "b"]
    assert service.predict(tree, b"id,x\n007,1\n", keep="id")["kept"] == {"id": ["007"]}
    assert service.predict(tree, None, dataset=dataset, keep="id")["kept"] == {"id": ["b", "a"]}
    many = service.predict(tree, b"id,x\n" + b"".join(b"n%d,1\n" % at for at in range(60_000)), keep=["id", "x"])
    assert many["kept"] == {"id": [f"n{at}" for at in range(60_000)], "x": ["1"] * 60_000}
    kept = service.predict(tree, file.getvalue(), keep=["x", "day"])["kept"]
    assert kept == {"x": [0.1, None], "day": ["2024-01-31", None]}


def test_a_number_far_outside_trainings_range_is_warned_of_and_refused_under_strict(service, tree):
    (warning,) = service.predict(tree, [{"x": 9}, {"x": 9999}])["warnings"]

    assert (warning["code"], warning["column"], warning["rows"]) == ("out_of_range", "x", [1])
    assert "range of 1 to 5" in warning["detail"]
    problem(422, "uncertain_value", service.send("/predict", [{"x": 9999}], tree=tree, strict=True))


def test_a_csv_reply_keeps_text_as_text_and_warns_in_a_header(service, tree):
    reply = service.send("/predict", b"note,x\n=1+1,\n", {"Accept": "text/csv"}, tree=tree, keep="note")

    assert next(csv.DictReader(io.StringIO(reply.text)))["note"] == "'=1+1"
    assert json.loads(reply.headers["Gainwood-Warnings"]) == [{"code": "missing_value", "column": "x", "row_count": 1}]


def test_a_large_request_is_answered_by_a_child_even_after_one_has_died(service, tree):
    values = np.random.default_rng(0).random(120_000) * 5
    body = {"columns": ["x"], "rows": values[:, None].tolist(), "tree": tree}
    expected = np.where(values <= 2.5, "a", "b").tolist()

    assert expect(200, service.client.post("/predict", json=body))["predictions"] == expected
    for child in children_of(service.member("api-0")):
        child.kill()
    eventually(lambda: not children_of(service.member("api-0")))
    assert expect(200, service.client.post("/predict", json=body))["predictions"] == expected
    eventually(lambda: not list(service.settings["data_dir"].rglob("body-*")))


def arrow(columns, **options):
    table, sink = pa.table(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def test_the_shortcut_for_arrow_floats_follows_the_rules_of_every_other_table(service):
    tree = service.train(noise(300, 2), max_depth=5, **UNPRUNED)["id"]
    x0, x1 = [0.9, None, 0.1, 0.4, 0.7], [0.2, 0.6, float("nan"), 0.8, 0.1]

    expected = service.predict(tree, [{"x0": a, "x1": b if b == b else None} for a, b in zip(x0, x1, strict=True)])

    for body in (
        arrow({"x0": x0, "x1": x1}),
        arrow({"x1": x1, "x0": x0}),
        arrow({"x0": x0, "x1": x1}, compression="zstd"),
    ):
        assert service.predict(tree, body) == expected
    problem(422, "invalid_value", service.send("/predict", arrow({"x0": [np.inf], "x1": [0.0]}), tree=tree))
    problem(422, "absent_column", service.send("/predict", arrow({"x0": x0, "z": x1}), tree=tree))
    problem(422, "invalid_table", service.send("/predict", arrow({"x0": x0, "x1": x1})[:-30], tree=tree))


def test_the_shortcut_for_arrow_reads_whole_numbers_and_texts_as_json_does(service):
    rows = [{"n": n, "kind": kind, "y": (n > 2**24) != (kind == "b")} for n in (2**24, 2**24 + 1) for kind in "ab"]
    tree = service.train(rows, **UNPRUNED)["id"]
    columns = {"kind": ["a", "a", " B", None, "new", ""], "n": [2**24, 2**24 + 1, 0, 0, None, 0]}
    expected = service.predict(tree, pa.table(columns).to_pylist())

    assert expected["predictions"][:3] == [False, True, True]
    for kind in (pa.int32(), pa.int64()):
        assert service.predict(tree, arrow(columns | {"n": pa.array(columns["n"], kind)})) == expected


def test_no_shortcut_takes_a_bare_12_for_1200_percent(service):
    tree = service.train(b"rate,y\n5%,low\n20%,high\n", **UNPRUNED)["id"]

    for send in (lambda rates: [{"rate": rate} for rate in rates], lambda rates: arrow({"rate": rates})):
        assert service.predict(tree, send([0.06, 0.19]))["predictions"] == ["low", "high"]
        for rates in ([12], [0.06, 12.0]):
            problem(422, "ambiguous_table", service.send("/predict", send(rates), tree=tree))


@pytest.mark.parametrize("compression", [None, "zstd", "lz4"])
def test_packed_arrow_is_recognised_so_that_only_a_child_unpacks_it(compression):
    assert is_compressed(arrow({"x": np.zeros(1000)}, compression=compression)) == bool(compression)
