"""The rules that a tree is held to at present."""

import sqlalchemy as sa

from gainwood.store import trees
from gainwood.store.database import Database, Row
from gainwood.store.keys import Caller
from gainwood.store.promotion.rules import Rules
from gainwood.store.schema import aliases


def tree_with_rules(database: Database, name: str, caller: Caller) -> tuple[Row, dict[str, Rules]]:
    """By alias: the one that `name` is or, if that is an id, each one of the tree's that the caller may use."""
    row = trees.get_ready(database, name)
    query = sa.select(aliases.c.name, aliases.c.rules).where(aliases.c.tree == row.id).order_by(aliases.c.name)
    found = database.rows(query if name == row.id else query.where(aliases.c.name == name))
    return row, {alias.name: alias.rules or [] for alias in found if caller.may_use(alias.name)}
