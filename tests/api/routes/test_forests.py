"""A forest through every route, on a real service."""

import csv
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import TypeAdapter
from sklearn.metrics import accuracy_score, log_loss

from gainwood.api.routes.tree_replies import Tree
from gainwood.explain.rows.types import Explanations
from tests.support import people
from tests.support.forests import FEATURES, NEW_ROWS, ROWS, applicants
from tests.support.service import expect, problem

OPTIONS = {"target": "loan", "features": FEATURES}
FOREST = OPTIONS | {"algorithm": "forest", "tree_count": 5}
RULES = [{"name": "some chance", "when": [{"column": "age", "op": ">", "value": 0}], "at_most": 1, "for_class": "yes"}]


@pytest.fixture(scope="module")
def forest(service):
    return service.train(ROWS, **FOREST)


@pytest.fixture(scope="module")
def tree(service):
    return service.train(ROWS, **OPTIONS, algorithm="cart", max_depth=3)


def get(service, model, route, **query):
    return service.client.get(f"/trees/{model['id']}/{route}", params=query)


def test_a_forest_answers_with_the_mean_of_its_members_taken_out_as_trees(each_service):
    forest = each_service.train(ROWS, **FOREST)
    exports = [get(each_service, forest, "export", member=index).content for index in range(5)]
    members = [expect(201, each_service.send("/trees/import", export)) for export in exports]

    reply = each_service.predict(forest["id"], NEW_ROWS)

    mean = np.mean([each_service.predict(member["id"], NEW_ROWS)["probabilities"] for member in members], axis=0)
    np.testing.assert_allclose(reply["probabilities"], mean, atol=1e-12)
    assert "node_ids" not in reply
    assert {warning["code"] for warning in reply["warnings"]} == {"missing_value", "unseen_category"}
    assert [member["tree_count"] for member in members] == [None] * 5
    assert forest["leaf_count"] == sum(member["leaf_count"] for member in members)
    described = Tree.model_validate(forest, extra="forbid")
    assert (described.algorithm, described.tree_count, next(iter(described.importance))) == ("forest", 5, "income")
    assert described.scores.out_of_bag["accuracy"] > described.scores.baseline["accuracy"]


def test_every_format_gives_the_same_answers(service, forest):
    name, expected = forest["id"], service.predict(forest["id"], NEW_ROWS)
    parquet = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(NEW_ROWS * 1_000), parquet)  # Enough for a child, and for a reply in parts.
    inputs = [
        {"name": column, "shape": [30], "datatype": "BYTES" if column == "job" else "FP64", "data": cells[:30]}
        for column, cells in pa.Table.from_pylist(NEW_ROWS).to_pydict().items()
    ]

    def table(accept):
        return service.send("/predict", NEW_ROWS, {"Accept": accept}, tree=name).content

    def infer(*outputs):
        body = {"inputs": inputs, "outputs": [{"name": output} for output in outputs]}
        return service.client.post(f"/v2/models/{name}/infer", json=body)

    assert service.predict(name, NEW_ROWS[:1])["probabilities"] == expected["probabilities"][:1]
    long = service.predict(name, parquet.getvalue(), keep="age")
    assert long["probabilities"] == expected["probabilities"] * 1_000
    assert long["predictions"] == expected["predictions"] * 1_000
    assert long["kept"]["age"] == [row["age"] for row in NEW_ROWS] * 1_000
    arrow = pa.ipc.open_stream(table("application/vnd.apache.arrow.stream")).read_all()
    assert arrow.column_names == ["prediction", "probability_no", "probability_yes"]
    assert arrow["probability_yes"].to_pylist() == [yes for _, yes in expected["probabilities"]]
    assert pq.read_table(io.BytesIO(table("application/vnd.apache.parquet"))).to_pylist() == arrow.to_pylist()
    lines = csv.DictReader(io.StringIO(table("text/csv").decode()))
    assert [line["prediction"] for line in lines] == expected["predictions"]
    labels, probabilities, explanations = expect(200, infer("predict", "predict_proba", "explanation"))["outputs"]
    assert labels["data"] == expected["predictions"][:30]
    assert probabilities["data"] == np.ravel(expected["probabilities"][:30]).tolist()
    assert '"contributions"' in explanations["data"][0]
    assert "no output 'leaf_id'" in infer("leaf_id").json()["error"]
    problem(422, "uncertain_value", service.send("/predict", NEW_ROWS, tree=name, strict=True))


def test_a_regression_forest_is_served_and_imported(service):
    forest = service.train(ROWS, **FOREST | {"target": "amount"})
    copy = expect(201, service.send("/trees/import", get(service, forest, "export").content))

    reply = service.predict(copy["id"], NEW_ROWS)

    assert set(reply) == {"tree", "predictions", "warnings"}
    assert reply["predictions"] == service.predict(forest["id"], NEW_ROWS)["predictions"]
    assert (copy["fingerprint"], copy["scores"]) == (forest["fingerprint"], forest["scores"])


def test_evaluation_agrees_with_scikit_learn(service, forest):
    rows = applicants(100, seed=2)
    actual, reply = [row["loan"] for row in rows], service.predict(forest["id"], rows)

    scores = expect(200, service.send(f"/trees/{forest['id']}/evaluate", rows))

    share = sum(row["loan"] == "yes" for row in ROWS) / len(ROWS)
    assert scores["accuracy"] == pytest.approx(accuracy_score(actual, reply["predictions"]))
    assert scores["baseline"]["log_loss"] == pytest.approx(log_loss(actual, [share] * 100))


def test_drift_is_by_column(service):
    forest = service.train(ROWS, **FOREST)
    service.predict(forest["id"], NEW_ROWS[-2:])
    service.predict(forest["id"], b"age,income,job\n" + b"30,50,baker\n" * 99_997 + b"30,,poet\n")

    report = expect(200, get(service, forest, "drift"))

    assert [report[name] for name in ("row_count", "distance", "splits", "nodes")] == [100_000, None, [], []]
    rates = {each["name"]: (each["missing_rate"], each["unseen_rate"]) for each in report["columns"]}
    assert rates == {"age": (1e-5, 0), "income": (2e-5, 0), "job": (1e-5, 2e-5)}
    (income,) = (each for each in report["columns"] if each["name"] == "income")
    assert income["training_missing_rate"] == sum(row["income"] is None for row in ROWS) / len(ROWS)


def test_rows_are_explained_by_the_forest_or_by_one_member(service, forest):
    def explain(**options):
        return service.send(f"/trees/{forest['id']}/explain", NEW_ROWS, **options)

    whole = TypeAdapter(Explanations).validate_python(expect(200, explain(counterfactuals=0)), extra="forbid")
    members = [expect(200, explain(member=index))["explanations"][0] for index in range(5)]

    first = whole["explanations"][0]
    assert set(first) == {"prediction", "probabilities", "explained_class", "base", "contributions", "reasons"}
    assert first["probabilities"] == pytest.approx(np.mean([each["probabilities"] for each in members], axis=0))
    assert all(each["rule"].startswith("If ") for each in members)
    for option, value in {"desired": "yes", "counterfactuals": 3, "fixed": ["age"]}.items():
        assert problem(422, "needs_one_tree", explain(**{option: value}))["option"] == option


@pytest.mark.long
def test_a_key_that_only_predicts_learns_no_other_persons_category(start_service):
    service = start_service(admin_key="a" * 32, predict_key="p" * 32)
    forest = service.train(people.ROWS, target="diagnosis", algorithm="forest", tree_count=3, features=["email"])

    def named(key, **options):
        headers = {"Authorization": f"Bearer {key * 32}"}
        reply = service.send(f"/trees/{forest['id']}/explain", people.ROWS[:1], headers, **options)
        return people.emails_in(str(expect(200, reply)))

    assert named("p") == named("p", member=0) == {people.EMAILS[0]}
    assert len(named("a", member=0)) > 1


def test_a_member_is_read_and_drawn_as_a_tree(service, forest, tree):
    root = expect(200, get(service, forest, "explain", member=4))["nodes"][0]

    shares = np.array(root["class_counts"]) / root["count"]
    assert root["entropy"] == pytest.approx(-shares @ np.log2(shares))
    for name in ("text", "rules", "svg", "dot", "mermaid"):
        drawings = [get(service, forest, "export", format=name, member=index).text for index in (3, 4)]
        assert root["split"]["feature"] in drawings[1] != drawings[0]
    assert "0 to 4" in problem(422, "invalid_option", get(service, forest, "explain", member=5))["detail"]
    assert "no members" in problem(422, "invalid_option", get(service, tree, "export", member=0))["detail"]


def test_what_has_no_meaning_for_a_forest_is_refused_with_the_reason(service, forest, tree):
    replies = [
        get(service, forest, "explain"),
        get(service, forest, f"diff/{tree['id']}"),
        get(service, tree, f"diff/{forest['id']}"),
        service.send(f"/trees/{forest['id']}/check", None, rules=RULES),
        service.send(f"/trees/{forest['id']}/prune", None, max_leaves=2),
        *(
            get(service, forest, "export", format=name)
            for name in ("text", "rules", "svg", "dot", "mermaid", "sql", "pmml")
        ),
    ]

    for reply in replies:
        assert "is a forest" in problem(422, "needs_one_tree", reply)["detail"]


def test_an_alias_with_rules_never_points_at_a_forest(service, forest, tree):
    def put(alias, model, **body):
        return service.client.put(f"/aliases/{alias}", json={"tree": model["id"], **body})

    expect(200, put("forest-ruled", tree, rules=RULES))
    expect(200, put("forest-free", tree))
    expect(200, put("forest-free", forest))

    assert "forest" in problem(409, "unproved_rule", put("forest-ruled", forest, force=True))["detail"]
    problem(409, "unproved_rule", put("forest-free", forest, rules=RULES))
    problem(409, "unproved_rule", put("forest-new", forest, rules=RULES))
    assert service.train(ROWS, **FOREST, alias="forest-ruled", force=True)["alias_status"] == "refused"
    assert service.predict("forest-ruled", NEW_ROWS)["tree"] == tree["id"]
    assert service.predict("forest-free", NEW_ROWS)["tree"] == forest["id"]
    expect(200, put("forest-free", tree, rules=RULES))
    assert service.client.get(f"/v2/models/forest-free/versions/{forest['id']}").status_code == 409
    other = service.train(ROWS, **FOREST | {"target": "grade"})
    problem(409, "incompatible_tree", put("forest-free", other, rules=[]))
