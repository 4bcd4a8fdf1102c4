"""A tree in other forms, and a `json` export or a PMML file into a tree."""

import codecs
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import ValidationError

from gainwood.api.http.openapi import TreeName, takes_table
from gainwood.api.http.permissions import TheCaller
from gainwood.api.http.replies import Reply
from gainwood.api.requests.intake import take_table
from gainwood.api.requests.members import Member
from gainwood.api.requests.options import NewTreeOptions
from gainwood.api.requests.sources import Sent
from gainwood.api.routes.exports.report import ReportOptions, report_of
from gainwood.api.routes.tree_replies import Tree, tree_reply
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.service import TheService
from gainwood.errors import InvalidTable, InvalidTree, TooLarge
from gainwood.export.document import EXAMPLE
from gainwood.export.formats import ALL_FORMATS, FormatName, export
from gainwood.export.importing import from_json
from gainwood.export.pmml_import.document import pmml_to_json
from gainwood.export.pmml_import.elements import is_xml
from gainwood.jobs.children import TaskContext
from gainwood.learn.options import MOST_TREES, TrainingOptions
from gainwood.store import publishing, schema
from gainwood.store.database import Row
from gainwood.store.resources import Retry
from gainwood.tree.forest.members import narrowed
from gainwood.tree.model import About

router = APIRouter(tags=["exports"])

_INLINE_TREE_BYTES = 16 * 2**10  # Exports take their time node by node.
_FILE = {"schema": {"type": "string", "format": "binary"}}
_DOCUMENT = {"schema": {"type": "object", "additionalProperties": True, "description": "A `json` export."}}
_PMML = {"schema": {"type": "string", "format": "binary", "description": "PMML with one `TreeModel`."}}
_EXPORTS = {entry.media_type: _FILE for entry in ALL_FORMATS.values()} | {"application/json": _DOCUMENT}
_WITH_DEPTH = ", ".join(f"`{name}`" for name, entry in ALL_FORMATS.items() if "depth" in entry.options)


@router.get("/trees/{tree}/export", response_class=Response, responses={200: {"content": _EXPORTS}})
async def export_tree(
    tree: TreeName,
    service: TheService,
    caller: TheCaller,
    for_report: Annotated[ReportOptions, Depends()],
    format: Annotated[FormatName, Query(description="`json` can be imported again. `report` is HTML.")] = "json",
    depth: Annotated[int | None, Query(ge=0, lt=2**31, description=f"For {_WITH_DEPTH}: the deepest level.")] = None,
    member: Member = None,
    table: Annotated[
        str | None,
        Query(
            max_length=200,
            pattern=r"^[^.\x00]+(\.[^.\x00]+)?$",
            description="For `sql`: the table to read, or `schema.table`. Default: `input_rows`.",
        ),
    ] = None,
    prefix: Annotated[
        str | None,
        Query(
            pattern=r"^[a-z0-9_]{0,20}$", description="For `sql`: put this before the names of the answer's columns."
        ),
    ] = None,
) -> Reply:
    """The tree to read, to draw or to run elsewhere. A format that cannot express it exactly gives a 422.

    `report` is a validation report in one file: the tree's origin, leaves and rules, and its scores on a `dataset`.

    A whole forest exports as `json`, `python` and `onnx`, and a `member` of it in every format.
    """
    options = {"depth": depth, "table": table, "prefix": prefix, **for_report.given}
    if format == "report":
        tree_id, page = await report_of(service, caller, tree, member, options)
        return _as_file(page, tree_id, member, format)
    loaded = await service.trees.get(tree)
    small = loaded.n_bytes <= _INLINE_TREE_BYTES and format != "onnx"  # Only children load its library.
    return await service.offload.run(_export, loaded, member, format, options, small=small)


def _takes_an_export() -> dict[str, Any]:
    form = {"schema": {"type": "object", "properties": {"file": _FILE["schema"]}, "required": ["file"]}}
    content = {
        "application/json": _DOCUMENT | {"example": EXAMPLE},
        "application/octet-stream": _PMML,  # Client generators know no XML.
        "multipart/form-data": form,
    }
    parameters = takes_table(NewTreeOptions, {}, creates=True)["parameters"]
    return {"requestBody": {"required": True, "content": content}, "parameters": parameters}


@router.post("/trees/import", status_code=201, response_model=Tree, openapi_extra=_takes_an_export())
async def import_tree(request: Request, service: TheService) -> Reply:
    """Store a `json` export, or a PMML `TreeModel`, as a new tree that gives the same answers.

    An export keeps its fingerprint, statistics and candidates. If it was edited it loses its scores and candidates, and
    gets the warning `unverified_counts`, as PMML does. PMML that cannot be expressed exactly gives `not_expressible`.
    """
    try:
        async with take_table(service, request.scope, request.receive, NewTreeOptions, creates=schema.trees) as sent:
            task = _import, sent.source, sent.options, sent.retry, sent.caller.name
            row = sent.created_before or await service.offload.run(
                *task, small=False, moves_alias=bool(sent.options.alias)
            )
    except InvalidTable:
        raise InvalidTree("The request has no tree. Send a `json` export or PMML as the body or as `file`.") from None
    return await tree_reply(service, row, 201)


def _export(
    context: TaskContext, loaded: LoadedTree, member: int | None, name: FormatName, options: dict[str, Any]
) -> Reply:
    return _as_file(export(narrowed(loaded.tree, member), name, **options), loaded.id, member, name)


def _as_file(content: bytes, tree_id: str, member: int | None, name: FormatName) -> Reply:
    _, media_type, extension, _ = ALL_FORMATS[name]
    charset = "; charset=utf-8" if media_type.startswith("text/") or name == "sql" else ""
    reply = Reply(content, (media_type + charset).encode())
    stem = tree_id if member is None else f"{tree_id}_member_{member}"
    return reply.with_headers(
        {
            "Content-Disposition": f'inline; filename="{stem}.{extension}"',  # An id is ours, and plain ASCII.
            "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
        }
    )


def _import(context: TaskContext, body: Sent, options: NewTreeOptions, retry: Retry | None, by: str | None) -> Row:
    settings = context.settings
    if (body.stat().st_size if isinstance(body, Path) else len(body)) > settings.max_json_bytes:
        raise TooLarge(f"The file is larger than {settings.max_json_bytes:,} bytes. Raise the setting max_json_bytes.")
    data = (body.read_bytes() if isinstance(body, Path) else body).removeprefix(codecs.BOM_UTF8)
    tree = from_json(
        pmml_to_json(data, max_nodes=settings.max_nodes) if is_xml(data) else data,
        max_nodes=settings.max_nodes,
        max_columns=settings.max_columns,
        max_classes=settings.max_classes,
        max_members=MOST_TREES,
    )
    _check_parameters(tree.about)
    values = options.row_values | {"created_by": by}
    return publishing.publish_new(context.database, tree, settings.max_aliases, retry, **values)


def _check_parameters(about: About) -> None:
    """Pruning, scoring and explaining go by them."""
    known = {name: value for name, value in about.parameters.items() if name in TrainingOptions.model_fields}
    try:
        options = TrainingOptions.model_validate(known | {"target": about.target.name}, strict=True)
    except ValidationError as error:
        wrong = [str(error.errors()[0]["loc"][0])]
    else:
        suits_task = options.criterion is None or (options.criterion == "squared_error") != about.target.is_categorical
        wrong = (
            []
            if suits_task and (about.target.is_categorical or about.algorithm in ("cart", "forest"))
            else ["criterion"]
        )
    if not isinstance(about.parameters.get("pruned_further", []), list):
        wrong.append("pruned_further")
    if wrong:
        raise InvalidTree(f"This is not a valid tree: no training has its parameter `{wrong[0]}`. Export it again.")
