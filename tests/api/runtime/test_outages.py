"""While the database is away, loaded trees answer, writes get 503, and afterwards all goes on by itself."""

import resource

import pytest

from tests.support.service import children_of, eventually, expect, noise, problem
from tests.support.shared import EXAMPLES

LOAN = EXAMPLES / "loan.csv"


def check_service_during_outage(service, tree_id):
    assert service.predict("steady", LOAN)["tree"] == tree_id
    expect(200, service.client.get("/ready"))
    for reply in (service.send("/datasets", LOAN), service.client.delete("/aliases/steady")):
        problem(503, "database_unavailable", reply)
        assert "Retry-After" in reply.headers
    assert service.predict("steady", LOAN)["tree"] == tree_id


@pytest.mark.long
def test_postgres_crashes_in_the_middle_of_a_training(own_postgres, start_service):
    service = start_service(database_url=own_postgres.new_database(), lease_seconds=2)
    tree_id = service.train_loans(alias="steady")["id"]
    service.predict("steady", LOAN)
    (child,) = children_of(service.member("worker"))
    child.suspend()
    caught = expect(202, service.send("/trees", LOAN, target="类别", algorithm="id3", wait=0))["id"]
    eventually(lambda: service.tree(caught)["status"] == "training")

    own_postgres.stop()
    child.resume()
    check_service_during_outage(service, tree_id)
    large = LOAN.read_bytes() + LOAN.read_bytes().partition(b"\n")[2] * 200  # For a child that has never seen the tree.
    assert len(service.predict("steady", large)["predictions"]) == 15 * 201
    problem(503, "database_unavailable", service.client.get("/trees/steady/drift"))
    assert "gainwood_database_up 0" in service.client.get("/metrics").text
    own_postgres.start()

    assert service.tree(caught, wait=120)["status"] == "ready"
    assert expect(200, service.client.get("/trees/steady/drift"))["row_count"] == 15 * (3 + 201)
    assert service.predict("steady", LOAN)["tree"] != service.train_loans(alias="steady")["id"]
    assert service.predict("steady", LOAN)["tree"] != tree_id


@pytest.mark.long
def test_a_process_that_starts_during_an_outage_is_not_ready_until_it_can_answer(own_postgres, start_service):
    service = start_service(database_url=own_postgres.new_database())
    tree_id = service.train_loans(alias="steady")["id"]
    service.client.headers["Connection"] = "close"
    service.predict("steady", LOAN)
    own_postgres.stop()

    service.member("api-0").kill()
    eventually(lambda: service.log_lines("A process ended and is started again"))

    problem(503, "database_unavailable", service.send("/predict", LOAN, tree="steady"))  # It has loaded its kernels.
    problem(503, "not_ready", service.client.get("/ready"))
    expect(503, service.client.get("/v2/health/ready"))
    expect(200, service.client.get("/health"))
    own_postgres.start()
    eventually(lambda: service.client.get("/ready").is_success)
    assert service.predict("steady", LOAN)["tree"] == tree_id


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_the_disk_under_sqlite_takes_no_more_writes(start_service):
    service = start_service(lease_seconds=2)
    tree_id = service.train_loans(alias="steady")["id"]
    service.predict("steady", LOAN)

    def limit_files(n_bytes):
        for process in service.process.children(recursive=True):
            process.rlimit(resource.RLIMIT_FSIZE, (n_bytes, resource.RLIM_INFINITY))

    limit_files(0)
    check_service_during_outage(service, tree_id)
    problem(503, "disk_full", service.send("/datasets", noise(40_000)))
    limit_files(resource.RLIM_INFINITY)

    assert service.train_loans(alias="steady")["alias_status"] == "moved"
