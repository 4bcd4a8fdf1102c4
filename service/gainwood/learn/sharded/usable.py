"""The rows that have a target and some weight, as a table of their own: what `prepare` makes in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import Notice
from gainwood.kernels import Flags, Floats, Longs
from gainwood.learn.plan import Plan
from gainwood.learn.sharded.runners import Runner, added
from gainwood.tables.shards import Shard, ShardedTable, is_unlisted
from gainwood.tables.sources.tally import Profile
from gainwood.tables.spec import MISSING, Column, label_order, levels_among
from gainwood.tables.table import Table
from gainwood.tree.predict import MOST_ROWS_NAMED
from gainwood.tree.scores import no_usable_row, without_target, wrong_weight


@dataclass(frozen=True, eq=False)
class UsableShard:
    """It can also be read under specs that have lost or gained categories."""

    shard: Shard
    n_rows: int
    columns: dict[str, Column]  # As the shard knows them.
    deciding: tuple[Column, ...]  # The target, and any weight.

    def read(self, columns: Sequence[Column]) -> Table:
        table = self.shard.read([self.columns[column.name] for column in columns])
        if self.n_rows < self.shard.n_rows:
            table = table.take(np.flatnonzero(_usable(self.shard.read(self.deciding))))
        for index, (old, new) in enumerate(zip(table.columns, columns, strict=True)):
            if old.categories != new.categories:
                code = {label_order(label): at for at, label in enumerate(new.categories)}
                moved = [code.get(label_order(label), MISSING) for label in old.categories]
                table.cells(index)[:] = np.array([*moved, MISSING])[table.cells(index)]
        return Table(tuple(columns), table.numbers, table.codes)

    def keys(self, column: Column) -> Floats:
        keys = self.shard.keys(self.columns[column.name])
        return keys[_usable(self.shard.read(self.deciding))] if self.n_rows < self.shard.n_rows else keys


def usable_table(table: ShardedTable, plan: Plan, runner: Runner) -> tuple[ShardedTable, list[Notice]]:
    deciding = tuple(table.columns[index] for index in (plan.target, plan.weight) if index is not None)
    sizes, warnings = [shard.n_rows for shard in table.shards], list[Notice]()
    if deciding[0].missing_count or any(weight.missing_count or (weight.minimum or 0) <= 0 for weight in deciding[1:]):
        counts = runner.collect(_count, table.shards, deciding=deciding)
        warnings, sizes = _checked(counts, sizes, plan), [count.n_usable for count in counts]
    known = {column.name: column for column in table.columns}
    shards = [UsableShard(*pair, known, deciding) for pair in zip(table.shards, sizes, strict=True) if pair[1]]
    if sum(sizes) == table.n_rows:
        return ShardedTable(table.columns, shards), warnings
    listed = [column for column in table.columns if not is_unlisted(column)]  # The census counts the others.
    profiles = runner.reduce(added, _profiles, shards, columns=listed)
    described = {column.name: column for column in map(_described, listed, profiles)}
    return ShardedTable(tuple((known | described).values()), shards), warnings


def _usable(deciding: Table) -> Flags:
    return _known(deciding.cells(0)) & (len(deciding.columns) == 1 or deciding.cells(1) > 0)


def _known(cells: NDArray[Any]) -> Flags:
    known: Flags = cells != MISSING if cells.dtype == np.int32 else ~np.isnan(cells)
    return known


class _Count(NamedTuple):
    n_usable: int
    n_without_target: int
    without_target: list[int]  # The first few.
    wrong_weight: tuple[int, float] | None  # The first, and its row.


def _count(shard: Shard, deciding: tuple[Column, ...]) -> _Count:
    table = shard.read(deciding)
    known, weight = _known(table.cells(0)), table.cells(1) if deciding[1:] else np.ones(table.n_rows)
    wrong, lacking = np.flatnonzero(known & ~(weight >= 0)), np.flatnonzero(~known)
    first_wrong = (int(wrong[0]), float(weight[wrong[0]])) if len(wrong) else None
    return _Count(int(_usable(table).sum()), len(lacking), lacking[:MOST_ROWS_NAMED].tolist(), first_wrong)


def _checked(counts: list[_Count], sizes: list[int], plan: Plan) -> list[Notice]:
    options, lacking = plan.options, list[int]()
    for count, start in zip(counts, accumulate(sizes, initial=0), strict=False):
        lacking += [start + row for row in count.without_target]
        if count.wrong_weight:
            raise wrong_weight(start + count.wrong_weight[0], count.wrong_weight[1], options.weight)
    if not any(count.n_usable for count in counts):
        raise no_usable_row(options.target)
    n_lacking = sum(count.n_without_target for count in counts)
    return [without_target(options.target, lacking, n_lacking, sum(sizes))] if n_lacking else []


def _profiles(shard: Shard, columns: Sequence[Column]) -> list[Profile | Longs]:
    """For a category, the rows by code, those without one first."""
    table = shard.read(columns)
    return [
        np.bincount(table.cells(index) - MISSING, minlength=len(column.categories) + 1)
        if column.is_categorical
        else Profile.of(column, table.cells(index))
        for index, column in enumerate(columns)
    ]


def _described(column: Column, profile: Profile | Longs) -> Column:
    if isinstance(profile, Profile):
        return profile.column
    categories = tuple(compress(column.categories, profile[1:]))
    return replace(
        column,
        categories=categories,
        levels=levels_among(column.levels, categories),
        missing_count=int(profile[0]),
        distinct_count=len(categories),
    )


def distinct_values(table: ShardedTable, index: int, runner: Runner) -> Floats:
    """Of a number that has few. Classes are often 0, 1 and so on, and then the profile tells them."""
    column = table.columns[index]
    least, largest = column.minimum or 0.0, column.maximum or 0.0
    if column.whole and largest - least + 1 == column.distinct_count:
        return np.arange(column.distinct_count or 0, dtype=np.float64) + np.float64(least)
    return runner.reduce(np.union1d, _distinct, table.shards, column=column)


def _distinct(shard: Shard, column: Column) -> Floats:
    return np.unique(shard.read([column]).cells(0))


def exact_sum(table: ShardedTable, index: int, unit: float, runner: Runner) -> float:
    """What `math.fsum` gives for the whole column, in this unit."""
    terms = runner.collect(_terms, table.shards, column=table.columns[index], unit=unit)
    return math.fsum(term for own in terms for term in own)


def _terms(shard: Shard, column: Column, unit: float) -> list[float]:
    """A few numbers with exactly the same sum: the rounded sum, and then what each rounding has lost."""
    values, terms = (shard.read([column]).cells(0) / unit).tolist(), []
    while term := math.fsum(values):
        terms.append(term)
        values.append(-term)
    return terms
