import time

import numpy as np
import pyarrow as pa
import pytest
import sqlalchemy as sa
from pydantic import TypeAdapter

from gainwood.api.routes.drift import DriftReport
from gainwood.settings import Settings
from gainwood.store import schema, traffic
from gainwood.store.database import Database
from tests.support.service import database_of, eventually, expect, problem

# The root tests x. Nodes: 1 is x = 0; 2 is x = 1, and tests c; 3 and 4 are its p and q.
ROWS = [{"c": c, "x": x, "y": y} for c, x, y in zip("pqpq", [0, 0, 1, 1], "aabc", strict=True)]
UNPRUNED = {"target": "y", "algorithm": "cart", "pruning": "none"}
PLACE = "data_dir", "database_url"
LEFT, RIGHT = {"x": 0, "c": "p"}, {"x": 1, "c": "q"}


def drift(service, tree, **options):
    reply = expect(200, service.client.get(f"/trees/{tree}/drift", params=options))
    return TypeAdapter(DriftReport).validate_python(reply, extra="forbid")


def test_every_way_to_predict_is_counted_and_nothing_else(each_service):
    tree = each_service.train(ROWS, **UNPRUNED)["id"]
    assert (drift(each_service, tree)["row_count"], drift(each_service, tree)["distance"]) == (0, None)
    tensors = [
        {"name": "x", "shape": [1], "datatype": "FP64", "data": [1]},
        {"name": "c", "shape": [1], "datatype": "BYTES", "data": ["q"]},
    ]

    each_service.predict(tree, [RIGHT])
    each_service.predict(tree, [{"x": 0, "c": None}, {"x": 0, "c": "new"}, {"x": 0, "c": "new"}])
    each_service.predict(tree, b"x,c\n" + b"1,q\n" * 9_990 + b"0,\n")  # Large enough for a child.
    each_service.predict(tree, None, dataset=each_service.store(ROWS)["id"])
    expect(200, each_service.client.post(f"/v2/models/{tree}/infer", json={"inputs": tensors}))
    expect(200, each_service.send(f"/trees/{tree}/explain", ROWS))
    expect(200, each_service.send(f"/trees/{tree}/evaluate", ROWS))
    problem(422, "uncertain_value", each_service.send("/predict", [{"x": None, "c": "p"}], tree=tree, strict=True))

    report = drift(each_service, tree, window_seconds=600)
    assert [node["live_count"] for node in report["nodes"]] == [10_000, 6, 9_994, 1, 9_993]
    assert {each["name"]: (each["missing_rate"], each["unseen_rate"]) for each in report["columns"]} == {
        "c": (2 / 10_000, 2 / 10_000),
        "x": (0, 0),
    }
    assert report["distance"] == pytest.approx(0.9993 - 0.25)
    assert 600 <= (report["until"] - report["since"]).total_seconds() < 660


def test_every_way_in_counts_the_columns_that_the_tree_does_not_test(service):
    tree = service.train([{"x": x, "u": x % 2, "c": "pq"[x % 2], "y": x > 1} for x in range(4)], **UNPRUNED)["id"]
    columns = {"x": [0.5, 0.5, 3.0, 3.0], "u": [None, 7.0, 7.0, 1.0], "c": ["p", None, "new", "q"]}
    table, sink = pa.table(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    tensors = [
        {"name": name, "shape": [4], "datatype": "BYTES" if name == "c" else "FP64", "data": cells}
        for name, cells in columns.items()
    ]

    service.predict(tree, sink.getvalue().to_pybytes())
    service.predict(tree, table.to_pylist())
    for row in table.to_pylist():
        service.predict(tree, [row])
    service.predict(tree, b"x,u,c\n" + b"0.5,,p\n0.5,7,\n3,7,new\n3,1,q\n" * 2_000)  # Large enough for a child.
    expect(200, service.client.post(f"/v2/models/{tree}/infer", json={"inputs": tensors}))
    service.predict(tree, [{"x": 1}])
    service.predict(tree, b"x\n1\n")
    expect(200, service.client.post(f"/v2/models/{tree}/infer", json={"inputs": tensors[:1]}))

    names = "tested", "row_count", "missing_rate", "unseen_rate", "out_of_range_rate"
    assert {each["name"]: [each[name] for name in names] for each in drift(service, tree)["columns"]} == {
        "x": [True, 8_022, 0, 0, 0],
        "u": [False, 8_016, 0.25, 0, 0.5],
        "c": [False, 8_016, 0.25, 0.25, None],
    }


def normal_rows(seed, shift=0.0):
    cells = np.random.default_rng(seed).normal(size=(400, 2)).round(3).tolist()
    return [{"x": x, "u": u + shift, "y": x > 0} for x, u in cells]


def drifted(report):
    return [column["name"] for column in report["columns"] if column["drifted"]]


def test_a_stored_table_is_compared_in_place_of_traffic(service):
    tree = service.train(normal_rows(0), **UNPRUNED)["id"]
    alike, shifted = (service.store(normal_rows(1, shift))["id"] for shift in (0, 1))
    lacking = service.store([{"u": row["u"]} for row in normal_rows(1)])["id"]

    report = drift(service, tree, dataset=shifted)

    assert [report[name] for name in ("dataset", "row_count", "since", "drifted")] == [shifted, 400, None, True]
    assert (drifted(report), drift(service, tree, dataset=alike)["drifted"]) == (["u"], False)
    assert drifted(drift(service, tree, dataset=lacking, allow_absent=True)) == ["x"]
    assert drift(service, tree)["row_count"] == 0
    problem(422, "absent_column", service.client.get(f"/trees/{tree}/drift?dataset={lacking}"))
    problem(422, "invalid_option", service.client.get(f"/trees/{tree}/drift?dataset={alike}&window_seconds=60"))


def test_a_stored_table_of_counted_rows_is_read_as_training_read_it(service):
    counted = service.store([{"c": "p", "n": 900, "y": "a"}, {"c": "q", "n": 100, "y": "b"}])["id"]
    tree = service.train(dataset=counted, weight="n", **UNPRUNED)["id"]
    negative = service.store([{"c": "p", "n": -1}, {"c": "q", "n": 2}])["id"]

    report = drift(service, tree, dataset=counted)

    assert (report["row_count"], report["drifted"], report["distance"]) == (1000, False, 0)
    problem(422, "invalid_value", service.client.get(f"/trees/{tree}/drift?dataset={negative}"))


def test_longer_windows_reach_aged_counts_also_once_they_are_merged(each_service):
    tree = each_service.train(normal_rows(0), **UNPRUNED)["id"]
    ours, day = schema.traffic.c.tree == tree, 86_400
    # The rows end up 31 days, 20 days, 3 days and 5 hours old. Only those of 20 days ago were shifted.
    for seed, (shift, seconds) in enumerate([(0, 11 * day), (3, 17 * day), (0, 3 * day - 18_000), (0, 18_000)], 1):
        for half in (slice(200), slice(200, None)):
            each_service.predict(tree, normal_rows(seed, shift)[half])
            drift(each_service, tree, window_seconds=1)
        with database_of(each_service) as connection:
            connection.execute(schema.traffic.update().where(ours).values(since=schema.traffic.c.since - seconds))

    def by_window():
        reports = [drift(each_service, tree, window_seconds=seconds) for seconds in (3600, day, 7 * day, 30 * day)]
        return [(report["row_count"], drifted(report), report["columns"][0]["psi"]) for report in reports]

    before = by_window()
    database = Database(Settings(**{name: each_service.settings.get(name) for name in PLACE}).database)
    traffic.tidy(database, {tree: 100}, time.time())
    n_parts = len(database.rows(schema.traffic.select().where(ours)))
    database.engine.dispose()

    assert [each[:2] for each in before] == [(0, []), (400, []), (800, []), (1200, ["u"])]
    assert (by_window(), n_parts < 6) == (before, True)


def test_the_window_leaves_out_older_rows_and_the_counts_go_with_the_tree(each_service):
    tree = each_service.train(ROWS, **UNPRUNED)["id"]
    ours = schema.traffic.c.tree == tree
    each_service.predict(tree, [LEFT] * 3)
    drift(each_service, tree)
    with database_of(each_service) as connection:
        connection.execute(schema.traffic.update().where(ours).values(since=schema.traffic.c.since - 2 * 86_400))

    each_service.predict(tree, [RIGHT])

    assert [drift(each_service, tree, window_seconds=days * 86_400)["row_count"] for days in (1, 3)] == [1, 4]
    problem(422, "invalid_option", each_service.client.get(f"/trees/{tree}/drift?window_seconds={31 * 86_400}"))
    each_service.predict(tree, [RIGHT])  # Not yet stored when its tree goes.
    expect(204, each_service.client.delete(f"/trees/{tree}"))
    drift(each_service, each_service.train(ROWS, **UNPRUNED)["id"])
    with database_of(each_service) as connection:
        assert not connection.execute(sa.select(schema.traffic.c.id).where(ours)).all()


def test_replicas_add_up_also_what_one_had_not_stored_when_it_was_stopped(postgres_service, start_service):
    tree = postgres_service.train(ROWS, **UNPRUNED)["id"]
    replica = start_service(database_url=postgres_service.settings["database_url"], worker=False)
    postgres_service.predict(tree, [LEFT])

    replica.predict(tree, [LEFT] * 2)
    eventually(lambda: drift(postgres_service, tree)["row_count"] == 3)
    replica.predict(tree, [RIGHT] * 4)
    assert replica.stop() == 0

    assert [node["live_count"] for node in drift(postgres_service, tree)["nodes"]] == [7, 3, 4, 0, 4]


def test_a_wrong_type_in_an_untested_column_is_refused_as_a_number_and_drifts_as_a_category(service):
    rows = [row | {"c": "pq"[number % 2]} for number, row in enumerate(normal_rows(0))]
    tree = service.train(rows, **UNPRUNED)["id"]
    as_text = [row | {"u": "high"} for row in rows]

    problem(422, "invalid_value", service.send("/predict", as_text, tree=tree))
    refusal = service.client.get(f"/trees/{tree}/drift", params={"dataset": service.store(as_text)["id"]})
    service.predict(tree, [row | {"c": 1} for row in rows])

    report = drift(service, tree)
    assert problem(422, "invalid_value", refusal)["column"] == "u"
    assert (report["row_count"], drifted(report), report["columns"][0]["unseen_rate"]) == (400, ["c"], 1)
