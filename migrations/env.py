"""Runs migrations on the connection that Gainwood passes in or, from `alembic`, on the database of the settings."""

from alembic import context

from gainwood.settings import Settings
from gainwood.store.database import Database
from gainwood.store.migrate import version_table
from gainwood.store.schema import metadata


def is_ours(name, kind, _parents):
    """DBOS and other applications may keep their tables in the same database."""
    return kind != "table" or name in metadata.tables


def run(connection):
    context.configure(
        connection,
        target_metadata=metadata,
        include_name=is_ours,
        render_as_batch=True,
        version_table=version_table(connection),
    )
    context.run_migrations()


if "connection" in context.config.attributes:
    run(context.config.attributes["connection"])
else:
    with Database(Settings().database).exclusive() as connection:
        run(connection)
