import pytest

from gainwood.api.routes.aliases import Alias
from tests.api.routes.test_aliases import FALLING, RISING, UNPRUNED, move
from tests.support.service import children_of, eventually, expect, problem

SMALL_IS_LOW = {"name": "small is low", "when": [{"column": "x", "op": "<=", "value": 1}], "always": "low"}


@pytest.fixture
def pair(each_service):
    """The first keeps the rule, and the second breaks it."""
    return [each_service.train(rows, **UNPRUNED)["id"] for rows in (RISING, FALLING)]


def test_an_alias_refuses_a_tree_that_breaks_its_rule_until_the_rule_is_removed(each_service, pair):
    good, bad = pair
    problem(409, "unproved_rule", move(each_service, "ruled", bad, rules=[SMALL_IS_LOW]))
    problem(404, "not_found", each_service.client.get("/aliases/ruled"))
    expect(200, move(each_service, "ruled", good, rules=[SMALL_IS_LOW]))

    refusal = problem(409, "unproved_rule", move(each_service, "ruled", bad, force=True))

    (finding,) = refusal["results"]
    rows = finding["counterexample"]["rows"]
    assert rows[0]["x"] <= 1
    assert each_service.predict(bad, rows)["predictions"] == ["high"]
    alias = expect(200, move(each_service, "ruled", good))
    assert (Alias.model_validate(alias).tree, alias["rules"]) == (good, [SMALL_IS_LOW])
    assert expect(200, move(each_service, "ruled", bad, rules=[]))["rules"] == []
    assert each_service.predict("ruled", rows)["tree"] == bad


def test_trainings_prunings_and_imports_keep_to_the_rules(each_service, pair):
    expect(200, move(each_service, "guarded", pair[0], rules=[SMALL_IS_LOW]))
    aimed = {"alias": "guarded", "force": True}

    refused = [
        each_service.train(FALLING, **UNPRUNED, **aimed),
        expect(201, each_service.send(f"/trees/{pair[0]}/prune", None, max_leaves=1, **aimed)),  # A tie goes to "high".
        expect(
            201,
            each_service.send("/trees/import", each_service.client.get(f"/trees/{pair[1]}/export").content, **aimed),
        ),
    ]

    for tree in refused:
        assert (tree["status"], tree["alias_status"]) == ("ready", "refused")
        assert all(words in tree["alias_detail"] for words in ('breaks the rule "small is low"', '{"x": ', '["high"]'))
    assert each_service.tree("guarded")["id"] == pair[0]
    assert each_service.train(RISING * 2, **UNPRUNED, **aimed)["alias_status"] == "moved"


def test_a_tree_that_does_not_know_a_rules_words_is_refused(each_service):
    rule = {"when": [{"column": "x\0y", "op": "known"}], "never": "no"}
    tree = each_service.train([{"x\0y": 1, "y": "yes"}, {"x\0y": None, "y": "no"}], **UNPRUNED)["id"]
    expect(200, move(each_service, "worded", tree, rules=[rule]))

    other = each_service.train(RISING, alias="worded", force=True, **UNPRUNED)

    assert other["alias_status"] == "refused"
    assert "is not proved to keep" in other["alias_detail"]
    problem(422, "invalid_option", move(each_service, "worded", tree, rules=[{"nevre": "no"}]))


def test_rules_set_during_a_training_hold_for_it_and_are_no_move(each_service, pair):
    before = expect(200, move(each_service, "amended", pair[0]))
    children = children_of(each_service.member("worker"))
    for child in children:
        child.suspend()
    try:
        training = expect(202, each_service.send("/trees", FALLING, alias="amended", wait=0, **UNPRUNED))["id"]
        eventually(lambda: each_service.tree(training)["status"] == "training")
        after = expect(200, move(each_service, "amended", "amended", rules=[SMALL_IS_LOW]))
    finally:
        for child in children:
            child.resume()

    assert [each["change"] for each in after["history"]] == ["settings", "move"]
    assert after["version"] > before["version"]
    assert each_service.tree(training, wait=120)["alias_status"] == "refused"


def test_a_named_positive_class_is_a_rules_default_and_a_move_cannot_turn_a_rule_around(service):
    unnamed, opposite = (service.train(rows, **UNPRUNED)["id"] for rows in (RISING, FALLING))
    document = service.client.get(f"/trees/{unnamed}/export").json()
    document["parameters"]["positive_class"] = "high"
    named = expect(201, service.client.post("/trees/import", json=document))
    rules = [{"monotonic": {"x": "increasing"}}]

    def holds(tree):
        return expect(200, service.client.post(f"/trees/{tree}/check", json={"rules": rules}))["holds"]

    assert named["positive_class"] == "high"
    assert (holds(named["id"]), holds(unnamed), holds(opposite)) == (True, False, True)  # The second class is "low".
    expect(200, move(service, "rising", named["id"], rules=rules))
    assert "for_class" in problem(409, "unproved_rule", move(service, "rising", opposite, force=True))["detail"]
    expect(200, move(service, "rising", unnamed, rules=[rules[0] | {"for_class": "high"}]))
