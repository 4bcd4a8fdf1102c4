"""A tree's account of its nodes, and of single predictions."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import Field

from gainwood.api.http.openapi import TreeName, takes_table
from gainwood.api.http.pagination import Cursor, Limit
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.intake import take_table
from gainwood.api.requests.members import MEMBER, Member, one_tree
from gainwood.api.requests.options import RowOptions
from gainwood.api.requests.recording import Answered
from gainwood.api.requests.sources import Source, open_table, reading_warnings, rows_for
from gainwood.api.routes.examples import APPLICANT
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.runtime.offload import NeedsChild
from gainwood.api.service import TheService
from gainwood.errors import InvalidOption
from gainwood.explain.report import PAGE_SIZE, node_report
from gainwood.explain.report_types import NodeReport
from gainwood.explain.rows.forest import explain_model, explains_quickly
from gainwood.explain.rows.types import ExplainOptions, Explanations
from gainwood.jobs.children import TaskContext
from gainwood.store.decisions import Recording
from gainwood.store.keys import Caller
from gainwood.tree.forest.members import narrowed
from gainwood.tree.forest.predict import predict_model

router = APIRouter(tags=["explanations"])

_MOST_INLINE_TREE_BYTES = 64 * 2**10  # Its whole report takes a few milliseconds.
_SEARCH = "Only the nodes whose `condition` has all of these words, such as `age > 30`, the heaviest first."
_NO_NODE_REPORT = (
    "A node report is of one tree, so add `member=0` for its first. The forest's own resource has its importance."
)


class ExplainRequest(RowOptions, ExplainOptions):
    strict: bool = Field(False, description="Refuse a row with a missing or unseen value on its path.")
    member: int | None = Field(None, ge=0, description=MEMBER)


@router.get("/trees/{tree}/explain", response_model=NodeReport)
async def explain_tree(
    tree: TreeName,
    service: TheService,
    node: Annotated[int, Query(ge=0, description="Only this node and those below it.")] = 0,
    depth: Annotated[int | None, Query(ge=0, lt=2**31, description="Only this many levels below `node`.")] = None,
    search: Annotated[str | None, Query(max_length=200, description=_SEARCH)] = None,
    conditions: Annotated[bool, Query(description="Add each node's whole rule, a condition for each column.")] = False,
    member: Member = None,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
) -> Reply:
    """Every node's entropy statistics, with the table of candidate splits that a textbook works by hand."""
    loaded = await service.trees.get(tree)
    small = loaded.n_bytes <= _MOST_INLINE_TREE_BYTES and (not conditions or depth == 0)
    part = {"node": node, "depth": depth, "search": search, "limit": limit, "start": int(cursor or 0)}
    return await service.offload.run(_report, loaded, member, part | {"conditions": conditions}, small=small)


def _report(_: TaskContext, loaded: LoadedTree, member: int | None, options: dict[str, Any]) -> Reply:
    return json_reply(node_report(one_tree(loaded, _NO_NODE_REPORT, member), loaded.id, **options))


@router.post(
    "/trees/{tree}/explain",
    name="explain_rows",
    response_model=Explanations,
    openapi_extra=takes_table(ExplainRequest, APPLICANT),
)
async def explain_predictions(tree: TreeName, request: Request, service: TheService) -> Reply:
    """Why these rows got their predictions, and what would change them."""
    async with take_table(service, request.scope, request.receive, ExplainRequest) as sent:
        task = _explain, sent.source, sent.options, sent.caller
        loaded, reply = await service.answer(tree, sent.caller, *task, small=sent.small)
    service.absent_columns.note(tree, loaded, reply.absent)
    return reply


def _explain(
    context: TaskContext,
    loaded: LoadedTree,
    recording: Recording | None,
    source: Source,
    options: ExplainRequest,
    caller: Caller,
) -> Reply:
    model, table = narrowed(loaded.tree, options.member), open_table(context, loaded, source, options)
    if recording and model is not loaded.tree:
        raise InvalidOption(
            f"The alias '{recording.alias}' records the answers of the whole forest. Leave out `member`, or send "
            "the forest's id.",
            option="member",
        )
    rows = rows_for(context, loaded, table, options)
    if context.is_inline and not explains_quickly(model, rows):
        raise NeedsChild
    hide_rare = not caller.may_read_training_data
    explained = explain_model(model, loaded.id, rows, options, strict=options.strict, hide_rare=hide_rare)
    explained["warnings"][:0] = reading_warnings(table)
    reply = json_reply(explained)
    reply.absent = rows.absent
    if recording:
        reply.decisions = Answered(recording, loaded, options, rows, predict_model(model, rows)).record(context, table)
    return reply
