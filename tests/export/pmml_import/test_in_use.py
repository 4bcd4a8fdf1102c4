"""An imported tree in the rest of Gainwood: it answers and refuses the same rows wherever it runs."""

import json
from contextlib import suppress

import pytest

from gainwood.errors import InvalidTree, NotExpressible
from gainwood.explain.diff.regions import diff
from gainwood.explain.rows.explanation import explain_rows
from gainwood.explain.rows.types import ExplainOptions
from gainwood.explain.rules.checks import check
from gainwood.explain.rules.types import Rule
from gainwood.export.formats import export
from gainwood.export.importing import from_json
from gainwood.export.programs import sql
from gainwood.learn.options import PruningOptions
from gainwood.learn.prune.stored import prune
from gainwood.tree.stored import pack_tree, unpack_tree
from tests.export import consumers
from tests.export.pmml_import.support import answers, assert_same, document, imported, node, number, simple, tag
from tests.export.pmml_import.test_against_jpmml import Writer
from tests.support.trees import encode, labels

LIMITS = {"max_nodes": 10**6, "max_columns": 100, "max_classes": 100}


def random_trees(seeds):
    for seed in seeds:
        writer = Writer(seed)
        with suppress(InvalidTree):  # It answers no row.
            tree = imported(writer.document())
            yield tree, writer.rows(tree, 60)


def as_answers(tree, outcomes):
    return [None if label is None else (label, shares or [label]) for label, shares, _ in outcomes]


def test_the_python_export_refuses_the_same_rows():
    n_refused = 0
    for tree, rows in random_trees(range(30)):
        module, theirs = consumers.python_module(tree), [None] * len(rows)
        for at, row in enumerate(rows):
            with suppress(ValueError):
                label = module["predict"](row)
                theirs[at] = label, module["predict_proba"](row) if tree.classes else [label]
        assert_same(answers(tree, rows), theirs, rows)
        n_refused += theirs.count(None)
    assert n_refused > 100


@pytest.mark.parametrize("most_in_a_case", [1023, 0], ids=["case", "walk"])
def test_the_sql_export_refuses_the_same_rows(postgres_connection, monkeypatch, most_in_a_case):
    monkeypatch.setattr(sql, "MOST_NODES_IN_A_CASE", most_in_a_case)
    for tree, rows in random_trees(range(20)):
        if tree.leaf_count > 1:
            for outcomes in (consumers.run_sqlite(tree, rows), consumers.run_postgres(postgres_connection, tree, rows)):
                assert_same(answers(tree, rows), as_answers(tree, outcomes), rows)


def test_its_stored_form_and_its_json_keep_the_refusals():
    for tree, rows in random_trees(range(10)):
        for copy in (unpack_tree(b"".join(pack_tree(tree))), from_json(export(tree, "json"), **LIMITS)):
            assert copy.fingerprint == tree.fingerprint
            assert answers(copy, rows) == answers(tree, rows)


def test_explanations_and_diffs_speak_only_of_rows_that_get_an_answer():
    n_changes = 0
    for tree, rows in random_trees(range(1, 20, 3)):
        rows = [row for row, answer in zip(rows, answers(tree, rows), strict=True) if answer][:10]
        explained = explain_rows(tree, "", encode(tree, rows), ExplainOptions(counterfactuals=2))["explanations"]
        for row, explanation in zip(rows, explained, strict=True):
            for found in explanation["counterfactuals"]:
                assert labels(tree, [row | found["changes"]]) == [found["prediction"]]
                n_changes += 1
        assert diff((tree, tree), ("", ""))["region_count"] == 0
    assert n_changes > 20


def guarded(**usage):
    """Up to 3 is 'a', from 5 it is 'b', and nothing else has an answer: not 4, a missing value or one above 9."""
    children = node(simple("x", "lessOrEqual", 3), "a"), node(simple("x", "greaterOrEqual", 5), "b")
    field = number("x", tag("Interval", closure="closedClosed", leftMargin=0, rightMargin=9), dataType="integer")
    return imported(document({"x": field}, node("<True/>", "a", *children), classes="ab", usage={"x": usage}))


def test_a_rule_is_judged_on_the_rows_that_get_an_answer():
    def status(bound):
        rule = Rule(when=[{"column": "x", "op": ">", "value": bound, "or_missing": True}], always="b")
        return check(guarded(), "", [rule])["results"][0]["status"]

    assert (status(3), status(2)) == ("proved", "refuted")


def test_what_is_written_for_reading_promises_no_answer_that_the_tree_refuses():
    rules = export(guarded(), "rules").decode().splitlines()

    assert [rule.partition("  [")[0] for rule in rules[2:]] == [
        "If -1 < x <= 3, then y = a.",
        "If 4 < x <= 9, then y = b.",
    ]
    assert "x <= 4 → no answer" in export(guarded(), "text").decode()


@pytest.mark.parametrize("name", ["pmml", "onnx"])
def test_a_format_that_cannot_refuse_a_row_refuses_the_tree(name):
    with pytest.raises(NotExpressible, match="refuses the rows"):
        export(guarded(), name)


def test_refusals_are_part_of_the_fingerprint_and_a_diff_says_that_it_leaves_them_out():
    trees = guarded(), guarded(missingValueTreatment="returnInvalid")

    assert trees[0].fingerprint != trees[1].fingerprint
    assert [each.code for each in diff(trees, ("", ""))["warnings"]] == ["refused_rows_left_out"]


def test_pruning_keeps_the_refusals_of_the_tests_that_stay():
    pruned = prune(guarded(), PruningOptions(max_depth=1))

    assert [each and each[0] for each in answers(pruned, [{"x": x} for x in (3, 4, 10, None)])] == [
        "a",
        "b",
        None,
        None,
    ]


def test_a_class_that_only_settles_a_tie_does_not_hold_off_pruning():
    def tree(counts):
        low = (node(simple("x", "lessOrEqual", 1), "b", counts=counts), node("<True/>", "a", counts={"a": 5}))
        root = node("<True/>", "a", node(simple("x", "lessOrEqual", 2), "a", *low), node("<True/>", "b"))
        return imported(document({"x": number("x")}, root, classes="ab"))

    assert [prune(tree({"a": n, "b": 2}), PruningOptions(max_depth=1)).depth for n in (2, 3)] == [1, 2]


@pytest.mark.parametrize(
    "change",
    [
        {"refusing_nodes": {"99": "all"}},
        {"refusing_nodes": {"1": "missing"}},
        {"accepted": {"other": {}}},
        {"accepted": {"x": {"unseen": False}}},
        {"accepted": {"x": {"step": -1}}},
        {"exact_ties": True},
    ],
)
def test_refusals_that_do_not_fit_the_tree_are_invalid(change):
    edited = json.loads(export(guarded(), "json")) | change | {"fingerprint": None}

    with pytest.raises(InvalidTree, match=next(iter(change)).replace("refusing_nodes", "refus")):
        from_json(json.dumps(edited).encode(), **LIMITS)
