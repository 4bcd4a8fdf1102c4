"""/aliases/{name}/decisions: what a recording alias has answered."""

from collections import defaultdict
from datetime import datetime
from typing import Annotated, Any

import msgspec
import pyarrow as pa
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from gainwood.api.http.pagination import DEFAULT_LIMIT, MOST_LIMIT, Page
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.http.table_replies import MEDIA_TYPES, or_table, probability_names, table_format_of
from gainwood.api.requests.options import require_agreement
from gainwood.api.requests.recorded import KEY, SINCE, UNTIL, Key, Moment, RecordedRows
from gainwood.api.routes.aliases import Name
from gainwood.api.service import TheService
from gainwood.jobs.children import TaskContext
from gainwood.store import decisions
from gainwood.store.database import Row
from gainwood.store.decisions import Selection
from gainwood.tables.spec import Label
from gainwood.tables.write import TableFormat, write_table

_LIMIT = f"The most items on the page. Default: {DEFAULT_LIMIT} in JSON, and all of them in a table."
_ERASED = {"description": "How many decisions were erased.", "schema": {"type": "integer"}}


async def _one_key(request: Request) -> None:
    """The framework would take the last of several, and pass over the others in silence."""
    keys = request.query_params.getlist("key")
    for other in keys[1:]:
        require_agreement("key", keys[0], other)


router = APIRouter(tags=["aliases"], dependencies=[Depends(_one_key)])


class Decision(BaseModel):
    key: str = Field(description="The row's value in the record's key column, as text.")
    decided_at: datetime
    expires_at: datetime
    tree: str = Field(description="The id of the tree that answered.")
    row: dict[str, Any] = Field(description="Every column that was sent. The tree's `explain` takes it as it is.")
    prediction: Label
    classes: list[Label] | None = Field(description="Null for regression, as are the probabilities.")
    probabilities: list[float] | None
    node_id: int | None = Field(description="Null for a forest.")


class DecisionPage(Page[Decision]):
    """The newest first."""


@router.get(
    "/aliases/{name}/decisions",
    response_model=DecisionPage,
    responses=or_table("JSON or, by `Accept`, a table, with `next` in the header `Gainwood-Next`."),
)
async def list_decisions(
    name: Name,
    request: Request,
    service: TheService,
    key: Annotated[Key | None, Query(description=KEY)] = None,
    since: Annotated[Moment | None, Query(description=SINCE)] = None,
    until: Annotated[Moment | None, Query(description=UNTIL)] = None,
    limit: Annotated[int | None, Query(ge=1, le=MOST_LIMIT, description=_LIMIT)] = None,
    cursor: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,18}-[0-9]{1,18}$", description="`next` of the page before.")
    ] = None,
) -> Reply:
    """The rows that the alias answered while it had a `record`, also if it has since been deleted."""
    selection = Selection(name, key, since, until)
    if table_format := table_format_of(request.headers.get("accept", "").encode("latin-1")):
        return await service.offload.run(_table, selection, limit, cursor, table_format, small=False)
    found, following = await service.query(decisions.page, selection, limit or DEFAULT_LIMIT, cursor)
    return json_reply({"items": list(map(_item, found)), "next": following})


@router.delete("/aliases/{name}/decisions", status_code=204, responses={204: {"headers": {"Gainwood-Erased": _ERASED}}})
async def erase_decisions(
    name: Name, service: TheService, key: Annotated[Key, Query(description="The key whose decisions are erased.")]
) -> Response:
    """Erase one key's decisions for good. Datasets that were made of them keep their copies."""
    count = await service.query(decisions.erase, name, key)
    return Response(status_code=204, headers={"Gainwood-Erased": str(count)})


def _item(decision: Row) -> dict[str, Any]:
    times = {name: decisions.moment_of(getattr(decision, name)) for name in ("decided_at", "expires_at")}
    item = {"key": decision.key, **times, "tree": decision.tree, "row": msgspec.Raw(decision.cells)}
    return {**item, **msgspec.json.decode(decision.answer)}


def _table(
    context: TaskContext, selection: Selection, limit: int | None, cursor: str | None, table_format: TableFormat
) -> Reply:
    rows, following, n_rows = RecordedRows(context.limits), None, 0
    own: dict[str, list[Any]] = {name: [] for name in ("key", "decided_at", "tree", "prediction", "node_id")}
    probabilities, names_by_tree = defaultdict[str, list[float | None]](list), dict[str, list[str]]()
    for found, following in decisions.pages(context.database, selection, limit, cursor):  # noqa: B007
        rows.add(found)
        for decision in found:
            answer = msgspec.json.decode(decision.answer)
            for name, cells in own.items():
                cells.append(answer[name] if name in answer else getattr(decision, name))
            if decision.tree not in names_by_tree:
                names_by_tree[decision.tree] = probability_names(answer["classes"] or ())
            for name, probability in zip(names_by_tree[decision.tree], answer["probabilities"] or (), strict=True):
                probabilities[name] += [None] * (n_rows - len(probabilities[name])) + [probability]
            n_rows += 1
    head = {
        "key": pa.array(own["key"], pa.string()),
        "decided_at": pa.array(own["decided_at"], pa.timestamp("us", "UTC")),
        "tree": pa.array(own["tree"], pa.string()),
    }
    tail = {
        "prediction": own["prediction"],
        **{name: cells + [None] * (n_rows - len(cells)) for name, cells in probabilities.items()},
        "node_id": pa.array(own["node_id"], pa.int32()),
    }
    sent, table = dict[str, Any](), rows.finish()[1]
    for name in table.names:
        free = name
        while free in head or free in tail or (free != name and free in table.names):
            free = f"row_{free}"
        sent[free] = table.column(name)
    reply = Reply(write_table(head | sent | tail, table_format, context.limits), MEDIA_TYPES[table_format].encode())
    return reply.with_headers({"Gainwood-Next": following} if following else {})
