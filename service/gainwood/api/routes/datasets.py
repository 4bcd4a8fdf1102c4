"""/datasets: tables that are stored once and used many times."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from gainwood.api.http.openapi import takes_options, takes_table
from gainwood.api.http.pagination import DEFAULT_LIMIT, Cursor, Limit, Page, Search, Tagged
from gainwood.api.http.permissions import TheCaller
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.intake import take_options, take_table
from gainwood.api.requests.options import LONGEST_NAME, Name, Renaming, Tags
from gainwood.api.requests.recorded import KEY, SINCE, UNTIL, Key, Moment, recorded_table
from gainwood.api.requests.sources import Sent, sha256_of
from gainwood.api.routes.examples import LOANS
from gainwood.api.service import TheService
from gainwood.errors import InvalidOption, Notice
from gainwood.jobs.children import TaskContext
from gainwood.store import datasets, naming, resources, schema
from gainwood.store.database import Row
from gainwood.store.decisions import Selection
from gainwood.tables.encode.stored import with_spellings
from gainwood.tables.infer.columns import ColumnSummary, infer_table, summarize
from gainwood.tables.options import ReadOptions
from gainwood.tables.read import Reading, read_file
from gainwood.tables.sources.source import working_bytes
from gainwood.tables.sources.survey import survey
from gainwood.tree.report import Origin

router = APIRouter(tags=["datasets"])


class DatasetRequest(ReadOptions):
    name: Name | None = Field(None, description="What to call the table. Default: the file's or the source's name.")
    tags: Tags | None = Field(None, description="Words to find it by.")
    source: str | None = Field(
        None,
        description="A folder of Parquet files, or one file, among those that the service offers, such as "
        "`loans/2026`. It is registered in place of a table, and not copied.",
    )
    decisions: str | None = Field(None, description="An alias, whose recorded rows are stored in place of a table.")
    key: Key | None = Field(None, description=KEY)
    since: Moment | None = Field(None, description=SINCE)
    until: Moment | None = Field(None, description=UNTIL)


class DatasetSummary(BaseModel):
    id: str
    name: str | None
    tags: list[str]
    sha256: str | None = Field(
        description="Of the file, or of the JSON body, as it was sent. Of a source: of the list of its files, with "
        "each one's name, size, time and footer."
    )
    source: str | None = Field(description="The name of the files, if the dataset only refers to them.")
    created_at: datetime
    row_count: int
    column_count: int


class Dataset(DatasetSummary):
    columns: list[ColumnSummary]
    reading: Reading
    warnings: list[Notice]


class DatasetPage(Page[DatasetSummary]):
    """The newest first."""


@router.post(
    "/datasets", status_code=201, response_model=Dataset, openapi_extra=takes_table(DatasetRequest, LOANS, creates=True)
)
async def create_dataset(request: Request, service: TheService) -> Reply:
    """Store a table, or register a source. The reply profiles each column, so that a misreading shows."""
    async with take_table(service, request.scope, request.receive, DatasetRequest, creates=schema.datasets) as sent:
        arguments = sent.source, sent.options, sent.options.name or sent.file_name, sent.retry, sent.caller.name
        row = sent.created_before or await service.offload.run(_store, *arguments, small=sent.small, blocks=True)
    return json_reply(_summary(row) | row.details, 201).with_headers({"Location": f"/datasets/{row.id}"})


@router.get("/datasets", response_model=DatasetPage)
async def list_datasets(
    service: TheService, search: Search = None, tag: Tagged = None, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Reply:
    """`search` looks through each dataset's id, name and tags."""
    conditions = naming.matching(schema.datasets, search, tag or ())
    rows, following = await service.query(resources.page, schema.datasets, limit, cursor, *conditions)
    return json_reply({"items": [_summary(row) for row in rows], "next": following})


@router.get("/datasets/{id}", response_model=Dataset)
async def get_dataset(id: str, service: TheService) -> Reply:
    row = await service.query(datasets.get, id)
    return json_reply(_summary(row) | row.details)


@router.patch("/datasets/{id}", response_model=Dataset, openapi_extra=takes_options(Renaming, {"name": "Loans"}))
async def rename_dataset(id: str, request: Request, service: TheService, caller: TheCaller) -> Reply:
    """Change a dataset's name or tags. The `origin` of its trees keeps the name that it had when they were trained."""
    options, _ = await take_options(service, request.scope, request.receive, Renaming)
    row = await service.query(datasets.rename, id, caller, options.changes)
    return json_reply(_summary(row) | row.details)


@router.delete("/datasets/{id}", status_code=204)
async def delete_dataset(id: str, service: TheService, caller: TheCaller) -> Response:
    """Its trees keep working. A training that still needs it, or an alias's gate, makes this a 409."""
    await service.query(datasets.delete, id, caller)
    return Response(status_code=204)


def _store(
    context: TaskContext,
    body: Sent,
    request: DatasetRequest,
    name: str | None,
    retry: resources.Retry | None,
    by: str | None,
) -> Row:
    options: ReadOptions = request
    for option in sorted({"key", "since", "until"} & request.model_fields_set) if request.decisions is None else ():
        raise InvalidOption(f"`{option}` chooses among `decisions`. Send that too, or leave it out.", option=option)
    if request.source is not None:
        return _register(context, request.source, request, retry, by)
    if request.decisions is None:
        raw = read_file(body, options, context.limits)
    else:
        selection = Selection(request.decisions, request.key, request.since, request.until)
        body, raw, options = recorded_table(context, selection, options)
        name = name or f"Decisions of {request.decisions}"
    typed = infer_table(raw, options)
    details = {"columns": summarize(typed.table), "reading": typed.reading, "warnings": typed.warnings}
    table = with_spellings(typed.table, raw, options)
    origin = Origin(name, sha256_of(body), table.n_rows)
    return datasets.add(context.database, table, origin, request.tags, details, retry, by)


def _register(
    context: TaskContext, name: str, request: DatasetRequest, retry: resources.Retry | None, by: str | None
) -> Row:
    if request.decisions is not None:
        raise InvalidOption("The request has both `source` and `decisions`. Send one of them.", option="source")
    if context.settings.sources is None:
        detail = "This service offers no sources. Send the table itself, or have its operator set GAINWOOD_SOURCES."
        raise InvalidOption(detail, option="source")
    root, memory_bytes = datasets.offered()
    found = survey(root, name, request, context.limits, working_bytes(memory_bytes))
    source, details = found.source, {"columns": found.summaries, "reading": found.reading, "warnings": found.warnings}
    origin = Origin(request.name or source.name[-LONGEST_NAME:], source.listing.sha256, source.listing.n_rows)
    return datasets.add(context.database, source, origin, request.tags, details, retry, by)


def _summary(row: Row) -> dict[str, Any]:
    own = {"id": row.id, "tags": row.tags or [], "created_at": row.created_at, "source": None}
    return own | vars(datasets.origin_of(row)) | dict(row.summary)
