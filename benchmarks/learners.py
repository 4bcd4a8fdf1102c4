"""The peers' learners, in a process of their own that waits while ours runs."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.workloads import as_arrays

PACKAGES = ["scikit-learn", "ydf", "lightgbm", "xgboost-cpu", "onnxruntime", "onnx"]
THREADS = len(os.sched_getaffinity(0))


class Learners:
    def __enter__(self):
        command = [peers.environment("learners", PACKAGES), Path(__file__).with_name("peer_learners.py")]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(f"{THREADS} cores; " + ", ".join(f"{name} {number}" for name, number in self.ask("versions").items()))
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def ask(self, *call):
        print(json.dumps(call), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def load(self, table, roles):
        with tempfile.NamedTemporaryFile(suffix=".npz") as file:
            np.savez(file, **as_arrays(table, roles))
            file.flush()
            self.ask("load", file.name)
