"""Following a whole region down a tree, as the predictor follows one row.

Past a fork where C4.5 blends, the rows of a region stand at several nodes at once, and each of those nodes
divides the region further. That can take exponentially many steps, so whoever follows blends has a budget.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from gainwood.kernels import Floats
from gainwood.tree.branches import ANYTHING, NOTHING, Values, branch_values, branches_of
from gainwood.tree.model import Tree
from gainwood.tree.nodes import BLEND, STOP, children_of
from gainwood.tree.refusals.rows import answered_part
from gainwood.tree.regions import Region

Stands = tuple[tuple[int, float], ...]  # Nodes, each with its share of the answer.
_Branches = list[tuple[int, Values, float, int]]  # Each with the training count that took it, and its child.
_NODES_PER_STEP = 32
WIDE = 64  # A node with more branches than this is read a branch at a time, where one row is followed.
_MOST_BRANCHES_KEPT = 1_000


class Walk(NamedTuple):
    """How far the rows of a region have come. Their answer is known once nothing is pending."""

    region: Region
    pending: Stands  # Inner nodes still to pass, the last one first.
    ended: Stands  # Nodes that answer.
    fork: int | None = None  # The first node that blended.

    @property
    def node(self) -> int:
        """As `node_ids` in a prediction."""
        return (self.pending or self.ended)[0][0] if self.fork is None else self.fork


class Turn(NamedTuple):
    """The part of a walk's rows that goes one way at its next node."""

    feature: int
    values: Values  # All that the region now allows the feature.
    weight: float  # The training count that went this way.
    walk: Walk


class Router:
    """Made once for a tree. It reads each node out of the arrays when it is first needed."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._features: list[int] = tree.nodes.feature.tolist()
        self._branches: dict[int, _Branches] = {}
        self.branch_values = lru_cache(_MOST_BRANCHES_KEPT)(partial(branch_values, tree.nodes))

    def start(self, within: Region) -> Walk:
        return self._walk(within, ((0, 1.0),), (), None)

    def branches_near(self, node: int, cell: float) -> list[int] | None:
        """Of a wide node, the branches that this cell may take. None for any other node."""
        nodes = self.tree.nodes
        if nodes.child_start[node + 1] - nodes.child_start[node] <= WIDE:
            return None
        run = slice(nodes.category_start[node], nodes.category_start[node + 1])
        own = nodes.category_branch[run][nodes.category_code[run] == cell].tolist()
        return sorted({*own, int((nodes.missing_branch if math.isnan(cell) else nodes.unseen_branch)[node])})

    def turns(self, walk: Walk, among: Iterable[int] | None = None) -> list[Turn]:
        """The ways that some row of the walk takes at its next node: all of them, or those `among` these branches.

        A way on which the tree refuses every row is left out.
        """
        region, pending, ended, fork = walk
        (node, share), others = pending[-1], pending[:-1]
        feature = self._features[node]
        if among is not None:
            branches = self._read(node, [(branch, self.branch_values(node, branch)) for branch in among])
        elif not (branches := self._branches.get(node, [])):
            branches = self._branches[node] = self._read(node, branches_of(self.tree.nodes, node))
        allowed, turns = region.get(feature, ANYTHING), []
        for branch, values, weight, child in branches:
            if (both := allowed & values) == NOTHING:
                continue
            if self.tree.refuses_rows and answered_part(self.tree, node, branch, both) == NOTHING:
                continue
            part = region if both == allowed else {**region, feature: both}
            if branch == STOP:
                after = self._walk(part, others, (*ended, (node, share)), fork)
            elif branch == BLEND:
                counts, children = self.tree.nodes.weight, children_of(self.tree.nodes, node)
                stands = tuple(zip(children.tolist(), (share * counts[children] / counts[node]).tolist(), strict=True))
                after = self._walk(part, others + stands, ended, node if fork is None else fork)
            else:
                after = self._walk(part, (*others, (child, share)), ended, fork)
            turns.append(Turn(feature, both, weight, after))
        return turns

    def answer(self, walk: Walk) -> Floats:
        """Of a walk that has ended."""
        return self._blend(walk, self.tree.nodes.answer)

    def _blend(self, walk: Walk, answers: Floats) -> Floats:
        """Summed in the predictor's order."""
        if walk.fork is None:
            return answers[walk.node]  # type: ignore[no-any-return]
        return sum((share * answers[node] for node, share in walk.ended), np.zeros(answers.shape[1]))

    def outcome(self, walk: Walk) -> float:
        """What a walk that has ended predicts: a class's index, or a value."""
        if not self.tree.classes:
            return float(self.answer(walk)[0])
        if walk.fork is None:
            return int(self.tree.decisions[walk.node])
        return int(self.tree.decide(self._blend(walk, self.tree.votes)[None])[0])

    def _walk(self, region: Region, pending: Stands, ended: Stands, fork: int | None) -> Walk:
        n_pending = len(pending)
        while n_pending and self._features[pending[n_pending - 1][0]] < 0:
            n_pending -= 1
        return Walk(region, pending[:n_pending], ended + pending[n_pending:][::-1], fork)

    def _read(self, node: int, branches: Iterable[tuple[int, Values]]) -> _Branches:
        nodes = self.tree.nodes
        children = children_of(nodes, node)
        blended = float(nodes.blended_counts[node].sum()) if len(nodes.blended_counts) else 0.0
        unblended = 1.0 - blended / float(nodes.weight[node])
        return [
            (branch, values, nodes.weight.item(children[branch]) * unblended, children.item(branch))
            if branch >= 0
            else (branch, values, blended if branch == BLEND else 0.0, node)
            for branch, values in branches
        ]


def blend_steps(turns: list[Turn]) -> int:
    """What these turns take of a budget for blends. One that stands at many nodes counts for more."""
    walks = [turn.walk for turn in turns if turn.walk.fork is not None]
    return sum(1 + (len(walk.pending) + len(walk.ended)) // _NODES_PER_STEP for walk in walks)


@dataclass(eq=False, slots=True)
class Piece:
    """A region that its `parts`, if it has any, divide by one feature."""

    walk: Walk
    feature: int = -1  # Of the turn that leads here, as are the values and the weight.
    values: Values = ANYTHING
    weight: float = 0.0
    share: float = 1.0  # Of the training count.
    parts: list["Piece"] = field(default_factory=list)
    is_open: bool = False  # The budget for blends ran out here, so its rows' answers are unknown.
    index: int = -1  # Among the ends.


class Tiling(NamedTuple):
    pieces: list[Piece]  # The whole first, and each piece before its parts.
    ends: list[Piece]  # Those without parts. They tile the whole.

    @property
    def covers_blends(self) -> bool:
        return not any(piece.is_open for piece in self.ends)


def tile(router: Router, within: Region, is_settled: Callable[[Walk], bool], blend_budget: int) -> Tiling:
    """Divide a region until each piece has one answer or `is_settled`. Blends get what the budget allows."""
    pieces = [Piece(router.start(within))]
    plain, blended = pieces.copy(), list[Piece]()
    while plain or blended:
        piece = (plain or blended).pop()
        walk = piece.walk
        if not walk.pending or is_settled(walk):
            continue
        if walk.fork is not None and blend_budget <= 0:
            piece.is_open = True
            continue
        turns = router.turns(walk)
        if walk.fork is not None:
            blend_budget -= blend_steps(turns)
        total = sum(turn.weight for turn in turns)
        for feature, values, weight, after in turns:
            share = piece.share * (weight / total if total else 1 / len(turns))
            piece.parts.append(Piece(after, feature, values, weight, share))
        pieces += piece.parts
        for part in reversed(piece.parts):
            (plain if part.walk.fork is None else blended).append(part)
    ends = [piece for piece in pieces if not piece.parts]
    for index, piece in enumerate(ends):
        piece.index = index
    return Tiling(pieces, ends)
