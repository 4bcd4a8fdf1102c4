"""The rows to learn from, read once and kept where they were read, and what the driver knows of them."""

import math
from dataclasses import dataclass, field, replace
from operator import add
from typing import NamedTuple

import numpy as np

from gainwood.errors import Notice
from gainwood.kernels import Floats, Ints
from gainwood.learn.labels import with_levels
from gainwood.learn.options import TrainingOptions
from gainwood.learn.ordered import as_ranks
from gainwood.learn.plan import Plan
from gainwood.learn.sample import Sample, Weighing, classes_of, costs_of, grid_for, weighed, weighing_notices
from gainwood.learn.sharded.runners import Kept, Runner
from gainwood.learn.sharded.usable import distinct_values, exact_sum
from gainwood.tables.shards import Shard, ShardedTable
from gainwood.tables.spec import Column
from gainwood.tables.table import slots_of

_SAMPLED_ROWS, _ROWS_TO_CHECK_DIRECTIONS_ON = 2**15, 2**18


class Rows(NamedTuple):
    """A sample's arrays. The ranks of ordered categories come last among the `numbers`."""

    numbers: Floats
    codes: Ints
    labels: Ints
    target: Floats
    weight: Floats

    @classmethod
    def of(cls, sample: Sample) -> "Rows":
        return cls(sample.numbers, sample.codes, sample.labels, sample.target, sample.weight)

    @property
    def n_rows(self) -> int:
        return int(self.numbers.shape[1])

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows._make(array.take(rows, axis=-1) if array.shape[-1] else array for array in self)

    def joined(self, *others: "Rows") -> "Rows":
        return Rows._make(np.concatenate(arrays, axis=-1) for arrays in zip(self, *others, strict=True))

    def into(self, sample: Sample) -> Sample:
        return replace(sample, **self._asdict())


class Totals(NamedTuple):
    weight: float
    n_copies: int
    class_weights: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Summary(Sample):
    """A sample that has only some of its rows at hand, or none. Its totals are those of all."""

    totals: Totals
    counts: dict[str, list[int]] = field(default_factory=dict)

    @property
    def total_weight(self) -> float:
        return self.totals.weight

    @property
    def n_copies(self) -> int:
        return self.totals.n_copies

    @property
    def class_weights(self) -> Floats:
        return self.totals.class_weights

    def category_counts(self) -> dict[str, list[int]]:
        return {column.name: self.counts[column.name] for column in self.columns if column.is_categorical}


def without_rows(sample: Sample) -> Sample:
    """Light enough to send to tasks, which put their own rows into it."""
    empty = Rows.of(sample).take(np.arange(0)).into(sample)
    return replace(empty, counts={}) if isinstance(empty, Summary) else empty


class Shards(NamedTuple):
    runner: Runner
    kept: list[Kept]  # Of `Rows`. None is empty.
    n_rows: int
    sampled: Rows  # Evenly spaced ones.


def load(table: ShardedTable, plan: Plan, runner: Runner) -> tuple[Summary, Shards, list[Notice]]:
    """`table` has only usable rows."""
    options, target = plan.options, table.columns[plan.target]
    classes, values, labels = target, np.empty(0), np.empty(0, np.int32)
    if plan.task == "classification" and not target.is_categorical:
        values = distinct_values(table, plan.target, runner)
        classes, labels = classes_of(target, values)
    weighing = None if plan.weight is None else _weighing(table, plan.weight, options, runner)
    warnings = [] if weighing is None else weighing_notices(weighing, options)
    columns = tuple(with_levels(table.columns[index], options) for index in plan.features)
    spec = Sample(
        columns=columns,
        slots=slots_of(columns),
        numbers=np.empty((0, 0)),
        codes=np.empty((0, 0), np.int32),
        target_column=classes,
        labels=labels[:0],
        target=np.empty(0),
        weight=np.empty(0),
        grid=1.0,
        whole_rows=options.weight_kind == "sampling",
    )
    weight = None if plan.weight is None else table.columns[plan.weight]
    reading = _Reading(spec, target, values, labels, weight, weighing, options)
    kept = runner.keep(_read, table.shards, reading=reading)

    n_sampled = min(_SAMPLED_ROWS, max(runner.driver_bytes // (64 * (len(columns) + 2)), 16))
    stride = math.ceil(table.n_rows / n_sampled)
    totals, counts, sampled = runner.reduce(_added, _survey, kept, spec=spec, stride=stride)
    n_numbers = sum(not column.is_categorical for column in columns)
    described = vars(sampled._replace(numbers=sampled.numbers[:n_numbers]).into(spec))
    described["grid"] = grid_for(totals.weight)
    summary = Summary(**described, totals=totals, counts={name: own.tolist() for name, own in counts.items()})
    return replace(summary, costs=costs_of(options, summary)), Shards(runner, kept, table.n_rows, sampled), warnings


def monotonic_columns(sample: Sample, shards: Shards) -> Sample:
    """Only those, with enough rows to tell which way they work."""
    if sample.directions is None:
        return sample
    features, stride = np.flatnonzero(sample.directions), math.ceil(shards.n_rows / _ROWS_TO_CHECK_DIRECTIONS_ON)
    rows = shards.runner.reduce(Rows.joined, _spaced, shards.kept, slots=sample.slots[features], stride=stride)
    columns = tuple(sample.columns[feature] for feature in features)
    return replace(rows.into(sample), columns=columns, slots=slots_of(columns), directions=sample.directions[features])


def _spaced(rows: Rows, slots: Ints, stride: int) -> Rows:
    return rows._replace(numbers=rows.numbers[slots], codes=rows.codes[:0]).take(np.arange(0, rows.n_rows, stride))


def _weighing(table: ShardedTable, index: int, options: TrainingOptions, runner: Runner) -> Weighing:
    column = table.columns[index]
    least, largest = column.minimum or 0.0, column.maximum or 0.0
    relative = exact_sum(table, index, largest, runner)
    total = exact_sum(table, index, 1.0, runner) if column.whole and largest < 2**26 else relative * largest
    return Weighing(table.n_rows, column.whole, least, largest, total, relative)


class _Reading(NamedTuple):
    spec: Sample
    target: Column
    class_values: Floats  # If the classes are numbers.
    class_labels: Ints
    weight: Column | None
    weighing: Weighing | None
    options: TrainingOptions


def _read(shard: Shard, reading: _Reading) -> Rows:
    spec = reading.spec
    features, answers = shard.read(spec.columns), shard.read([reading.target, *filter(None, [reading.weight])])
    sample, cells = replace(spec, numbers=features.numbers, codes=features.codes), answers.cells(0)
    if len(reading.class_values):
        cells = reading.class_labels[np.searchsorted(reading.class_values, cells)]
    sample = replace(sample, labels=cells) if spec.n_classes else replace(sample, target=cells)
    if reading.weighing:
        sample = replace(sample, weight=weighed(answers.cells(1), reading.weighing, reading.options))
    return Rows.of(as_ranks(sample))


_Survey = tuple[Totals, dict[str, np.ndarray], Rows]


def _survey(rows: Rows, spec: Sample, stride: int) -> _Survey:
    sample = rows.into(spec)
    counts = {name: np.array(own, np.int64) for name, own in sample.category_counts().items()}
    totals = Totals(sample.total_weight, sample.n_copies, sample.class_weights if spec.n_classes else np.empty(0))
    return totals, counts, rows.take(np.arange(0, rows.n_rows, stride))


def _added(one: _Survey, other: _Survey) -> _Survey:
    totals = Totals._make(map(add, one[0], other[0]))
    return totals, {name: own + other[1][name] for name, own in one[1].items()}, one[2].joined(other[2])
