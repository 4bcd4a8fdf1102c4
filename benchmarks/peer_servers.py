"""The servers beside Gainwood: MLServer and BentoML with the equal scikit-learn tree, and an empty ASGI handler.

Each has one process on loopback, uvloop and httptools, and no access log, metrics or telemetry.
"""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from typing import NamedTuple

import httpx
import psutil

from benchmarks.peers import ROOT, environment
from tests.support.postgres import free_port
from tests.support.service import START_SECONDS, eventually

_FIT = """
import sys, joblib, numpy
from sklearn.tree import DecisionTreeClassifier
table = numpy.load(sys.argv[1])
tree = DecisionTreeClassifier(max_depth=int(sys.argv[2]), min_samples_leaf=int(sys.argv[3]), random_state=0)
joblib.dump(tree.fit(table["features"], table["labels"]), "model.joblib")
"""

# An async method spares it a thread for each request.
_BENTO = """
import bentoml, joblib, numpy

@bentoml.service(workers=1, metrics={"enabled": False}, logging={"access": {"enabled": False}})
class Tree:
    def __init__(self):
        self.tree = joblib.load("model.joblib")

    @bentoml.api
    async def predict(self, rows: numpy.ndarray) -> numpy.ndarray:
        return self.tree.predict(rows)
"""


class Server(NamedTuple):
    url: str
    process: psutil.Process


async def empty_handler(scope, receive, send):
    while (await receive()).get("more_body"):
        pass
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]})
    await send({"type": "http.response.body", "body": b"{}"})


def empty(directory):
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", f"{__name__}:empty_handler", f"--app-dir={ROOT}", "--lifespan=off"]
    command += ["--host=127.0.0.1", f"--port={port}", "--no-access-log", "--no-proxy-headers", "--no-server-header"]
    return _running(command, directory, port, "/")


def mlserver(directory, *fitting):
    python = environment("mlserver", ["mlserver==1.7.1", "mlserver-sklearn==1.7.1", "uvicorn[standard]"])
    home, port = _home_with_tree(directory / "mlserver", python, fitting), free_port()
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port(), "metrics_endpoint": None}
    settings |= {"parallel_workers": 0, "debug": False, "gzip_enabled": False}  # Its pool only slows a tree down.
    model = {"name": "tree", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "model.joblib"}}
    (home / "settings.json").write_text(json.dumps(settings))
    (home / "model-settings.json").write_text(json.dumps(model))
    return _running([python.with_name("mlserver"), "start", "."], home, port, "/v2/models/tree/ready")


def bentoml(directory, *fitting):
    python = environment("bentoml", ["bentoml==1.4.*", "scikit-learn", "uvicorn[standard]"])
    home, port = _home_with_tree(directory / "bentoml", python, fitting), free_port()
    (home / "service.py").write_text(_BENTO)
    command = [python.with_name("bentoml"), "serve", "service:Tree", "--host=127.0.0.1", f"--port={port}"]
    return _running(command, home, port, "/readyz", BENTOML_DO_NOT_TRACK="true", BENTOML_HOME=str(home / "home"))


def _home_with_tree(home, python, fitting):
    """`fitting` is the table's .npz file, the tree's depth and its least leaf."""
    home.mkdir()
    subprocess.run([python, "-c", _FIT, *map(str, fitting)], cwd=home, check=True)
    return home


@contextmanager
def _running(command, home, port, probe, **variables):
    url, log = f"http://127.0.0.1:{port}", home / f"{port}.log"
    with log.open("w") as output:
        process = psutil.Popen(command, cwd=home, env=os.environ | variables, stdout=output, stderr=output)

    def is_ready():
        assert process.poll() is None, f"{command} ended:\n{log.read_text()}"
        with suppress(httpx.TransportError):
            return client.get(url + probe).is_success

    try:
        with httpx.Client(trust_env=False) as client:
            eventually(is_ready, START_SECONDS)
        yield Server(url, process)
    finally:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            process.terminate()
            for straggler in psutil.wait_procs(family, timeout=10)[1]:
                straggler.kill()
