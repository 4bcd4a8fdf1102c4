"""One input space for two trees, whose columns may differ in order, categories and type."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import InvalidOption, Notice
from gainwood.explain.cells import Row, Ruler, example_of
from gainwood.tables.encode.conform import Conformer, Unreadable
from gainwood.tables.raw import find_name
from gainwood.tables.spec import UNSEEN, Column, Label, label_order
from gainwood.tree.branches import ANYTHING, Values
from gainwood.tree.conditions import describe_values
from gainwood.tree.model import Tree
from gainwood.tree.nodes import THRESHOLD
from gainwood.tree.regions import Region

_MOST_MISSING_RATE = 0.9  # A column counts rows and a node weights, so their ratio is only a guide.

Use = tuple[int, int]  # A tree, 0 or 1, and one of its features.


class JointSpace:
    """Has the columns that either tree tests. The methods' `side` is 0 for the first tree and 1 for the other."""

    def __init__(self, first: Tree, second: Tree) -> None:
        self._trees = first, second
        self.columns: list[Column] = []
        self.missing_rates: list[float] = []
        self.warnings: list[Notice] = []
        self._feature_of: dict[Use, int] = {}
        self._cells: dict[Use, NDArray[Any]] = {}  # How a tree reads each joint category, where that differs.
        self._spellings: dict[int, list[Label]] = {}  # Where a joint category stands for many numbers: one of them.
        self._translated: dict[tuple[Use, Values], Values] = {}
        others = dict(zip(second.required_columns, second.used_features.tolist(), strict=True))
        for name, feature in zip(first.required_columns, first.used_features.tolist(), strict=True):
            match = find_name(name, others)
            is_mutual = match is not None and find_name(match, first.required_columns) == name
            self._add([(0, feature), (1, others.pop(match))] if match and is_mutual else [(0, feature)])
        for feature in others.values():
            self._add([(1, feature)])

    def place(self, side: int, feature: int, values: Values) -> tuple[int, Values]:
        use = side, feature
        joint = self._feature_of[use]
        if use not in self._cells:
            return joint, values
        if (use, values) not in self._translated:
            held = values.holds_each(self._column(use), self._cells[use])
            bits = int.from_bytes(np.packbits(held, bitorder="little").tobytes(), "little")
            unseen = -1 << len(held) if values.has_unseen and joint not in self._spellings else 0
            self._translated[use, values] = Values(bits=bits | unseen, missing=values.missing)
        return joint, self._translated[use, values]

    def region(self, *regions: Region) -> Region:
        """The rows that are in a region of the first tree and, if it is given, in one of the other."""
        joint: Region = {}
        for side, region in enumerate(regions):
            for feature, values in (self.place(side, *condition) for condition in region.items()):
                joint[feature] = joint[feature] & values if feature in joint else values
        return joint

    def example(self, region: Region) -> Row:
        return {
            column.name: example_of(column, region.get(feature, ANYTHING), self._spellings.get(feature, ()))
            for feature, column in enumerate(self.columns)
        }

    def _column(self, use: Use) -> Column:
        return self._trees[use[0]].columns[use[1]]

    def _add(self, uses: list[Use]) -> None:
        self._feature_of |= dict.fromkeys(uses, len(self.columns))
        rates = [self._column(use).missing_count / self._trees[use[0]].nodes.weight[0] for use in uses]
        self.missing_rates.append(min(float(rates[0]), _MOST_MISSING_RATE))
        self.columns.append(self._column(uses[0]) if len(uses) == 1 else self._merged(uses))

    def _merged(self, uses: list[Use]) -> Column:
        one, other = map(self._column, uses)
        if set(one.missing_markers) != set(other.missing_markers):
            detail = f"The trees take different values of '{one.name}' for missing. No region shows those values."
            self.warnings.append(Notice("different_markers", detail, one.name))
        merged = replace(
            one,
            missing_count=one.missing_count + other.missing_count,
            missing_markers=one.missing_markers + other.missing_markers,
        )
        if one.is_categorical or other.is_categorical:
            if one.categories == other.categories:
                return merged
            return replace(merged, type="categorical", categories=self._categories(uses), levels=())
        if (one.type, one.time_only) != (other.type, other.time_only):
            raise InvalidOption(
                f"No value of '{one.name}' suits both trees: numbers, dates and times of day do not compare. "
                "Train both on tables that type it alike.",
                column=one.name,
            )
        ends = [end for column in (one, other) for end in (column.minimum, column.maximum) if end is not None]
        whole = one.whole and other.whole
        return replace(merged, minimum=min(ends, default=None), maximum=max(ends, default=None), whole=whole)

    def _categories(self, uses: list[Use]) -> tuple[Label, ...]:
        """Every label that either tree knows and both can read, once for each way in which they read it."""
        readers = [Conformer(self._column(use)) for use in uses]
        labels = sorted((label for reader in readers for label in reader.column.categories), key=label_order)
        readings: dict[tuple[float, ...], Label] = {}
        for label in labels:
            try:
                readings.setdefault(tuple(reader.cell(label) for reader in readers), label)
            except Unreadable:
                continue
        names, cells = list(readings.values()), list(readings)
        for at, use in enumerate(uses):
            if not (column := self._column(use)).is_categorical:
                spans = self._spans(use, {reading[at] for reading in readings})
                self._spellings[len(self.columns)] = names + [column.label(cell) for cell in spans.values()]
                names += spans
                cells += [(cell, UNSEEN) if at == 0 else (UNSEEN, cell) for cell in spans.values()]
        for at, use in enumerate(uses):
            dtype = np.int32 if self._column(use).is_categorical else np.float64
            self._cells[use] = np.array([reading[at] for reading in cells], dtype)
        return tuple(names)

    def _spans(self, use: Use, taken: set[float]) -> dict[str, float]:
        """Numbers that the other tree has no category for: a name and an example between each two thresholds."""
        nodes, column = self._trees[use[0]].nodes, self._column(use)
        thresholds = np.unique(nodes.threshold[(nodes.feature == use[1]) & (nodes.test == THRESHOLD)]).tolist()
        ruler, spans = Ruler(column, avoiding=taken), {}
        for low, high in pairwise([-math.inf, *thresholds, math.inf]):
            values = Values(low, high, missing=False)
            if (cell := ruler.example(values)) is not None:
                spans[f"any other where {describe_values(column, values)}"] = cell
        return spans
