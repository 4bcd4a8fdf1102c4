"""Watches a service's memory over a million one-row prediction requests and a thousand trees.

The cache of trees is set small, so that it is full after the first round and any later growth is a leak.
"""

import json
import random
import socket
import tempfile

from tests.support.service import Service

N_ROUNDS, TREES_A_ROUND, REQUESTS_A_TREE = 10, 100, 1_000
CACHE_BYTES = 64 * 2**20
SETTLING_ROUNDS = 2
MOST_GROWTH = 0.05  # Of any group of processes, after it has settled.
_PIPELINED = 100


def random_row(chance):
    """One in twenty has a missing value, and as many a category that no request has had before."""
    kind = chance.choice("abcdef") if chance.random() > 0.05 else f"new {chance.random()}"
    return {"x": chance.random() if chance.random() > 0.05 else None, "z": chance.random(), "kind": kind}


def train(service, chance):
    rows = [random_row(chance) | {"kind": chance.choice("abcdef"), "y": chance.choice("pqr")} for _ in range(200)]
    algorithm = chance.choice(["id3", "c4.5", "cart"])
    return service.train(rows, target="y", algorithm=algorithm, pruning="none", alias="live")["id"]


def predict(connection, tree, chance):
    """On a bare socket, since an HTTP client takes many times as long as the service does."""
    bodies = [json.dumps({"tree": tree, "rows": [random_row(chance)]}).encode() for _ in range(_PIPELINED)]
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    connection.sendall(b"".join(head % len(body) + body for body in bodies))
    replies = b""
    while replies.count(b"HTTP/1.1 ") < _PIPELINED:
        replies += (received := connection.recv(2**20))
        assert received, "The service closed the connection."
    assert replies.count(b"HTTP/1.1 200") == _PIPELINED, replies[:1000]


def resident_mebibytes(service):
    api, worker = service.member("api-0"), service.member("worker")
    groups = {
        "supervisor": [service.process],
        "api": [api],
        "its children": api.children(recursive=True),
        "worker": [worker],
        "trainers": worker.children(recursive=True),
    }
    return {name: sum(process.memory_info().rss for process in group) / 2**20 for name, group in groups.items()}


def measure(service):
    chance, rounds = random.Random(0), []
    print(f"{'trees':>6}{'requests':>11}", *(f"{name:>13}" for name in resident_mebibytes(service)), " (resident MiB)")
    with socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=60) as connection:
        for n_trees in range(1, N_ROUNDS * TREES_A_ROUND + 1):
            tree = train(service, chance)
            for name in [tree, "live"] * (REQUESTS_A_TREE // _PIPELINED // 2):
                predict(connection, name, chance)
            if n_trees % TREES_A_ROUND == 0:
                rounds.append(resident_mebibytes(service))
                sizes = (f"{size:13.1f}" for size in rounds[-1].values())
                print(f"{n_trees:6,}{n_trees * REQUESTS_A_TREE:11,}", *sizes, flush=True)
    return rounds


def main():
    with tempfile.TemporaryDirectory(prefix="gainwood-memory-") as directory:
        service = Service(directory, tree_cache_bytes=CACHE_BYTES).launch()
        try:
            service.wait_until_ready()
            rounds = measure(service)
        finally:
            service.stop()
    growth = {name: rounds[-1][name] / size - 1 for name, size in rounds[SETTLING_ROUNDS - 1].items()}
    print(f"{f'since round {SETTLING_ROUNDS}':17}", *(f"{share:+13.1%}" for share in growth.values()))
    if grown := [name for name, share in growth.items() if share > MOST_GROWTH]:
        raise SystemExit(f"Memory is not flat: {', '.join(grown)}.")


if __name__ == "__main__":
    main()
