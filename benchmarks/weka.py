"""Pruned C4.5 beside Weka's J48 in a warm JVM, build time only. Needs a JDK and Debian's `weka`."""

import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.peers import print_head, print_row
from benchmarks.training import N_RUNS, train
from benchmarks.workloads import Workload
from gainwood.learn.warm import compile_kernels

WORKLOADS = [
    Workload("continuous", 10_000),
    Workload("continuous", 50_000),
    Workload("categorical", 100_000),
    Workload("mixed", 20_000, missing=True),
    Workload("continuous", 10_000, n_classes=26),
    Workload("adult"),
]
COMMAND = ["java", "-Xmx8g", "-Xss64m", "-cp", "/usr/share/java/weka.jar", Path(__file__).with_name("TimeJ48.java")]


def write_arff(table, path):
    """Categories go by their codes. The target is the last column."""
    lines, cells = ["@relation table"], []
    for index, column in enumerate(table.columns):
        codes = "{" + ",".join(map(str, range(len(column.categories)))) + "}"
        lines.append(f"@attribute a{index} {codes if column.is_categorical else 'numeric'}")
        values = table.cells(index)
        cells.append(np.where(values < 0 if column.is_categorical else np.isnan(values), "?", values.astype(str)))
    path.write_text("\n".join([*lines, "@data", *map(",".join, zip(*cells, strict=True))]))


def main():
    compile_kernels()
    with (
        tempfile.TemporaryDirectory() as directory,
        subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as java,
    ):
        path = Path(directory, "table.arff")

        def j48():
            print(path, file=java.stdin, flush=True)
            return tuple(map(float, java.stdout.readline().split()))

        print_head("table", "seconds", "J48", "leaves", "J48's leaves")
        for workload in filter(lambda workload: workload.available, WORKLOADS):
            table, roles = workload.load()
            write_arff(table, path)
            _, their_leaves = j48()  # Warms the JVM.
            runs = [(train(table, roles, algorithm="c4.5")[0], j48()[0]) for _ in range(N_RUNS)]
            ours = statistics.median(tree.about.fit_seconds for tree, _ in runs)
            ratio = statistics.median(seconds for _, seconds in runs) / ours
            print_row(workload, f"{ours:.3f}", f"{ratio:.1f}×", f"{runs[0][0].leaf_count:,}", f"{their_leaves:,.0f}")
