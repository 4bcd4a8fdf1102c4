"""Nothing accepted is lost. A training is made to hang by suspending the child that will get it."""

import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import sqlalchemy as sa

from gainwood.jobs.training import MOST_CRASHES
from gainwood.jobs.worker import MOST_TAKEOVERS
from gainwood.store.schema import pieces, trees
from tests.support.service import children_of, database_of, eventually, expect, is_running, noise, problem
from tests.support.shared import EXAMPLES

LOANS = {"table": EXAMPLES / "loan.csv", "target": "类别", "algorithm": "id3"}
ENDLESS = {"target": "y", "algorithm": "cart", "pruning": "cost_complexity"}


def start_training(service, table, **options):
    tree_id = expect(202, service.send("/trees", table, wait=0, **options))["id"]
    eventually(lambda: service.tree(tree_id)["status"] == "training")
    return tree_id


@contextlib.contextmanager
def hung_training(service, worker, **options):
    (child,) = children_of(worker)
    child.suspend()
    try:
        yield start_training(service, **LOANS, **options), child
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()


def jobs_table(connection):
    return "workflow_status" if connection.dialect.name == "sqlite" else "dbos.workflow_status"


def change_job(service, tree_id, change):
    with database_of(service) as connection:
        connection.exec_driver_sql(f"UPDATE {jobs_table(connection)} SET {change} WHERE workflow_uuid = '{tree_id}'")


def ended_trainings(service):
    lines = service.client.get("/metrics").text.splitlines()
    return sum(float(line.split()[1]) for line in lines if line.startswith("gainwood_training_seconds_count"))


@pytest.mark.long("postgres")
def test_a_training_ends_ready_and_once_whichever_process_is_killed(start_service, database_url):
    service = start_service(database_url=database_url, lease_seconds=600)  # No recovery may wait for the lease.

    with hung_training(service, service.member("worker")) as (tree_id, child):
        child.kill()
    assert service.tree(tree_id, wait=60)["status"] == "ready"

    with hung_training(service, service.member("worker")) as (tree_id, _):
        service.member("worker").kill()
    assert service.tree(tree_id, wait=60)["status"] == "ready"

    with hung_training(service, service.member("worker"), alias="survivor") as (tree_id, child):
        queued_id = expect(202, service.send("/trees", wait=0, **LOANS))["id"]
        family = [process for process in service.process.children(recursive=True) if process != child]
        service.process.kill()
    eventually(lambda: not any(map(is_running, family)))
    service.kill()
    service.start()
    assert [service.tree(each, wait=60)["status"] for each in (tree_id, queued_id)] == ["ready", "ready"]
    assert service.predict("survivor", EXAMPLES / "loan.csv")["tree"] == tree_id

    with hung_training(service, service.member("worker")) as (tree_id, _):
        change_job(service, tree_id, f"recovery_attempts = {MOST_TAKEOVERS + 1}")
        service.member("worker").kill()
    assert service.tree(tree_id, wait=60)["error"]["code"] == "crashed"

    assert ended_trainings(service) == 5
    with database_of(service) as connection:  # Only the four trees are left: no table, and no second copy.
        eventually(lambda: connection.scalar(sa.select(sa.func.count()).select_from(pieces)) == 4)
        eventually(lambda: connection.exec_driver_sql(f"SELECT count(*) FROM {jobs_table(connection)}").scalar() == 0)


@pytest.mark.long
def test_workers_share_a_database_and_take_over_from_one_that_never_returns(start_service, start_worker, database_url):
    shared = {"database_url": database_url, "lease_seconds": 2}
    first = start_worker(**shared, wait=False)
    service = start_service(**shared, worker=False, max_queued_trainings=2)
    first.wait_until_ready()

    with hung_training(service, first.process, alias="late") as (slow_id, _):
        queued_id = expect(202, service.send("/trees", wait=0, alias="late", **LOANS))["id"]
        refusal = service.send("/trees", wait=0, **LOANS)
        problem(429, "queue_full", refusal)
        assert int(refusal.headers["Retry-After"]) > 0
        problem(409, "tree_not_ready", service.send("/predict", [{}], tree=queued_id))

        # As if the first worker had claimed it, and then lost the database before it could begin.
        change_job(service, queued_id, "status = 'PENDING', executor_id = (SELECT id FROM workers)")
        second = start_worker(**shared)
        assert service.tree(queued_id, wait=60)["alias_status"] == "moved"
        assert service.tree(slow_id)["status"] == "training"  # Its worker still beats.
        first.process.kill()

    slow = service.tree(slow_id, wait=60)
    assert (slow["status"], slow["alias_status"]) == ("ready", "superseded")
    assert service.tree("late")["id"] == queued_id
    assert second.stop() == 0
    assert "gainwood_workers 0" in service.client.get("/metrics").text


@pytest.mark.long
def test_a_long_training_holds_up_nothing_and_can_be_stopped(start_service, database_url):
    service = start_service(database_url=database_url, training_threads=1)
    worker, dataset = service.member("worker"), service.store(noise(500_000))["id"]

    tree_id = start_training(service, None, dataset=dataset, **ENDLESS)
    child = eventually(lambda: next((each for each in children_of(worker) if each.cpu_times().user > 0.3), None))
    problem(409, "dataset_in_use", service.client.delete(f"/datasets/{dataset}"))
    service.train_loans()
    assert 0 < eventually(lambda: service.tree(tree_id)["progress"]) < 1
    expect(204, service.client.delete(f"/trees/{tree_id}"))
    eventually(lambda: not is_running(child))
    assert eventually(lambda: service.log_lines("Stopped the training of a deleted tree"))

    # A job that kills its child every time is given up, and no other suffers.
    tree_id, killed = start_training(service, None, dataset=dataset, **ENDLESS), set()
    while service.tree(tree_id)["status"] == "training":
        for child in children_of(worker):
            with contextlib.suppress(psutil.NoSuchProcess):
                if child.cpu_times().user > 0.3 and child not in killed:
                    child.kill()
                    killed.add(child)
        service.tree(tree_id, wait=0.05)
    assert service.tree(tree_id)["error"]["code"] == "crashed"
    assert len(killed) >= MOST_CRASHES
    problem(409, "tree_failed", service.send("/predict", [{}], tree=tree_id))
    service.train_loans()

    # SIGTERM answers those who wait, leaves no process, and loses no job.
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(service.send, "/trees", None, dataset=dataset, wait=600, **ENDLESS)
        eventually(lambda: service.client.get("/trees").json()["items"][0]["status"] == "training")
        # However many stops it has been through, one more does not count against it.
        tree_id = service.client.get("/trees").json()["items"][0]["id"]
        change_job(service, tree_id, f"recovery_attempts = {MOST_TAKEOVERS + 1}")
        service.process.send_signal(signal.SIGTERM)
        assert expect(202, waiting.result())["id"] == tree_id
    assert service.stop() == 0
    with database_of(service) as connection:
        assert connection.scalar(sa.select(trees.c.status).where(trees.c.id == tree_id)) == "queued"
        # So that it ends soon.
        short = {"target": "y", "algorithm": "cart", "pruning": "none", "max_depth": 1}
        connection.execute(trees.update().where(trees.c.id == tree_id).values(options=short))
    assert service.start().tree(tree_id, wait=60)["status"] == "ready"


@pytest.mark.long
def test_a_training_is_held_to_its_time_and_its_memory(start_service, database_url):
    limits = {"training_timeout_seconds": 5, "training_memory_bytes": 40 * 2**20, "max_nodes": 10**8}
    service = start_service(database_url=database_url, **limits)

    with hung_training(service, service.member("worker"), alias="never") as (tree_id, _):
        too_large = service.send("/trees", noise(400_000), target="y", algorithm="c4.5")  # It is not grown in shards.
        refusal = problem(422, "not_enough_memory", too_large)
        assert refusal["needed_bytes"] > 400_000 * 6 * 8
        assert len(service.client.get("/trees").json()["items"]) == 1

        # The table fits, but a tree with 1,000 counts in each of its 20,000 nodes does not.
        rows = [{"x": row * 7919 % 100_003, "y": f"class {row % 1_000}"} for row in range(10_000)]
        padded = [row | dict.fromkeys("abcd", 0) for row in rows]  # Into another lane than the hung one.
        reply = service.send("/trees", padded, target="y", algorithm="id3", wait=60)
        failure = problem(422, "not_enough_memory", reply)
        assert service.tree(failure["tree"])["status"] == "failed"

        hung = service.tree(tree_id, wait=60)
    assert (hung["status"], hung["error"]["code"], hung["alias_status"]) == ("failed", "timed_out", "refused")
    service.train_loans()
