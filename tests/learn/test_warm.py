import subprocess
import sys

from tests.support.shared import ROOT

# A kernel that meets a new combination of types is compiled again, while a user waits.
SCRIPT = """
import gc
import sys
import numpy as np
from numba.core.registry import CPUDispatcher
from gainwood.learn.options import PruningOptions
from gainwood.learn.prune.stored import prune
from gainwood.learn.sharded.warm import compile_kernels
from tests.learn import samples
from tests.learn.sharded.comparing import in_shards, train_sharded
from tests.support.trees import train

def in_use():  # Also those from the cache, which another test may have filled.
    kernels = [each for each in gc.get_objects() if type(each) is CPUDispatcher]
    return {(each.py_func.__name__, types) for each in kernels for types in each.signatures}

compile_kernels()
warm = in_use()
for n_rows, n_classes in [(1, 2), (60, 0), (60, 3), (30_000, 2)]:
    columns = samples.arrays(0, n_rows, [*samples.MIXED, 300], n_classes, missing=0.1 * (n_rows > 1))
    table = samples.from_arrays(**columns, w=[1.5] * n_rows)
    for algorithm in ("auto", "c4.5", "cart") if n_classes else ("auto",):
        tree = train(table, algorithm=algorithm, pruning=None, weight="w", max_depth=3, threads=2)
        prune(tree, PruningOptions(min_gain=0.1))
    train(table, algorithm="forest", weight="w", tree_count=3, max_leaves=4, threads=2)
train(samples.generated(0, 60).take(np.arange(180) // 3), algorithm="auto")
for n_classes, algorithm in [(0, "cart"), (2, "auto"), (3, "id3")]:
    table = samples.generated(0, 2_000, n_classes=n_classes, missing=0.1)
    train_sharded(in_shards(table), sys.argv[1], 200_000, algorithm=algorithm, max_depth=2)
print(sorted({name for name, _ in in_use() - warm}))
"""


def test_no_training_compiles_a_kernel_once_they_are_warm(tmp_path):
    command = [sys.executable, "-c", SCRIPT, tmp_path]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)

    assert run.stdout == "[]\n", run.stderr
