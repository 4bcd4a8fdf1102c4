"""What random documents do not reach, with answers worked out by hand from PMML's specification."""

import pytest

from gainwood.errors import NoAnswer
from gainwood.export.formats import export
from gainwood.tree.predict import predict
from tests.export.pmml_import.support import (
    answers,
    category,
    compound,
    document,
    imported,
    node,
    number,
    predictions,
    simple,
    tag,
)
from tests.support.trees import encode, labels, train

X = {"x": number("x")}


def halves(name, bound, low=1, high=2):
    return node(
        "<True/>", 0, node(simple(name, "lessThan", bound), low), node(simple(name, "greaterOrEqual", bound), high)
    )


def golf(strategy, **more):
    """Of sunny days, 36 of 40 warm ones were played and 4 of 10 cold ones. Of rainy days, 20 of 50 were."""
    warm = node(simple("x", "greaterOrEqual", 50), "play", counts={"play": 36, "stay": 4})
    cold = node(simple("x", "lessThan", 50), more.get("cold", "stay"), counts={"play": 4, "stay": 6})
    sunny = node(simple("sky", "equal", "sun"), "play", warm, cold, counts={"play": 40, "stay": 10})
    other = node(simple("sky", "equal", "rain"), "stay", counts={"play": 20, "stay": 30})
    root = node("<True/>", "play", sunny, other, counts={"play": 60, "stay": 40})
    fields = X | {"sky": category("sky", "sun", "rain")}
    return imported(document(fields, root, classes=("stay", "play"), missingValueStrategy=strategy))


GAPS = [{"sky": "sun", "x": None}, {"sky": None, "x": 40}]


def test_weighted_confidence_blends_the_branches_by_their_counts():
    assert answers(golf("weightedConfidence"), GAPS) == [
        ("play", pytest.approx([0.8 * 0.9 + 0.2 * 0.4, 0.2])),
        ("stay", pytest.approx([0.5 * 0.4 + 0.5 * 0.4, 0.6])),
    ]


def test_a_node_that_blends_may_refuse_a_category_without_a_branch():
    children = (node(simple("x", "equal", label), label, counts={label: n}) for label, n in (("a", 1), ("b", 3)))
    root = node("<True/>", "b", *children)
    pmml = document({"x": category("x")}, root, classes="ab", missingValueStrategy="weightedConfidence")

    assert answers(imported(pmml), [{"x": None}, {"x": "c"}]) == [("b", [0.25, 0.75]), None]


def test_aggregated_nodes_are_answered_only_where_they_equal_a_blend():
    assert answers(golf("aggregateNodes"), GAPS) == [("play", pytest.approx([40 / 50, 10 / 50])), None]


def test_a_blend_over_a_score_that_is_not_the_likeliest_class_is_refused():
    assert answers(golf("weightedConfidence", cold="play"), GAPS) == [None, None]


def test_a_score_overrules_the_distribution_also_at_an_inner_node():
    leaves = (
        node(simple("x", name, 0), "b", counts={"a": 3, "b": n}) for name, n in (("lessThan", 3), ("greaterOrEqual", 1))
    )
    root = node("<True/>", "b", *leaves, counts={"a": 6, "b": 4})
    tree = imported(document(X, root, classes="ab", missingValueStrategy="lastPrediction"))

    assert answers(tree, [{"x": x} for x in (-1, 1, None)]) == [
        ("b", [0.5, 0.5]),
        ("b", [0.75, 0.25]),
        ("b", [0.6, 0.4]),
    ]


@pytest.mark.parametrize(
    ("figures", "expected"),
    [
        ({"recordCount": (1, 3), "probability": (0.1, 0.9), "confidence": (0.4, 0.6)}, [0.1, 0.9]),
        ({"recordCount": (1, 3), "confidence": (0.4, 0.6)}, [0.25, 0.75]),
        ({"recordCount": (0, 0), "confidence": (0.4, 0.6)}, [0.4, 0.6]),
    ],
)
def test_probabilities_come_before_counts_and_counts_before_confidences(figures, expected):
    shares = (
        tag("ScoreDistribution", value=label, **{k: v[at] for k, v in figures.items()}) for at, label in enumerate("ab")
    )

    assert answers(imported(document(X, tag("Node", "<True/>", *shares), classes="ab")), [{"x": 0}]) == [
        ("b", expected)
    ]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"rescaleFactor": 3, "rescaleConstant": 0.5}, [-4.0, 8.0]),
        ({"min": -1, "max": 2, "rescaleFactor": 10}, [-10, 20]),
        ({"castInteger": "round"}, [-1, 3]),
        ({"castInteger": "floor"}, [-2, 2]),
    ],
)
def test_targets_bound_then_rescale_then_round(settings, expected):
    targets = tag("Targets", tag("Target", tag("TargetValue", defaultValue=7), field="y", **settings))

    assert predictions(document(X, halves("x", 0, -1.5, 2.5), inside=targets), "x", [-1, 1, None]) == [*expected, 7]


def test_priors_answer_where_the_tree_does_not():
    priors = (tag("TargetValue", value=label, priorProbability=p) for label, p in (("a", 0.3), ("b", 0.7)))
    root = node("<True/>", "a", node(simple("x", "lessThan", 0), "a"))
    tree = imported(document(X, root, classes="ab", inside=tag("Targets", tag("Target", *priors, field="y"))))

    assert answers(tree, [{"x": -1}, {"x": 1}]) == [("a", [1, 0]), ("b", [0.3, 0.7])]


@pytest.mark.parametrize(
    ("data_type", "bound", "cells"),
    [
        ("dateTime", "2021-03-04T05:06:07", ["2021-03-04T05:06:06.999999", "2021-03-04T05:06:07"]),
        ("date", "1960-03-01", ["1960-02-29", "1960-03-01"]),
        ("time", "12:00:00", ["11:59:59.999999", "12:00:00"]),
        ("integer", "30", [29, 30]),
    ],
)
def test_less_than_becomes_at_most_the_value_before(data_type, bound, cells):
    pmml = document({"x": number("x", dataType=data_type)}, halves("x", bound))

    assert predictions(pmml, "x", cells) == [1, 2]
    assert f"x <= {cells[0]}" in export(imported(pmml), "text").decode()


@pytest.mark.parametrize(
    ("field", "usage", "cell", "reason"),
    [
        (number("x", dataType="integer"), {}, 1.5, "is not an integer"),
        (number("x", tag("Interval", closure="openClosed", leftMargin=-1, rightMargin=9)), {}, -1, "is below"),
        (number("x", tag("Interval", closure="openClosed", leftMargin=-1, rightMargin=9)), {}, 9.5, "is above 9,"),
        (number("x"), {"missingValueTreatment": "returnInvalid"}, None, "requires a value"),
        (number("x", tag("Value", value=3, property="invalid")), {}, 3, "leads to node"),
        (category("x", -1, 1, dataType="integer", optype="ordinal"), {}, 2, "is not listed"),
    ],
)
def test_an_invalid_value_is_refused_with_the_reason(field, usage, cell, reason):
    tree = imported(document({"x": field}, halves("x", 0), usage={"x": usage}))

    assert labels(tree, [{"x": 1}]) == [2]
    with pytest.raises(NoAnswer, match=f"row 1: column 'x' .*{reason}") as refusal:
        labels(tree, [{"x": 1}, {"x": cell}])
    assert refusal.value.facts["rows"] == [1]


def test_a_value_that_the_file_calls_missing_is_missing():
    root = node(
        "<True/>", 0, node(simple("x", "lessThan", 0), 1), node(simple("x", "isMissing"), 2), node("<True/>", 3)
    )
    pmml = document({"x": number("x", tag("Value", value=-999, property="missing"))}, root)

    assert predictions(pmml, "x", [-998, -999, 0]) == [1, 2, 3]


def test_a_category_that_reads_as_missing_is_refused_only_where_the_source_tells_the_two_apart():
    def pmml(default):
        children = (node(simple("x", "equal", text), score, id=score) for score, text in enumerate([" a", "b", "?"]))
        root = node("<True/>", 9, *children, defaultChild=default)
        return document({"x": category("x", " a", "b", "?")}, root, missingValueStrategy="defaultChild")

    assert predictions(pmml(2), "x", [" a", "b", "?", None]) == [0, 1, 2, 2]
    assert predictions(pmml(0), "x", [" a", "b", "?", None]) == [0, 1, None, None]


def test_a_child_that_two_tests_lead_to_shares_its_rows_between_them():
    either = compound("or", simple("x", "lessThan", 0), simple("z", "lessThan", 0))
    root = node("<True/>", 0, node(either, 1, recordCount=6), node("<True/>", 2, recordCount=4), recordCount=10)

    assert imported(document(X | {"z": number("z")}, root)).nodes.weight.tolist() == [10, 3, 7, 3, 4]


@pytest.mark.parametrize("namespace", ["http://www.dmg.org/PMML-3_2", "https://www.dmg.org/PMML-4_4", ""])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_any_version_and_usual_encoding_is_read(namespace, encoding):
    text = (
        document({"größe": number("größe")}, halves("größe", 0))
        .decode()
        .replace("http://www.dmg.org/PMML-4_4", namespace)
    )
    declared = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\r\n{text}'

    assert predictions(declared.encode(encoding), "größe", [-1, 1]) == [1, 2]


def test_an_output_that_is_worked_out_from_the_answer_is_named_in_a_warning():
    output = tag("Output", tag("OutputField", name="band", feature="transformedValue"))
    warnings = imported(document(X, halves("x", 0), inside=output)).about.warnings

    assert "'band'" in next(each.detail for each in warnings if each.code == "outputs_dropped")


@pytest.mark.parametrize("options", [{"algorithm": "id3"}, {"target": "z"}, {"costs": {"1": {"0": 4}}}])
def test_our_own_export_comes_back_with_the_same_answers(options):
    n = 60
    table = {
        "job": [["day shift", "clerk", "Ärztin", None][at % 4] for at in range(n)],
        "day": [f"2020-01-{at * 7 % 28 + 1:02d}" for at in range(n)],
        "rate": [None if at % 9 == 0 else f"{at * 13 % 50}%" for at in range(n)],
        "y": [int(at * at % 7 < 2) for at in range(n)],
        "z": [at * 1.5 % 11 + at / 7 for at in range(n)],
    }
    tree = train(table, **options)
    rows = [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]
    rows += [
        row | change for row in rows for change in ({"job": "pilot"}, {"job": "CLERK"}, {"day": None}, {"rate": None})
    ]
    original = predict(tree, encode(tree, rows))

    copy = imported(export(tree, "pmml"))

    assert answers(copy, rows) == list(zip(original.labels(), original.answers.tolist(), strict=True))
