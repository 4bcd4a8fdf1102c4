"""/aliases: names that callers use, and that can be moved from tree to tree."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from pydantic import BaseModel, Field

from gainwood.api.http.openapi import takes_options
from gainwood.api.http.pagination import DEFAULT_LIMIT, Limit, Page
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.intake import take_options
from gainwood.api.requests.options import AliasOptions, StrictOptions, parse_options
from gainwood.api.routes.examples import ALIAS
from gainwood.api.service import TheService
from gainwood.explain.rules.types import MOST_RULES, Rule
from gainwood.jobs.children import TaskContext
from gainwood.store import aliases, trees
from gainwood.store.alias_rules import ProofNeeded
from gainwood.store.database import Row

router = APIRouter(tags=["aliases"])


class MoveRequest(StrictOptions):
    tree: str = Field(description="A tree's id, or another alias.")
    force: bool = Field(False, description="Move even if the tree needs new columns or has other classes.")
    rules: list[Rule] | None = Field(
        None,
        max_length=MOST_RULES,
        description="Rules that this tree and all later ones must be proved to keep. Default: the alias's own.",
    )


class Move(BaseModel):
    tree: str
    moved_at: datetime
    forced: bool


class AliasSummary(BaseModel):
    name: str
    tree: str
    version: int = Field(description="Also the `ETag`, in quotes.")
    updated_at: datetime


class Alias(AliasSummary):
    rules: list[Rule] = Field(description="It points only at trees that are proved to keep them.")
    history: list[Move] = Field(description=f"The last {aliases.MOST_MOVES_KEPT} moves, the newest first.")


class AliasPage(Page[AliasSummary]):
    """By name."""


async def _expectation(
    if_match: Annotated[str | None, Header(description="Act only if the alias still has this `ETag`.")] = None,
    if_none_match: Annotated[str | None, Header(description="`*`: act only if there is no such alias.")] = None,
) -> aliases.Expectation:
    return aliases.Expectation(if_match, if_none_match)


Expected = Annotated[aliases.Expectation, Depends(_expectation)]
Name = Annotated[str, Path(openapi_examples={"production": {"value": "production"}})]


@router.get("/aliases", response_model=AliasPage)
async def list_aliases(
    service: TheService,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Annotated[str | None, Query(pattern=r"^[^\x00]{1,100}$", description="`next` of the page before.")] = None,
) -> Reply:
    rows, following = await service.query(aliases.page, limit, cursor)
    return json_reply({"items": [_summary(row) for row in rows], "next": following})


@router.put("/aliases/{name}", response_model=Alias, openapi_extra=takes_options(MoveRequest, {"tree": ALIAS}))
async def move_alias(name: Name, expected: Expected, request: Request, service: TheService) -> Reply:
    """Create the alias, or move it or change its rules atomically. Every process follows within a second."""
    parse_options(AliasOptions, [("alias", name)], {})
    move, _ = await take_options(service, request.scope, request.receive, MoveRequest)
    await service.warm.wait()
    rules = None if move.rules is None else [rule.model_dump(exclude_defaults=True) for rule in move.rules]
    change = trees.AliasChange(name, move.tree, rules, move.force, expected)
    try:
        alias, history = await service.query(
            trees.give_alias, change, max_aliases=service.settings.max_aliases, may_prove=False
        )
    except ProofNeeded:
        alias, history = await service.offload.run(_prove_and_move, change, small=False)
    await service.trees.refresh()
    return _reply(alias, history)


@router.get("/aliases/{name}", response_model=Alias)
async def get_alias(name: Name, service: TheService) -> Reply:
    alias, history = await service.query(aliases.get, name)
    await service.trees.notice(alias.name, alias.tree)
    return _reply(alias, history)


@router.delete("/aliases/{name}", status_code=204)
async def delete_alias(name: Name, expected: Expected, service: TheService) -> Response:
    """Its history goes with it. Its trees stay."""
    await service.query(aliases.delete, name, expected)
    await service.trees.refresh()
    return Response(status_code=204)


def _prove_and_move(context: TaskContext, change: trees.AliasChange) -> tuple[Row, list[Row]]:
    return trees.give_alias(context.database, change, max_aliases=context.settings.max_aliases, may_prove=True)


def _summary(alias: Row) -> dict[str, Any]:
    return {name: getattr(alias, name) for name in AliasSummary.model_fields}


def _reply(alias: Row, history: list[Row]) -> Reply:
    moves = [{name: getattr(move, name) for name in Move.model_fields} for move in history]
    described = _summary(alias) | {"rules": alias.rules or [], "history": moves}
    return json_reply(described).with_headers({"ETag": f'"{alias.version}"'})
