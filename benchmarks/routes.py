"""Every route, the client and the command line, small and large, on both databases."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import msgspec
import pyarrow.parquet as pq

from benchmarks.load import N_FEATURES, as_arrow, as_csv, cpu_seconds, labelled
from benchmarks.peers import print_head, print_row
from gainwood.client import Client
from gainwood.export.formats import FORMATS
from tests.support.postgres import Postgres
from tests.support.service import GAINWOOD, Service, environment

SIZES = {"small": 150, "large": 100_000}
TRAINING_ROWS = (1_000, 100_000, 1_000_000)
UNPRUNED = {"target": "y", "algorithm": "cart", "pruning": "none"}
FOREST = {"target": "y", "algorithm": "forest", "tree_count": 10}
RULES = [{"when": [{"column": "x0", "op": ">", "value": 0}], "at_most": 1}]  # True, so every region is searched.
EXPORT_OPTIONS = {name: {"depth": 7} for name in ("svg", "dot", "mermaid")}  # Drawings refuse a large tree.
N_STARTS, MOST_RUNS, SECONDS_EACH = 3, 25, 0.3


class Stopwatch:
    """Milliseconds by operation and column: the median on the clock, or the mean of the service's CPU."""

    def __init__(self, options):
        self._only, self._cpu = re.compile(options.only), options.cpu
        self.results = defaultdict(dict)

    def time(self, service, column, operations):
        for name, operation in operations.items():
            if self._only.search(name):
                self.results[name][column] = self._milliseconds(service, operation)

    def _milliseconds(self, service, operation):
        """An operation may be a pair, whose first part makes what the second needs and is not timed."""
        prepare, timed = operation if isinstance(operation, tuple) else (lambda: None, lambda _: operation())
        runs, spent = [], []
        while len(runs) < 2 or (len(runs) <= MOST_RUNS and sum(runs[1:]) < SECONDS_EACH):
            prepared = prepare()
            before, started = self._cpu and cpu_seconds(service.process), time.perf_counter()
            timed(prepared)
            runs.append(time.perf_counter() - started)
            spent.append(self._cpu and cpu_seconds(service.process) - before)
        return 1e3 * (statistics.mean(spent[1:]) if self._cpu else statistics.median(runs[1:]))  # The first warms up.

    def print(self, title):
        columns = sorted({column for row in self.results.values() for column in row}, reverse=True)
        print_head(f"{title}, {'CPU ' if self._cpu else ''}ms", *columns)
        for name, row in self.results.items():
            print_row(name, *(f"{row[column]:,.1f}" for column in columns))
        self.results.clear()


def caller(service):
    def call(method, path, content=None, headers=None, **query):
        """Bodies are encoded beforehand and replies are not decoded, so that the time is the service's."""
        reply = service.client.request(method, path, content=content, headers=headers, params=query)
        assert reply.status_code in (200, 201, 204), f"{method} {path}: {reply.text}"
        return reply

    return call


def sized_operations(service, client, table):
    call, encode = caller(service), msgspec.json.encode
    get, post, put = (partial(partial, call, method) for method in ("GET", "POST", "PUT"))
    csv, arrow, rows = as_csv(table), as_arrow(table), table[:1000].to_pylist()
    dataset = service.store(arrow)["id"]
    described = service.train(dataset=dataset, **UNPRUNED)
    tree, smaller = f"/trees/{described['id']}", encode({"max_leaves": described["leaf_count"] // 2})
    other, export = post(f"{tree}/prune", smaller)().json()["id"], get(f"{tree}/export")().content
    move = {"tree": described["id"], "force": True}
    gated = encode(move | {"gate": {"dataset": dataset, "tolerance": 1}})
    recorded, source = encode(move | {"record": {"key": "x0"}}), f"{len(table)}.parquet"
    forest = f"/trees/{service.train(dataset=dataset, **FOREST)['id']}"
    pq.write_table(table, service.settings["sources"] / source)
    tensors = [
        {"name": name, "shape": [len(table)], "datatype": "FP64", "data": table[name].to_pylist()}
        for name in table.column_names[:N_FEATURES]
    ]

    def delete(reply):
        call("DELETE", reply.headers["Location"])

    def predict_once(reply):
        call("POST", f"{reply.headers['Location']}/predict", encode(rows[:1]))

    return described["leaf_count"], {
        "`POST /datasets`, CSV": post("/datasets", csv),
        "`POST /datasets`, Arrow": post("/datasets", arrow),
        "`POST /datasets`, a source": post("/datasets", source=source),
        "`GET /datasets/{id}`": get(f"/datasets/{dataset}"),
        "`DELETE /datasets/{id}`": (post("/datasets", arrow), delete),
        "`POST /trees`, CSV, unpruned CART": post("/trees", csv, wait=600, **UNPRUNED),
        "`GET /trees/{tree}`": get(tree),
        "`DELETE /trees/{tree}`": (post(f"{tree}/prune", smaller), delete),
        "predict, a tree's first row": (post(f"{tree}/prune", smaller), predict_once),
        "predict, CSV to CSV": post(f"{tree}/predict", csv, {"Accept": "text/csv"}),
        "predict, Arrow to Arrow": post(f"{tree}/predict", arrow, {"Accept": "application/vnd.apache.arrow.stream"}),
        "predict, JSON to JSON": post(f"{tree}/predict", encode({"rows": table.to_pylist()})),
        "predict, dataset to JSON": post(f"{tree}/predict", dataset=dataset),
        "predict, `/v2`": post(f"/v2/models/{described['id']}/infer", encode({"inputs": tensors})),
        "evaluate, dataset": post(f"{tree}/evaluate", dataset=dataset),
        "evaluate, dataset, by a column": post(f"{tree}/evaluate", dataset=dataset, by="x9"),
        "prune to half": post(f"{tree}/prune", smaller),
        "edit, cut back a node": post(f"{tree}/edit", encode({"node": 1, "leaf": True})),
        "edit, grow a node again": post(f"{tree}/edit", encode({"node": 1, "grow": True, "wait": 600})),
        "edit, recount": post(f"{tree}/edit", encode({"dataset": dataset, "wait": 600})),
        "explain, a page of nodes": get(f"{tree}/explain"),
        "explain, one row": post(f"{tree}/explain", encode(rows[:1])),
        "explain, 100 rows": post(f"{tree}/explain", encode(rows[:100])),
        "diff": get(f"{tree}/diff/{other}"),
        "diff, dataset": get(f"{tree}/diff/{other}", dataset=dataset),
        "check": post(f"{tree}/check", encode({"rules": RULES})),
        "drift": get(f"{tree}/drift"),
        "drift, dataset": get(f"{tree}/drift", dataset=dataset),
        **{f"export `{name}`": get(f"{tree}/export", format=name, **EXPORT_OPTIONS.get(name, {})) for name in FORMATS},
        "export `report`, dataset": get(f"{tree}/export", format="report", dataset=dataset),
        "import": post("/trees/import", export),
        "import, PMML": post("/trees/import", get(f"{tree}/export", format="pmml")().content),
        "`PUT /aliases/{name}`": put("/aliases/plain", encode(move)),
        "`PUT /aliases/{name}`, a rule": put("/aliases/ruled", encode(move | {"rules": RULES})),
        "`PUT /aliases/{name}`, a gate": (put("/aliases/gated", gated), lambda _: put("/aliases/gated", tree=other)()),
        "predict, recorded": (put("/aliases/recorded", recorded), lambda _: post("/predict", arrow, tree="recorded")()),
        "forest of 10, train": post("/trees", dataset=dataset, wait=600, **FOREST),
        "forest of 10, predict Arrow": post(f"{forest}/predict", arrow),
        "forest of 10, explain one row": post(f"{forest}/explain", encode(rows[:1])),
        "client, predict one row": partial(client.predict, described, rows[:1]),
        "client, predict a DataFrame": partial(client.predict, described, table.to_pandas()),
    }


def plain_operations(service):
    """They run last, when there are trees and datasets to list."""
    call, csv = caller(service), as_csv(labelled(SIZES["small"]))
    train = partial(partial, call, "POST", "/trees", csv, target="y", wait=600)
    tree = train(algorithm="cart", alias="small")().json()

    def run(*command):
        variables = environment(url=service.url)
        return partial(subprocess.run, command, env=variables, check=True, capture_output=True)

    paths = ["/health", "/ready", "/metrics", "/", "/openapi.json", "/trees", "/datasets", "/aliases", "/aliases/small"]
    paths += ["/aliases/small/history", "/aliases/recorded/decisions", "/keys", "/v2/models/small"]
    return {
        **{f"`GET {path}`": partial(call, "GET", path) for path in paths},
        "`GET /trees?search=`": partial(call, "GET", "/trees", search="small"),
        "`PATCH /trees/{tree}`": partial(call, "PATCH", "/trees/small", b'{"name": "Small"}'),
        "`DELETE /aliases/{name}`": (
            partial(call, "PUT", "/aliases/gone", tree="small"),
            lambda _: call("DELETE", "/aliases/gone"),
        ),
        **{f"train {SIZES['small']} rows, `{name}`": train(algorithm=name) for name in ("id3", "c4.5", "cart", "auto")},
        "`python -c pass`": run(sys.executable, "-c", "pass"),
        "`import gainwood.client`": run(sys.executable, "-c", "import gainwood.client"),
        "`gainwood --help`": run(GAINWOOD, "--help"),
        "`gainwood list`": run(GAINWOOD, "list", "--limit=10"),
        "`gainwood predict`": run(GAINWOOD, "predict", "small", *(f"{name}=0" for name in tree["required_columns"])),
    }


def time_trainings(services):
    print_head("training from a dataset, depth 8", "MB", "`fit_seconds`", "ms beyond it", "ms allowed")
    for n_rows in TRAINING_ROWS:
        table = labelled(n_rows)
        for name, service in services.items():
            dataset, runs = service.store(as_arrow(table))["id"], []
            for _ in range(3):
                started = time.perf_counter()
                fit_seconds = service.train(dataset=dataset, max_depth=8, **UNPRUNED)["timings"]["fit_seconds"]
                runs.append((fit_seconds, time.perf_counter() - started - fit_seconds))
            fit_seconds, beyond = map(statistics.median, zip(*runs, strict=True))
            megabytes = table.nbytes / 1e6
            figures = f"{megabytes:.1f}", f"{fit_seconds:.3f}", f"{1e3 * beyond:.0f}", f"{100 + 2 * megabytes:.0f}"
            print_row(f"{n_rows:,} rows, {name}", *figures)


@contextmanager
def started_service(database_url, n_starts):
    """Also gives the median seconds from the command to ready."""
    with tempfile.TemporaryDirectory(prefix="gainwood-routes-") as directory:
        (sources := Path(directory, "sources")).mkdir()
        service, runs = Service(directory, database_url=database_url, niceness=None, sources=sources), []
        try:
            for _ in range(n_starts):
                if runs:
                    service.stop()
                started = time.perf_counter()
                service.start()
                runs.append(time.perf_counter() - started)
            yield service, statistics.median(runs)
        finally:
            service.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="only the operations whose names match")
    parser.add_argument("--cpu", action="store_true", help="the service's CPU time, in place of the clock's")
    options = parser.parse_args()
    stopwatch, services = Stopwatch(options), {}
    with ExitStack() as stack:
        postgres = Postgres()
        stack.callback(postgres.remove)
        print("SQLite syncs every commit. Postgres is on loopback, with `fsync=off`.")
        print_head("service", "seconds from start to ready")
        for name, url in {"SQLite": None, "Postgres": postgres.new_database()}.items():
            services[name], seconds = stack.enter_context(started_service(url, 1 if options.only else N_STARTS))
            print_row(name, f"{seconds:.2f}")
        legend = {}
        for size, n_rows in SIZES.items():
            for name, service in services.items():
                with Client(service.url) as client:
                    n_leaves, operations = sized_operations(service, client, labelled(n_rows))
                    stopwatch.time(service, f"{size}, {name}", operations)
            legend[size] = f"{size.capitalize()}: {n_rows:,} rows of {N_FEATURES} features, {n_leaves:,} leaves."
        print("\n" + " ".join(legend.values()))
        stopwatch.print("by size")
        for name, service in services.items():
            stopwatch.time(service, name, plain_operations(service))
        stopwatch.print("the rest")
        if re.search(options.only, "training from a dataset"):
            time_trainings(services)


if __name__ == "__main__":
    main()
