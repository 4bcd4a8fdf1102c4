"""Scoring a table that does not fit in memory, with the figures that it would have there.

Rows that end in the same leaf and agree in all else that a figure asks about are merged, a shard at a time. One of
them stays, with the weight of all. The usual evaluation is then made of those that stayed.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gainwood.errors import GainwoodError, NotEnoughMemory, Notice
from gainwood.evaluate.labelled import dividing_columns, score_table
from gainwood.evaluate.moments import Merged, Moments
from gainwood.evaluate.scored import Scored
from gainwood.evaluate.scores import evaluation_of
from gainwood.evaluate.subgroups import Period
from gainwood.evaluate.types import Evaluation
from gainwood.kernels import Longs
from gainwood.tables.encode.either import column_named
from gainwood.tables.encode.stored import recode
from gainwood.tables.spec import MISSING, Column
from gainwood.tables.table import Table
from gainwood.tree.model import Tree
from gainwood.tree.predict import DOUBTS, MOST_ROWS_NAMED, Predictions

_BYTES_OF_A_ROW = 600  # Beside its cells: its keys and its moments, in the copies that merging makes.
_ORDER_OF_WARNINGS = ("rows_without_target", "unseen_class")
_LEADING_COUNT = re.compile(r"^[\d,]+( of [\d,]+)? rows")
_FIRST_ROW = re.compile(r"in row \d+( and \d+ more)?(?=, where the tree tests it\.$)")


def evaluate_parts(
    tree: Tree,
    parts: Iterable[Table],
    memory_bytes: int,
    *,
    by: str | None = None,
    period: Period | None = None,
    allow_absent: bool = False,
    **given: Any,
) -> Evaluation:
    """As `evaluate_table` of the parts' rows together. They have the same columns."""

    def score(table: Table, *, is_part: bool) -> Scored:
        rows = recode(table, tree.columns, tree.required_columns, allow_absent)
        return score_table(tree, table, rows=rows, is_part=is_part, **given)

    kept, warnings, n_rows, is_sampling = None, dict[tuple[str, str | None], Notice](), 0, False
    for part in parts:
        try:
            scored = score(part, is_part=True)
        except GainwoodError as error:
            raise _counted_from(error, n_rows) from None
        by = by and column_named(part, by, "by")
        rows = _Rows.of(scored, part, by, n_rows).merged()
        kept = (kept + rows).merged() if kept else rows
        if kept.table.n_rows * (_BYTES_OF_A_ROW + 32 * len(part.columns)) > memory_bytes:
            raise _too_varied(by, scored)
        _add_warnings(warnings, scored.warnings, n_rows)
        n_rows, is_sampling = n_rows + part.n_rows, is_sampling or scored.weight_kind == "sampling"
    assert kept is not None
    scored = score(kept.table, is_part=False)
    named = {(each.code, each.column): each.detail for each in scored.warnings}  # These know all unseen classes.
    notices = [_recounted(each, named.get(key, each.detail), n_rows) for key, each in warnings.items()]
    scored = replace(
        scored,
        row_targets=scored.row_targets if scored.classes else kept.figures.by_weight.mean,
        row_weights=kept.figures.by_weight.weight,
        weight_kind="sampling" if is_sampling else "frequency",
        warnings=sorted(notices, key=lambda notice: _place_of(notice, tree.columns)),
        merged=kept.figures,
    )
    return evaluation_of(scored, *dividing_columns(scored, kept.table, [by] if by else [], period))


@dataclass(frozen=True)
class _Rows:
    table: Table
    keys: list[NDArray[Any]]  # Rows are merged if they agree in all of these.
    figures: Merged
    dates: int | None  # The column whose months are the last key. Each month keeps its first and its last moment.

    @classmethod
    def of(cls, scored: Scored, table: Table, by: str | None, start: int) -> "_Rows":
        tree, predictions, rows = scored.model, scored.predictions, scored.rows
        assert isinstance(tree, Tree)
        assert isinstance(predictions, Predictions)
        table, places = table.take(rows), {column.name: at for at, column in enumerate(table.columns)}
        is_alone = np.isin(rows, predictions.blended_rows)  # Its answer is its own.
        keys: list[NDArray[Any]] = [predictions.node_ids[rows]]
        if scored.classes:
            keys.append(table.cells(places[scored.target_column or ""]))
        else:  # Absolute errors add up among rows that err on the same side, for the tree and for the baseline.
            keys += [scored.actual > scored.predicted, scored.actual > replace(scored, is_baseline=True).predicted]
        if scored.group_column:
            keys.append(cases := table.cells(at := places[scored.group_column]))
            is_alone |= cases == MISSING if table.columns[at].is_categorical else np.isnan(cases)
        keys.append(np.where(is_alone, start + rows, -1))
        as_categories = {column.name for column in tree.columns if column.is_categorical}
        dates = places[by] if by and table.columns[places[by]].type == "datetime" and by not in as_categories else None
        if by:
            cells = table.cells(places[by])
            keys.append(cells if dates is None else _periods(table.columns[dates], cells))
        target, none = np.zeros(len(rows)) if scored.classes else scored.observed, np.zeros(len(rows))
        moments = Moments(scored.weight, target, none), Moments(scored.weight**2, target, none)
        return cls(table, keys, Merged(np.ones(len(rows), np.int64), *moments), dates)

    def __add__(self, other: "_Rows") -> "_Rows":
        one, two = self.table, other.table
        table = replace(one, numbers=np.hstack([one.numbers, two.numbers]), codes=np.hstack([one.codes, two.codes]))
        moments = (Moments(*map(np.append, *pair)) for pair in zip(self.figures[1:], other.figures[1:], strict=True))
        figures = Merged(np.append(self.figures.n_rows, other.figures.n_rows), *moments)
        return _Rows(table, list(map(np.append, self.keys, other.keys)), figures, self.dates)

    def merged(self) -> "_Rows":
        if not self.table.n_rows:
            return self
        ends = [] if self.dates is None else _ends(self.keys[-1], self.table.cells(self.dates))
        groups = np.zeros(self.table.n_rows, np.int64)
        for key in (*self.keys, *ends):
            if key.min() != key.max():
                groups = _numbered(groups * len(groups) + _numbered(key))
        first = np.full(groups.max() + 1, len(groups))
        np.minimum.at(first, groups, np.arange(len(groups)))
        n_rows, by_weight, by_square = self.figures
        figures = Merged(
            np.bincount(groups, n_rows).astype(np.int64),
            by_weight.pooled(groups, first),
            by_square.pooled(groups, first),
        )
        table = replace(self.table.take(first), spellings=self.table.spellings)
        return _Rows(table, [key[first] for key in self.keys], figures, self.dates)


def _numbered(values: NDArray[Any]) -> Longs:
    """The same number for equal values, by hashing, which is quicker than a sort."""
    return pa.array(values).dictionary_encode().indices.to_numpy().astype(np.int64)  # type: ignore[no-any-return]


def _periods(column: Column, seconds: NDArray[np.float64]) -> Longs:
    """Each moment's month or, for a time of day, its hour."""
    moments = np.floor(seconds).astype("datetime64[s]")
    return moments.astype("datetime64[h]" if column.time_only else "datetime64[M]").astype(np.int64)


def _ends(periods: Longs, seconds: NDArray[np.float64]) -> list[NDArray[np.bool_]]:
    """Which rows have the first moment of their period, and which the last."""
    index = _numbered(periods)
    lowest, highest = np.full(index.max() + 1, np.inf), np.full(index.max() + 1, -np.inf)
    np.fmin.at(lowest, index, seconds)
    np.fmax.at(highest, index, seconds)
    return [seconds == lowest[index], seconds == highest[index]]


def _add_warnings(known: dict[tuple[str, str | None], Notice], found: Sequence[Notice], start: int) -> None:
    for notice in found:
        earlier = known.get(key := (notice.code, notice.column)) or replace(notice, rows=[], row_count=0)
        rows = [*(earlier.rows or ()), *(start + row for row in notice.rows or ())][:MOST_ROWS_NAMED]
        known[key] = replace(earlier, rows=rows, row_count=(earlier.row_count or 0) + (notice.row_count or 0))


def _recounted(notice: Notice, detail: str, n_rows: int) -> Notice:
    """With the whole table's figures in its text."""
    count, first = notice.row_count or 0, (notice.rows or [0])[0]
    detail = _LEADING_COUNT.sub(lambda found: f"{count:,}{f' of {n_rows:,}' * bool(found[1])} rows", detail)
    return replace(notice, detail=_FIRST_ROW.sub(f"in row {first}{f' and {count - 1} more' * (count > 1)}", detail))


def _place_of(notice: Notice, columns: Sequence[Column]) -> tuple[int, int]:
    if notice.code in _ORDER_OF_WARNINGS:
        return -1, _ORDER_OF_WARNINGS.index(notice.code)
    return [column.name for column in columns].index(notice.column or ""), list(dict(DOUBTS)).index(notice.code)


def _counted_from(error: GainwoodError, start: int) -> GainwoodError:
    if not start or "row" not in error.facts:
        return error
    detail = re.sub(
        rf"(?<=[Rr]ow ){error.facts['row']}\b", str(row := start + error.facts["row"]), error.detail, count=1
    )
    return type(error)(detail, **error.facts | {"row": row})


def _too_varied(by: str | None, scored: Scored) -> NotEnoughMemory:
    causes = [f"`{option}` by '{name}'" for option, name in (("by", by), ("group", scored.group_column)) if name]
    return NotEnoughMemory(
        f"This table is scored a part at a time, and {' and '.join(causes) or 'the tree'} tells too many kinds of its "
        "rows apart for that. Score a smaller source, or raise the setting large_request_memory_bytes."
    )
