import shutil
from functools import partial

import psycopg
import pytest

from tests.export import consumers


@pytest.fixture(scope="session")
def postgres_connection(postgres):
    with psycopg.connect(postgres.new_database(), autocommit=True) as connection:
        yield connection


@pytest.fixture(scope="session")
def pypmml_model():
    if not shutil.which("java"):
        pytest.skip("needs Java")
    from pypmml import Model

    yield Model
    Model.close()


@pytest.fixture(params=["python", "sqlite", "postgres", "pmml", "onnx"])
def run(request):
    """`run(tree, rows)` through each executable format's real consumer."""
    function = getattr(consumers, f"run_{request.param}")
    needs = {"postgres": "postgres_connection", "pmml": "pypmml_model"}.get(request.param)
    return partial(function, request.getfixturevalue(needs)) if needs else function
