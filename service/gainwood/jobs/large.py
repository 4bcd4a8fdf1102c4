"""A training whose table does not fit in memory: where its shards come from, and what runs its tasks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gainwood.jobs import cluster
from gainwood.jobs.scratch import scratch_folder
from gainwood.learn.options import TrainingOptions
from gainwood.learn.select.method import Progress
from gainwood.learn.sharded.fit import fit_sharded
from gainwood.learn.sharded.runners import DaskRunner, LocalRunner
from gainwood.settings import Settings
from gainwood.store import blobs
from gainwood.store.database import Database
from gainwood.tables.shards import ShardedTable
from gainwood.tables.sources.root import Root
from gainwood.tables.sources.source import Source, left_by_threads, threads_within, working_bytes
from gainwood.tables.sources.spilled import sharded_file
from gainwood.tree.model import Tree


@dataclass(frozen=True)
class LargeTraining:
    settings: Settings
    options: TrainingOptions
    threads: int
    memory_bytes: int
    progress: Progress

    @classmethod
    def within(
        cls, settings: Settings, options: TrainingOptions, threads: int, limit_bytes: int, progress: Progress
    ) -> "LargeTraining":
        memory_bytes = working_bytes(limit_bytes)
        threads = threads_within(memory_bytes, threads)
        return cls(settings, options, threads, left_by_threads(memory_bytes, threads), progress)

    def of_source(self, source: Source, root: Root) -> Tree:
        source.require_unchanged(root)
        if self.settings.cluster:
            with (
                cluster.connected(self.settings, root, source.listing.files[0]) as client,
                DaskRunner(client, own_bytes=self.memory_bytes) as runner,
            ):
                tree = self._fit(source.sharded_among(root, runner.task_bytes, runner.n_slots), runner)
        else:
            with scratch_folder(self.settings.scratch) as scratch:
                tree = self._fit_here(source.sharded(root, self.memory_bytes, self.threads), scratch)
        source.require_unchanged(root)  # The learner may have worked from copies since its first pass.
        return tree

    def of_blob(self, database: Database, blob: str, n_rows: int) -> Tree:
        """Never on the cluster, whose workers do not reach the database."""
        with scratch_folder(self.settings.scratch) as scratch:
            with (copy := scratch / "table").open("wb") as file:
                file.writelines(blobs.read_pieces(database, blob))
            return self._fit_here(sharded_file(copy, n_rows, self.memory_bytes, self.threads), scratch)

    def _fit_here(self, table: ShardedTable, scratch: Path) -> Tree:
        with LocalRunner(scratch, self.threads, self.memory_bytes) as runner:
            return self._fit(table, runner)

    def _fit(self, table: ShardedTable, runner: Any) -> Tree:
        limits = {"max_nodes": self.settings.max_nodes, "max_classes": self.settings.max_classes}
        return fit_sharded(table, self.options, runner=runner, progress=self.progress, **limits)
