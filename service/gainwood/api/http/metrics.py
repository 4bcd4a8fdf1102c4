"""Prometheus metrics. Those of requests are summed over a service's processes; those of trainings come from the
database, and are the same on every replica."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from gainwood.errors import DatabaseUnavailable
from gainwood.store import counters, trainings, workers
from gainwood.store.database import Database

_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)


class Metrics(Collector):
    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database, self._lease_seconds = database, lease_seconds
        self._own = own = prometheus.CollectorRegistry()
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        requests = prometheus.Counter("gainwood_requests", "Requests.", ["method", "route", "status"], registry=own)
        durations = prometheus.Histogram(
            "gainwood_request_seconds",
            "Time from request to reply.",
            ["method", "route"],
            buckets=_BUCKETS,
            registry=own,
        )
        self._series = cache(lambda *labels: (requests.labels(*labels), durations.labels(*labels[:2])))
        self.predicted_rows = prometheus.Counter("gainwood_predicted_rows", "Rows that got an answer.", registry=own)

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        requests, durations = self._series(method, route, status)
        requests.inc()
        durations.observe(seconds)

    def collect(self) -> Iterable[Metric]:
        several = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        yield from (MultiProcessCollector(None) if several else self._own).collect()  # type: ignore[no-untyped-call]
        shared = []
        with suppress(DatabaseUnavailable):
            shared = self._from_database()
        yield GaugeMetricFamily("gainwood_database_up", "1 if the database answers.", bool(shared))
        yield from shared

    def _from_database(self) -> list[Metric]:
        unfinished, totals = trainings.count_unfinished(self._database), counters.read_all(self._database)
        seconds = SummaryMetricFamily("gainwood_training_seconds", "Trainings that have ended.", labels=["status"])
        for status in ("ready", "failed"):
            count = int(totals.get(f"trainings_{status}", 0))
            seconds.add_metric([status], count, totals.get(f"training_seconds_{status}", 0.0))
        living = workers.living(self._database, self._lease_seconds)
        return [
            GaugeMetricFamily("gainwood_queue_depth", "Trainings that wait for a worker.", unfinished["queued"]),
            GaugeMetricFamily("gainwood_trainings_running", "Trainings that have started.", unfinished["training"]),
            GaugeMetricFamily("gainwood_workers", "Workers that have beaten within a lease.", len(living)),
            seconds,
        ]
