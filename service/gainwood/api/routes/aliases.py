"""/aliases: names that callers use, and that can be moved from tree to tree."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Request, Response
from pydantic import BaseModel, Field

from gainwood.api.http.openapi import takes_options
from gainwood.api.http.pagination import DEFAULT_LIMIT, Cursor, Limit, NameCursor, Page
from gainwood.api.http.permissions import TheCaller
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.intake import take_options
from gainwood.api.requests.options import AliasOptions, StrictOptions, parse_options
from gainwood.api.routes.examples import ALIAS
from gainwood.api.service import TheService
from gainwood.explain.rules.types import MOST_RULES, Rule
from gainwood.jobs.children import TaskContext
from gainwood.store import aliases
from gainwood.store.database import Row
from gainwood.store.promotion.history import Change
from gainwood.store.promotion.moves import AliasChange, give_alias
from gainwood.store.promotion.rules import ProofNeeded

router = APIRouter(tags=["aliases"])


class MoveRequest(StrictOptions):
    tree: str = Field(description="A tree's id, or another alias.")
    force: bool = Field(False, description="Move even if the tree would break the alias's callers.")
    rules: list[Rule] | None = Field(
        None,
        max_length=MOST_RULES,
        description="Rules that this tree and all later ones must be proved to keep. Default: the alias's own.",
    )


class AliasEvent(BaseModel):
    change: Change = Field(description="`settings` if only they changed, and the alias stayed where it was.")
    tree: str = Field(description="The alias's tree after the change, or its last before it was deleted.")
    moved_at: datetime = Field(description="The time of the change.")
    by: str | None = Field(description="The key's name. Null if there was no key, or it was not recorded.")
    forced: bool
    rules: list[Rule] | None = Field(None, description="Only if they changed: the new ones.")


class AliasSummary(BaseModel):
    name: str
    tree: str
    version: int = Field(description="Also the `ETag`, in quotes.")
    updated_at: datetime


class Alias(AliasSummary):
    rules: list[Rule] = Field(description="It points only at trees that are proved to keep them.")
    history: list[AliasEvent] = Field(description=f"The last {aliases.MOST_CHANGES_SHOWN} changes, the newest first.")


class AliasPage(Page[AliasSummary]):
    """By name."""


class HistoryPage(Page[AliasEvent]):
    """The newest first."""


async def _expectation(
    if_match: Annotated[str | None, Header(description="Act only if the alias still has this `ETag`.")] = None,
    if_none_match: Annotated[str | None, Header(description="`*`: act only if there is no such alias.")] = None,
) -> aliases.Expectation:
    return aliases.Expectation(if_match, if_none_match)


Expected = Annotated[aliases.Expectation, Depends(_expectation)]
Name = Annotated[str, Path(openapi_examples={"production": {"value": "production"}})]


@router.get("/aliases", response_model=AliasPage)
async def list_aliases(
    service: TheService, caller: TheCaller, limit: Limit = DEFAULT_LIMIT, cursor: NameCursor = None
) -> Reply:
    rows, following = await service.query(aliases.page, limit, cursor, caller)
    return json_reply({"items": [_summary(row) for row in rows], "next": following})


@router.put("/aliases/{name}", response_model=Alias, openapi_extra=takes_options(MoveRequest, {"tree": ALIAS}))
async def move_alias(name: Name, expected: Expected, request: Request, service: TheService, caller: TheCaller) -> Reply:
    """Create the alias, or move it or change its rules atomically. Every process follows within a second."""
    parse_options(AliasOptions, [("alias", name)], {})
    move, _ = await take_options(service, request.scope, request.receive, MoveRequest)
    await service.warm.wait()
    await service.absent_columns.flush()
    rules = None if move.rules is None else [rule.model_dump(exclude_defaults=True) for rule in move.rules]
    change = AliasChange(name, move.tree, rules, move.force, expected, caller)
    try:
        alias, history = await service.query(
            give_alias, change, max_aliases=service.settings.max_aliases, may_prove=False
        )
    except ProofNeeded:
        alias, history = await service.offload.run(_prove_and_move, change, small=False, moves_alias=True)
    await service.trees.refresh()
    return _reply(alias, history)


@router.get("/aliases/{name}", response_model=Alias)
async def get_alias(name: Name, service: TheService) -> Reply:
    alias, history = await service.query(aliases.get, name)
    await service.trees.notice(alias.name, alias.tree)
    return _reply(alias, history)


@router.get("/aliases/{name}/history", response_model=HistoryPage)
async def get_alias_history(
    name: Name, service: TheService, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Reply:
    """Every change that was ever made under this name, also if the alias has been deleted."""
    entries, following = await service.query(aliases.history_page, name, limit, cursor)
    return json_reply({"items": list(map(_event, entries)), "next": following})


@router.delete("/aliases/{name}", status_code=204)
async def delete_alias(name: Name, expected: Expected, service: TheService, caller: TheCaller) -> Response:
    """Its history and its trees stay."""
    await service.query(aliases.delete, name, expected, caller.name)
    await service.trees.refresh()
    return Response(status_code=204)


def _prove_and_move(context: TaskContext, change: AliasChange) -> tuple[Row, list[Row]]:
    return give_alias(context.database, change, max_aliases=context.settings.max_aliases, may_prove=True)


def _summary(alias: Row) -> dict[str, Any]:
    return {name: getattr(alias, name) for name in AliasSummary.model_fields}


def _event(entry: Row) -> dict[str, Any]:
    event = {"change": entry.change, "tree": entry.tree, "moved_at": entry.changed_at, "by": entry.changed_by}
    return {**event, "forced": entry.forced, **(entry.settings or {})}


def _reply(alias: Row, history: list[Row]) -> Reply:
    described = _summary(alias) | {"rules": alias.rules or [], "history": list(map(_event, history))}
    return json_reply(described).with_headers({"ETag": f'"{alias.version}"'})
