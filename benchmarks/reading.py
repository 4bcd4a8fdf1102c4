"""Storing a CSV file through `POST /datasets`, beside `pandas.read_csv` only reading it."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from benchmarks.peers import print_head, print_row
from benchmarks.watching import peak_resident_bytes, resident_bytes
from tests.support.service import Service

ROW_COUNTS = (100_000, 1_000_000)
N_COLUMNS = 20
N_RUNS = 3
UPLOAD_PIECE_BYTES = 2**20


def floats(generator, n_rows):
    return [generator.normal(size=n_rows) for _ in range(N_COLUMNS)]


def mixed(generator, n_rows):
    fractions = [generator.normal(size=n_rows).round(4) for _ in range(7)]
    integers = [generator.integers(0, 10**digits, n_rows) for digits in range(1, 8)]
    sizes = (2, 3, 5, 10, 100, 4000)
    words = [
        pa.array([f"kind{code}" for code in range(size)]).take(generator.integers(0, size, n_rows)) for size in sizes
    ]
    return fractions + integers + words


def write_csv(path, columns):
    """Returns the bytes that the columns take once typed."""
    table = pa.table({f"x{position}": cells for position, cells in enumerate(columns)})
    pa.csv.write_csv(table, path, pa.csv.WriteOptions(quoting_style="none"))
    return table.num_rows * sum(4 if kind == pa.string() else 8 for kind in table.schema.types)


def seconds_of(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def store(service, path):
    with path.open("rb") as file:
        reply = service.client.post("/datasets", content=iter(lambda: file.read(UPLOAD_PIECE_BYTES), b""))
    reply.raise_for_status()


def peak_bytes_of_storing(service, path):
    """Above the idle service, over all of its processes. Watching takes CPU, so this run is not timed."""
    idle = resident_bytes(service.process)
    with peak_resident_bytes(service.process, every=0.01) as peak:
        store(service, path)
    return peak() - idle


def compare(directory, path):
    """The peak of storing, and the median seconds of storing and of pandas, run in turn."""
    service = Service(directory).start()  # A new one, which holds no memory from earlier files.
    try:
        service.client.post("/datasets", content="x,y\n" + "1.5,a\n" * 20_000).raise_for_status()
        peak, ours, theirs = peak_bytes_of_storing(service, path), [], []
        for _ in range(N_RUNS):
            ours.append(seconds_of(store, service, path))
            theirs.append(seconds_of(pd.read_csv, path))
    finally:
        service.stop()
    return peak, statistics.median(ours), statistics.median(theirs)


def main():
    print(f"{N_COLUMNS} columns, pandas {pd.__version__}, {psutil.cpu_count()} cores, medians of {N_RUNS} runs")
    print_head("table", "rows", "file MB", "store s", "pandas s", "ratio", "peak / typed")
    for make in (floats, mixed):
        for n_rows in ROW_COUNTS:
            with tempfile.TemporaryDirectory() as directory:
                path = Path(directory, "table.csv")
                typed_bytes = write_csv(path, make(np.random.default_rng(0), n_rows))
                peak, ours, theirs = compare(directory, path)
                size, times = (
                    f"{path.stat().st_size / 1e6:.0f}",
                    (f"{each:.2f}" for each in (ours, theirs, ours / theirs)),
                )
                print_row(make.__name__, f"{n_rows:,}", size, *times, f"{peak / typed_bytes:.1f}")


if __name__ == "__main__":
    main()
