import msgspec
import numpy as np
import pytest
from pydantic import TypeAdapter

from gainwood.explain import report
from gainwood.explain.report import node_report
from gainwood.explain.report_types import NodeReport
from tests.explain.worlds import KINDS, world
from tests.support.trees import dataset, train


def root_of(tree):
    return node_report(tree, "t", depth=0)["nodes"][0]


def codes(page):
    return [warning.code for warning in page["warnings"]]


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_fits_its_schema_and_its_counts_add_up(kind):
    page = node_report(world(kind, 0), "t")

    TypeAdapter(NodeReport).validate_python(page, extra="forbid")
    for node in page["nodes"]:
        children = [page["nodes"][child] for child in node["children"]]
        assert {child["parent"] for child in children} <= {node["id"]}
        assert (node["split"] is None) == (not children)
        if children:
            chosen, *losers = node["candidates"]
            assert sum(child["count"] for child in children) == pytest.approx(node["count"])
            for key in node["split"].keys() - {"unseen_branch", "empty_branches"}:
                assert node["split"][key] == (chosen[key] if key == "groups" else pytest.approx(chosen[key]))
            assert (chosen["reason"], all(loser["reason"] for loser in losers)) == (None, True)


def test_the_weather_table_is_worked_as_quinlan_works_it():
    table, options = dataset("weather_nominal")

    outlook, *others = root_of(train(table, algorithm="id3", **options))["candidates"]

    assert outlook["groups"] == [["overcast"], ["rainy"], ["sunny"]]
    assert [branch["class_counts"] for branch in outlook["branches"]] == [[0, 4], [2, 3], [3, 2]]
    assert [branch["entropy"] for branch in outlook["branches"]] == pytest.approx([0, 0.971, 0.971], abs=1e-3)
    assert [each["gain"] for each in (outlook, *others)] == pytest.approx([0.247, 0.152, 0.048, 0.029], abs=1e-3)
    assert {each["reason"] for each in others} == {"Its gain is lower."}


def test_c45_shows_its_known_fraction_and_its_penalty():
    tree = train({"x": [*range(8), None, None], "y": list("aaaabbbbab")}, algorithm="c4.5")

    (candidate,) = root_of(tree)["candidates"]

    assert (candidate["known_fraction"], candidate["gain"]) == pytest.approx((0.8, 0.8))
    assert candidate["threshold_penalty"] == pytest.approx(np.log2(5) / 10)  # Five cuts leave two rows on each side.
    assert (candidate["blends_missing"], candidate["missing_branch"]) == (True, None)


def test_regression_reports_variances():
    root = root_of(train({"x": [1, 2, 3, 4], "y": [0.5, 1.5, 4.5, 5.5]}))

    assert (root["mean"], root["variance"], root["split"]["variance_reduction"]) == pytest.approx((3, 4.25, 4))
    assert root["candidates"][0]["branches"] == [{"count": 2, "mean": 1.0}, {"count": 2, "mean": 5.0}]
    assert "entropy" not in root


def test_a_split_on_missing_values_has_no_infinity():
    page = node_report(train({"x": [1, 2, 3, None, None], "y": list("aaabb")}), "t")

    assert [node["condition"] for node in page["nodes"]] == [None, "x is known", "x is missing"]
    assert (page["nodes"][0]["split"]["test"], page["nodes"][0]["split"]["threshold"]) == ("presence", None)


def test_a_split_of_thousands_of_branches_stays_small_and_says_so():
    ids = [f"id{number}" for number in range(4000)]
    tree = train({"id": ids, "twin": ids, "y": [number % 2 for number in range(4000)]}, algorithm="id3")

    page = node_report(tree, "t")

    chosen, loser = page["nodes"][0]["candidates"]
    assert (len(chosen["groups"]), len(chosen["branches"]), loser["groups"], loser["branches"]) == (4000, 101, None, [])
    assert (codes(page), page["next"]) == (["branches_left_out"], "1000")
    assert len(msgspec.json.encode(page)) < 500_000


def test_a_page_ends_early_when_it_is_full(monkeypatch):
    monkeypatch.setattr(report, "MOST_VALUES", 300)
    tree, pages = world("cart", 0), [{"next": "0", "nodes": []}]

    while pages[-1]["next"]:
        pages.append(node_report(tree, "t", start=int(pages[-1]["next"])))

    assert len(pages) > 5
    assert [node["id"] for page in pages for node in page["nodes"]] == list(range(tree.node_count))


def test_a_large_tree_says_which_candidates_it_lacks():
    cells = np.random.default_rng(0).random((22, 4000))
    tree = train({f"x{at}": column.tolist() for at, column in enumerate(cells[1:])} | {"y": cells[0].tolist()})

    assert codes(node_report(tree, "t")) == ["candidates_left_out", "features_left_out"]
    assert codes(node_report(world("cart", 0), "t")) == []


def test_a_tree_without_any_candidates_does_not_blame_its_size():
    forest = train({"x": [1, 2, 3, 4] * 5, "y": list("aabb") * 5}, algorithm="forest", pruning=None, tree_count=1)
    (warning,) = node_report(forest.member(0), "t")["warnings"]

    assert warning.detail.startswith("This tree has no candidates.")
