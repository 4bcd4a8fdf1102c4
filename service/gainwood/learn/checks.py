"""What options must meet, given a table's columns. No check needs rows, and importing this compiles nothing."""

from collections.abc import Sequence

from gainwood.errors import InvalidOption, InvalidValue, TooLarge, UnknownColumn, did_you_mean
from gainwood.learn.labels import index_of
from gainwood.learn.options import ForcedSplit, PruningMethod, TrainingOptions
from gainwood.tables.raw import find_name
from gainwood.tables.spec import Column
from gainwood.tables.values.cells import listed
from gainwood.tree.model import affirmative_class

_MOST_PACKED_CLASSES = 2_048
ROLES = ("target", "weight", "group", "time")  # Of columns that are no features.
CONSTRAINTS = ("monotonic", "fixed", "increase_only", "decrease_only")
METHODS_OF: dict[str, tuple[PruningMethod, ...]] = {
    "min_gain": ("min_gain",),
    "alpha": ("cost_complexity", "entropy_loss"),
    "confidence_factor": ("error_based",),
}
_NOT_FOR_FORESTS = {
    ("pruning", *METHODS_OF): "its trees are not pruned. Limit them with max_depth, max_leaves or min_leaf_count",
    ("metric", "cross_validate"): "it is scored out of bag, without cross-validation",
    (
        "time",
    ): "its out-of-bag scores would mix past and future. Put the column in `ignore`, and evaluate on later rows",
    ("first_split",): "each of its trees finds its own tests. Use a single tree",
    CONSTRAINTS[1:]: "it gives no counterfactuals",
}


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


def check_roles(options: TrainingOptions, names: dict[str, int], columns: Sequence[Column]) -> None:
    roles: dict[str, str] = {}
    for role in ROLES:
        if (name := getattr(options, role)) is None:
            continue
        if roles.setdefault(name, role) != role:
            raise InvalidOption(f"'{name}' cannot be both `{roles[name]}` and `{role}`. Name another column.")
        found = columns[names[name]].type
        if role == "weight" and found != "numeric":
            raise InvalidValue(f"The weight column '{name}' is {found}. Weights must be numbers.", column=name)
        if role == "time" and found == "categorical":
            raise InvalidValue(f"The time column '{name}' is categorical. It must hold dates or numbers.", column=name)


def check_forest(options: TrainingOptions, n_features: int) -> None:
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


def needing_classes(options: TrainingOptions) -> str | None:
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


def check_regression(options: TrainingOptions, target: Column) -> None:
    if option := needing_classes(options):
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


def check_classes(options: TrainingOptions, target: Column, max_classes: int) -> None:
    max_classes = min(max_classes, _MOST_PACKED_CLASSES)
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


def check_positive_class(options: TrainingOptions, target: Column) -> None:
    classes = target.categories or [target.class_label(value or 0.0) for value in (target.minimum, target.maximum)]
    if options.positive_class is not None:
        index_of(options.positive_class, classes, "positive_class", target.name)
    elif options.monotonic and target.distinct_count == 2 and affirmative_class(classes) is None:
        raise InvalidOption(
            f"`monotonic` could mean the chance of '{classes[0]}' or of '{classes[1]}'. Name one as `positive_class`.",
            option="positive_class",
        )


def check_constraints(options: TrainingOptions, features: dict[str, Column]) -> None:
    for option in ("criterion", "monotonic"):
        if getattr(options, option) and options.algorithm in ("id3", "c4.5"):
            raise InvalidOption(f"`{option}` is for CART. Leave it out, or use algorithm=cart.")
    limited: dict[str, str] = {}
    for option in (*CONSTRAINTS, "ordered"):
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
