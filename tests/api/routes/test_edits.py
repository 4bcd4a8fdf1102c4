import json

import pytest

from gainwood.api.routes.tree_replies import Tree
from tests.support.service import expect, problem

# Of those who were bankrupt, only one in four went bad. A low income matters more.
ROWS = [
    {"income": income, "bankrupt": bankrupt, "y": "bad" if income == 10 else "good"}
    for income in (10, 20, 30, 40)
    for bankrupt in "YNN"
]
POLICY = {"feature": "bankrupt", "groups": [["Y"], ["N"]]}


def post(service, tree, headers=None, **body):
    return service.client.post(f"/trees/{tree}/edit", json={"wait": 60} | body, headers=headers)


def stored(service, rows=ROWS):
    return expect(201, service.send("/datasets", rows))["id"]


def trained(service, dataset, **options):
    body = {"dataset": dataset, "target": "y", "algorithm": "id3", "wait": 60} | options
    return expect(201, service.client.post("/trees", json=body))


def predictions(service, tree, rows):
    return expect(200, service.send(f"/trees/{tree}/predict", rows))["predictions"]


def test_a_policy_is_built_in_proved_and_kept(each_service):
    service, dataset = each_service, stored(each_service)
    tree = trained(service, dataset)

    reply = post(service, tree["id"], node=0, split=POLICY)
    forced = expect(201, reply)
    fixed = expect(201, post(service, forced["id"], node=1, prediction="bad", alias="edited-policy"))
    pruned = expect(201, service.client.post("/trees/edited-policy/prune", json={"max_leaves": 1}))

    assert set(forced) == set(Tree.model_fields)
    assert service.client.get(reply.headers["Location"]).json() == forced
    assert [each["parent"] for each in (forced, fixed, pruned)] == [tree["id"], forced["id"], fixed["id"]]
    assert all((each["dataset"], each["origin"]) == (dataset, tree["origin"]) for each in (forced, fixed, pruned))
    assert pruned["edits"] == [
        {
            "node": 0,
            "split": POLICY,
            "dataset": dataset,
            "tree": tree["id"],
            "origin": tree["origin"],
            "description": "Forced a test of bankrupt (bankrupt = Y; bankrupt = N) for all rows.",
        },
        {
            "node": 1,
            "prediction": "bad",
            "tree": forced["id"],
            "description": "Fixed the prediction as bad for the rows where bankrupt = Y.",
        },
    ]
    rule = {"when": [{"column": "bankrupt", "op": "=", "value": "Y"}], "always": "bad"}
    proofs = (
        service.client.post(f"/trees/{each['id']}/check", json={"rules": [rule]}) for each in (forced, fixed, pruned)
    )
    assert [expect(200, each)["holds"] for each in proofs] == [False, True, True]
    rich = [{"income": 40, "bankrupt": "Y"}]
    (explanation,) = expect(200, service.send("/trees/edited-policy/explain", rich))["explanations"]
    assert (explanation["prediction"], explanation["probabilities"]) == ("bad", [0.25, 0.75])
    assert [reason["condition"] for reason in explanation["reasons"]] == ["bankrupt = Y"]
    evaluation = expect(200, service.send("/trees/edited-policy/evaluate", ROWS))
    assert evaluation["accuracy"] == fixed["scores"]["training"]["accuracy"] == 0.75


def test_first_split_and_cutoff_come_in_a_query_too(service):
    options = {"first_split": json.dumps(POLICY), "cutoff": 0.25, "max_depth": 1, "target": "y", "wait": 60}

    tree = expect(201, service.client.post("/trees", params=options, json={"rows": ROWS}))

    assert (tree["required_columns"], tree["cutoff"], tree["edits"]) == (["bankrupt"], 0.25, [])
    assert predictions(service, tree["id"], [{"bankrupt": "N"}]) == ["bad"]


def test_without_its_dataset_a_tree_takes_the_edits_that_need_no_rows(service):
    dataset = stored(service)
    tree = trained(service, dataset)["id"]
    service.client.delete(f"/datasets/{dataset}")

    leaf = expect(201, post(service, tree, node=0, leaf=True))["id"]
    low = expect(201, post(service, leaf, cutoff=0.25, wait=0))["id"]

    assert [predictions(service, each, ROWS[:1]) for each in (leaf, low)] == [["good"], ["bad"]]
    assert "has been deleted" in problem(422, "invalid_option", post(service, low, node=0, grow=True))["detail"]
    problem(404, "not_found", post(service, low, dataset=dataset))


def test_a_recount_says_whose_counts_it_has(service):
    tree, later = trained(service, stored(service)), stored(service, ROWS[2:])

    edited = expect(201, post(service, tree["id"], dataset=later))

    assert (edited["origin"], edited["counted_on"]["row_count"], edited["dataset"]) == (tree["origin"], 10, later)
    assert expect(201, post(service, edited["id"], dataset=tree["dataset"]))["counted_on"] is None


def test_a_queued_edit_outlives_its_parent_and_is_made_once(service):
    tree, key = trained(service, stored(service))["id"], {"Idempotency-Key": "edit-once"}

    queued = expect(202, post(service, tree, key, node=0, split={"feature": "bankrupt"}, wait=0))
    expect(204, service.client.delete(f"/trees/{tree}"))

    done = expect(201, post(service, tree, key, node=0, split={"feature": "bankrupt"}))
    assert (done["id"], done["parent"], done["leaf_count"]) == (queued["id"], tree, 4)


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ({}, "invalid_option", "Say what to change"),
        ({"cutoff": 1.5}, "invalid_option", "less than or equal to 1"),
        ({"node": 0, "split": {"feature": "incme"}}, "unknown_column", "Did you mean 'income'"),
        ({"node": 0, "split": POLICY | {"threshold": 1}}, "invalid_option", "not both"),
        ({"node": 0, "split": {"feature": "income", "threshold": 99}}, "invalid_option", "without rows"),
    ],
)
def test_a_wrong_edit_is_refused(service, body, code, words):
    assert words in problem(422, code, post(service, trained(service, stored(service))["id"], **body))["detail"]


def test_of_a_forest_only_the_cutoff_can_be_edited(service):
    forest = trained(service, stored(service), algorithm="forest", tree_count=5)["id"]

    assert "`cutoff`" in problem(422, "needs_one_tree", post(service, forest, node=0, leaf=True))["detail"]
    assert predictions(service, expect(201, post(service, forest, cutoff=0))["id"], ROWS[-1:]) == ["bad"]
