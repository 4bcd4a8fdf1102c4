"""A table that is scored in parts has the figures that it has in memory."""

from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pytest

from gainwood.errors import InvalidValue, NotEnoughMemory
from gainwood.evaluate.labelled import evaluate_table
from gainwood.evaluate.sharded import evaluate_parts
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import ReadOptions
from gainwood.tables.read import read_frame
from gainwood.tables.shards import ShardedTable
from tests.support.sources import approximately

N_ROWS = 3_000


def rows(seed, *, later=False, **replaced):
    """Later rows have categories and a class that earlier ones lack, and start without labels."""
    random = np.random.default_rng(seed)
    x, region = random.normal(size=N_ROWS), random.integers(4 + later, size=N_ROWS)
    signal, unlabelled = x + region % 2 + random.normal(size=N_ROWS), np.arange(N_ROWS) < 150 * later
    columns = {
        "x": pa.array(x, mask=random.random(N_ROWS) < 0.05),
        "region": np.array(list("abcde"))[region],
        "two": pa.array(np.where(signal > 1, "bad", "good"), mask=unlabelled),
        "three": pa.array(np.array(list("pqrs"))[np.digitize(signal, [0, 1, 3 if later else 99])], mask=unlabelled),
        "amount": pa.array(1e6 + signal, mask=unlabelled),
        "copies": random.integers(4, size=N_ROWS),
        "sampling": np.where(np.arange(N_ROWS) < 500, 1.0, random.random(N_ROWS)),
        "shop": pa.array(random.integers(12, size=N_ROWS), mask=random.random(N_ROWS) < 0.02),
        "age": random.integers(18, 70, size=N_ROWS),
        "day": pa.array(random.integers(4e7, size=N_ROWS), pa.timestamp("s"), mask=random.random(N_ROWS) < 0.02),
    }
    return infer_table(read_frame(pa.table(columns | replaced)), ReadOptions()).table


def tree_for(target, algorithm="cart"):
    options = {"algorithm": algorithm, "features": ["x", "region"], "max_depth": 3, "pruning": "none"}
    return fit(rows(0), TrainingOptions(target=target, **options))


def in_parts(tree, table, memory_bytes=2**24, **options):
    sharded = ShardedTable.of(table, [100, 1, 700, 900])
    return evaluate_parts(tree, (shard.read(table.columns) for shard in sharded.shards), memory_bytes, **options)


@pytest.mark.parametrize(
    ("target", "algorithm"), [("two", "cart"), ("two", "c4.5"), ("three", "id3"), ("amount", "cart")]
)
def test_every_figure_and_warning_is_as_in_memory(target, algorithm):
    tree, table = tree_for(target, algorithm), rows(1, later=True)
    for options in (
        {},
        {"weight": "copies", "by": "region"},
        {"weight": "sampling", "by": "day"},
        {"weight": "copies", "weight_kind": "sampling", "by": "AGE"},
        {"weight": "sampling", "group": "shop", "by": "day", "period": "quarter"},
    ):
        expected = asdict(evaluate_table(tree, table, **options))

        assert asdict(in_parts(tree, table, **options)) == approximately(expected), options
        assert len(expected["warnings"]) > 1


def test_a_fault_is_reported_at_its_row_of_the_whole_table():
    weights = np.ones(N_ROWS)
    weights[2_000] = -1

    with pytest.raises(InvalidValue, match="Row 2000 has the weight -1") as caught:
        in_parts(tree_for("two"), rows(1, copies=weights), weight="copies")
    assert caught.value.facts["row"] == 2_000
    with pytest.raises(InvalidValue, match="No row has both"):
        in_parts(tree_for("two"), rows(1, copies=np.zeros(N_ROWS)), weight="copies")


def test_the_memory_goes_by_the_leaves_and_not_by_the_rows():
    tree, room = tree_for("amount"), 40_000  # For about 40 rows.

    assert in_parts(tree, rows(1), room).row_count == N_ROWS
    with pytest.raises(NotEnoughMemory, match="`by` by 'age'"):
        in_parts(tree, rows(1), room, by="age")
