"""Bring the database to this version's schema. Any number of processes may do so at once."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa
from filelock import FileLock

from gainwood.errors import NewerFormat
from gainwood.logs import log
from gainwood.store.database import Database
from gainwood.store.schema import REVISION

if TYPE_CHECKING:
    from alembic.config import Config


def bundled(name: str) -> Path:
    """`migrations` or `examples`: inside the package when it came from a wheel, beside `service/` in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parents[1] / name


def migrate(database: Database) -> None:
    if database.is_sqlite:
        _use_write_ahead_log(database)
    with database.exclusive() as connection:
        found = _revision(connection)
        if found == REVISION:
            return
        if found is not None and found > REVISION:
            raise NewerFormat(
                f"The database has schema revision {found}, and this Gainwood knows up to {REVISION}. Upgrade Gainwood."
            )
        from alembic import command  # Slow to import, and seldom needed.

        command.upgrade(alembic_config(connection), "head")
    log("Migrated the database", revision=REVISION)


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    return config


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _use_write_ahead_log(database: Database) -> None:
    """The file keeps both choices. SQLite does not wait its turn for the second, hence the lock."""
    with FileLock(f"{database.engine.url.database}.lock"), database.connect() as connection:
        connection.exec_driver_sql("PRAGMA page_size = 32768")
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
