"""A tree comes back from its bytes whole, or is refused clearly: kernels do not check bounds."""

import hashlib
import json
import struct
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from gainwood.errors import DamagedData, InvalidTree, NewerFormat
from gainwood.tables.table import pack_table
from gainwood.tree.predict import predict
from gainwood.tree.stored import FORMAT_VERSION, pack_tree, unpack_tree
from gainwood.tree.validate import validate
from tests.learn import samples
from tests.support.trees import train

KINDS = {
    "id3": (3, {"algorithm": "id3"}),
    "c4.5": (2, {"algorithm": "c4.5", "costs": "balanced"}),
    "regression": (0, {"pruning": "cost_complexity"}),
    "leaf": (2, {"max_leaves": 1}),
}


@cache
def example(kind="c4.5"):
    n_classes, options = KINDS[kind]
    table = samples.generated(0, 200, n_classes=n_classes, missing=0.1)
    return train(table, max_depth=3, **options), table


def packed(tree):
    return b"".join(pack_tree(tree))


def signed(body):
    return body + hashlib.sha256(body).digest()


def changed(tree, group, name, array):
    return replace(tree, **{group: getattr(tree, group)._replace(**{name: array})})


def arrays_of(tree):
    return [(group, *item) for group in ("nodes", "candidates") for item in getattr(tree, group)._asdict().items()]


@pytest.mark.parametrize("kind", KINDS)
def test_a_tree_comes_back_whole(kind):
    tree, _ = example(kind)
    back = unpack_tree(packed(tree))

    assert (back.about, back.fingerprint) == (tree.about, tree.fingerprint)
    for (_, name, array), (_, _, other) in zip(arrays_of(tree), arrays_of(back), strict=True):
        np.testing.assert_array_equal(other, array, err_msg=name, strict=True)


def test_a_flipped_bit_or_a_lost_end_is_noticed():
    data = packed(example()[0])
    for place in [*range(24), *range(24, len(data), 97), len(data) - 1]:
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]):
            with pytest.raises(DamagedData, match=r"checksum|format"):
                unpack_tree(damaged)


def test_a_table_is_not_a_tree():
    with pytest.raises(DamagedData, match="format"):
        unpack_tree(b"".join(pack_table(example()[1])))


def test_a_newer_format_asks_for_an_upgrade():
    data = packed(example()[0])

    with pytest.raises(NewerFormat, match=f"version {FORMAT_VERSION + 1}.*Upgrade"):
        unpack_tree(signed(data[:8] + struct.pack("<I", FORMAT_VERSION + 1) + data[12:-32]))


def with_header(edit):
    data = packed(example()[0])
    end = 16 + struct.unpack_from("<I", data, 12)[0]
    header = json.loads(data[16:end])
    edit(header)
    text = json.dumps(header).encode()
    return signed(data[:12] + struct.pack("<I", len(text)) + text + bytes(-len(text) % 8) + data[end + -end % 8 : -32])


def first_array(*layout):
    return lambda header: header["arrays"].__setitem__(0, layout)


WRONG_HEADERS = {
    "no about": lambda header: header.pop("about"),
    "an unknown algorithm": lambda header: header["about"].update(algorithm="chaid"),
    "no columns": lambda header: header["about"].update(columns=[]),
    "a repeated column": lambda header: header["about"]["columns"][1].update(name="x0"),
    "unsorted classes": lambda header: header["about"]["target"]["categories"].reverse(),
    "another class": lambda header: header["about"]["target"]["categories"].append("z"),
    "levels that are not the classes": lambda header: header["about"]["target"].update(levels=["z"]),
    "ragged costs": lambda header: header["about"].update(costs=[[0, 1], [1]]),
    "a negative cost": lambda header: header["about"].update(costs=[[0, -1], [1, 0]]),
    "a lost array": lambda header: header["arrays"].pop(),
    "objects": first_array("nodes.test", "|O", [1]),
    "past the end": first_array("nodes.test", "|u1", [10**9]),
    "past any end": first_array("nodes.test", "|u1", [2**62, 2**62]),
    "a negative length": first_array("nodes.test", "|u1", [-1]),
    "no shape": first_array("nodes.test", "|u1", []),
}


@pytest.mark.parametrize("fault", WRONG_HEADERS)
def test_a_wrong_header_under_a_right_checksum_is_refused(fault):
    assert unpack_tree(with_header(dict)).fingerprint == example()[0].fingerprint
    with pytest.raises(DamagedData, match="Restore it"):
        unpack_tree(with_header(WRONG_HEADERS[fault]))


@pytest.mark.parametrize("kind", ["id3", "c4.5", "regression"])
def test_an_array_of_the_wrong_type_or_shape_is_refused(kind):
    tree, _ = example(kind)
    for group, name, array in arrays_of(tree):
        for wrong in (array[:-1], array[None], array.astype(np.int64), np.concatenate([array, array])):
            if array.size:
                with pytest.raises(DamagedData):
                    unpack_tree(packed(changed(tree, group, name, wrong)))


@pytest.mark.parametrize("kind", ["id3", "c4.5", "regression"])
def test_any_index_out_of_range_and_any_number_not_finite_is_refused(kind):
    tree, _ = example(kind)
    accepted = set()
    for group, name, array in arrays_of(tree):
        values = {"f": [np.nan, np.inf], "i": [-3, 2**31 - 1], "u": [200]}[array.dtype.kind]
        for place in {0, array.size // 2, array.size - 1} if array.size else ():
            for value in values:
                wrong = array.copy()
                wrong.flat[place] = value
                with suppress(InvalidTree):
                    validate(changed(tree, group, name, wrong))
                    accepted.add((group, name, value))

    assert accepted == set()


@pytest.mark.parametrize(
    ("name", "place", "value", "cause"),
    [
        ("children", 0, 0, "child of exactly one"),
        ("children", slice(0, 2), [4, 1], "preorder"),
        ("feature", 0, 0, "column's type"),
        ("test", 2, 1, "names no column"),
        ("missing_branch", 2, -2, "a leaf routes"),
        ("category_code", slice(0, 2), [1, 0], "not sorted"),
        ("weight", 2, 0, "no rows"),
        ("weight", 2, 9, "do not add up"),
        ("class_counts", 2, [5, 5], "class counts"),
        ("answer", 2, [1.5, -0.5], "probabilities"),
        ("empty_branches", 2, 1, "empty branches"),
    ],
)
def test_a_broken_rule_is_named(name, place, value, cause):
    tree = train({"x": [1, 2, 1, 2, 2], "c": "ppqqq", "y": "abaaa"})
    array = getattr(tree.nodes, name).copy()
    array[place] = value

    assert tree.nodes.feature.tolist() == [1, 0, -1, -1, -1]
    with pytest.raises(InvalidTree, match=cause):
        validate(changed(tree, "nodes", name, array))


@pytest.mark.parametrize("kind", ["id3", "c4.5", "regression"])
def test_a_slightly_altered_tree_is_refused_or_answers_soundly(kind):
    (tree, table), random, n_accepted = example(kind), np.random.default_rng(0), 0
    rows = samples.strangers(table, tree.columns, seed=0)
    whole = [item for item in arrays_of(tree) if item[0] == "nodes" and item[2].dtype.kind == "i"]
    for group, name, array in whole * 40:
        wrong = array.copy()
        wrong[random.integers(len(wrong))] += random.choice([-2, -1, 1, 2])
        with suppress(InvalidTree):
            predictions = predict(validate(changed(tree, group, name, wrong)), rows)
            n_accepted += 1
            assert 0 <= predictions.node_ids.min() <= predictions.node_ids.max() < len(tree.nodes.test)
            assert not tree.classes or np.allclose(predictions.answers.sum(axis=1), 1)
    assert 0 < n_accepted < 100


def test_the_fingerprint_follows_what_the_tree_does_and_nothing_else():
    table = {"x": [1, 2, 3], "y": "abb"}
    tree = train(table)
    alike = [train({"unused": "kkk"} | table), train(table | {"w": [2, 5, 1]}, weight="w")]
    unlike = [train(table | other) for other in ({"x": [1, 2.5, 3]}, {"y": "baa"}, {"y": "acc"})]
    unlike += [train({"z": table["x"], "y": "abb"}), train(table, costs="balanced")]

    assert {each.fingerprint for each in alike} == {tree.fingerprint}
    assert len({each.fingerprint for each in [tree, *unlike]}) == 6
