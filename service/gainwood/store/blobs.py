"""Large values, written piece by piece in short transactions. A blob counts only once a row names it."""

import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy import exc

from gainwood.errors import DatabaseUnavailable
from gainwood.packing import Buffer, damaged
from gainwood.store import counters
from gainwood.store.database import Database
from gainwood.store.schema import BLOB_OWNERS, now, pieces

PIECE_BYTES = 4 * 2**20
ABANDONED_AFTER = timedelta(hours=1)

_READERS = 2
_RELEASED = -1  # The position of an empty piece which says that the blob's owner has let go of it.
_UNOWNED = sa.and_(*(~sa.exists().where(owner == pieces.c.blob) for owner in BLOB_OWNERS))


def size_of(blob: str) -> int:
    return int(blob.rpartition("-")[2])


@contextmanager
def staged(database: Database, parts: Iterable[Buffer]) -> Iterator[str]:
    """Write a blob and give its name. It is removed again unless a row names it by the end of the block."""
    views = [memoryview(part) for part in parts]
    blob = f"{secrets.token_hex(12)}-{sum(view.nbytes for view in views)}"
    try:
        for position, piece in enumerate(_cut(views)):
            if database.files:  # For the rest of the blob, and for this piece's copy in the log.
                database.files.require_room(size_of(blob) - position * PIECE_BYTES + len(piece))
            with database.connect() as connection, _without_waiting_for_disk(connection):
                connection.execute(pieces.insert(), {"blob": blob, "position": position, "data": piece})
        yield blob
    finally:
        discard(database, blob)


def require_whole(connection: sa.Connection, blob: str) -> None:
    """Call before naming a blob in a row: a writer that stalled for long may have lost pieces to the sweep."""
    count = connection.scalar(sa.select(sa.func.count()).where(pieces.c.blob == blob))
    if count != _piece_count(blob):
        raise DatabaseUnavailable("The database lost part of the data while it was being written. Try again.")


def read(database: Database, blob: str) -> memoryview:
    data = np.empty(size_of(blob), np.uint8)  # Unlike a bytearray, it is not zeroed first, and gets huge pages.

    def fill(positions: range) -> None:
        with database.connect() as connection:
            for position in positions:
                place = data[position * PIECE_BYTES : (position + 1) * PIECE_BYTES]
                piece = _read_piece(connection, blob, position)
                if piece is None or len(piece) != len(place):
                    raise damaged("a piece of it is missing")
                place[:] = np.frombuffer(piece, np.uint8)

    positions = range(_piece_count(blob))
    if len(positions) <= _READERS or database.held:
        fill(positions)
    else:
        with ThreadPoolExecutor(_READERS) as readers:
            list(readers.map(fill, [positions[first::_READERS] for first in range(_READERS)]))
    return data.data


def read_pieces(database: Database, blob: str) -> Iterator[Buffer]:
    """For a blob that is too large to hold."""
    for position in range(_piece_count(blob)):
        with database.connect() as connection:
            piece = _read_piece(connection, blob, position)
        if piece is None:
            raise damaged("a piece of it is missing")
        yield piece


def release(connection: sa.Connection, *blobs: str | None) -> None:
    """Call in the transaction that stops naming them, and `discard` after it. If that fails, the sweep is prompt."""
    for blob in filter(None, blobs):
        connection.execute(pieces.insert(), {"blob": blob, "position": _RELEASED, "data": b""})
        counters.add(connection, counters.DELETIONS)


def discard(database: Database, *blobs: str | None) -> None:
    """Remove those that no row names. What an outage leaves behind, `sweep` finds."""
    with suppress(DatabaseUnavailable):
        for blob in filter(None, blobs):
            unowned = (pieces.c.blob == blob) & _UNOWNED
            # From the end, where SQLite need not move other pages into the gap. The mark goes with the first piece.
            found = database.rows(sa.select(pieces.c.position).where(unowned).order_by(pieces.c.position.desc()))
            for position in dict.fromkeys(max(piece.position, 0) for piece in found):
                with database.deleting(min(size_of(blob), PIECE_BYTES)) as connection:
                    connection.execute(pieces.delete().where(unowned, pieces.c.position >= (position or _RELEASED)))


def finish_discards(database: Database) -> None:
    """Remove the blobs of deleters that died halfway."""
    released = database.rows(sa.select(pieces.c.blob).where(pieces.c.position == _RELEASED))
    discard(database, *(row.blob for row in released))


def sweep(database: Database) -> None:
    """Remove the blobs of writers and deleters that died halfway."""
    finish_discards(database)
    abandoned = sa.func.max(pieces.c.written_at) < now() - ABANDONED_AFTER
    query = sa.select(pieces.c.blob).where(_UNOWNED).group_by(pieces.c.blob).having(abandoned).limit(100)
    discard(database, *(row.blob for row in database.rows(query)))


@contextmanager
def _without_waiting_for_disk(connection: sa.Connection) -> Iterator[None]:
    """The log is written in order, so the commit that names a blob brings all of its pieces to the disk."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
        yield
        return
    driver: Any = connection.connection.driver_connection
    usual = connection.exec_driver_sql("PRAGMA synchronous").scalar()
    connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
    try:
        yield
        connection.exec_driver_sql("COMMIT")
    finally:
        driver.rollback()  # The setting cannot change within a transaction.
        driver.execute(f"PRAGMA synchronous = {usual}")


def _piece_count(blob: str) -> int:
    return -(-size_of(blob) // PIECE_BYTES)


def _read_piece(connection: sa.Connection, blob: str, position: int) -> Any:
    if connection.dialect.name == "sqlite":
        return connection.scalar(sa.select(pieces.c.data).where(pieces.c.blob == blob, pieces.c.position == position))
    driver: Any = connection.connection.driver_connection  # Through SQLAlchemy the bytes would come as hex.
    try:
        query = "SELECT data FROM pieces WHERE blob = %s AND position = %s"
        row = driver.execute(query, (blob, position), binary=True).fetchone()
    except connection.dialect.loaded_dbapi.OperationalError as error:
        connection.invalidate()
        raise exc.OperationalError(None, None, error) from error
    return row and row[0]


def _cut(views: list[memoryview]) -> Iterator[Buffer]:
    """Only a piece that spans several parts is a copy."""
    held: list[memoryview] = []
    room = PIECE_BYTES
    for view in views:
        while view.nbytes:
            held.append(view[:room])
            view, room = view[room:], room - held[-1].nbytes
            if not room:
                yield held[0] if len(held) == 1 else b"".join(held)
                held, room = [], PIECE_BYTES
    if held:
        yield b"".join(held)
