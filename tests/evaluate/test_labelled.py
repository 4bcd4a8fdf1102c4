"""Subgroups, weights and groups of a labelled table, sent or stored."""

import numpy as np
import pandas as pd
import pytest

from gainwood.errors import InvalidOption, UnknownColumn
from gainwood.evaluate.labelled import evaluate_table
from gainwood.evaluate.types import Summary
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.read import read_file
from tests.support.trees import train

N_ROWS = 600


def frame(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=N_ROWS).round(3)
    return pd.DataFrame(
        {
            "x": x,
            "region": random.choice(["north", "south", ""], N_ROWS),
            "day": pd.Timestamp("2024-11-01") + pd.to_timedelta(random.integers(0, 120, N_ROWS), "D"),
            "born": pd.Timestamp("1966-06-01") + pd.to_timedelta(random.integers(0, 2_000, N_ROWS), "D"),
            "customer_no": random.integers(0, 100, N_ROWS),
            "w": random.integers(1, 4, N_ROWS),
            "y": np.where(random.normal(x) > 0.7, "bad", "good"),
        }
    )


def sent(rows, **reading):
    return read_file(rows.to_csv(index=False).encode(), ReadOptions(**reading), Limits())


def stored(rows, **reading):
    return infer_table(sent(rows, **reading), ReadOptions(**reading)).table


def trained(reading={}, **options):  # noqa: B006
    return train(stored(frame(0), **reading), **{"features": ["x", "region"], "max_depth": 3} | options)


TREE, ROWS = trained(), frame(1)
each_kind = pytest.mark.parametrize("kind", [sent, stored])


def counts(by, rows=ROWS, kind=sent, tree=TREE, **options):
    return [(group.value, group.count) for group in evaluate_table(tree, kind(rows), by=by, **options).groups]


@each_kind
def test_a_group_has_the_figures_of_its_rows_alone(kind):
    options = {"weight": "w", "group": "customer_no"}
    groups = evaluate_table(TREE, kind(ROWS), by="REGION", **options).groups

    assert [group.value for group in groups] == ["north", "south", None]
    for group in groups:
        alone = evaluate_table(TREE, sent(ROWS[ROWS.region == (group.value or "")]), **options)
        for name in Summary.__dataclass_fields__:
            assert getattr(group, name) == pytest.approx(getattr(alone, name)), name


@each_kind
@pytest.mark.parametrize(
    ("by", "period", "in_pandas"),
    [("day", None, "M"), ("day", "quarter", "Q"), ("day", "year", "Y"), ("born", None, "Y")],
)
def test_dates_go_by_month_unless_they_span_years(kind, by, period, in_pandas):
    expected = ROWS[by].dt.to_period(in_pandas).astype(str).str.replace("Q", "-Q").value_counts().sort_index()

    assert counts(by, kind=kind, period=period) == list(expected.items())


@each_kind
def test_few_numbers_have_a_group_each_and_many_go_in_tenths(kind):
    rows = ROWS.assign(amount=np.random.default_rng(0).permutation(N_ROWS) + 1)

    assert counts("w", kind=kind) == sorted(ROWS.w.value_counts().items())
    assert counts("amount", rows, kind) == [(f"{low} to {low + 59}", 60) for low in range(1, N_ROWS, 60)]


def test_times_of_day_go_by_the_hour():
    assert counts("at", ROWS[:3].assign(at=["09:59:59", "09:00:00", "23:10:00"])) == [("09:00", 2), ("23:00", 1)]


@each_kind
def test_a_feature_is_read_as_in_training_but_keeps_the_names_of_new_categories(kind):
    tree = trained({"missing": ["-999", "n.k."]})
    rows = ROWS[:4].assign(x=[1, 1, -999, 2], region=["west", "n.k.", "south", "east"])

    assert counts("x", rows, kind, tree) == [(1, 2), (2, 1), (None, 1)]
    assert counts("region", rows, kind, tree) == [("south", 1), ("east", 1), ("west", 1), (None, 1)]


def test_ordered_categories_keep_their_order_and_rows_without_a_target_make_no_group():
    tree = trained(ordered={"region": ["south", "north"]})
    rows = ROWS[:3].assign(region=["north", "south", "west"], y=["bad", "bad", None])

    assert counts("region", rows, tree=tree) == [("south", 1), ("north", 1)]


def test_the_target_divides_the_rows_into_groups_of_one_class():
    bad, good = evaluate_table(TREE, sent(ROWS), by="y").groups

    assert (bad.observed, good.observed, bad.roc_auc, good.ks, good.roc_auc_interval) == (1, 0, None, None, None)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"by": "name"}, InvalidOption, "600 groups, and `by` takes at most 500"),
        ({"by": "regoin"}, UnknownColumn, "Did you mean 'region'"),
        ({"by": "x", "period": "year"}, InvalidOption, "Name a column of dates"),
        ({"period": "year"}, InvalidOption, "Name a column of dates"),
        ({"group": "nobody"}, UnknownColumn, "its `group`"),
        ({"weight_kind": "sampling"}, InvalidOption, "this table has none"),
    ],
)
def test_options_that_do_not_fit_the_table_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        evaluate_table(TREE, sent(ROWS.assign(name=[f"n{row}" for row in range(N_ROWS)])), **options)


@each_kind
@pytest.mark.parametrize("options", [{"group": "customer_no"}, {"cross_validate": True}], ids=["named", "found"])
def test_copies_of_a_customer_do_not_narrow_the_interval(kind, options):
    tree, once = trained(**options), ROWS.assign(customer_no=range(N_ROWS))
    copied = once.loc[once.index.repeat(6)]
    found, ungrouped = (evaluate_table(tree, kind(rows)) for rows in (copied, copied.drop(columns="customer_no")))
    expected = evaluate_table(tree, kind(once))

    assert (found.group, ungrouped.group) == ("customer_no", None)
    assert found.roc_auc_interval == pytest.approx(expected.roc_auc_interval, abs=0.001)
    assert np.ptp(ungrouped.roc_auc_interval) == pytest.approx(np.ptp(found.roc_auc_interval) / 6**0.5, rel=0.03)


@each_kind
def test_a_row_without_a_group_is_a_case_of_its_own(kind):
    rows = ROWS.assign(customer_no=[7, *[None] * (N_ROWS - 1)])

    expected = evaluate_table(TREE, kind(rows)).roc_auc_interval
    assert evaluate_table(TREE, kind(rows), group="customer_no").roc_auc_interval == pytest.approx(expected)


def test_weights_count_rows_only_if_they_are_whole_and_did_in_training():
    def kind_of(tree, rows=ROWS, **options):
        return evaluate_table(tree, sent(rows), **options).weight_kind

    counted, sampled = trained(weight="w"), trained(weight="w", weight_kind="sampling")

    assert [kind_of(TREE), kind_of(counted), kind_of(sampled)] == [None, "frequency", "sampling"]
    assert kind_of(counted, ROWS.assign(w=ROWS.w + 0.5)) == kind_of(counted, weight_kind="sampling") == "sampling"
