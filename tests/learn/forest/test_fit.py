"""Training a forest."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import entropy, poisson
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import accuracy_score, log_loss, r2_score, roc_auc_score

from gainwood.errors import InvalidOption, TreeTooLarge
from gainwood.learn.fit import fit
from gainwood.learn.forest import fit as forests
from gainwood.learn.grow import batches
from gainwood.learn.options import TrainingOptions
from gainwood.tables.encode.stored import recode
from gainwood.tree.forest.model import validated_forest
from gainwood.tree.forest.predict import predict_forest
from gainwood.tree.nodes import LEAF, children_of
from tests.learn import samples
from tests.support.trees import table_of


def forest_of(table, threads=1, max_nodes=5_000_000, progress=lambda _: None, **options):
    options = TrainingOptions(**{"target": "y", "algorithm": "forest", "tree_count": 30} | options)
    return fit(table, options, threads=threads, max_nodes=max_nodes, progress=progress)


def predicted(forest, table):
    return predict_forest(forest, recode(table, forest.columns, ()))


def codes(forest):
    return [warning.code for warning in forest.about.warnings]


@pytest.fixture(autouse=True)
def several_batches_even_of_small_tables(monkeypatch):
    monkeypatch.setattr(batches, "_ROWS_IN_A_BATCH", 2_000)
    monkeypatch.setattr(batches, "_CELLS_WORTH_A_THREAD", 2_000)


@pytest.fixture
def bags(monkeypatch):
    """The rows' weights for each member of the next forest, as they are drawn."""
    drawn, take = {}, forests.Bags.take

    def recording(self, members):
        weights = take(self, members)
        drawn.update(enumerate(weights, members.start))
        return weights

    monkeypatch.setattr(forests.Bags, "take", recording)
    return drawn


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_with_all_features_a_member_is_the_cart_tree_of_its_bag(n_classes, bags):
    columns = samples.arrays(1, 120, n_classes=n_classes, missing=0.1)
    forest = forest_of(samples.from_arrays(**columns), features_per_split=5)

    assert validated_forest(forest.about, forest.members, forest.importance).tree_count == 30
    for index in (0, 7, 29):  # In more than one batch.
        table = samples.from_arrays(**columns, w=bags[index])
        tree = fit(table, TrainingOptions(target="y", algorithm="cart", pruning="none", weight="w"))
        for name in ("feature", "threshold", "missing_branch", "children", "weight", "answer"):
            np.testing.assert_allclose(getattr(forest.member(index).nodes, name), getattr(tree.nodes, name))


def test_a_row_is_drawn_a_poisson_number_of_times(bags):
    forest_of(samples.generated(0, 2_000, ["many"]), max_depth=1)
    shares = np.bincount(np.concatenate(list(bags.values())).astype(int)) / 60_000

    assert shares[:5] == pytest.approx(poisson.pmf(range(5), 1), abs=0.008)  # Four standard errors.


@pytest.mark.parametrize("copies", [3, 64, 65, 100_000])
def test_the_copies_of_a_row_are_drawn_as_often_as_so_many_rows(copies, bags):
    table = samples.from_arrays(x=np.arange(40.0), y=np.arange(40) % 3, w=[float(copies)] * 40)
    forest_of(table, weight="w", tree_count=200, max_depth=1)
    drawn = np.array(list(bags.values()))

    assert drawn.mean() == pytest.approx(copies, abs=4 * np.sqrt(copies / drawn.size))
    assert drawn.var() == pytest.approx(copies, rel=0.07)
    assert drawn.sum(axis=1).var() == pytest.approx(40 * copies, rel=0.4)  # No row's draw depends on another's.


def test_no_member_has_an_empty_bag(bags):
    forest_of(samples.from_arrays(x=[0.0, 1.0], y=[0, 1]), tree_count=200)  # One in e² would.

    assert all(bag.any() for bag in bags.values())


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_it_is_as_good_as_scikit_learns_on_new_rows(n_classes):
    table, x, y = samples.numeric(2, 4_000, n_classes)
    forest = forest_of(table.subset(np.arange(800)), tree_count=100)
    peer = (RandomForestClassifier if n_classes else RandomForestRegressor)(random_state=0).fit(x[:800], y[:800])
    ours = predicted(forest, table.subset(np.arange(800, 4_000)))
    score = accuracy_score(y[800:], ours.decisions) if n_classes else r2_score(y[800:], ours.answers[:, 0])

    assert score > peer.score(x[800:], y[800:]) - 0.015


@pytest.mark.parametrize("effect", [0.0, 1.0])
def test_a_column_of_many_categories_does_no_more_harm_than_in_scikit_learn(effect):
    random = np.random.default_rng(16)
    x, area = random.normal(size=(3, 4_000)), random.integers(250, size=4_000)
    y = x[0] + x[1] * x[2] + effect * random.normal(size=250)[area] + random.normal(size=4_000)
    columns = {"a": x[0], "b": x[1], "c": x[2], "area": np.char.add("v", area.astype(str)), "y": y}
    table, cells = table_of({name: each.tolist() for name, each in columns.items()}), np.column_stack([*x, area])
    forest = forest_of(table.subset(np.arange(1_500)), features=["a", "b", "c", "area"])
    peer = RandomForestRegressor(30, max_features=2, random_state=0).fit(cells[:1_500], y[:1_500])

    ours = predicted(forest, table.subset(np.arange(1_500, 4_000))).answers[:, 0]

    assert r2_score(y[1_500:], ours) > peer.score(cells[1_500:], y[1_500:]) - 0.05


@pytest.mark.parametrize("n_classes", [0, 2])
def test_out_of_bag_scores_use_only_the_members_that_never_drew_a_row(n_classes, bags):
    table, _, y = samples.numeric(3, 200, n_classes)
    forest = forest_of(table)
    unseen = np.array([bags[index] == 0 for index in range(30)])[:, :, None]
    answers = np.array([samples.predicted(forest.member(index), table).answers for index in range(30)])
    answers, scores = (answers * unseen).sum(axis=0) / unseen.sum(axis=0), forest.about.scores

    if n_classes:
        assert scores.out_of_bag["accuracy"] == pytest.approx(accuracy_score(y, answers.argmax(axis=1)))
        assert scores.out_of_bag["roc_auc"] == pytest.approx(roc_auc_score(y, answers[:, 1]))
        assert scores.baseline["log_loss"] == pytest.approx(log_loss(y, np.full(200, y.mean())))
    else:
        assert scores.out_of_bag["r2"] == pytest.approx(r2_score(y, answers[:, 0]))
        assert scores.baseline["rmse"] == pytest.approx(y.std())


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("options", [{}, {"weight": "w", "weight_kind": "sampling"}, {"group": "g"}, {"max_leaves": 5}])
def test_it_is_the_same_for_any_row_order_and_thread_count(n_classes, options):
    random = np.random.default_rng(4)
    columns = samples.arrays(4, 300, n_classes=n_classes, missing=0.1)
    table = samples.from_arrays(**columns, w=random.uniform(0.1, 3, 300), g=random.integers(40, size=300))
    one = forest_of(table, **options)
    other = forest_of(table.subset(random.permutation(300)), threads=3, **options)

    assert one.fingerprint == other.fingerprint != forest_of(table, seed=1, **options).fingerprint
    assert one.about.scores.out_of_bag == pytest.approx(other.about.scores.out_of_bag)
    assert one.importance == pytest.approx(other.importance)
    assert one.importance == forest_of(table, threads=3, **options).importance


def test_threads_that_share_one_grower_make_the_same_forest(monkeypatch):
    table = samples.generated(5, 3_000, missing=0.1)
    expected = forest_of(table, tree_count=12).fingerprint
    monkeypatch.setattr(batches, "_MOST_CELLS_IN_ALL_GROWERS", 0)

    assert forest_of(table, tree_count=12, threads=3).fingerprint == expected


def test_a_weight_is_that_many_rows():
    columns, times = samples.arrays(6, 60, [3, 4, "few"]), np.random.default_rng(6).integers(0, 30, 60)
    weighted = forest_of(samples.from_arrays(**columns, w=times * 1.0), weight="w")
    repeated = forest_of(samples.from_arrays(**columns).subset(np.repeat(np.arange(60), times)))

    assert weighted.fingerprint == repeated.fingerprint
    assert weighted.about.scores.out_of_bag == pytest.approx(repeated.about.scores.out_of_bag)


def test_a_table_of_counts_is_scored_on_all_its_rows():
    table = samples.from_arrays(x=[0, 0, 1, 1], y=[0, 1, 0, 1], w=[900.0, 100.0, 300.0, 700.0])

    assert forest_of(table, weight="w").about.scores.out_of_bag["accuracy"] == pytest.approx((900 + 700) / 2_000)


@pytest.mark.parametrize("options", [{"group": "customer_id"}, {}])
def test_rows_of_one_case_do_not_score_each_other(options):
    random, case = np.random.default_rng(7), np.repeat(np.arange(200), 5)
    x = random.normal(size=(3, 200))[:, case] + random.normal(0, 1e-4, (3, 1_000))
    columns = {"a": x[0], "b": x[1], "c": x[2], "y": random.integers(2, size=200)[case]}
    grouped = forest_of(samples.from_arrays(**columns, customer_id=case), **options)

    assert forest_of(samples.from_arrays(**columns)).about.scores.out_of_bag["accuracy"] > 0.95
    assert grouped.about.scores.out_of_bag["accuracy"] < 0.6
    assert "no_better_than_baseline" in codes(grouped)
    assert "customer_id" not in grouped.importance


def test_importance_is_the_share_of_the_entropy_that_the_members_remove():
    forest, removed = forest_of(samples.generated(8, 100)), Counter()
    for nodes in forest.members:
        bits = nodes.weight * entropy(nodes.class_counts, axis=1)
        for node in np.flatnonzero(nodes.test != LEAF):
            removed[f"x{nodes.feature[node]}"] += bits[node] - bits[children_of(nodes, node)].sum()
    importance = forest.importance

    assert importance == pytest.approx({name: own / removed.total() for name, own in removed.items()})
    assert list(importance.values()) == sorted(importance.values(), reverse=True)


def test_a_members_parameters_are_options_for_one_tree():
    table = samples.generated(9, 100)
    about = forest_of(table, max_depth=2).member(0).about

    assert fit(table, TrainingOptions(target="y", algorithm=about.algorithm, **about.parameters)).depth <= 2


def test_each_member_keeps_the_size_limits():
    table = samples.generated(9, 400)
    light = forest_of(table, min_leaf_count=20).nodes

    assert forest_of(table, max_depth=3).depth == 3
    assert {np.count_nonzero(member.test == LEAF) for member in forest_of(table, max_leaves=6).members} == {6}
    assert light.weight[light.test == LEAF].min() == 20


def test_costs_move_the_decisions():
    table = samples.generated(10, 600, noise=2.0)
    training, new = table.subset(np.arange(300)), table.subset(np.arange(300, 600))
    forest = forest_of(training, costs={"v0001": {"v0000": 9}})
    predictions = predicted(forest, new)

    assert (predictions.decisions == (predictions.answers[:, 1] > 0.1 + 1e-9)).all()
    assert forest.about.scores.out_of_bag["cost"] > 0


@pytest.mark.parametrize("n_classes", [0, 2])
def test_a_monotonic_forest_never_falls(n_classes):
    columns = samples.arrays(11, 400, ["many", "many"], n_classes=n_classes)
    options = {"positive_class": "v0001"} if n_classes else {}
    forest = forest_of(samples.from_arrays(**columns), monotonic={"x0": "increasing"}, **options)
    x0, x1 = np.meshgrid(np.linspace(-3, 3, 60), np.linspace(-3, 3, 20))
    answers = predicted(forest, samples.from_arrays(x0=x0.ravel(), x1=x1.ravel())).answers[:, -1].reshape(20, 60)

    assert np.diff(answers).min() >= -1e-12 < 0 < np.diff(answers).max()


def test_ordered_levels_stay_with_their_neighbours():
    table = samples.generated(12, 300, [4, "many"])
    forest = forest_of(table, ordered={"x0": ["v0002", "v0000", "v0003", "v0001"]})
    branches = forest.nodes.category_branch.reshape(-1, 4)[:, [2, 0, 3, 1]]

    assert len(branches)
    assert (np.diff(branches) >= 0).all()
    validated_forest(forest.about, forest.members, forest.importance)


def test_leaves_are_enlarged_to_stay_under_the_node_limit_unless_their_size_is_given():
    table = samples.generated(13, 1_000, n_classes=0)
    forest = forest_of(table, max_nodes=6_000)

    assert 2_000 < forest.node_count <= 6_000
    assert "forest_limited" in codes(forest)
    assert forest.fingerprint == forest_of(table, min_leaf_count=forest.about.parameters["min_leaf_count"]).fingerprint
    with pytest.raises(TreeTooLarge, match="6,000 nodes in all"):
        forest_of(table, max_nodes=6_000, min_leaf_count=1, threads=2)


def test_the_node_limit_works_alike_on_any_threads_if_one_whole_member_would_pass_it():
    table = samples.generated(1, 600, n_classes=0)
    grown = [forest_of(table, threads, max_nodes=300, tree_count=4) for threads in (1, 2, 4)]

    assert len({forest.fingerprint for forest in grown}) == 1
    assert (codes(grown[0]), len(grown[0].nodes.test) <= 300) == (["forest_limited"], True)
    for threads in (1, 4):
        with pytest.raises(TreeTooLarge, match="The forest grew past 300 nodes"):
            forest_of(table, threads, max_nodes=300, tree_count=4, min_leaf_count=1)


def test_progress_rises_to_one(monkeypatch):
    monkeypatch.setattr(batches, "_ROWS_IN_A_BATCH", 400)
    reported = []
    forest_of(samples.generated(14, 50), progress=reported.append)

    assert reported == [0.2, 0.4, 0.6, 0.8, 1.0]


@pytest.mark.parametrize(
    "columns",
    [{"x": [1.0], "y": [0]}, {"x": [1.0, 1.0], "y": [0.5, 0.5]}, {"x": [np.nan] * 3, "y": [0, 1, 1]}, {"y": [0, 1]}],
)
def test_a_table_with_nothing_to_learn_gives_single_leaves(columns):
    forest = forest_of(samples.from_arrays(**columns))

    assert (forest.node_count, forest.importance) == (30, {})


@pytest.mark.parametrize(
    "options",
    [
        {"pruning": "cost_complexity"},
        {"alpha": 0.0},
        {"min_gain": 0.1},
        {"confidence_factor": 0.1},
        {"metric": "roc_auc"},
        {"cross_validate": True},
        {"time": "x0"},
        {"fixed": ["x0"]},
        {"features_per_split": 6},
        {"tree_count": 5, "algorithm": "cart"},
    ],
)
def test_an_option_with_no_meaning_is_refused_by_name(options):
    with pytest.raises(InvalidOption, match=f"`{next(iter(options))}`"):
        forest_of(samples.generated(15, 20), **options)
