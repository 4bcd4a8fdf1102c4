"""Postgres as people really set it up."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.fixtures.make import VERSIONS, restore
from tests.support.postgres import free_port, run_sql
from tests.support.service import GAINWOOD, environment, expect, noise, refusal_to_start
from tests.support.shared import EXAMPLES

LOAN = EXAMPLES / "loan.csv"
# What Alembic makes for any application.
OTHERS_VERSION = """
    CREATE TABLE alembic_version (version_num VARCHAR(32) CONSTRAINT alembic_version_pkc PRIMARY KEY);
    INSERT INTO alembic_version VALUES ('0001')
"""


def name_of(url):
    return url.rpartition("/")[2]


def migrate(url):
    return subprocess.Popen([GAINWOOD, "migrate"], env=environment(database_url=url))


def check_concurrent_writes(service):
    def train(_):
        return service.train_loans()["id"]

    def move(tree_id):
        return expect(200, service.client.put("/aliases/busy", json={"tree": tree_id}))

    service.train_loans(alias="busy")
    with ThreadPoolExecutor(8) as threads:
        trees = list(threads.map(train, range(8)))
        assert [alias["tree"] for alias in threads.map(move, trees * 5)] == trees * 5
    assert service.predict("busy", LOAN)["tree"] in trees
    assert set(re.findall(r'"level":"(\w+)"', service.log)) == {"info"}, service.log


def new_database(postgres, isolation):
    url = postgres.new_database()
    run_sql(url, f"ALTER DATABASE {name_of(url)} SET default_transaction_isolation = '{isolation}'")
    return url


@pytest.mark.long
def test_writes_at_once_succeed_under_a_default_of_repeatable_read(postgres, start_service):
    check_concurrent_writes(start_service(database_url=new_database(postgres, "repeatable read")))


@pytest.mark.long
def test_behind_pgbouncer_and_under_serializable_all_works_and_nothing_stays_in_a_session(postgres, start_service):
    with postgres.pgbouncer() as port:
        url = new_database(postgres, "serializable").replace(f":{postgres.port}/", f":{port}/")
        rival = migrate(url)
        service = start_service(database_url=url)
        assert rival.wait() == 0

        dataset = service.store(noise(120_000))["id"]  # In two pieces.
        service.train(dataset=dataset, target="y", algorithm="id3", max_depth=1)
        expect(204, service.client.delete(f"/datasets/{dataset}"))
        check_concurrent_writes(service)
        assert expect(200, service.client.get("/trees/busy/drift"))["row_count"] == 15
        assert service.stop() == 0

        leftovers = """
            SELECT name FROM pg_settings WHERE source = 'session' AND name LIKE '%timeout'
            UNION ALL SELECT name FROM pg_prepared_statements
            UNION ALL SELECT pg_listening_channels()
            UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
        """
        assert [run_sql(url, leftovers) for _ in range(4)] == [[]] * 4


def test_another_alembic_application_keeps_its_revision(postgres):
    url = postgres.new_database()
    run_sql(url, OTHERS_VERSION)

    assert migrate(url).wait() == 0
    run_sql(url, "UPDATE alembic_version SET version_num = 'f00d' WHERE version_num = '0001'")
    assert migrate(url).wait() == 0

    assert run_sql(url, "SELECT version_num FROM alembic_version") == [("f00d",)]


def test_a_database_of_the_first_release_makes_way_for_another_alembic_application(postgres):
    url = postgres.new_database()
    restore(VERSIONS[0], url)

    assert migrate(url).wait() == 0
    run_sql(url, OTHERS_VERSION)

    assert migrate(url).wait() == 0
    assert run_sql(url, "SELECT count(*) FROM trees") == [(6,)]


def test_a_table_of_the_same_name_is_refused_with_a_way_out_that_works(postgres):
    url = postgres.new_database()
    run_sql(url, f"{OTHERS_VERSION}; CREATE TABLE datasets (theirs int)")

    assert "CREATE SCHEMA AUTHORIZATION" in refusal_to_start(database_url=url)

    run_sql(url, "CREATE SCHEMA AUTHORIZATION gainwood")
    assert migrate(url).wait() == 0
    assert run_sql(url, "SELECT theirs FROM public.datasets") == []


def test_of_a_list_of_hosts_the_one_that_takes_writes_is_used(postgres, own_postgres):
    name = name_of(postgres.new_database())
    run_sql(own_postgres.url("postgres"), f"CREATE DATABASE {name}")
    run_sql(own_postgres.url(name), f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    hosts = ",".join(f"127.0.0.1:{port}" for port in (free_port(), own_postgres.port, postgres.port))

    assert migrate(f"postgresql://gainwood@{hosts}/{name}").wait() == 0

    assert run_sql(postgres.url(name), "SELECT count(*) FROM trees") == [(0,)]


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_cannot_hold_all_text_gets_one_line(encoding, postgres):
    url = postgres.new_database(f"ENCODING '{encoding}' TEMPLATE template0")

    assert f"has the encoding {encoding}, and Gainwood needs UTF8" in refusal_to_start(database_url=url)


def test_a_role_without_create_gets_one_line_and_needs_none_once_the_tables_are_there(postgres):
    owners = postgres.new_database()
    role = name_of(owners)
    url = owners.replace("gainwood@", f"{role}@")
    run_sql(owners, f"CREATE ROLE {role} LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")

    assert "for schema public. To set up or upgrade the database, the role needs CREATE" in refusal_to_start(
        database_url=url
    )
    run_sql(owners, f"GRANT CREATE ON SCHEMA public TO {role}")
    assert f"for database {role}. To set up" in refusal_to_start(database_url=url)

    assert migrate(owners).wait() == 0
    run_sql(owners, f"REVOKE CREATE ON SCHEMA public FROM {role}; GRANT pg_read_all_data, pg_write_all_data TO {role}")
    assert migrate(url).wait() == 0
