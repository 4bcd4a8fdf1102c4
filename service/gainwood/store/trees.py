"""Reading, renaming and deleting trees."""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from gainwood.errors import DamagedData, Forbidden, NewerFormat, NotFound, TreeFailed, TreeInUse, TreeNotReady
from gainwood.store import aliases, blobs, counters, decisions, naming, resources, schema
from gainwood.store.database import Database, Row
from gainwood.store.keys import Caller
from gainwood.store.promotion import history
from gainwood.store.schema import trees

if TYPE_CHECKING:
    from gainwood.tree.forest.model import Forest
    from gainwood.tree.model import Tree

_BY_ID = trees.select().where(trees.c.id == sa.bindparam("name"))
_BY_ALIAS = trees.select().join(schema.aliases).where(schema.aliases.c.name == sa.bindparam("name"))


def find(connection: sa.Connection, name: str) -> Row:
    """`name` is an id or an alias."""
    query = _BY_ID if resources.ID_PATTERN.fullmatch(name) else _BY_ALIAS
    if aliases.NAME_PATTERN.fullmatch(name) and (row := connection.execute(query, {"name": name}).first()):
        return row
    raise NotFound(f"There is no tree or alias '{name[:100]}'. GET /trees and GET /aliases list them.")


def get(database: Database, name: str) -> Row:
    with database.connect() as connection:
        return find(connection, name)


def get_ready(database: Database, name: str) -> Row:
    row = get(database, name)
    if row.status == "failed":
        # Not its error, which may quote training data to a key that only predicts.
        raise TreeFailed(f"The training of {row.id} failed. GET /trees/{row.id} says why.", tree=row.id)
    if row.status != "ready":
        raise TreeNotReady(f"{row.id} is still {row.status}. GET /trees/{row.id}?wait=60 waits for it.", tree=row.id)
    return row


def load(database: Database, row: Row) -> tuple["Tree | Forest", memoryview]:
    """The tree, and its stored bytes."""
    from gainwood.tree.forest.stored import unpack_model  # A worker imports this module, and has no use for numba.

    try:
        packed = blobs.read(database, row.tree_blob)
        return unpack_model(packed), packed
    except (DamagedData, NewerFormat) as error:
        get(database, row.id)  # Deleted meanwhile, perhaps.
        raise type(error)(f"{row.id} cannot be loaded. {error.detail}", tree=row.id) from error


def existing(database: Database, ids: Collection[str]) -> set[str]:
    return {row.id for row in database.rows(sa.select(trees.c.id).where(trees.c.id.in_(ids)))}


def open_to(caller: Caller) -> sa.ColumnElement[bool]:
    """The trees that a key may name by their ids.

    A key with `aliases` that only predicts has their present trees. Any other key with `aliases` has the trees that
    it made, those that its aliases ever pointed at, and those that no other alias had or was asked for with.
    """
    if caller.aliases is None:
        return sa.true()
    if caller.role == "predict":
        return sa.exists().where(schema.aliases.c.tree == trees.c.id, schema.aliases.c.name.in_(caller.aliases))
    entry = schema.alias_history.c
    had_an_alias = sa.exists().where(entry.tree == trees.c.id)
    return sa.or_(
        trees.c.created_by.is_not_distinct_from(caller.name),
        had_an_alias.where(entry.alias.in_(caller.aliases)),
        ~had_an_alias & (trees.c.alias.is_(None) | trees.c.alias.in_(caller.aliases)),
    )


def is_closed_to(database: Database, caller: Caller, tree_id: str) -> bool:
    """False if there is no such tree."""
    return bool(database.rows(sa.select(trees.c.id).where(trees.c.id == tree_id, ~open_to(caller))))


def rename(database: Database, name: str, caller: Caller, changes: Mapping[str, Any]) -> Row:
    with database.exclusive() as connection:
        row = find(connection, name)
        caller.require_may_change(row)
        return naming.rename(connection, trees, row, changes)


def delete(database: Database, name: str, caller: Caller, *, force: bool) -> None:
    """A worker that is training the tree finds it gone, and stops."""
    with database.deleting() as connection:
        row = find(connection, name)
        caller.require_may_change(row)
        if alias := connection.scalar(sa.select(schema.aliases.c.name).where(schema.aliases.c.tree == row.id)):
            detail = f"The alias '{alias}' points at {row.id}. Move or delete the alias first."
            raise TreeInUse(detail, tree=row.id, alias=alias)
        for alias, state in _claims(connection, row.id, caller, force=force):
            if not force:
                raise TreeInUse(f"{state} To delete it even so, set `force`.", tree=row.id, alias=alias)
            if caller.role != "admin" or not caller.may_use(alias):
                raise Forbidden(f"{state} Only an admin key for that alias may delete it.", tree=row.id, alias=alias)
        connection.execute(trees.delete().where(trees.c.id == row.id))
        counters.add(connection, counters.REVISION)
        blobs.release(connection, row.tree_blob, row.table_blob)
    blobs.discard(database, row.tree_blob, row.table_blob)


def _claims(connection: sa.Connection, tree_id: str, caller: Caller, *, force: bool) -> Iterator[tuple[str, str]]:
    """Aliases that no longer point at the tree and still have a use for it, each with that use."""
    overruled = caller.aliases if force and caller.role == "admin" else None
    if alias := decisions.alias_decided_by(connection, tree_id, overruled or ()):
        yield alias, f"The alias '{alias}' has recorded decisions of {tree_id}, and only that tree can explain them."
    for alias in history.aliases_with_version(connection, tree_id):
        yield alias, f"The alias '{alias}' once pointed at {tree_id} and could go back to it."
