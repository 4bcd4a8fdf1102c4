"""Real `gainwood serve` and `gainwood worker` processes, on loopback."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from gainwood.settings import Settings
from gainwood.store.database import Database
from tests.support.shared import EXAMPLES

GAINWOOD = Path(sys.executable).with_name("gainwood")
START_SECONDS = 300  # The first start may compile the kernels.


def eventually(condition, seconds=60):
    """Poll until `condition()` is true, and return what it gave."""
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"Still not so after {seconds} seconds."
        time.sleep(0.02)
    return outcome


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GAINWOOD_")}
    return inherited | {f"GAINWOOD_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


def refusal_to_start(command=(GAINWOOD, "serve"), **settings):
    """The one line, besides its log, of a command that must not start."""
    outcome = subprocess.run(command, env=environment(port=0, **settings), capture_output=True, text=True, timeout=120)
    (line,) = (line for line in outcome.stderr.splitlines() if not line.startswith("{"))
    assert outcome.returncode == 1
    return line


class Process:
    """A `gainwood` command that runs until it is stopped. Settings are those of `Settings`, by name."""

    command, ready_line = "worker", r"The worker is ready"

    def __init__(self, directory, prefix=(), **settings):
        """`prefix` is a command that runs the rest of its arguments in its own place, such as `setsid`."""
        self.directory, self._prefix = Path(directory), prefix
        self.directory.mkdir(parents=True, exist_ok=True)
        # Niceness would starve the children beside other tests.
        self.settings = {"data_dir": self.directory / "data", "niceness": 0} | settings
        self._popen = None

    def launch(self):
        with (self.directory / "out").open("w") as out, (self.directory / "log").open("a") as log:
            self._popen = subprocess.Popen(
                [*self._prefix, GAINWOOD, self.command], env=environment(**self.settings), stdout=out, stderr=log
            )
        self.process = psutil.Process(self._popen.pid)
        return self

    def wait_until_ready(self):
        def announcement():
            assert self._popen.poll() is None, f"gainwood {self.command} ended:\n{self.log}"
            return re.search(self.ready_line, self.output)

        return eventually(announcement, START_SECONDS)

    def start(self):
        self.launch().wait_until_ready()
        return self

    def stop(self, signal_number=signal.SIGTERM):
        """Returns the exit code, once every descendant has ended too."""
        if self._popen.poll() is not None:
            return self._popen.returncode
        family = self.process.children(recursive=True)
        self._popen.send_signal(signal_number)
        try:
            self._popen.wait(60)
            eventually(lambda: not any(map(is_running, family)), 20)
        finally:
            for process in [self.process, *family]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        return self._popen.returncode

    def kill(self):
        self.stop(signal.SIGKILL)

    @property
    def output(self):
        return (self.directory / "out").read_text()

    @property
    def log(self):
        return (self.directory / "log").read_text()

    def log_lines(self, message):
        lines = [json.loads(line) for line in self.log.splitlines(keepends=True) if re.fullmatch(r"\{.*\}\n", line)]
        return [line for line in lines if line["message"] == message]


class Service(Process):
    """`url` and `client` are there once it is ready, and stay the same over restarts."""

    command, ready_line = "serve", r"ready at http://\S+:(\d+)"

    def __init__(self, directory, **settings):
        super().__init__(directory, **{"port": 0} | settings)
        self.client = None

    def wait_until_ready(self):
        self.settings["port"] = int(super().wait_until_ready()[1])
        self.url = f"http://127.0.0.1:{self.settings['port']}"
        key = self.settings.get("admin_key")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.client = httpx.Client(base_url=self.url, headers=headers, timeout=300, trust_env=False)

    def stop(self, signal_number=signal.SIGTERM):
        try:
            return super().stop(signal_number)
        finally:
            if self.client:
                self.client.close()

    def member(self, name):
        """The process `worker`, `api-0` and so on."""
        started = [line for line in self.log_lines("Started a process") if line["name"] == name]
        return psutil.Process(started[-1]["child"])

    def send(self, path, table, headers=None, **options):
        """POST a table: a path or bytes as the body, rows as JSON, or None."""
        if isinstance(table, Path | bytes):
            params = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in options.items()}
            content = table.read_bytes() if isinstance(table, Path) else table
            return self.client.post(path, content=content, params=params, headers=headers)
        return self.client.post(path, json=options if table is None else {"rows": table, **options}, headers=headers)

    def train(self, table=None, **options):
        """The ready tree."""
        return expect(201, self.send("/trees", table, **{"wait": 240} | options))

    def train_loans(self, **options):
        return self.train(EXAMPLES / "loan.csv", **{"target": "类别", "algorithm": "id3"} | options)

    def store(self, table, **options):
        return expect(201, self.send("/datasets", table, **options))

    def predict(self, tree, table, **options):
        return expect(200, self.send("/predict", table, tree=tree, **options))

    def tree(self, name, wait=0):
        return expect(200, self.client.get(f"/trees/{name}", params={"wait": wait}))


def expect(status, reply):
    """The reply's JSON, if it has this status."""
    assert reply.status_code == status, f"{reply.status_code}: {reply.text[:2000]}"
    return reply.json() if reply.content else None


def problem(status, code, reply):
    """The problem's fields, if the reply is that problem."""
    fields = expect(status, reply)
    assert (reply.headers["content-type"], fields["code"]) == ("application/problem+json", code), fields
    return fields


def children_of(process):
    """The processes that do a worker's or a serving process's tasks: the children of its fork server."""
    return [child for server in process.children() for child in server.children() if is_running(child)]


def noise(n_rows, n_columns=5, seed=0):
    """A Parquet file of random numbers x0, x1, … and a random class y. A tree for it grows very large."""
    random = np.random.default_rng(seed)
    columns = {f"x{number}": random.random(n_rows) for number in range(n_columns)}
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns | {"y": random.integers(0, 2, n_rows)}), sink, use_dictionary=False)
    return sink.getvalue().to_pybytes()


@contextlib.contextmanager
def database_of(service):
    """A connection to the service's database, committed at the end."""
    settings = Settings(**{name: service.settings.get(name) for name in ("data_dir", "database_url")})
    database = Database(settings.database)
    try:
        with database.connect() as connection:
            yield connection
    finally:
        database.engine.dispose()
