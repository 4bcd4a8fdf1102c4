import csv
import io
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import httpx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gainwood.store import schema
from tests.support.decisions import recorded, start_recording
from tests.support.service import children_of, database_of, eventually, expect, problem
from tests.tables.support import parquet
from tests.test_one_answer import as_arrow

# Low below 5, and high above it.
TRAINING = [{"x": x, "y": "low" if x < 5 else "high"} for x in (1, 2, 3, 4, 6, 7, 8, 9)]
UNPRUNED = {"target": "y", "algorithm": "cart", "pruning": "none"}
ARROW = "application/vnd.apache.arrow.stream"


def train(service, rows=TRAINING, **options):
    return service.train(rows, **UNPRUNED | options)["id"]


def tensors(**columns):
    def tensor(name, cells):
        datatype = "BYTES" if isinstance(cells[0], str) else "FP64"
        return {"name": name, "shape": [len(cells)], "datatype": datatype, "data": cells}

    return {"inputs": [tensor(*column) for column in columns.items()]}


def long_csv(n_rows, last_key=None):
    lines = [f"k{number},{number % 10}" for number in range(n_rows)]
    return "\n".join(["id,x", *lines, *([] if last_key is None else [f"{last_key},1"])]).encode()


def test_a_decision_is_kept_with_all_that_was_sent_and_can_be_explained(each_service):
    service, tree = each_service, train(each_service)
    alias, before = start_recording(service, tree, days=30), datetime.now(UTC)
    row = {"id": "A-1", "x": 8.5, "note": "nul \0 and 名", "address": {"lines": [1, None]}}

    answer = service.predict(alias, [row, {"id": "A-2", "x": 1}])

    (item,) = recorded(service, alias, key="A-1")
    decided_at, expires_at = (datetime.fromisoformat(item.pop(name)) for name in ("decided_at", "expires_at"))
    assert before < decided_at < datetime.now(UTC)
    assert expires_at - decided_at == timedelta(30)
    assert item == {
        "key": "A-1",
        "tree": tree,
        "row": row,
        "prediction": "high",
        "classes": ["high", "low"],
        "probabilities": answer["probabilities"][0],
        "node_id": answer["node_ids"][0],
    }
    explained = expect(200, service.send(f"/trees/{tree}/explain", [item["row"]]))
    assert explained["explanations"][0]["node_id"] == item["node_id"]
    assert len(recorded(service, alias)) == 2  # The tree's id has no record.


def test_every_route_that_answers_a_row_records_it(each_service):
    service, client = each_service, each_service.client
    first = train(service)
    alias = start_recording(service, first)
    second = train(service, alias=alias)
    ways = {
        "by name": lambda key: service.send("/predict", [{"id": key, "x": 9}], tree=alias),
        "by position": lambda key: service.send(f"/trees/{alias}/predict", [[key, 9]], columns=["ID ", "X"]),
        "bare": lambda key: client.post(f"/predict?tree={alias}", json=[{"id": key, "x": 9}]),
        "kept": lambda key: service.send("/predict", [{"id": key, "x": 9}], tree=alias, keep="id"),
        "csv": lambda key: service.send("/predict", f"id,x\n{key},9".encode(), {"Accept": "text/csv"}, tree=alias),
        "parquet": lambda key: service.send("/predict", parquet({"id": [key], "x": [9]}), tree=alias),
        "dataset": lambda key: service.send(
            "/predict", None, tree=alias, dataset=service.store([{"id": key, "x": 9}])["id"]
        ),
        "explain": lambda key: service.send(f"/trees/{alias}/explain", [{"id": key, "x": 9}]),
        "v2": lambda key: client.post(f"/v2/models/{alias}/infer", json=tensors(id=[key], x=[9])),
        "version": lambda key: client.post(f"/v2/models/{alias}/versions/1/infer", json=tensors(id=[key], x=[9])),
    }

    for way, send in ways.items():
        assert send(way).status_code == 200, way

    found = recorded(service, alias)
    assert [(item["key"], item["row"]["x"], item["prediction"]) for item in found] == [(way, 9, "high") for way in ways]
    assert [item["tree"] for item in found] == [second] * 9 + [first]
    metadata = expect(200, client.get(f"/v2/models/{alias}"))
    assert [each["name"] for each in metadata["inputs"]] == ["x", "id"]


def test_a_key_that_is_a_feature_is_recorded_from_plain_arrow_too(service):
    alias = start_recording(service, train(service), key="x")

    assert service.send(f"/trees/{alias}/predict", as_arrow([7.0, 2.5]), {"Accept": ARROW}).status_code == 200

    assert [(item["key"], item["prediction"]) for item in recorded(service, alias)] == [("7", "high"), ("2.5", "low")]


def test_a_long_table_is_recorded_whole_or_refused_whole(each_service):
    service, n_rows = each_service, 31_000  # Its reply goes in parts.
    alias = start_recording(service, train(service))

    refusal = problem(422, "invalid_value", service.send("/predict", long_csv(n_rows, last_key=""), tree=alias))
    assert (refusal["row"], refusal["column"], recorded(service, alias)) == (n_rows, "id", [])
    service.predict(alias, long_csv(n_rows))

    reply = service.client.get(f"/aliases/{alias}/decisions", headers={"Accept": ARROW})
    table, numbers = pa.ipc.open_stream(reply.content).read_all().to_pydict(), range(n_rows)[::-1]
    assert table["key"] == [f"k{number}" for number in numbers]
    assert table["x"] == [number % 10 for number in numbers]
    assert table["prediction"] == ["low" if number % 10 <= 5 else "high" for number in numbers]


def test_a_row_without_a_usable_key_stops_the_whole_request(service):
    alias, good = start_recording(service, train(service)), {"id": 1, "x": 1}

    assert problem(422, "absent_column", service.send("/predict", [good, {"x": 1}], tree=alias))["row"] == 1
    problem(422, "absent_column", service.send("/predict", [{"x": 1}], tree=alias, allow_absent=True))
    problem(422, "absent_column", service.send("/predict", as_arrow([1.0]), tree=alias))
    problem(422, "absent_column", service.send(f"/trees/{alias}/explain", [{"x": 1}]))
    expect(400, service.client.post(f"/v2/models/{alias}/infer", json=tensors(x=[1])))
    for key in (None, "", " ", "None", [1], "a" * 201, "a\0b", 1e17):
        problem(422, "invalid_value", service.send("/predict", [good, {"id": key, "x": 1}], tree=alias))
    problem(422, "invalid_value", service.send("/predict", [{"id": -1, "x": 1}], tree=alias, missing=[-1]))
    problem(422, "uncertain_value", service.send("/predict", [{"id": 1, "x": None}], tree=alias, strict=True))
    problem(413, "too_large", service.send("/predict", [good | {"note": "a" * 2**20}], tree=alias))

    assert service.predict(alias, [])["predictions"] == []
    assert recorded(service, alias) == []


def test_keys_match_whatever_their_type_and_keep_their_digits(service):
    alias, long = start_recording(service, train(service)), 2**63 + 1
    service.predict(alias, [{"id": key, "x": 1} for key in (7, 7.0, "7", " 7 ", "007", long, str(long), "7.10")])
    service.predict(alias, b"id,x\n7,1\n7.0,1\n007,1\n7.1,1\n")
    for key in (7, 7.0, "7", Decimal("7.00"), date(2027, 3, 1)):
        service.predict(alias, parquet({"id": [key], "x": [1]}))

    keys = ("7", "7.0", "007", long, long - 1, "7.1", "7.10", "2027-03-01")
    assert [len(recorded(service, alias, key=key)) for key in keys] == [10, 10, 2, 2, 0, 1, 1, 1]


def test_decisions_are_chosen_by_time_and_come_in_pages(each_service):
    service, alias = each_service, start_recording(each_service, train(each_service))
    for keys in ("ab", "cd", "ef"):
        service.predict(alias, [{"id": key, "x": 1} for key in keys])
    times = {item["key"]: item["decided_at"] for item in recorded(service, alias)}

    def keys(**filters):
        return "".join(item["key"] for item in recorded(service, alias, **filters))

    assert keys(limit=1) == keys(limit=4) == keys(since="2020-01-01", until="9999-12-31T23:59:59-12:00") == "abcdef"
    assert keys(since=times["c"], until=times["e"]) == "cd"
    assert keys(since=times["e"].removesuffix("Z"), key="f") == "f"
    assert keys(since=times["e"].replace("Z", " 00:00"), until=times["e"].replace("Z", "-00:01")) == "ef"
    assert keys(until="20200101") == keys(key="a", since=times["c"]) == ""
    for wrong in ("since=2027", "since=March", "key=", "key=a&key=b", "cursor=1", "after=1"):
        problem(422, "invalid_option", service.client.get(f"/aliases/{alias}/decisions?{wrong}"))
    problem(404, "not_found", service.client.get("/aliases/never-was/decisions"))


def test_a_table_of_decisions_has_every_column_and_keeps_text_as_text(service):
    alias = start_recording(service, train(service))
    service.predict(alias, [{"id": "007", "x": 1, "tree": "oak", "=A1": "=1+1"}])
    train(service, [{"x": 1, "y": 1.5}, {"x": 9, "y": 2.5}], alias=alias, force=True, task="regression")
    service.predict(alias, [{"id": "@me", "x": 9, "tags": ["a"]}])

    def table(accept, **query):
        return service.client.get(f"/aliases/{alias}/decisions", params=query, headers={"Accept": accept})

    newer, older = csv.DictReader(io.StringIO(table("text/csv").text))
    assert (newer["key"], newer["tags"], newer["prediction"], newer["probability_low"]) == ("'@me", '["a"]', "2.5", "")
    assert (older["key"], older["row_tree"], older["'=A1"], older["prediction"]) == ("007", "oak", "'=1+1", "low")
    page = table("application/vnd.apache.parquet", limit=1)
    assert pq.read_table(io.BytesIO(page.content))["key"].to_pylist() == ["@me"]
    last = table("text/csv", cursor=page.headers["Gainwood-Next"])
    assert (len(last.text.splitlines()), last.headers.get("Gainwood-Next")) == (2, None)
    assert table("text/csv", key="nobody").text == '"key","decided_at","tree","prediction","node_id"\n'


def test_a_forest_is_recorded_without_a_node_and_never_by_one_member(service):
    alias = start_recording(service, service.train(TRAINING, target="y", algorithm="forest", tree_count=3)["id"])

    answer = service.predict(alias, [{"id": 1, "x": 9}])
    problem(422, "invalid_option", service.send(f"/trees/{alias}/explain", [{"id": 1, "x": 9}], member=0))

    (item,) = recorded(service, alias)
    assert (item["probabilities"], item["node_id"]) == (answer["probabilities"][0], None)


def test_erasing_takes_one_key_of_one_alias_and_leaves_no_trace_in_the_files(each_service):
    service, tree, secret = each_service, train(each_service), "erase-me-4f9a"
    alias, other = start_recording(service, tree), start_recording(service, tree)
    service.predict(alias, [{"id": secret, "x": 1, "name": f"{secret}-name"}] * 250 + [{"id": "stays", "x": 1}])
    service.predict(other, [{"id": "stays", "x": 1}])
    path = f"/aliases/{alias}/decisions"

    def is_on_disk():
        return any(secret.encode() in file.read_bytes() for file in service.settings["data_dir"].glob("gainwood.db*"))

    assert is_on_disk() == (not service.settings["database_url"])
    for query in ("", "?key=", "?key=%20", "?since=2020-01-01", f"?key={secret}&key=stays", "?key=stays&until=2020"):
        problem(422, "invalid_option", service.client.delete(path + query))
    replies = [service.client.delete(path, params={"key": secret}) for _ in range(2)]

    assert [(reply.status_code, reply.headers["Gainwood-Erased"]) for reply in replies] == [(204, "250"), (204, "0")]
    assert [item["key"] for item in recorded(service, alias)] == ["stays"]
    eventually(lambda: not is_on_disk())
    expect(204, service.client.delete(path, params={"key": "stays"}))
    assert (len(recorded(service, alias)), len(recorded(service, other))) == (0, 1)


def test_decisions_outlive_the_record_and_the_alias_and_keep_their_tree_until_they_expire(each_service):
    service, client = each_service, each_service.client
    kept = train(service)
    alias = start_recording(service, kept)
    service.predict(alias, [{"id": 1, "x": 1}])
    expiring = train(service, alias=alias)
    service.predict(alias, [{"id": 2, "x": 1}])

    stopped = expect(200, client.put(f"/aliases/{alias}", json={"record": {}}))
    service.predict(alias, [{"x": 1}])
    expect(204, client.delete(f"/aliases/{alias}"))

    assert stopped["record"] is None
    assert [each.get("record") for each in stopped["history"]] == [{}, None, {"key": "id", "days": 365}]
    assert [item["key"] for item in recorded(service, alias)] == ["1", "2"]
    assert "recorded decisions" in problem(409, "tree_in_use", client.delete(f"/trees/{expiring}"))["detail"]
    with database_of(service) as connection:
        connection.execute(schema.decisions.update().where(schema.decisions.c.tree == expiring).values(expires_at=1))
    expect(204, client.delete(f"/trees/{expiring}"))
    expect(204, client.delete(f"/trees/{kept}?force=true"))
    assert [item["key"] for item in recorded(service, alias)] == ["1"]
    assert service.store(None, decisions=alias)["row_count"] == 1


def test_a_challenger_with_other_columns_is_compared_on_the_recorded_rows(service):
    champion = train(service, [row | {"code": "1.10"} for row in TRAINING] + [{"x": 1, "code": "A", "y": "low"}])
    challenger = train(service, [{"debt": 10, "y": "low"}, {"debt": 2000, "y": "high"}])
    alias = start_recording(service, champion)
    service.predict(alias, [{"id": 1, "X": 9, "code": "1.10", "debt": 5, "more": {"a": 1}}])  # High, then low.
    service.predict(alias, b"id;x;code;debt\n2;1,5;1.1;1.500\n3;8,5;1.1;1.800\n", decimal=",")  # Low, then high; high.

    dataset = service.store(None, decisions=alias)
    diff = expect(200, service.client.get(f"/trees/{champion}/diff/{challenger}", params={"dataset": dataset["id"]}))

    assert (dataset["name"], dataset["row_count"]) == (f"Decisions of {alias}", 3)
    assert {(each["before"], each["changed_rows"]) for each in diff["regions"]} == {("high", 1), ("low", 1)}
    again = service.predict(challenger, None, dataset=dataset["id"], keep=["id", "code"])
    assert again["kept"] == {"id": [1, 2, 3], "code": ["1.10", "1.1", "1.1"]}
    assert again["predictions"] == ["low", "high", "high"]
    for query in ({"params": {"decisions": alias, "key": 2}}, {"data": {"decisions": alias, "key": 2}}):
        assert expect(201, service.client.post("/datasets", **query))["row_count"] == 1
    problem(422, "invalid_table", service.send("/datasets", None, decisions=alias, until="2020-01-01"))
    problem(422, "invalid_option", service.send("/datasets", TRAINING, decisions=alias))
    problem(422, "invalid_option", service.send("/datasets", TRAINING, key=2))
    problem(404, "not_found", service.send("/datasets", None, decisions="never-was"))


def test_requests_that_come_together_are_each_recorded_once(each_service):
    alias = start_recording(each_service, train(each_service))

    def answer_and_look_up(key):
        each_service.predict(alias, [{"id": key, "x": 1}])
        return len(recorded(each_service, alias, key=key))

    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(answer_and_look_up, range(60))) == [1] * 60


@pytest.mark.parametrize(
    "record", [{"days": 1}, {"key": ""}, {"key": " "}, {"key": "id", "days": 0}, {"key": "id", "day": 1}, "id", False]
)
def test_a_record_that_makes_no_sense_is_refused(service, record):
    reply = service.client.put("/aliases/senseless", json={"tree": "any", "record": record})

    assert problem(422, "invalid_option", reply)["option"] == "record"


def test_no_replica_answers_unrecorded_once_the_record_is_on_or_while_the_database_is_down(own_postgres, start_service):
    url, row = own_postgres.new_database(), [{"id": "a", "x": 1}]
    one = start_service(database_url=url, wait=False)
    other = start_service(database_url=url, worker=False, large_request_processes=1)
    one.wait_until_ready()
    tree = train(one, alias="steady")
    for alias in ("held", "slow"):
        expect(200, one.client.put(f"/aliases/{alias}", json={"tree": tree}))
    for alias in ("steady", "held", "slow"):
        other.predict(alias, long_csv(5_000))

    def record(alias):
        expect(200, one.client.put(f"/aliases/{alias}", json={"tree": tree, "record": {"key": "id"}}))

    record("new")
    assert (other.predict("new", row)["tree"], len(recorded(one, "new"))) == (tree, 1)

    other.member("api-0").send_signal(signal.SIGSTOP)  # It finds a request waiting, and has missed the change.
    record("held")
    threading.Timer(0.2, other.member("api-0").resume).start()
    other.predict("held", row)
    assert len(recorded(one, "held")) == 1

    children = children_of(other.member("api-0"))
    with ThreadPoolExecutor(1) as threads, httpx.Client(timeout=60, trust_env=False) as client:
        for child in children:
            child.suspend()
        begun = threads.submit(client.post, f"{other.url}/trees/slow/predict", content=long_csv(5_000))
        record("slow")
        for child in children:
            child.resume()
        expect(200, begun.result())
    assert len(recorded(one, "slow")) == 5_000

    own_postgres.stop()
    for reply in (
        other.send("/predict", row, tree="held"),
        other.send("/predict", long_csv(5_000), tree="held"),
        other.send("/trees/held/explain", row),
    ):
        problem(503, "database_unavailable", reply)
    expect(503, other.client.post("/v2/models/held/infer", json=tensors(id=["a"], x=[1])))
    assert other.predict("steady", row)["predictions"] == ["low"]
    own_postgres.start()
    other.predict("held", row)
    assert len(recorded(one, "held")) == 2


@pytest.mark.parametrize(
    ("algorithm", "edit"),
    [("c4.5", {"node": 1, "prediction": "high"}), ("cart", {"cutoff": 0.1}), ("forest", {"cutoff": 0.1})],
)
def test_a_decision_of_an_edited_tree_or_a_forest_is_explained_as_it_was_made(service, algorithm, edit):
    rows = [*TRAINING * 2, {"x": 1, "y": "high"}]
    size = {"tree_count": 3} if algorithm == "forest" else {"max_depth": 1, "pruning": "none"}
    old = service.train(rows, target="y", algorithm=algorithm, positive_class="high", **size)["id"]
    alias = start_recording(service, expect(201, service.client.post(f"/trees/{old}/edit", json=edit))["id"])

    answer = service.predict(alias, b"id;x\n1;0,5\n2;?\n3;8,5\n", decimal=",", missing="?")

    items = recorded(service, alias)
    assert [item["prediction"] for item in items] == answer["predictions"] == ["high"] * 3
    for item in items:
        (again,) = expect(200, service.send(f"/trees/{item['tree']}/explain", [item["row"]]))["explanations"]
        assert (again["prediction"], again.get("node_id")) == (item["prediction"], item["node_id"])
        assert again["probabilities"] == pytest.approx(item["probabilities"])


def test_a_stored_table_is_recorded_under_the_keys_that_its_file_has_or_not_at_all(service):
    alias, sent = start_recording(service, train(service)), []

    def predict(keys, **reading):
        dataset = service.store("".join(["id,x\n", *(f"{key},1\n" for key in keys)]).encode(), **reading)
        return service.send("/predict", None, tree=alias, dataset=dataset["id"])

    for keys in (("9007199254740993", "5"), ("007", "7"), ("12", "13"), ("1.5", "2"), ("2024-01-31", "2024-02-01")):
        expect(200, predict(keys))
        sent += keys
    for keys in (("+4915112345", "+4915112346"), ("1.1", "1.10"), ("1e3", "1e4"), ("2024-01", "2024-02")):
        assert problem(422, "ambiguous_table", predict(keys))["column"] == "id"
        expect(200, predict(keys, categorical="id"))
        sent += keys

    assert [item["key"] for item in recorded(service, alias)] == sent
