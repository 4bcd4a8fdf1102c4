import itertools

import pytest

from tests.api.routes.test_decisions import UNPRUNED, train
from tests.support.service import expect, problem

NAMES = (f"gated-{number}" for number in itertools.count())


def stepping_at(cut):
    return [{"x": x, "y": "high" if x >= cut else "low"} for x in range(10)]


HELD_OUT = stepping_at(5)  # A tree that steps at 5 + k has k of the 10 rows wrong.


def put(service, name, **options):
    return service.client.put(f"/aliases/{name}", json=options)


def gated(service, tree, rows=HELD_OUT, **gate):
    name, dataset = next(NAMES), service.store(rows)["id"]
    return name, expect(200, put(service, name, tree=tree, gate={"dataset": dataset, **gate}))["gate"]


def test_a_worse_tree_is_refused_by_every_route_even_with_force(each_service):
    service, client = each_service, each_service.client
    present, worse = train(service, stepping_at(6)), train(service, stepping_at(8))
    name, gate = gated(service, present, metric="accuracy", tolerance=0.1)

    refusal = problem(409, "gate_failed", put(service, name, tree=worse, force=True))
    options = {"alias": name, "force": True}
    made = [
        service.train(stepping_at(8), **UNPRUNED | options),
        expect(201, client.post(f"/trees/{present}/prune", json={"max_leaves": 1, **options})),
        expect(201, service.send("/trees/import", client.get(f"/trees/{worse}/export").content, **options)),
    ]

    assert gate == {"dataset": refusal["dataset"], "metric": "accuracy", "tolerance": 0.1}
    assert (refusal["present_score"], refusal["new_score"]) == pytest.approx((0.9, 0.7))
    for tree, score in zip(made, (0.7, 0.5, 0.7), strict=True):
        assert tree["alias_status"] == "refused"
        assert f"accuracy is {score} and the present tree's is 0.9" in tree["alias_detail"]
    assert service.tree(name)["id"] == present
    for cut in (7, 5):  # Worse by just the tolerance, and then better.
        assert service.train(stepping_at(cut), alias=name, **UNPRUNED)["alias_status"] == "moved"


def test_a_gate_stays_until_it_is_removed_and_holds_its_dataset(each_service):
    service, client = each_service, each_service.client
    present, worse = train(service, stepping_at(5)), train(service, stepping_at(8))
    name, gate = gated(service, present)

    assert expect(200, put(service, name, tree=present, rules=[], gate=None))["gate"] == gate
    assert problem(409, "dataset_in_use", client.delete(f"/datasets/{gate['dataset']}"))["alias"] == name
    alias = expect(200, put(service, name, tree=worse, gate={}))

    assert (gate["metric"], gate["tolerance"], alias["gate"], alias["tree"]) == ("roc_auc", 0, None, worse)
    assert [each["gate"] for each in alias["history"]] == [{}, gate]
    expect(204, client.delete(f"/datasets/{gate['dataset']}"))


def test_a_gate_that_comes_with_a_move_judges_that_move(service):
    name, dataset = next(NAMES), service.store(HELD_OUT)["id"]
    train(service, stepping_at(5), alias=name)

    problem(409, "gate_failed", put(service, name, tree=train(service, stepping_at(8)), gate={"dataset": dataset}))

    assert expect(200, service.client.get(f"/aliases/{name}"))["gate"] is None


def test_a_gate_that_cannot_work_is_refused_when_it_is_set(service):
    name = next(NAMES)
    train(service, stepping_at(5), alias=name)

    def detail(rows, **gate):
        reply = put(service, name, gate={"dataset": service.store(rows)["id"], **gate})
        return problem(422, "invalid_option", reply)["detail"]

    assert "no column 'y'" in detail([{"x": 1}])
    assert "lacks the column 'x'" in detail([{"y": "low"}])
    assert "same target" in detail([{"x": 1, "y": "low"}])
    assert "none of the classes" in detail([{"x": 1, "y": "other"}], metric="accuracy")
    assert "has no rmse" in detail(HELD_OUT, metric="rmse")
    assert "without `costs`" in detail(HELD_OUT, metric="cost")
    assert "Did you mean 'roc_auc'" in detail(HELD_OUT, metric="auc")
    assert "greater than or equal to 0" in detail(HELD_OUT, tolerance=-1)
    assert "with 'dataset' and perhaps 'metric'" in detail(HELD_OUT, tolerence=1)
    problem(404, "not_found", service.client.put(f"/aliases/{name}", params={"gate": '{"dataset": "ds_gone"}'}))
    problem(404, "not_found", put(service, name, gate={"dataset": "ds_gone"}))
    problem(422, "invalid_option", put(service, name))


def test_an_edit_moves_the_alias_only_through_the_gate(service):
    present = train(service, None, dataset=service.store(stepping_at(6))["id"])
    name, _ = gated(service, present, metric="accuracy")
    worse, better = (service.store(stepping_at(cut))["id"] for cut in (8, 5))

    def edit(**change):
        return expect(201, service.client.post(f"/trees/{name}/edit", json={"alias": name, "force": True, **change}))

    for change, score in (
        ({"node": 0, "leaf": True}, 0.5),
        ({"node": 1, "prediction": "high"}, 0.5),
        ({"node": 0, "grow": True, "dataset": worse}, 0.7),  # A worker makes this one.
        ({"dataset": worse, "cutoff": 0.9}, 0.5),
    ):
        tree = edit(**change)
        assert tree["alias_status"] == "refused"
        assert f"accuracy is {score} and the present tree's is 0.9" in tree["alias_detail"]
    assert service.tree(name)["id"] == present
    assert edit(node=0, grow=True, dataset=better)["id"] == service.tree(name)["id"]


@pytest.mark.parametrize(("metric", "status"), [("accuracy", "refused"), ("roc_auc", "moved")])
def test_a_cutoff_is_judged_by_a_metric_of_decisions_only(service, metric, status):
    name, _ = gated(service, train(service, [*HELD_OUT, {"x": 9, "y": "low"}], max_depth=1), metric=metric)

    tree = expect(201, service.client.post(f"/trees/{name}/edit", json={"cutoff": 0.9, "alias": name}))

    assert tree["alias_status"] == status
