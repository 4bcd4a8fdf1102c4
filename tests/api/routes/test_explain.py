import numpy as np
import pytest

from tests.support.service import expect, problem
from tests.support.shared import EXAMPLES

APPLICANT = {"有自己的房子": "否", "有工作": "否"}


@pytest.fixture(scope="module")
def loans(service):
    return service.train_loans()["id"]


@pytest.fixture(scope="module")
def noise(service):
    """A tree of thousands of nodes, whose work is done in a child, and its rows."""
    cells = np.random.default_rng(0).integers(0, 1000, (5000, 4))
    rows = [{"a": a, "b": b, "c": c, "y": y % 2} for a, b, c, y in cells.tolist()]
    return service.train(rows, target="y", algorithm="cart", pruning="none"), rows


def test_the_loan_report_has_the_textbooks_figures(service, loans):
    report = expect(200, service.client.get(f"/trees/{loans}/explain"))

    root = report["nodes"][0]
    assert (report["tree"], report["classes"], report["next"]) == (loans, ["否", "是"], None)
    assert (root["count"], root["class_counts"], root["children"]) == (15, [6, 9], [1, 4])
    assert root["entropy"] == pytest.approx(0.970951, abs=1e-6)
    gains = [candidate["gain"] for candidate in root["candidates"]]
    assert gains == pytest.approx([0.419973, 0.362990, 0.323650, 0.083007], abs=1e-6)


def test_pages_of_a_large_tree_give_every_node_once(service, noise):
    tree, ids, cursor = noise[0], [], {}
    while True:
        page = expect(200, service.client.get(f"/trees/{tree['id']}/explain", params=cursor))
        ids += [node["id"] for node in page["nodes"]]
        if page["next"] is None:
            break
        assert len(page["nodes"]) == 1000
        cursor = {"cursor": page["next"]}

    assert tree["node_count"] > 2000
    assert ids == list(range(tree["node_count"]))


def test_node_and_depth_select_a_part(service, loans):
    def ids(**params):
        return [
            node["id"] for node in expect(200, service.client.get(f"/trees/{loans}/explain", params=params))["nodes"]
        ]

    assert (ids(depth=1), ids(node=1), ids(node=1, depth=0)) == ([0, 1, 4], [1, 2, 3], [1])


@pytest.mark.parametrize("params", [{"node": 5}, {"node": 10**30}, {"depth": -1}, {"cursor": "x"}, {"nodes": 1}])
def test_a_bad_selection_is_refused(service, loans, params):
    problem(422, "invalid_option", service.client.get(f"/trees/{loans}/explain", params=params))


def test_a_row_is_explained(service, loans):
    reply = expect(200, service.send(f"/trees/{loans}/explain", [APPLICANT], fixed="有工作"))

    (explanation,) = reply["explanations"]
    assert reply["tree"] == loans
    assert explanation["rule"] == "If 有自己的房子 = 否 and 有工作 = 否, then 类别 = 否."
    assert [step["id"] for step in explanation["path"]] == [0, 1, 2]
    assert explanation["base"] + sum(explanation["contributions"].values()) == pytest.approx(1.0)
    assert [each["changes"] for each in explanation["counterfactuals"]] == [{"有自己的房子": "是"}]


def test_a_file_and_a_dataset_are_explained_alike(service, loans):
    dataset = service.store(EXAMPLES / "loan.csv")["id"]

    from_file = expect(200, service.send(f"/trees/{loans}/explain", EXAMPLES / "loan.csv", for_class="是"))
    from_dataset = expect(200, service.send(f"/trees/{loans}/explain", None, dataset=dataset, for_class="是"))

    assert [each["explained_class"] for each in from_file["explanations"]] == ["是"] * 15
    assert from_file == from_dataset


def test_predict_confirms_the_counterfactuals_of_a_large_tree(service, noise):
    tree, rows = noise[0]["id"], noise[1][:50]

    explanations = expect(200, service.send(f"/trees/{tree}/explain", rows, desired=1))["explanations"]

    assert [each["prediction"] for each in explanations] == service.predict(tree, rows)["predictions"]
    changed = [row | each["counterfactuals"][0]["changes"] for row, each in zip(rows, explanations, strict=True)]
    assert service.predict(tree, changed)["predictions"] == [1] * 50


@pytest.mark.parametrize(
    ("rows", "options", "code"),
    [
        ([APPLICANT], {"desired": "也许"}, "invalid_option"),
        ([APPLICANT], {"fixed": ["工作"]}, "unknown_column"),
        ([APPLICANT], {"increase_only": ["有工作"]}, "invalid_option"),
        ([{"有工作": "是"}], {}, "absent_column"),
        ([APPLICANT | {"有工作": None}], {"strict": True}, "uncertain_value"),
    ],
)
def test_bad_requests_are_refused(service, loans, rows, options, code):
    problem(422, code, service.send(f"/trees/{loans}/explain", rows, **options))


def test_too_many_rows_are_refused(service, loans):
    fields = problem(413, "too_large", service.send(f"/trees/{loans}/explain", [APPLICANT] * 10_001))

    assert "10,000 rows at a time" in fields["detail"]


def test_a_predict_key_explains_rows_and_nothing_else(start_service):
    service = start_service(admin_key="a" * 32, predict_key="p" * 32)
    tree, key = service.train_loans()["id"], {"Authorization": f"Bearer {'p' * 32}"}

    expect(200, service.send(f"/trees/{tree}/explain", [APPLICANT], headers=key))
    problem(403, "forbidden", service.client.get(f"/trees/{tree}/explain", headers=key))
