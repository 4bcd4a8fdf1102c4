"""Tables, and folders of Parquet files that hold them."""

import uuid
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import ReadOptions
from gainwood.tables.read import read_frame

FEATURES = ["income", "debt", "age", "region"]
LITTLE_MEMORY = {"training_memory_bytes": 192 * 2**20, "large_request_memory_bytes": 192 * 2**20}


def loans(n_rows, seed=0):
    random = np.random.default_rng(seed)
    income, debt = random.normal(size=(2, n_rows))
    age, region = random.integers(18, 80, n_rows), random.integers(4, size=n_rows)
    risk = debt - income + region % 2 - age / 40 + random.normal(size=n_rows)
    columns = {"income": pa.array(income, mask=random.random(n_rows) < 0.05), "debt": debt, "age": age}
    return pa.table(columns | {"region": pa.array(["north", "east", "south", "west"]).take(region), "bad": risk > 0})


def too_large():
    """For LITTLE_MEMORY. Most of it is columns that cost little to read, and that are not among FEATURES."""
    table = loans(500_000)
    for number in range(40):
        table = table.append_column(f"spare {number}", pa.array(np.zeros(len(table), np.int8)))
    return table


def fingerprint_in_memory(table, options):
    typed = infer_table(read_frame(table.select([*FEATURES, "bad"])), ReadOptions())
    return fit(typed.table, TrainingOptions(**options)).fingerprint


def parquet_bytes(table):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def offer(service, table, sizes):
    """A new source's name and folder."""
    name = f"loans/{uuid.uuid4().hex}"
    write_parts(folder := service.settings["sources"] / name, table, sizes)
    return name, folder


def write_parts(folder, table, sizes, **options):
    """A file for each size, and one for the rest."""
    folder.mkdir(parents=True)
    for number, (start, stop) in enumerate(pairwise([*accumulate(sizes, initial=0), table.num_rows])):
        pq.write_table(table[start:stop], folder / f"part-{number:03}.parquet", **options)


def approximately(value):
    """Nested figures, each of which may differ as sums in another order do."""
    if isinstance(value, dict):
        return {key: approximately(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(approximately, value))
    return pytest.approx(value, rel=1e-8, abs=1e-10) if isinstance(value, float) else value
