"""Whether a training holds its table in memory, or reads it a shard at a time. Importing this compiles nothing."""

from dataclasses import replace

from gainwood.errors import InvalidOption, NotEnoughMemory, Notice
from gainwood.learn.checks import CONSTRAINTS, ROLES
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import Plan, memory_needed
from gainwood.learn.sharded.offered import require_offered
from gainwood.tables.raw import find_name
from gainwood.tables.sources.source import is_unlisted, working_bytes

# A training that passes its limit fails, so one that might is done in parts. Folds take up to 180 bytes for a row.
_MARGIN, _MARGIN_FOR_A_ROW = 1.25, 200


def needs_shards(plan: Plan, n_rows: int, memory_bytes: int) -> bool:
    """Raises if it does, and the plan cannot be carried out that way."""
    needed = memory_needed(plan, n_rows)
    if _MARGIN * needed + _MARGIN_FOR_A_ROW * n_rows <= working_bytes(memory_bytes):
        return False
    try:
        _require_listed(plan)
        require_offered(replace(plan, features=tuple(at for at in plan.features if not is_unlisted(plan.columns[at]))))
    except InvalidOption as error:
        if needed <= memory_bytes:  # It may fit, and there is no other way.
            return False
        sizes = f"It needs about {needed / 2**20:,.1f} MiB, and a training may take {memory_bytes / 2**20:,.1f} MiB."
        raise NotEnoughMemory(f"{error.detail} {sizes}", **error.facts, needed_bytes=needed) from None
    return True


def _require_listed(plan: Plan) -> None:
    options = plan.options
    named = {getattr(options, role) for role in ROLES} | {options.first_split and options.first_split.feature}
    named |= {name for option in ("features", "ordered", *CONSTRAINTS) for name in getattr(options, option) or ()}
    for column in plan.columns:
        if column.name in named and is_unlisted(column):
            raise InvalidOption(
                f"Column '{column.name}' has so many different values that it needs the whole table in memory. "
                "Leave it out, or raise the setting training_memory_bytes until the table fits.",
                column=column.name,
            )


def without_unlisted(options: TrainingOptions, plan: Plan) -> tuple[TrainingOptions, list[Notice]]:
    """The options for a table that lacks its unlisted columns, and a warning for each feature among those."""
    unlisted = {at: column.name for at, column in enumerate(plan.columns) if is_unlisted(column)}
    if options.ignore:
        names = [column.name for column in plan.columns]
        ignore = [name for name in options.ignore if find_name(name, names) not in unlisted.values()]
        options = options.model_copy(update={"ignore": ignore})
    detail = "Column '{}' has too many different values to list, like an ID. It was left out."
    return options, [
        Notice("id_column", detail.format(unlisted[at]), unlisted[at]) for at in plan.features if at in unlisted
    ]
