"""The smallest changes to a row that give another prediction.

The distance between two rows adds up, column by column, how far a number moves as a part of its range in
training, and 1 for another category or for a missing value filled in. Going down the tree only narrows a region
and so never brings it nearer: a best-first search meets the nearest region first.

A node can have a branch for each of many thousand categories. All but the row's own are equally far, so they wait in
the queue as one entry, which gives up a branch at a time. Once one of them has given a result, the rest are dropped.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from heapq import heappop, heappush
from operator import itemgetter

import numpy as np

from gainwood.errors import TooLarge
from gainwood.explain.cells import Ruler, first_code
from gainwood.explain.region_walk import Router, Turn, Walk, blend_steps
from gainwood.kernels import Flags, Ints
from gainwood.tree.branches import ANYTHING, Values, flags_of
from gainwood.tree.nodes import children_of

BLEND_BUDGET = 5_000  # Steps for one row.
_MOST_NODES_KEPT = _MOST_TARGETS_KEPT = 2_000
_DISTANCE = itemgetter(0)

Cells = Mapping[int, float]  # By feature.
Moves = dict[int, tuple[float, float]]  # By feature: the distance and the new cell.
# Ordered by distance, by the number of changes, and then newest first. The last part, if it is not None, lists the
# branches that the walk has yet to try at a wide node.
_Entry = tuple[float, int, int, Walk, Moves, Ints | None]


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
    """For the rows that have one goal. What it learns of a node serves them all."""

    def __init__(self, router: Router, rulers: dict[int, Ruler], freedom: Freedom, goal: Goal, *, gaps: bool) -> None:
        """`gaps` says whether the rows have missing values."""
        self._router, self._rulers, self._freedom, self._goal = router, rulers, freedom, goal
        self._columns = router.tree.columns
        before = np.concatenate([[0], np.cumsum(goal.nodes)])
        self._has_goal_below = before[np.arange(len(goal.nodes)) + router.tree.subtree_sizes] > before[:-1]
        self._must_try_all = not goal.only_by_nodes and router.tree.blends and gaps
        self._start = router.start({})
        self._known_turns: dict[int, list[Turn]] = {}
        self._target = lru_cache(_MOST_TARGETS_KEPT)(self._number_within)

    def nearest(self, cells: Cells, count: int) -> tuple[list[Moves], bool]:
        """Nearest first, leaving out any that changes all the columns of an earlier one. Also whether all was tried."""
        found: list[Moves] = []
        budget, order, is_exhaustive = BLEND_BUDGET, 0, True
        heap: list[_Entry] = [(0.0, 0, order, self._start, {}, None)]
        while heap and len(found) < count:
            distance, n_moves, _, walk, moves, untried = heappop(heap)
            if found and any(earlier.keys() <= moves.keys() for earlier in found):
                continue
            if not walk.pending:
                if self._is_goal(walk):
                    found.append(moves)
                continue
            if walk.fork is not None and budget <= 0:
                is_exhaustive = False  # The search goes on among the rows that have the value filled in.
                continue
            turns = self._known_turns.get(walk.pending[0][0]) if walk.fork is None else None
            if turns is None:
                try:
                    turns, untried, cost = self._turns(walk, cells, untried)
                except TooLarge:
                    is_exhaustive = False
                    continue
                budget -= cost
                if untried is not None and len(untried):
                    moved = {**moves, self._feature_at(walk): (1.0, math.nan)}
                    heappush(heap, (distance_of(moved), len(moved), order := order - 1, walk, moved, untried))
            for feature, values, _, after in turns:
                cell, order = cells[feature], order - 1
                if values.holds(self._columns[feature], cell):
                    heappush(heap, (distance, n_moves, order, after, moves, None))
                elif move := self._move(feature, cell, values):
                    moved = {**moves, feature: move}
                    heappush(heap, (distance_of(moved), len(moved), order, after, moved, None))
        return found, is_exhaustive

    def _is_goal(self, walk: Walk) -> bool:
        return bool(self._goal.nodes[walk.node]) if walk.fork is None else self._goal.accepts(walk)

    def _feature_at(self, walk: Walk) -> int:
        return int(self._router.tree.nodes.feature[walk.pending[-1][0]])

    def _turns(self, walk: Walk, cells: Cells, untried: Ints | None) -> tuple[list[Turn], Ints | None, int]:
        """The promising turns to take now, a wide node's branches to take later, and the cost to the budget."""
        feature, among = self._feature_at(walk), None
        if untried is not None:
            among, untried = untried[-1:].tolist(), untried[:-1]
        elif walk.fork is None and (among := self._router.branches_near(walk.node, cells[feature])):
            untried = self._other_branches(walk, feature, among)
        turns = self._router.turns(walk, among)
        promising = [turn for turn in turns if self._is_promising(turn.walk)]
        if walk.fork is None and among is None and len(self._known_turns) < _MOST_NODES_KEPT:
            self._known_turns[walk.node] = promising
        return promising, untried, 0 if walk.fork is None else blend_steps(turns)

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

    def _move(self, feature: int, cell: float, values: Values) -> tuple[float, float] | None:
        """How far the cell must go to be among `values`, and where; None if it may not. No move makes it unknown."""
        column, freedom = self._columns[feature], self._freedom
        if not column.is_categorical and cell == cell:
            new = self._target(feature, values, cell <= values.low)
            return None if new is None else (self._rulers[feature].distance(cell, new), new)
        if feature in freedom.not_down or feature in freedom.not_up:
            return None
        if column.is_categorical:
            new = first_code(column, values & Values(bits=freedom.categories.get(feature, -1)))
        else:
            new = self._rulers[feature].nearest(values, self._rulers[feature].middle, whole=column.whole)
        return None if new is None else (1.0, new)

    def _number_within(self, feature: int, values: Values, from_below: bool) -> float | None:
        """The nearest number is the same for every cell on one side of the set."""
        if feature in (self._freedom.not_up if from_below else self._freedom.not_down):
            return None
        beside = values.low if from_below else math.nextafter(values.high, math.inf)
        return self._rulers[feature].nearest(values, beside, whole=self._columns[feature].whole)


def distance_of(moves: Moves) -> float:
    return sum(map(_DISTANCE, moves.values()), 0.0)
