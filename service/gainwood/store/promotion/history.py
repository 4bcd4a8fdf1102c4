"""Who changed an alias, and how. Entries are only ever added, so no later request can hide an earlier one."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import sqlalchemy as sa

from gainwood.errors import NotFound
from gainwood.store import counters
from gainwood.store.database import Row
from gainwood.store.schema import alias_history, now

Change = Literal["move", "settings", "delete"]
Settings = Mapping[str, Any]  # By name, such as `rules`: the new value of each setting that changes.

NAME_PATTERN = re.compile(r"\w[\w.-]{0,99}")  # Of an alias.
MOST_VERSIONS = 100

_entry = alias_history.c


def add(
    connection: sa.Connection,
    alias: str,
    change: Change,
    tree: str,
    by: str | None,
    *,
    forced: bool = False,
    settings: Settings | None = None,
) -> Row:
    """Needs an exclusive transaction. The entry's `version` is the new revision, which serving processes watch for."""
    version = int(counters.add(connection, counters.REVISION))
    values = {"alias": alias, "version": version, "change": change, "tree": tree, "forced": forced}
    values |= {"changed_at": now(), "changed_by": by, "settings": settings or None}
    return connection.execute(alias_history.insert().returning(alias_history), values).one()


def latest(connection: sa.Connection, alias: str, limit: int, before: int | None = None) -> list[Row]:
    """The newest first."""
    query = alias_history.select().where(_entry.alias == alias)
    if before is not None:
        query = query.where(_entry.version < before)
    return list(connection.execute(query.order_by(_entry.version.desc()).limit(limit)))


def require_any(connection: sa.Connection, alias: str) -> None:
    if not NAME_PATTERN.fullmatch(alias) or not latest(connection, alias, 1):
        raise NotFound(f"There has never been an alias '{alias[:100]}'. GET /aliases lists those that there are.")


def versions(connection: sa.Connection, alias: str) -> list[str]:
    """The trees that the alias can go back to: those of its last moves since it was created, the newest first."""
    ours = _entry.alias == alias
    deleted = connection.scalar(sa.select(sa.func.max(_entry.version)).where(ours, _entry.change == "delete"))
    moves = sa.select(_entry.tree).where(ours, _entry.change == "move", _entry.version > (deleted or 0))
    return list(connection.scalars(moves.order_by(_entry.version.desc()).limit(MOST_VERSIONS)))


def aliases_with_version(connection: sa.Connection, tree: str) -> list[str]:
    names = connection.scalars(sa.select(_entry.alias).where(_entry.tree == tree).distinct()).all()
    return [name for name in sorted(names) if tree in versions(connection, name)]
