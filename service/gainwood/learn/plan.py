"""Options resolved against a table's columns: every check that needs no rows. Importing this compiles nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gainwood.errors import InvalidOption, InvalidValue, Notice, TooLarge, UnknownColumn, did_you_mean
from gainwood.learn.algorithms import ALGORITHMS
from gainwood.learn.labels import index_of, with_levels
from gainwood.learn.options import ForcedSplit, PruningMethod, PruningOptions, TrainingOptions
from gainwood.tables.raw import find_name
from gainwood.tables.spec import Column
from gainwood.tables.values.cells import listed
from gainwood.tree.model import affirmative_class

DEFAULT_MAX_CLASSES = 1_000
DEFAULT_CONFIDENCE = 0.25
DEFAULT_TREE_COUNT = 100
MOST_WHOLE_CLASSES = 20  # A whole-number target with more distinct values is taken for a quantity.
_MOST_PACKED_CLASSES = 2_048
_ROLES = ("target", "weight", "group", "time")  # Of columns that are no features.
_CONSTRAINTS = ("monotonic", "fixed", "increase_only", "decrease_only")
_METHODS_OF: dict[str, tuple[PruningMethod, ...]] = {
    "min_gain": ("min_gain",),
    "alpha": ("cost_complexity", "entropy_loss"),
    "confidence_factor": ("error_based",),
}
_NOT_FOR_FORESTS = {
    ("pruning", *_METHODS_OF): "its trees are not pruned. Limit them with max_depth, max_leaves or min_leaf_count",
    ("metric", "cross_validate"): "it is scored out of bag, without cross-validation",
    (
        "time",
    ): "its out-of-bag scores would mix past and future. Put the column in `ignore`, and evaluate on later rows",
    ("first_split",): "each of its trees finds its own tests. Use a single tree",
    _CONSTRAINTS[1:]: "it gives no counterfactuals",
}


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
    weight, group, time = (names.get(getattr(options, role)) for role in _ROLES[1:])
    _check_roles(options, names, columns)
    _check_forest(options, len(features))
    if options.weight_kind and weight is None:
        raise InvalidOption("`weight_kind` describes `weight`, which is not given. Give both or neither.")
    task, warnings = _task(options, columns[target])
    regression = task == "regression"
    if regression:
        _check_regression(options, columns[target])
    else:
        _check_classes(options, columns[target], min(max_classes, _MOST_PACKED_CLASSES))
    named = {columns[index].name: with_levels(columns[index], options) for index in features}
    _check_constraints(options, named)
    if options.first_split:
        split_feature(options.first_split, list(named.values()), "first_split")
    if not regression:
        _check_positive_class(options, columns[target])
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
    given = [name for name in _METHODS_OF if getattr(options, name) is not None]
    if len(given) > 1:
        raise InvalidOption(f"`{given[0]}` and `{given[1]}` belong to different pruning methods. Give one of them.")
    method = options.pruning or (_METHODS_OF[given[0]][0] if given else None)
    if given and method not in _METHODS_OF[given[0]]:
        raise InvalidOption(
            f"`{given[0]}` has no meaning with pruning={method}. "
            f"Leave it out, or use pruning={_METHODS_OF[given[0]][0]}."
        )
    if regression and method in ("entropy_loss", "error_based"):
        raise InvalidOption(f"pruning={method} needs classes. For regression use cost_complexity or min_gain.")
    return method


def check_cutoff(target: str, n_classes: int, *, has_costs: bool) -> None:
    if n_classes != 2:
        found = f"has {n_classes}" if n_classes else "is a quantity"
        raise InvalidOption(f"`cutoff` needs two classes, but '{target}' {found}. Leave it out.", option="cutoff")
    if has_costs:
        detail = "`cutoff` and `costs` both say which class to predict. Use a cut-off on a tree without costs."
        raise InvalidOption(detail, option="cutoff")


def split_feature(split: ForcedSplit, features: Sequence[Column], option: str) -> int:
    """The place of the split's column among these, if the split suits it."""
    names = [column.name for column in features]
    if (name := find_name(split.feature, names)) is None:
        advice = did_you_mean(split.feature, names) or f" The features are {listed(names, most=20)}."
        detail = f"`{option}` names '{split.feature}', which is not a feature.{advice}"
        raise UnknownColumn(detail, column=split.feature, option=option)
    column = features[names.index(name)]
    if split.groups and not column.is_categorical:
        detail = f"Column '{name}' is {column.type}, so `{option}` takes a `threshold`, and no `groups`."
        raise InvalidOption(detail, column=name, option=option)
    if split.threshold is not None and column.is_categorical and not column.levels:
        detail = f"The categories of '{name}' have no order, so `{option}` takes `groups`, and no `threshold`."
        raise InvalidOption(detail, column=name, option=option)
    return names.index(name)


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
    for option in (*_ROLES, "features", "ignore", "ordered", *_CONSTRAINTS):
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
    roles = {getattr(options, role): role for role in _ROLES}
    for name, role in roles.items():
        if name in named and (option == "features" or role in ("target", "weight")):
            raise InvalidOption(f"'{name}' is the {role}. Take it out of `{option}`.")
    used = set(named) if option == "features" else names.keys() - {*named, *roles}
    return tuple(index for name, index in names.items() if name in used)


def _check_roles(options: TrainingOptions, names: dict[str, int], columns: Sequence[Column]) -> None:
    roles: dict[str, str] = {}
    for role in _ROLES:
        if (name := getattr(options, role)) is None:
            continue
        if roles.setdefault(name, role) != role:
            raise InvalidOption(f"'{name}' cannot be both `{roles[name]}` and `{role}`. Name another column.")
        found = columns[names[name]].type
        if role == "weight" and found != "numeric":
            raise InvalidValue(f"The weight column '{name}' is {found}. Weights must be numbers.", column=name)
        if role == "time" and found == "categorical":
            raise InvalidValue(f"The time column '{name}' is categorical. It must hold dates or numbers.", column=name)


def _check_forest(options: TrainingOptions, n_features: int) -> None:
    if options.algorithm != "forest":
        for option in ("tree_count", "features_per_split"):
            if getattr(options, option):
                raise InvalidOption(
                    f"`{option}` is for a forest. Leave it out, or use algorithm=forest.", option=option
                )
        return
    for names, reason in _NOT_FOR_FORESTS.items():
        for option in names:
            value = getattr(options, option)
            if value is not False and value not in (None, []) and (option, value) != ("pruning", "none"):
                raise InvalidOption(f"Leave out `{option}`. It has no meaning for a forest: {reason}.", option=option)
    if (options.features_per_split or 0) > n_features:
        raise InvalidOption(
            f"`features_per_split` is {options.features_per_split}, but the features number {n_features}. Lower it.",
            option="features_per_split",
        )


def _task(options: TrainingOptions, target: Column) -> tuple[str, tuple[Notice, ...]]:
    if target.distinct_count == 0:
        raise InvalidValue(f"The target '{target.name}' has no values. Send labelled rows.", column=target.name)
    if options.task:
        return options.task, ()
    if options.criterion == "squared_error":
        return "regression", ()
    if target.type != "numeric" or _needing_classes(options):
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


def _needing_classes(options: TrainingOptions) -> str | None:
    """An option that has a meaning only for classes."""
    needs = {
        f"algorithm={options.algorithm}": options.algorithm in ("id3", "c4.5"),
        f"criterion={options.criterion}": options.criterion in ("gini", "entropy"),
        f"pruning={options.pruning}": options.pruning in ("entropy_loss", "error_based"),
        "`costs`": options.costs is not None,
        "`cutoff`": options.cutoff is not None,
        "`positive_class`": options.positive_class is not None,
        "`metric`": options.metric is not None,
        "`confidence_factor`": options.confidence_factor is not None,
    }
    return next((option for option, given in needs.items() if given), None)


def _check_regression(options: TrainingOptions, target: Column) -> None:
    if option := _needing_classes(options):
        raise InvalidOption(f"{option} needs classes, but the task is regression. Leave one of the two out.")
    if target.type != "numeric":
        raise InvalidOption(
            f"Regression needs a numeric target, but '{target.name}' is {target.type}. Use task=classification.",
            column=target.name,
        )
    check_target_range(target)


def check_target_range(target: Column) -> None:
    if (target.maximum or 0.0) / 2 - (target.minimum or 0.0) / 2 > 1e140:
        raise InvalidValue(
            f"The target '{target.name}' runs from {target.minimum} to {target.maximum}, so its variance would "
            "overflow. Scale it down.",
            column=target.name,
        )


def _check_classes(options: TrainingOptions, target: Column, max_classes: int) -> None:
    if options.criterion == "squared_error":
        raise InvalidOption("criterion=squared_error is for regression. For classes use gini or entropy.")
    if target.distinct_count is None or target.distinct_count > max_classes:
        raise TooLarge(
            f"The target '{target.name}' has more than {max_classes:,} classes. "
            "Check that it is the right column; for a quantity use CART with task=regression.",
            column=target.name,
        )
    if options.cutoff is not None:
        check_cutoff(target.name, target.distinct_count, has_costs=options.costs is not None)
    for option in ("monotonic", "positive_class"):
        if getattr(options, option) not in (None, {}) and target.distinct_count > 2:
            raise InvalidOption(
                f"`{option}` needs two classes{' or regression' * (option == 'monotonic')}, but '{target.name}' has "
                f"{target.distinct_count} classes. Leave it out."
            )


def _check_positive_class(options: TrainingOptions, target: Column) -> None:
    classes = target.categories or [target.class_label(value or 0.0) for value in (target.minimum, target.maximum)]
    if options.positive_class is not None:
        index_of(options.positive_class, classes, "positive_class", target.name)
    elif options.monotonic and target.distinct_count == 2 and affirmative_class(classes) is None:
        raise InvalidOption(
            f"`monotonic` could mean the chance of '{classes[0]}' or of '{classes[1]}'. Name one as `positive_class`.",
            option="positive_class",
        )


def _check_constraints(options: TrainingOptions, features: dict[str, Column]) -> None:
    for option in ("criterion", "monotonic"):
        if getattr(options, option) and options.algorithm in ("id3", "c4.5"):
            raise InvalidOption(f"`{option}` is for CART. Leave it out, or use algorithm=cart.")
    limited: dict[str, str] = {}
    for option in (*_CONSTRAINTS, "ordered"):
        for name in getattr(options, option) or ():
            if name not in features:
                raise InvalidOption(f"`{option}` names '{name}', which is not a feature. Leave it out.", column=name)
            if option == "monotonic" and features[name].is_categorical and not features[name].levels:
                raise InvalidOption(
                    f"`monotonic` needs an order, but '{name}' is categorical. Give it in `ordered`.", column=name
                )
            if features[name].is_categorical and option.endswith("_only"):
                raise InvalidOption(
                    f"`{option}` needs numbers or dates, but '{name}' is categorical. Leave it out.", column=name
                )
            if option not in ("monotonic", "ordered") and limited.setdefault(name, option) != option:
                raise InvalidOption(f"'{name}' is in both `{limited[name]}` and `{option}`. Keep one.", column=name)
