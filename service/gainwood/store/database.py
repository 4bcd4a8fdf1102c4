"""Connections and transactions. Every way in which a database can be out of reach becomes one error."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import exc

from gainwood.errors import DatabaseUnavailable
from gainwood.logs import log

Row = sa.Row[*tuple[Any, ...]]

MOST_CONNECTIONS = 10
LOCK_TIMEOUT_SECONDS = 10
START_TIMEOUT_SECONDS = 30
POSTGRES_TIMEOUTS = {"connect_timeout": 3, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15_000}

_WRITE_LOCK = int.from_bytes(b"gainwood")
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)


class Database:
    def __init__(self, url: str) -> None:
        self.url = url
        self.is_sqlite = url.startswith("sqlite")
        self.engine = sa.create_engine(
            url,
            connect_args={"timeout": LOCK_TIMEOUT_SECONDS} if self.is_sqlite else POSTGRES_TIMEOUTS,
            pool_size=MOST_CONNECTIONS,
            max_overflow=0,
            pool_timeout=LOCK_TIMEOUT_SECONDS,
            pool_pre_ping=not self.is_sqlite,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=lambda value: msgspec.json.encode(value).decode(),
            json_deserializer=msgspec.json.decode,
        )
        sa.event.listen(self.engine, "connect", _set_up_sqlite if self.is_sqlite else _set_up_postgres)
        self._logged_cause: str | None = None
        self._glancer: sa.Connection | None = None
        self._glancing = threading.Lock()

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """For reads, and for writes that depend on nothing read. Commits at the end."""
        with self.translating_outages(), self.engine.begin() as connection:
            yield connection

    def glance(self, sql: str) -> list[Any]:
        """The first column of a query that is asked many times a second, at a fraction of the usual cost."""
        with self._glancing, self.translating_outages():
            connection, self._glancer = self._glancer, None
            connection = connection or self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            try:
                values = [row[0] for row in connection.exec_driver_sql(sql)]
            except BaseException:
                connection.close()
                raise
            self._glancer = connection
            return values

    @contextmanager
    def exclusive(self) -> Iterator[sa.Connection]:
        """A short transaction that runs alone among its kind, so that what it has read stays true until it commits."""
        with self.connect() as connection:
            lock = "BEGIN IMMEDIATE" if self.is_sqlite else f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
            connection.exec_driver_sql(lock)
            yield connection
        self._logged_cause = None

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


def wait_for_database(first_use: Callable[[], None]) -> None:
    """A process may well start at the same time as its database."""
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(DatabaseUnavailable):
            return first_use()
        time.sleep(0.5)
    return first_use()


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("synchronous = FULL", "foreign_keys = ON", f"journal_size_limit = {64 * 2**20}"):
        connection.execute(f"PRAGMA {pragma}")


def _set_up_postgres(connection: Any, _: object) -> None:
    """A process that freezes while it holds the write lock must not stop the others for long."""
    connection.execute(f"SET lock_timeout = '{LOCK_TIMEOUT_SECONDS}s'; SET idle_in_transaction_session_timeout = '30s'")
    connection.commit()
