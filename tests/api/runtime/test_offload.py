"""One request harms no other: long work leaves the event loop, has a ceiling, and ends when its caller leaves."""

import gzip
import json
import re
import select
import socket
from contextlib import contextmanager
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from tests.support.service import Service, children_of, eventually, expect, is_running, problem

NAMES = [f"x{number}" for number in range(5)]
KNOWN, UNKNOWN = dict.fromkeys(NAMES, "5"), dict.fromkeys(NAMES)


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    """A service with one child and room for two large requests. `bushy` blends, and has thousands of nodes."""
    limits = {"large_request_processes": 1, "max_large_requests": 2, "large_request_memory_bytes": 200 * 2**20}
    service = Service(tmp_path_factory.mktemp("narrow"), **limits).launch()
    try:
        service.wait_until_ready()
        options = {"algorithm": "c4.5", "pruning": "none", "min_leaf_count": 1}
        random = Random(0)
        rows = [
            {name: random.choice("0123456789") for name in NAMES} | {"y": random.random() < 0.5} for _ in range(8000)
        ]
        assert service.train(rows, target="y", categorical=NAMES, alias="bushy", **options)["node_count"] > 3000
        service.train([{"x": x, "y": "ab"[x]} for x in (0, 0, 0, 1, 1, 1)], target="y", alias="stump", **options)
        yield service
    finally:
        service.stop()


@contextmanager
def long_explanation(service, padding=0):
    """A connection that waits for many minutes of work."""
    body = json.dumps({"rows": [UNKNOWN] * 10_000}).encode() + b" " * padding
    head = b"POST /trees/bushy/explain HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(body)
    with socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=60) as connection:
        connection.sendall(head + body)
        yield connection


@contextmanager
def occupied(service, padding=0):
    """Gives the child, once it is at work on a long explanation, and that request's connection."""
    before = {child: child.cpu_times().user for child in children_of(service.member("api-0"))}

    def busy_child():
        children = children_of(service.member("api-0"))
        return next((child for child in children if child.cpu_times().user > before.get(child, 0) + 0.3), None)

    with long_explanation(service, padding) as connection:
        child = eventually(busy_child)
        yield child, connection
    eventually(lambda: not is_running(child))


@contextmanager
def queue_filled(service):
    """Of two more requests beside one that runs, one waits and the other is refused."""
    with long_explanation(service) as one, long_explanation(service) as other:
        (refused,), _, _ = select.select([one, other], [], [], 60)
        assert refused.recv(100).startswith(b"HTTP/1.1 429")
        yield


def tensors(row, n_rows, *outputs):
    inputs = [{"name": name, "shape": [n_rows], "datatype": "BYTES", "data": [row[name]] * n_rows} for name in NAMES]
    return {"inputs": inputs, "outputs": [{"name": name} for name in outputs]}


def arrow(row, n_rows):
    table = pa.Table.from_pylist([row] * n_rows, pa.schema(dict.fromkeys(NAMES, pa.string())))
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def requests_with(row, n_rows):
    """The same rows on every way in that predicts them."""
    return [
        ("/trees/bushy/predict", {"json": [row] * n_rows}),
        ("/trees/bushy/predict?allow_absent=true", {"json": [{key: row[key] for key in row if row[key]}] * n_rows}),
        ("/trees/bushy/predict", {"content": arrow(row, n_rows)}),
        ("/v2/models/bushy/infer", {"json": tensors(row, n_rows, "predict")}),
    ]


def test_work_and_not_size_decides_what_runs_in_the_serving_process(narrow):
    """Both places for large requests are taken, so whatever needs a child is refused."""
    light = [*requests_with(KNOWN, 1000), *requests_with(UNKNOWN, 1), ("/trees/stump/explain", {"json": [{"x": 0}]})]
    heavy = [
        *requests_with(UNKNOWN, 1000),
        ("/trees/bushy/evaluate", {"json": [KNOWN | {"y": True}]}),  # It has figures for every leaf.
        ("/trees/bushy/explain", {"json": [UNKNOWN]}),
        ("/v2/models/bushy/infer", {"json": tensors(UNKNOWN, 1, "explanation")}),
    ]

    with occupied(narrow), queue_filled(narrow):
        for path, parts in light:
            expect(200, narrow.client.post(path, **parts))
        for path, parts in heavy:
            expect(429, narrow.client.post(path, **parts))

    for path, parts in heavy:
        expect(200, narrow.client.post(path, **parts))


@pytest.mark.parametrize("padding", [0, 3 * 2**20], ids=["small body", "body on disk"])
def test_work_stops_when_its_caller_leaves(narrow, padding):
    with occupied(narrow, padding) as (child, connection):
        assert is_running(child)
        connection.close()

        eventually(lambda: not is_running(child))
    eventually(lambda: not list(narrow.settings["data_dir"].rglob("body-*")))


def test_a_caller_that_leaves_gives_up_its_place_in_the_queue(narrow):
    def n_abandoned():
        return sum(line["status"] == 400 for line in narrow.log_lines("Answered a request"))

    with occupied(narrow) as (child, _):
        with queue_filled(narrow):
            before = n_abandoned()
        eventually(lambda: n_abandoned() > before)

        with queue_filled(narrow):
            assert is_running(child)


def test_an_alias_with_rules_moves_while_every_child_explains(narrow):
    rules = [{"when": [{"column": "x", "op": "=", "value": 0}], "always": "a"}]

    with occupied(narrow) as (_, connection):
        moved = expect(200, narrow.client.put("/aliases/guarded", json={"tree": "stump", "rules": rules}))
        pruned = expect(201, narrow.send("/trees/stump/prune", None, max_leaves=2, alias="guarded"))

        assert not select.select([connection], [], [], 0)[0]
    assert narrow.tree("guarded")["id"] == pruned["id"] != moved["tree"]


def one_cell_rows(cell, n_rows):
    return b'{"columns":["x"],"rows":[%s]}' % b",".join([b"[%s]" % cell] * n_rows)


@pytest.mark.long
def test_a_request_past_the_memory_ceiling_is_refused_and_the_next_is_served(narrow):
    packed = gzip.compress(one_cell_rows(b"1", 16_000_000))

    refusal = problem(422, "not_enough_memory", narrow.send("/trees/stump/predict", packed))

    assert "200 MiB" in refusal["detail"]
    assert "large_request_memory_bytes" in refusal["detail"]
    assert narrow.predict("stump", gzip.compress(one_cell_rows(b"1", 100_000)))["predictions"] == ["b"] * 100_000


N_ROWS = 2_000_000
PREDICT, INFER = "/trees/stump/predict", "/v2/models/stump/infer"


def one_tensor(element, n_rows):
    tensor = b'{"name":"x","shape":[%d,1],"datatype":"FP64","data":[%s]}' % (n_rows, b",".join([element] * n_rows))
    return b'{"inputs":[%s],"outputs":[{"name":"predict"},{"name":"predict_proba"}]}' % tensor


DENSE_REQUESTS = {
    "whole": (PREDICT, "*/*", lambda: one_cell_rows(b"1", N_ROWS)),
    "fraction": (PREDICT, "*/*", lambda: one_cell_rows(b"0.5", N_ROWS // 2)),
    "blended": (PREDICT, "*/*", lambda: one_cell_rows(b"null", N_ROWS // 2)),
    "out of range": (PREDICT, "*/*", lambda: one_cell_rows(b"9", N_ROWS)),
    "lines": (PREDICT, "*/*", lambda: b'{"x":1}\n' * (N_ROWS // 2)),
    "csv reply": (PREDICT, "text/csv", lambda: one_cell_rows(b"1", N_ROWS)),
    "stored": ("/datasets", "*/*", lambda: one_cell_rows(b"1", N_ROWS)),
    "tensor": (INFER, "*/*", lambda: one_tensor(b"[1]", N_ROWS)),
    "flat tensor": (INFER, "*/*", lambda: one_tensor(b"1", 2 * N_ROWS)),
}


@pytest.mark.skipif(not Path("/proc/self/clear_refs").exists(), reason="Only Linux keeps a peak that can be reset.")
@pytest.mark.parametrize(("path", "accept", "make_body"), DENSE_REQUESTS.values(), ids=DENSE_REQUESTS)
def test_json_of_one_cell_rows_peaks_under_12_times_its_size(narrow, path, accept, make_body):
    def memory(field):
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())[1])

    for used in children_of(narrow.member("api-0")):  # Memory that they have kept would hide some of the peak.
        used.kill()
    eventually(lambda: not children_of(narrow.member("api-0")))
    eventually(lambda: narrow.send("/trees/stump/predict", b"x\n" + b"1\n" * 20_000).is_success)
    (child,) = children_of(narrow.member("api-0"))
    Path(f"/proc/{child.pid}/clear_refs").write_text("5")
    body, before = make_body(), memory("VmRSS")

    assert narrow.client.post(path, content=body, headers={"Accept": accept}).is_success
    assert len(body) < memory("VmHWM") - before < 12 * len(body)


def test_a_long_reply_has_the_answers_of_its_rows_sent_alone(narrow):
    rows = [{"x": 0}, {"x": None}, {"x": 1}]
    repeats = 20_000

    reply = narrow.predict("stump", rows * repeats + [{"x": 1}] * 2 * repeats)

    assert reply["predictions"] == ["a", "a", "b"] * repeats + ["b"] * 2 * repeats
    assert reply["probabilities"] == [[1, 0], [0.5, 0.5], [0, 1]] * repeats + [[0, 1]] * 2 * repeats
    assert reply["node_ids"] == [1, 0, 2] * repeats + [2] * 2 * repeats
    assert reply["warnings"][0]["row_count"] == repeats


@pytest.mark.parametrize(
    ("accept", "read"),
    [
        ("text/csv", pyarrow.csv.read_csv),
        ("application/vnd.apache.parquet", pyarrow.parquet.read_table),
        ("application/vnd.apache.arrow.stream", lambda file: pa.ipc.open_stream(file).read_all()),
    ],
)
def test_a_long_table_reply_is_one_file_with_every_row_in_its_place(narrow, accept, read):
    """Only the last id is text, yet the column must have one type."""
    repeats = 20_000
    ids = [*range(3 * repeats - 1), "last"]
    rows = [{"id": each, "x": x} for each, x in zip(ids, [0, None, 1] * repeats, strict=True)]

    reply = narrow.send(PREDICT, rows, {"Accept": accept}, keep=["id"])

    assert read(pa.BufferReader(reply.content)).to_pydict() == {
        "id": list(map(str, ids)),
        "prediction": ["a", "a", "b"] * repeats,
        "probability_a": [1, 0.5, 0] * repeats,
        "probability_b": [0, 0.5, 1] * repeats,
        "node_id": [1, 0, 2] * repeats,
    }


def test_a_long_inference_has_the_answers_of_its_rows_sent_alone(narrow):
    repeats = 20_000
    tensor = {"name": "x", "shape": [3 * repeats], "datatype": "FP32", "data": [0, None, 1] * repeats}
    outputs = [{"name": name} for name in ("predict", "predict_proba", "leaf_id")]

    reply = expect(200, narrow.client.post(INFER, json={"inputs": [tensor], "outputs": outputs}))

    expected = [["a", "a", "b"], [1, 0, 0.5, 0.5, 0, 1], [1, 0, 2]]
    assert [output["data"] for output in reply["outputs"]] == [each * repeats for each in expected]


def test_kept_columns_may_make_a_long_reply_of_a_request_that_runs_in_the_serving_process(narrow):
    """The rows and their answers are few enough for it, but not with the kept column counted too."""
    n_rows = 28_000

    reply = narrow.predict("stump", [{"x": 1}] * n_rows, keep=["x"])

    assert (reply["predictions"], reply["kept"]) == (["b"] * n_rows, {"x": [1] * n_rows})
