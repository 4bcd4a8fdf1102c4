"""What every worker does for all: take over the jobs of the dead, and settle those that ended without a result."""

import logging
import time
from collections.abc import Collection
from datetime import datetime

from dbos import DBOS, WorkflowStatus

from gainwood.errors import Crashed
from gainwood.logs import log
from gainwood.store import blobs, trainings, workers
from gainwood.store.database import Database

_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_MOST_AT_ONCE = 500
_BLOB_SWEEP_SECONDS = 600


class Sweeper:
    def __init__(self, database: Database, worker_id: str, lease_seconds: float) -> None:
        self._database, self._worker_id, self._lease_seconds = database, worker_id, lease_seconds
        self._unchanged_since: dict[tuple[str, datetime | None], float] = {}
        self._blobs_due = 0.0

    def forget(self) -> None:
        """After an outage nobody could beat, so everybody gets a full lease again."""
        self._unchanged_since = {}

    def sweep(self, running: Collection[str]) -> None:
        """`running` has the ids of the trees that this worker is training."""
        self._take_over(running)
        self._settle_ended()
        if time.monotonic() >= self._blobs_due:
            self._blobs_due = time.monotonic() + _BLOB_SWEEP_SECONDS
            blobs.sweep(self._database)

    def _take_over(self, running: Collection[str]) -> None:
        """A worker is dead when its beat has not changed for a lease on our own clock, whatever its clock says."""
        started = _workflows(["PENDING"])  # Before the beats: a worker beats before it takes its first job.
        beats = workers.last_beats(self._database)
        # A failed write can leave a job marked as ours that we are not running.
        dropped = {job.workflow_id: job for job in started if job.executor_id == self._worker_id}
        signs = [*beats.items(), *((job_id, None) for job_id in dropped if job_id not in running)]
        now = time.monotonic()
        self._unchanged_since = {sign: self._unchanged_since.get(sign, now) for sign in signs}
        overdue = {name for (name, _), since in self._unchanged_since.items() if now - since > self._lease_seconds}

        for job_id in overdue & dropped.keys():
            DBOS.resume_workflow(job_id, queue_name=dropped[job_id].queue_name)
        for worker_id in overdue & beats.keys():
            workers.remove(self._database, worker_id)
        living = (beats.keys() - overdue) | {self._worker_id}
        for worker_id in {job.executor_id for job in started if job.executor_id} - living:
            if taken := DBOS.recover_workflows([worker_id]):
                log("Queued the trainings of a lost worker again", logging.WARNING, worker=worker_id, count=len(taken))

    def _settle_ended(self) -> None:
        """When DBOS gives up on a job, none of our code runs."""
        ended = _workflows(_ENDED)
        for job in ended:
            if job.status != "SUCCESS":
                error = Crashed("The training was interrupted too often, perhaps for lack of memory. Try again.")
                if trainings.fail(self._database, job.workflow_id, error):
                    log("Gave up on a training", logging.ERROR, tree=job.workflow_id)
        if ended:
            DBOS.delete_workflows([job.workflow_id for job in ended])


def _workflows(statuses: list[str]) -> list[WorkflowStatus]:
    return DBOS.list_workflows(status=statuses, limit=_MOST_AT_ONCE, load_input=False, load_output=False)
