"""Whether an alias's callers could go on as they are, if it moved from one tree to another."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from gainwood.store.promotion.absent_columns import LastAbsent, recent
from gainwood.tables.raw import find_name
from gainwood.tables.spec import Column, label_order
from gainwood.tables.values.cells import listed
from gainwood.tables.values.codes import loose_key

if TYPE_CHECKING:
    from gainwood.tree.model import Model

_MOST_NAMED = 10
_DATE_ORDERS = {True: "day first", False: "month first", None: "none"}


def differences(old: "Model", new: "Model", absent: LastAbsent | None) -> list[str]:
    """Each completes the words "the new tree"."""
    found = [*_of_answers(old, new), *_of_required_columns(old, new, recent(absent, time.time()))]
    old_columns = {column.name: column for column in old.columns}
    tested_by_both = set(old.required_columns) & set(new.required_columns)
    for column in new.columns:  # Also those that it does not test: a cell that it cannot read is refused all the same.
        if (name := find_name(column.name, old_columns)) is not None:
            found += _of_column(old_columns[name], column, name in tested_by_both)
    return found


def _of_answers(old: "Model", new: "Model") -> Iterator[str]:
    was, target = old.about.target, new.about.target
    if find_name(target.name, [was.name]) is None:
        yield f"has the target {target.name!r} in place of {was.name!r}"
    if list(map(label_order, old.classes)) != list(map(label_order, new.classes)):
        old_classes, classes = (listed(tree.classes, most=_MOST_NAMED) or "numbers" for tree in (old, new))
        yield f"predicts {classes} in place of {old_classes}"
    elif not new.classes and was.unit != target.unit:
        yield f"predicts in the unit {_quoted(target.unit)} in place of {_quoted(was.unit)}"
    if old.required_columns and not new.required_columns:
        yield "has only one leaf, so it gives every row the same answer"


def _of_required_columns(old: "Model", new: "Model", absent: LastAbsent) -> Iterator[str]:
    known, required_before = [column.name for column in old.columns], set(old.required_columns)
    if unknown := [name for name in new.required_columns if name not in known]:
        yield f"needs columns that the old one did not know: {listed(unknown, most=_MOST_NAMED)}"
    if left_out := [name for name in new.required_columns if name in absent and name not in required_before]:
        last = datetime.fromtimestamp(max(absent[name] for name in left_out), UTC)
        names = listed(left_out, most=_MOST_NAMED)
        yield f"needs columns that callers have been leaving out, last at {last:%Y-%m-%d %H:%M} UTC: {names}"


def _of_column(old: Column, new: Column, tested_by_both: bool) -> Iterator[str]:
    if old.is_void or new.is_void:
        return
    was, reading = _reading(old), _reading(new)
    for aspect in ["type"] if was["type"] != reading["type"] else reading:
        if was[aspect] != reading[aspect]:
            yield f"reads {new.name!r} with the {aspect} {reading[aspect]} in place of {was[aspect]}"
    comparable = tested_by_both and old.categories and new.categories
    if comparable and set(map(loose_key, old.categories)).isdisjoint(map(loose_key, new.categories)):
        yield f"knows none of the old categories of {new.name!r}"


def _reading(column: Column) -> dict[str, str]:
    """All that settles what a cell of the column means, in words."""
    reading = {
        "type": "time of day" if column.time_only else column.type,
        "missing markers": listed(column.missing_markers, most=len(column.missing_markers)) or "none",
    }
    if column.type == "numeric":
        reading |= {"decimal mark": _quoted(column.decimal), "unit": _quoted(column.unit)}
    if column.type == "datetime":
        reading |= {"date order": _DATE_ORDERS[column.day_first], "date format": _quoted(column.date_format)}
    return reading


def _quoted(text: str | None) -> str:
    return repr(text) if text else "none"
