import numpy as np
import pytest

from gainwood.learn.options import PruningOptions
from gainwood.learn.prune.stored import prune
from gainwood.tables.encode.stored import recode
from gainwood.tree.predict import predict
from tests.explain.drift.reports import after, as_released, codes, counts_of, report
from tests.explain.worlds import sample
from tests.support.trees import dataset, train

# The root tests x, and its second child c.
TABLE = {"x": [0, 0, 1, 1] * 100, "c": list("pqpq" * 100), "y": list("aabc" * 100)}


@pytest.mark.parametrize("algorithm", ["id3", "cart", "c4.5"])
def test_the_training_rows_have_not_drifted(algorithm):
    table = sample(0)

    reply = after(train(table, algorithm=algorithm, max_depth=4, ignore=["w"]), table)

    assert (reply["drifted"], reply["distance"]) == (False, pytest.approx(0, abs=1e-9))
    for node in reply["nodes"]:
        assert node["live_share"] == pytest.approx(node["training_share"], abs=1e-9)
    for column in reply["columns"]:
        assert column["missing_rate"] == column["training_missing_rate"] == table[column["name"]].count(None) / 120
        assert column["psi"] == pytest.approx(0, abs=1e-12)


def test_c45_on_soybean_compares_rows_with_where_its_training_rows_would_end():
    table, roles = dataset("soybean")
    tree = train(table, **roles, algorithm="c4.5", pruning="error_based")
    ends = predict(tree, recode(table, tree.columns, ())).node_ids
    shares = [np.mean((ends >= node) & (ends < node + size)) for node, size in enumerate(tree.subtree_sizes)]

    own, few, as_stored_earlier = after(tree, table), after(tree, table.take([0])), after(as_released(tree), table)

    for reply in (own, few, as_stored_earlier):
        assert [node["training_share"] for node in reply["nodes"]] == pytest.approx(shares, abs=1e-9)
    for reply in (own, as_stored_earlier):
        assert (reply["drifted"], reply["distance"]) == (False, pytest.approx(0, abs=1e-9))
    assert after(as_released(tree), table.take(np.arange(300) % 10))["splits"]  # Rows of one class.


def test_shares_and_distances_worked_by_hand():
    rows = [{"x": 0, "c": None}] * 2 + [{"x": 1, "c": "p"}] * 6 + [{"x": 1, "c": "new"}] * 2

    reply = after(train(TABLE, algorithm="id3"), rows * 10)

    assert [node["live_share"] for node in reply["nodes"]] == [1, 0.2, 0.8, 0.6, 0]
    assert [node["training_share"] for node in reply["nodes"]] == [1, 0.5, 0.5, 0.25, 0.25]
    moved = [(split["feature"], split["distance"], split["moved_share"]) for split in reply["splits"]]
    assert moved == [("c", 0.5, 0.4), ("x", pytest.approx(0.3), pytest.approx(0.3))]
    assert reply["splits"][0]["branches"][0] == {"id": 4, "condition": "c = q", "live_share": 0, "training_share": 0.5}
    assert reply["distance"] == pytest.approx(0.55)


def test_a_split_shows_a_change_that_no_column_does():
    tree = train(TABLE)

    reply = after(tree, {"x": [0, 1] * 100, "c": list("pq" * 100)})

    assert (reply["drifted"], [split["feature"] for split in reply["splits"]]) == (True, ["c"])
    assert [column["psi"] for column in reply["columns"]] == [0, 0]


def test_the_distance_by_chance_is_that_of_new_rows():
    random = np.random.default_rng(0)
    tree = train({"x": random.random(600).tolist(), "y": random.choice(list("ab"), 600).tolist()}, min_leaf_count=5)

    reply = after(tree, {"x": random.random(300).tolist()})

    assert (reply["splits"], reply["distance"]) == ([], pytest.approx(reply["chance_distance"], rel=0.2))


def test_one_row_is_too_few():
    reply = after(train(TABLE), [{"x": 1, "c": "q"}])

    assert (reply["drifted"], reply["distance"], reply["splits"], codes(reply)) == (False, None, [], ["too_few_rows"])
    assert {(column["psi"], column["p_value"]) for column in reply["columns"]} == {(None, None)}


def test_no_traffic_gives_no_rates_and_nodes_come_in_pages():
    tree = train(TABLE)

    reply = report(tree, counts_of(tree, []), limit=2, start=2)

    assert (reply["row_count"], reply["distance"], reply["splits"], reply["next"]) == (0, None, [], "4")
    assert [(node["id"], node["live_share"]) for node in reply["nodes"]] == [(2, None), (3, None)]


def test_a_pruned_c45_tree_still_knows_where_its_blended_rows_end():
    table = sample(0)
    tree = prune(train(table, algorithm="c4.5", ignore=["w"]), PruningOptions(max_depth=3))

    unasked, own = after(tree, []), after(tree, table)

    assert tree.about.blended_rows
    live = [node["live_share"] for node in own["nodes"]]
    assert [node["training_share"] for node in unasked["nodes"]] == pytest.approx(live, abs=1e-9)
