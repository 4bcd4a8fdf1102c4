"""/trees: training, reading, pruning, editing and deleting trees."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from gainwood.api.http.openapi import TreeName, takes_options, takes_table
from gainwood.api.http.pagination import DEFAULT_LIMIT, Cursor, Limit, Search, Tagged
from gainwood.api.http.permissions import TheCaller
from gainwood.api.http.problems import problem_reply
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.intake import TableRequest, take_options, take_table
from gainwood.api.requests.members import one_tree
from gainwood.api.requests.options import MOST_WAIT_SECONDS, NewTreeOptions, Options, Renaming, TableOptions
from gainwood.api.requests.sources import Sent, sha256_of
from gainwood.api.routes.aliases import Expected
from gainwood.api.routes.examples import ALIAS, LOANS
from gainwood.api.routes.tree_replies import Tree, TreePage, summary_of, tree_reply
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.runtime.offload import INLINE_BYTES
from gainwood.api.service import Service, TheService
from gainwood.errors import DatabaseUnavailable, InvalidOption, NotFound, Notice
from gainwood.jobs import queue
from gainwood.jobs.children import TaskContext
from gainwood.learn.edit.options import Edit, check_edit, memory_to_edit
from gainwood.learn.options import PruningOptions, TrainingOptions
from gainwood.learn.plan import make_plan
from gainwood.store import blobs, datasets, naming, publishing, resources, schema, trees
from gainwood.store.aliases import Expectation
from gainwood.store.database import Database, Row
from gainwood.store.resources import Retry
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.read import read_file
from gainwood.tables.spec import Column
from gainwood.tables.table import pack_table
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree as OneTree
from gainwood.tree.report import Origin

router = APIRouter(tags=["trees"])

_WAIT = "Seconds to hold the request until training has ended."
_NO_PRUNING = "Averaging does for it what pruning does for a tree. For a smaller one, train again with `max_leaves`."
_NO_EDITING = "Its answer is the mean of many trees, so no one node decides. Only its `cutoff` can be edited."
_ACCEPTED: dict[int | str, dict[str, Any]] = {
    202: {"model": Tree, "description": "Accepted, and still queued or training after `wait`."}
}

_Wait = Annotated[float, Field(ge=0, le=MOST_WAIT_SECONDS, description=_WAIT)]


class TrainRequest(TableOptions, NewTreeOptions, TrainingOptions):
    wait: _Wait = 10


class EditRequest(NewTreeOptions, Edit):
    """One of `split`, `leaf`, `prediction` or `grow`, with its `node`; or `cutoff`; or `dataset` alone."""

    wait: _Wait = 10


class PruneRequest(NewTreeOptions, PruningOptions):
    """How to cut the tree further."""


@router.post(
    "/trees",
    status_code=201,
    response_model=Tree,
    responses=_ACCEPTED,
    openapi_extra=takes_table(
        TrainRequest, {"target": "approved", "algorithm": "id3", "alias": ALIAS, **LOANS}, creates=True
    ),
)
async def train_tree(request: Request, expected: Expected, service: TheService) -> Reply:
    """Train a tree on a table. A table sent with the request is kept only until training ends.

    `If-Match` and `If-None-Match` speak of its `alias`, at the moment that the training is accepted.
    """
    async with take_table(service, request.scope, request.receive, TrainRequest, creates=schema.trees) as sent:
        row = sent.created_before or await _submit(service, sent, expected)
    return await _created(service, row, sent.options.wait)


@router.get("/trees", response_model=TreePage)
async def list_trees(
    service: TheService,
    caller: TheCaller,
    search: Search = None,
    tag: Tagged = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Reply:
    """`search` looks through each tree's id, name, tags, target, aliases and the name of its training table."""
    conditions = trees.open_to(caller), *naming.matching(schema.trees, search, tag or ())
    rows, following = await service.query(resources.page, schema.trees, limit, cursor, *conditions)
    return json_reply({"items": [summary_of(row) for row in rows], "next": following})


@router.get("/trees/{tree}", response_model=Tree)
async def get_tree(
    tree: TreeName,
    service: TheService,
    wait: Annotated[float, Query(ge=0, le=MOST_WAIT_SECONDS, description=_WAIT)] = 0,
) -> Reply:
    return await tree_reply(service, await _after_waiting(service, await service.query(trees.get, tree), wait))


@router.patch("/trees/{tree}", response_model=Tree, openapi_extra=takes_options(Renaming, {"name": "Loans"}))
async def rename_tree(tree: TreeName, request: Request, service: TheService, caller: TheCaller) -> Reply:
    """Change a tree's name or tags. Nothing else about a ready tree ever changes."""
    options, _ = await take_options(service, request.scope, request.receive, Renaming)
    return await tree_reply(service, await service.query(trees.rename, tree, caller, options.changes))


@router.delete("/trees/{tree}", status_code=204)
async def delete_tree(
    tree: TreeName,
    service: TheService,
    caller: TheCaller,
    force: Annotated[bool, Query(description="Delete it even if an alias once pointed at it.")] = False,
) -> Response:
    """Stops its training too. A tree that an alias points at cannot be deleted."""
    await service.query(trees.delete, tree, caller, force=force)
    await service.trees.refresh()
    return Response(status_code=204)


@router.post(
    "/trees/{tree}/prune",
    status_code=201,
    response_model=Tree,
    openapi_extra=takes_options(PruneRequest, {"max_leaves": 2}, creates=True),
)
async def prune_tree(tree: TreeName, request: Request, service: TheService, caller: TheCaller) -> Reply:
    """Make a new, smaller tree by collapsing nodes, from their stored statistics alone."""
    options, retry = await take_options(service, request.scope, request.receive, PruneRequest)
    row = await service.query(resources.replay, schema.trees, retry) if retry else None
    row = row or await service.offload.run(
        _prune, await service.trees.get(tree), options, retry, caller.name, small=False, moves_alias=bool(options.alias)
    )
    return await tree_reply(service, row, 201)


@router.post(
    "/trees/{tree}/edit",
    status_code=201,
    response_model=Tree,
    responses=_ACCEPTED,
    openapi_extra=takes_options(EditRequest, {"node": 0, "leaf": True}, creates=True),
)
async def edit_tree(tree: TreeName, request: Request, service: TheService, caller: TheCaller) -> Reply:
    """Make a new tree with one change. An edit that needs rows is queued like a training."""
    options, retry = await take_options(service, request.scope, request.receive, EditRequest)
    row = await service.query(resources.replay, schema.trees, retry) if retry else None
    row = row or await service.offload.run(
        _edit, await service.trees.get(tree), options, retry, caller.name, small=False, moves_alias=bool(options.alias)
    )
    return await _created(service, row, options.wait)


async def _created(service: Service, row: Row, wait: float) -> Reply:
    row = await _after_waiting(service, row, wait)
    if row.status == "failed":
        return problem_reply(row.error | {"tree": row.id}).with_headers({"Location": f"/trees/{row.id}"})
    return await tree_reply(service, row, 201 if row.status == "ready" else 202)


async def _submit(service: Service, sent: TableRequest[TrainRequest], expected: Expectation) -> Row:
    arguments = sent.source, sent.options, expected, sent.retry, sent.caller.name
    if isinstance(sent.source, Sent):
        return await service.offload.run(_submit_table, *arguments, sent.file_name, small=sent.small, blocks=True)
    small = blobs.size_of(sent.source.columns_blob) <= INLINE_BYTES
    return await service.offload.run(_submit_dataset, *arguments, small=small, blocks=True)


async def _after_waiting(service: Service, row: Row, seconds: float) -> Row:
    if row.status in ("queued", "training") and seconds:
        await service.waiting.until_ended(row.id, seconds)
        with suppress(DatabaseUnavailable):  # The training is accepted all the same, and its sender needs its id.
            return await service.query(trees.get, row.id)
    return row


def _submit_table(
    context: TaskContext,
    body: Sent,
    request: TrainRequest,
    expected: Expectation,
    retry: Retry | None,
    by: str | None,
    name: str | None,
) -> Row:
    typed = infer_table(read_file(body, request, context.limits, keep_places=False), request, target=request.target)
    origin = Origin(name, sha256_of(body), typed.table.n_rows)
    values = _checked(context, request, typed.table.columns, origin, typed.warnings)
    with blobs.staged(context.database, pack_table(typed.table)) as blob:
        return queue.submit(
            context.database, context.settings, retry, expected, table_blob=blob, created_by=by, **values
        )


def _submit_dataset(
    context: TaskContext,
    dataset: Row,
    request: TrainRequest,
    expected: Expectation,
    retry: Retry | None,
    by: str | None,
) -> Row:
    columns = datasets.load_columns(context.database, dataset)
    values = _checked(context, request, columns, datasets.origin_of(dataset), dataset.details["warnings"])
    return queue.submit(
        context.database, context.settings, retry, expected, dataset=dataset.id, created_by=by, **values
    )


def _checked(
    context: TaskContext, request: TrainRequest, columns: Sequence[Column], origin: Origin, warnings: Sequence[Notice]
) -> dict[str, Any]:
    """Refuse what can be seen to be wrong now. Returns the values of the tree's row."""
    options = _part_of(request, TrainingOptions)
    plan = make_plan(options, columns, max_classes=context.settings.max_classes)
    queue.require_trainable(context.database, context.settings, plan, origin.row_count)
    summary = {"algorithm": plan.algorithm, "task": plan.task, "target": columns[plan.target].name}
    return _queued(request, options, origin.row_count * len(columns)) | {
        "summary": summary | {"origin": vars(origin)},
        "details": {"parameters": plan.parameters, "warnings": msgspec.to_builtins(warnings)},
    }


def _queued(request: NewTreeOptions, options: BaseModel, n_cells: int) -> dict[str, Any]:
    return request.row_values | {"lane": queue.lane_for(n_cells), "options": options.model_dump(exclude_unset=True)}


def _edit(context: TaskContext, loaded: LoadedTree, request: EditRequest, retry: Retry | None, by: str | None) -> Row:
    from gainwood.learn.edit.apply import apply_edit  # Only children load the learner.

    edit, database, model = _part_of(request, Edit), context.database, loaded.tree
    if edit.changes != ["cutoff"] or edit.dataset:
        one_tree(loaded, _NO_EDITING)
    check_edit(model, edit)
    if not (edit.grows or edit.dataset):
        return _publish(context, loaded, apply_edit(model, loaded.id, edit), request, retry, by)
    dataset = datasets.get(database, edit.dataset) if edit.dataset else _own_dataset(database, loaded.id)
    n_rows, about = dataset.summary["row_count"], model.about
    to_load = datasets.bytes_to_load(datasets.load_source(database, dataset)) if datasets.is_source(dataset) else 0
    queue.require_capable_worker(database, context.settings, max(memory_to_edit(model, n_rows), to_load))
    values = _queued(request, edit.model_copy(update={"dataset": dataset.id}), n_rows * (len(model.columns) + 1))
    summary = {"algorithm": about.algorithm, "task": model.task, "target": about.target.name, "origin": about.origin}
    values |= {"summary": msgspec.to_builtins(summary), "details": {"parameters": about.parameters, "warnings": []}}
    with blobs.staged(database, [loaded.packed]) as copy:
        values |= {"parent": loaded.id, "dataset": dataset.id, "table_blob": copy, "created_by": by}
        return queue.submit(database, context.settings, retry, Expectation(), **values)


def _own_dataset(database: Database, tree_id: str) -> Row:
    if own := trees.get(database, tree_id).dataset:
        with suppress(NotFound):
            return datasets.get(database, own)
    lack = f"its dataset {own} has been deleted" if own else "it has no stored dataset"
    detail = f"Growing {tree_id} needs rows, and {lack}. Store them with POST /datasets, and name that `dataset`."
    raise InvalidOption(detail, option="dataset")


def _prune(context: TaskContext, loaded: LoadedTree, request: PruneRequest, retry: Retry | None, by: str | None) -> Row:
    from gainwood.learn.prune.stored import prune  # Only children load the learner.

    pruned = prune(one_tree(loaded, _NO_PRUNING), _part_of(request, PruningOptions))
    return _publish(context, loaded, pruned, request, retry, by)


def _publish(
    context: TaskContext,
    parent: LoadedTree,
    made: OneTree | Forest,
    request: NewTreeOptions,
    retry: Retry | None,
    by: str | None,
) -> Row:
    dataset = None
    with suppress(NotFound):  # It is in memory, but may have been deleted.
        dataset = trees.get(context.database, parent.id).dataset
    values = request.row_values | {"parent": parent.id, "dataset": dataset, "created_by": by}
    return publishing.publish_new(context.database, made, context.settings.max_aliases, retry, **values)


def _part_of(request: BaseModel, model: type[Options]) -> Options:
    return model.model_validate(request.model_dump(include=set(model.model_fields), exclude_unset=True))
