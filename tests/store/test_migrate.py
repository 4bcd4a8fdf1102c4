import subprocess

import pytest
from alembic import command
from alembic.script import ScriptDirectory

from gainwood.errors import NewerFormat
from gainwood.settings import Settings
from gainwood.store.database import Database
from gainwood.store.migrate import alembic_config, migrate
from gainwood.store.schema import REVISION
from tests.support.service import GAINWOOD, environment


@pytest.fixture
def database(database_url):
    database = Database(Settings(database_url=database_url).database)
    yield database
    database.engine.dispose()


def test_replicas_that_start_together_make_the_schema_that_the_code_declares(database_url, database):
    replicas = [
        subprocess.Popen([GAINWOOD, "migrate"], env=environment(database_url=database_url), stderr=subprocess.PIPE)
        for _ in range(3)
    ]
    logs = [replica.communicate()[1].decode() for replica in replicas]

    assert [replica.returncode for replica in replicas] == [0, 0, 0], logs
    assert sum("Migrated the database" in log for log in logs) == 1
    with database.connect() as connection:
        config = alembic_config(connection)
        command.check(config)  # Raises if a migration is missing.
        assert ScriptDirectory.from_config(config).get_current_head() == REVISION


def test_a_database_from_a_newer_version_is_refused(database):
    migrate(database)
    with database.connect() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(NewerFormat, match="Upgrade Gainwood"):
        migrate(database)
