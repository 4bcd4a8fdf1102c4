"""The life of a tree's row: queued, training, then ready or failed, once."""

from collections import Counter
from typing import Any

import sqlalchemy as sa

from gainwood.errors import GainwoodError, QueueFull
from gainwood.store import blobs, counters
from gainwood.store.database import Database, Row
from gainwood.store.schema import UNFINISHED, now, trees


def require_room(connection: sa.Connection, max_queued: int) -> None:
    if connection.execute(sa.select(sa.func.count()).where(UNFINISHED)).scalar_one() >= max_queued:
        raise QueueFull(f"{max_queued:,} trainings are waiting or running. Try again when some have ended.")


def waiting_lanes(database: Database) -> list[str]:
    return database.glance("SELECT DISTINCT lane FROM trees WHERE status = 'queued'")


def unfinished_ids(database: Database) -> set[str]:
    return set(database.glance("SELECT id FROM trees WHERE status IN ('queued', 'training')"))


def count_unfinished(database: Database) -> Counter[str]:
    query = sa.select(trees.c.status, sa.func.count().label("total")).where(UNFINISHED).group_by(trees.c.status)
    return Counter({row.status: row.total for row in database.rows(query)})


def start(database: Database, tree_id: str) -> Row | None:
    """None if the tree has been deleted or finished meanwhile."""
    rows = database.rows(_update(tree_id, status="training", progress=0.0, started_at=now()).returning(trees))
    return rows[0] if rows else None


def requeue(database: Database, tree_id: str) -> None:
    database.execute(_update(tree_id, status="queued", progress=0.0))


def report_progress(database: Database, tree_id: str, progress: float) -> bool:
    """Returns whether the tree still exists."""
    database.execute(_update(tree_id, progress=progress))
    return bool(database.rows(sa.select(trees.c.id).where(trees.c.id == tree_id)))


def fail(database: Database, tree_id: str, error: GainwoodError) -> bool:
    """Returns False, and changes nothing, if the training has already ended."""
    with database.exclusive() as connection:
        row = find_unfinished(connection, tree_id)
        if row is None:
            return False
        alias = {"alias_status": "refused", "alias_detail": "The training failed."} if row.alias else {}
        finish(connection, row, "failed", error=error.as_dict(), **alias)
    blobs.discard(database, row.table_blob)
    return True


def find_unfinished(connection: sa.Connection, tree_id: str) -> Row | None:
    return connection.execute(trees.select().where(trees.c.id == tree_id, UNFINISHED)).first()


def finish(connection: sa.Connection, row: Row, status: str, **values: Any) -> None:
    finished_at = now()
    connection.execute(_update(row.id, status=status, finished_at=finished_at, table_blob=None, **values))
    blobs.release(connection, row.table_blob)
    counters.add(connection, f"trainings_{status}")
    seconds = (finished_at - (row.started_at or finished_at)).total_seconds()
    counters.add(connection, f"training_seconds_{status}", max(seconds, 0.0))


def _update(tree_id: str, **values: Any) -> sa.Update:
    return trees.update().where(trees.c.id == tree_id, UNFINISHED).values(values)
