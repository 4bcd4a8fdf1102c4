"""Counts that all processes share."""

import sqlalchemy as sa

from gainwood.store.database import Database
from gainwood.store.schema import counters

# Grows whenever an alias changes or a tree is deleted. Serving processes watch it.
REVISION = "revision"
KEYS_REVISION = "keys_revision"  # Likewise, whenever a key is made or deleted.
DELETIONS = "deletions"  # Of tables, trees and decisions, since SQLite's file was last written anew.


def add(connection: sa.Connection, name: str, amount: float = 1) -> float:
    """Returns the new value. Needs an exclusive transaction."""
    grow = counters.update().where(counters.c.name == name).values(value=counters.c.value + amount)
    value: float | None = connection.scalar(grow.returning(counters.c.value))
    if value is None:
        connection.execute(counters.insert(), {"name": name, "value": amount})
    return amount if value is None else value


def clear(database: Database, name: str, seen: float) -> None:
    """Unless it has grown since it was `seen`."""
    database.execute(counters.delete().where(counters.c.name == name, counters.c.value == seen))


def revision(database: Database, name: str = REVISION) -> float:
    return float(sum(database.glance(f"SELECT value FROM counters WHERE name = '{name}'")))


def read_all(database: Database) -> dict[str, float]:
    return {row.name: row.value for row in database.rows(counters.select())}
