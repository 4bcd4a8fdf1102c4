"""The default tree on made-up loan applications, judged on later rows."""

import pytest

from gainwood.evaluate.scores import evaluate
from gainwood.tables.encode.stored import recode
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.read import read_file
from tests.learn.select.test_auto import auto
from tests.support.shared import shared_path


def case(name):
    return infer_table(read_file(shared_path(f"cases/{name}.csv.gz"), ReadOptions(), Limits()), ReadOptions()).table


@pytest.mark.parametrize(("name", "options"), [("applications", {}), ("undersampled", {"weight": "w"})])
def test_the_tree_ranks_later_applications_as_well_as_it_says(name, options):
    tree, later = auto(case(name), target="status", threads=2, **options), case("applications_later")

    scores = evaluate(tree, recode(later, tree.columns, ()), recode(later, [tree.about.target], ()).cells(0))
    assert scores.roc_auc >= 0.71  # scikit-learn's on all applications, with 12 leaves.
    assert tree.about.scores.cross_validated["accuracy"] == pytest.approx(scores.accuracy, abs=0.01)
    assert tree.about.scores.cross_validated["roc_auc"] == pytest.approx(scores.roc_auc, abs=0.03)
