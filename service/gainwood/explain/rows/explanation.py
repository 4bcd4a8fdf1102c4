"""Why these rows got their predictions."""

import math
from collections.abc import Mapping
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from gainwood.errors import InvalidOption, Notice, TooLarge
from gainwood.explain.cells import Ruler, cell_of
from gainwood.explain.estimates import estimate_of
from gainwood.explain.names import class_named, feature_named
from gainwood.explain.region_walk import Router, Stands
from gainwood.explain.rows.counterfactuals import Freedom, Goal, Moves, Search, distance_of
from gainwood.explain.rows.paths import Paths, blended_ends, value_of, wilson_interval
from gainwood.explain.rows.shapley import Attribution
from gainwood.explain.rows.types import BlendedLeaf, Counterfactual, ExplainOptions, Explanation, Explanations
from gainwood.kernels import Floats
from gainwood.tables.encode.encoder import parse_cell
from gainwood.tables.spec import MISSING, Label
from gainwood.tables.table import Table
from gainwood.tree.model import Model, Tree
from gainwood.tree.predict import MOST_ROWS_NAMED, Predictions, predict
from gainwood.tree.rare_categories import common_bits
from gainwood.tree.refusals.rows import answering_all, refused_rows

MOST_ROWS = 10_000  # In one request.
MOST_ENTRIES = 2_000_000  # Steps and contributions, in one reply.
MOST_LEAVES = 100  # Listed for one blended row.
_MOST_TREES_PREPARED, _MOST_SEARCHES_KEPT = 4, 32
_MOST_QUICK_NODES = 3_000
_NODES_PER_ROW = 400  # What a row costs in the smallest tree, in nodes of a large one.
_ENTRIES_PER_NODE = 50  # This many categories or probabilities cost as much as a node.


def explain_rows(
    tree: Tree, tree_id: str, rows: Table, options: ExplainOptions, *, strict: bool = False, hide_rare: bool = False
) -> Explanations:
    """`rows` is encoded through the tree's columns. With `hide_rare`, no rare category is named but a row's own."""
    most_rows = min(MOST_ROWS, max(MOST_ENTRIES // (tree.depth + len(tree.used_features) + 1), 1))
    if rows.n_rows > most_rows:
        raise TooLarge(f"This tree explains {most_rows:,} rows at a time, not {rows.n_rows:,}. Send them in parts.")
    predictions = predict(tree, rows, strict=strict)
    batch = _Batch(*_prepared(tree), rows, predictions, options, hide_rare)
    explanations = batch.explain()
    warnings = predictions.warnings + batch.add_counterfactuals(explanations)
    reply = Explanations(tree=tree_id, explanations=explanations, warnings=warnings)
    if tree.classes:
        reply["classes"] = list(tree.classes)
    return reply


def is_quick(tree: Tree, rows: Table) -> bool:
    """Whether these rows take only a few milliseconds. A row with a missing value may be blended, which is slow."""
    n_entries = len(tree.nodes.category_code) + tree.nodes.answer.size
    n_entries += sum(len(tree.columns[feature].categories) for feature in tree.used_features.tolist())
    if rows.n_rows * (len(tree.nodes.test) + _NODES_PER_ROW + n_entries // _ENTRIES_PER_NODE) > _MOST_QUICK_NODES:
        return False
    cells = (cell_of(rows, feature, row) for feature in tree.used_features.tolist() for row in range(rows.n_rows))
    return not (tree.blends and any(map(math.isnan, cells)))


@lru_cache(_MOST_TREES_PREPARED)
def _prepared(tree: Tree) -> tuple[Router, Paths, Attribution, dict[int, Ruler]]:
    ordered = [feature for feature in tree.used_features.tolist() if not tree.columns[feature].is_categorical]
    router = Router(tree)
    return router, Paths(router), Attribution(tree), {feature: Ruler(tree.columns[feature]) for feature in ordered}


class _Batch:
    def __init__(
        self,
        router: Router,
        paths: Paths,
        attribution: Attribution,
        rulers: dict[int, Ruler],
        rows: Table,
        predictions: Predictions,
        options: ExplainOptions,
        hide_rare: bool,
    ) -> None:
        self._paths, self._hide_rare = paths, hide_rare
        self._tree = tree = router.tree
        self._router, self._rulers, self._rows, self._options = router, rulers, rows, options
        self._predictions, self._labels, self._base = predictions, predictions.labels(), attribution.base.tolist()
        nameable = common_bits(tree) if hide_rare else {}
        self._freedom, self._desired = _freedom(tree, options, nameable), _desired(tree, options.desired)
        self._explained = predictions.decisions if tree.classes else np.zeros(rows.n_rows, np.int32)
        for_class = None if options.for_class is None else class_named(tree, options.for_class, "for_class")
        self._for_prediction = self._contributions = attribution.contributions(rows, self._explained)
        if for_class is not None and (self._explained != for_class).any():
            self._explained = np.full(rows.n_rows, for_class, np.int32)
            self._contributions = attribution.contributions(rows, self._explained)
        self._estimate_at = cache(partial(estimate_of, tree, output=for_class))
        self._cells = _cells_by_row(rows, tree.used_features.tolist())
        self._own = (predictions.decisions if tree.classes else predictions.answers[:, 0]).tolist()
        self._search = lru_cache(_MOST_SEARCHES_KEPT)(self._make_search)

    def explain(self) -> list[Explanation]:
        predictions = self._predictions
        figures = predictions.node_ids, predictions.answers, self._explained, self._for_prediction
        rows = zip(*(each.tolist() for each in figures), ranked(self._tree, self._contributions), strict=True)
        return [self._explain(row, *own) for row, own in enumerate(rows)]

    def _explain(
        self, row: int, node: int, answer: list[float], explained: int, pulls: list[float], ranking: dict[str, float]
    ) -> Explanation:
        """`pulls` are the contributions to the prediction, and `ranking` has those to the explained class."""
        tree, cells, label, base = self._tree, self._cells[row], self._labels[row], self._base[explained]
        path = self._paths.of(cells, node, hide_rare=self._hide_rare)
        values = {feature: value_of(tree.columns[feature], cells[feature]) for feature in path.features}
        ends = blended_ends(self._router, cells) if path.blends else ((node, 1.0),)
        entry: dict[str, Any] = answer_of(tree, label, answer)
        entry |= {"node_id": node, "path": path.steps(values), "rule": path.rule(label)}
        if path.blends:
            entry["leaves"] = _leaves(tree, ends)
        else:
            entry["estimate"] = self._estimate_at(node)
        if tree.classes:
            entry["probability_interval"] = wilson_interval(answer[explained], tree, ends)
            entry["explained_class"] = tree.classes[explained]
        direction = 1.0 if tree.classes or answer[0] >= base else -1.0
        reasons = path.reasons(values, pulls, self._own[row] if tree.classes else 0, direction)
        entry |= {"base": base, "contributions": ranking, "reasons": reasons, "counterfactuals": []}
        return entry  # type: ignore[return-value]

    def add_counterfactuals(self, explanations: list[Explanation]) -> list[Notice]:
        """The predictor has the last word: it gets each changed row as a user would send it."""
        tree, found, cut_short = self._tree, list[tuple[int, Moves]](), []
        for row, cells in enumerate(self._cells if self._options.counterfactuals else ()):
            search = self._search(self._own[row], tree.blends and any(map(math.isnan, cells.values())))
            nearest, is_exhaustive = search.nearest(cells, self._options.counterfactuals)
            found += [(row, moves) for moves in nearest]
            if not is_exhaustive:
                cut_short.append(row)
        changed, as_sent = self._rows.take(np.array([row for row, _ in found], np.intp)), cache(self._as_sent)
        cells_of = cache(changed.cells)
        for index, (_, moves) in enumerate(found):
            for feature, (_, cell) in moves.items():
                cells_of(feature)[index] = as_sent(feature, cell)[1]
        confirmed = predict(answering_all(tree), changed)
        outcomes = confirmed.decisions if tree.classes else confirmed.answers[:, 0]
        figures = outcomes, confirmed.answers, confirmed.node_ids, refused_rows(tree, changed, confirmed.node_ids)
        for (row, moves), label, outcome, answer, node, is_refused in zip(
            found, confirmed.labels(), *(each.tolist() for each in figures), strict=True
        ):
            if self._would_do(self._own[row], outcome) and not is_refused:
                counterfactual: Counterfactual = {
                    "changes": {tree.columns[at].name: as_sent(at, cell)[0] for at, (_, cell) in moves.items()},
                    "distance": distance_of(moves),
                    **answer_of(tree, label, answer),  # type: ignore[typeddict-item]
                    "node_id": node,
                }
                explanations[row]["counterfactuals"].append(counterfactual)
        if not cut_short:
            return []
        detail = (
            "These rows meet too many branches, or blends of them, to try every change. Their counterfactuals are "
            "true, but there may be others, and nearer ones."
        )
        return [Notice("counterfactuals_bounded", detail, None, cut_short[:MOST_ROWS_NAMED], len(cut_short))]

    def _as_sent(self, feature: int, cell: float) -> tuple[Label, float]:
        """A new cell as a user would write it, and as that is read."""
        column = self._tree.columns[feature]
        return (label := column.label(cell)), cell if column.is_categorical else parse_cell(column, label)

    def _would_do(self, own: float, outcomes: Any) -> Any:
        """For each outcome, a class's index or a value, whether it is an aim for a row that has the outcome `own`."""
        if self._desired is None:
            return outcomes != own
        if self._tree.classes:
            return outcomes == self._desired
        return outcomes >= self._desired if self._desired >= own else outcomes <= self._desired

    def _make_search(self, own: float, gaps: bool) -> Search:
        tree, router = self._tree, self._router
        goal = Goal(
            nodes=self._would_do(own, tree.decisions if tree.classes else tree.nodes.answer[:, 0]),
            accepts=lambda walk: bool(self._would_do(own, router.outcome(walk))),
            only_by_nodes=self._desired is None or len(tree.classes) <= 2,
        )
        return Search(router, self._rulers, self._freedom, goal, gaps=gaps)


def _cells_by_row(rows: Table, features: list[int]) -> list[dict[int, float]]:
    """As `cell_of` gives them."""
    cells = np.empty((len(features), rows.n_rows))
    for own, feature in zip(cells, features, strict=True):
        own[:] = rows.cells(feature)
        if rows.columns[feature].is_categorical:
            own[own == MISSING] = np.nan
    return [dict(zip(features, row, strict=True)) for row in cells.T.tolist()]


def answer_of(tree: Model, label: Label, answer: list[float]) -> dict[str, Any]:
    return {"prediction": label, "probabilities": answer} if tree.classes else {"prediction": label}


def ranked(tree: Model, contributions: Floats) -> list[dict[str, float]]:
    """For each row its contributions by name, the largest first."""
    names, used = np.array(tree.required_columns, object), contributions[:, tree.used_features]
    order = np.argsort(-abs(used), kind="stable")
    rows = zip(names[order].tolist(), np.take_along_axis(used, order, 1).tolist(), strict=True)
    return [dict(zip(*row, strict=True)) for row in rows]


def _leaves(tree: Tree, ends: Stands) -> list[BlendedLeaf]:
    leaves: list[Any] = [
        {"id": node, "share": share, **answer_of(tree, tree.prediction_at(node), tree.nodes.answer[node].tolist())}
        | ({"fixed": True} if node in tree.about.fixed_predictions else {})
        for node, share in sorted(ends, key=lambda end: (-end[1], end[0]))[:MOST_LEAVES]
    ]
    return leaves


def _desired(tree: Tree, desired: Label | None) -> float | None:
    if desired is None:
        return None
    if tree.classes:
        return class_named(tree, desired, "desired")
    if math.isnan(value := parse_cell(tree.about.target, desired)):
        raise InvalidOption("For a regression tree, `desired` is a number to reach or pass.", option="desired")
    return value


def _freedom(tree: Tree, options: ExplainOptions, categories: Mapping[int, int]) -> Freedom:
    """A request can only add to the limits stored with the tree. Those may name columns that it left out."""
    limits: dict[str, frozenset[int]] = {}
    for option in ("fixed", "increase_only", "decrease_only"):
        stored = tree.about.parameters.get(option)
        stored = stored if isinstance(stored, list) else []
        asked = [feature_named(tree, name, option) for name in getattr(options, option) or ()]
        for column in (tree.columns[feature] for feature in asked if option != "fixed"):
            if column.is_categorical:
                detail = f"`{option}` names '{column.name}', whose categories have no order. Put it in `fixed`."
                raise InvalidOption(detail, column=column.name, option=option)
        limits[option] = frozenset(asked + [at for at, column in enumerate(tree.columns) if column.name in stored])
    return Freedom(limits["fixed"] | limits["increase_only"], limits["fixed"] | limits["decrease_only"], categories)
