"""Fixtures that start real databases and real services."""

import itertools
from contextlib import ExitStack

import pytest

from tests.support.postgres import Postgres
from tests.support.service import Process, Service

DATABASES = ["sqlite", "postgres"]


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture
def own_postgres():
    """One that the test may stop."""
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """A service on SQLite that all tests share, so each must choose aliases of its own."""
    yield from _shared_service(tmp_path_factory, None)


@pytest.fixture(scope="session")
def postgres_service(tmp_path_factory, postgres):
    yield from _shared_service(tmp_path_factory, postgres.new_database())


@pytest.fixture(params=DATABASES)
def each_service(request):
    """The shared service on SQLite, and then one on Postgres."""
    return request.getfixturevalue("service" if request.param == "sqlite" else "postgres_service")


@pytest.fixture(params=DATABASES)
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/gainwood.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def start_service(tmp_path):
    """`start_service(max_cells=10)` gives a ready service of the test's own. `wait=False` only launches it."""
    yield from _starter(Service, tmp_path)


@pytest.fixture
def start_worker(tmp_path):
    yield from _starter(Process, tmp_path)


def _shared_service(tmp_path_factory, database_url):
    directory, sources = tmp_path_factory.mktemp("service"), tmp_path_factory.mktemp("sources")
    service = Service(directory, database_url=database_url, sources=sources, log_level="debug").launch()
    try:
        service.wait_until_ready()
        yield service
    finally:
        service.stop()


def _starter(kind, tmp_path):
    numbers = itertools.count()
    with ExitStack() as stack:

        def start(*, wait=True, **settings):
            process = kind(tmp_path / f"{kind.command}-{next(numbers)}", **settings).launch()
            stack.callback(process.kill)
            if wait:
                process.wait_until_ready()
            return process

        yield start
