"""The workers' heartbeats."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from gainwood.store.database import Database, Row
from gainwood.store.schema import now, workers


def beat(database: Database, worker_id: str, training_memory_bytes: int) -> None:
    values = {"seen_at": now(), "training_memory_bytes": training_memory_bytes}
    if not database.execute(workers.update().where(workers.c.id == worker_id).values(values)):
        database.execute(workers.insert().values(id=worker_id, **values))


def last_beats(database: Database) -> dict[str, datetime]:
    return {row.id: row.seen_at for row in database.rows(workers.select())}


def living(database: Database, lease_seconds: float) -> list[Row]:
    """By this machine's clock, which is good enough for a report. Takeover trusts no clock but its own."""
    return database.rows(workers.select().where(workers.c.seen_at > now() - timedelta(seconds=lease_seconds)))


def remove(database: Database, worker_id: str) -> None:
    database.execute(sa.delete(workers).where(workers.c.id == worker_id))
