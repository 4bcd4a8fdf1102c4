"""Options are resolved, or refused, before any row is read."""

import numpy as np
import pytest
from pydantic import ValidationError

from gainwood.errors import GainwoodError, InvalidOption, InvalidValue, TooLarge, UnknownColumn
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import make_plan
from tests.learn import samples

ROWS = np.arange(21)
COLUMNS = samples.from_arrays(
    income=ROWS / 2,
    colour=ROWS % 3,
    grade=ROWS % 20 * 1.0,
    count=ROWS * 1.0,
    empty=ROWS * np.nan,
    y=ROWS % 2,
).columns


def plan(target="y", algorithm="cart", **options):
    return make_plan(TrainingOptions(target=target, algorithm=algorithm, **options), COLUMNS)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"algorithm": "id3"}, {"pruning": "none"}),
        ({"algorithm": "c4.5"}, {"pruning": "error_based", "confidence_factor": 0.25, "min_leaf_count": 2}),
        ({}, {"pruning": "cost_complexity", "criterion": "gini"}),
        ({"target": "income"}, {"pruning": "cost_complexity", "criterion": "squared_error"}),
        ({"algorithm": "id3", "alpha": 0}, {"pruning": "cost_complexity", "alpha": 0}),
        ({"algorithm": "id3", "min_gain": 0}, {"pruning": "min_gain", "min_gain": 0}),
        ({"algorithm": "id3", "confidence_factor": 0.1}, {"pruning": "error_based", "confidence_factor": 0.1}),
        ({"algorithm": "id3", "weight": "count"}, {"pruning": "none", "weight": "count", "weight_kind": "frequency"}),
    ],
    ids=str,
)
def test_defaults_are_the_contracts(options, expected):
    assert plan(**options).parameters == expected | {"seed": 0}


@pytest.mark.parametrize(
    ("options", "task", "warnings"),
    [
        ({"target": "colour"}, "classification", []),
        ({"target": "income"}, "regression", []),
        ({"target": "grade"}, "classification", []),
        ({"target": "count"}, "regression", ["regression_assumed"]),
        ({"target": "count", "task": "regression"}, "regression", []),
        ({"target": "count", "algorithm": "c4.5"}, "classification", []),
        ({"target": "count", "costs": "balanced"}, "classification", []),
        ({"target": "income", "criterion": "entropy"}, "classification", []),
        ({"target": "grade", "criterion": "squared_error"}, "regression", []),
    ],
    ids=str,
)
def test_the_task_is_inferred(options, task, warnings):
    found = plan(**options)

    assert (found.task, [warning.code for warning in found.warnings]) == (task, warnings)


def test_features_keep_the_tables_order_and_leave_out_the_target_and_the_weight():
    assert plan(features=["grade", "income", "grade"]).features == (0, 2)
    assert plan(ignore=["colour"], weight="count").features == (0, 2, 4)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"target": "incom"}, UnknownColumn, "`target` names 'incom'.*Did you mean 'income'"),
        ({"weight": "zzz"}, UnknownColumn, "`weight` names 'zzz'.*Its columns are income, colour"),
        ({"features": ["color"]}, UnknownColumn, "Did you mean 'colour'"),
        ({"ignore": ["color"]}, UnknownColumn, "`ignore`"),
        ({"fixed": ["color"]}, UnknownColumn, "`fixed`"),
        ({"monotonic": {"incom": "increasing"}}, UnknownColumn, "`monotonic`"),
        ({"monotonic": {"income": "increasing"}, "ignore": ["income"]}, GainwoodError, "'income'.*feature"),
        ({"features": ["income"], "ignore": ["grade"]}, InvalidOption, "`features` and `ignore`"),
        ({"features": []}, InvalidOption, "`features` is empty"),
        ({"features": ["y"]}, InvalidOption, "'y' is the target"),
        ({"features": ["count"], "weight": "count"}, InvalidOption, "'count' is the weight"),
        ({"target": "count", "weight": "count"}, InvalidOption, "both `target` and `weight`"),
        ({"weight": "colour"}, InvalidValue, "'colour' is categorical"),
        ({"weight_kind": "sampling"}, InvalidOption, "`weight_kind`"),
        ({"target": "empty"}, InvalidValue, "'empty' has no values"),
        ({"task": "regression"}, InvalidOption, "numeric target"),
        ({"target": "income", "task": "regression", "algorithm": "id3"}, InvalidOption, "algorithm=id3 needs classes"),
        ({"target": "income", "task": "regression", "costs": "balanced"}, InvalidOption, "`costs` needs classes"),
        ({"target": "income", "task": "regression", "pruning": "entropy_loss"}, InvalidOption, "needs classes"),
        ({"task": "classification", "criterion": "squared_error"}, InvalidOption, "is for regression"),
        ({"algorithm": "c4.5", "criterion": "gini"}, InvalidOption, "`criterion` is for CART"),
        ({"algorithm": "id3", "monotonic": {"income": "increasing"}}, InvalidOption, "`monotonic` is for CART"),
        ({"monotonic": {"colour": "increasing"}}, InvalidOption, "'colour' is categorical"),
        ({"target": "colour", "monotonic": {"income": "increasing"}}, InvalidOption, "has 3 classes"),
        ({"increase_only": ["colour"]}, InvalidOption, "'colour' is categorical"),
        ({"fixed": ["income"], "decrease_only": ["income"]}, InvalidOption, "both `fixed` and `decrease_only`"),
        ({"alpha": 0.1, "min_gain": 0.1}, InvalidOption, "different pruning methods"),
        ({"alpha": 0.1, "pruning": "none"}, InvalidOption, "`alpha` has no meaning with pruning=none"),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_wrong_option_is_refused_by_name(options, error, message):
    with pytest.raises(error, match=message):
        plan(**options)


def test_too_many_classes_are_refused():
    options = TrainingOptions(target="colour")

    assert make_plan(options, COLUMNS, max_classes=3).task == "classification"
    with pytest.raises(TooLarge, match="more than 2 classes"):
        make_plan(options, COLUMNS, max_classes=2)


@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 0},
        {"max_leaves": 0},
        {"min_leaf_count": 0},
        {"alpha": -1},
        {"alpha": float("nan")},
        {"min_gain": float("inf")},
        {"confidence_factor": 1},
        {"costs": {"a": {"b": -1}}},
        {"max_dept": 3},
    ],
    ids=str,
)
def test_an_option_out_of_range_is_refused(options):
    with pytest.raises(ValidationError, match=next(iter(options))):
        plan(**options)
