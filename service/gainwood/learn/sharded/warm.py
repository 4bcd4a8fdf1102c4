"""Compiles the kernels for shards too. In a training, the compiler's memory would count against the limit."""

import tempfile
from pathlib import Path

import numpy as np

from gainwood.learn import warm
from gainwood.learn.options import TrainingOptions
from gainwood.learn.sharded.fit import fit_sharded
from gainwood.learn.sharded.runners import LocalRunner
from gainwood.tables.shards import ShardedTable
from gainwood.tables.spec import Column
from gainwood.tables.table import Table, profiled

_MEMORY_BYTES = 40_000  # So little that cells are cut finer, and only a small node is grown in memory.


def compile_kernels() -> None:
    """Its thread has ended when it returns, so the process can still be forked."""
    warm.compile_kernels()
    rows = np.arange(20_000)
    specs = [Column("x", "numeric"), Column("kind", "categorical", ("a", "b")), Column("y", "numeric")]
    cells = [rows * 0.5, rows % 2, (rows < 100) * 100.0 + rows % 2]
    table = Table.of([profiled(*pair) for pair in zip(specs, cells, strict=True)], cells, len(rows))
    with tempfile.TemporaryDirectory() as scratch, LocalRunner(Path(scratch), 1, _MEMORY_BYTES) as runner:
        for task in ("regression", "classification"):  # Their sums have different types.
            options = TrainingOptions(target="y", task=task, algorithm="cart", pruning="none", max_depth=2)
            fit_sharded(ShardedTable.of(table, []), options, runner=runner)
