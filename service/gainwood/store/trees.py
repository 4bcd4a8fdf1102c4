"""Reading and deleting trees, and pointing aliases at them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sqlalchemy as sa

from gainwood.errors import Busy, DamagedData, NewerFormat, NotFound, TreeFailed, TreeInUse, TreeNotReady
from gainwood.store import aliases, blobs, counters, resources, schema
from gainwood.store.alias_rules import Rules, Successor
from gainwood.store.database import Database, Row
from gainwood.store.schema import trees

if TYPE_CHECKING:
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
        raise TreeFailed(f"The training of {row.id} failed. {row.error['detail']}", tree=row.id)
    if row.status != "ready":
        raise TreeNotReady(f"{row.id} is still {row.status}. GET /trees/{row.id}?wait=60 waits for it.", tree=row.id)
    return row


def load(database: Database, row: Row) -> tuple["Tree", memoryview]:
    """The tree, and the stored bytes that its arrays are views of."""
    from gainwood.tree.stored import unpack_tree  # A worker imports this module, and has no use for numba.

    try:
        packed = blobs.read(database, row.tree_blob)
        return unpack_tree(packed), packed
    except (DamagedData, NewerFormat) as error:
        get(database, row.id)  # Deleted meanwhile, perhaps.
        raise type(error)(f"{row.id} cannot be loaded. {error.detail}", tree=row.id) from error


def existing(database: Database, ids: Collection[str]) -> set[str]:
    return {row.id for row in database.rows(sa.select(trees.c.id).where(trees.c.id.in_(ids)))}


def delete(database: Database, name: str, *, force: bool) -> None:
    """A worker that is training the tree finds it gone, and stops."""
    with database.exclusive() as connection:
        row = find(connection, name)
        if alias := connection.scalar(sa.select(schema.aliases.c.name).where(schema.aliases.c.tree == row.id)):
            detail = f"The alias '{alias}' points at {row.id}. Move or delete the alias first."
            raise TreeInUse(detail, tree=row.id, alias=alias)
        moves = schema.alias_moves.c
        if not force and (alias := connection.scalar(sa.select(moves.alias).where(moves.tree == row.id))):
            detail = f"The alias '{alias}' once pointed at {row.id} and could go back to it. Delete with force=true."
            raise TreeInUse(detail, tree=row.id, alias=alias)
        connection.execute(trees.delete().where(trees.c.id == row.id))
        counters.add(connection, counters.REVISION)
    blobs.discard(database, row.tree_blob, row.table_blob)


@dataclass(frozen=True)
class AliasChange:
    """`tree` is an id or an alias. Without `rules` the alias keeps its own."""

    alias: str
    tree: str
    rules: Rules | None
    force: bool
    expectation: aliases.Expectation


def give_alias(database: Database, change: AliasChange, *, max_aliases: int, may_prove: bool) -> tuple[Row, list[Row]]:
    """Returns the alias and its history. Raises `ProofNeeded` if there are rules, unless it `may_prove` them."""
    name, rules, row = change.alias, change.rules, get_ready(database, change.tree)
    tree, _ = load(database, row)  # An alias must not leave a working tree for a damaged one.
    successor = Successor(row.details, tree if may_prove else None)
    move = aliases.checked_move(database, name, successor, force=change.force, max_aliases=max_aliases, rules=rules)
    with move as (connection, objection):
        alias = aliases.find(connection, name)
        change.expectation.check(name, alias)
        if objection:
            raise objection
        stays = alias is not None and alias.tree == row.id
        if change.tree == name and not stays:  # The request was to leave it where it is, not to move it back.
            raise Busy(f"The alias '{name}' has changed meanwhile. Try again.")
        if rules is None or not stays:
            aliases.point(connection, name, find(connection, row.id).id, forced=change.force)
        if rules is not None:
            aliases.set_rules(connection, name, rules)
        return aliases.with_history(connection, name)
