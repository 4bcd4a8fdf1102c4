"""Accepting a training: its row and its place in a queue are committed together, or not at all."""

from functools import cache
from typing import Any

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from dbos._migration import ensure_dbos_schema, run_dbos_migrations, should_migrate

from gainwood.jobs.quota import require_memory
from gainwood.jobs.sizing import needs_shards
from gainwood.learn.plan import Plan
from gainwood.settings import Settings
from gainwood.store import aliases, blobs, datasets, migrate, resources, trainings, workers
from gainwood.store.database import Database, Row, postgres
from gainwood.store.schema import trees

# Stored with every job. Changing one strands the jobs that an upgrade finds waiting.
APPLICATION = "gainwood"
APPLICATION_VERSION = "1"
WORKFLOW = "train"
_SCHEMA = "dbos"

# Each lane has its own queue and its own processes, and takes tables of up to this many cells.
LANES = {"small": 50_000, "medium": 2_000_000, "large": float("inf")}


def prepare_database(database: Database) -> None:
    with postgres.explaining_refusals(), database.translating_outages():
        migrate.migrate(database)
        if database.is_sqlite:
            DBOS.migrate(database.url)
        elif should_migrate(database.engine, _SCHEMA, use_listen_notify=True):
            # The steps of DBOS.migrate, whose own connections keep a lock and prepared statements in their sessions.
            with database.connect() as connection:
                postgres.take_migration_lock(connection)
                ensure_dbos_schema(database.engine, _SCHEMA)
                run_dbos_migrations(database.engine, _SCHEMA, use_listen_notify=True)


def lane_for(n_cells: int) -> str:
    return next(lane for lane, most_cells in LANES.items() if n_cells <= most_cells)


def require_capable_worker(database: Database, settings: Settings, needed: int) -> None:
    """With no worker alive the training waits, and the worker that comes checks for itself."""
    if budgets := [worker.training_memory_bytes for worker in workers.living(database, settings.lease_seconds)]:
        require_memory(needed, max(budgets))


def require_trainable(database: Database, settings: Settings, plan: Plan, n_rows: int) -> None:
    """By some worker, in memory or a shard at a time."""
    if budgets := [worker.training_memory_bytes for worker in workers.living(database, settings.lease_seconds)]:
        needs_shards(plan, n_rows, max(budgets))


def submit(
    database: Database, settings: Settings, retry: resources.Retry | None, expected: aliases.Expectation, **values: Any
) -> Row:
    """`values` are those of the tree's row. They name a `lane`, and a `dataset` or a `table_blob`."""
    with database.exclusive() as connection:
        if earlier := resources.created_before(connection, trees, retry):
            return earlier
        aliases.require_as_expected(connection, values.get("alias"), expected)
        trainings.require_room(connection, settings.max_queued_trainings)
        if "dataset" in values:
            datasets.find(connection, values["dataset"])
        else:
            blobs.require_whole(connection, values["table_blob"])
        row = resources.insert(connection, trees, retry, id=resources.new_id("tr"), status="queued", **values)
        options = EnqueueOptions(
            workflow_name=WORKFLOW, queue_name=row.lane, workflow_id=row.id, app_version=APPLICATION_VERSION
        )
        dbos_client(database).enqueue_in_transaction(connection, options, row.id)
    return row


def hand_back(database: Database, worker_id: str) -> None:
    """Queue a stopping worker's trainings again. Unlike a takeover, this does not count against them."""
    client = dbos_client(database)
    with database.translating_outages():
        for job in client.list_workflows(status="PENDING", executor_id=worker_id, load_input=False, load_output=False):
            trainings.requeue(database, job.workflow_id)
            client.resume_workflow(job.workflow_id, queue_name=job.queue_name)


@cache
def dbos_client(database: Database) -> DBOSClient:
    return DBOSClient(
        system_database_engine=database.engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
        retry_connection_errors=False,
        lazy=True,
    )
