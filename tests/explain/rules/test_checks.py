import operator
from collections import Counter

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from gainwood.errors import InvalidOption, UnknownColumn
from gainwood.explain.diff import overlaps
from gainwood.explain.rules import proofs
from gainwood.explain.rules.checks import check, unproved
from gainwood.explain.rules.types import Findings, Rule
from gainwood.tree.predict import predict
from tests.explain.worlds import DOMAIN, KINDS, SHAPE, on_grid, sample, world
from tests.support.trees import encode, train

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
COMPARISONS |= {"!=": operator.ne, "in": lambda cell, value: cell in value, "not in": lambda c, value: c not in value}
CONDITIONS = [
    *({"column": "n", "op": op, "value": value} for op in ("<", "<=", ">", ">=", "=") for value in (1, 3)),
    *({"column": "x", "op": op, "value": 1.5} for op in ("<", ">=", "=")),
    *({"column": name, "op": op} for name in DOMAIN for op in ("missing", "known")),
    *({"column": "colour", "op": op, "value": ["red", "blue"]} for op in ("in", "not in")),
    *({"column": "flag", "op": op, "value": "on"} for op in ("=", "!=")),
    {"column": "colour", "op": "unseen"},
    {"column": "n", "op": ">", "value": 2, "or_missing": True},
]
AGES = list(range(10, 30))
MINORS = [{"column": "age", "op": "<", "value": 18}]


def finding(tree, **rule):
    findings = check(tree, "t", [Rule(**rule)])
    TypeAdapter(Findings).validate_python(findings, extra="forbid")
    assert findings["holds"] == (findings["results"][0]["status"] == "proved")
    return findings["results"][0]


def allows(rule, name, cell):
    if (cell is None and rule["complete_rows"]) or (name == "n" and rule["whole_numbers"] and (cell or 0) % 1):
        return False
    for each in (each for each in rule["when"] if each["column"] == name):
        if cell is None:
            return each["op"] == "missing" or each.get("or_missing", False)
        if "value" in each:
            return COMPARISONS[each["op"]](cell, each["value"])
        return each["op"] == "known" or (each["op"] == "unseen" and cell == "never seen")
    return True


def random_rule(tree, random):
    picked = [CONDITIONS[at] for at in random.choice(len(CONDITIONS), random.integers(0, 6))]
    when = list({each["column"]: each for each in picked}.values())
    complete_rows = random.random() < 0.2 and all(each["op"] != "missing" for each in when)
    label = str(random.choice(tree.classes)) if tree.classes else None
    claims = [
        {str(random.choice(["at_least", "at_most"])): random.random(), "for_class": label},
        {"monotonic": {"nx"[random.integers(2)]: ("increasing", "decreasing")[random.integers(2)]}, "for_class": label},
        *([{"never": label}, {"always": label}] if tree.classes else []),
    ]
    scope = {"when": when, "complete_rows": complete_rows, "whole_numbers": random.random() < 0.2}
    return scope | claims[random.integers(len(claims))]


def is_broken(rule, predictions, inside, shape):
    """By trying every row, or every pair along the rule's column."""
    tree = predictions.tree
    if "never" in rule or "always" in rule:
        found = np.array(predictions.labels())[inside]
        return (found == rule["never"]).any() if "never" in rule else (found != rule["always"]).any()
    scores = predictions.answers[:, tree.classes.index(rule["for_class"]) if tree.classes else 0]
    if "monotonic" not in rule:
        return ((scores < rule.get("at_least", -np.inf)) | (scores > rule.get("at_most", np.inf)))[inside].any()
    ((name, way),) = rule["monotonic"].items()
    scores = np.where(inside, scores if way == "increasing" else -scores, np.nan).reshape(shape)
    along = np.moveaxis(scores, list(DOMAIN).index(name), 0)[:-1] if len(shape) > 1 else scores
    return (np.fmax.accumulate(along) > along + 1e-12).any()


@pytest.mark.parametrize("kind", KINDS)
def test_findings_equal_enumeration_and_the_predictor_confirms_them(kind):
    statuses = Counter()
    for seed in range(3):
        tree, random = world(kind, seed), np.random.default_rng(seed)
        for rule in (random_rule(tree, random) for _ in range(40)):
            inside = np.ones((), bool)
            for name, cells in DOMAIN.items():
                inside = inside[..., None] & [allows(rule, name, cell) for cell in cells]

            found = finding(tree, **rule)

            statuses[found["status"]] += 1
            broken = is_broken(rule, on_grid(tree), inside.ravel(), SHAPE)
            assert found["status"] == ("refuted" if broken else "proved"), rule
            if broken:
                rows = found["counterexample"]["rows"]
                assert is_broken(rule, predict(tree, encode(tree, rows)), np.ones(len(rows), bool), [len(rows)])
                cells = [
                    (name, "never seen" if cell == "something new" else cell) for r in rows for name, cell in r.items()
                ]
                assert all(allows(rule, name, cell) for name, cell in cells), (rule, rows)
                assert {name for name in rows[0] if rows[0][name] != rows[-1][name]} == set(rule.get("monotonic", ()))
    assert min(statuses["proved"], statuses["refuted"]) >= 10


def test_minors_are_never_approved_unless_an_age_has_a_fraction():
    tree = train({"age": AGES, "y": ["approved" if age >= 18 else "refused" for age in AGES]})

    over_all = finding(tree, when=MINORS, never="approved")

    assert over_all["statement"] == "When age < 18, y is never approved."
    assert 17.5 < over_all["counterexample"]["rows"][0]["age"] < 18
    assert "with `whole_numbers` the rule holds" in over_all["detail"]
    assert finding(tree, when=MINORS, never="approved", whole_numbers=True)["status"] == "proved"


def test_a_counterexample_is_whole_where_it_can_be():
    tree = train({"age": AGES, "y": ["approved" if age == 12 or age >= 18 else "refused" for age in AGES]})

    assert finding(tree, when=MINORS, never="approved")["counterexample"]["rows"] == [{"age": 12}]


def test_a_counterexample_under_a_strict_bound_has_few_digits():
    tree = train({"x": [0.25, 0.5, 0.75, 1.25] * 5, "y": list("aabb") * 5})

    (row,) = finding(tree, when=[{"column": "x", "op": "<", "value": 0.3}], never="a")["counterexample"]["rows"]

    assert 0.29 < row["x"] == round(row["x"], 6) < 0.3


def test_a_blend_can_predict_a_class_that_no_leaf_does():
    tree = train({"x": [0, 0, 1, 1], "y": list("acbc"), "w": [6, 4, 6, 4]}, algorithm="c4.5", weight="w")

    assert finding(tree, never="c")["counterexample"]["rows"] == [{"x": None}]
    assert finding(tree, never="c", complete_rows=True)["status"] == "proved"


def test_a_tree_trained_to_be_monotonic_is_proved_so():
    table, rule = sample(0, n_classes=0), {"monotonic": {"n": "increasing", "x": "decreasing"}}

    assert finding(train(table, **rule), **rule)["status"] == "proved"
    assert finding(train(table), **rule)["status"] == "refuted"


def test_no_proof_is_claimed_for_blends_left_out(monkeypatch):
    table = {"p": [0, 0, 1, 1], "q": [0, 1, 0, 1], "y": list("aaab"), "w": [9] * 4}
    tree, rule = train(table, algorithm="c4.5", weight="w"), {"monotonic": {"q": "increasing"}}
    assert finding(tree, **rule)["status"] == "proved"

    monkeypatch.setattr(proofs, "BLEND_BUDGET", 0)

    assert finding(tree, **rule)["status"] == "undecided"
    assert finding(tree, **rule, complete_rows=True)["status"] == "proved"


def test_no_proof_is_claimed_for_regions_left_out(monkeypatch):
    monkeypatch.setattr(overlaps, "MOST_COMPARISONS", 0)

    assert finding(world("regression", 0), monotonic={"n": "increasing"})["status"] == "undecided"


def test_a_very_deep_tree_is_checked():
    tree = train({"x": list(range(1500)), "y": [x % 2 for x in range(1500)]})

    assert finding(tree, when=[{"column": "x", "op": "=", "value": 1400}], always=0)["status"] == "proved"
    assert finding(tree, monotonic={"x": "increasing"})["counterexample"]["predictions"] == [1, 0]


def test_dates_are_compared_as_dates():
    tree = train({"day": ["2024-01-01", "2024-01-05"], "y": list("ab")})

    found = finding(tree, when=[{"column": "day", "op": "<", "value": "2024-01-05"}], always="a")

    assert found["counterexample"]["rows"] == [{"day": "2024-01-04"}]
    beyond = [{"column": "day", "op": ">", "value": "9999-12-31T23:59:59"}]
    assert finding(tree, when=beyond, always="a")["status"] == "undecided"


def test_an_alias_learns_which_rules_a_tree_does_not_keep():
    rules = [Rule(name="kept", at_most=1), Rule(name="broken", never="a"), Rule(name="unfit", when=MINORS, never="a")]

    findings = unproved(world("id3", 0), rules)

    assert [(each["name"], each["status"]) for each in findings] == [("broken", "refuted"), ("unfit", "undecided")]
    assert findings[1]["statement"] == "When age < 18, y is never a."


@pytest.mark.parametrize(
    ("rule", "error", "words"),
    [
        ({"never": "d"}, InvalidOption, "never saw"),
        ({"at_most": 0.5}, InvalidOption, "for_class"),
        ({"monotonic": {"colour": "increasing"}, "for_class": "a"}, InvalidOption, "no order"),
        ({"never": "a", "when": [{"column": "color", "op": "known"}]}, UnknownColumn, "Did you mean 'colour'"),
        ({"never": "a", "when": [{"column": "colour", "op": "=", "value": "gren"}]}, InvalidOption, "mean 'green'"),
        ({"never": "a", "when": [{"column": "colour", "op": "<", "value": "red"}]}, InvalidOption, "does not apply"),
        ({"never": "a", "when": [{"column": "n", "op": "!=", "value": 1}]}, InvalidOption, "does not apply"),
        ({"never": "a", "when": [{"column": "n", "op": op, "value": 1} for op in "<>"]}, InvalidOption, "No value"),
        ({"never": "a", "when": [{"column": "n", "op": "<"}]}, ValidationError, "takes one"),
        ({"nevre": "a"}, ValidationError, "Did you mean 'never'"),
        ({"never": "a", "always": "b"}, ValidationError, "exactly one"),
    ],
)
def test_a_rule_that_may_be_a_slip_is_refused_and_not_proved(rule, error, words):
    with pytest.raises(error, match=words):
        finding(world("cart", 0), **rule)
