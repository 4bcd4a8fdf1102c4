"""Connections and transactions. Every way in which a database can be out of reach becomes one error."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import exc

from gainwood.errors import DatabaseUnavailable
from gainwood.logs import log
from gainwood.store.database import postgres, sqlite

Row = sa.Row[*tuple[Any, ...]]

MOST_CONNECTIONS = 10
LOCK_TIMEOUT_SECONDS = 10
START_TIMEOUT_SECONDS = 30
_KEPT_IDLE_SECONDS = 1.0

_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError, sqlite3.OperationalError)


class Database:
    def __init__(self, url: str, most_connections: int = MOST_CONNECTIONS) -> None:
        self.url = url
        self.is_sqlite = url.startswith("sqlite")
        self.engine = sa.create_engine(
            url,
            pool_size=most_connections,
            max_overflow=0,
            pool_timeout=LOCK_TIMEOUT_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=lambda value: msgspec.json.encode(value).decode(),
            json_deserializer=msgspec.json.decode,
            **({"connect_args": {"timeout": LOCK_TIMEOUT_SECONDS}} if self.is_sqlite else postgres.ENGINE_OPTIONS),
        )
        self.files: sqlite.SqliteFiles | None = None
        if self.is_sqlite:
            self.files = sqlite.SqliteFiles(str(self.engine.url.database), LOCK_TIMEOUT_SECONDS)
            sa.event.listen(self.engine, "connect", sqlite.set_up_connection)
        else:
            postgres.set_up(self.engine, LOCK_TIMEOUT_SECONDS)
        self._logged_cause: str | None = None
        self._glancer = KeptConnection(self)
        self._thread = threading.local()

    @property
    def held(self) -> sa.Connection | None:
        """This thread's exclusive transaction. Those who wait for it to end may have taken every other connection."""
        return getattr(self._thread, "held", None)

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """For reads, and for writes that depend on nothing read. Commits at the end, or joins `held`."""
        with self.translating_outages(), nullcontext(self.held) if self.held else self.engine.begin() as connection:
            yield connection

    def glance(self, sql: str) -> list[Any]:
        """The first column of a query that is asked many times a second, at a fraction of the usual cost."""
        return [row[0] for row in self._glancer.run(sql)]

    @contextmanager
    def exclusive(self) -> Iterator[sa.Connection]:
        """A short transaction that runs alone among its kind, so that what it has read stays true until it commits."""
        with self.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else postgres.TAKE_WRITE_LOCK)
            self._thread.held = connection
            try:
                yield connection
            finally:
                self._thread.held = None
        self._logged_cause = None

    @contextmanager
    def deleting(self, n_bytes: int = 0) -> Iterator[sa.Connection]:
        """An exclusive transaction that works on a full SQLite disk too. It deletes a few rows, and `n_bytes` more."""
        with self.files.lending_reserve(n_bytes) if self.files else nullcontext(), self.exclusive() as connection:
            yield connection

    def rows(self, query: sa.Executable) -> list[Row]:
        with self.connect() as connection:
            return list(connection.execute(query))

    def execute(self, statement: sa.Executable) -> int:
        """Returns the number of rows that it changed."""
        with self.connect() as connection:
            return connection.execute(statement).rowcount

    @contextmanager
    def translating_outages(self) -> Iterator[None]:
        try:
            yield
        except _OUTAGES as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]  # Later lines may quote a row.
            if cause != self._logged_cause:
                log("The database is unavailable", logging.WARNING, cause=cause)
                self._logged_cause = cause
            raise DatabaseUnavailable(
                "The database is down, locked or out of space; the service's log says which. Try again shortly."
            ) from error


class KeptConnection:
    """For statements that come many times a second. Each is its own transaction, and one call to the database."""

    def __init__(self, database: Database) -> None:
        self.database, self._using = database, threading.Lock()
        self._connection: sa.Connection | None = None
        self._used = 0.0

    def run(self, sql: str, parameters: tuple[Any, ...] | None = None) -> Sequence[Row]:
        with self._using, self.database.translating_outages():
            if time.monotonic() - self._used > _KEPT_IDLE_SECONDS:
                self.release()  # The pool finds out whether it still works.
            connection, self._connection = self._connection, None
            connection = connection or self.database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            try:
                result = connection.exec_driver_sql(sql, parameters)
                rows = result.all() if result.returns_rows else ()
            except BaseException:
                connection.close()
                raise
            self._connection, self._used = connection, time.monotonic()
            return rows

    def release(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()


def wait_for_database(first_use: Callable[[], None]) -> None:
    """A process may well start at the same time as its database."""
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(DatabaseUnavailable):
            return first_use()
        time.sleep(0.5)
    return first_use()
