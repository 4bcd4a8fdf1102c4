import copy
import json
import random
import re
from pathlib import Path

import msgspec
import numpy as np
import pytest

from gainwood.errors import GainwoodError, InvalidTree, NewerFormat, NotExpressible
from gainwood.export.document import EXAMPLE
from gainwood.export.formats import FORMATS, export
from gainwood.export.importing import from_json
from gainwood.export.needed_categories import with_needed_categories
from gainwood.tables.table import Table
from gainwood.tree.predict import predict
from gainwood.tree.report import TreeScores
from gainwood.tree.stored import pack_tree, unpack_tree
from tests.export.specimens import RECIPES, mixed_table, specimen
from tests.support.edits import edit
from tests.support.trees import encode, labels, train

LIMITS = {"max_nodes": 10_000, "max_columns": 100, "max_classes": 100}
FIXTURES = Path(__file__).with_name("versions")


def imported(document, **limits):
    return from_json(document if isinstance(document, bytes) else json.dumps(document).encode(), **LIMITS | limits)


def changed(document, path, value):
    document = part = copy.deepcopy(document)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    return document


@pytest.mark.parametrize("name", RECIPES)
def test_an_export_imports_back_to_the_same_tree(name):
    tree = specimen(name)

    back = imported(export(tree, "json"))

    assert back.fingerprint == tree.fingerprint
    needed = with_needed_categories(tree)
    assert msgspec.json.encode(back.about) == msgspec.json.encode(needed.about)
    np.testing.assert_equal(back.nodes._asdict(), needed.nodes._asdict())
    np.testing.assert_equal(back.candidates._asdict(), needed.candidates._asdict())


@pytest.mark.parametrize("options", [{"algorithm": "auto"}, {"algorithm": "c4.5"}, {"monotonic": {"x": "increasing"}}])
def test_pruned_and_tuned_trees_survive_another_program_s_json(options):
    task = {"target": "amount", "ignore": ["y"]} if "monotonic" in options else {"ignore": ["amount"]}
    tree = train(mixed_table(7), pruning=None, **options, **task)

    assert imported(json.loads(export(tree, "json"))).fingerprint == tree.fingerprint


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cutoff", 1.5),
        ("forced_tests", [1]),
        ("fixed_predictions", {"0": "yes"}),
        ("fixed_predictions", {"1": "maybe"}),
        ("edits", [{"node": 1}]),
    ],
)
def test_edits_that_do_not_fit_the_tree_are_refused(name, value):
    with pytest.raises(InvalidTree):
        imported(EXAMPLE | {name: value})


def test_a_tree_whose_blends_were_all_pruned_imports_as_unchanged():
    tree = train({"x": [1] * 4 + [2] * 4 + [None], "y": list("aaaabbbba")}, algorithm="c4.5")

    assert imported(export(edit(tree, node=0, leaf=True), "json")).about.scores.training


def test_the_hashes_cover_what_was_edited():
    document = json.loads(export(specimen("edited cart with a cut-off"), "json"))

    for change in ({"cutoff": 0.3}, {"fixed_predictions": {}}):
        with pytest.raises(InvalidTree, match="fingerprint"):
            imported(document | change)
    for change in ({"edits": []}, {"forced_tests": []}):
        assert imported(document | change).about.warnings[0].code == "unverified_counts"


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.tree.json")), ids=lambda path: path.name)
def test_an_export_of_each_version_keeps_its_predictions(path):
    expected = json.loads(path.with_name(path.name.replace("tree", "answers")).read_bytes())
    tree = imported(path.read_bytes())

    predictions = predict(tree, encode(tree, expected["rows"]))

    assert predictions.labels() == expected["predictions"]
    np.testing.assert_allclose(predictions.answers, expected["probabilities"], atol=1e-12)


def test_a_column_that_no_table_can_have_is_refused():
    with pytest.raises(InvalidTree, match="no table can have"):
        imported(json.dumps(EXAMPLE).replace('"income"', '" income"').encode())


def test_a_tree_written_by_hand_predicts():
    assert labels(imported(EXAMPLE), [{"income": 35}, {"income": 36}, {"income": None}]) == ["no", "yes", "yes"]


def test_a_newer_version_is_refused_whatever_its_shape():
    with pytest.raises(NewerFormat, match="version 3"):
        imported({"format": "gainwood-tree", "version": 3, "nodes": "elsewhere"})


def test_a_changed_tree_is_refused_until_its_fingerprint_is_left_out():
    document = changed(json.loads(export(imported(EXAMPLE), "json")), ["nodes", 0, "split", "threshold"], 50)

    with pytest.raises(InvalidTree, match="fingerprint"):
        imported(document)
    del document["fingerprint"]
    assert labels(imported(document), [{"income": 40}]) == ["no"]


def test_a_changed_threshold_leaves_no_score_behind():
    document = json.loads(export(train({"x": [1, 2, 3, 4], "y": list("aabb")}), "json")) | {"fingerprint": None}

    tree = imported(changed(document, ["nodes", 0, "split", "threshold"], 3.5))

    assert document["scores"]["training"]["accuracy"] == 1
    assert (tree.about.scores.training, tree.about.warnings[0].code) == ({}, "unverified_counts")


def measured_export():
    return json.loads(export(train(mixed_table(7), algorithm="auto", pruning=None, ignore=["amount"]), "json"))


def with_a_row_relabelled(document):
    counts = document["nodes"][0]["class_counts"]
    return changed(document, ["nodes", 0, "class_counts"], [counts[0] + 1, counts[1] - 1, *counts[2:]])


EDITS = {
    "answer": lambda document: document | {"fingerprint": None, "costs": (1 - np.eye(3)).tolist()},
    "count": with_a_row_relabelled,
    "score": lambda document: changed(document, ["scores", "cross_validated", "accuracy"], 0.999),
    "no checksum": lambda document: document | {"fingerprint": None, "checksum": None},
}


def test_an_edited_export_loses_what_was_measured_and_says_so():
    document = measured_export()
    assert all([document["pruning_path"], document["comparison"], document["nodes"][0]["candidates"]])

    for name, change in EDITS.items():
        tree = imported(change(document))
        for each in (tree, imported(export(tree, "json"))):  # Exporting it again does not vouch for it.
            about = each.about
            assert (about.scores, about.pruning_path, about.comparison) == (TreeScores(), [], []), name
            assert len(each.candidates.node) == 0
            assert [warning.code for warning in about.warnings].count("unverified_counts") == 1
            assert b"its counts are unverified" in export(each, "text")


@pytest.mark.parametrize("left_out", ["fingerprint", "checksum"])
def test_an_unchanged_export_keeps_its_scores_however_its_json_is_spelt(left_out):
    document = json.loads(export(specimen("cart"), "json")) | {left_out: None}

    tree = imported(re.sub(r"\.0(?=[],}])", "", json.dumps(document, sort_keys=True)).encode())

    assert (tree.about.scores, tree.about.warnings) == (specimen("cart").about.scores, specimen("cart").about.warnings)
    assert len(tree.candidates.node) == len(specimen("cart").candidates.node)


@pytest.mark.parametrize("limit", ["max_nodes", "max_columns", "max_classes"])
def test_a_tree_past_a_limit_is_refused(limit):
    with pytest.raises(InvalidTree, match=limit):
        imported(export(specimen("cart"), "json"), **{limit: 2})


@pytest.mark.parametrize("body", [b"", b"[]", b"{", b"\xff", b'{"rows": []}', b'{"a":' + b"[" * 100_000])
def test_other_json_is_no_tree(body):
    with pytest.raises(InvalidTree):
        imported(body)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["format"], "other", "format"),
        (["nodes"], [], "no nodes"),
        (["nodes", 0, "split", "children"], [0, 2], "child of exactly one"),
        (["nodes", 0, "split", "children"], [1, 2**31], "nodes.0..split.children"),
        (["nodes", 0, "split", "feature"], "wealth", "names no column"),
        (["nodes", 0, "split", "threshold"], None, "lacks its threshold"),
        (["nodes", 0, "split", "missing"], 2, "missing values have no branch"),
        (["nodes", 0, "split", "treshold"], 1, "unknown field"),
        (["nodes", 1, "probabilities"], [1], "not 2 numbers"),
        (["nodes", 1, "count"], 5, "do not add up"),
        (["columns", 0], {"name": "income", "type": "datetime", "maximum": 1e300}, "years 1 to 9999"),
        (["target", "categories"], ["", "yes"], "no cell can hold"),
        (["parameters"], {"a": [[[[1]]]]}, "nested too deeply"),
        (["parameters"], {"positive_class": "maybe"}, "none of its classes"),
        (["parameters"], {"shrinkage": "much"}, "not a count"),
    ],
)
def test_a_malformed_tree_is_refused_with_its_cause(path, value, cause):
    with pytest.raises(InvalidTree, match=cause):
        imported(changed(EXAMPLE, path, value))


@pytest.mark.parametrize("field", ["mean", "variance", "value"])
def test_a_regression_tree_whose_squares_overflow_is_refused(field):
    document = json.loads(export(specimen("regression"), "json")) | {"fingerprint": None}

    with pytest.raises(InvalidTree, match="overflow"):
        imported(changed(document, ["nodes", 1, field], 1e308))


ROUNDS = 200
ODD_VALUES = [
    *(
        None,
        True,
        -1,
        0,
        1,
        2,
        3,
        2**31 - 1,
        2**70,
        0.5,
        1e-320,
        1e17,
        1e308,
        -1e308,
        3e11,
        [],
        [[]],
        [1, 2],
        [[], []],
        {},
    ),
    *(
        "",
        " ",
        "\0",
        "x",
        "when",
        "colour",
        "stop",
        "blend",
        "presence",
        "threshold",
        "categories",
        "numeric",
        "datetime",
    ),
]


def paths_in(document):
    pending = [((), document)]
    while pending:
        path, part = pending.pop()
        inner = part.items() if isinstance(part, dict) else enumerate(part) if isinstance(part, list) else ()
        pending += [((*path, key), value) for key, value in inner]
        if path:
            yield path


@pytest.mark.parametrize("options", [{"algorithm": "c4.5"}, {"target": "amount"}])
def test_a_damaged_export_is_refused_or_works_everywhere(options):
    table = mixed_table(8, 60)
    document = json.loads(export(train(table, max_depth=2, features=["x", "colour", "when"], **options), "json"))
    del document["fingerprint"]
    by_field = {}
    for path in paths_in(document):
        by_field.setdefault(tuple(key for key in path if isinstance(key, str)), []).append(path)
    chance, accepted = random.Random(0), 0
    for _ in range(ROUNDS):
        path = chance.choice(chance.choice(list(by_field.values())))
        try:
            tree = imported(changed(document, path, chance.choice(ODD_VALUES)))
        except (InvalidTree, NewerFormat):
            continue
        accepted += 1
        assert unpack_tree(b"".join(pack_tree(tree))).fingerprint == tree.fingerprint
        cells = [[-2, -1, 0] if column.is_categorical else [np.nan, -1e9, 1e9] for column in tree.columns]
        assert np.isfinite(predict(tree, Table.of(tree.columns, cells, 3)).answers).all()
        for name in FORMATS:
            try:
                assert export(tree, name)
            except GainwoodError as error:
                assert type(error) is NotExpressible  # noqa: PT017
    assert ROUNDS / 20 < accepted < ROUNDS / 2
