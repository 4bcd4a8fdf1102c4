import pytest

from gainwood.settings import Settings
from gainwood.store.database import Database
from gainwood.store.migrate import migrate


@pytest.fixture
def database(database_url):
    database = Database(Settings(database_url=database_url).database)
    migrate(database)
    yield database
    database.engine.dispose()
