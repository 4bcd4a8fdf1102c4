"""A profile of each column, by which a user can see a misreading at once."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gainwood.tables.spec import MISSING, Column, ColumnType, Label
from gainwood.tables.table import Table

_MOST_VALUES = 5
_MOST_LEVELS = 100
_MOST_CHARACTERS = 200


@dataclass(frozen=True)
class ValueCount:
    value: Label
    count: int


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    type: ColumnType
    missing_count: int
    distinct_count: int | None  # None for numbers and dates past 10,000, and for a source's IDs.
    minimum: Label | None = None
    maximum: Label | None = None
    mean: Label | None = None
    commonest: list[ValueCount] | None = None  # Of categories.
    levels: list[Label] | None = None  # Of categories that have an order: from low to high, up to 100.


def summarize(table: Table) -> list[ColumnSummary]:
    summaries = []
    for index, column in enumerate(table.columns):
        cells = table.cells(index)
        if column.is_categorical:
            counts = np.bincount(cells - MISSING, minlength=len(column.categories) + 1)[1:]
            summaries.append(summary_of(column, counts=counts))
        else:
            known = cells[~np.isnan(cells)] if column.missing_count else cells
            summaries.append(summary_of(column, mean=mean_of(column, known) if len(known) else 0.0))
    return summaries


def summary_of(column: Column, *, counts: NDArray[np.int64] | None = None, mean: float = 0.0) -> ColumnSummary:
    """`counts` has the rows of each category."""
    summary = ColumnSummary(column.name, column.type, column.missing_count, column.distinct_count)
    if counts is not None:
        commonest = np.argsort(-counts, kind="stable")[:_MOST_VALUES]
        values = [ValueCount(_shortened(column.categories[code]), int(counts[code])) for code in commonest]
        return replace(summary, commonest=values, levels=list(map(_shortened, column.levels[:_MOST_LEVELS])) or None)
    if column.minimum is None or column.maximum is None:
        return summary
    unit = 86_400 if column.whole else 1
    rounded = round(mean / unit) * unit if column.type == "datetime" else float(f"{mean:.12g}")
    mean = min(max(rounded, column.minimum), column.maximum)
    minimum, maximum = column.label(column.minimum), column.label(column.maximum)
    return replace(summary, minimum=minimum, maximum=maximum, mean=column.label(mean))


def mean_of(column: Column, known: NDArray[np.float64], counts: NDArray[np.int64] | None = None) -> float:
    scale = max(-(column.minimum or 0.0), column.maximum or 0.0)
    if scale > 1e290:  # The sum could overflow.
        return float(np.average(known / scale, weights=counts)) * scale
    return float(np.average(known, weights=counts))


def _shortened(label: Label) -> Label:
    return label[:_MOST_CHARACTERS] + "…" if isinstance(label, str) and len(label) > _MOST_CHARACTERS else label
