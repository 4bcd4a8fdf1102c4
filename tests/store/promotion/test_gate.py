from dataclasses import asdict

import pytest
from scipy import stats
from sklearn import metrics

from gainwood.api.requests.options import NewTreeOptions
from gainwood.errors import NotFound
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.store import aliases, datasets, publishing
from gainwood.store.keys import Caller
from gainwood.store.promotion import moves
from gainwood.store.promotion.gate import Gate, failed_gate, with_metric
from gainwood.store.promotion.rules import Successor
from gainwood.tree.forest.predict import predict_model
from gainwood.tree.report import Origin
from tests.support.trees import encode, table_of, train

X, ADMIN = list(range(10)), Caller(None, "admin")
COSTS = {"a": {"b": 1}, "b": {"a": 5}}


def classes(cut):
    return {"x": X, "y": ["b" if x >= cut else "a" for x in X]}


def numbers(cut):
    return {"x": X, "y": [2.5 if x >= cut else 0.5 for x in X]}


def store(database, columns):
    details = {"columns": [], "warnings": []}
    return datasets.add(database, table_of(columns), Origin(None, None, len(X)), None, details, None, None).id


def publish(database, tree, alias=None):
    return publishing.publish_new(database, tree, 9, None, **NewTreeOptions(alias=alias).row_values)


def answers(model):
    return predict_model(model, encode(model, [{"x": x} for x in X]))


PEERS = {
    "accuracy": lambda y, said: metrics.accuracy_score(y, said.labels()),
    "roc_auc": lambda y, said: metrics.roc_auc_score(y, said.answers[:, 1]),
    "log_loss": lambda y, said: metrics.log_loss(y, said.answers),
    "cost": lambda y, said: sum(COSTS[one].get(other, 0) for one, other in zip(y, said.labels(), strict=True)) / 10,
    "ks": lambda y, said: stats.ks_2samp(said.answers[:5, 1], said.answers[5:, 1], method="asymp").statistic,
    "average_precision": lambda y, said: metrics.average_precision_score(y, said.answers[:, 1], pos_label="b"),
    "brier": lambda y, said: metrics.brier_score_loss(y, said.answers[:, 1], pos_label="b"),
    "rmse": lambda y, said: metrics.mean_squared_error(y, said.labels()) ** 0.5,
    "mae": lambda y, said: metrics.mean_absolute_error(y, said.labels()),
    "r2": lambda y, said: metrics.r2_score(y, said.labels()),
}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("metric", PEERS)
def test_each_metric_refuses_the_worse_tree_and_takes_the_better(database, metric):
    make = numbers if metric in ("rmse", "mae", "r2") else classes
    options = {"costs": COSTS} if metric == "cost" else {"task": "regression"} if make is numbers else {}
    better, worse = (train(make(cut), **options) for cut in (6, 8))
    if metric == "log_loss":  # Leaves of both classes, since the peer clips a probability of 0 elsewhere.
        better, worse = (train({"x": X, "y": list(y)}, min_leaf_count=5) for y in ("aaaababbbb", "aaabbaabbb"))
    gate = Gate(store(database, make(5)), metric, 0.0)

    facts = failed_gate(database, "live", gate, better, worse).facts

    expected = [PEERS[metric](make(5)["y"], answers(tree)) for tree in (better, worse)]
    assert [facts["present_score"], facts["new_score"]] == pytest.approx(expected)
    assert failed_gate(database, "live", gate, worse, better) is None
    assert failed_gate(database, "live", gate, worse, worse) is None
    assert (
        failed_gate(database, "live", Gate(gate.dataset, metric, abs(expected[0] - expected[1])), better, worse) is None
    )


def test_the_default_metric_follows_the_task_and_the_costs():
    trees = train(classes(5)), train(classes(5), costs=COSTS), train(numbers(5), task="regression")

    assert [with_metric({}, tree)["metric"] for tree in trees] == ["roc_auc", "cost", "rmse"]


def test_a_forest_is_scored_like_a_tree(database):
    forest = fit(table_of(classes(8)), TrainingOptions(target="y", algorithm="forest", tree_count=5), threads=1)
    gate, tree = Gate(store(database, classes(5)), "accuracy", 0.0), train(classes(5))

    assert failed_gate(database, "live", gate, tree, forest).facts["new_score"] == pytest.approx(
        metrics.accuracy_score(classes(5)["y"], answers(forest).labels())
    )
    assert failed_gate(database, "live", gate, forest, tree) is None


def test_no_tree_passes_by_changing_the_terms(database):
    lenient = [0 if 5 <= x < 8 else 1 for x in X]  # No weight where a tree that steps at 8 is wrong.
    dataset = store(database, classes(5) | {"w": lenient, "z": classes(8)["y"]})
    present = train(classes(6), costs=COSTS)

    def detail(metric, new, old=present):
        return failed_gate(database, "live", Gate(dataset, metric, 0.0), old, new).detail

    assert "accuracy is 0.7" in detail("accuracy", train(classes(8) | {"w": [1] * 10}, weight="w"))
    assert "target 'z'" in detail("accuracy", train({"x": X, "z": classes(8)["y"]}, target="z"))
    assert "other costs" in detail("cost", train(classes(8), costs={"a": {"b": 0.01}, "b": {"a": 0.01}}))
    assert "another positive class" in detail("average_precision", train(classes(6), positive_class="a"))
    assert "lacks the column 'u'" in detail("accuracy", train({"u": X, "y": classes(5)["y"]}))
    assert "has no accuracy" in detail("accuracy", train(numbers(5), task="regression"))
    assert "present tree cannot be loaded" in detail("accuracy", present, None)
    assert failed_gate(database, "live", Gate(dataset, "accuracy", 0.0, weight="w"), present, train(classes(8))) is None


def test_ks_does_not_take_a_tree_that_ranks_the_wrong_way_round(database):
    gate, backwards = Gate(store(database, classes(5)), "ks", 0.0), train({"x": X, "y": classes(5)["y"][::-1]})

    facts = failed_gate(database, "live", gate, train(classes(6)), backwards).facts

    assert [facts["present_score"], facts["new_score"]] == pytest.approx([0.8, -1])


def test_no_tree_passes_by_being_spared_a_class_that_is_hard_to_predict(database):
    rows = {"x": X, "y": list("aaacbcbcbb")}
    dataset, present = store(database, rows), train(rows, max_depth=1)
    without = train({"x": [0, 1, 2, 4, 6, 8, 9], "y": list("aaabbbb")})
    as_missing = train(table_of(rows, missing=["c"]))

    def refusal(metric, new):
        return failed_gate(database, "live", Gate(dataset, metric, 0.05), present, new)

    assert "does not know the class 'c'" in refusal("roc_auc", without).detail
    assert "missing in 3 rows" in refusal("accuracy", as_missing).detail
    assert refusal("accuracy", without) is None  # Both have every c wrong.


def test_trees_with_balanced_costs_are_compared_by_the_present_ones(database):
    present, better, worse = (train(classes(cut), costs="balanced") for cut in (6, 5, 8))
    gate = Gate(store(database, classes(5)), "cost", 0.0)

    facts = failed_gate(database, "live", gate, present, worse).facts

    missed_b = 10 / (2 * 4)
    assert [facts["present_score"], facts["new_score"]] == pytest.approx([missed_b / 10, 3 * missed_b / 10])
    assert failed_gate(database, "live", gate, present, better) is None


def test_a_tree_is_scored_again_if_the_alias_moves_meanwhile(database, monkeypatch):
    publish(database, train(classes(8)), "live")
    best, gate = publish(database, train(classes(5))).id, Gate(store(database, classes(5)), "accuracy", 0.0)
    with database.exclusive() as connection:
        aliases.configure(connection, "live", {"gate": asdict(gate)}, None)

    def overtaken(*args):
        with database.exclusive() as connection:  # Needs the write lock, so the scoring must not hold it.
            aliases.point(connection, "live", best, None, forced=False)
        return failed_gate(*args)

    monkeypatch.setattr(moves, "failed_gate", overtaken)
    with moves.checked_move(database, "live", Successor(train(classes(6))), force=True, max_aliases=9) as (_, refusal):
        assert (refusal.facts["present_score"], refusal.facts["new_score"]) == pytest.approx((1.0, 0.9))


def test_a_dataset_that_is_deleted_while_it_is_scored_becomes_no_gate(database, monkeypatch):
    tree, dataset = publish(database, train(classes(5)), "live").id, store(database, classes(5))
    monkeypatch.setattr(moves, "unusable_gate", lambda *_: datasets.delete(database, dataset, ADMIN))
    gate = {"dataset": dataset, "tolerance": 0.0}
    change = moves.AliasChange("live", tree, {"gate": gate}, False, aliases.Expectation(), ADMIN)

    with pytest.raises(NotFound, match="no dataset"):
        moves.give_alias(database, change, max_aliases=9, in_child=True)

    assert aliases.get(database, "live")[0].gate is None
