import pytest

from gainwood.errors import InvalidOption
from gainwood.explain.report import node_report
from tests.support.trees import train
from tests.support.written import written

# 0 ┬ 1 age <= 130 ┬ 2 age <= 30.5
#   │              └ 3 age > 30.5 ┬ 4 Debt <= 30
#   └ 6 age > 130                 └ 5 Debt > 30
NODES = [
    ([50, 50], 0.5, "age", 130, 6),
    ([45, 45], 0.5, "age", 30.5, 3),
    ([10, 10], 0.5),
    ([35, 35], 0.5, "Debt", 30, 5),
    ([15, 15], 0.5),
    ([20, 20], 0.5),
    ([5, 5], 0.5),
]


def found(tree, search, **options):
    return [node["id"] for node in node_report(tree, "t", search=search, **options)["nodes"]]


def conditions(tree, node):
    [entry] = node_report(tree, "t", node=node, depth=0, conditions=True)["nodes"]
    return [(each["feature"], each["condition"]) for each in entry["conditions"]]


@pytest.mark.parametrize(
    ("search", "ids"),
    [
        ("age", [1, 3, 2, 6]),
        ("age>30", [3]),
        ("30", [3, 5, 4, 2]),
        ("≤ 30 dEBT", [4]),
        ("income", []),
        ("age.*", []),
        ("missing", []),
    ],
)
def test_a_search_gives_the_nodes_with_all_its_words_the_heaviest_first(search, ids):
    assert found(written(NODES), search) == ids


def test_a_search_goes_by_pages_and_keeps_to_a_subtree():
    tree = written(NODES)

    assert node_report(tree, "t", search="age", limit=2)["next"] == "2"
    assert found(tree, "age", start=2) == [2, 6]
    assert found(tree, "30", node=3) == [3, 5, 4]


def test_a_search_without_a_word_is_refused():
    with pytest.raises(InvalidOption, match="Name a column"):
        found(written(NODES), " = ")


def test_the_tests_of_one_column_are_merged():
    assert conditions(written(NODES), 5) == [("age", "30.5 < age <= 130"), ("Debt", "Debt > 30")]
    assert conditions(written(NODES), 0) == []


def test_a_category_is_found_and_named_though_its_list_is_cut_short():
    jobs = [f"job{number:02}" for number in range(60)]
    tree = train({"job": jobs * 3, "y": (["a"] * 30 + ["b"] * 30) * 3})

    [node] = node_report(tree, "t", search="job = job29")["nodes"]

    assert "job29" not in node["condition"]
    assert conditions(tree, node["id"]) == [("job", f"job in {{{', '.join(jobs[:30])}}}")]
