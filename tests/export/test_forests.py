import json

import numpy as np
import pytest

from gainwood.errors import InvalidTree
from gainwood.export.formats import export
from gainwood.export.importing import from_json
from gainwood.tree.forest.predict import predict_forest
from gainwood.tree.forest.stored import pack_model, unpack_model
from tests.export.consumers import python_module, run_onnx, run_python
from tests.support import people
from tests.support.edits import edit
from tests.support.forests import KINDS, NEW_ROWS, forest_of, grow
from tests.support.trees import encode


def imported(document, max_nodes=10**6):
    """As the service would have it: read, stored and loaded."""
    model = from_json(
        json.dumps(document).encode(), max_nodes=max_nodes, max_columns=10, max_classes=10, max_members=10
    )
    return unpack_model(bytearray().join(pack_model(model)))


def document_of(forest):
    return json.loads(export(forest, "json"))


@pytest.mark.parametrize("run", [run_python, run_onnx])
@pytest.mark.parametrize("kind", KINDS)
def test_a_program_answers_as_the_forest_does(kind, run):
    forest = forest_of(kind)
    expected = predict_forest(forest, encode(forest, NEW_ROWS))

    labels, probabilities, _ = zip(*run(forest, NEW_ROWS), strict=True)

    np.testing.assert_allclose(
        probabilities if forest.classes else np.array([labels]).T, expected.answers, atol=1e-12, rtol=0
    )
    assert not forest.classes or list(labels) == expected.labels()


@pytest.mark.parametrize("run", [run_python, run_onnx])
def test_a_program_holds_the_mean_against_the_cutoff(run):
    forest = imported(document_of(edit(forest_of("two classes"), cutoff=0.2)))

    labels, probabilities, _ = zip(*run(forest, NEW_ROWS), strict=True)

    chances = np.array(probabilities)[:, forest.positive_class]
    assert ((chances > 0.2) & (chances < 0.5)).any()
    assert [label == forest.classes[forest.positive_class] for label in labels] == (chances >= 0.2 - 1e-9).tolist()


def test_the_python_module_names_no_node():
    with pytest.raises(TypeError, match="forest"):
        python_module(forest_of("two classes"))["node_id"](NEW_ROWS[0])


@pytest.mark.parametrize("kind", KINDS)
def test_json_brings_the_whole_forest_back(kind):
    forest = forest_of(kind)

    copy = imported(document_of(forest))

    assert (copy.fingerprint, copy.about, copy.importance) == (forest.fingerprint, forest.about, forest.importance)
    assert copy.single_leaf == forest.single_leaf
    np.testing.assert_equal(tuple(copy.nodes), tuple(forest.nodes))


@pytest.mark.parametrize(
    "edit",
    [
        lambda document: document["scores"]["out_of_bag"].update(accuracy=1.0),
        lambda document: document["importance"].update(age=1.0),
        lambda document: document["single_leaf"].update(count=10**6),
        lambda document: document.pop("checksum"),
    ],
)
def test_an_edited_forest_loses_its_scores_and_gets_its_true_importance(edit):
    forest = forest_of("two classes")
    edit(document := document_of(forest))

    copy = imported(document)

    assert (copy.about.scores.out_of_bag, copy.about.warnings[0].code) == (None, "unverified_counts")
    assert copy.importance == pytest.approx(forest.importance)
    assert [warning.code for warning in copy.member(0).about.warnings] == ["unverified_counts"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda document: document["members"].pop(), "fingerprint"),
        (lambda document: document.update(members=[]), "no members"),
        (lambda document: document["members"].append({"nodes": []}), "no nodes"),
        (lambda document: document.update(algorithm="cart"), "only a forest has `members`"),
        (lambda document: document.update(document["members"][0]), "only a forest has `members`"),
        (lambda document: document["members"][1]["nodes"][0]["split"].update(children=[1, 10**6]), "exactly one other"),
        (lambda document: document.update(members=document["members"] * 2), "more than 10 members"),
    ],
)
def test_a_broken_forest_is_refused(edit, message):
    edit(document := document_of(forest_of("two classes")))

    with pytest.raises(InvalidTree, match=message):
        imported(document)


def test_the_limit_of_nodes_is_for_all_members_together():
    forest = forest_of("two classes")

    with pytest.raises(InvalidTree, match="max_nodes"):
        imported(document_of(forest), max_nodes=forest.node_count - 1)


@pytest.mark.parametrize("name", ["json", "python", "onnx"])
def test_people_that_no_member_tests_stay_behind(name):
    columns = people.COLUMNS | {"east": [row["ward"] == "east" for row in people.ROWS]}
    # Both columns tell the target, and a tie goes to the earlier.
    columns = {name: columns[name] for name in ("ward", "email", "east")}
    forest = grow(columns, target="east", features=["ward", "email"], features_per_split=2, tree_count=3)

    assert (forest.required_columns, len(forest.columns[1].categories)) == (["ward"], 60)
    assert people.emails_in(export(forest, name).decode("latin-1")) == set()
