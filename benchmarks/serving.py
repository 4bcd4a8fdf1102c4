"""`/predict` against MLServer and BentoML, and its latency while the service is at other work.

Gainwood has its default settings, and answers with probabilities and node ids too; the peers send only the classes.
"""

import argparse
import os
import statistics
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import httpx
import msgspec
import numpy as np
import pyarrow as pa

from benchmarks import peer_servers
from benchmarks.load import CONNECTIONS, N_FEATURES, Run, as_arrow, as_csv, hammer, labelled
from benchmarks.peers import print_head, print_row
from tests.support.service import Service, eventually, expect

TRAINING_ROWS, DEPTH, LEAST_LEAF = 50_000, 8, 50
LONG_TRAINING_ROWS, LARGE_FILE_ROWS, BATCH_ROWS = 1_000_000, 200_000, 100_000
JSON, ARROW, BINARY = "application/json", "application/vnd.apache.arrow.stream", "application/octet-stream"
JSON_LENGTH = "Inference-Header-Content-Length"
NAMED_ROWS, V2, CSV = "Gainwood, named rows", "Gainwood, `/v2`", "Gainwood, CSV"
_PIECE_BYTES = 2**20


class Request(NamedTuple):
    server: Service | peer_servers.Server
    path: str
    body: bytes
    classes_in: Callable[[httpx.Response], list] | None
    media_type: str = JSON
    headers: dict | None = None

    def send(self, client):
        headers = {"Content-Type": self.media_type, "Accept": self.media_type} | (self.headers or {})
        reply = client.post(self.server.url + self.path, content=self.body, headers=headers)
        assert reply.status_code == 200, reply.text
        return reply

    def check(self, expected):
        with httpx.Client(trust_env=False, timeout=60) as client:
            reply = self.send(client)
        assert self.classes_in is None or self.classes_in(reply) == expected, f"{reply.url} has other answers."

    def repeat(self, directory, seconds, connections=CONNECTIONS):
        sent = self.server.url + self.path, self.body, self.media_type
        return hammer(directory, self.server.process, *sent, seconds, connections, self.headers)


def matrix_of(table):
    return np.column_stack([column.to_numpy() for column in table.columns])


def requests_for(table, service, empty, mlserver=None, bentoml=None):
    """The same rows in each server's words. Neither peer takes Arrow, and a bare matrix is their fastest JSON."""
    encode, rows = msgspec.json.encode, matrix_of(table).tolist()
    tensor, block = {"name": "rows", "shape": table.shape, "datatype": "FP64"}, matrix_of(table).tobytes()
    tensors = encode({"inputs": [tensor | {"data": matrix_of(table).ravel().tolist()}]})
    sized = tensor | {"parameters": {"binary_data_size": len(block)}}
    head = encode({"inputs": [sized], "parameters": {"binary_data_output": True}})
    framing = {JSON_LENGTH: str(len(head))}
    named = encode({"tree": "tree", "rows": table.to_pylist()})
    arrays = encode({"tree": "tree", "columns": table.column_names, "rows": rows})

    def predictions(reply):
        return reply.json()["predictions"]

    def outputs(reply):
        return reply.json()["outputs"][0]["data"]

    def blocks(reply):
        return np.frombuffer(reply.content[int(reply.headers[JSON_LENGTH]) :], "<i8").tolist()

    def column(reply):
        return pa.ipc.open_stream(reply.content).read_all()["prediction"].to_pylist()

    requests = {
        NAMED_ROWS: Request(service, "/predict", named, predictions),
        "MLServer": Request(mlserver, "/v2/models/tree/infer", tensors, outputs),
        "Gainwood, `columns` and `rows`": Request(service, "/predict", arrays, predictions),
        "BentoML": Request(bentoml, "/predict", encode({"rows": rows}), httpx.Response.json),
        "Gainwood, Arrow": Request(service, "/predict?tree=tree", as_arrow(table), column, ARROW),
        V2: Request(service, "/v2/models/tree/infer", tensors, outputs),
        f"{V2}, binary tensors": Request(service, "/v2/models/tree/infer", head + block, blocks, BINARY, framing),
        "empty ASGI handler": Request(empty, "/", arrays, None),
    }
    return {name: request for name, request in requests.items() if request.server}


def medians(runs):
    return Run(*map(statistics.median, zip(*runs, strict=True)))


def compare(title, requests, expected, directory, options):
    runs = defaultdict(list)
    for request in requests.values():
        request.check(expected)
    for _ in range(options.rounds):
        for name, request in requests.items():
            runs[name].append(request.repeat(directory, options.seconds))
    results = {name: medians(runs[name]) for name in sorted(runs, key=lambda name: not name.startswith("Gainwood"))}
    peer = results.get("MLServer")
    print_head(title, "requests/s", "× MLServer", "p50 ms", "p99 ms", "server CPU µs")
    for name, run in results.items():
        rate, ratio = f"{run.per_second:,.0f}", f"{run.per_second / peer.per_second:.1f}" if peer else ""
        print_row(name, rate, ratio, f"{run.p50_ms:.2f}", f"{run.p99_ms:.2f}", f"{run.cpu_microseconds:,.0f}")


def compare_batches(service, table, options):
    """One request at a time, as a batch job sends them."""
    requests, runs = requests_for(table, service, None), defaultdict(list)
    csv = Request(service, "/predict?tree=tree", as_csv(table), None, "text/csv")
    for _ in range(1 + options.rounds):  # The first warms up.
        for name, request in {CSV: csv, **requests}.items():
            started = time.perf_counter()
            request.send(service.client)
            runs[name].append(time.perf_counter() - started)
    seconds = {name: statistics.median(each[1:]) for name, each in runs.items()}
    print_head(f"{len(table):,} rows", "ms", "× CSV")
    for name, each in seconds.items():
        print_row(name, f"{1e3 * each:,.0f}", f"{each / seconds[CSV]:.1f}")


@contextmanager
def training(service, dataset):
    tree = expect(202, service.send("/trees", None, dataset=dataset, target="y", algorithm="cart", wait=0))["id"]
    eventually(lambda: service.tree(tree)["status"] == "training")
    yield
    assert service.tree(tree)["status"] == "training", "The training ended before the measurement did."
    expect(204, service.client.delete(f"/trees/{tree}"))


@contextmanager
def training_and_sending(service, dataset, path, file):
    done, n_sent = threading.Event(), 0

    def send_until_done():
        nonlocal n_sent
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)  # A real sender has a machine of its own.
        while not done.is_set():
            pieces = (file[start : start + _PIECE_BYTES] for start in range(0, len(file), _PIECE_BYTES))
            service.client.post(path, content=pieces).raise_for_status()
            n_sent += 1

    with ThreadPoolExecutor(1) as thread, training(service, dataset):
        sending = thread.submit(send_until_done)
        try:
            eventually(lambda: n_sent)
            yield
            assert n_sent > 1, "No file got through during the measurement. Give it more --seconds."
        finally:
            done.set()
    sending.result()


def disturb(service, request, directory, options):
    dataset = service.store(as_arrow(labelled(LONG_TRAINING_ROWS, seed=1)))["id"]
    file = as_csv(labelled(LARGE_FILE_ROWS, seed=2))
    both = f"training, and {len(file) / 1e6:.0f} MB of CSV being"
    situations = {
        "idle": nullcontext,
        "training": lambda: training(service, dataset),
        f"{both} stored": lambda: training_and_sending(service, dataset, "/datasets", file),
        f"{both} scored": lambda: training_and_sending(service, dataset, "/predict?tree=tree", file),
    }
    for connections in (1, CONNECTIONS):
        runs = defaultdict(list)
        for _ in range(min(options.rounds, 2)):  # Each takes long to set up.
            for name, situation in situations.items():
                with situation():
                    runs[name].append(request.repeat(directory, max(options.seconds, 3), connections))
        print_head(f"one row, {connections} at a time", "requests/s", "p50 ms", "p99 ms", "p99 × idle")
        for name in situations:
            run, idle = medians(runs[name]), medians(runs["idle"])
            figures = f"{run.p50_ms:.2f}", f"{run.p99_ms:.2f}", f"{run.p99_ms / idle.p99_ms:.1f}"
            print_row(name, f"{run.per_second:,.0f}", *figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="of interleaved runs")
    parser.add_argument("--seconds", type=int, default=2, help="of each run")
    parser.add_argument("--alone", action="store_true", help="without the peers, and without other work")
    options, table = parser.parse_args(), labelled(TRAINING_ROWS)
    features = table.drop_columns("y")
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gainwood-serving-")))
        service = Service(directory, niceness=None).launch()
        stack.callback(service.stop)
        np.savez(directory / "table.npz", features=matrix_of(features), labels=table["y"].to_numpy())
        with ExitStack() as peers:
            fitting = directory, directory / "table.npz", DEPTH, LEAST_LEAF
            starts = () if options.alone else (peer_servers.mlserver, peer_servers.bentoml)
            others = [peers.enter_context(peer_servers.empty(directory))]
            others += [peers.enter_context(start(*fitting)) for start in starts]
            service.wait_until_ready()
            growth = {"algorithm": "cart", "pruning": "none", "max_depth": DEPTH, "min_leaf_count": LEAST_LEAF}
            tree = service.train(as_arrow(table), target="y", alias="tree", **growth)
            print(f"{N_FEATURES} features, {tree['leaf_count']} leaves, {CONNECTIONS} connections, ", end="")
            print(f"{os.cpu_count()} cores shared with wrk; medians of {options.rounds} runs of {options.seconds} s")
            for title, n_rows in (("1,000 rows", 1_000), ("one row", 1)):
                requests = requests_for(features[:n_rows], service, *others)
                expected = service.predict("tree", as_csv(features[:n_rows]))["predictions"]
                compare(title, requests, expected, directory, options)
        compare_batches(service, labelled(BATCH_ROWS, seed=3).drop_columns("y"), options)
        if not options.alone:
            disturb(service, requests[NAMED_ROWS], directory, options)


if __name__ == "__main__":
    main()
