import pytest

from tests.support.service import expect, problem

AGES = range(1, 101)
MINORS_ARE_REFUSED = {"name": "minors", "when": [{"column": "age", "op": "<=", "value": 20}], "never": "approved"}


def applicants(from_age):
    return [{"age": age, "loan": "approved" if age >= from_age else "refused"} for age in AGES]


@pytest.fixture(scope="module")
def trees(service):
    ways = {18: "cart", 21: "c4.5"}
    return [service.train(applicants(age), target="loan", algorithm=way)["id"] for age, way in ways.items()]


def test_a_diff_names_the_region_and_counts_a_datasets_rows(service, trees):
    dataset = service.store([{"age": age} for age in (17, 18, 19, 19, 20, 21)])["id"]

    reply = expect(200, service.client.get(f"/trees/{trees[0]}/diff/{trees[1]}", params={"dataset": dataset}))

    (region,) = reply["regions"]
    assert (reply["tree"], reply["other"], reply["changed_rows"], reply["complete"]) == (*trees, 4, True)
    assert (region["rule"], region["changed_rows"]) == ("17.5 < age <= 20", 4)
    answers = [service.predict(tree, [region["example"]])["predictions"][0] for tree in trees]
    assert answers == [region["before"], region["after"]] == ["approved", "refused"]


def test_a_diff_of_trees_with_different_targets_says_so(service, trees):
    rows = [{"age": row["age"], "card": row["loan"]} for row in applicants(18)]
    other = service.train(rows, target="card", algorithm="cart")["id"]

    alike, unlike = (expect(200, service.client.get(f"/trees/{trees[0]}/diff/{tree}")) for tree in (trees[1], other))

    assert (alike["warnings"], [warning["code"] for warning in unlike["warnings"]]) == ([], ["different_targets"])


def test_a_diff_refuses_what_it_cannot_find_or_use(service, trees):
    path, lacking = f"/trees/{trees[0]}/diff", service.store([{"years": 3}])["id"]

    problem(404, "not_found", service.client.get(f"{path}/nobody"))
    problem(422, "absent_column", service.client.get(f"{path}/{trees[1]}", params={"dataset": lacking}))
    problem(422, "invalid_option", service.client.get(f"{path}/{trees[1]}", params={"tolerance": 1}))


def test_a_rule_is_proved_of_one_tree_and_refuted_of_the_other(service, trees):
    rules = [MINORS_ARE_REFUSED, {"monotonic": {"age": "increasing"}, "for_class": "approved"}]

    old, new = (expect(200, service.client.post(f"/trees/{tree}/check", json={"rules": rules})) for tree in trees)

    assert (old["holds"], [result["status"] for result in old["results"]]) == (False, ["refuted", "proved"])
    assert (new["holds"], new["tree"]) == (True, trees[1])
    (row,) = old["results"][0]["counterexample"]["rows"]
    assert row["age"] <= 20
    assert service.predict(trees[0], [row])["predictions"] == ["approved"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({}, "invalid_option"),
        ({"rules": [{"name": "no claim"}]}, "invalid_option"),
        ({"rules": [{"nevre": "approved"}]}, "invalid_option"),
        ({"rules": [{"monotonic": {"income": "increasing"}}]}, "unknown_column"),
        ({"rules": [{"when": [{"column": "age", "op": "<", "value": "young"}], "never": "refused"}]}, "invalid_value"),
    ],
)
def test_a_bad_rule_is_refused(service, trees, body, code):
    problem(422, code, service.client.post(f"/trees/{trees[0]}/check", json=body))
