"""One exact tree from Parquet files larger than memory, beside Spark ML, the path in memory and a Dask cluster."""

import argparse
import logging
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import LocalCluster

from benchmarks.peers import ROOT, environment, print_head, print_row
from benchmarks.watching import peak_resident_bytes
from gainwood.learn.options import TrainingOptions
from gainwood.learn.sharded.fit import fit_sharded
from gainwood.learn.sharded.runners import LocalRunner
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.sources.root import root_at
from gainwood.tables.sources.survey import survey
from tests.support.service import Service, expect

N_COLUMNS, DEPTH, SPARK_BINS = 10, 10, 256
ROWS_IN_A_FILE, ROWS_IN_A_GROUP = 1_000_000, 250_000
LITTLE_MEMORY, AMPLE_MEMORY = 2**30, 16 * 2**30
CLUSTER_MEMORY = 20 * 2**30  # Shared among its workers, or a lone one would be slower also because it spills.
OPTIONS = {"target": "y", "algorithm": "cart", "pruning": "none", "max_depth": DEPTH}


class Run(NamedTuple):
    registering: float
    training: float
    fingerprint: str
    peak_bytes: int = 0

    @property
    def seconds(self):
        return self.registering + self.training


def write_files(folder, n_files):
    """Two classes that depend, with noise, on five of the columns."""
    folder.mkdir()
    slopes = np.random.default_rng(0).normal(size=5)
    for number in range(n_files):
        random = np.random.default_rng([1, number])
        x = random.standard_normal((N_COLUMNS, ROWS_IN_A_FILE))
        y = slopes @ x[:5] + x[0] * x[1] + random.normal(0, 0.7, ROWS_IN_A_FILE) > 0
        table = pa.table({f"x{at}": cells for at, cells in enumerate(x)} | {"y": y.astype(np.int32)})
        pq.write_table(table, folder / f"{number:04}.parquet", row_group_size=ROWS_IN_A_GROUP, use_dictionary=False)
    os.sync()  # Or writing them back would slow the first runs.


@contextmanager
def serving(sources, memory_bytes, **settings):
    with tempfile.TemporaryDirectory() as directory:
        service = Service(directory, sources=sources, training_memory_bytes=memory_bytes, **settings).start()
        try:
            yield service
        finally:
            service.stop()


def grow(service, name):
    """Register the files and train, as a user does."""
    started = time.perf_counter()
    dataset = service.store(None, source=name)
    registered = time.perf_counter()
    tree = expect(202, service.send("/trees", None, dataset=dataset["id"], wait=0, **OPTIONS))
    while tree["status"] != "ready":
        assert tree["status"] != "failed", tree
        tree = service.tree(tree["id"], wait=60)
    return Run(registered - started, time.perf_counter() - registered, tree["fingerprint"])


def median(runs):
    registering, training, fingerprints, _ = zip(*runs, strict=True)
    (fingerprint,) = set(fingerprints)
    return Run(statistics.median(registering), statistics.median(training), fingerprint)


def median_run(service, name, n_runs):
    """After one whose memory is watched. That one is not timed, since watching takes some of a core."""
    with peak_resident_bytes(service.process, every=0.25) as peak:
        grow(service, name)
    return median([grow(service, name) for _ in range(n_runs)])._replace(peak_bytes=peak())


def on_dask(sources, name, n_workers):
    """One run on a new cluster, after one on the small source has loaded the kernels."""
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),  # As in the manual and in Compose.
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=CLUSTER_MEMORY // n_workers,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        ) as cluster,
        serving(sources, LITTLE_MEMORY, cluster=cluster.scheduler_address) as service,
    ):
        grow(service, "small")
        return grow(service, name)


def print_dask(sources, name, rows, n_runs, fingerprint):
    """One worker and two take turns, so that a slow spell of the machine does not fall on one of them alone."""
    pairs = [[on_dask(sources, name, n_workers) for n_workers in (1, 2)] for _ in range(n_runs)]
    one, two = map(median, zip(*pairs, strict=True))
    assert one.fingerprint == two.fingerprint == fingerprint
    ratios = [alone.training / both.training for alone, both in pairs]
    print_row(
        rows,
        f"{one.training:.1f}",
        f"{two.training:.1f}",
        f"{one.training / two.training:.2f}",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
        f"{one.seconds / two.seconds:.2f}",
    )


def on_spark(sources):
    """Its version and seconds."""
    command = [environment("spark", ["pyspark", "numpy"]), ROOT / "benchmarks" / "peer_spark.py", DEPTH, SPARK_BINS]
    command += [sources / "small" / "0000.parquet", sources / "small"]
    variables = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"}
    version, seconds = subprocess.check_output(list(map(str, command)), env=variables, cwd=sources, text=True).split()
    return version, float(seconds)


def print_traffic(sources):
    """The runner counts the same bytes whether or not they cross a network."""
    root, threads = root_at(str(sources)), len(os.sched_getaffinity(0))
    source = survey(root, "small", ReadOptions(), Limits(), LITTLE_MEMORY).source
    table = source.sharded(root, LITTLE_MEMORY, threads)
    with tempfile.TemporaryDirectory() as scratch, LocalRunner(Path(scratch), threads, LITTLE_MEMORY) as runner:
        fit_sharded(table, TrainingOptions(**OPTIONS), runner=runner)
    print_head(f"stage, {len(table.shards)} shards", "kB to each worker", "kB from all tasks", "kB between tasks")
    for stage, traffic in runner.traffic.items():
        print_row(stage, *(f"{size / 1e3:,.0f}" for size in (traffic.sent, traffic.returned, traffic.shuffled)))


def print_run(name, run, base):
    times = (f"{each:.1f}" for each in (run.registering, run.training))
    print_row(
        name, *times, f"{run.seconds / base.seconds:.2f}", f"{run.peak_bytes / 2**30:.2f}" if run.peak_bytes else ""
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=10, help="of rows; one run has ten times as many")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--skip", nargs="+", default=[], choices=["dask", "spark", "tenfold"])
    chosen = parser.parse_args()
    if chosen.millions < 3:
        parser.error("Fewer than 3 million rows may fit in memory, and would not be trained in shards.")
    with tempfile.TemporaryDirectory() as directory:
        sources, rows = Path(directory), f"{chosen.millions} million"
        write_files(sources / "small", chosen.millions)
        print_head("rows and path", "registering s", "training s", "both, over the first row", "peak GiB")
        with serving(sources, LITTLE_MEMORY) as service:
            print_run(f"{rows}, in shards", base := median_run(service, "small", chosen.runs), base)
            sizes = [("small", rows, base.fingerprint)]
            if "tenfold" not in chosen.skip:
                write_files(sources / "large", 10 * chosen.millions)
                tenfold, run = f"{10 * chosen.millions} million", median_run(service, "large", chosen.runs)
                print_run(f"{tenfold}, in shards", run, base)
                sizes.append(("large", tenfold, run.fingerprint))
        with serving(sources, AMPLE_MEMORY) as service:
            print_run(f"{rows}, in memory", run := median_run(service, "small", chosen.runs), base)
            assert run.fingerprint == base.fingerprint
        if "spark" not in chosen.skip:
            version, seconds = on_spark(sources)
            print_row(f"{rows}, Spark ML {version}", "", f"{seconds:.1f}", f"{seconds / base.seconds:.2f}", "")
        if "dask" not in chosen.skip:
            print_head("rows, on Dask", "1 worker s", "2 workers s", "ratio", "ratio of each pair", "with registering")
            for name, label, fingerprint in sizes:
                print_dask(sources, name, label, chosen.runs, fingerprint)
        print_traffic(sources)
