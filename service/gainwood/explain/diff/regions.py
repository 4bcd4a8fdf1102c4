"""The regions where two trees decide differently."""

import math
from contextlib import suppress

import numpy as np

from gainwood.errors import InvalidOption, Notice
from gainwood.explain.diff.joint_space import JointSpace
from gainwood.explain.diff.overlaps import Boxes, OverBudget, Overlap, overlaps
from gainwood.explain.diff.types import ChangedRegion, ColumnValues, Diff
from gainwood.explain.region_walk import Piece, Router, Walk, tile
from gainwood.kernels import Flags, Floats, Longs
from gainwood.tables.spec import UNSEEN, Column, Label, label_order
from gainwood.tables.table import Table
from gainwood.tree.branches import ANYTHING, NOTHING, Values, codes_in
from gainwood.tree.conditions import describe_region
from gainwood.tree.model import Tree
from gainwood.tree.predict import predict
from gainwood.tree.regions import sole_decisions

BLEND_BUDGET = 1_000  # Steps for each tree.
LEAST_SHARES = (0.0, 1e-6, 1e-4, 1e-2, math.inf)  # Tried in turn, until the regions left are few enough.
MOST_VALUES = 1_000_000  # Roughly, in the conditions and examples of one page.


class _Side:
    """One tree's space in pieces, each with one decision. A subtree that has only one is one piece."""

    def __init__(self, tree: Tree, classes: dict[tuple[int, Label], int]) -> None:
        self.tree, self._router = tree, Router(tree)
        self._shared_class = np.array([classes[label_order(label)] for label in tree.classes], np.float64)
        self._sole_class = np.where(sole_decisions(tree), tree.decisions, -1).tolist() if tree.classes else []
        self.tiling = tile(self._router, {}, self._is_settled, BLEND_BUDGET)
        self._own = [math.nan if piece.is_open else self._outcome(piece.walk) for piece in self.tiling.ends]
        self.outcomes = np.array(self._own)  # Comparable with the other tree's; NaN where unknown.
        if tree.classes:
            known = ~np.isnan(self.outcomes)
            self.outcomes[known] = self._shared_class[self.outcomes[known].astype(np.intp)]

    def _is_settled(self, walk: Walk) -> bool:
        """A blend of nodes that all predict one class predicts it too."""
        if not self.tree.classes:
            return False
        classes = {self._sole_class[node] for node, _ in walk.pending}
        return -1 not in classes and len(classes | {self.tree.decisions[node] for node, _ in walk.ended}) == 1

    def _outcome(self, walk: Walk) -> float:
        return self._sole_class[walk.pending[0][0]] if walk.pending else self._router.outcome(walk)

    def prediction(self, end: int) -> Label:
        return self.tree.classes[int(self._own[end])] if self.tree.classes else self._own[end]

    def outcomes_of(self, rows: Table) -> Floats:
        """From the predictor itself."""
        predictions = predict(self.tree, rows)
        return self._shared_class[predictions.decisions] if self.tree.classes else predictions.answers[:, 0]

    def ends_of(self, rows: Table) -> Longs:
        ends, pending = np.empty(rows.n_rows, np.int64), [(self.tiling.pieces[0], np.arange(rows.n_rows))]
        while pending:
            piece, members = pending.pop()
            if not piece.parts:
                ends[members] = piece.index
                continue
            part_of = _parts_of(piece, rows, members)
            starts = np.bincount(part_of, minlength=len(piece.parts)).cumsum()[:-1]
            groups = np.split(members[part_of.argsort(kind="stable")], starts)
            pending += [(part, group) for part, group in zip(piece.parts, groups, strict=True) if len(group)]
        return ends


def _parts_of(piece: Piece, rows: Table, members: Longs) -> Longs:
    feature = piece.parts[0].feature
    column, cells = rows.columns[feature], rows.cells(feature)[members]
    tried = np.arange(UNSEEN, len(column.categories)) if column.is_categorical else cells
    part_of = np.zeros(len(tried), np.int64)
    for index, part in enumerate(piece.parts[1:], 1):
        part_of[part.values.holds_each(column, tried)] = index
    return part_of[cells - UNSEEN] if column.is_categorical else part_of


class _Comparison:
    """A pair of pieces, one from each side, is held as one number: `first * n_seconds + second`."""

    def __init__(self, first: Tree, second: Tree, tolerance: float) -> None:
        if first.task != second.task:
            raise InvalidOption(f"A {first.task} tree and a {second.task} tree do not compare. Name two of one task.")
        if tolerance and first.classes:
            raise InvalidOption("`tolerance` is for regression trees. Leave it out.", option="tolerance")
        keys = dict.fromkeys(map(label_order, first.classes + second.classes))
        classes = {key: index for index, key in enumerate(keys)}
        self.space, self._tolerance = JointSpace(first, second), tolerance
        self.first, self.second = _Side(first, classes), _Side(second, classes)
        self._n_seconds = len(self.second.outcomes)

    def _differ(self, one: Floats, other: Floats) -> Flags:
        with np.errstate(over="ignore"):
            return np.abs(one - other) > self._tolerance

    def changed_pairs(self) -> tuple[Longs, Floats, float]:
        """The pairs that meet and differ, their shares, and the share below which they were dropped."""
        ends = self.first.tiling.ends
        regions = [self.space.region(piece.walk.region) for piece in ends]
        boxes = Boxes(self.space.columns, self.space.missing_rates, regions)
        possible = np.array([NOTHING not in region.values() for region in regions]) & ~np.isnan(self.first.outcomes)
        shares = np.where(possible, [piece.share for piece in ends], -1.0)
        for least in LEAST_SHARES:  # The last keeps nothing, and so is within any budget.
            with suppress(OverBudget):
                found = self._overlaps(boxes, shares, least)
                break
        pairs = [members * self._n_seconds + piece.index for piece, members, _ in found]
        none = np.empty(0, np.int64)
        return np.concatenate([none, *pairs]), np.concatenate([none * 1.0, *(each.shares for each in found)]), least

    def _overlaps(self, boxes: Boxes, shares: Floats, least: float) -> list[Overlap]:
        def keep(overlap: Overlap) -> Flags:
            piece, members, shares = overlap
            if piece.parts:
                return shares >= least
            return (shares >= least) & self._differ(self.first.outcomes[members], self.second.outcomes[piece.index])

        def place(piece: Piece) -> tuple[int, Values]:
            return self.space.place(1, piece.feature, piece.values)

        return list(overlaps(boxes, shares, self.second.tiling, place, keep))

    def changed_rows(self, rows: tuple[Table, Table]) -> tuple[int, Longs]:
        """How many rows change, and the pair of each that lies in one."""
        changed = np.flatnonzero(self._differ(self.first.outcomes_of(rows[0]), self.second.outcomes_of(rows[1])))
        first, second = self.first.ends_of(rows[0].take(changed)), self.second.ends_of(rows[1].take(changed))
        listed = self._differ(self.first.outcomes[first], self.second.outcomes[second])
        return len(changed), (first * self._n_seconds + second)[listed]

    def region(self, pair: int, share: float) -> ChangedRegion:
        one, other = divmod(pair, self._n_seconds)
        first, second = self.first.tiling.ends[one].walk, self.second.tiling.ends[other].walk
        region, columns = self.space.region(first.region, second.region), self.space.columns
        return ChangedRegion(
            rule=describe_region(columns, region),
            conditions=[_spelt_out(columns[feature], values) for feature, values in region.items()],
            before=self.first.prediction(one),
            after=self.second.prediction(other),
            node_ids=(first.node, second.node),
            share=share,
            example=self.space.example(region),
        )


def diff(
    trees: tuple[Tree, Tree],
    tree_ids: tuple[str, str],
    rows: tuple[Table, Table] | None = None,
    *,
    tolerance: float = 0.0,
    limit: int = 100,
    start: int = 0,
) -> Diff:
    """`rows` is one table, encoded through each tree's columns. Values within `tolerance` count as the same."""
    comparison = _Comparison(*trees, tolerance)
    pairs, shares, least_share = comparison.changed_pairs()
    n_changed, row_pairs = (0, pairs[:0]) if rows is None else comparison.changed_rows(rows)
    pairs, index = np.unique(np.concatenate([pairs, row_pairs]), return_inverse=True)
    counts = np.bincount(index[len(shares) :], minlength=len(pairs))
    shares = np.bincount(index[: len(shares)], shares, len(pairs)).astype(np.float64)
    regions, room = [], MOST_VALUES
    for at in np.lexsort((-shares, -counts))[start : start + limit].tolist():
        regions.append(region := comparison.region(int(pairs[at]), float(shares[at])))
        if rows is not None:
            region["changed_rows"] = int(counts[at])
        room -= len(region["example"])
        room -= sum(len(each.get("categories", each.get("excluded", ()))) for each in region["conditions"])
        if room < 0:
            break
    covers_blends = comparison.first.tiling.covers_blends and comparison.second.tiling.covers_blends
    warnings = comparison.space.warnings + _omissions(covers_blends, least_share, n_changed - len(row_pairs))
    if any(tree.refuses_rows for tree in trees) and trees[0].fingerprint != trees[1].fingerprint:
        detail = "An imported tree refuses some rows. The regions speak only of rows that both trees answer."
        warnings.append(Notice("refused_rows_left_out", detail))
    reply = Diff(
        tree=tree_ids[0],
        other=tree_ids[1],
        complete=not warnings,
        region_count=len(pairs),
        regions=regions,
        next=str(start + len(regions)) if start + len(regions) < len(pairs) else None,
        warnings=warnings,
    )
    if rows is not None:
        reply["row_count"], reply["changed_rows"] = rows[0].n_rows, n_changed
    return reply


def _omissions(covers_blends: bool, least_share: float, n_unlisted: int) -> list[Notice]:
    notices = []
    if not covers_blends:
        detail = "C4.5 blends rows with missing values in too many ways to list, so some of those are in no region."
        counted = f" {n_unlisted:,} of the changed rows are such." if n_unlisted else ""
        notices.append(Notice("blends_left_out", detail + counted, row_count=n_unlisted or None))
    if least_share:
        detail = f"The trees are large, so regions with a share under {min(least_share, 1):g} are left out"
        notices.append(Notice("small_regions_left_out", f"{detail}, unless they hold rows of the dataset."))
    return notices


def _spelt_out(column: Column, values: Values) -> ColumnValues:
    spelt = ColumnValues(column=column.name, missing=values.missing)
    if not values.has_unseen:
        spelt["categories"] = [column.categories[code] for code in values.codes(column)]
    elif column.is_categorical:
        spelt["excluded"] = [column.categories[code] for code in codes_in(~values.bits)]
    if values.low != ANYTHING.low:
        spelt["above"] = column.label(values.low)
    if values.high != ANYTHING.high:
        spelt["at_most"] = column.label(values.high)
    return spelt
