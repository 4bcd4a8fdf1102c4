import hashlib

import pytest

from tests.api.routes.test_alias_rules import SMALL_IS_LOW
from tests.api.routes.test_aliases import RISING, UNPRUNED
from tests.support.service import expect, problem

LATER = b"x,truth,w,day\n1,low,3,2026-01-05\n1,high,1,2026-04-01\n"


@pytest.fixture(scope="module")
def trained(service):
    """A tree, its training table and another."""
    own = service.store(RISING)["id"]
    return service.train(dataset=own, **UNPRUNED)["id"], own, service.store(LATER, name="later.csv")["id"]


def report(service, tree, headers=None, **options):
    return service.client.get(f"/trees/{tree}/export", params={"format": "report", **options}, headers=headers)


def test_a_report_is_a_file_about_the_named_dataset(service, trained):
    tree, own, later = trained
    reply = report(service, tree, dataset=later, target="truth", weight="w", by=["day", "w"], period="quarter")

    assert (reply.status_code, reply.headers["content-type"]) == (200, "text/html; charset=utf-8")
    assert reply.headers["content-disposition"] == f'inline; filename="{tree}.html"'
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    for words in ("later.csv", hashlib.sha256(LATER).hexdigest(), own, "2026-Q2", "By <bdi>w<", "75.0%"):
        assert words in reply.text
    assert "from the training table" not in reply.text
    assert "from the training table" in report(service, tree, dataset=own).text
    assert "not scored on any table" in report(service, tree).text


def test_it_has_the_rules_of_the_alias_that_names_the_tree_or_of_all_that_the_key_may_use(service, trained):
    tree = trained[0]
    for alias in ("report-a", "report-b"):
        rules = [SMALL_IS_LOW | {"name": f"Rule of {alias}"}]
        expect(200, service.client.put(f"/aliases/{alias}", json={"tree": tree, "rules": rules}))
    key = expect(201, service.client.post("/keys", json={"name": "reporter", "role": "train", "aliases": ["report-b"]}))
    limited = {"Authorization": f"Bearer {key['key']}"}

    def aliases_in(reply):
        return [alias for alias in ("report-a", "report-b") if f"Rule of {alias}" in reply.text]

    try:
        assert aliases_in(report(service, tree)) == ["report-a", "report-b"]
        assert aliases_in(report(service, "report-a")) == ["report-a"]
        assert aliases_in(by_id := report(service, tree, limited)) == ["report-b"]
        assert "report-a" not in by_id.text
        problem(403, "forbidden", report(service, "report-a", limited))
    finally:
        service.client.delete("/keys/reporter")


def test_options_that_do_not_fit_are_refused(service, trained):
    tree, own, later = trained

    assert problem(422, "invalid_option", report(service, tree, by="x"))["option"] == "by"
    assert (
        "which is for: report"
        in problem(422, "invalid_option", report(service, tree, format="svg", dataset=own))["detail"]
    )
    problem(422, "invalid_option", report(service, tree, table="t"))
    problem(422, "invalid_option", report(service, tree, dataset=own, by=["x"] * 11))
    problem(422, "unknown_column", report(service, tree, dataset=later))
    problem(404, "not_found", report(service, tree, dataset="ds_0"))


def test_a_forest_is_refused_and_its_member_is_not_passed_off_as_it(service, trained):
    forest = service.train(RISING, target="y", algorithm="forest", tree_count=2)["id"]

    problem(422, "needs_one_tree", report(service, forest))
    assert "one tree of a forest" in report(service, forest, member=1, dataset=trained[1]).text


def test_it_has_the_warnings_from_reading_the_training_table_after_an_edit_too(service):
    table = b"zip,x,y\n" + b"01900,1,low\n02100,9,high\n" * 5
    stored = service.store(table)
    tree = service.train(dataset=stored["id"], target="y")["id"]
    edited = expect(201, service.client.post(f"/trees/{tree}/edit", json={"cutoff": 0.2}))["id"]

    assert [warning["code"] for warning in stored["warnings"]] == ["leading_zeros"]
    assert [report(service, each).text.count("<code>leading_zeros</code>") for each in (tree, edited)] == [1, 1]
