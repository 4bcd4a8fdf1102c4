"""A recording alias on both databases: its rate, a lookup among many decisions, and none lost while it is killed.

Keys are random, which is the worst case for their index. The rate is measured on top of the stored decisions.
"""

import argparse
import contextlib
import itertools
import random
import statistics
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import msgspec
import pyarrow as pa

from benchmarks.chaos import SEED, TIMEOUT_SECONDS, Cluster
from benchmarks.load import CONNECTIONS, RANDOM_KEY, as_arrow, as_csv, hammer, labelled
from benchmarks.peers import print_head, print_row
from tests.support.postgres import Postgres
from tests.support.service import Service, eventually, expect

DATABASES = ("SQLite", "Postgres")
TRAINING = {"target": "y", "algorithm": "cart", "pruning": "none", "max_depth": 8, "wait": 240}
ROWS_IN_A_REQUEST, LOOKUPS = 50_000, 200
VICTIMS = {"api process": 3, "replica": 2, "api child": 1}
CALLERS = (1, 1, 1, 1, 20, 1_000)  # The rows of each one's requests. The largest go to a child.
KILLS_PER_CRASH = 10  # Of Postgres.


def set_up(ask):
    """The aliases `plain` and `recording`, of one tree."""
    training = {"content": as_arrow(labelled(20_000)), "params": TRAINING | {"alias": "plain"}}
    expect(201, ask("POST", "/trees", **training))
    expect(200, ask("PUT", "/aliases/recording", json={"tree": "plain", "record": {"key": "id"}}))


def keyed(keys, seed=0):
    return labelled(len(keys), seed).drop_columns("y").append_column("id", pa.array(keys))


def measure(database, options, stack):
    directory, url = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gainwood-decisions-"))), None
    if database == "Postgres":
        postgres = Postgres(durable=True)
        stack.callback(postgres.remove)
        url = postgres.new_database()
    service = Service(directory, database_url=url).launch()
    stack.callback(service.kill)
    service.wait_until_ready()
    set_up(service.client.request)

    chance = random.Random(SEED)
    keys, started = [chance.randbytes(8).hex() for _ in range(options.decisions)], time.perf_counter()
    for start in range(0, len(keys), ROWS_IN_A_REQUEST):
        service.predict("recording", as_arrow(keyed(keys[start : start + ROWS_IN_A_REQUEST], start)))
    in_bulk, lookups = len(keys) / (time.perf_counter() - started), []
    for key in chance.choices(keys, k=LOOKUPS):
        reply = service.client.get("/aliases/recording/decisions", params={"key": key})
        assert [item["key"] for item in expect(200, reply)["items"]] == [key]
        lookups.append(1e3 * reply.elapsed.total_seconds())

    for alias in ("plain", "recording"):
        body = msgspec.json.encode({"tree": alias, "rows": keyed([RANDOM_KEY]).to_pylist()})
        url = f"{service.url}/predict"
        run = hammer(directory, service.process, url, body, "application/json", options.seconds, options.connections)
        figures = [f"{run.per_second:,.0f}", f"{run.p50_ms:.2f}", f"{run.p99_ms:.2f}", f"{run.cpu_microseconds:,.0f}"]
        of_record = [f"{in_bulk:,.0f}", f"{statistics.median(lookups):.1f}", f"{max(lookups):.1f}"]
        print_row(f"{database}, {alias}", *figures, *(of_record if alias == "recording" else [""] * 3))


def call_until(cluster, done, number, n_rows):
    """The prediction for each key that got an answer."""
    answered = {}
    for request in itertools.takewhile(lambda _: not done.wait(n_rows / 2_000), itertools.count()):
        table = keyed([f"{number}-{request}-{row}" for row in range(n_rows)], request)
        body = as_csv(table) if n_rows > 1 else msgspec.json.encode({"rows": table.to_pylist()})
        reply = expect(200, cluster.ask("POST", "/trees/recording/predict", content=body))
        answered |= zip(table["id"].to_pylist(), reply["predictions"], strict=True)
    return answered


def is_ready(cluster, replica):
    with contextlib.suppress(httpx.TransportError):
        return cluster.client.get(f"{replica.url}/ready").is_success
    return False


def survive(database, options, stack):
    """Returns how many answered decisions are missing or differ."""
    cluster, chance, done = Cluster(stack, database == "Postgres"), random.Random(SEED), threading.Event()
    set_up(cluster.ask)
    kills = Counter()
    with ThreadPoolExecutor(len(CALLERS)) as threads:
        callers = [threads.submit(call_until, cluster, done, *caller) for caller in enumerate(CALLERS)]
        try:
            while kills.total() < options.kills:
                for replica in cluster.replicas:  # A kill counts only if its victim may have been answering.
                    eventually(partial(is_ready, cluster, replica), TIMEOUT_SECONDS)
                time.sleep(chance.uniform(0.2, 0.6))
                (kind,) = chance.choices(list(VICTIMS), list(VICTIMS.values()))
                if cluster.kill(kind, chance):
                    kills[kind] += 1
                    if cluster.postgres and kills.total() % KILLS_PER_CRASH == 1:
                        cluster.postgres.stop()
                        cluster.postgres.start()
        finally:
            done.set()
    answered = {key: answer for caller in callers for key, answer in caller.result().items()}
    reply = cluster.ask(
        "GET", "/aliases/recording/decisions", headers={"Accept": "application/vnd.apache.arrow.stream"}
    )
    table = pa.ipc.open_stream(reply.content).read_all()
    recorded = set(zip(table["key"].to_pylist(), table["prediction"].to_pylist(), strict=True))
    n_missing = len(answered.items() - recorded)
    print_row(
        database, *(f"{count:,}" for count in (kills.total(), len(answered), n_missing, len(table) - len(answered)))
    )
    return n_missing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=1_000_000, help="stored before the lookups; 0 skips speed")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--connections", type=int, default=CONNECTIONS)
    parser.add_argument("--kills", type=int, default=50, help="on each database; 0 skips them")
    options = parser.parse_args()
    if options.decisions:
        heads = "requests/s", "p50 ms", "p99 ms", "server CPU µs", "rows/s in bulk", "lookup ms", "slowest lookup ms"
        print_head(f"one row, {options.decisions:,} decisions stored", *heads)
        for database in DATABASES:
            with contextlib.ExitStack() as stack:
                measure(database, options, stack)
    if options.kills:
        n_missing = 0
        print_head("database", "kills", "rows answered", "missing", "recorded besides")
        for database in DATABASES:
            with contextlib.ExitStack() as stack:
                n_missing += survive(database, options, stack)
        if n_missing:
            raise SystemExit(f"{n_missing:,} answered decisions are missing.")


if __name__ == "__main__":
    main()
