"""/predict. The guard hands these requests to `answer_at_once` or `answer`. The framework's routes describe them."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec
from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from starlette.types import Receive, Scope

from gainwood.api.http.openapi import TreeName, takes_table
from gainwood.api.http.permissions import require_tree
from gainwood.api.http.replies import Reply
from gainwood.api.http.table_replies import MEDIA_TYPES, or_table, table_format_of
from gainwood.api.requests.bodies import Peek
from gainwood.api.requests.intake import take_table
from gainwood.api.requests.options import RowOptions, require_agreement
from gainwood.api.requests.plain import NO_ROWS, ArrowRequest, PlainRequest, plain_request, plain_rows
from gainwood.api.requests.recording import Answered
from gainwood.api.requests.sources import Source, cells_as_sent, column_named, open_table, reading_warnings, rows_for
from gainwood.api.routes.examples import ALIAS, APPLICANT
from gainwood.api.runtime.loaded import AnyPredictions, LoadedTree
from gainwood.api.runtime.offload import INLINE_CELLS
from gainwood.api.runtime.traffic import Tally
from gainwood.api.service import Service, TheService
from gainwood.errors import InvalidOption, Notice
from gainwood.jobs.children import TaskContext
from gainwood.store import decisions
from gainwood.store.decisions import Recording
from gainwood.store.keys import Caller
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.spec import Label
from gainwood.tables.table import Table
from gainwood.tables.write import TableFormat, as_array, write_in_parts, write_table
from gainwood.tree.forest.predict import predict_model

router = APIRouter(tags=["predictions"])

_MOST_WARNINGS_IN_HEADER, _LONGEST_NAME_IN_HEADER = 10, 50  # Proxies limit the size of headers.
_CELLS_IN_A_PART = 2**18  # Of a long table. In Parquet each part is a row group.
_NO_OPTIONS = ReadOptions()


class PredictRequest(RowOptions):
    tree: str | None = Field(None, description="A tree's id or an alias, unless the path names one.")
    strict: bool = Field(False, description="Refuse a row with a missing, unseen or out-of-range value on its path.")
    keep: list[str] | None = Field(None, description="Columns to copy into the reply, such as an id.")


class Prediction(BaseModel):
    tree: str
    predictions: list[Label]
    classes: list[Label] | None = Field(None, description="Absent for regression, as are the probabilities.")
    probabilities: list[list[float]] | None = None
    node_ids: list[int] | None = Field(None, description="The node that decided each row. Absent for a forest.")
    kept: dict[str, list[Any]] | None = Field(None, description="The columns that `keep` names, as they were sent.")
    warnings: list[Notice]


_TABLES = or_table("JSON or, by `Accept`, a table with the headers `Gainwood-Tree` and `Gainwood-Warnings`.")


@router.post(
    "/predict",
    name="predict",
    response_model=Prediction,
    responses=_TABLES,
    openapi_extra=takes_table(PredictRequest, {"tree": ALIAS, **APPLICANT}),
)
async def predict_rows(request: Request, service: TheService) -> Reply:
    """Predict with the tree that the option `tree` names."""
    return await answer(service, request.scope, request.receive, dict(request.scope["headers"]), None)


@router.post(
    "/trees/{tree}/predict",
    response_model=Prediction,
    responses=_TABLES,
    openapi_extra=takes_table(PredictRequest, APPLICANT, in_path="tree"),
)
async def predict_with_tree(tree: TreeName, request: Request, service: TheService) -> Reply:
    return await answer(service, request.scope, request.receive, dict(request.scope["headers"]), tree)


def answer_at_once(
    service: Service, caller: Caller, query: bytes, headers: dict[bytes, bytes], body: bytes, in_path: str | None
) -> Reply | None:
    """None unless the request is usual, quick to answer, and has nothing to wait for."""
    request = plain_request(body, query, in_path)
    if request is None or (loaded := service.trees.at_hand(request.tree, caller)) is None:
        return None
    reply = _answer_plain(service, loaded, None, request, table_format_of(headers.get(b"accept", b"")))
    if reply:
        service.count_served(request.tree, loaded, reply.served)
    return reply


async def answer(
    service: Service, scope: Scope, receive: Receive, headers: dict[bytes, bytes], in_path: str | None
) -> Reply:
    caller, table_format, receive = scope["caller"], table_format_of(headers.get(b"accept", b"")), Peek(receive)
    body = await receive.whole_body(headers, service.offload.most_inline_json_bytes)
    if request := plain_request(body, scope["query_string"], in_path):
        if caller.aliases is not None:
            await require_tree(service, caller, request.tree)
        loaded, recording = await service.trees.resolve(request.tree, caller)
        if reply := _answer_plain(service, loaded, recording, request, table_format):
            if reply.decisions:
                await service.recorder.commit(reply.decisions)
            service.count_served(request.tree, loaded, reply.served)
            return reply
    async with take_table(service, scope, receive, PredictRequest) as sent:
        options, name = sent.options, in_path or sent.options.tree
        if name is None:
            raise InvalidOption("`tree` is required. Send a tree's id or an alias.", option="tree")
        require_agreement("tree", name, options.tree or name)
        await require_tree(service, caller, name)
        task = _answer_table, sent.source, options, table_format
        loaded, reply = await service.answer(name, caller, *task, small=sent.small)
    service.count_served(name, loaded, reply.served)
    return reply


def _answer_plain(
    service: Service,
    loaded: LoadedTree,
    recording: Recording | None,
    request: PlainRequest,
    table_format: TableFormat | None,
) -> Reply | None:
    """None unless the request is quick to answer."""
    if recording and isinstance(request, ArrowRequest):  # Its shortcut reads no column but the tree's.
        return None
    limits = service.offload.inline.limits
    rows, kept = request.read(loaded, limits)
    if rows is None or not loaded.predicts_quickly(rows):
        return None
    predictions = predict_model(loaded.tree, rows, strict=bool(request.strict))
    reply = _reply(loaded, rows, predictions, table_format, kept, limits)
    if recording:
        answered = Answered(recording, loaded, _NO_OPTIONS, rows, predictions)
        sent, names = msgspec.json.decode(request.rows), request.columns
        if not answered.is_quick(max(map(len, sent))):
            return None
        sent = sent if names is None else [dict(zip(names, row, strict=True)) for row in sent]
        reply.decisions = answered.decisions(sent, decisions.now())
    return reply


def _answer_table(
    context: TaskContext,
    loaded: LoadedTree,
    recording: Recording | None,
    source: Source,
    options: PredictRequest,
    table_format: TableFormat | None,
) -> Reply:
    warnings, sent = [], None
    rows, kept = NO_ROWS if recording else plain_rows(context, loaded, source, options, options.keep)
    if rows is None:
        table = open_table(context, loaded, source, options)
        kept = {name: cells_as_sent(table, column_named(table, name, "keep")) for name in options.keep or ()}
        rows = rows_for(context, loaded, table, options)
        warnings, sent = reading_warnings(table), table if recording else None
        del table  # Its cells take more memory than the answers will.
    predictions = predict_model(loaded.tree, rows, strict=options.strict)
    predictions.warnings[:0] = warnings
    reply = _reply(loaded, rows, predictions, table_format, kept, context.limits)
    if recording and sent:
        reply.decisions = Answered(recording, loaded, options, rows, predictions).record(context, sent)
    return reply


def _reply(
    loaded: LoadedTree,
    rows: Table,
    predictions: AnyPredictions,
    table_format: TableFormat | None,
    kept: dict[str, Any],
    limits: Limits,
) -> Reply:
    # Only a child can send a reply in parts.
    is_whole = limits.shares_process or rows.n_rows * (loaded.cells_per_row + len(kept)) <= INLINE_CELLS
    if is_whole and not kept and table_format is None:
        reply = Reply(loaded.reply_body("json", predictions, LoadedTree.as_json))
    elif is_whole and not kept and table_format == "arrow":
        reply = Reply(loaded.reply_body("arrow", predictions, _as_arrow), MEDIA_TYPES["arrow"].encode())
        reply.with_headers(_table_headers(loaded, predictions))
    elif table_format is not None:
        reply = _table_reply(loaded, predictions, table_format, kept, limits, is_whole=is_whole)
    elif is_whole:
        reply = Reply(b"".join(loaded.json_parts(predictions, kept)))
    else:
        reply = Reply.in_parts(loaded.json_parts(predictions, kept))
    reply.served = Tally(loaded.tree, predictions.node_ids, rows)
    return reply


def _as_arrow(loaded: LoadedTree, predictions: AnyPredictions) -> bytes:
    return loaded.plain_arrow.write(_answer_columns(loaded, predictions))


def _table_reply(
    loaded: LoadedTree,
    predictions: AnyPredictions,
    table_format: TableFormat,
    kept: dict[str, Any],
    limits: Limits,
    *,
    is_whole: bool,
) -> Reply:
    media_type = MEDIA_TYPES[table_format].encode()
    answers = _answer_columns(loaded, predictions if is_whole else predictions.part(0, 0))
    for name in kept.keys() & answers.keys():
        raise InvalidOption(f"The reply has its own column '{name}'. Rename yours to `keep` it.", option="keep")
    if not is_whole:
        limits.check_shape(predictions.n_rows, width := len(kept) + len(answers), "reply")
        parts = _table_parts(loaded, predictions, kept, _CELLS_IN_A_PART // width + 1)
        reply = Reply.in_parts(write_in_parts(parts, table_format), media_type)
    else:
        reply = Reply(write_table(kept | answers, table_format, limits), media_type)
    return reply.with_headers(_table_headers(loaded, predictions))


def _table_parts(
    loaded: LoadedTree, predictions: AnyPredictions, kept: dict[str, Any], n_rows: int
) -> Iterator[dict[str, Any]]:
    arrays = {name: as_array(cells) for name, cells in kept.items()}  # Whole, so that each has one type.
    for start in range(0, predictions.n_rows, n_rows):
        answers = _answer_columns(loaded, predictions.part(start, start + n_rows))
        yield {name: array[start : start + n_rows] for name, array in arrays.items()} | answers


def _answer_columns(loaded: LoadedTree, predictions: AnyPredictions) -> dict[str, Any]:
    classes, nodes = loaded.tree.classes, {} if predictions.node_ids is None else {"node_id": predictions.node_ids}
    if not classes:
        return {"prediction": predictions.answers[:, 0], **nodes}
    probabilities = dict(zip(loaded.probability_names, predictions.answers.T.copy(), strict=True))
    labels = loaded.class_array.take(predictions.decisions)
    return {"prediction": labels, **probabilities, **nodes}


def _table_headers(loaded: LoadedTree, predictions: AnyPredictions) -> dict[str, str]:
    headers = {"Gainwood-Tree": loaded.id}
    if warnings := predictions.warnings[:_MOST_WARNINGS_IN_HEADER]:
        briefs = [
            {"code": each.code, "column": each.column and _shortened(each.column), "row_count": each.row_count}
            for each in warnings
        ]
        headers["Gainwood-Warnings"] = json.dumps(briefs)
    return headers


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME_IN_HEADER else f"{name[:_LONGEST_NAME_IN_HEADER]}…"
