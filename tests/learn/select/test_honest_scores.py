"""What a tree says of itself holds on new rows."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from gainwood.errors import GainwoodError
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import make_plan
from gainwood.learn.roles import assign_roles
from gainwood.learn.sample import prepare
from tests.learn import samples
from tests.learn.select.test_auto import auto, codes
from tests.support.trees import table_of, train


def customers(n_each=6):
    """Random labels, so that nothing but memory beats the baseline."""
    random = np.random.default_rng(0)
    own = {"income": random.integers(20_000, 90_000, 300), "age": random.integers(18, 80, 300)}
    own |= {"customer_id": random.permutation(9_000)[:300] + 1_000, "y": random.random(300) < 0.3}
    return {name: np.repeat(cells, n_each).tolist() for name, cells in own.items()}


def folds_of(columns, **options):
    table = table_of(columns)
    plan = make_plan(TrainingOptions(target="y", **options), table.columns)
    folds = assign_roles(*prepare(table, plan)[:2], plan, True)[1]
    return [[np.flatnonzero(side) for side in folds.split(fold)] for fold in range(folds.n_folds)]


def assert_no_better_than_guessing(tree):
    assert tree.about.scores.cross_validated["accuracy"] < tree.about.scores.baseline["accuracy"] + 0.03
    assert ("no_better_than_baseline", "y") in codes(tree)


@pytest.mark.parametrize("algorithm", ["auto", "cart"])
def test_repeated_rows_do_not_pass_for_knowledge(algorithm):
    columns = {name: cells for name, cells in customers().items() if name != "customer_id"}
    tree = auto(columns, algorithm=algorithm)

    assert_no_better_than_guessing(tree)
    assert ("repeated_rows", None) in codes(tree)


def test_sampling_weights_sent_as_counts_do_not_either():
    columns = customers(1)
    tree = auto(columns | {"w": [1 if bad else 20 for bad in columns["y"]]}, weight="w")

    assert tree.about.scores.cross_validated["roc_auc"] < 0.58
    assert ("repeated_rows", "w") in codes(tree)


def test_shrinkage_is_stated_in_the_unit_of_the_counts():
    tree = auto({"shift": ["night"] * 10 + ["day"] * 20, "y": ["yes"] * 4 + ["no"] * 26, "w": [0.5] * 30}, weight="w")
    m = tree.about.parameters["shrinkage"]

    assert tree.nodes.answer[1, 1] == pytest.approx(m * 4 / 30 / (10 + m))


@pytest.mark.parametrize(
    ("name", "spelt"),
    [("customer_id", int), ("Customer No", str), ("who", "u{}@example.com".format), ("ref", "C-{}".format)],
)
def test_an_identifier_that_repeats_groups_the_folds_and_is_no_feature(name, spelt):
    columns = customers()
    columns["amount"] = np.random.default_rng(1).random(1_800).tolist()  # So that no two rows are alike.
    columns[name] = [spelt(number) for number in columns.pop("customer_id")]
    tree = auto(columns)

    assert_no_better_than_guessing(tree)
    assert ("group_column", name) in codes(tree)
    assert name not in [column.name for column in tree.columns]


def test_weighted_rows_of_categories_alone_are_one_case_each():
    random = np.random.default_rng(0)
    columns = {name: random.choice(list("abcdef"), 150).tolist() for name in "klmnop"}
    tree = auto(
        columns | {"y": random.integers(0, 2, 150).tolist(), "w": random.integers(1, 50, 150).tolist()}, weight="w"
    )

    assert tree.about.scores.cross_validated["accuracy"] < 0.7


def test_a_good_tree_on_two_groups_is_not_called_a_guess():
    x, noise = np.random.default_rng(0).random((2, 600))
    tree = auto({"x": x.tolist(), "region": ["north", "south"] * 300, "y": (x > noise).tolist()}, group="region")

    assert ("no_better_than_baseline", "y") not in codes(tree)


def test_people_group_the_folds_even_as_a_feature():
    columns = customers() | {"amount": np.random.default_rng(1).random(1_800).tolist()}

    assert_no_better_than_guessing(auto(columns, features=sorted(set(columns) - {"y"})))


@pytest.mark.parametrize(("name", "spelt"), [("subject", "topic {}".format), ("account_no", int)])
def test_a_topic_or_a_count_is_no_person(name, spelt):
    tree = auto({name: [spelt(at % 25) for at in range(1_000)], "y": [at % 25 > 9 for at in range(1_000)]})

    assert tree.required_columns == [name]


@pytest.mark.parametrize("name", ["region_id", "customer_age", "centroid-row", "price_index"])
def test_a_column_that_only_sounds_like_an_identifier_stays_a_feature(name):
    values = np.random.default_rng(0).integers(0, 12 if name == "region_id" else 60, 600)

    assert auto({name: values.tolist(), "y": (values > 5).tolist()}).required_columns == [name]


def test_a_row_counter_is_left_out_whatever_its_name_unless_it_is_listed_or_alone():
    columns = {
        "X": list(range(1, 61)),
        "density": np.random.default_rng(0).random(60).tolist(),
        "y": "a" * 30 + "b" * 30,
    }

    assert [column.name for column in auto(columns).columns] == ["density"]
    assert auto(columns, features=["X", "density"]).required_columns == ["X"]
    assert auto({"X": columns["X"], "y": columns["y"]}).required_columns == ["X"]


def test_rows_of_a_group_stay_in_one_fold():
    shop = np.random.default_rng(0).integers(0, 12, 200)
    folds = folds_of({"shop": shop.tolist(), "x": list(range(200)), "y": "ab" * 100}, group="shop")

    assert sorted(np.concatenate([test for _, test in folds])) == list(range(200))
    for training, test in folds:
        assert len(training) + len(test) == 200
        assert not set(shop[training]) & set(shop[test])


@pytest.mark.parametrize("grouped", [False, True])
def test_each_fold_trains_on_the_past_and_tests_on_what_follows(grouped):
    month, shop = np.random.default_rng(0).integers(0, [[24], [40]], (2, 500))
    columns = {"month": month.tolist(), "shop": shop.tolist(), "y": "ab" * 250}
    folds = folds_of(columns, time="month", group="shop" if grouped else None)

    assert len(folds) == 5
    for training, test in folds:
        assert month[training].max() < month[test].min()
        assert bool(set(shop[training]) & set(shop[test])) != grouped


def straddling(keys, folds):
    """The keys that some fold has on both sides."""
    keys = np.array(keys)
    assert len(folds) == 5
    return {key for training, test in folds for key in np.intersect1d(keys[training], keys[test])}


@pytest.mark.parametrize("algorithm", ["auto", "cart"])
@pytest.mark.parametrize(
    "other",
    [
        {"row_id": list(range(1_800))},
        {"loan_id": [1, *range(1, 1_800)]},
        {"dealer_id": [row % 100 for row in range(1_800)]},
    ],
    ids=["all different", "one twice", "across the copies"],
)
def test_an_id_does_not_part_the_copies_of_a_row(algorithm, other):
    columns = customers()
    customer = columns.pop("customer_id")

    assert not straddling(
        customer, folds_of(columns | other, algorithm=algorithm, ignore=list(other.keys() - {"row_id"}))
    )


@pytest.mark.parametrize(
    ("other", "also_together"),
    [
        ({"dealer_id": [row % 100 for row in range(1_800)]}, False),
        ({"user_id": [row // 41 if row % 20 == 0 else None for row in range(1_800)]}, True),
        ({"household_id": [(row + 3) // 6 + row // 30 for row in range(1_800)]}, True),
    ],
)
def test_another_identifier_does_not_part_the_rows_of_a_customer(other, also_together):
    columns = customers() | {"amount": np.random.default_rng(1).random(1_800).tolist()}
    folds, (cells,) = folds_of(columns | other), other.values()

    assert not straddling(columns["customer_id"], folds)
    assert also_together != bool(straddling([-1 - row if key is None else key for row, key in enumerate(cells)], folds))


def test_a_named_group_keeps_customers_together_too_or_says_that_copies_were_parted():
    columns = customers()
    moving = [(row + 3) // 6 + row // 12 for row in range(1_800)]
    folds = folds_of(columns | {"branch": moving}, group="branch")
    del columns["customer_id"]
    tree = auto(columns | {"branch": [row % 10 for row in range(1_800)]}, group="branch", algorithm="cart")

    assert not straddling(moving, folds) | straddling(np.arange(1_800) // 6, folds)
    assert "may be too good" in tree.about.warnings[0].detail


def test_a_customer_who_is_in_every_period_is_tested_in_one():
    columns = customers(10) | {"month": list(range(10)) * 300}
    folds = folds_of(columns, time="month")

    assert not straddling(columns["customer_id"], folds)
    assert sorted(np.concatenate([test // 10 for _, test in folds])) == list(range(300))


def test_a_rule_that_reverses_over_time_is_not_reported_as_holding():
    x, day = np.random.default_rng(0).random(600), np.arange(600) // 6
    columns = {"x": x.tolist(), "day": day.tolist(), "y": ((x > 0.5) == (day < 50)).tolist()}
    tree = auto(columns, time="day", algorithm="cart")

    assert [column.name for column in tree.columns] == ["x"]
    assert tree.about.scores.cross_validated["accuracy"] <= 0.55


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "same"}, "too few values"),
        ({"time": "same"}, "too few values"),
        ({"time": "gap"}, "no value"),
        ({"time": "kind"}, "dates or numbers"),
        ({"group": "y"}, "both"),
    ],
)
def test_a_column_that_cannot_make_folds_is_refused(options, message):
    columns = {"same": [1] * 40, "gap": [None, *range(39)], "kind": "ab" * 20, "y": "aabb" * 10}

    with pytest.raises(GainwoodError, match=message):
        auto(columns, **options)


@pytest.mark.long
def test_on_pure_noise_the_reported_auc_is_a_half_although_many_trees_were_tried():
    def reported(seed):
        random = np.random.default_rng(seed)
        columns = {f"x{index}": random.random(200) for index in range(5)}
        return auto(samples.from_arrays(**columns, y=random.random(200) < 0.3)).about.scores.cross_validated["roc_auc"]

    # One table's AUC has a standard error of 0.045, so the mean of twelve has one of 0.013.
    assert np.mean([reported(seed) for seed in range(12)]) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("algorithm", samples.ALGORITHMS)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_training_auc_is_scikit_learns(algorithm, n_classes):
    columns = samples.arrays(3, 400, n_classes=n_classes, missing=0.1)
    table = samples.from_arrays(**columns)
    tree = train(table, algorithm=algorithm, max_depth=3)
    answers = samples.predicted(tree, table).answers.round(12)

    expected = roc_auc_score(columns["y"], answers[:, 1] if n_classes == 2 else answers, multi_class="ovr")
    assert tree.about.scores.training["roc_auc"] == pytest.approx(expected)


def test_cart_keeps_a_split_that_separates_risk_and_c45_says_that_its_leaf_is_no_better_than_guessing():
    table = {"late": [0, 0, 1, 1], "y": ["bad", "good"] * 2, "w": [9, 891, 30, 70]}
    cart, c45 = (train(table, algorithm=name, pruning=None, weight="w") for name in ("cart", "c4.5"))

    assert (cart.nodes.answer[1:, 0].tolist(), codes(cart)) == ([0.01, 0.3], set())
    assert (c45.leaf_count, codes(c45)) == (1, {("no_better_than_baseline", "y")})
    assert train(table, pruning=None, weight="w", metric="accuracy").leaf_count == 1


@pytest.mark.parametrize(("metric", "best"), [("accuracy", max), ("roc_auc", max), ("log_loss", min)])
def test_the_metric_chooses_the_pruning(metric, best):
    path = train(samples.generated(2, 500), pruning="cost_complexity", metric=metric).about.pruning_path
    (chosen,) = (step for step in path if step.chosen)

    assert chosen.cross_validated[metric] == pytest.approx(
        best(step.cross_validated[metric] for step in path), abs=1e-3
    )
