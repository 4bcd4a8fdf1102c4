import pytest
from pydantic import TypeAdapter

from gainwood.explain.drift import Drift, count_rows, drift, no_counts
from gainwood.tree.predict import predict
from tests.explain.worlds import sample
from tests.support.trees import encode, train

TABLE = {"x": [0, 0, 1, 1], "c": list("pqpq"), "y": list("aabc")}  # The root tests x, and its second child c.


def after(tree, rows, **paging):
    table = encode(tree, rows)
    counts = no_counts(tree)
    count_rows(predict(tree, table).node_ids, table.numbers, table.codes, counts)
    reply = drift(tree, "t", counts, **paging)
    return TypeAdapter(Drift).validate_python(reply, extra="forbid")


def rows_of(table):
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]


@pytest.mark.parametrize(("algorithm", "depth"), [("id3", 4), ("cart", 4), ("c4.5", 1)])
def test_the_training_rows_have_not_drifted(algorithm, depth):
    table = sample(0)
    tree = train(table, algorithm=algorithm, max_depth=depth, ignore=["w"])

    reply = after(tree, rows_of(table))

    assert (reply["distance"], reply["splits"]) == (pytest.approx(0, abs=1e-12), [])
    for node in reply["nodes"]:
        assert node["live_share"] == pytest.approx(node["training_share"])
    for column in reply["columns"]:
        assert column["missing_rate"] == column["training_missing_rate"] == table[column["name"]].count(None) / 120


def test_shares_and_distances_worked_by_hand():
    rows = [{"x": 0, "c": None}] * 2 + [{"x": 1, "c": "p"}] * 6 + [{"x": 1, "c": "new"}] * 2

    reply = after(train(TABLE, algorithm="id3"), rows)

    assert [node["live_share"] for node in reply["nodes"]] == [1, 0.2, 0.8, 0.6, 0]
    assert [node["training_share"] for node in reply["nodes"]] == [1, 0.5, 0.5, 0.25, 0.25]
    moved = [(split["feature"], split["distance"], split["moved_share"]) for split in reply["splits"]]
    assert moved == [("c", 0.5, 0.4), ("x", pytest.approx(0.3), pytest.approx(0.3))]
    assert reply["splits"][0]["branches"][0] == {"id": 4, "condition": "c = q", "live_share": 0, "training_share": 0.5}
    assert reply["distance"] == pytest.approx(0.55)
    assert reply["columns"][1] == {"name": "c", "missing_rate": 0.2, "unseen_rate": 0.2, "training_missing_rate": 0}


def test_no_traffic_gives_no_rates_and_nodes_come_in_pages():
    reply = after(train(TABLE), [], limit=2, start=2)

    assert (reply["row_count"], reply["distance"], reply["splits"], reply["next"]) == (0, None, [], "4")
    assert [(node["id"], node["live_share"]) for node in reply["nodes"]] == [(2, None), (3, None)]
