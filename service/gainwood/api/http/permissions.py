"""Holds a key with `aliases` to them, wherever a request names a tree or an alias: in its path or in its options."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel

from gainwood.api.service import Service
from gainwood.errors import Forbidden, Unauthorized
from gainwood.store import trees
from gainwood.store.keys import Caller
from gainwood.store.resources import ID_PATTERN
from gainwood.tables.values.cells import listed

# A route that gives its parameters and options these names is checked with no code of its own.
_TREES = ("tree", "other")
_ALIASES_IN_PATH, _ALIAS_OPTIONS = ("name",), ("alias", "decisions")


async def require_path(service: Service, caller: Caller, parameters: Mapping[str, str]) -> None:
    if caller.aliases is not None:
        await _require_named(service, caller, parameters, _ALIASES_IN_PATH)


async def require_options(service: Service, caller: Caller, options: BaseModel) -> None:
    """Call once the body has arrived. That can take long, so the key is checked again."""
    if caller.digest is not None and caller.digest not in service.keys.callers:
        raise Unauthorized("This key has been deleted. Ask for a new one.")
    if caller.aliases is not None:
        await _require_named(service, caller, vars(options), _ALIAS_OPTIONS)


async def require_tree(service: Service, caller: Caller, name: str) -> None:
    """`name` is an id or an alias."""
    if caller.aliases is None or not ID_PATTERN.fullmatch(name):
        _require_alias(caller, name)
        return
    # Its aliases' present trees are known without the database, so they can be used in an outage too.
    is_served = any((loaded := service.trees.peek(alias)) and loaded.id == name for alias in caller.aliases)
    if not is_served and await service.query(trees.is_closed_to, caller, name):
        raise Forbidden(f"This key may use only {listed(sorted(caller.aliases))}, and {name} is not their tree.")


async def _require_named(
    service: Service, caller: Caller, named: Mapping[str, str | None], alias_fields: tuple[str, ...]
) -> None:
    for field in alias_fields:
        if (alias := named.get(field)) is not None:
            _require_alias(caller, alias)
    for field in _TREES:
        if (tree := named.get(field)) is not None:
            await require_tree(service, caller, tree)


def _require_alias(caller: Caller, alias: str) -> None:
    if not caller.may_use(alias):
        raise Forbidden(f"This key may use only {listed(sorted(caller.aliases or ()))}, and not '{alias[:100]}'.")


async def _caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


TheCaller = Annotated[Caller, Depends(_caller_of)]
