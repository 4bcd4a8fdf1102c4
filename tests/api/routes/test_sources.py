"""A registered source is a dataset like any other, whose files stay where they are."""

import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.service import expect, problem
from tests.support.sources import approximately, loans, offer, parquet_bytes

TABLE = loans(600)
OPTIONS = {"target": "bad", "algorithm": "cart", "max_depth": 3}


def test_a_source_is_profiled_and_trained_as_its_upload_and_outlives_its_dataset(each_service):
    name, folder = offer(each_service, TABLE, [100, 250])
    files = {file: file.read_bytes() for file in folder.iterdir()}

    found, uploaded = each_service.store(None, source=name), each_service.store(parquet_bytes(TABLE))
    ours, theirs = (each_service.train(dataset=each["id"], **OPTIONS) for each in (found, uploaded))

    assert (found["source"], found["name"], found["row_count"], uploaded["source"]) == (name, name, 600, None)
    assert found["columns"] == approximately(uploaded["columns"])
    assert expect(200, each_service.client.get(f"/datasets/{found['id']}")) == found
    assert ours["fingerprint"] == theirs["fingerprint"]
    assert ours["origin"] == {"name": name, "sha256": found["sha256"], "row_count": 600}
    expect(204, each_service.client.delete(f"/datasets/{found['id']}"))
    assert {file: file.read_bytes() for file in folder.iterdir()} == files


def test_the_name_may_come_in_a_query_or_a_form_and_takes_reading_options(service):
    name, _ = offer(service, TABLE, [])
    options = {"source": name, "categorical": "age"}
    parts = {key: (None, value) for key, value in options.items()}

    for request in ({"params": options}, {"data": options}, {"files": parts}):
        columns = expect(201, service.client.post("/datasets", **request))["columns"]
        assert {each["name"]: each["type"] for each in columns}["age"] == "categorical"


def test_a_name_that_is_absent_leaves_the_root_or_comes_with_rows_is_refused(service, tmp_path):
    name, folder = offer(service, TABLE, [])
    pq.write_table(TABLE, tmp_path / "private.parquet")
    (folder / "out.parquet").symlink_to(tmp_path / "private.parquet")

    problem(404, "not_found", service.send("/datasets", None, source="absent"))
    for each in ("..", f"{name}/../..", str(tmp_path), name, ""):
        assert problem(422, "invalid_option", service.send("/datasets", None, source=each))["option"] == "source"
    assert "both" in problem(422, "invalid_option", service.send("/datasets", [{"x": 1}], source=name))["detail"]


def test_a_changed_file_fails_the_training_by_its_name(each_service):
    name, folder = offer(each_service, TABLE, [100])
    dataset = each_service.store(None, source=name)["id"]
    pq.write_table(TABLE[:50], folder / "part-001.parquet")

    failure = problem(409, "source_changed", each_service.send("/trees", None, dataset=dataset, wait=60, **OPTIONS))

    assert failure["file"] == f"{name}/part-001.parquet"
    assert each_service.tree(failure["tree"])["status"] == "failed"


@pytest.fixture(scope="module")
def pair(service):
    """The same rows as a source and as an upload."""
    later = loans(400, seed=1)
    later = later.append_column("id", pa.array([f"a{row}" for row in range(400)]))
    return service.store(None, source=offer(service, later, [150])[0])["id"], service.store(parquet_bytes(later))["id"]


def test_every_route_that_takes_a_dataset_answers_as_for_the_upload(service, pair):
    tree, other = (service.train(parquet_bytes(TABLE), **OPTIONS | {"max_depth": depth})["id"] for depth in (3, 1))

    def answers(dataset):
        def post(route, status=200, **options):
            return expect(status, service.send(f"/trees/{tree}/{route}", None, dataset=dataset, **options))

        def get(route, **options):
            return service.client.get(f"/trees/{tree}/{route}", params={"dataset": dataset, **options})

        gated = {"tree": tree, "gate": {"dataset": dataset}}
        expect(200, service.client.put(alias := f"/aliases/{uuid.uuid4().hex}", json=gated))
        refusal = problem(409, "gate_failed", service.client.put(alias, json={"tree": other}))
        assert "400" in get("export", format="report").raise_for_status().text
        return [
            post("predict", keep=["id"]),
            post("explain"),
            post("evaluate", by="region"),
            post("edit", 201, wait=60)["fingerprint"],
            expect(200, get("drift"))["columns"],
            expect(200, get(f"diff/{other}")),
            (refusal["present_score"], refusal["new_score"]),
        ]

    assert answers(pair[0]) == answers(pair[1])


@pytest.mark.long
def test_a_service_without_sources_names_the_setting(start_service):
    refusal = problem(422, "invalid_option", start_service(worker=False).send("/datasets", None, source="loans"))

    assert "GAINWOOD_SOURCES" in refusal["detail"]
