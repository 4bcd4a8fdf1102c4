"""Files that other tools wrote."""

import csv
import math
import random
from pathlib import Path

import pytest

from gainwood.errors import NoAnswer
from gainwood.explain.cells import example_of
from gainwood.tree.branches import ANYTHING
from gainwood.tree.predict import predict
from gainwood.tree.regions import endings
from tests.export.pmml_import.support import (
    answers,
    around,
    assert_same,
    category,
    compound,
    document,
    imported,
    jpmml_answers,
    node,
    number,
    predictions,
    simple,
    tag,
)
from tests.support.shared import shared_path
from tests.support.trees import encode, labels


def rows_of(name):
    with shared_path(name).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("data", ["iris", "audit", "auto"])
@pytest.mark.parametrize(("tool", "probability"), [("knime", "P ({0}={1})"), ("rattle", "Probability_{1}")])
def test_an_import_gives_the_answers_of_the_tool_that_wrote_it(tool, probability, data):
    tree = imported(shared_path(f"pmml/{tool}/{data}.pmml").read_bytes())
    rows, target = rows_of(f"pmml/{tool}/{data}.rows.csv"), tree.about.target.name

    for (label, shares), own in zip(answers(tree, rows), rows_of(f"pmml/{tool}/{data}.answers.csv"), strict=True):
        assert label == (own[target] if tree.classes else pytest.approx(float(own[target]), rel=1e-14))
        for each, share in zip(tree.classes, shares, strict=False):
            assert share == pytest.approx(float(own[probability.format(target, each)]), abs=1e-14)
    assert tree.nodes.weight[0] == pytest.approx(len(rows))


@pytest.mark.parametrize("name", ["plain", "gaps", "pipeline"])
def test_what_sklearn2pmml_wrote_gets_the_answers_of_jpmml_on_and_beside_each_threshold(jpmml_backend, name):
    pmml = Path(__file__).with_name("sklearn2pmml").joinpath(f"{name}.pmml").read_bytes()
    tree = imported(pmml)
    rows = rows_at_each_threshold(tree)

    theirs, _ = jpmml_answers(jpmml_backend, pmml, tree, rows, "probability({})")

    assert_same(answers(tree, rows), theirs, rows)
    assert len({str(answer) for answer in theirs}) >= 10


def rows_at_each_threshold(tree):
    """For each leaf, rows that reach it or just miss it in one column, and rows with gaps."""
    rows, pick = [], random.Random(0).choice
    for _, region, _ in endings(tree):
        inside = {column.name: example_of(column, region.get(at, ANYTHING)) for at, column in enumerate(tree.columns)}
        for feature, values in region.items():
            column = tree.columns[feature]
            cells = [*column.categories, None] if column.is_categorical else [None]
            cells += around(*filter(math.isfinite, (values.low, values.high)))
            rows += [inside | {column.name: cell} for cell in (cells if tree.leaf_count < 20 else [pick(cells)])]
    return rows


def test_spss_sends_a_missing_value_to_the_branch_whose_surrogate_is_true():
    def branch(low, high, if_missing, score):
        bounds = (
            simple("x", name, end) if end else "<True/>" for name, end in (("greaterThan", low), ("lessOrEqual", high))
        )
        return node(compound("surrogate", compound("and", *bounds), if_missing), score, recordCount=10)

    children = branch(None, 1, "<False/>", 10), branch(1, 2, "<True/>", 20), branch(2, None, "<False/>", 30)
    pmml = document({"x": number("x")}, node("<True/>", 0, *children), algorithmName="CHAID")

    assert predictions(pmml, "x", [*around(1, 2), None]) == [10, 10, 20, 20, 20, 30, 20]
    assert not imported(pmml).refuses_rows
    assert imported(pmml).nodes.weight.tolist() == [30, 10, 20, 10, 10]


def test_a_row_that_needs_one_of_rparts_surrogates_is_refused_and_no_other():
    def branch(operator, score):
        return node(compound("surrogate", simple("x", operator, 5), simple("other", operator, 1)), score, id=score)

    root = node("<True/>", 0, branch("lessThan", 1), branch("greaterOrEqual", 2), defaultChild=1)
    tree = imported(document({"x": number("x"), "other": number("other")}, root, missingValueStrategy="defaultChild"))
    rows = [{"x": 4, "other": None}, {"x": 5, "other": 0}, {"x": None, "other": 3}]

    assert labels(tree, rows[:2]) == [1, 2]
    assert tree.required_columns == ["x"]
    with pytest.raises(NoAnswer, match=r"row 2: column 'x' is missing where node 0 tests it.*surrogate"):
        labels(tree, rows)


def test_rpart_answers_a_number_outside_the_range_that_its_file_lists():
    fields = {"x": number("x", tag("Interval", closure="closedClosed", leftMargin=0, rightMargin=10))}
    root = node("<True/>", 0, node(simple("x", "lessThan", 5), 1), node(simple("x", "greaterOrEqual", 5), 2))
    pmml = document(fields, root, usage={"x": {"invalidValueTreatment": "returnInvalid"}}, algorithmName="rpart")
    tree = imported(pmml)

    assert predictions(pmml, "x", [-1, 11, 1000]) == [1, 2, 2]
    assert predictions(pmml.replace(b"rpart", b"other"), "x", [-1, 4, 11]) == [None, 1, None]
    assert [each.code for each in predict(tree, encode(tree, [{"x": 1000}])).warnings] == ["out_of_range"]


def test_rpart_with_a_prior_keeps_its_own_probabilities():
    # With equal priors and 90 and 10 training rows, 9 and 3 in a leaf are a tenth and three tenths of their classes.
    shares = [("a", 9, 0.25), ("b", 3, 0.75)]
    leaf = tag(
        "Node",
        "<True/>",
        *(tag("ScoreDistribution", value=label, recordCount=n, confidence=p) for label, n, p in shares),
        score="b",
    )
    tree = imported(document({"x": number("x")}, leaf, classes=("a", "b"), algorithmName="rpart"))

    assert answers(tree, [{"x": 1}]) == [("b", [0.25, 0.75])]
    assert tree.nodes.class_counts.tolist() == [[9, 3]]


@pytest.mark.parametrize(("has_surrogates", "expected"), [(True, None), (False, 7)])
def test_a_category_that_neither_of_rparts_children_lists_is_refused_if_a_surrogate_would_decide(
    has_surrogates, expected
):
    def branch(level, operator, score):
        primary = simple("c", "equal", level)
        return node(compound("surrogate", primary, simple("x", operator, 1)) if has_surrogates else primary, score)

    pmml = document(
        {"c": category("c", "p", "q", "r"), "x": number("x")},
        node("<True/>", 7, branch("p", "lessThan", 1), branch("q", "greaterOrEqual", 2)),
        algorithmName="rpart",
        noTrueChildStrategy="returnLastPrediction",
    )

    assert predictions(pmml, "c", ["p", "q", "r"]) == [1, 2, expected]


def test_a_continuous_field_without_a_type_holds_numbers():
    root = node("<True/>", 0, node(simple("x", "lessThan", 5), 1), node("<True/>", 2))

    assert predictions(document({"x": number("x", dataType=None)}, root), "x", [4.5, 10]) == [1, 2]
