"""Files that cannot be imported exactly, that are broken, or that are made to do harm."""

import random
import re

import pytest

from gainwood.errors import InvalidTree, NotExpressible
from gainwood.export.formats import export
from gainwood.export.pmml_import import elements
from tests.export.pmml_import.support import (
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
from tests.export.pmml_import.test_against_jpmml import Writer, apply, derived, ref
from tests.support.trees import train

FIELDS = {"x": number("x"), "z": number("z"), "word": category("word")}


def split_on(name, *definitions, predicate=None):
    root = node("<True/>", 0, node(predicate or simple(name, "lessThan", 1), 1), node("<True/>", 2))
    return document(FIELDS, root, inside=tag("LocalTransformations", *definitions))


PLAIN = split_on("x")


@pytest.mark.parametrize(
    ("pmml", "reason"),
    [
        (PLAIN.replace(b"TreeModel", b"MiningModel"), "the model is a MiningModel"),
        (PLAIN.replace(b"</PMML>", b"<TreeModel/></PMML>"), "a second model"),
        (PLAIN.replace(b"<TreeModel", b'<TreeModel isScorable="false"'), "isScorable"),
        (PLAIN.replace(b'"regression"', b'"clustering"'), "'clustering'"),
        (PLAIN.replace(b'<MiningField name="z"', b'<MiningField name="z" usageType="target"'), "both 'y' and 'z'"),
        (PLAIN.replace(b"<True/></Node>", b"<True/><Regression/></Node>"), "a model of its own"),
        (PLAIN.replace(b'"double"', b'"dateDaysSince[1960]"'), "DataField 'x'.*dateDaysSince"),
        (split_on("d", derived("d", apply("+", ref("x"), ref("z")))), "combines the columns 'x' and 'z'"),
        (split_on("d", derived("d", apply("*", ref("x"), ref("x")))), "more than to shift or to scale"),
        (split_on("d", derived("d", apply("/", 1, ref("x")))), "more than to shift or to scale"),
        (split_on("d", derived("d", apply("ln", ref("x")))), "the function 'ln'"),
        (split_on("d", derived("d", tag("NormContinuous", field="x"))), "the transformation NormContinuous"),
        (split_on("d", derived("d", ref("x"), "integer")), "type double into one of integer"),
        (split_on("d", derived("d", ref("d"))), "derived from themselves"),
        (split_on("word"), "takes text"),
    ],
)
def test_what_cannot_be_expressed_is_refused_with_the_reason_and_the_place(pmml, reason):
    with pytest.raises(NotExpressible, match=reason) as refusal:
        imported(pmml)

    element = re.search(r"At the (\w+)", refusal.value.detail)[1]
    assert f"<{element}".encode() in pmml.split(b"\n")[refusal.value.facts["line"] - 1]


def test_a_transformation_that_the_tree_does_not_test_is_no_obstacle():
    assert imported(split_on("x", derived("d", apply("ln", ref("x"))))).required_columns == ["x"]


def test_our_own_export_of_a_tree_that_blends_points_to_json():
    tree = train({"x": [1, 2, 3, 4, 5, 6], "y": list("aaabbb")}, algorithm="c4.5")

    with pytest.raises(NotExpressible, match="Import its `json`"):
        imported(export(tree, "pmml"))


@pytest.mark.parametrize(
    ("pmml", "reason"),
    [
        (PLAIN[:-20], "not well-formed"),
        (b"<html/>", "its root is 'html'"),
        (b"<PMML/>", "there is no model"),
        (b'<?xml version="1.0" encoding="Shift_JIS"?>' + PLAIN, "Save it as UTF-8"),
        (b'<!DOCTYPE PMML [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>' + PLAIN, "DOCTYPE"),
        (b'<!DOCTYPE PMML SYSTEM "pmml.dtd">' + PLAIN, "DOCTYPE"),
        ('<!DOCTYPE PMML [<!ENTITY a "aa">]><PMML>&a;</PMML>'.encode("utf-16"), "DOCTYPE"),
        (b"<PMML>" + b"<Node>" * 20_000, "10,000 levels"),
        (split_on("nothing"), "there is no field 'nothing'"),
        (PLAIN.replace(b'value="1"', b'value="1,5"'), "'1,5' is no value of the type double"),
        (PLAIN.replace(b'score="1"', b'score="NaN"'), "no finite number"),
        (PLAIN.replace(b'score="1"', b'score="1" recordCount="-1"'), "count of records"),
        (PLAIN.replace(b"<True/></Node>", b"</Node>"), "must have one SimplePredicate"),
        (document(FIELDS, node("<False/>", 1)), "no row gets a prediction"),
    ],
)
def test_a_broken_or_harmful_file_is_refused(pmml, reason):
    with pytest.raises(InvalidTree, match=reason):
        imported(pmml)


def test_a_file_with_too_many_elements_is_refused_before_it_is_parsed(monkeypatch):
    monkeypatch.setattr(elements, "MOST_ELEMENTS", 10)

    with pytest.raises(InvalidTree, match="more than 10 elements"):
        imported(PLAIN[:-20])


def test_a_small_file_cannot_make_an_enormous_tree():
    names = [f"x{at}" for at in range(40)]
    parity = compound("xor", *(simple(name, "lessThan", 0) for name in names))
    root = node("<True/>", 0, node(parity, 1), node("<True/>", 2))

    with pytest.raises(NotExpressible, match=r"grows past|too many steps"):
        imported(document({name: number(name) for name in names}, root))


def test_a_branch_for_each_of_many_categories_takes_no_more_steps_than_a_file_may():
    children = (node(simple("word", "equal", f"w{at % 3000}"), at) for at in range(3001))
    pmml = document(FIELDS, node("<True/>", -1, *children), noTrueChildStrategy="returnLastPrediction")

    assert predictions(pmml, "word", ["w0", "w2999", "other"]) == [0, 2999, -1]


def test_fields_that_each_use_the_last_one_twice_are_refused():
    steps = [
        derived(f"d{at}", apply("if", apply("isMissing", ref(f"d{at - 1}")), 0, ref(f"d{at - 1}")))
        for at in range(1, 9)
    ]

    with pytest.raises(NotExpressible, match="more than 200 operations"):
        imported(split_on("d8", derived("d0", ref("x")), *steps))


def test_deep_predicates_are_refused_and_a_deep_tree_is_not():
    nested = '<CompoundPredicate booleanOperator="and">' * 2000 + "<True/>" + "</CompoundPredicate>" * 2000
    levels = (node(simple("x", "lessOrEqual", at), at) + '<Node score="-1"><True/>' for at in range(3000))
    deep = f"<Node><True/>{''.join(levels)}{'</Node>' * 3001}"

    assert imported(document(FIELDS, deep)).depth == 3000
    with pytest.raises(NotExpressible, match="nested more than"):
        imported(split_on("x", predicate=nested))


@pytest.mark.parametrize("strategy", [b"weightedConfidence", b"aggregateNodes"])
def test_any_predicates_give_a_valid_tree_under_a_strategy_that_blends(strategy):
    for seed in range(100):
        try:
            imported(re.sub(rb'(?<=missingValueStrategy=")\w+', strategy, Writer(seed).document()))
        except (InvalidTree, NotExpressible) as error:
            assert "line" in error.facts, error.detail  # noqa: PT017


def test_a_changed_attribute_gives_a_tree_or_a_refusal_and_nothing_else():
    pick, outcomes = random.Random(0).choice, set()
    for seed in range(300):
        text = Writer(seed).document().decode()
        values = list(re.finditer(r' \w+="([^"]*)"', text))
        for found in sorted((pick(values) for _ in range(3)), key=lambda found: -found.start()):
            other = pick(
                [
                    pick(values)[1],
                    pick(["", "?", "1e999", "-INF", "1e308", "0", "-1", "y", "string", "time", "boolean"]),
                ]
            )
            text = text[: found.start(1)] + other + text[found.end(1) :]
        try:
            outcomes.add(type(imported(text.encode())).__name__)
        except (InvalidTree, NotExpressible) as error:
            outcomes.add(error.code)

    assert outcomes == {"Tree", "invalid_tree", "not_expressible"}
