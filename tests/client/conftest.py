import pytest

from gainwood.client import Client


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url, key="") as client:
        yield client
