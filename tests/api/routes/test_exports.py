import codecs
import json
import sqlite3
from contextlib import closing

import pytest

from gainwood.export.formats import FORMATS
from tests.support.service import expect, problem

ROWS = [{"有自己的房子": house, "有工作": job} for house in ("是", "否", None, "租") for job in ("是", "否", None)]


@pytest.fixture(scope="module")
def loans(service):
    return service.train_loans(algorithm="c4.5", alias="导出")


@pytest.fixture(scope="module")
def document(service, loans):
    return export(service, loans["id"]).content


def export(service, tree, **options):
    return service.client.get(f"/trees/{tree}/export", params=options)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_comes_as_a_file_named_for_the_tree_s_id(service, loans, name):
    reply = export(service, "导出", format=name)

    assert reply.status_code == 200
    assert reply.headers["content-type"].startswith(FORMATS[name].media_type)
    assert reply.headers["content-disposition"] == f'inline; filename="{loans["id"]}.{FORMATS[name].extension}"'
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    assert "有自己的房子".encode() in reply.content


def test_exported_programs_answer_as_predict_does(service, loans):
    module = {}
    exec(export(service, loans["id"], format="python").text, module)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE 申请 (有自己的房子, 有工作)")
        database.executemany("INSERT INTO 申请 VALUES (:有自己的房子, :有工作)", ROWS)
        scored = database.execute(export(service, loans["id"], format="sql", table="申请").text).fetchall()

    expected = service.predict(loans["id"], ROWS)["predictions"]

    assert [module["predict"](row) for row in ROWS] == [row[0] for row in scored] == expected


def test_an_import_has_the_same_fingerprint_statistics_and_answers(each_service):
    service, tree = each_service, each_service.train_loans(algorithm="c4.5")

    reply = service.client.post("/trees/import?alias=imported", content=export(service, tree["id"]).content)

    copy = expect(201, reply)
    assert reply.headers["location"] == f"/trees/{copy['id']}" != f"/trees/{tree['id']}"
    for field in ("fingerprint", "scores", "parameters", "columns", "pruning_path"):
        assert copy[field] == tree[field]
    reports = [expect(200, service.client.get(f"/trees/{name}/explain")) for name in (tree["id"], "imported")]
    assert reports[0]["nodes"] == reports[1]["nodes"]
    assert service.predict("imported", ROWS)["probabilities"] == service.predict(tree["id"], ROWS)["probabilities"]


def test_a_large_tree_makes_the_round_trip_and_can_be_pruned(service):
    tree = service.train([{"x": x, "y": x % 2} for x in range(2600)], target="y", algorithm="cart", pruning="none")
    document = export(service, tree["id"]).content

    copy = expect(201, service.client.post("/trees/import", content=document))
    pruned = expect(201, service.client.post(f"/trees/{copy['id']}/prune", json={"max_depth": 2}))

    assert len(document) > 2**20
    assert copy["fingerprint"] == tree["fingerprint"]
    expect(201, service.client.post("/trees/import", content=export(service, pruned["id"]).content))
    assert "depth=2499" in problem(422, "not_expressible", export(service, copy["id"], format="svg"))["detail"]
    assert export(service, copy["id"], format="svg", depth=3).text.count("<g ") == 7


def test_an_import_takes_a_form_and_a_file_as_an_editor_saves_it(service, loans, document):
    saved = codecs.BOM_UTF8 + json.dumps(json.loads(document), indent=2).replace("\n", "\r\n").encode()

    reply = service.client.post("/trees/import", files={"file": ("loans.json", saved)}, data={"alias": "by-form"})

    assert expect(201, reply)["fingerprint"] == service.tree("by-form")["fingerprint"] == loans["fingerprint"]


def test_a_repeated_import_makes_one_tree(service, document):
    replies = [
        service.client.post("/trees/import", content=document, headers={"Idempotency-Key": "import"}) for _ in "12"
    ]

    assert expect(201, replies[0])["id"] == expect(201, replies[1])["id"]


@pytest.mark.parametrize(
    "options", [{"format": "pickle"}, {"depth": 1}, {"format": "svg", "depth": -1}, {"format": "sql", "table": "a..b"}]
)
def test_a_wrong_option_is_refused(service, loans, options):
    problem(422, "invalid_option", export(service, loans["id"], **options))


def test_an_unknown_tree_has_no_export(service):
    problem(404, "not_found", export(service, "nothing"))


@pytest.mark.parametrize("body", [b"", b"a,b\n1,2\n", b'{"format": "gainwood-tree", "vers', b'{"rows": []}'])
def test_what_is_no_export_is_refused(service, body):
    problem(422, "invalid_tree", service.client.post("/trees/import", content=body))


@pytest.mark.parametrize("parameters", [{"criterion": "squared_error"}, {"weight": ["a"]}, {"pruned_further": 1}])
def test_parameters_that_no_training_has_are_refused(service, document, parameters):
    reply = service.client.post("/trees/import", json=json.loads(document) | {"parameters": parameters})

    assert next(iter(parameters)) in problem(422, "invalid_tree", reply)["detail"]


def test_a_newer_export_is_refused(service, document):
    problem(409, "newer_format", service.client.post("/trees/import", json=json.loads(document) | {"version": 99}))
