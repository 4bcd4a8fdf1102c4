"""The smallest changes to a row that give another prediction.

The distance between two rows adds up, column by column, how far a number moves as a part of its range in
training, and 1 for another category or for a missing value filled in. Going down the tree only narrows a region
and so never brings it nearer: a best-first search meets the nearest region first.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count

import numpy as np

from gainwood.errors import TooLarge
from gainwood.explain.cells import Ruler, first_code
from gainwood.explain.region_walk import Router, Walk, blend_steps
from gainwood.kernels import Flags
from gainwood.tree.branches import Values

BLEND_BUDGET = 5_000  # Steps for one row.

Moves = dict[int, tuple[float, float]]  # By feature: the distance and the new cell.


@dataclass(frozen=True)
class Freedom:
    """The features that may not go down, and those that may not go up. A fixed one is in both."""

    not_down: frozenset[int]
    not_up: frozenset[int]
    categories: Mapping[int, int]  # For a feature that may take only some: those, as bits.


@dataclass(frozen=True)
class Goal:
    """The predictions that would do."""

    nodes: Flags  # Those whose own prediction would.
    accepts: Callable[[Walk], bool]  # Judges a blend.
    only_by_nodes: bool  # No blend would do unless one of its nodes does. A blend of two classes may be a third.


class Search:
    """For one row."""

    def __init__(
        self, router: Router, rulers: dict[int, Ruler], cells: dict[int, float], freedom: Freedom, goal: Goal
    ) -> None:
        self._router, self._rulers, self._cells, self._freedom, self._goal = router, rulers, cells, freedom, goal
        self._columns = router.tree.columns
        before = np.concatenate([[0], np.cumsum(goal.nodes)])
        self._has_goal_below = before[np.arange(len(goal.nodes)) + router.tree.subtree_sizes] > before[:-1]
        self._must_try_all = not goal.only_by_nodes and router.tree.blends and any(map(math.isnan, cells.values()))
        self.is_exhaustive = True

    def nearest(self) -> Iterator[Moves]:
        """Nearest first, leaving out any that changes all the columns of an earlier one."""
        found: list[frozenset[int]] = []
        budget, order = BLEND_BUDGET, count(0, -1)
        heap: list[tuple[float, int, int, Walk, Moves]] = [(0.0, 0, 0, self._router.start({}), {})]
        while heap:
            _, _, _, walk, moves = heappop(heap)
            if any(changed.issubset(moves) for changed in found):
                continue
            if not walk.pending:
                if self._goal.nodes[walk.node] if walk.fork is None else self._goal.accepts(walk):
                    found.append(frozenset(moves))
                    yield moves
                continue
            if walk.fork is not None and budget <= 0:
                self.is_exhaustive = False  # The search goes on among the rows that have the value filled in.
                continue
            try:
                turns = self._router.turns(walk)
            except TooLarge:
                self.is_exhaustive = False
                continue
            if walk.fork is not None:
                budget -= blend_steps(turns)
            for feature, values, _, after in turns:
                if self._is_promising(after) and (moved := self._moved(moves, feature, values)) is not None:
                    distance = sum(distance for distance, _ in moved.values())
                    heappush(heap, (distance, len(moved), next(order), after, moved))

    def _is_promising(self, walk: Walk) -> bool:
        if self._must_try_all:
            return True
        return any(self._has_goal_below[node] for node, _ in walk.pending) or any(
            self._goal.nodes[node] for node, _ in walk.ended
        )

    def _moved(self, moves: Moves, feature: int, values: Values) -> Moves | None:
        """The moves that also bring this feature into `values`, or None if none may. None makes a value unknown."""
        column, cell, freedom = self._columns[feature], self._cells[feature], self._freedom
        if values.holds(column, cell):
            return moves
        if column.is_categorical or math.isnan(cell):
            if feature in freedom.not_down or feature in freedom.not_up:
                return None
            if column.is_categorical:
                code = first_code(column, values & Values(bits=freedom.categories.get(feature, -1)))
                return None if code is None else {**moves, feature: (1.0, code)}
        ruler = self._rulers[feature]
        new = ruler.nearest(values, ruler.middle if math.isnan(cell) else cell, whole=column.whole)
        if new is None or feature in (freedom.not_down if new < cell else freedom.not_up):
            return None
        return {**moves, feature: (1.0 if math.isnan(cell) else ruler.distance(cell, new), new)}
