"""The programs that run the exports."""

import shutil

import psycopg
import pytest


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


@pytest.fixture(scope="session")
def jpmml_backend():
    if not shutil.which("java"):
        pytest.skip("needs Java")
    from jpmml_evaluator.py4j import Py4JBackend

    backend = Py4JBackend()
    with backend.gateway.java_process as java:
        yield backend
        Py4JBackend.destroyGateway()
        java.kill()
