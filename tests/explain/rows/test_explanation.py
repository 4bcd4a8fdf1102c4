import numpy as np
import pytest
from pydantic import TypeAdapter

from gainwood.errors import InvalidOption
from gainwood.explain.rows import counterfactuals
from gainwood.explain.rows.explanation import explain_rows
from gainwood.explain.rows.types import ExplainOptions, Explanations
from gainwood.tree.predict import predict
from tests.explain.worlds import DOMAIN, GRID, each_world, on_grid, some_rows, world
from tests.support.trees import encode, labels, table_of, train


def explain_all(tree, rows, **options):
    return explain_rows(tree, "t", encode(tree, rows), ExplainOptions(**options))


def explain(tree, row, **options):
    return explain_all(tree, [row], **options)["explanations"][0]


def changes(tree, row, **options):
    return [each["changes"] for each in explain(tree, row, **options)["counterfactuals"]]


def distances(row, fixed=(), increase_only=(), decrease_only=()):
    """From a row to each of the grid, by the documented rule; infinite where the change is not allowed."""
    total = np.zeros(())
    for name, values in DOMAIN.items():
        old, costs = row[name], []
        for new in values:
            is_barred = new in (None, "never seen") or name in fixed or (name == "n" and new % 1)
            is_barred = is_barred or (name in increase_only and (old is None or new < old))
            is_barred = is_barred or (name in decrease_only and (old is None or new > old))
            if new == old or is_barred:
                costs.append(0.0 if new == old else np.inf)
            else:
                costs.append(abs(new - old) / {"n": 4, "x": 2}[name] if name in "nx" and old is not None else 1.0)
        total = total[..., None] + costs
    return total.ravel()


@each_world
@pytest.mark.parametrize("limits", [{}, {"fixed": ["colour"], "increase_only": ["n"]}, {"decrease_only": ["n", "x"]}])
def test_the_first_counterfactual_is_the_nearest_of_all_rows(kind, seed, limits):
    tree, rows = world(kind, seed), some_rows(seed, 12)
    outcomes = np.array(on_grid(tree).labels())
    # Just past a threshold of x lies a step of 0.0001, where the grid has the next quarter.
    past_threshold = np.array([row["x"] is not None and row["x"] % 0.5 > 0 for row in GRID])
    for desired in (None, tree.classes[-1] if tree.classes else 0.5):
        for row, explanation in zip(
            rows, explain_all(tree, rows, desired=desired, **limits)["explanations"], strict=True
        ):
            own, found = explanation["prediction"], explanation["counterfactuals"]
            if desired is None or tree.classes:
                wanted = outcomes != own if desired is None else outcomes == desired
            else:
                wanted = outcomes >= desired if desired >= own else outcomes <= desired
            away = distances(row, **limits)
            if row["x"] is not None:
                away -= (0.25 - 0.0001) / 2 * (past_threshold & np.array([(r["x"] or 0) > row["x"] for r in GRID]))
            nearest = away[wanted].min(initial=np.inf)

            assert (found[0]["distance"] if found else np.inf) == pytest.approx(nearest)
            assert [each["distance"] for each in found] == sorted(each["distance"] for each in found)
            for each in found:
                assert labels(tree, [row | each["changes"]]) == [each["prediction"]]
                assert isinstance(each["changes"].get("n", 0), int)


@each_world
def test_explanations_agree_with_the_predictor_and_their_schema(kind, seed):
    tree, rows = world(kind, seed), some_rows(seed, 30)
    predictions = predict(tree, encode(tree, rows))

    reply = explain_all(tree, rows)

    TypeAdapter(Explanations).validate_python(reply, extra="forbid")
    assert reply["warnings"] == predictions.warnings
    for at, each in enumerate(reply["explanations"]):
        assert (each["prediction"], each["path"][-1]["id"]) == (predictions.labels()[at], predictions.node_ids[at])
        feature = tree.nodes.feature[each["node_id"]]
        assert ("leaves" in each) == (feature >= 0 and "c4.5" in kind and rows[at][tree.columns[feature].name] is None)
        if "leaves" in each:
            blend = sum(leaf["share"] * np.array(leaf["probabilities"]) for leaf in each["leaves"])
            assert blend == pytest.approx(each["probabilities"])
        for step in each["path"][1:]:
            sent = rows[at][step["feature"]]
            assert step["value"] == (None if step.get("unseen") else sent)
            assert sent is not None or "missing" in step["condition"]


def test_a_missing_value_gets_the_credit_for_its_branch():
    tree = train({"x": [1, 2, 3, 8, 9, None, None], "y": list("aaabbbb")})

    explanation = explain(tree, {"x": None})

    assert (explanation["base"], explanation["contributions"]) == (pytest.approx(4 / 7), {"x": pytest.approx(3 / 7)})
    assert explanation["rule"] == "If x > 5.5 or missing, then y = b."


def test_a_value_on_the_threshold_goes_left():
    explanation = explain(train({"x": [10, 20], "y": list("ab")}), {"x": 15})

    assert (explanation["prediction"], explanation["path"][1]["condition"]) == ("a", "x <= 15")
    assert explanation["counterfactuals"][0]["changes"] == {"x": 16}


def test_no_value_is_rounded_to_32_bits():
    tree = train({"x": [1, 2, 3, 4], "y": list("aabb")})

    assert [explain(tree, {"x": x})["rule"][-2] for x in (2.5, 2.50000001)] == ["a", "b"]


def test_an_unseen_category_is_named_as_such():
    reply = explain_all(train({"colour": ["red", "red", "red", "blue"], "y": list("aaab")}), [{"colour": "green"}])

    (explanation,) = reply["explanations"]
    assert (explanation["rule"], explanation["path"][1]["unseen"]) == (
        "If colour != blue or missing, then y = a.",
        True,
    )
    assert [warning.code for warning in reply["warnings"]] == ["unseen_category"]


def test_a_very_deep_tree_is_explained():
    tree = train({"x": list(range(1500)), "y": [x % 2 for x in range(1500)]})

    explanation = explain(tree, {"x": 1498})

    assert len(explanation["path"]) == 1500
    assert explanation["rule"] == "If 1497.5 < x <= 1498.5, then y = 0."
    assert explanation["contributions"] == {"x": pytest.approx(0.5, abs=1e-12)}
    assert abs(explanation["counterfactuals"][0]["changes"]["x"] - 1498) == 1


def test_the_interval_is_wilsons_for_the_explained_class():
    tree = train({"x": [0, 0, 1, 1], "y": ["no", "yes", "no", "yes"], "w": [99, 1, 60, 40]}, weight="w")

    explanation = explain(tree, {"x": 1}, for_class="yes")

    assert explanation["probability_interval"] == pytest.approx((0.30940, 0.49800), abs=1e-5)  # As from SciPy.
    assert explanation["base"] + explanation["contributions"]["x"] == pytest.approx(0.4)
    assert explanation["reasons"] == []  # They are still for the prediction, "no", which x = 1 speaks against.
    (reason,) = explain(tree, {"x": 0}, for_class="yes")["reasons"]
    assert reason["contribution"] == pytest.approx(0.99 - 159 / 200)


def test_reasons_are_ranked_by_what_they_did_for_the_decision():
    table = {"common": [1, 1, 0, 0], "rare": [1, 0, 1, 0], "w": [9, 81, 1, 9], "y": ["yes", "no", "no", "no"]}

    reasons = explain(train(table, weight="w"), {"common": 1, "rare": 1})["reasons"]

    assert [reason["condition"] for reason in reasons] == ["rare > 0.5", "common > 0.5"]


@pytest.mark.parametrize(
    ("cells", "row", "expected"),
    [
        ([1.5, 2.5, 3.25], 1.5, 2.0001),
        ([1e-9, 3e-9, 4e-9], 1e-9, 2.0001e-9),
        (["2024-01-01", "2024-01-04", "2024-01-09"], "2024-01-01", "2024-01-03"),
        (["08:00", "09:00", "10:00"], "08:00", "08:30:01"),
        ([1.0, 1.0000000000000002, 1.0000000000000004], 1.0, 1.0000000000000002),
        ([-1.7976931348623157e308, 1.7976931348623157e308, 1.7976931348623157e308], -1e308, 1),
    ],
)
def test_a_counterfactual_is_a_plain_value_of_the_columns_kind(cells, row, expected):
    assert changes(train({"x": cells, "y": list("abb")}), {"x": row}) == [{"x": expected}]


def test_a_counterfactual_steps_over_a_marker_for_missing():
    tree = train(table_of({"x": [7, 10], "y": list("ab")}, missing=["9"]))

    assert changes(tree, {"x": 7}) == [{"x": 10}]


def test_a_request_adds_to_the_limits_stored_with_the_tree():
    tree = train({"p": [0, 0, 1, 1], "q": [0, 1, 0, 1], "y": list("abbb")}, fixed=["p"])
    row = {"p": 0, "q": 0}

    assert changes(tree, row) == [{"q": 1}]
    assert changes(tree, row, decrease_only=["q"]) == []
    assert changes(tree, row, desired="a") == [{}]


def test_a_search_cut_short_says_so_and_stays_true(monkeypatch):
    monkeypatch.setattr(counterfactuals, "BLEND_BUDGET", 0)
    tree, row = world("c4.5", 0), dict.fromkeys(DOMAIN)

    reply = explain_all(tree, [row])

    (explanation,) = reply["explanations"]
    assert reply["warnings"][-1].code == "counterfactuals_bounded"
    assert labels(tree, [row | explanation["counterfactuals"][0]["changes"]]) != [explanation["prediction"]]


def test_a_single_leaf_and_no_rows_are_explained():
    tree = train({"x": [1, 2], "y": list("aa")})

    explanation = explain(tree, {})

    assert (explanation["rule"], explanation["contributions"], explanation["base"]) == ("Always y = a.", {}, 1.0)
    assert explain_all(tree, [])["explanations"] == []


def test_regression_has_no_class_to_explain():
    with pytest.raises(InvalidOption, match="regression"):
        explain(world("regression", 0), GRID[0], for_class="a")


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
def test_thousands_of_categories_make_no_long_explanation(algorithm):
    tree = train({"id": [f"id{at}" for at in range(4000)], "y": [at % 2 for at in range(4000)]}, algorithm=algorithm)

    explanation = explain(tree, {"id": "new"})

    assert len(str(explanation)) < 2000
    assert labels(tree, [explanation["counterfactuals"][0]["changes"]]) != [explanation["prediction"]]


def test_a_changed_date_is_read_back_whatever_format_training_had():
    tree = train(table_of({"day": ["01|02|2024", "04|02|2024"], "y": list("ab")}, date_format="%d|%m|%Y"))

    assert changes(tree, {"day": "01|02|2024"}) == [{"day": "2024-02-03"}]
