"""A worker takes trainings from the queues and runs each in a child process, until it is told to stop."""

import logging
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer

from gainwood.errors import DatabaseUnavailable, GainwoodError
from gainwood.jobs.children import Children
from gainwood.jobs.queue import APPLICATION, APPLICATION_VERSION, LANES, WORKFLOW, dbos_client, hand_back
from gainwood.jobs.scratch import remove_abandoned
from gainwood.jobs.sweep import Sweeper
from gainwood.jobs.training import TrainingLimits, train
from gainwood.logs import log
from gainwood.settings import Settings
from gainwood.store import trainings, workers
from gainwood.store.database import Database

MOST_TAKEOVERS = 5  # Of one job. It may be the job that brings its workers down.
_LOOK_SECONDS = 0.02  # One cheap query, in place of DBOS's own slower and dearer polling.
_IDLE_AFTER_SECONDS, _IDLE_LOOK_SECONDS = 5.0, 0.08
_BEATS_PER_LEASE = 5
_MOST_SWEEP_SECONDS = 2.0
_DBOS_CONNECTIONS = 5
_MOST_SHARE_KEPT = 1 / 16  # Of its memory, by a child after a training. The next training would have that much less.


class Worker:
    def __init__(self, settings: Settings, worker_id: str, report_health: Callable[[], None]) -> None:
        """`report_health` is called once the worker is ready, and then after each sweep that reached the database."""
        self._settings, self._id, self._report_health = settings, worker_id, report_health
        self._database = Database(settings.database)
        self._limits = TrainingLimits.of(settings)
        preload = ["distributed"] * bool(settings.cluster) + ["gainwood.jobs.preload"]
        count, kept = len(LANES) * settings.concurrent_trainings, int(_MOST_SHARE_KEPT * self._limits.memory_bytes)
        self._children = Children(count, settings, *preload, most_bytes_kept=kept)
        self._sweeper = Sweeper(self._database, worker_id, settings.lease_seconds)
        self._running: dict[str, None] = {}
        self._stopping = threading.Event()
        self._idle_from = 0.0

    def run(self, on_ready: Callable[[], None] = lambda: None, on_outage: Callable[[], None] = lambda: None) -> None:
        """Returns after SIGTERM or SIGINT. Unfinished trainings go back to their queues.

        `on_outage` is called while the start waits for nothing but a database that takes writes.
        """
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signal_number, self._interrupt)
        try:
            self._start(on_outage)
            self._report_health()
            on_ready()
            self._repeat(self._wake_queues, _LOOK_SECONDS)
        except KeyboardInterrupt:
            log("The worker is stopping", worker=self._id)
        finally:
            self._stop()

    def _interrupt(self, *_: object) -> None:
        if not self._stopping.is_set():
            self._stopping.set()
            raise KeyboardInterrupt

    def _start(self, on_outage: Callable[[], None]) -> None:
        self._children.start()
        while True:
            with suppress(DatabaseUnavailable):
                self._beat()
                break
            on_outage()
            time.sleep(0.5)
        beat_seconds = self._settings.lease_seconds / _BEATS_PER_LEASE
        threading.Thread(target=self._repeat, args=(self._beat, beat_seconds), daemon=True).start()

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=MOST_TAKEOVERS)
        def run_training(tree_id: str) -> None:
            self._running[tree_id] = None
            try:
                with self._children.borrow() as child:
                    train(self._database, child, tree_id, self._limits)
            finally:
                self._running.pop(tree_id, None)

        for lane in LANES:  # Before the launch, or DBOS takes a second to notice them.
            dbos_client(self._database).register_queue(lane, worker_concurrency=self._settings.concurrent_trainings)
        DBOS(config=self._config())
        DBOS.launch()
        sweep_seconds = min(beat_seconds, _MOST_SWEEP_SECONDS)
        threading.Thread(target=self._repeat, args=(self._sweep, sweep_seconds), daemon=True).start()

    def _config(self) -> DBOSConfig:
        database = self._database
        return DBOSConfig(
            name=APPLICATION,
            application_version=APPLICATION_VERSION,
            executor_id=self._id,
            system_database_url=database.url,
            sys_db_pool_size=_DBOS_CONNECTIONS,
            system_database_engine=None if database.is_sqlite else Database(database.url, _DBOS_CONNECTIONS).engine,
            use_listen_notify=False,  # It needs a session of its own, and only serves messages between workflows.
            serializer=DBOSPortableJSONSerializer(),
            run_migrations=False,
            log_level="ERROR",
        )

    def _stop(self) -> None:
        """DBOS goes first. Were it still there when a training breaks off, it would record the job as failed."""
        self._stopping.set()
        DBOS.destroy()
        logging.getLogger("dbos").disabled = True  # It would report each such training as an error.
        self._children.stop()
        remove_abandoned(self._settings.scratch)
        with suppress(DatabaseUnavailable):
            hand_back(self._database, self._id)
            workers.remove(self._database, self._id)

    def _repeat(self, step: Callable[[], None], seconds: float) -> None:
        while not self._stopping.wait(seconds):
            try:
                step()
            except Exception as error:
                self._sweeper.forget()
                if not isinstance(error, GainwoodError) and not self._stopping.is_set():
                    log("A worker's periodic task failed", logging.WARNING, error)
                self._stopping.wait(0.25)

    def _beat(self) -> None:
        workers.beat(self._database, self._id, self._limits.memory_bytes)

    def _sweep(self) -> None:
        remove_abandoned(self._settings.scratch)
        self._sweeper.sweep(self._running)
        with suppress(OSError):  # A full disk is no reason to distrust what the sweep has seen.
            self._report_health()

    def _wake_queues(self) -> None:
        for lane in (lanes := trainings.waiting_lanes(self._database)):
            DBOS.wake_queue(lane)
        if lanes or self._running:
            self._idle_from = time.monotonic() + _IDLE_AFTER_SECONDS
        elif time.monotonic() > self._idle_from:
            self._stopping.wait(_IDLE_LOOK_SECONDS)
