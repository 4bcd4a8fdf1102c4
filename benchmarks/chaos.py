"""Trains and predicts over two replicas and two workers while their processes are killed and Postgres crashes.

Every table has the same rows under labels of its own, and an unpruned tree repeats its labels. So the right answer
of every tree is known without asking Gainwood.
"""

import argparse
import contextlib
import itertools
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil
import pyarrow as pa

from gainwood.jobs.training import MOST_CRASHES
from tests.support.postgres import Postgres
from tests.support.service import Process, Service, children_of, eventually, expect

SEED = 0
KILLS_PER_CRASH = 50  # Of Postgres.
MOST_BACKLOG = 8  # The kills wait for the trainings, so that they are spread over all of them.
TIMEOUT_SECONDS = 300
SIZES = (1_000, 20_000, 60_000)  # Rows: the small lane, and the medium one twice.
FEATURES = {f"x{at}": values for at, values in enumerate(np.random.default_rng(SEED).random((4, max(SIZES))))}
PROBES = (1, 40, 1_000)  # Rows of a prediction. The largest goes to a serving process's child.
VICTIMS = {"training child": 4, "worker": 2, "worker, for good": 1, "fork server": 1, "api process": 2, "replica": 1}


def labels_of(number):
    return np.random.default_rng([SEED, number]).integers(0, 3, max(SIZES))


def table_of(number):
    table = pa.table(FEATURES | {"y": labels_of(number)}).slice(0, SIZES[number % len(SIZES)])
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def probe(n_rows):
    rows = zip(*(values[:n_rows].tolist() for values in FEATURES.values()), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [FEATURES, *rows]).encode()


class Cluster:
    def __init__(self, stack, on_postgres=True):
        self._stack, self._numbers = stack, itertools.count()
        self._directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gainwood-chaos-")))
        self.postgres, url = None, f"sqlite:///{self._directory}/gainwood.db"
        if on_postgres:
            self.postgres = Postgres()
            stack.callback(self.postgres.remove)
            url = self.postgres.new_database()
        self._settings = {"database_url": url, "lease_seconds": 5}
        self.replicas = [self._launch(Service, worker=False) for _ in range(2)]
        self.workers = [self._launch(Process) for _ in range(2)]
        for process in self.replicas + self.workers:
            process.wait_until_ready()
        self.client = stack.enter_context(httpx.Client(timeout=TIMEOUT_SECONDS, trust_env=False))
        self.retries = Counter()

    def _launch(self, kind, **settings):
        process = kind(self._directory / str(next(self._numbers)), **self._settings | settings).launch()
        self._stack.callback(process.kill)
        return process

    def ask(self, method, path, **parts):
        """As a client should: try the other replica after a lost connection, or a reply that says to try again."""

        def attempt():
            try:
                reply = self.client.request(method, random.choice(self.replicas).url + path, **parts)
            except httpx.TransportError:
                cause = "lost connection"
            else:
                cause = reply.json()["code"] if reply.is_error else None
                if cause not in ("database_unavailable", "not_ready", "crashed"):
                    return reply
            self.retries[cause] += 1
            return None

        return eventually(attempt, TIMEOUT_SECONDS)

    def trees(self):
        found, query = {}, {"limit": 1000}
        while True:
            page = expect(200, self.ask("GET", "/trees", params=query))
            found |= {tree["id"]: tree for tree in page["items"]}
            if not page["next"]:
                return found
            query["cursor"] = page["next"]

    def kill(self, kind, chance):
        """SIGKILL one process of this kind. Returns False if there is none just now."""
        side = chance.randrange(2)
        worker, replica = self.workers[side], self.replicas[side]
        if kind == "worker, for good":
            worker.kill()
            self.workers[side] = self._launch(Process)
        elif kind in ("worker", "replica"):
            whole = worker if kind == "worker" else replica
            whole.kill()
            whole.launch()
        else:
            with contextlib.suppress(psutil.NoSuchProcess, IndexError):
                if kind == "training child":
                    victims = [child for child in children_of(worker.process) if child.status() == "running"]
                elif kind == "fork server":
                    victims = [child for child in worker.process.children() if child.children()]
                elif kind == "api child":
                    victims = [child for server in replica.process.children() for child in children_of(server)]
                else:
                    victims = replica.process.children()
                chance.choice(victims).kill()
                return True
            return False
        return True


class Run:
    def __init__(self, cluster, n_kills, n_trainings):
        self.n_kills, self.n_trainings = n_kills, n_trainings
        self.crashes = range(min(n_kills + 1, KILLS_PER_CRASH) // 2, n_kills + 1, KILLS_PER_CRASH)  # By kill.
        self.cluster, self.chance = cluster, random.Random(SEED)
        self.accepted = []  # Ids, by the number of the table.
        self.endings = {}  # Each tree as it was when first seen ended.
        self.answers = Counter()  # (tree, predictions)
        self.kills, self.faults = Counter(), []

    def submit(self):
        number = len(self.accepted)
        options = {"target": "y", "algorithm": "cart", "pruning": "none", "alias": "live", "wait": 0}
        headers = {"Idempotency-Key": f"table-{number}"}
        reply = self.cluster.ask("POST", "/trees", content=table_of(number), params=options, headers=headers)
        assert reply.status_code in (201, 202), reply.text
        self.accepted.append(reply.json()["id"])

    def count_unfinished(self):
        for tree_id, tree in self.cluster.trees().items():
            ended = tree["status"] in ("ready", "failed") or tree_id in self.endings
            if ended and self.endings.setdefault(tree_id, tree) != tree:
                self.faults.append(f"{tree_id} changed after it had ended")
                self.endings[tree_id] = tree
        return len(self.accepted) - len(self.endings)

    def await_backlog(self, most):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while (unfinished := self.count_unfinished()) > most:
            assert time.monotonic() < deadline, f"{unfinished} accepted trainings do not end."
            time.sleep(0.2)

    def predict(self, tree, body):
        reply = expect(200, self.cluster.ask("POST", f"/trees/{tree}/predict", content=body))
        self.answers[reply["tree"], bytes(reply["predictions"])] += 1
        if len(reply["predictions"]) != body.count(b"\n"):
            self.faults.append(f"{reply['tree']} answered for another number of rows")

    def predict_until(self, done):
        bodies = itertools.cycle([probe(n_rows) for n_rows in PROBES])
        while not done.wait(0.02):
            self.predict("live", next(bodies))

    def strike(self):
        """A kind of victim that is absent for long, as a busy child is once all is trained, gives way to another."""
        while True:
            (kind,) = self.chance.choices(list(VICTIMS), list(VICTIMS.values()))
            for _ in range(20):
                time.sleep(self.chance.uniform(0, 0.05))
                if self.cluster.kill(kind, self.chance):
                    self.kills[kind] += 1
                    return

    def rage(self):
        for kill in range(1, self.n_kills + 1):
            self.await_backlog(MOST_BACKLOG)
            while len(self.accepted) < self.n_trainings * kill // self.n_kills:
                self.submit()
            self.strike()
            if kill in self.crashes:
                self.cluster.postgres.stop()
                time.sleep(3)
                self.cluster.postgres.start()
        self.await_backlog(0)

    def judge(self):
        trees = self.cluster.trees()
        ready = [tree_id for tree_id in self.accepted if trees[tree_id]["status"] == "ready"]
        for tree_id in ready:
            self.predict(tree_id, probe(min(SIZES)))
        metrics = self.cluster.ask("GET", "/metrics").text.splitlines()
        n_ends = sum(float(line.split()[1]) for line in metrics if line.startswith("gainwood_training_seconds_count"))
        truth = {tree_id: bytes(labels_of(number).tolist()) for number, tree_id in enumerate(self.accepted)}
        n_wrong = sum(count for (tree, said), count in self.answers.items() if not truth[tree].startswith(said))
        failures = Counter(tree["error"]["code"] for tree in trees.values() if tree["status"] == "failed")
        promises = {
            "every accepted training is one tree": sorted(trees) == sorted(self.accepted),
            "each ended once": n_ends == self.n_trainings,
            "none failed but by being killed too often": set(failures) <= {"crashed"}
            and failures.total() * MOST_CRASHES <= self.kills.total(),
            "the alias names the newest tree": self.cluster.ask("GET", "/aliases/live").json()["tree"] == ready[-1],
            "no answer was wrong": not n_wrong,
        }
        self.faults += [f"Untrue: {promise}" for promise, kept in promises.items() if not kept]
        print(f"kills        {self.kills.total()}: {dict(self.kills)}")
        print(f"crashes      {len(self.crashes)} of Postgres")
        print(f"trainings    {len(self.accepted)} accepted, {len(ready)} ready, {failures.total()} failed")
        print(f"predictions  {self.answers.total():,} requests answered, {n_wrong} wrong")
        print(f"retries      {dict(self.cluster.retries)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--trainings", type=int, default=200, help="two or more for each kill keep the workers busy")
    chosen = parser.parse_args()
    if not 0 < chosen.kills <= chosen.trainings:
        parser.error("Each kill needs a training to disturb. Raise --trainings.")
    started, done = time.monotonic(), threading.Event()
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(1) as threads:
        run = Run(Cluster(stack), chosen.kills, chosen.trainings)
        run.submit()
        run.await_backlog(0)
        caller = threads.submit(run.predict_until, done)
        try:
            run.rage()
        finally:
            done.set()
        caller.result()
        run.judge()
    print(f"seconds      {time.monotonic() - started:.0f}")
    if run.faults:
        raise SystemExit("\n".join(run.faults))


if __name__ == "__main__":
    main()
