"""Tables that do not fit in a service's memory, which is made small here."""

from contextlib import suppress

import numpy as np
import psutil
import pyarrow as pa
import pytest

from tests.support.service import Service, eventually, expect, problem
from tests.support.sources import (
    FEATURES,
    LITTLE_MEMORY,
    approximately,
    fingerprint_in_memory,
    offer,
    parquet_bytes,
    too_large,
)

OPTIONS = {"target": "bad", "features": FEATURES, "algorithm": "cart", "pruning": "none", "max_depth": 4}
SLOW = {"target": "bad", "features": FEATURES, "algorithm": "cart", "pruning": "cost_complexity", "max_depth": 14}


@pytest.fixture(scope="module")
def table():
    return too_large()


@pytest.fixture(scope="module")
def fingerprint(table):
    return fingerprint_in_memory(table, OPTIONS)


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    service = Service(
        tmp_path_factory.mktemp("narrow"), sources=tmp_path_factory.mktemp("sources"), **LITTLE_MEMORY
    ).launch()
    try:
        service.wait_until_ready()
        yield service
    finally:
        service.stop()


@pytest.fixture(scope="module")
def source(narrow, table):
    return offer(narrow, table, [1, 300_000, 50_000])[0]


@pytest.fixture(scope="module")
def dataset(narrow, source):
    return narrow.store(None, source=source)["id"]


@pytest.fixture(scope="module")
def tree(narrow, dataset):
    return narrow.train(dataset=dataset, **OPTIONS)


def scratch_of(service, pattern="*"):
    return list((service.settings["data_dir"] / "scratch").glob(pattern))


def under_way(service, dataset):
    """A training's id, once it has scratch files and has made progress."""
    tree_id = expect(202, service.send("/trees", None, dataset=dataset, wait=0, **SLOW))["id"]
    eventually(lambda: scratch_of(service, "*/*") and 0 < (service.tree(tree_id)["progress"] or 0) < 1)
    return tree_id


def test_a_source_gives_the_tree_that_memory_would(narrow, tree, fingerprint):
    assert tree["fingerprint"] == fingerprint
    assert scratch_of(narrow) == []


def test_a_large_training_leaves_no_memory_to_be_counted_against_the_next(start_service, narrow, source):
    service = start_service(sources=narrow.settings["sources"], **LITTLE_MEMORY)
    dataset, worker = service.store(None, source=source)["id"], service.member("worker")
    service.train(b"x,y\n1,a\n2,b\n", target="y")

    def held_by_children():
        with suppress(psutil.NoSuchProcess):
            return sum(child.memory_info().rss for child in worker.children(recursive=True))
        return np.inf

    before = held_by_children()
    service.train(dataset=dataset, **OPTIONS)

    eventually(lambda: held_by_children() < before + 24 * 2**20)


def test_what_needs_all_rows_at_once_is_refused_with_the_way_out(narrow, dataset, tree):
    own, options = f"/trees/{tree['id']}", {"dataset": dataset}
    n_trees = len(narrow.client.get("/trees").json()["items"])

    for algorithm in ("c4.5", "forest"):
        reply = narrow.send("/trees", None, target="bad", algorithm=algorithm, **options)
        assert "Use auto, cart or id3" in problem(422, "not_enough_memory", reply)["detail"]
    for reply in (
        narrow.send(f"{own}/predict", None, **options),
        narrow.send(f"{own}/explain", None, **options),
        narrow.send(f"{own}/edit", None, **options),
        narrow.client.get(f"{own}/drift", params=options),
        narrow.client.get(f"{own}/diff/{tree['id']}", params=options),
        narrow.client.get(f"{own}/export", params=options | {"format": "report"}),
    ):
        assert "raise the setting" in problem(422, "not_enough_memory", reply)["detail"]
    gated = narrow.client.put("/aliases/gated", json={"tree": tree["id"], "gate": options})
    assert "a smaller source" in problem(422, "invalid_option", gated)["detail"]
    assert len(narrow.client.get("/trees").json()["items"]) == n_trees


def test_evaluating_streams_and_gives_the_figures_of_a_service_with_room(narrow, service, table, dataset, tree):
    exported = narrow.client.get(f"/trees/{tree['id']}/export", params={"format": "json"}).content
    copy = expect(201, service.send("/trees/import", exported))["id"]

    ours = expect(200, narrow.send(f"/trees/{tree['id']}/evaluate", None, dataset=dataset, by="region"))
    theirs = expect(
        200, service.send(f"/trees/{copy}/evaluate", parquet_bytes(table.select([*FEATURES, "bad"])), by="region")
    )

    assert ours | {"tree": copy} == approximately(theirs)


def test_a_training_opens_no_port_and_its_scratch_files_go_when_it_is_cancelled(narrow, dataset):
    tree_id, worker = under_way(narrow, dataset), narrow.member("worker")
    family = [worker, *worker.children(recursive=True)]
    assert [each for process in family for each in process.net_connections("inet")] == []

    expect(204, narrow.client.delete(f"/trees/{tree_id}"))

    eventually(lambda: not scratch_of(narrow))


@pytest.mark.long
def test_scratch_files_go_after_a_kill_and_the_training_ends(start_service, database_url, narrow, source, fingerprint):
    service = start_service(database_url=database_url, sources=narrow.settings["sources"], **LITTLE_MEMORY)
    dataset = service.store(None, source=source)["id"]
    tree_id = expect(202, service.send("/trees", None, dataset=dataset, wait=0, **OPTIONS))["id"]
    folder = eventually(lambda: scratch_of(service, "*/*"))[0].parent
    service.kill()
    assert folder.exists()

    assert service.start().tree(tree_id, wait=240)["fingerprint"] == fingerprint
    eventually(lambda: not scratch_of(service))


@pytest.mark.long
def test_an_upload_that_does_not_fit_is_trained_in_shards_too(start_service, database_url, table, fingerprint):
    service = start_service(database_url=database_url, training_memory_bytes=LITTLE_MEMORY["training_memory_bytes"])

    assert service.train(parquet_bytes(table), **OPTIONS)["fingerprint"] == fingerprint
    by_auto = service.train(
        dataset=service.store(parquet_bytes(table))["id"], target="bad", features=FEATURES, max_depth=3
    )
    assert "chosen_on_sample" in [warning["code"] for warning in by_auto["warnings"]]


@pytest.mark.long
def test_the_least_memory_that_the_manual_allows_does_for_ids_and_many_columns(start_service, tmp_path, table):
    (sources := tmp_path / "sources").mkdir()
    service = start_service(sources=sources, training_threads=8, **dict.fromkeys(LITTLE_MEMORY, 256 * 2**20))
    zips = pa.array([f"z{number}" for number in range(3_000)]).take(
        np.random.default_rng(0).integers(0, 3_000, 500_000)
    )
    table = table.append_column("zip", zips).append_column("key", [[f"k-{row:034}" for row in range(500_000)]])
    for number in range(15):
        table = table.append_column(f"more {number}", table["spare 0"])
    dataset = service.store(None, source=offer(service, table, [100_000, 200_000])[0])
    options = {"dataset": dataset["id"], "target": "bad", "algorithm": "cart", "pruning": "none", "max_depth": 2}

    refused = problem(422, "not_enough_memory", service.send("/trees", None, **options))
    by_cart = service.train(ignore=["key"], **options)
    by_auto = service.train(dataset=dataset["id"], target="bad", features=[*FEATURES, "zip"])

    assert (refused["column"], by_cart["status"]) == ("key", "ready")
    assert "chosen_on_sample" in [warning["code"] for warning in by_auto["warnings"]]
