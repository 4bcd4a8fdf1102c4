"""Why these rows got their predictions."""

import math
from collections.abc import Mapping
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any

import numpy as np

from gainwood.errors import InvalidOption, Notice, TooLarge
from gainwood.explain.cells import Ruler, cell_of
from gainwood.explain.estimates import estimate_of
from gainwood.explain.names import class_named, feature_named
from gainwood.explain.region_walk import Router, Stands
from gainwood.explain.rows.counterfactuals import Freedom, Goal, Moves, Search
from gainwood.explain.rows.paths import Path, blended_ends, wilson_interval
from gainwood.explain.rows.shapley import Attribution
from gainwood.explain.rows.types import BlendedLeaf, Counterfactual, ExplainOptions, Explanation, Explanations
from gainwood.kernels import Floats
from gainwood.tables.encode.encoder import parse_cell
from gainwood.tables.spec import Label
from gainwood.tables.table import Table
from gainwood.tree.model import Model, Tree
from gainwood.tree.predict import MOST_ROWS_NAMED, Predictions, predict
from gainwood.tree.rare_categories import common_bits
from gainwood.tree.refusals.rows import answering_all, refused_rows

MOST_ROWS = 10_000  # In one request.
MOST_ENTRIES = 2_000_000  # Steps and contributions, in one reply.
MOST_LEAVES = 100  # Listed for one blended row.
_MOST_TREES_PREPARED = 4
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
    batch = _Batch(*_prepared(tree), rows, predictions, options, common_bits(tree) if hide_rare else {})
    explanations = [batch.explain(row) for row in range(rows.n_rows)]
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
def _prepared(tree: Tree) -> tuple[Router, Attribution, dict[int, Ruler]]:
    ordered = [feature for feature in tree.used_features.tolist() if not tree.columns[feature].is_categorical]
    return Router(tree), Attribution(tree), {feature: Ruler(tree.columns[feature]) for feature in ordered}


class _Batch:
    def __init__(
        self,
        router: Router,
        attribution: Attribution,
        rulers: dict[int, Ruler],
        rows: Table,
        predictions: Predictions,
        options: ExplainOptions,
        nameable: Mapping[int, int],
    ) -> None:
        self._nameable = nameable
        self._tree = tree = router.tree
        self._router, self._rulers, self._rows, self._options = router, rulers, rows, options
        self._predictions, self._labels, self._base = predictions, predictions.labels(), attribution.base
        self._freedom, self._desired = _freedom(tree, options, nameable), _desired(tree, options.desired)
        self._explained = predictions.decisions if tree.classes else np.zeros(rows.n_rows, np.int32)
        for_class = None if options.for_class is None else class_named(tree, options.for_class, "for_class")
        self._for_prediction = self._contributions = attribution.contributions(rows, self._explained)
        if for_class is not None and (self._explained != for_class).any():
            self._explained = np.full(rows.n_rows, for_class, np.int32)
            self._contributions = attribution.contributions(rows, self._explained)
        self._estimate_at = cache(partial(estimate_of, tree, output=for_class))
        features = tree.used_features.tolist()
        self._cells = [{feature: cell_of(rows, feature, row) for feature in features} for row in range(rows.n_rows)]

    def explain(self, row: int) -> Explanation:
        tree, node, label = self._tree, int(self._predictions.node_ids[row]), self._labels[row]
        answer, explained = self._predictions.answers[row], self._explained[row]
        path, base = Path(self._router, self._cells[row], node, self._nameable), float(self._base[explained])
        ends = blended_ends(self._router, self._cells[row]) if path.blends else ((node, 1.0),)
        entry: dict[str, Any] = answer_of(tree, label, answer)
        entry |= {"node_id": node, "path": path.steps(), "rule": path.rule(label)}
        if path.blends:
            entry["leaves"] = _leaves(tree, ends)
        else:
            entry["estimate"] = self._estimate_at(node)
        if tree.classes:
            entry["probability_interval"] = wilson_interval(float(answer[explained]), tree, ends)
            entry["explained_class"] = tree.classes[explained]
        predicted = int(self._predictions.decisions[row]) if tree.classes else 0
        direction = 1.0 if tree.classes or answer[0] >= base else -1.0
        entry |= {
            "base": base,
            "contributions": ranked(tree, self._contributions[row]),
            "reasons": path.reasons(self._for_prediction[row], predicted, direction),
            "counterfactuals": [],
        }
        return entry  # type: ignore[return-value]

    def add_counterfactuals(self, explanations: list[Explanation]) -> list[Notice]:
        """The predictor has the last word: it gets each changed row as a user would send it."""
        found: list[tuple[int, Moves]] = []
        cut_short = []
        for row in range(len(explanations) if self._options.counterfactuals else 0):
            search = Search(self._router, self._rulers, self._cells[row], self._freedom, self._goal(row))
            found += [(row, moves) for moves in islice(search.nearest(), self._options.counterfactuals)]
            if not search.is_exhaustive:
                cut_short.append(row)
        columns, changed = self._tree.columns, self._rows.take(np.array([row for row, _ in found], np.intp))
        for index, (_, moves) in enumerate(found):
            for feature, (_, cell) in moves.items():
                column = columns[feature]
                changed.cells(feature)[index] = (
                    cell if column.is_categorical else parse_cell(column, column.label(cell))
                )
        confirmed = predict(answering_all(self._tree), changed)
        refused = refused_rows(self._tree, changed, confirmed.node_ids)
        outcomes = confirmed.decisions if self._tree.classes else confirmed.answers[:, 0]
        for index, ((row, moves), label) in enumerate(zip(found, confirmed.labels(), strict=True)):
            if self._would_do(row, outcomes[index]) and not refused[index]:
                counterfactual: Counterfactual = {
                    "changes": {columns[at].name: columns[at].label(cell) for at, (_, cell) in moves.items()},
                    "distance": sum((distance for distance, _ in moves.values()), 0.0),
                    **answer_of(self._tree, label, confirmed.answers[index]),  # type: ignore[typeddict-item]
                    "node_id": int(confirmed.node_ids[index]),
                }
                explanations[row]["counterfactuals"].append(counterfactual)
        if not cut_short:
            return []
        detail = (
            "These rows meet too many branches, or blends of them, to try every change. Their counterfactuals are "
            "true, but there may be others, and nearer ones."
        )
        return [Notice("counterfactuals_bounded", detail, None, cut_short[:MOST_ROWS_NAMED], len(cut_short))]

    def _would_do(self, row: int, outcomes: Any) -> Any:
        """For each outcome, a class's index or a value, whether it is what this row's counterfactuals aim at."""
        own = self._predictions.decisions[row] if self._tree.classes else self._predictions.answers[row, 0]
        if self._desired is None:
            return outcomes != own
        if self._tree.classes:
            return outcomes == self._desired
        return outcomes >= self._desired if self._desired >= own else outcomes <= self._desired

    def _goal(self, row: int) -> Goal:
        tree, router = self._tree, self._router
        outcomes = tree.decisions if tree.classes else tree.nodes.answer[:, 0]
        return Goal(
            nodes=self._would_do(row, outcomes),
            accepts=lambda walk: bool(self._would_do(row, router.outcome(walk))),
            only_by_nodes=self._desired is None or len(tree.classes) <= 2,
        )


def answer_of(tree: Model, label: Label, answer: Floats) -> dict[str, Any]:
    return {"prediction": label, "probabilities": answer.tolist()} if tree.classes else {"prediction": label}


def ranked(tree: Model, contributions: Floats) -> dict[str, float]:
    used = zip(tree.required_columns, contributions[tree.used_features].tolist(), strict=True)
    return dict(sorted(used, key=lambda pair: -abs(pair[1])))


def _leaves(tree: Tree, ends: Stands) -> list[BlendedLeaf]:
    leaves: list[Any] = [
        {"id": node, "share": share, **answer_of(tree, tree.prediction_at(node), tree.nodes.answer[node])}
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
