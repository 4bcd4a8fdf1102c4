"""Why a forest answers as it does. Its answer is the mean of its members', and so are its Shapley values."""

from functools import lru_cache
from typing import Any

import numpy as np

from gainwood.errors import NeedsOneTree, TooLarge
from gainwood.explain.cells import cell_of, only
from gainwood.explain.names import class_named
from gainwood.explain.rows.explanation import MOST_ENTRIES, MOST_ROWS, answer_of, explain_rows, is_quick, ranked
from gainwood.explain.rows.paths import NOISE, value_of
from gainwood.explain.rows.shapley import Attribution
from gainwood.explain.rows.types import ExplainOptions, Explanations, Reason
from gainwood.kernels import Floats, Ints
from gainwood.tables.table import Table
from gainwood.tree.conditions import describe_label, describe_name, describe_values
from gainwood.tree.forest.model import Forest
from gainwood.tree.forest.predict import predict_forest
from gainwood.tree.model import Tree

MOST_NODE_VISITS = 10**9  # In one request. Every row visits every node of every member.
_OF_COUNTERFACTUALS = ("counterfactuals", "desired", "fixed", "increase_only", "decrease_only")


def explain_model(
    model: Tree | Forest, tree_id: str, rows: Table, options: ExplainOptions, *, strict: bool, hide_rare: bool
) -> Explanations:
    """A forest's explanation names no category but the row's own, so it has no rare ones to hide."""
    if isinstance(model, Tree):
        return explain_rows(model, tree_id, rows, options, strict=strict, hide_rare=hide_rare)
    return explain_forest(model, tree_id, rows, options, strict=strict)


def explains_quickly(model: Tree | Forest, rows: Table) -> bool:
    return isinstance(model, Tree) and is_quick(model, rows)


def explain_forest(
    forest: Forest, tree_id: str, rows: Table, options: ExplainOptions, *, strict: bool = False
) -> Explanations:
    _check(forest, rows, options)
    for_class = None if options.for_class is None else class_named(forest, options.for_class, "for_class")
    predictions = predict_forest(forest, rows, strict=strict)
    predicted = predictions.decisions if forest.classes else np.zeros(rows.n_rows, np.int32)
    explained = predicted if for_class is None else np.full(rows.n_rows, for_class, np.int32)
    for_prediction = _contributions(forest, rows, predicted)
    contributions = for_prediction if (explained == predicted).all() else _contributions(forest, rows, explained)
    bases = np.mean([member.base for member in _attributions(forest)], axis=0)
    explanations, rankings = list[Any](), ranked(forest, contributions)
    for row, (label, answer) in enumerate(zip(predictions.labels(), predictions.answers.tolist(), strict=True)):
        entry, base = answer_of(forest, label, answer), float(bases[explained[row]])
        if forest.classes:
            entry["explained_class"] = forest.classes[explained[row]]
        reasons = _reasons(forest, rows, row, for_prediction[row], 1.0 if forest.classes or answer[0] >= base else -1.0)
        explanations.append(entry | {"base": base, "contributions": rankings[row], "reasons": reasons})
    reply = Explanations(tree=tree_id, explanations=explanations, warnings=predictions.warnings)
    if forest.classes:
        reply["classes"] = list(forest.classes)
    return reply


def _check(forest: Forest, rows: Table, options: ExplainOptions) -> None:
    for option in _OF_COUNTERFACTUALS:
        value = getattr(options, option)
        if value is not None if option == "desired" else value and option in options.model_fields_set:
            raise NeedsOneTree(
                f"`{option}` is for counterfactuals, and a forest has too many regions to search for them. "
                "Leave it out, or use a single tree.",
                option=option,
            )
    entries_per_row = 2 * len(forest.used_features) + len(forest.classes) + 1
    most_rows = max(min(MOST_ROWS, MOST_ENTRIES // entries_per_row, MOST_NODE_VISITS // len(forest.nodes.test)), 1)
    if rows.n_rows > most_rows:
        raise TooLarge(f"This forest explains {most_rows:,} rows at a time, not {rows.n_rows:,}. Send them in parts.")


@lru_cache(1)
def _attributions(forest: Forest) -> list[Attribution]:
    return [Attribution(forest.member(index)) for index in range(forest.tree_count)]


def _contributions(forest: Forest, rows: Table, outputs: Ints) -> Floats:
    total = np.zeros((rows.n_rows, len(forest.columns)))
    for member in _attributions(forest):
        total += member.contributions(rows, outputs)
    return total / forest.tree_count


def _reasons(forest: Forest, rows: Table, row: int, contributions: Floats, direction: float) -> list[Reason]:
    """The row's values that moved the answer in this direction. The members share no one condition on them."""
    pushes, reasons = direction * contributions, list[Any]()
    n_reasons = np.count_nonzero(pushes > NOISE * abs(pushes).max(initial=0.0))
    for feature in np.argsort(-pushes, kind="stable")[:n_reasons].tolist():
        column, cell = forest.columns[feature], cell_of(rows, feature, row)
        reason = value_of(column, cell)
        if reason["value"] is None:
            condition = describe_values(column, only(column, cell))
        else:
            value = describe_label(reason["value"]) if column.is_categorical else reason["value"]
            condition = f"{describe_name(column)} = {value}"
        reasons.append(reason | {"condition": condition, "contribution": float(contributions[feature])})
    return reasons
