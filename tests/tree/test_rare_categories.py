import json
from collections import Counter

import numpy as np
import pytest

from gainwood.explain.rows.explanation import explain_rows
from gainwood.explain.rows.types import ExplainOptions
from gainwood.tree.rare_categories import row_counts
from tests.support import people
from tests.support.trees import as_version_1, encode, train


def explained(tree, row):
    (found,) = explain_rows(tree, "tr", encode(tree, [row]), ExplainOptions(), hide_rare=True)["explanations"]
    return found


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "id3"},
        {"algorithm": "c4.5", "pruning": None},
        {"algorithm": "cart"},
        {"algorithm": "auto", "pruning": None},
        {"target": "amount"},
        {"weight": "amount"},
    ],
    ids=str,
)
def test_counts_are_exact_and_those_of_a_version_1_tree_are_never_too_high(seed, options):
    random = np.random.default_rng(seed)
    codes = {name: np.minimum(random.geometric(0.4, 200), most) for name, most in (("a", 2), ("b", 5), ("c", 30))}
    table = {name: [None if random.random() < 0.1 else f"v{code}" for code in own] for name, own in codes.items()}
    signal = sum(own % 2 for own in codes.values()) + random.random(200)
    tree = train(
        table | {"y": (signal > 2.5).tolist(), "amount": (9 * signal).tolist()}, features=list("abc"), **options
    )

    for column, exact, least in zip(tree.columns, row_counts(tree), row_counts(as_version_1(tree)), strict=True):
        assert exact.tolist() == [Counter(table[column.name])[label] for label in column.categories]
        assert (least <= exact + 1e-9).all()


def test_a_category_is_named_from_ten_rows_up_and_always_to_its_own_row():
    counts = {"clerk": 10, "judge": 9, "spy": 1, "cook": 10, "abbot": 9}
    jobs = [job for job, count in counts.items() for _ in range(count)]
    tree = train({"job": jobs, "y": [job in ("cook", "abbot") for job in jobs]})

    clerk, spy, cook = (explained(tree, {"job": job}) for job in ("clerk", "spy", "cook"))

    assert clerk["rule"] == "If job in {clerk and 2 more}, then y = false."
    assert spy["rule"] == "If job in {clerk, spy and 1 more}, then y = false."
    assert [each["counterfactuals"][0]["changes"] for each in (clerk, cook)] == [{"job": "cook"}, {"job": "clerk"}]


@pytest.mark.parametrize("algorithm", ["id3", "c4.5", "cart"])
def test_a_version_1_tree_hides_rare_categories_and_names_those_that_its_counts_prove_common(algorithm):
    by_email, by_ward = (
        as_version_1(train(people.COLUMNS, "diagnosis", algorithm, features=[name])) for name in ("email", "ward")
    )

    assert not people.emails_in(json.dumps(explained(by_email, {"email": "nobody"})))
    assert explained(by_ward, {"ward": "west"})["counterfactuals"][0]["changes"] == {"ward": "east"}
