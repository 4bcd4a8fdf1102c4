import numpy as np
import pytest

from gainwood.explain.report import node_report
from gainwood.explain.rules.checks import check
from gainwood.explain.rules.types import Rule
from gainwood.export.formats import FORMATS, export
from gainwood.tree.predict import predict
from tests.export.test_json import imported
from tests.support import people
from tests.support.trees import as_version_1, encode, table_of, train


def carried(tree, labels):
    """The labels that any export has."""
    files = [export(tree, name).lower() for name in FORMATS]
    return {label for label in labels if any(str(label).encode() in file for file in files)}


def deep_split(names, algorithm):
    """x decides for all but the first four names, so only those are tested."""
    who = [name for name in [*names[:-2], *names[:2]] for _ in range(4)]  # Two come twice, so that x is the best split.
    table = {"x": [0] * 16 + [1] * 224, "who": who, "y": ["a"] * 8 + ["b"] * 8 + ["c"] * 224}
    return train(table_of(table, categorical=["who"]), algorithm=algorithm)


@pytest.mark.parametrize("version", [as_version_1, lambda tree: tree], ids=["1", "2"])
def test_no_export_has_a_column_s_categories_for_a_leaf_or_a_losing_candidate(version):
    leaf = version(train(people.COLUMNS | {"diagnosis": ["flu"] * 240}, "diagnosis"))
    by_ward = version(train(people.COLUMNS | {"diagnosis": people.COLUMNS["ward"]}, "diagnosis", "c4.5"))

    assert people.emails_in(str(node_report(by_ward, "tr"))) == set(people.EMAILS)  # Among its candidates.
    assert carried(leaf, [*people.EMAILS, "north"]) == carried(by_ward, people.EMAILS) == set()
    for tree in (leaf, by_ward):
        assert imported(export(tree, "json")).fingerprint == tree.fingerprint


@pytest.mark.parametrize("algorithm", ["c4.5", "cart"])
@pytest.mark.parametrize("names", [people.EMAILS, list(range(770_001, 770_061))], ids=["text", "numbers"])
def test_a_tested_column_keeps_only_the_rare_categories_that_are_tested(names, algorithm):
    tree = deep_split(names, algorithm)
    rows = [{"x": x, "who": name} for x in (0, 1, None) for name in [*names, "new", None]]

    assert carried(tree, names) == set(names[:4])
    for original in (tree, as_version_1(tree)):
        copy = imported(export(original, "json"))
        assert (copy.fingerprint, copy.node_count) == (original.fingerprint, original.node_count)
        found, expected = (predict(each, encode(each, rows)) for each in (copy, original))
        np.testing.assert_equal((found.answers, found.node_ids), (expected.answers, expected.node_ids))


def test_a_category_that_would_be_read_as_a_tested_one_stays():
    tree = deep_split([*people.EMAILS[:50], people.EMAILS[2].upper(), people.EMAILS[0].upper(), *"abcdefgh"], "c4.5")
    rows = [{"x": 0, "who": spelt(email)} for email in people.EMAILS[:4] for spelt in (str, str.upper, str.title)]

    copy = imported(export(tree, "json"))

    assert predict(copy, encode(copy, rows)).node_ids.tolist() == predict(tree, encode(tree, rows)).node_ids.tolist()


@pytest.mark.parametrize("op", ["=", "!="])
@pytest.mark.parametrize("never", ["a", "b", "c"])
def test_a_rule_about_a_category_that_was_left_out_has_the_same_outcome(op, never):
    tree = deep_split(people.EMAILS, "cart")
    rule = Rule.model_validate({"when": [{"column": "who", "op": op, "value": people.EMAILS[30]}], "never": never})

    original, copy = (check(each, "tr", [rule]) for each in (tree, imported(export(tree, "json"))))

    assert copy["results"][0]["status"] == original["results"][0]["status"]
