"""What is not offered for a table that is larger than memory. Importing this compiles nothing."""

from dataclasses import replace

from gainwood.errors import InvalidOption, Notice
from gainwood.learn.checks import CONSTRAINTS
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import Plan
from gainwood.tables.shards import is_unlisted

_OR_FIT = "train on a sample, or raise GAINWOOD_TRAINING_MEMORY_BYTES until the table fits"


def as_offered(plan: Plan) -> tuple[Plan, list[Notice]]:
    """Without the unlisted features that `auto` may leave out. Raises if the plan needs more than that."""
    if plan.algorithm in ("c4.5", "forest"):
        raise InvalidOption(
            f"algorithm={plan.algorithm} needs the whole table in memory, and this one is too large. "
            f"Use auto, cart or id3, or else {_OR_FIT}.",
            option="algorithm",
        )
    if plan.options.time is not None:
        raise InvalidOption(
            "Folds by `time` need the whole table in memory, and this one is too large. Put the column in `ignore` "
            f"and evaluate the tree on later rows, or else {_OR_FIT}.",
            option="time",
        )
    unlisted = _unlisted_features(plan)
    is_all = len(unlisted) == len(plan.features)
    for name in unlisted:
        option = _option_naming(name, plan.options)
        if option or plan.algorithm != "auto" or is_all:
            way_out = f"Take it out of `{option}`" if option else "Put it in `ignore`"
            raise InvalidOption(
                f"Column '{name}' has so many different values that splitting on it needs the whole table in memory. "
                f"{'Give the tree another feature instead' if is_all else way_out}, or else {_OR_FIT}.",
                column=name,
            )
    detail = "Column '{}' has too many different values to list, like an ID. It was left out."
    features = tuple(at for at in plan.features if not is_unlisted(plan.columns[at]))
    return replace(plan, features=features), [Notice("id_column", detail.format(name), name) for name in unlisted]


def may_branch_on_unlisted(plan: Plan) -> bool:
    """Whether, in memory, the tree may get a branch for each value of an unlisted column."""
    unlisted = _unlisted_features(plan)
    if plan.algorithm == "auto":
        return any(_option_naming(name, plan.options) for name in unlisted)
    return bool(unlisted) and plan.algorithm in ("id3", "c4.5")


def _unlisted_features(plan: Plan) -> list[str]:
    return [plan.columns[at].name for at in plan.features if is_unlisted(plan.columns[at])]


def _option_naming(name: str, options: TrainingOptions) -> str | None:
    if options.first_split and options.first_split.feature == name:
        return "first_split"
    return next(
        (each for each in ("ordered", *CONSTRAINTS, "features") if name in (getattr(options, each) or ())), None
    )
