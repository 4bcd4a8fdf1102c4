"""Each feature's best split at each node, and why it lost."""

from math import log2

import numpy as np
import pytest

from gainwood.learn.options import PruningOptions
from gainwood.learn.prune.stored import prune
from gainwood.tree import candidates as verdicts
from gainwood.tree.figures import GAIN, KNOWN_FRACTION
from gainwood.tree.nodes import LEAF, THRESHOLD
from gainwood.tree.validate import validate
from tests.learn import samples, slow
from tests.support.trees import train

WEATHER = {
    "outlook": "ssorrrossrsoor",
    "humidity": [85, 90, 86, 96, 80, 70, 65, 95, 70, 80, 70, 90, 75, 91],
    "windy": "cwcccwwcccwwcw",
    "y": "nnyyynynyyyyyn",
}


def at(tree, node):
    """The rows of a node's candidates, by feature name and in their order."""
    return {
        tree.columns[tree.candidates.feature[row]].name: row for row in np.flatnonzero(tree.candidates.node == node)
    }


def run(tree, name, start, row):
    return getattr(tree.candidates, name)[slice(*getattr(tree.candidates, start)[row : row + 2])].tolist()


def branches(tree, row):
    return run(tree, "branches", "branch_start", row)


def verdicts_at_root(tree):
    return [(name, tree.candidates.verdict[row]) for name, row in at(tree, 0).items()]


def test_id3s_table_for_quinlans_weather():
    tree = train(WEATHER, algorithm="id3")
    rows = at(tree, 0)

    assert list(rows) == ["outlook", "humidity", "windy"]
    assert [branches(tree, row) for row in rows.values()] == [
        [[0, 4], [2, 3], [3, 2]],
        [[1, 6], [4, 3]],
        [[2, 6], [3, 3]],
    ]
    assert tree.candidates.threshold[rows["humidity"]] == 82.5
    assert tree.candidates.score[:3] == pytest.approx([0.247, 0.152, 0.048], abs=1e-3)
    assert tree.candidates.figures[0] == pytest.approx([0.694, 0.247, 1.577, 0.156, 0.343, 1], abs=1e-3)


def test_c45_charges_a_threshold_for_the_cuts_that_it_chose_from():
    tree = train(WEATHER, algorithm="c4.5")
    humidity = at(tree, 0)["humidity"]

    assert tree.candidates.threshold_penalty[humidity] == pytest.approx(log2(7) / 14)  # 7 cuts leave 2 rows a side.
    assert tree.candidates.threshold[humidity] == 80
    assert verdicts_at_root(tree) == [
        ("outlook", verdicts.CHOSEN),
        ("windy", verdicts.BELOW_AVERAGE_GAIN),
        ("humidity", verdicts.PENALISED),
    ]


def test_c45s_figures_with_a_missing_outlook_are_quinlans():
    """C4.5: Programs for Machine Learning, section 3.2."""
    tree = train(WEATHER | {"outlook": [*"ssorrrossrs", None, *"or"]}, algorithm="c4.5", features=["outlook"])

    assert branches(tree, 0) == [[0, 3], [2, 3], [3, 2]]
    for figures in (tree.candidates.figures[0], tree.split_figures[0]):
        assert figures[:4] == pytest.approx([0.747, 0.199, 1.809, 0.110], abs=1e-3)
        assert figures[KNOWN_FRACTION] == pytest.approx(13 / 14)


@pytest.mark.parametrize("algorithm", samples.ALGORITHMS)
def test_a_later_copy_of_the_chosen_column_is_tied(algorithm):
    table = {"a": "ppppqqqq", "copy": "ppppqqqq", "constant": "k" * 8, "y": "nnnnyyyn"}

    assert verdicts_at_root(train(table, algorithm=algorithm)) == [("a", verdicts.CHOSEN), ("copy", verdicts.TIED)]


def test_a_regression_candidate_has_counts_means_and_the_variance_removed():
    tree = train({"x": [1, 2, 3, 4], "c": "pqpq", "y": [1e12 + y for y in (0, 2, 20, 24)]}, task="regression")

    assert branches(tree, at(tree, 0)["c"]) == [[2, 1e12 + 10], [2, 1e12 + 13]]
    assert tree.candidates.score[:2].tolist() == tree.candidates.figures[:2, GAIN].tolist() == [110.25, 2.25]


def with_rows(node, rows):
    """Each node in preorder, with the training rows that reach it."""
    yield node, rows
    for branch, child in enumerate(node.children):
        shares = {branch: 1.0, slow.BLEND: child.weight / node.weight}
        taken = [(row, shares.get(node.split.branch(row))) for row in rows]
        yield from with_rows(child, [row._replace(weight=row.weight * share) for row, share in taken if share])


def split_of(tree, row):
    candidates = tree.candidates
    codes, sides = (run(tree, name, "category_start", row) for name in ("category_code", "category_branch"))
    threshold = candidates.threshold[row] if candidates.test[row] == THRESHOLD else np.inf
    groups = dict(zip(codes, sides, strict=True)) or None
    return slow.Split(candidates.feature[row], threshold, groups, candidates.missing_branch[row])


def best_gain(learner, rows, feature):
    """None if the feature has no allowed split."""
    options = (
        learner.groupings(rows, feature, None) if learner.n_categories[feature] else learner.thresholds(rows, feature)
    )
    losses = [sum(map(learner.loss, sides)) for _, sides in options]
    return (learner.loss(learner.sums(rows)) - min(losses)) / slow.weight_of(rows) if losses else None


@pytest.mark.parametrize(
    "options",
    [{}, {"pruning": "error_based"}, {"pruning": "cost_complexity", "alpha": 0.005}, {"max_leaves": 14}],
    ids=str,
)
@pytest.mark.parametrize("algorithm", samples.ALGORITHMS)
def test_every_candidate_is_true_of_the_rows_at_its_node(algorithm, options):
    n_overruled = 0
    for seed in range(5 if algorithm == "c4.5" else 2):
        table = samples.generated(seed, 160, [2, "few", 5, "many", 3], n_classes=2 + seed % 2, missing=0.1)
        tree = validate(train(table, algorithm=algorithm, **options))
        tree = prune(tree, PruningOptions(max_depth=4)) if seed == 1 else tree
        found, learner = tree.candidates, samples.slow_learner(tree)
        n_overruled += np.count_nonzero(found.verdict == verdicts.OVERRULED)
        learner.all_rows = samples.slow_rows(table, tree.columns, "y")

        assert np.array_equal(np.unique(found.node), np.flatnonzero(tree.nodes.test != LEAF))
        for index, (node, rows) in enumerate(with_rows(samples.plain(tree), learner.all_rows)):
            if not node.split:
                continue
            own = list(at(tree, index).values())
            assert (found.verdict[own] == verdicts.CHOSEN).tolist() == [True] + [False] * (len(own) - 1)
            assert (found.feature[own[0]], found.threshold[own[0]]) == (node.split.feature, tree.nodes.threshold[index])
            assert found.figures[own[0]] == pytest.approx(tree.split_figures[index], abs=1e-9)
            assert (np.diff(found.score[own[1:]]) < 2e-6).all()
            for row in own:
                split, listed = split_of(tree, row), branches(tree, row)
                sides = [[each for each in rows if split.branch(each) == side] for side in range(len(listed))]
                np.testing.assert_allclose(listed, list(map(learner.sums, sides)), atol=1e-9)
            scores = dict(zip(found.feature[own].tolist(), found.score[own], strict=True))
            for feature in range(5):
                if algorithm != "c4.5":
                    assert scores.get(feature) == pytest.approx(best_gain(learner, rows, feature), abs=1e-9)
                elif feature != node.split.feature and (best := learner.candidate(rows, feature)):
                    assert scores[feature] == pytest.approx(best[1] / best[2], abs=1e-9)
    assert (n_overruled > 0) == (algorithm == "c4.5" and options == {"pruning": "error_based"})


@pytest.mark.parametrize(
    "options", [{}, {"pruning": "min_gain", "min_gain": 0.3}, {"algorithm": "c4.5", "min_leaf_count": 1}], ids=str
)
def test_a_large_tree_keeps_candidates_at_its_2000_heaviest_splits(options):
    tree = train(samples.generated(0, 30_000, [*samples.MIXED, 2, 2, 3], noise=3), **options)
    inner = np.flatnonzero(tree.nodes.test != LEAF)

    assert len(inner) > 2_200
    assert set(tree.candidates.node) == set(sorted(inner, key=lambda node: -tree.nodes.weight[node])[:2_000])


def test_a_wide_table_keeps_the_best_20_features():
    table = samples.generated(1, 100, ["many"] * 30)
    tree = train(table, max_depth=1)
    learner, rows = samples.slow_learner(tree), samples.slow_rows(table, tree.columns, "y")

    assert tree.candidates.score == pytest.approx(sorted(best_gain(learner, rows, each) for each in range(30))[:9:-1])


def test_a_loser_with_hundreds_of_categories_keeps_its_figures_and_lists_none():
    rows = np.arange(600)
    tree = validate(train(samples.from_arrays(x=rows % 2, code=rows % 150, y=rows % 2), algorithm="id3"))
    code = at(tree, 0)["code"]

    assert branches(tree, code) == []
    assert tree.candidates.figures[code, :3] == pytest.approx([0, 1, log2(150)])
