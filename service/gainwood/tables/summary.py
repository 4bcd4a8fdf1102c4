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
    distinct_count: int | None  # None for numbers and dates past 10,000.
    minimum: Label | None = None
    maximum: Label | None = None
    mean: Label | None = None
    commonest: list[ValueCount] | None = None  # Of categories.
    levels: list[Label] | None = None  # Of categories that have an order: from low to high, up to 100.


def summarize(table: Table) -> list[ColumnSummary]:
    summaries = []
    for index, column in enumerate(table.columns):
        summary = ColumnSummary(column.name, column.type, column.missing_count, column.distinct_count)
        if column.is_categorical:
            levels = list(map(_shortened, column.levels[:_MOST_LEVELS]))
            summary = replace(summary, commonest=_commonest(column, table.cells(index)), levels=levels or None)
        elif column.minimum is not None and column.maximum is not None:
            mean = _mean(column, table.cells(index), column.minimum, column.maximum)
            summary = replace(
                summary,
                minimum=column.label(column.minimum),
                maximum=column.label(column.maximum),
                mean=column.label(mean),
            )
        summaries.append(summary)
    return summaries


def _commonest(column: Column, codes: NDArray[np.int32]) -> list[ValueCount]:
    counts = np.bincount(codes - MISSING, minlength=len(column.categories) + 1)[1:]
    commonest = np.argsort(-counts, kind="stable")[:_MOST_VALUES]
    return [ValueCount(_shortened(column.categories[code]), int(counts[code])) for code in commonest]


def _shortened(label: Label) -> Label:
    return label[:_MOST_CHARACTERS] + "…" if isinstance(label, str) and len(label) > _MOST_CHARACTERS else label


def _mean(column: Column, cells: NDArray[np.float64], minimum: float, maximum: float) -> float:
    known = cells[~np.isnan(cells)] if column.missing_count else cells
    scale = max(-minimum, maximum)
    mean = float((known / scale).mean()) * scale if scale > 1e290 else float(known.mean())  # The sum could overflow.
    unit = 86_400 if column.whole else 1
    rounded = round(mean / unit) * unit if column.type == "datetime" else float(f"{mean:.12g}")
    return min(max(rounded, minimum), maximum)
