"""Scoring a tree on a labelled table."""

from dataclasses import dataclass

from fastapi import APIRouter, Request
from pydantic import Field

from gainwood.api.http.openapi import TreeName, takes_table
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.intake import take_table
from gainwood.api.requests.options import RowOptions
from gainwood.api.requests.sources import Source, open_table, reading_warnings, rows_for
from gainwood.api.routes.examples import LOANS
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.service import TheService
from gainwood.evaluate.labelled import evaluate_table
from gainwood.evaluate.scores import Evaluation
from gainwood.jobs.children import TaskContext

router = APIRouter(tags=["trees"])


class EvaluateRequest(RowOptions):
    target: str | None = Field(None, description="The column of true answers. Default: the tree's target.")
    weight: str | None = Field(None, description="A column of row weights. Default: the tree's, if the table has it.")


@dataclass(frozen=True, kw_only=True)
class TreeEvaluation(Evaluation):
    """Scores of the other task are null. `baseline` has those of a single leaf.

    `confusion_matrix[actual][predicted]` and `by_class` follow `classes`: first the tree's own, then the 100 commonest
    of those that training never saw, and then null for any further ones.
    """

    tree: str


@router.post("/trees/{tree}/evaluate", response_model=TreeEvaluation, openapi_extra=takes_table(EvaluateRequest, LOANS))
async def evaluate_tree(tree: TreeName, request: Request, service: TheService) -> Reply:
    """Score the tree on a labelled table, beside the trivial baseline."""
    async with take_table(service, request.scope, request.receive, EvaluateRequest) as sent:
        loaded = await service.trees.get(tree)
        return await service.offload.run(_evaluate, loaded, sent.source, sent.options, small=sent.small)


def _evaluate(context: TaskContext, loaded: LoadedTree, source: Source, options: EvaluateRequest) -> Reply:
    table = open_table(context, loaded, source, options)
    context.limits.check_shape(len(loaded.tree.classes) ** 2, 1, "confusion matrix")
    rows = rows_for(context, loaded, table, options)
    evaluation = evaluate_table(loaded.tree, table, options, target=options.target, weight=options.weight, rows=rows)
    evaluation.warnings[:0] = reading_warnings(table)
    return json_reply(TreeEvaluation(tree=loaded.id, **vars(evaluation)))
