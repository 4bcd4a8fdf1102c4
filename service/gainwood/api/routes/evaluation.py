"""Scoring a tree on a labelled table."""

from dataclasses import dataclass

from fastapi import APIRouter, Request
from pydantic import Field

from gainwood.api.http.openapi import TreeName, takes_table
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.intake import take_table
from gainwood.api.requests.large_sources import evaluate_in_parts
from gainwood.api.requests.options import RowOptions
from gainwood.api.requests.sources import Sent, Source, open_table, reading_warnings, rows_for
from gainwood.api.routes.examples import LOANS
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.runtime.offload import NeedsChild
from gainwood.api.service import TheService
from gainwood.evaluate.labelled import evaluate_table
from gainwood.evaluate.scored import WeightKind
from gainwood.evaluate.subgroups import MOST_GROUPS, MOST_PLAIN_VALUES, Period
from gainwood.evaluate.types import Evaluation
from gainwood.jobs.children import TaskContext
from gainwood.tables.raw import RawTable
from gainwood.tables.table import Table

router = APIRouter(tags=["trees"])

_MOST_INLINE_ENTRIES = 1_000  # Of leaves, or of cut-offs. Each takes some microseconds.
_OWN_OPTIONS = {"target", "weight", "weight_kind", "group", "by", "period"}


class EvaluateRequest(RowOptions):
    target: str | None = Field(None, description="The column of true answers. Default: the tree's target.")
    weight: str | None = Field(None, description="A column of row weights. Default: the tree's, if the table has it.")
    weight_kind: WeightKind | None = Field(
        None,
        description="In the intervals, a row is as many cases as its `frequency`, or one case under `sampling`. "
        "Default: `sampling` if the weights have fractions or were that in training.",
    )
    group: str | None = Field(
        None,
        description="In the intervals, rows that share this column's value are not independent. "
        "Default: the column that grouped the training, if the table has it.",
    )
    by: str | None = Field(
        None, description=f"Also score by this column's values, periods or bands, of which there may be {MOST_GROUPS}."
    )
    period: Period | None = Field(
        None, description=f"How `by` divides dates. Default: by month, or by year past {MOST_PLAIN_VALUES} months."
    )


@dataclass(frozen=True, kw_only=True)
class TreeEvaluation(Evaluation):
    """A figure is null if it does not apply to the tree, or would be 0/0. `baseline` has those of a single leaf.

    `confusion_matrix[actual][predicted]` and `by_class` follow `classes`: first the tree's own, then the 100 commonest
    of those that training never saw, and then null for any further ones.
    """

    tree: str


@router.post("/trees/{tree}/evaluate", response_model=TreeEvaluation, openapi_extra=takes_table(EvaluateRequest, LOANS))
async def evaluate_tree(tree: TreeName, request: Request, service: TheService) -> Reply:
    """Score the tree on a labelled table, beside the trivial baseline: as a whole, by leaf, and by subgroup."""
    async with take_table(service, request.scope, request.receive, EvaluateRequest) as sent:
        loaded = await service.trees.get(tree)
        small = sent.small and not sent.options.by
        return await service.offload.run(_evaluate, loaded, sent.source, sent.options, small=small)


def _evaluate(context: TaskContext, loaded: LoadedTree, source: Source, options: EvaluateRequest) -> Reply:
    if not isinstance(source, Sent):
        _check_classes(context, loaded)
        own = options.model_dump(include={*_OWN_OPTIONS, "allow_absent"})
        if evaluation := evaluate_in_parts(context, loaded.tree, source, own):
            return json_reply(TreeEvaluation(tree=loaded.id, **vars(evaluation)))
    table = open_table(context, loaded, source, options)
    rows = rows_to_score(context, loaded, table, options)
    if context.is_inline and max(loaded.tree.node_count, rows.n_rows) > _MOST_INLINE_ENTRIES:
        raise NeedsChild
    evaluation = evaluate_table(loaded.tree, table, options, rows=rows, **options.model_dump(include=_OWN_OPTIONS))
    evaluation.warnings[:0] = reading_warnings(table)
    return json_reply(TreeEvaluation(tree=loaded.id, **vars(evaluation)))


def rows_to_score(context: TaskContext, loaded: LoadedTree, table: RawTable | Table, options: RowOptions) -> Table:
    _check_classes(context, loaded)
    return rows_for(context, loaded, table, options)


def _check_classes(context: TaskContext, loaded: LoadedTree) -> None:
    context.limits.check_shape(len(loaded.tree.classes) ** 2, 1, "confusion matrix")
