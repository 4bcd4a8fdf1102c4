"""Options resolved against a table's columns, with their defaults. Importing this compiles nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gainwood.errors import InvalidOption, InvalidValue, Notice, UnknownColumn, did_you_mean
from gainwood.learn.algorithms import ALGORITHMS
from gainwood.learn.checks import (
    CONSTRAINTS,
    METHODS_OF,
    ROLES,
    check_classes,
    check_constraints,
    check_forest,
    check_positive_class,
    check_regression,
    check_roles,
    needing_classes,
    split_feature,
)
from gainwood.learn.labels import with_levels
from gainwood.learn.options import PruningMethod, PruningOptions, TrainingOptions
from gainwood.tables.raw import find_name
from gainwood.tables.spec import Column

DEFAULT_MAX_CLASSES = 1_000
DEFAULT_CONFIDENCE = 0.25
DEFAULT_TREE_COUNT = 100
MOST_WHOLE_CLASSES = 20  # A whole-number target with more distinct values is taken for a quantity.


@dataclass(frozen=True)
class Plan:
    """`options` has its defaults filled in, but for those that `auto` is to choose."""

    options: TrainingOptions
    columns: tuple[Column, ...]  # The whole table's.
    target: int
    weight: int | None
    group: int | None
    time: int | None
    features: tuple[int, ...]
    warnings: tuple[Notice, ...]

    @property
    def algorithm(self) -> str:
        return self.options.algorithm

    @property
    def task(self) -> Literal["classification", "regression"]:
        return self.options.task or "classification"

    @property
    def parameters(self) -> dict[str, Any]:
        return parameters_of(self.options)


def parameters_of(options: PruningOptions) -> dict[str, Any]:
    return options.model_dump(exclude_none=True, exclude={"target", "algorithm", "task"})


def make_plan(options: TrainingOptions, columns: Sequence[Column], *, max_classes: int = DEFAULT_MAX_CLASSES) -> Plan:
    names = {column.name: index for index, column in enumerate(columns)}
    options = _spelt_as_in(names, options)
    target, features = names[options.target], _features(options, names)
    weight, group, time = (names.get(getattr(options, role)) for role in ROLES[1:])
    check_roles(options, names, columns)
    check_forest(options, len(features))
    if options.weight_kind and weight is None:
        raise InvalidOption("`weight_kind` describes `weight`, which is not given. Give both or neither.")
    task, warnings = _task(options, columns[target])
    regression = task == "regression"
    if regression:
        check_regression(options, columns[target])
    else:
        check_classes(options, columns[target], max_classes)
    named = {columns[index].name: with_levels(columns[index], options) for index in features}
    check_constraints(options, named)
    if options.first_split:
        split_feature(options.first_split, list(named.values()), "first_split")
    if not regression:
        check_positive_class(options, columns[target])
    resolved = {"task": task, "pruning": pruning_method(options, regression=regression)}
    if weight is not None:
        resolved["weight_kind"] = options.weight_kind or "frequency"
    options = options.model_copy(update=resolved)
    if options.algorithm != "auto":
        options = with_defaults(options)
    return Plan(options, tuple(columns), target, weight, group, time, features, warnings)


def with_defaults(options: TrainingOptions) -> TrainingOptions:
    """Fill in what the named algorithm does unless told otherwise."""
    forest = options.algorithm == "forest"
    choices = ALGORITHMS["cart" if forest else options.algorithm]
    defaults: dict[str, Any] = {"pruning": options.pruning or choices.pruning, "min_leaf_count": choices.min_leaf_count}
    if forest:
        defaults |= {"pruning": None, "tree_count": DEFAULT_TREE_COUNT}
    if forest or options.algorithm == "cart":  # The others have no choice of criterion.
        defaults["criterion"] = "squared_error" if options.task == "regression" else choices.criterion
    if defaults["pruning"] == "error_based":
        defaults["confidence_factor"] = DEFAULT_CONFIDENCE
    return options.model_copy(
        update={name: value for name, value in defaults.items() if getattr(options, name) is None}
    )


def pruning_method(options: PruningOptions, *, regression: bool) -> PruningMethod | None:
    """The method that is named, or that the one parameter given selects."""
    given = [name for name in METHODS_OF if getattr(options, name) is not None]
    if len(given) > 1:
        raise InvalidOption(f"`{given[0]}` and `{given[1]}` belong to different pruning methods. Give one of them.")
    method = options.pruning or (METHODS_OF[given[0]][0] if given else None)
    if given and method not in METHODS_OF[given[0]]:
        raise InvalidOption(
            f"`{given[0]}` has no meaning with pruning={method}. "
            f"Leave it out, or use pruning={METHODS_OF[given[0]][0]}."
        )
    if regression and method in ("entropy_loss", "error_based"):
        raise InvalidOption(f"pruning={method} needs classes. For regression use cost_complexity or min_gain.")
    return method


def memory_needed(plan: Plan, n_rows: int) -> int:
    """About the most bytes that training takes, with the table itself but without the finished tree."""
    table = sum(4 if column.is_categorical else 8 for column in plan.columns)
    features = [plan.columns[index] for index in plan.features]
    lists = sum(1 if (column.distinct_count or n_rows) < 256 else 8 for column in features)
    n_bins = sum(len(column.categories) or 256 for column in features)
    width = 2 if plan.task == "regression" else plan.columns[plan.target].distinct_count or 2
    if plan.algorithm == "forest":  # The lists once more, and each row's draws, votes and answers out of bag.
        lists += lists + 2 * (plan.options.tree_count or 0) + 4 * 8 * width
    return n_rows * (table + lists + 64) + 2 * 8 * n_bins * width


def _spelt_as_in(names: dict[str, int], options: TrainingOptions) -> TrainingOptions:
    """The options with each column named as the table names it."""

    def spelt(option: str, name: str) -> str:
        if (found := find_name(name, names)) is not None:
            return found
        known = f" Its columns are {', '.join(list(names)[:20])}{'…' * (len(names) > 20)}."
        advice = did_you_mean(name, names) or known
        raise UnknownColumn(f"`{option}` names '{name}', which the table does not have.{advice}", column=name)

    spellings: dict[str, Any] = {}
    for option in (*ROLES, "features", "ignore", "ordered", *CONSTRAINTS):
        match getattr(options, option):
            case str(name):
                spellings[option] = spelt(option, name)
            case list(several):
                spellings[option] = [spelt(option, name) for name in several]
            case dict(by_name):
                spellings[option] = {spelt(option, name): value for name, value in by_name.items()}
    if split := options.first_split:
        spellings["first_split"] = split.model_copy(update={"feature": spelt("first_split", split.feature)})
    return options.model_copy(update=spellings)


def _features(options: TrainingOptions, names: dict[str, int]) -> tuple[int, ...]:
    if options.features is not None and options.ignore is not None:
        raise InvalidOption("`features` and `ignore` both choose columns. Give one of them.")
    if options.features == []:
        raise InvalidOption("`features` is empty. Name some columns, or leave it out to use all.", option="features")
    option, named = ("ignore", options.ignore or []) if options.features is None else ("features", options.features)
    roles = {getattr(options, role): role for role in ROLES}
    for name, role in roles.items():
        if name in named and (option == "features" or role in ("target", "weight")):
            raise InvalidOption(f"'{name}' is the {role}. Take it out of `{option}`.")
    used = set(named) if option == "features" else names.keys() - {*named, *roles}
    return tuple(index for name, index in names.items() if name in used)


def _task(options: TrainingOptions, target: Column) -> tuple[str, tuple[Notice, ...]]:
    if target.distinct_count == 0:
        raise InvalidValue(f"The target '{target.name}' has no values. Send labelled rows.", column=target.name)
    if options.task:
        return options.task, ()
    if options.criterion == "squared_error":
        return "regression", ()
    if target.type != "numeric" or needing_classes(options):
        return "classification", ()
    if not target.whole:
        return "regression", ()
    if (target.distinct_count or MOST_WHOLE_CLASSES + 1) <= MOST_WHOLE_CLASSES:
        return "classification", ()
    detail = (
        f"The target '{target.name}' has over {MOST_WHOLE_CLASSES} distinct whole numbers, so it is taken for a "
        "quantity. Send task=classification if they are classes."
    )
    return "regression", (Notice("regression_assumed", detail, target.name),)
