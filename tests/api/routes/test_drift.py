import pyarrow as pa
import pytest
import sqlalchemy as sa
from pydantic import TypeAdapter

from gainwood.api.routes.drift import DriftReport
from gainwood.store import schema
from tests.support.service import database_of, eventually, expect, problem

# The root tests x. Nodes: 1 is x = 0; 2 is x = 1, and tests c; 3 and 4 are its p and q.
ROWS = [{"c": c, "x": x, "y": y} for c, x, y in zip("pqpq", [0, 0, 1, 1], "aabc", strict=True)]
UNPRUNED = {"target": "y", "algorithm": "cart", "pruning": "none"}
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


def test_missing_numbers_count_in_an_arrow_stream(service):
    tree = service.train([{"x": 0.5, "y": "a"}, {"x": 1.5, "y": "b"}], **UNPRUNED)["id"]
    table, sink = pa.table({"x": [0.5, None, 1.5, 1.5]}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)

    service.predict(tree, sink.getvalue().to_pybytes())

    assert drift(service, tree)["columns"][0]["missing_rate"] == 0.25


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
