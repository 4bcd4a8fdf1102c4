"""When an alias's callers last left each column out of a row. To send it as null or empty is not to leave it out."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from gainwood.store.database import Database
from gainwood.store.schema import aliases

RECENT_DAYS = 7

LastAbsent = Mapping[str, float]  # By column, in seconds of Unix time.


def recent(stored: LastAbsent | None, now: float) -> dict[str, float]:
    return {column: moment for column, moment in (stored or {}).items() if now - moment < RECENT_DAYS * 86_400}


def add(database: Database, columns_by_alias: Mapping[str, Collection[str]], now: float) -> None:
    """Passes over aliases that have been deleted."""
    with database.exclusive() as connection:
        for name, columns in columns_by_alias.items():
            stored = connection.scalar(sa.select(aliases.c.absent_columns).where(aliases.c.name == name))
            absent = recent(stored, now) | dict.fromkeys(columns, now)
            connection.execute(aliases.update().where(aliases.c.name == name).values(absent_columns=absent))
