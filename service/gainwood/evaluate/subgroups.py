"""Dividing scored rows by a column: by its values, by periods of its dates, or into bands of its numbers."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import InvalidOption
from gainwood.evaluate.cutoffs import N_QUANTILE_BANDS, bands_of, quantile_ends
from gainwood.evaluate.ranking import levels_of
from gainwood.evaluate.scored import Scored
from gainwood.kernels import Floats, Longs
from gainwood.tables.spec import MISSING, Column, Label, label_order

Period = Literal["month", "quarter", "year"]

MOST_GROUPS = 500
MOST_PLAIN_VALUES = 36  # Of numbers that each get a group, and of months before years take their place.
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


class By(NamedTuple):
    column: Column
    cells: NDArray[Any]  # Of all rows.
    period: Period | None = None  # If it has dates.


class Name(NamedTuple):
    value: Label | None
    low: Label | None = None
    high: Label | None = None


def subgroups(scored: Scored, by: By) -> Iterator[tuple[Name, Scored]]:
    """In the order of the values. Rows without one come last. Too many groups are refused at once."""
    column, cells = by.column, by.cells[scored.rows]
    known = cells != MISSING if column.is_categorical else ~np.isnan(cells)
    groups, names = np.zeros(len(cells), np.int64), list[Name]()
    if known.any() and column.is_categorical:
        groups[known], names = _by_category(column, cells[known])
    elif known.any():
        groups[known], names = _by_range(by, cells[known], scored.share[known])
    groups[~known] = len(names)
    order = np.argsort(groups.astype(np.int16), kind="stable")
    parts = np.split(order, np.bincount(groups, minlength=len(names) + 1).cumsum()[:-1])
    return ((name, scored.only(part)) for name, part in zip([*names, Name(None)], parts, strict=True) if len(part))


def _by_category(column: Column, codes: NDArray[Any]) -> tuple[Longs, list[Name]]:
    present = np.flatnonzero(np.bincount(codes)).tolist()
    _check_count(column, len(present), "Choose a column with fewer.")
    ranks = {label_order(level): rank for rank, level in enumerate(column.levels)}
    present.sort(key=lambda code: ranks.get(label_order(column.categories[code]), len(ranks)))
    group_of = np.zeros(len(column.categories), np.int64)
    group_of[present] = np.arange(len(present))
    return group_of[codes], [Name(column.categories[code]) for code in present]


def _by_range(by: By, cells: Floats, weight: Floats) -> tuple[Longs, list[Name]]:
    column, (levels, row_levels) = by.column, levels_of(cells)
    if column.type == "numeric" and len(levels) <= MOST_PLAIN_VALUES:
        return row_levels, [Name(column.label(level)) for level in levels]
    if column.type == "numeric":
        ends, periods = quantile_ends(np.bincount(row_levels, weight).astype(np.float64), N_QUANTILE_BANDS), None
    else:
        ends, periods = _periods(by, levels)
    lows, highs = (list(map(column.label, levels[at])) for at in (np.append(0, ends[:-1] + 1), ends))
    values = periods or [str(low) if low == high else f"{low} to {high}" for low, high in zip(lows, highs, strict=True)]
    return bands_of(ends)[row_levels], list(map(Name, values, lows, highs))


def _periods(by: By, moments: Floats) -> tuple[Longs, list[str]]:
    """The last of the rising `moments` in each period, and the period's name. Times of day go by the hour."""
    seconds = np.floor(moments).astype(np.int64)
    if by.column.time_only:
        ends = _ends(seconds // 3600)
        return ends, [f"{hour:02}:00" for hour in seconds[ends] // 3600]
    months = seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) + 1970 * 12
    period = by.period or ("month" if len(_ends(months)) <= MOST_PLAIN_VALUES else "year")
    ends = _ends(months // _MONTHS_IN[period])
    _check_count(by.column, len(ends), "Choose a longer `period`, or send fewer years.")
    patterns = {"month": "{0:04}-{1:02}", "quarter": "{0:04}-Q{2}", "year": "{0:04}"}
    return ends, [patterns[period].format(at // 12, at % 12 + 1, at % 12 // 3 + 1) for at in months[ends].tolist()]


def _ends(rising: Longs) -> Longs:
    return np.flatnonzero(np.diff(rising, append=rising[-1] + 1))


def _check_count(column: Column, n_groups: int, way_out: str) -> None:
    if n_groups > MOST_GROUPS:
        raise InvalidOption(
            f"Column '{column.name}' divides the rows into {n_groups:,} groups, and `by` takes at most "
            f"{MOST_GROUPS}. {way_out}",
            option="by",
            column=column.name,
        )
