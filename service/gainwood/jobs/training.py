"""One training, seen from the worker: hand it to a child, and hold it to its limits."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from gainwood.errors import Crashed, DatabaseUnavailable, GainwoodError, NotEnoughMemory, NotReady, TimedOut
from gainwood.jobs import quota
from gainwood.jobs.children import Child, TaskContext
from gainwood.logs import log
from gainwood.settings import Settings
from gainwood.store import blobs, trainings
from gainwood.store.database import Database, Row

MOST_CRASHES = 3
_REPORT_SECONDS = 0.25
_ROWS_OF_A_TIMEOUT = 100_000_000


@dataclass(frozen=True)
class TrainingLimits:
    threads: int
    memory_bytes: int
    seconds: float

    @classmethod
    def of(cls, settings: Settings) -> "TrainingLimits":
        sharers = settings.concurrent_trainings
        return cls(
            settings.training_threads or max(1, quota.cpu_count() // sharers),
            settings.training_memory_bytes or quota.memory_bytes() * 3 // 4 // sharers,
            settings.training_timeout_seconds,
        )


class _Deleted(Exception):
    """The tree is gone, so its training has no point."""


def train(database: Database, child: Child, tree_id: str, limits: TrainingLimits) -> None:
    """Returns once the tree is ready, failed or deleted, however long the database is away. Safe to run twice."""
    crashes = 0
    while True:
        try:
            return _attempt(database, child, tree_id, limits, last=crashes + 1 >= MOST_CRASHES)
        except Crashed:
            crashes += 1
        except DatabaseUnavailable:
            child.pause(1)


def _attempt(database: Database, child: Child, tree_id: str, limits: TrainingLimits, *, last: bool) -> None:
    row = trainings.start(database, tree_id)
    if row is None:
        return
    n_rows = (row.summary.get("origin") or {}).get("row_count", 0)
    watch = _Watch(
        database, child, tree_id, replace(limits, seconds=limits.seconds * max(1, n_rows / _ROWS_OF_A_TIMEOUT))
    )
    try:
        child.run(_fit_and_publish, row, limits, watch=watch)
    except _Deleted:
        log("Stopped the training of a deleted tree", tree=tree_id)
    except GainwoodError as error:
        if isinstance(error, DatabaseUnavailable | NotReady) or (isinstance(error, Crashed) and not last):
            raise
        if trainings.fail(database, tree_id, error):
            log("A training failed", logging.WARNING, tree=tree_id, code=error.code)
    else:
        log("Trained a tree", tree=tree_id, seconds=round(time.monotonic() - watch.started, 3))
    blobs.discard(database, row.table_blob)


def _fit_and_publish(context: TaskContext, row: Row, limits: TrainingLimits) -> None:
    from gainwood.jobs.fitting import fit_and_publish  # Only children load the learner.

    fit_and_publish(context, row, limits.threads, limits.memory_bytes)


class _Watch:
    def __init__(self, database: Database, child: Child, tree_id: str, limits: TrainingLimits) -> None:
        self._database, self._child, self._tree_id, self._limits = database, child, tree_id, limits
        self.started = self._reported = time.monotonic()

    def __call__(self) -> None:
        limits, progress, now = self._limits, self._child.status.progress, time.monotonic()
        if now - self.started > limits.seconds and progress < 1:
            raise TimedOut(
                f"The training was stopped after {limits.seconds:g} seconds. Set max_depth or max_leaves, use "
                "fewer rows, or raise the setting training_timeout_seconds."
            )
        if self._child.grown_bytes() > limits.memory_bytes:
            raise NotEnoughMemory(
                f"The training was stopped when it took more than {limits.memory_bytes / 2**20:,.0f} MiB of memory. "
                "Set max_depth or max_leaves, use fewer rows, or raise the setting training_memory_bytes."
            )
        if now - self._reported >= _REPORT_SECONDS:
            with suppress(DatabaseUnavailable):
                if not trainings.report_progress(self._database, self._tree_id, progress):
                    raise _Deleted
            self._reported = time.monotonic()
