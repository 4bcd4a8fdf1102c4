"""/keys: named keys, each with a role."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import AfterValidator, BaseModel, Field

from gainwood.api.http.access import ADMIN, PREDICTOR
from gainwood.api.http.openapi import takes_options
from gainwood.api.http.pagination import DEFAULT_LIMIT, Limit, NameCursor, Page
from gainwood.api.http.permissions import TheCaller
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.intake import take_options
from gainwood.api.requests.options import AliasName, StrictOptions
from gainwood.api.routes.examples import ALIAS
from gainwood.api.service import TheService
from gainwood.errors import Notice
from gainwood.store import keys, resources, schema
from gainwood.store.database import Row

router = APIRouter(tags=["keys"])

MOST_ALIASES = 100  # Of one key.
_EXAMPLE = {"name": "website", "role": "predict", "aliases": [ALIAS]}
_NOT_NEEDED = Notice(
    "keys_not_required",
    "This service also lets in requests without a key, and they may do everything. Set GAINWOOD_ADMIN_KEY.",
)


def _key_name(name: str) -> str:
    if not keys.NAME_PATTERN.fullmatch(name):
        raise ValueError("it has up to 100 letters, digits, '_', '-', '.' and '@', and starts with no '-', '.' or '@'")
    if name in (ADMIN.name, PREDICTOR.name):
        raise ValueError("that is the name of a key in the settings")
    return name


class KeyRequest(StrictOptions):
    name: Annotated[str, AfterValidator(_key_name)] = Field(description="What an alias's history shows as `by`.")
    role: keys.Role
    aliases: list[AliasName] | None = Field(
        None, min_length=1, max_length=MOST_ALIASES, description="The only ones that it may use or move. Default: all."
    )


class Key(BaseModel):
    name: str
    role: keys.Role
    aliases: list[str] | None
    created_at: datetime
    created_by: str | None = Field(description="The name of the key that made it.")


class NewKey(Key):
    key: str = Field(description="Shown only now. Send it as `Authorization: Bearer KEY`.")
    warnings: list[Notice]


class KeyPage(Page[Key]):
    """By name. The keys in the settings are not listed."""


@router.post("/keys", status_code=201, response_model=NewKey, openapi_extra=takes_options(KeyRequest, _EXAMPLE))
async def create_key(request: Request, service: TheService, caller: TheCaller) -> Reply:
    """Make a key, which every process accepts at once. The service keeps only its digest."""
    wanted, _ = await take_options(service, request.scope, request.receive, KeyRequest)
    row, key = await service.query(keys.add, wanted.name, wanted.role, wanted.aliases, caller.name)
    warnings = [] if request.app.state.access.key_digests else [_NOT_NEEDED]
    reply = json_reply(_described(row) | {"key": key, "warnings": warnings}, 201)
    return reply.with_headers({"Cache-Control": "no-store"})


@router.get("/keys", response_model=KeyPage)
async def list_keys(service: TheService, limit: Limit = DEFAULT_LIMIT, cursor: NameCursor = None) -> Reply:
    rows, following = await service.query(resources.page_by_name, schema.named_keys.select(), limit, cursor)
    return json_reply({"items": list(map(_described, rows)), "next": following})


@router.delete("/keys/{name}", status_code=204)
async def delete_key(name: str, service: TheService) -> Response:
    """Every process refuses it within a second. Its unfinished trainings go on, but move no alias."""
    await service.query(keys.delete, name)
    await service.keys.refresh()
    return Response(status_code=204)


def _described(row: Row) -> dict[str, Any]:
    return {name: getattr(row, name) for name in Key.model_fields}
