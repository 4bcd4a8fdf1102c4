"""Scoring a tree on a labelled table."""

from dataclasses import dataclass, replace
from typing import Any

from fastapi import APIRouter, Request
from numpy.typing import NDArray
from pydantic import Field

from gainwood.api.http.openapi import TreeName, takes_table
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.intake import take_table
from gainwood.api.requests.options import RowOptions
from gainwood.api.requests.sources import Source, column_named, encode, names_of, open_table, reading_warnings, rows_for
from gainwood.api.routes.examples import LOANS
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.service import TheService
from gainwood.jobs.children import TaskContext
from gainwood.kernels import Flags
from gainwood.tables.encode.encoder import Encoder, labelled_as
from gainwood.tables.raw import RawTable, find_name
from gainwood.tables.spec import UNSEEN, Column, Label
from gainwood.tables.table import Table
from gainwood.tables.values.categories import categories_of
from gainwood.tables.values.cells import distinct
from gainwood.tree import scores

router = APIRouter(tags=["trees"])


class EvaluateRequest(RowOptions):
    target: str | None = Field(None, description="The column of true answers. Default: the tree's target.")
    weight: str | None = Field(None, description="A column of row weights. Default: the tree's, if the table has it.")


@dataclass(frozen=True, kw_only=True)
class TreeEvaluation(scores.Evaluation):
    """Scores of the other task are null. `baseline` has those of a single leaf.

    `confusion_matrix[actual][predicted]` and `by_class` follow `classes`: first the tree's own, then the 100 commonest
    of those that training never saw, and then null for any further ones.
    """

    tree: str
    weight: str | None


@router.post("/trees/{tree}/evaluate", response_model=TreeEvaluation, openapi_extra=takes_table(EvaluateRequest, LOANS))
async def evaluate_tree(tree: TreeName, request: Request, service: TheService) -> Reply:
    """Score the tree on a labelled table, beside the trivial baseline."""
    async with take_table(service, request.scope, request.receive, EvaluateRequest) as sent:
        loaded = await service.trees.get(tree)
        return await service.offload.run(_evaluate, loaded, sent.source, sent.options, small=sent.small)


def _evaluate(context: TaskContext, loaded: LoadedTree, source: Source, options: EvaluateRequest) -> Reply:
    about, table = loaded.tree.about, open_table(context, loaded, source, options)
    context.limits.check_shape(len(loaded.tree.classes) ** 2, 1, "confusion matrix")

    def cells(column: Column) -> NDArray[Any]:
        return encode(table, Encoder([column], ()), options).cells(0)

    answers = replace(about.target, name=column_named(table, options.target or about.target.name, "target"))
    target = cells(answers)
    unseen = _labels_at(table, answers, target == UNSEEN, options) if answers.is_categorical else []
    trained_with = about.parameters.get("weight")
    weight = options.weight or (find_name(trained_with, names_of(table)) if trained_with else None)
    weight = weight and column_named(table, weight, "weight")
    weights = cells(Column(weight, "numeric", decimal=about.target.decimal)) if weight else None
    evaluation = scores.evaluate(loaded.tree, rows_for(context, loaded, table, options), target, weights, unseen)
    evaluation.warnings[:0] = reading_warnings(table)
    return json_reply(TreeEvaluation(tree=loaded.id, weight=weight, **vars(evaluation)))


def _labels_at(table: RawTable | Table, column: Column, rows: Flags, options: EvaluateRequest) -> list[Label]:
    """The classes of these rows, as a training on this table would name them."""
    if not rows.any():
        return []
    position = names_of(table).index(column.name)
    if isinstance(table, Table):
        return [table.columns[position].class_label(cell) for cell in table.cells(position)[rows].tolist()]
    cells = distinct(labelled_as([column], table, options).cells[position])
    labels, codes = categories_of(cells, has_types=table.has_types, is_target=True)
    return [labels[code] for code in codes[rows].tolist()]
