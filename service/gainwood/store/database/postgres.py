"""Postgres under any defaults. Nothing is kept in a session, which a pooler may give to others after each commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy import exc

from gainwood.errors import DatabaseUnavailable, NotReady

ENGINE_OPTIONS: dict[str, Any] = {
    "isolation_level": "READ COMMITTED",  # Only at this level does a transaction see what came before its lock.
    "pool_pre_ping": True,
    "connect_args": {
        "connect_timeout": 3,
        "keepalives_idle": 5,
        "keepalives_interval": 2,
        "tcp_user_timeout": 15_000,
        "prepare_threshold": None,
    },
}
_WRITE_LOCK = int.from_bytes(b"gainwood")
_MIGRATION_LOCK = _WRITE_LOCK + 1
TAKE_WRITE_LOCK = f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"

_NEEDS_CREATE = (
    "To set up or upgrade the database, the role needs CREATE on the database and on its schema. Grant both, or make "
    "it the database's owner."
)
_WAYS_OUT = {  # By SQLSTATE.
    "42501": _NEEDS_CREATE,
    "3F000": _NEEDS_CREATE,
    "42P07": "Another application has a table of that name. Give Gainwood a role with a schema of its own: "
    "CREATE SCHEMA AUTHORIZATION the_role.",
}


def set_up(engine: sa.Engine, lock_timeout_seconds: int) -> None:
    @sa.event.listens_for(engine, "connect", insert=True)
    def refuse_undecoded_text(connection: Any, _: object) -> None:
        """The driver would give bytes for text, on which SQLAlchemy's first query fails."""
        if connection.info.parameter_status("client_encoding") == "SQL_ASCII":
            connection.close()
            raise _wrong_encoding("SQL_ASCII")

    @sa.event.listens_for(engine, "begin")
    def limit_waits(connection: sa.Connection) -> None:
        """A process that freezes while it holds a lock must not stop the others for long."""
        if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
            connection.exec_driver_sql(
                f"SET LOCAL lock_timeout = '{lock_timeout_seconds}s'; "
                "SET LOCAL idle_in_transaction_session_timeout = '30s'"
            )


def require_unicode(connection: sa.Connection) -> None:
    if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar_one()) != "UTF8":
        raise _wrong_encoding(encoding)


def take_migration_lock(connection: sa.Connection) -> None:
    """It does not wait: CREATE INDEX CONCURRENTLY would in turn wait for the waiting query."""
    connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '10min'")
    if not connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_MIGRATION_LOCK})").scalar():
        raise DatabaseUnavailable("Another process is migrating the database. Try again shortly.")


@contextmanager
def explaining_refusals() -> Iterator[None]:
    """For a migration, which is where a database that is set up wrongly shows."""
    try:
        yield
    except exc.ProgrammingError as error:
        if way_out := _WAYS_OUT.get(getattr(error.orig, "sqlstate", "")):
            cause = str(error.orig).partition("\n")[0]
            raise NotReady(f"Postgres says: {cause}. {way_out}") from error
        raise


def _wrong_encoding(encoding: str) -> NotReady:
    return NotReady(
        f"The database has the encoding {encoding}, and Gainwood needs UTF8. "
        "Create one with: createdb --encoding=UTF8 --template=template0 NAME"
    )
