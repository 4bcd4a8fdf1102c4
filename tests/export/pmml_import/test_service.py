"""Imports through a running service."""

import csv
import math

import pytest

from tests.export.pmml_import.support import document, node, number, simple
from tests.support.service import expect, problem
from tests.support.shared import shared_path


def imported_file(service, name, **options):
    content = shared_path(f"pmml/{name}.pmml").read_bytes()
    return expect(201, service.client.post("/trees/import", content=content, params=options))


def rows_of(name):
    with shared_path(f"pmml/{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_file_from_knime_is_served_with_knimes_answers(service):
    tree = imported_file(service, "knime/audit", alias="from-knime")

    reply = service.predict("from-knime", rows_of("knime/audit.rows"))

    assert reply["predictions"] == [row["Adjusted"] for row in rows_of("knime/audit.answers")]
    assert tree["parameters"]["imported_from"] == "KNIME 3.5.1"
    assert [warning["code"] for warning in tree["warnings"]] == ["unverified_counts", "refuses_rows"]


def test_a_row_without_an_answer_is_refused_in_every_way_in(service):
    root = node("<True/>", 0, node(simple("x", "lessThan", 0), 1), node(simple("x", "greaterOrEqual", 0), 2))
    files = {"file": ("tree.pmml", document({"x": number("x")}, root).decode().encode("utf-16"))}
    tree = expect(201, service.client.post("/trees/import", files=files))["id"]
    rows = [{"x": 1, "y": 2}, {"x": None, "y": 1}]
    dataset = service.store(rows)["id"]

    assert service.predict(tree, rows[:1])["predictions"] == [2]
    for route in ("predict", "explain", "evaluate"):
        for request in ({"json": {"rows": rows}}, {"content": b"x,y\n1,2\n,1\n"}, {"json": {"dataset": dataset}}):
            refusal = problem(422, "no_answer", service.client.post(f"/trees/{tree}/{route}", **request))
            assert (refusal["column"], refusal["rows"]) == ("x", [1])
    tensor = {"name": "x", "datatype": "FP64", "shape": [1], "data": [None]}
    reply = service.client.post(f"/v2/models/{tree}/infer", json={"inputs": [tensor]})
    assert 400 <= reply.status_code < 500
    assert "has no answer" in reply.json()["error"]


@pytest.mark.parametrize(
    ("body", "code"),
    [(b"<PMML><MiningModel/></PMML>", "not_expressible"), (b'<!DOCTYPE a [<!ENTITY b "c">]><a/>', "invalid_tree")],
)
def test_a_file_that_is_refused_says_why(service, body, code):
    problem(422, code, service.client.post("/trees/import", content=body, headers={"Content-Type": "text/xml"}))


@pytest.mark.parametrize("name", ["knime/audit", "rattle/audit", "knime/auto", "rattle/auto"])
def test_recounting_gives_an_imported_tree_its_entropies(service, name):
    tree, rows = imported_file(service, name), rows_of(f"{name}.rows")
    dataset = expect(201, service.client.post("/datasets", content=shared_path(f"pmml/{name}.rows.csv").read_bytes()))

    counted = expect(201, service.client.post(f"/trees/{tree['id']}/edit", json={"dataset": dataset["id"]}))

    report = expect(200, service.client.get(f"/trees/{counted['id']}/explain"))
    root, targets = report["nodes"][0], [row[tree["target"]] for row in rows]
    if tree["classes"]:
        shares = [targets.count(label) / len(rows) for label in tree["classes"]]
        assert root["entropy"] == pytest.approx(-sum(share * math.log2(share) for share in shares))
    else:
        mean = sum(map(float, targets)) / len(rows)
        assert root["variance"] == pytest.approx(sum((float(each) - mean) ** 2 for each in targets) / len(rows))
    assert len(root["candidates"]) > 1
    assert "unverified_counts" not in [warning["code"] for warning in counted["warnings"]]
    assert service.predict(counted["id"], rows)["node_ids"] == service.predict(tree["id"], rows)["node_ids"]
