"""The record of the rows that aliases have answered. A decision that has expired is never read again."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from msgspec.structs import astuple

from gainwood.store import counters
from gainwood.store.database import Database, KeptConnection, Row
from gainwood.store.promotion import history
from gainwood.store.schema import decisions

DAY = 86_400_000_000  # In microseconds, as every time here is.

_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_MOST_INSERTED = 2_000  # By one statement of SQLite, which takes only so many values.
_MOST_READ, _MOST_FETCHED = 10_000, 100  # By one query, and from it at a time.
_MOST_PAGE_CHARACTERS = 4 * 2**20
# In one transaction. Each decision may be on its own page of an index, and on a full disk the reserve must hold them.
_MOST_DELETED, _DELETION_BYTES = 200, 8 * 2**20

_column = decisions.c


class Recording(NamedTuple):
    """An alias's setting `record`."""

    alias: str
    key: str  # A column's name.
    days: int


class Decision(msgspec.Struct, gc=False):
    alias: str
    key: str
    decided_at: int
    expires_at: int
    tree: str
    cells: str  # A JSON object, as is the answer.
    answer: str


_FIELDS = ",".join(Decision.__struct_fields__)
_INSERT, _MARKS = f"INSERT INTO decisions ({_FIELDS})", f"({','.join('?' * len(Decision.__struct_fields__))})"


@dataclass(frozen=True)
class Selection:
    """Some of an alias's decisions: from `since`, and before `until`."""

    alias: str
    key: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        yield _column.alias == self.alias
        if self.key is not None:
            yield _column.key == self.key
        if self.since is not None:
            yield _column.decided_at >= (self.since - _EPOCH) // _MICROSECOND
        if self.until is not None:
            yield _column.decided_at < (self.until - _EPOCH) // _MICROSECOND


def now() -> int:
    return time.time_ns() // 1_000


def moment_of(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


def add(database: Database, new: Sequence[Decision]) -> None:
    with database.connect() as connection:
        for statement in _insertions(database, new):
            connection.exec_driver_sql(*statement)


def add_through(kept: KeptConnection, new: Sequence[Decision]) -> None:
    """For a serving process, whose threads wait their turn for the interpreter after each call to the database."""
    for statement in _insertions(kept.database, new):
        kept.run(*statement)


def _insertions(database: Database, new: Sequence[Decision]) -> Iterator[tuple[str, tuple[Any, ...]]]:
    if not database.is_sqlite:  # Its driver is slow to take many parameters.
        rows = f"SELECT {_FIELDS} FROM json_populate_recordset(NULL::decisions, %s::json)"
        yield f"{_INSERT} {rows}", (msgspec.json.encode(new).decode(),)
        return
    for start in range(0, len(new), _MOST_INSERTED):
        part = new[start : start + _MOST_INSERTED]
        yield f"{_INSERT} VALUES {','.join([_MARKS] * len(part))}", tuple(chain.from_iterable(map(astuple, part)))


def page(database: Database, selection: Selection, limit: int, cursor: str | None) -> tuple[list[Row], str | None]:
    """The newest first, and the cursor of the next page. A page of very long rows ends early."""
    query = decisions.select().where(*selection.conditions(), _column.expires_at > now())
    if cursor is not None:
        place = (sa.literal(int(part), sa.BigInteger) for part in cursor.split("-"))
        query = query.where(sa.tuple_(_column.decided_at, _column.number) < sa.tuple_(*place))
    query = query.order_by(_column.decided_at.desc(), _column.number.desc()).limit(limit + 1)
    rows, room = list[Row](), _MOST_PAGE_CHARACTERS
    with database.connect() as connection:
        history.require_any(connection, selection.alias)
        with connection.execute(query.execution_options(yield_per=_MOST_FETCHED)) as found:
            for row in found:
                if len(rows) == limit or room < 0:
                    return rows, f"{rows[-1].decided_at}-{rows[-1].number}"
                rows.append(row)
                room -= len(row.cells) + len(row.answer)
    return rows, None


def pages(
    database: Database, selection: Selection, limit: int | None = None, cursor: str | None = None
) -> Iterator[tuple[list[Row], str | None]]:
    """All of them, or `limit` in all. Each page is read by itself, since a long read keeps SQLite's log growing."""
    while limit != 0:
        rows, cursor = page(database, selection, min(limit or _MOST_READ, _MOST_READ), cursor)
        yield rows, cursor
        limit = 0 if cursor is None else limit and limit - len(rows)


def alias_decided_by(connection: sa.Connection, tree: str, besides: Collection[str] = ()) -> str | None:
    """One of the aliases that have a decision of this tree."""
    query = sa.select(_column.alias).where(_column.tree == tree, _column.expires_at > now())
    alias: str | None = connection.scalar(query.where(_column.alias.not_in(besides)).limit(1))
    return alias


def erase(database: Database, alias: str, key: str) -> int:
    """Returns how many decisions the key had."""
    with database.connect() as connection:
        history.require_any(connection, alias)
    return _delete(database, _column.alias == alias, _column.key == key)


def remove_expired(database: Database) -> None:
    expired = _column.expires_at <= now()
    if database.rows(sa.select(_column.number).where(expired).order_by(_column.expires_at).limit(1)):
        _delete(database, expired)


def _delete(database: Database, *conditions: sa.ColumnElement[bool]) -> int:
    some, total = sa.select(_column.number).where(*conditions).limit(_MOST_DELETED), 0
    while True:
        started = time.monotonic()
        with database.deleting(_DELETION_BYTES) as connection:
            count = connection.execute(decisions.delete().where(_column.number.in_(some))).rowcount
            if count:
                counters.add(connection, counters.DELETIONS)
        total += count
        if count < _MOST_DELETED:
            return total
        time.sleep(time.monotonic() - started)  # SQLite's writers do not queue, so they need a gap to get in.
