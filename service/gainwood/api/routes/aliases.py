"""/aliases: names that callers use, and that can be moved from tree to tree."""

import asyncio
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Header, Path, Request, Response
from pydantic import BaseModel, BeforeValidator, Field, ValidationInfo, field_validator

from gainwood.api.http.openapi import takes_options
from gainwood.api.http.pagination import DEFAULT_LIMIT, Cursor, Limit, NameCursor, Page
from gainwood.api.http.permissions import TheCaller
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.intake import take_options
from gainwood.api.requests.options import Name as ColumnName
from gainwood.api.requests.options import NewTreeOptions, StrictOptions, parse_options
from gainwood.api.routes.examples import ALIAS
from gainwood.api.runtime.tree_cache import TRUSTED_SECONDS
from gainwood.api.service import TheService
from gainwood.errors import InvalidOption
from gainwood.explain.rules.types import MOST_RULES, Rule
from gainwood.jobs.children import TaskContext
from gainwood.store import aliases
from gainwood.store.database import Row
from gainwood.store.keys import Caller
from gainwood.store.promotion.gate import Metric
from gainwood.store.promotion.history import Change
from gainwood.store.promotion.moves import AliasChange, give_alias
from gainwood.store.promotion.rules import SlowCheck
from gainwood.tables.values.cells import clean, listed

router = APIRouter(tags=["aliases"])


_MOST_DAYS = 36_525
_ROLE = {"description": "The role of the request's key: `admin` or `train`.", "schema": {"type": "string"}}
_WITH_ROLE: dict[int | str, dict[str, Any]] = {200: {"headers": {"Gainwood-Role": _ROLE}}}

Column = Annotated[ColumnName, BeforeValidator(lambda name: clean(name) if isinstance(name, str) else name)]


class Gate(StrictOptions):
    """A dataset on which no new tree may score worse than the alias's present one."""

    dataset: str = Field(max_length=100, description="The id of a labelled table, which then cannot be deleted.")
    metric: Metric | None = Field(
        None, description="Default: `roc_auc`; for a tree with costs, `cost`; and for regression, `rmse`."
    )
    tolerance: float = Field(
        0.0, ge=0, strict=True, description="How much worse a tree may score, in the metric's unit."
    )
    target: Column | None = Field(None, description="The column of true answers. Default: the trees' target.")
    weight: Column | None = Field(
        None, description="A column of row weights. Default: the present tree's, if the dataset has it."
    )


class Record(StrictOptions):
    """Every row that the alias answers is stored before the reply leaves."""

    key: Column = Field(description="The column that identifies a row's subject. Every row must have it.")
    days: int = Field(365, ge=1, le=_MOST_DAYS, strict=True, description="How long a decision is kept.")


class Removal(StrictOptions):
    """An empty object, which removes the setting."""


class MoveRequest(StrictOptions):
    tree: str | None = Field(None, description="A tree's id, or another alias. Not needed to change only settings.")
    force: bool = Field(False, description="Move even if the tree would break the alias's callers.")
    rules: list[Rule] | None = Field(
        None,
        max_length=MOST_RULES,
        description="Rules that this tree and all later ones must be proved to keep. Default: the alias's own.",
    )
    gate: Gate | Removal | None = Field(None, description="`{}` removes it. Default: the alias's own.")
    record: Record | Removal | None = Field(None, description="`{}` stops it. Default: the alias's own.")

    @field_validator("gate", "record", mode="before")
    @classmethod
    def _has_its_fields(cls, setting: Any, info: ValidationInfo) -> Any:
        """pydantic's own message would not say which field is wrong."""
        if isinstance(setting, str):  # From a query or a form.
            with suppress(msgspec.DecodeError, RecursionError):
                setting = msgspec.json.decode(setting)
        required, *optional = known = (Gate if info.field_name == "gate" else Record).model_fields
        if setting in (None, {}) or (isinstance(setting, dict) and {required} <= setting.keys() <= known.keys()):
            return setting
        raise ValueError(f"give an object with '{required}' and perhaps {listed(optional)}, or {{}} to remove it")

    def settings(self) -> dict[str, Any]:
        """Those that were given, as an alias stores them."""
        rules = {} if self.rules is None else {"rules": [rule.model_dump(exclude_defaults=True) for rule in self.rules]}
        return rules | self.model_dump(include={"gate", "record"}, exclude_none=True)


class AliasEvent(BaseModel):
    change: Change = Field(description="`settings` if only they changed, and the alias stayed where it was.")
    tree: str = Field(description="The alias's tree after the change, or its last before it was deleted.")
    moved_at: datetime = Field(description="The time of the change.")
    by: str | None = Field(description="The key's name. Null if there was no key, or it was not recorded.")
    forced: bool
    rules: list[Rule] | None = Field(None, description="Only if they changed: the new ones.")
    gate: Gate | Removal | None = Field(None, description="Only if it changed: the new one, or `{}` if it was removed.")
    record: Record | Removal | None = Field(None, description="Likewise.")


class AliasSummary(BaseModel):
    name: str
    tree: str
    version: int = Field(description="Also the `ETag`, in quotes.")
    updated_at: datetime


class Alias(AliasSummary):
    rules: list[Rule] = Field(description="It points only at trees that are proved to keep them.")
    gate: Gate | None
    record: Record | None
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


@router.put(
    "/aliases/{name}",
    response_model=Alias,
    responses=_WITH_ROLE,
    openapi_extra=takes_options(MoveRequest, {"tree": ALIAS}),
)
async def move_alias(name: Name, expected: Expected, request: Request, service: TheService, caller: TheCaller) -> Reply:
    """Create the alias, or move it or change its settings atomically. Every process follows within a second."""
    parse_options(NewTreeOptions, [("alias", name)], {})
    move, _ = await take_options(service, request.scope, request.receive, MoveRequest)
    if move.tree is None and not move.settings():
        raise InvalidOption("`tree` is required. Send it, or a setting: `rules`, `gate` or `record`.", option="tree")
    await service.warm.wait()
    await service.absent_columns.flush()
    change = AliasChange(name, name if move.tree is None else move.tree, move.settings(), move.force, expected, caller)
    try:
        alias, history = await service.query(
            give_alias, change, max_aliases=service.settings.max_aliases, in_child=False
        )
    except SlowCheck:
        alias, history = await service.offload.run(_check_and_move, change, small=False, moves_alias=True)
    await service.trees.refresh()
    if isinstance(move.record, Record):  # From the reply on, no process may answer without it.
        await asyncio.sleep(TRUSTED_SECONDS)
    return _reply(alias, history, caller)


@router.get("/aliases/{name}", response_model=Alias, responses=_WITH_ROLE)
async def get_alias(name: Name, service: TheService, caller: TheCaller) -> Reply:
    alias, history = await service.query(aliases.get, name)
    await service.trees.notice(alias.name, alias.tree)
    return _reply(alias, history, caller)


@router.get("/aliases/{name}/history", response_model=HistoryPage, responses=_WITH_ROLE)
async def get_alias_history(
    name: Name, service: TheService, caller: TheCaller, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Reply:
    """Every change that was ever made under this name, also if the alias has been deleted."""
    entries, following = await service.query(aliases.history_page, name, limit, cursor)
    return json_reply({"items": list(map(_event, entries)), "next": following}).with_headers(_role_of(caller))


@router.delete("/aliases/{name}", status_code=204)
async def delete_alias(name: Name, expected: Expected, service: TheService, caller: TheCaller) -> Response:
    """Its history, its decisions and its trees stay."""
    await service.query(aliases.delete, name, expected, caller.name)
    await service.trees.refresh()
    return Response(status_code=204)


def _check_and_move(context: TaskContext, change: AliasChange) -> tuple[Row, list[Row]]:
    return give_alias(context.database, change, max_aliases=context.settings.max_aliases, in_child=True)


def _summary(alias: Row) -> dict[str, Any]:
    return {name: getattr(alias, name) for name in AliasSummary.model_fields}


def _event(entry: Row) -> dict[str, Any]:
    event = {"change": entry.change, "tree": entry.tree, "moved_at": entry.changed_at, "by": entry.changed_by}
    return {**event, "forced": entry.forced, **(entry.settings or {})}


def _reply(alias: Row, history: list[Row], caller: Caller) -> Reply:
    settings = {"rules": alias.rules or [], "gate": alias.gate, "record": alias.record}
    described = _summary(alias) | settings | {"history": list(map(_event, history))}
    return json_reply(described).with_headers({"ETag": f'"{alias.version}"', **_role_of(caller)})


def _role_of(caller: Caller) -> dict[str, str]:
    return {"Gainwood-Role": str(caller.role)}
