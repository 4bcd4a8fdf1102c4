"""Whether a training holds its table in memory, or reads it a shard at a time. Importing this compiles nothing."""

from gainwood.errors import InvalidOption, NotEnoughMemory
from gainwood.learn.plan import Plan, memory_needed
from gainwood.learn.sharded.offered import as_offered, may_branch_on_unlisted
from gainwood.tables.sources.source import bytes_to_list, working_bytes

# A training that passes its limit fails, so one that might is done in parts. Folds take up to 180 bytes for a row.
_MARGIN, _MARGIN_FOR_A_ROW = 1.25, 200
_BYTES_FOR_A_BRANCH = 2048  # C4.5's peak, with up to 10 classes.


def needs_shards(plan: Plan, n_rows: int, memory_bytes: int) -> bool:
    """Raises if it does, and the plan cannot be carried out that way."""
    needed = memory_needed(plan, n_rows) + bytes_to_list(plan.columns, n_rows)
    needed += _BYTES_FOR_A_BRANCH * n_rows * may_branch_on_unlisted(plan)
    if _MARGIN * needed + _MARGIN_FOR_A_ROW * n_rows <= working_bytes(memory_bytes):
        return False
    try:
        as_offered(plan)
    except InvalidOption as error:
        if needed <= memory_bytes:  # It may fit, and there is no other way.
            return False
        sizes = f"It needs about {needed / 2**20:,.1f} MiB, and a training may take {memory_bytes / 2**20:,.1f} MiB."
        raise NotEnoughMemory(f"{error.detail} {sizes}", **error.facts, needed_bytes=needed) from None
    return True
