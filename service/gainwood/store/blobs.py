"""Large values, written piece by piece in short transactions. A blob counts only once a row names it."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import sqlalchemy as sa

from gainwood.errors import DatabaseUnavailable
from gainwood.packing import Buffer, damaged
from gainwood.store.database import Database
from gainwood.store.schema import BLOB_OWNERS, now, pieces

PIECE_BYTES = 4 * 2**20
ABANDONED_AFTER = timedelta(hours=1)

_PIECE = sa.select(pieces.c.data).where(
    pieces.c.blob == sa.bindparam("blob"), pieces.c.position == sa.bindparam("position")
)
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
            with database.connect() as connection:
                connection.execute(pieces.insert(), {"blob": blob, "position": position, "data": piece})
        yield blob
    finally:
        discard(database, blob)


def require_whole(connection: sa.Connection, blob: str) -> None:
    """Call before naming a blob in a row: a writer that stalled for long may have lost pieces to the sweep."""
    count = connection.scalar(sa.select(sa.func.count()).where(pieces.c.blob == blob))
    if count != _piece_count(blob):
        raise DatabaseUnavailable("The database lost part of the data while it was being written. Try again.")


def read(database: Database, blob: str) -> bytearray:
    data = bytearray(size_of(blob))
    with database.connect() as connection:
        for position in range(_piece_count(blob)):
            start = position * PIECE_BYTES
            piece = connection.scalar(_PIECE, {"blob": blob, "position": position})
            if piece is None or len(piece) != min(PIECE_BYTES, len(data) - start):
                raise damaged("a piece of it is missing")
            data[start : start + len(piece)] = piece
    return data


def discard(database: Database, *blobs: str | None) -> None:
    """Remove those that no row names. What an outage leaves behind, `sweep` finds."""
    with suppress(DatabaseUnavailable):
        for blob in filter(None, blobs):
            unowned = (pieces.c.blob == blob) & _UNOWNED
            for piece in database.rows(sa.select(pieces.c.position).where(unowned)):
                with database.exclusive() as connection:
                    connection.execute(pieces.delete().where(unowned, pieces.c.position == piece.position))


def sweep(database: Database) -> None:
    """Remove the blobs of writers and deleters that died halfway."""
    abandoned = sa.func.max(pieces.c.written_at) < now() - ABANDONED_AFTER
    query = sa.select(pieces.c.blob).where(_UNOWNED).group_by(pieces.c.blob).having(abandoned).limit(100)
    discard(database, *(row.blob for row in database.rows(query)))


def _piece_count(blob: str) -> int:
    return -(-size_of(blob) // PIECE_BYTES)


def _cut(views: list[memoryview]) -> Iterator[Buffer]:
    piece = bytearray()
    for view in views:
        while view.nbytes:
            room = PIECE_BYTES - len(piece)
            piece += view[:room]
            view = view[room:]
            if len(piece) == PIECE_BYTES:
                yield piece
                piece = bytearray()
    if piece:
        yield piece
