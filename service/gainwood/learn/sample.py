"""The rows to learn from: a table with its target, its weights and its costs made ready."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import InvalidOption, InvalidValue, Notice, TooLarge
from gainwood.kernels import Floats, Ints, Longs, inline_kernel, lean_kernel
from gainwood.learn.costs import are_uneven
from gainwood.learn.index.entries import MISSING_RANK
from gainwood.learn.labels import index_of, with_levels
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import Plan
from gainwood.tables.distribution import Distribution
from gainwood.tables.histograms import distributions_of
from gainwood.tables.spec import MISSING, Column, label_order
from gainwood.tables.table import Table
from gainwood.tree.model import Cutoff
from gainwood.tree.scores import usable_rows

Hashes = NDArray[np.uint64]

_LEAST_TOTAL_WEIGHT, _MOST_TOTAL_WEIGHT = 1e-9, 1e15
_SURVEY_MEAN_WEIGHT = 10.0
_RARE_SHARE = 0.25
_SIGN, _INFINITY = np.array([-0.0, np.inf]).view(np.uint64)  # A NaN's bits are above infinity's.


@dataclass(frozen=True, eq=False)
class Sample:
    columns: tuple[Column, ...]  # The features.
    slots: Ints  # Each one's row in `numbers` or `codes`, which are the table's own.
    numbers: Floats
    codes: Ints
    target_column: Column
    labels: Ints  # Each row's class; empty for regression.
    target: Floats  # Each row's value; empty for classification.
    weight: Floats  # Multiples of `grid`; empty if all are 1.
    grid: float
    whole_rows: bool  # Whether a row is one observation whatever its weight.
    costs: Floats | None = None  # [actual, predicted]
    cutoff: Cutoff | None = None
    directions: Ints | None = None  # By feature: 1 or -1 if the value, or the last class's share, is monotonic in it.

    @property
    def n_rows(self) -> int:
        return int(self.numbers.shape[1])

    @property
    def n_classes(self) -> int:
        return len(self.target_column.categories)

    @property
    def weights_or_ones(self) -> Floats:
        return self.weight if len(self.weight) else np.ones(self.n_rows)

    @cached_property
    def total_weight(self) -> float:
        return float(self.weight.sum()) if len(self.weight) else float(self.n_rows)

    @cached_property
    def class_weights(self) -> Floats:
        return np.bincount(self.labels, self.weight if len(self.weight) else None, self.n_classes).astype(np.float64)

    @property
    def has_rare_class(self) -> bool:
        """Of two, and with no costs that make up for it."""
        return (
            self.n_classes == 2
            and not are_uneven(self.costs)
            and self.class_weights.min() < _RARE_SHARE * self.total_weight
        )

    @cached_property
    def copies(self) -> Longs:
        """How many observations each row is."""
        counted = len(self.weight) and not self.whole_rows
        return np.maximum(self.weight, 1.0).astype(np.int64) if counted else np.broadcast_to(1, self.n_rows)

    @cached_property
    def n_copies(self) -> int:
        return int(self.copies.sum())

    @cached_property
    def row_hashes(self) -> Hashes:
        """Equal only for rows that are alike in every feature, in the target and in the weight of one copy."""
        target = self.labels if self.n_classes else np.unique(self.target, return_inverse=True)[1]  # In any unit.
        return hashed([target, self.weights_or_ones / self.copies], self.feature_hashes)

    @cached_property
    def feature_hashes(self) -> Hashes:
        return hashed(map(self.cells, range(len(self.columns))), np.zeros(self.n_rows, np.uint64))

    def cells(self, feature: int) -> NDArray[Any]:
        return (self.codes if self.columns[feature].is_categorical else self.numbers)[self.slots[feature]]  # type: ignore[no-any-return]

    def category_counts(self) -> dict[str, list[int]]:
        return {
            column.name: np.bincount(self.cells(feature) - MISSING, minlength=len(column.categories) + 1)[1:].tolist()
            for feature, column in enumerate(self.columns)
            if column.is_categorical
        }

    def distributions(self) -> dict[str, Distribution]:
        return distributions_of(self.columns, self.slots, self.numbers, self.codes, self.weight, self.grid)

    def without_features(self, left_out: list[int]) -> "Sample":
        kept = sorted(set(range(len(self.columns))) - set(left_out))
        return replace(self, columns=tuple(self.columns[index] for index in kept), slots=self.slots[kept])


def hashed(columns: Iterable[NDArray[Any]], start: Hashes) -> Hashes:
    hashes = start.copy()
    for cells in columns:
        _mix((cells + 0.0).view(np.uint64), hashes)  # With one zero.
    return hashes


@lean_kernel
def _mix(floats: Hashes, hashes: Hashes) -> None:
    for row in range(len(hashes)):
        bits = _INFINITY if floats[row] & ~_SIGN > _INFINITY else floats[row]  # With one NaN.
        hashes[row] = scrambled(hashes[row] ^ bits)


@inline_kernel
def scrambled(bits: np.uint64) -> np.uint64:
    """Its high bits pass for random, even if the arguments count up."""
    bits = np.multiply(bits ^ bits >> np.uint64(32), np.uint64(0x9E3779B97F4A7C15))
    return np.multiply(bits ^ bits >> np.uint64(29), np.uint64(0xBF58476D1CE4E5B9))  # type: ignore[no-any-return]


def grid_for(total_weight: float) -> float:
    """The finest spacing at which weights that make up this total add without rounding."""
    return math.ldexp(1.0, math.frexp(total_weight)[1] - 52)


def prepare(table: Table, plan: Plan) -> tuple[Sample, Table, list[Notice]]:
    """The sample, and the table of the same rows."""
    if table.n_rows >= MISSING_RANK:
        raise TooLarge(f"A tree trains on fewer than {MISSING_RANK:,} rows. Send a sample, or merge rows by weight.")
    options, given_weight = plan.options, None if plan.weight is None else table.cells(plan.weight)
    usable, warnings = usable_rows(options.target, table.cells(plan.target), given_weight, options.weight)
    if not usable.all():
        table = table.subset(np.flatnonzero(usable))
    target_column, cells = table.columns[plan.target], table.cells(plan.target)
    labels, target = np.empty(0, np.int32), np.empty(0)
    if plan.task == "regression":
        target = cells
    elif target_column.is_categorical:
        labels = cells
    else:
        values = np.unique(cells)
        target_column, label_of_value = classes_of(target_column, values)
        labels = label_of_value[np.searchsorted(values, cells)]
    weight = np.empty(0)
    if plan.weight is not None:
        weighing = weighing_of(table.cells(plan.weight), options)
        warnings += weighing_notices(weighing, options)
        weight = weighed(table.cells(plan.weight), weighing, options)
    columns = {index: with_levels(table.columns[index], options) for index in plan.features}
    sample = Sample(
        columns=tuple(columns.values()),
        slots=table.slots[list(plan.features)],
        numbers=table.numbers,
        codes=_codes(table, columns),
        target_column=target_column,
        labels=labels,
        target=target,
        weight=weight,
        grid=grid_for(weight.sum() if len(weight) else table.n_rows),
        whole_rows=options.weight_kind == "sampling",
    )
    return replace(sample, costs=costs_of(options, sample)), table, warnings


def _codes(table: Table, columns: dict[int, Column]) -> Ints:
    """The table's codes, for columns that may have gained categories."""
    grown = [index for index, column in columns.items() if column.categories != table.columns[index].categories]
    codes = table.codes.copy() if grown else table.codes
    for index in grown:
        code = {label_order(label): at for at, label in enumerate(columns[index].categories)}
        moved = [code[label_order(label)] for label in table.columns[index].categories]
        codes[table.slots[index]] = np.array([*moved, MISSING])[table.cells(index)]
    return codes


def classes_of(column: Column, values: Floats) -> tuple[Column, Ints]:
    """A numeric target with these distinct values as a column of classes, and each value's class."""
    found = [column.class_label(value) for value in values]
    classes = tuple(sorted(found, key=label_order))  # Numbers that were sent as text sort as text.
    labels = np.array([classes.index(label) for label in found], np.int32)
    return Column(column.name, "categorical", classes, distinct_count=len(classes)), labels


class Weighing(NamedTuple):
    """All that the rules for weights need to know of the whole column."""

    n_rows: int
    whole: bool  # Whether all are whole numbers.
    least: float
    largest: float
    total: float
    relative_total: float  # Of the weights divided by the largest. Only `weight_kind=sampling` needs it.


def weighing_of(weight: Floats, options: TrainingOptions) -> Weighing:
    whole, largest = bool((weight == np.floor(weight)).all()), float(weight.max())
    adds_exactly = whole and largest < 2**26
    # Fractions are summed exactly, so that the order of the rows cannot change the total.
    relative_total = math.nan if adds_exactly and options.weight_kind != "sampling" else math.fsum(weight / largest)
    total = float(weight.sum()) if adds_exactly else relative_total * largest
    return Weighing(len(weight), whole, float(weight.min()), largest, total, relative_total)


def weighing_notices(weighing: Weighing, options: TrainingOptions) -> list[Notice]:
    """Refuses weights that cannot be counts, and warns of those that do not look like counts."""
    n_rows, whole, least, _, total, _ = weighing
    if options.weight_kind == "sampling":
        return []
    if not _LEAST_TOTAL_WEIGHT <= total <= _MOST_TOTAL_WEIGHT:
        raise InvalidValue(
            f"The weights in '{options.weight}' add up to {total:g}, which cannot be a count of rows. "
            "Send weight_kind=sampling to rescale them.",
            column=options.weight,
        )
    if whole and not (total > _SURVEY_MEAN_WEIGHT * n_rows and n_rows > 100 and least > 1):
        return []
    detail = (
        f"The weights in '{options.weight}' look like survey weights, yet each is counted as that many rows "
        f"({total:,.6g} in all), which misleads pruning. Send weight_kind=sampling if they are."
    )
    return [Notice("survey_weights", detail, options.weight)]


def weighed(weight: Floats, weighing: Weighing, options: TrainingOptions) -> Floats:
    """Some or all of the weights, rescaled if they are a sample's, and on the grid."""
    total = weighing.total
    if options.weight_kind == "sampling":
        weight, total = weight / weighing.largest * (weighing.n_rows / weighing.relative_total), weighing.n_rows
    grid = grid_for(total)
    return np.maximum(np.rint(weight / grid), 1.0) * grid


def costs_of(options: TrainingOptions, sample: Sample) -> Floats | None:
    if options.costs is None:
        return None
    costs = 1.0 - np.eye(sample.n_classes)
    if options.costs == "balanced":
        return costs * (sample.total_weight / (sample.n_classes * sample.class_weights))[:, None]
    place = cache(partial(index_of, labels=sample.target_column.categories, option="costs", column=options.target))
    for actual, row in options.costs.items():
        for predicted, cost in row.items():
            costs[place(actual), place(predicted)] = cost
    if (costs.diagonal() > costs.min(axis=1)).any() or (sample.n_classes > 1 and (costs == costs[:, :1]).all()):
        raise InvalidOption("Under these `costs` the right answer is not the cheapest. Make mistakes cost more.")
    return costs
