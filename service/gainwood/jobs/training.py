"""One training, seen from the worker: hand it to a child, and hold it to its limits."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from gainwood.errors import Crashed, DatabaseUnavailable, GainwoodError, NotEnoughMemory, NotReady, TimedOut
from gainwood.jobs import quota
from gainwood.jobs.children import Child, Workplace
from gainwood.logs import log
from gainwood.settings import Settings
from gainwood.store import blobs, trainings
from gainwood.store.database import Database, Row

MOST_CRASHES = 3
_REPORT_SECONDS = 0.25


@dataclass(frozen=True)
class Allowance:
    threads: int
    memory_bytes: int
    seconds: float

    @classmethod
    def of(cls, settings: Settings) -> "Allowance":
        sharers = settings.concurrent_trainings
        return cls(
            settings.training_threads or max(1, quota.cpu_count() // sharers),
            settings.training_memory_bytes or quota.memory_bytes() * 3 // 4 // sharers,
            settings.training_timeout_seconds,
        )


class _Deleted(Exception):
    """The tree is gone, so its training has no point."""


def train(database: Database, child: Child, tree_id: str, allowance: Allowance) -> None:
    """Returns once the tree is ready, failed or deleted, however long the database is away. Safe to run twice."""
    crashes = 0
    while True:
        try:
            return _attempt(database, child, tree_id, allowance, last=crashes + 1 >= MOST_CRASHES)
        except Crashed:
            crashes += 1
        except DatabaseUnavailable:
            child.pause(1)


def _attempt(database: Database, child: Child, tree_id: str, allowance: Allowance, *, last: bool) -> None:
    row = trainings.start(database, tree_id)
    if row is None:
        return
    watch = _Watch(database, child, tree_id, allowance)
    try:
        child.run(_fit_and_publish, row, allowance, watch=watch)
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


def _fit_and_publish(workplace: Workplace, row: Row, allowance: Allowance) -> None:
    from gainwood.jobs.fitting import fit_and_publish  # Only children load the learner.

    fit_and_publish(workplace, row, allowance.threads, allowance.memory_bytes)


class _Watch:
    def __init__(self, database: Database, child: Child, tree_id: str, allowance: Allowance) -> None:
        self._database, self._child, self._tree_id, self._allowance = database, child, tree_id, allowance
        self.started = self._reported = time.monotonic()

    def __call__(self) -> None:
        allowance, progress, now = self._allowance, self._child.vitals.progress, time.monotonic()
        if now - self.started > allowance.seconds and progress < 1:
            raise TimedOut(
                f"The training was stopped after {allowance.seconds:g} seconds. Set max_depth or max_leaves, use "
                "fewer rows, or raise the setting training_timeout_seconds."
            )
        if self._child.grown_bytes() > allowance.memory_bytes:
            raise NotEnoughMemory(
                f"The training was stopped when it took more than {allowance.memory_bytes / 2**20:,.0f} MiB of memory. "
                "Set max_depth or max_leaves, use fewer rows, or raise the setting training_memory_bytes."
            )
        if now - self._reported >= _REPORT_SECONDS:
            with suppress(DatabaseUnavailable):
                if not trainings.report_progress(self._database, self._tree_id, progress):
                    raise _Deleted
            self._reported = time.monotonic()
