"""The smallest changes to a row that give another prediction.

The distance between two rows adds up, column by column, how far a number moves as a part of its range in
training, and 1 for another category or for a missing value filled in. Going down the tree only narrows a region
and so never brings it nearer: a best-first search meets the nearest region first.

A node can have a branch for each of many thousand categories. All but the row's own are equally far, so they wait in
the queue as one entry, which gives up a branch at a time. Once one of them has given a result, the rest are dropped.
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
from gainwood.kernels import Flags, Ints
from gainwood.tree.branches import ANYTHING, Values, flags_of
from gainwood.tree.nodes import children_of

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
        # An entry's last part, if it is not None, lists the branches that its walk has yet to try at a wide node.
        heap: list[tuple[float, int, int, Walk, Moves, Ints | None]] = []

        def push(walk: Walk, moves: Moves, untried: Ints | None = None) -> None:
            distance = sum(distance for distance, _ in moves.values())
            heappush(heap, (distance, len(moves), next(order), walk, moves, untried))

        push(self._router.start({}), {})
        while heap:
            _, _, _, walk, moves, untried = heappop(heap)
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
            feature, among = int(self._router.tree.nodes.feature[walk.pending[-1][0]]), None
            if untried is not None:
                among, untried = untried[-1:].tolist(), untried[:-1]
            elif walk.fork is None and (among := self._router.branches_near(walk.node, self._cells[feature])):
                untried = self._other_branches(walk, feature, among)
            if untried is not None and len(untried):
                push(walk, {**moves, feature: (1.0, math.nan)}, untried)
            try:
                turns = self._router.turns(walk, among)
            except TooLarge:
                self.is_exhaustive = False
                continue
            if walk.fork is not None:
                budget -= blend_steps(turns)
            for _, values, _, after in turns:
                if self._is_promising(after) and (moved := self._moved(moves, feature, values)) is not None:
                    push(after, moved)

    def _other_branches(self, walk: Walk, feature: int, tried: list[int]) -> Ints:
        """Those of a wide node to which the row may move, and which may lead to the goal."""
        nodes, node, freedom = self._router.tree.nodes, walk.node, self._freedom
        run = slice(nodes.category_start[node], nodes.category_start[node + 1])
        allowed = walk.region.get(feature, ANYTHING).bits & freedom.categories.get(feature, -1)
        if feature in freedom.not_down or feature in freedom.not_up:
            allowed = 0
        may_move = flags_of(allowed, len(self._columns[feature].categories))[nodes.category_code[run]]
        children = children_of(nodes, node)
        is_open = np.bincount(nodes.category_branch[run][may_move], minlength=len(children)) > 0
        is_open[[branch for branch in tried if branch >= 0]] = False
        return np.flatnonzero(is_open & (self._has_goal_below[children] | self._must_try_all)).astype(np.int32)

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
