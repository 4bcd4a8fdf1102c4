"""Bring the database to this version's schema. Any number of processes may do so at once."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from gainwood.errors import NewerFormat
from gainwood.logs import log
from gainwood.store.database import Database, postgres
from gainwood.store.schema import REVISION

if TYPE_CHECKING:
    from alembic.config import Config


def bundled(name: str) -> Path:
    """`migrations` or `examples`: inside the package when it came from a wheel, beside `service/` in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parents[1] / name


def migrate(database: Database) -> None:
    if database.files:
        with database.translating_outages():
            database.files.prepare()
    with database.exclusive() as connection:
        _rename_shared_version_table(connection)
        found = _revision(connection)
        if found == REVISION:
            return
        if found is not None and found > REVISION:
            raise NewerFormat(
                f"The database has schema revision {found}, and this Gainwood knows up to {REVISION}. Upgrade Gainwood."
            )
        if found is None and not database.is_sqlite:
            postgres.require_unicode(connection)
        from alembic import command  # Slow to import, and seldom needed.

        command.upgrade(alembic_config(connection), "head")
    log("Migrated the database", revision=REVISION)


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    return config


def version_table(connection: sa.Connection) -> str:
    """On Postgres, Alembic's usual name is left to other applications in the same database."""
    return "alembic_version" if connection.dialect.name == "sqlite" else "gainwood_version"


def _revision(connection: sa.Connection) -> str | None:
    table = version_table(connection)
    if not sa.inspect(connection).has_table(table):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {table}").scalar()


def _rename_shared_version_table(connection: sa.Connection) -> None:
    """Version 0.1.0 took the usual name. Its other tables show that the one of that name is ours."""
    table, has_table = version_table(connection), sa.inspect(connection).has_table
    if not has_table(table) and all(map(has_table, ("alembic_version", "pieces", "alias_moves"))):
        connection.exec_driver_sql(f"ALTER TABLE alembic_version RENAME TO {table}")
        connection.exec_driver_sql(f"ALTER TABLE {table} RENAME CONSTRAINT alembic_version_pkc TO {table}_pkc")
