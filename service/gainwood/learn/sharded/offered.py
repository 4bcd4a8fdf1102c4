"""What is not offered for a table that is larger than memory. Importing this compiles nothing."""

from gainwood.errors import InvalidOption
from gainwood.learn.plan import Plan

_OR_FIT = "train on a sample, or raise GAINWOOD_TRAINING_MEMORY_BYTES until the table fits"


def require_offered(plan: Plan) -> None:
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
