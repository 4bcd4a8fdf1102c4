"""One set of rules for every way to send a table and its options."""

import gzip
import json
import socket

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.service import eventually, expect, noise, problem

ROWS = [{"x": 1, "z": 5, "y": "a"}, {"x": 2, "z": 6, "y": "b"}, {"x": 3, "z": 7, "y": "b"}]
CSV = b"x,z,y\n1,5,a\n2,6,b\n3,7,b\n"
OPTIONS = {"target": "y", "algorithm": "cart", "pruning": "none", "ignore": ["x"], "costs": {"a": {"b": 3}}, "wait": 60}
AS_TEXT = OPTIONS | {"costs": json.dumps(OPTIONS["costs"])}


def parquet():
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(ROWS), sink)
    return sink.getvalue().to_pybytes()


def test_every_way_to_send_a_table_gives_the_same_tree(service):
    post, envelope = service.client.post, json.dumps({"rows": ROWS, **OPTIONS, "max_depth": None})
    dataset = service.store(CSV)["id"]
    replies = [
        post("/trees", json={"columns": list(ROWS[0]), "rows": [list(row.values()) for row in ROWS], **OPTIONS}),
        post("/trees", content=envelope, headers={"Content-Type": "application/x-www-form-urlencoded"}),
        post("/trees", content=envelope.encode("utf-8-sig")),
        post("/trees", content=envelope.encode("utf-16")),
        post("/trees", content=gzip.compress(envelope.encode())),
        post("/trees", content=envelope + " " * 2**21),
        post("/trees", content=CSV, params=AS_TEXT, headers={"Content-Type": "application/json"}),
        post("/trees", content="\n".join(map(json.dumps, ROWS)), params=AS_TEXT),
        post("/trees", content=parquet(), params=AS_TEXT),
        post("/trees", files={"file": ("t.csv", CSV)}, data=AS_TEXT | {"max_depth": ""}),
        post("/trees", files={"file": ("t.csv", CSV)}, params=AS_TEXT),
        post("/trees", json={"dataset": dataset, **OPTIONS}),
        post("/trees", data={"dataset": dataset, **AS_TEXT}),
        post("/trees", params={"dataset": dataset, **AS_TEXT}),
    ]

    trees = [expect(201, reply) for reply in replies]
    assert all(tree["required_columns"] == ["z"] and tree["parameters"]["costs"] for tree in trees)
    assert len({tree["fingerprint"] for tree in trees}) == 1


@pytest.mark.parametrize(
    ("request_parts", "words"),
    [
        ({"json": {"rows": ROWS, "target": "y", "max_dept": 2}}, "Did you mean 'max_depth'?"),
        ({"json": {"rows": ROWS, "target": "y", "class_weight": "balanced"}}, "Did you mean 'costs'?"),
        ({"json": {"rows": ROWS, "target": "y", "minNumObj": 2}}, "Did you mean 'min_leaf_count'?"),
        ({"json": {"row": ROWS, "target": "y"}}, "Did you mean 'rows'?"),
        ({"content": CSV, "params": {"target": "y", "algorithm": "c45"}}, "Did you mean 'c4.5'?"),
        ({"content": CSV, "params": {"target": ["y", "x"]}}, "Give it once"),
        ({"json": {"rows": ROWS, "target": "y"}, "params": {"target": "x"}}, "Give it once"),
        ({"json": {"rows": ROWS, "target": "y", "max_depth": True}}, "true or false"),
        ({"json": {"rows": ROWS, "target": "y", "costs": {"a": {"b": -1}}}}, "greater than or equal to 0"),
        ({"content": CSV, "params": {"target": "y", "costs": "{a"}}, "not valid JSON"),
        ({"content": CSV, "params": {"target": "y", "wait": "nan"}}, "`wait`"),
        ({"json": {"rows": ROWS, "target": "y", "dataset": "ds_1"}}, "both a table and `dataset`"),
        ({"files": {"table": ("t.csv", CSV)}, "data": {"target": "y"}}, "Name the part `file`"),
    ],
)
def test_a_wrong_option_is_named_with_the_way_out(service, request_parts, words):
    assert words in problem(422, "invalid_option", service.client.post("/trees", **request_parts))["detail"]


def test_reading_options_may_confirm_a_dataset_and_not_change_it(service):
    dataset = service.store(CSV)["id"]

    service.train(dataset=dataset, categorical=["y"], **OPTIONS)
    for option in ({"categorical": ["x"]}, {"missing": ["5"]}):
        refusal = problem(422, "invalid_option", service.send("/trees", None, dataset=dataset, **OPTIONS, **option))
        assert "has been read already" in refusal["detail"]


def test_routes_without_a_table_refuse_wrong_options_too(service):
    assert "'limit'" in problem(422, "invalid_option", service.client.get("/trees?limt=1"))["detail"]
    assert problem(422, "invalid_option", service.client.get("/trees?limit=0"))["option"] == "limit"
    problem(400, "malformed_request", service.client.put("/aliases/a", content="[1"))
    problem(405, "method_not_allowed", service.client.patch("/trees"))


@pytest.mark.parametrize(
    "body",
    [b"", b'{"target": "y"}', b'{"rows": [{"x": 1}', b'{"rows": ' + b"[" * 100_000, b'{"rows": "\\ud800", "a": NaN}'],
)
def test_a_body_without_a_readable_table_is_refused(service, body):
    problem(
        422, "invalid_table", service.client.post("/trees", content=body, params={"target": "y"} if not body else {})
    )


def test_a_form_that_is_cut_short_stores_no_part_of_its_table(service):
    body = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\n' + CSV

    reply = service.client.post(
        "/datasets", content=body, headers={"Content-Type": "multipart/form-data; boundary=cut"}
    )

    problem(400, "malformed_request", reply)


def test_a_small_file_that_unpacks_to_a_large_table_is_read_whole(service):
    packed = gzip.compress(b"x,y\n" + b"1,a\n2,b\n" * 200_000)

    assert len(packed) < 32 * 2**10
    assert service.store(packed)["row_count"] == 400_000


def test_limits_refuse_early_and_leave_nothing_behind(start_service):
    limits = {"max_file_bytes": 4 * 2**20, "max_json_bytes": 1000, "max_cells": 100_000, "max_classes": 2}
    service = start_service(worker=False, max_large_requests=1, **limits)

    def begin_upload(declared_bytes, sent_bytes):
        connection = socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=30)
        head = b"POST /datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % declared_bytes
        connection.sendall(head + b"1\n" * (sent_bytes // 2))
        return connection

    def spooled():
        return list(service.settings["data_dir"].rglob("body-*"))

    with begin_upload(10**12, 0) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    for setting, reply in [
        ("max_file_bytes", service.client.post("/datasets", content=iter([b"1\n" * 2**19] * 5))),
        ("max_json_bytes", service.client.post("/datasets", json=ROWS * 100)),
        ("max_json_bytes", service.client.post("/datasets", content=json.dumps({"rows": ROWS * 100}))),
        ("max_cells", service.send("/datasets", noise(20_000))),
        ("classes", service.send("/trees", CSV, target="x")),
    ]:
        assert setting in problem(413, "too_large", reply)["detail"]
    eventually(lambda: not spooled())
    with begin_upload(3 * 2**20, 2 * 2**20):
        eventually(spooled)
        problem(429, "busy", service.send("/datasets", noise(30_000)))
    eventually(lambda: not spooled())
    assert service.client.get("/datasets").json()["items"] == []
