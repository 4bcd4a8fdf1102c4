import subprocess

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.script import ScriptDirectory

from gainwood.errors import NewerFormat
from gainwood.settings import Settings
from gainwood.store.database import Database
from gainwood.store.migrate import alembic_config, migrate, version_table
from gainwood.store.schema import REVISION, metadata
from tests.fixtures.make import VERSIONS, restore
from tests.support.service import GAINWOOD, environment


@pytest.fixture
def database(database_url):
    database = Database(Settings(database_url=database_url).database)
    yield database
    database.engine.dispose()


def migrate_together(database_url):
    replicas = [
        subprocess.Popen([GAINWOOD, "migrate"], env=environment(database_url=database_url), stderr=subprocess.PIPE)
        for _ in range(3)
    ]
    logs = [replica.communicate()[1].decode() for replica in replicas]
    assert [replica.returncode for replica in replicas] == [0, 0, 0], logs
    return logs


def test_replicas_that_start_together_make_the_schema_that_the_code_declares(database_url, database):
    logs = migrate_together(database_url)

    assert sum("Migrated the database" in log for log in logs) == 1
    with database.connect() as connection:
        config = alembic_config(connection)
        command.check(config)  # Raises if a migration is missing.
        assert ScriptDirectory.from_config(config).get_current_head() == REVISION


def rows_of(connection, table):
    return connection.execute(table.select().order_by(*table.primary_key)).all()


def test_replicas_that_start_together_on_version_1_keep_every_row(database_url, database):
    restore(VERSIONS[0], database_url)
    with database.connect() as connection:
        old = sa.MetaData()
        old.reflect(
            connection, only=[*metadata.tables.keys() - {"alias_history", "named_keys", "decisions"}, "alias_moves"]
        )
        before = {name: rows_of(connection, table) for name, table in old.tables.items()}

    logs = migrate_together(database_url)

    assert sum("Migrated the database" in log for log in logs) == 1
    with database.connect() as connection:
        command.check(alembic_config(connection))
        moves, entry = before.pop("alias_moves"), sa.Table("alias_history", sa.MetaData(), autoload_with=connection).c
        kept = sa.select(entry.alias, entry.version, entry.tree, entry.changed_at, entry.forced)
        assert sorted(connection.execute(kept.where(entry.change == "move"))) == sorted(moves) != []
        assert {name: rows_of(connection, old.tables[name]) for name in before} == before


def test_a_database_from_a_newer_version_is_refused(database):
    migrate(database)
    with database.connect() as connection:
        connection.exec_driver_sql(f"UPDATE {version_table(connection)} SET version_num = '9999'")

    with pytest.raises(NewerFormat, match="Upgrade Gainwood"):
        migrate(database)
