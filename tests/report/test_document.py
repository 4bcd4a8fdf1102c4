"""What a report says, read as a browser would parse it."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from gainwood.evaluate.labelled import dividing_columns, score_table
from gainwood.explain.rules.types import Rule
from gainwood.report import summary, wording
from gainwood.report.document import to_report
from gainwood.report.subject import Subject, Trial
from gainwood.tree.nodes import LEAF
from gainwood.tree.report import Origin
from tests.learn import samples
from tests.support import people
from tests.support.trees import as_version_1, table_of, train

# Above 5, six of ten are bad. Up to 5, one of ten is.
TRAINING = {"x": [1] * 10 + [9] * 10, "y": ["bad"] + ["good"] * 9 + ["bad"] * 6 + ["good"] * 4}
LATER = {"x": [1] * 100 + [9] * 100, "y": ["bad"] * 30 + ["good"] * 70 + ["bad"] * 60 + ["good"] * 40}
ORIGIN, OTHER = Origin("loans.csv", "a" * 64, 20), Origin("later.csv", "b" * 64, 200)


class Page(HTMLParser):
    """The text, and the cells of each table's rows, by the section's id."""

    def __init__(self, content):
        super().__init__()
        self.tags, self.attributes, self._texts, self._rows = set(), set(), {"top": []}, {"top": []}
        self._section, self._cell = "top", None
        self.feed(content.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}
        if tag == "section":
            self._section = dict(attributes)["id"]
            self._texts[self._section], self._rows[self._section] = [], []
        elif tag == "tr":
            self._rows[self._section].append([])
        elif tag in ("td", "th"):
            self._rows[self._section][-1].append(cell := [])
            self._cell = cell
        elif tag == "small":
            self.handle_data(" ")

    def handle_endtag(self, tag):
        self._cell = None if tag in ("td", "th") else self._cell

    def handle_data(self, data):
        if self.lasttag != "style":
            self._texts[self._section].append(data)
        if self._cell is not None:
            self._cell.append(data)

    @property
    def sections(self):
        return list(self._texts)

    def text(self, section="top"):
        return " ".join("".join(self._texts[section]).split())

    def rows(self, section="top"):
        """By their first cell."""
        rows = [[" ".join("".join(cell).split()) for cell in row] for row in self._rows[section]]
        return {row[0]: row[1:] for row in rows}


def changed(tree, **about):
    return replace(tree, about=replace(tree.about, **about))


def report(tree, table=None, origin=OTHER, *, by=(), dataset=None, weight=None, **subject):
    trial = None
    if table is not None:
        table = table_of(table) if isinstance(table, dict) else table
        scored = score_table(tree, table, weight=weight)
        trial = Trial(scored, origin, dataset, dividing_columns(scored, table, by, None))
    return Page(to_report(Subject(tree, "tr_1", **subject), trial))


@pytest.fixture(scope="module")
def tree():
    return changed(train(TRAINING), origin=ORIGIN)


def test_the_figures_are_as_by_hand(tree):
    page = report(tree, LATER | {"side": ["left"] * 100 + [None] * 100}, by=["side"])
    area = metrics.roc_auc_score(np.equal(LATER["y"], "bad"), LATER["x"])

    assert page.rows("data")["Training"] == [f"loans.csv SHA-256 {'a' * 64}", "20"]
    assert page.rows("data")["Evaluation"] == [f"later.csv SHA-256 {'b' * 64}", "200"]
    assert page.rows("scores")[""] == ["Training rows", "Evaluation table", "Single leaf"]
    assert page.rows("scores")["Accuracy"] == ["75.0%", "65.0%", "55.0%"]
    assert page.rows("scores")["ROC AUC"][1].startswith(f"{area:.3f} ")
    assert page.rows("scores")["bad"][:3] == ["90", "60", "30"]
    assert page.rows("cutoffs")["0.6"] == ["50.0%", "60.0%", "30.0%", "66.7%", "36.4%", "1.33", "the tree's own"]
    assert page.rows("cutoffs")["0.1"] == ["100%", "45.0%", "–", "100%", "100%", "1.00", ""]
    assert page.rows("leaves")["1"][1:7] == [
        "good",
        "10.0%",
        "10 50.0%",
        "10.0%",
        "100 50.0%",
        "▲ 30.0% 21.9% to 39.6%",
    ]
    assert page.rows("leaves")["2"][6] == "60.0% 50.2% to 69.1%"
    assert [page.rows("groups")[name][3] for name in ("left", "(missing)", "All rows")] == ["0%", "100%", "50.0%"]
    assert [title in page.text("charts") for title in ("ROC curve", "Calibration", "Lift", "KS 0.303")] == [True] * 4


def test_the_first_page_marks_what_needs_a_look(tree):
    def marked(table):
        return {topic for topic, (_, mark) in report(tree, table).rows().items() if mark}

    alike = {name: cells * 10 for name, cells in TRAINING.items()}
    moved = {name: cells[:10] * 40 + cells[10:] * 4 for name, cells in TRAINING.items()}

    assert marked(alike) == set()
    assert marked(LATER) == {"Ranking", "Calibration", "Leaves"}
    assert marked(moved) == {"Ranking", "Stability"}
    assert "Decisions" in marked({name: cells[:10] for name, cells in TRAINING.items()})


def test_one_group_far_off_is_marked_among_many_that_are_right(tree):
    def mark(n_bad):
        y = [*(["bad"] * 10 + ["good"] * 90) * 9, *["bad"] * n_bad, *["good"] * (100 - n_bad)]
        table = {"x": [1] * 1_000, "y": y, "branch": [row // 100 for row in range(1_000)]}
        return report(tree, table, by=["branch"]).rows()["By branch"][1]

    assert (mark(17), mark(22)) == ("", "Review")  # 2.3 and 4 standard errors above the predicted 10.


@pytest.mark.parametrize(("n_off", "n_all"), [(1, 1), (2, 12), (540, 10_000)])
def test_how_many_are_off_is_judged_by_the_binomial_tail(n_off, n_all):
    assert summary._chance_of_at_least(n_off, n_all) == pytest.approx(stats.binom.sf(n_off - 1, n_all, 0.05))


def test_scores_on_rows_that_the_tree_has_seen_are_called_that(tree):
    backward = {name: cells[::-1] for name, cells in TRAINING.items()}
    recounted = changed(tree, edits=[{"description": "Recounted.", "origin": vars(OTHER)}])
    seen = {
        "from the training table": report(tree, LATER, ORIGIN),
        "These scores are from the training table": Page(
            to_report(
                Subject(tree, dataset="ds_1"), Trial(score_table(tree, table_of(LATER)), Origin(None, None, 1), "ds_1")
            )
        ),
        "that an edit of the tree learnt from": report(recounted, LATER),
        "seem to be the training rows": report(tree, backward),
    }

    for words, page in seen.items():
        assert words in page.text()
        assert "held-out" not in page.text() + page.text("scores")
    assert "not the file that the tree learnt from" in report(tree, LATER).text()
    assert "It is not recorded which file" in report(changed(tree, origin=None), LATER).text()


def test_without_a_table_it_has_what_the_tree_knows_and_says_so(tree):
    page = report(as_version_1(tree))

    assert "was not scored on any table" in page.text()
    assert page.sections == ["top", "data", "making", "scores", "drawing", "leaves", "rules", "warnings"]
    assert page.rows("leaves")["2"] == ["x > 5", "bad", "60.0%", "10 50.0%", "60.0%"]


def test_edits_a_cutoff_and_a_fixed_leaf_show(tree):
    edits = [{"node": 2, "tree": "tr_0", "description": "Node 2 always says good."}]
    page = report(changed(tree, cutoff=0.05, fixed_predictions={2: "good"}, edits=edits), LATER)

    assert "predicts bad from a probability of 0.05 up" in page.text()
    assert "Node 2 always says good. Made on tr_0, at its node 2." in page.text("making")
    assert "also count the fixed predictions" in page.text("charts")
    assert page.rows("leaves")["2"][:3] == ["x > 5 fixed by an edit", "good", "60.0%"]
    assert [page.rows("cutoffs")["0.1"][at] for at in (0, 1, 6)] == ["50.0%", "30.0%", "the tree's own, 0.05"]


def test_rules_are_checked_and_not_taken_on_trust(tree):
    rules = [Rule(name="Rises", monotonic={"x": "increasing"}, for_class="bad"), Rule(never="bad")]
    page = report(tree, rules={"loans": rules})

    assert page.rows("rules")["proved"][0].startswith("Rises")
    assert '"x"' in page.rows("rules")["refuted"][0]
    assert page.rows()["Rules"] == ["1 of 2 rules is proved, over all possible rows.", "Review"]


def test_users_text_stays_text_and_nothing_is_fetched():
    bad = '</style></title></svg><script>alert(1)</script><img src=x onerror="f()">{{ 7 * 7 }}`a`\x00&lt;'
    name, other = bad.replace("\x00", ""), f"{bad}2"
    table = {name: [bad, other, other] * 4, f"{name}y": [bad, other, other] * 4}
    tree = changed(train(table, f"{name}y"), origin=Origin(bad, bad, 12))
    tree = changed(tree, edits=[{"description": bad, "tree": bad, "origin": {"name": bad}}], parameters={bad: bad})
    later = {column: [*cells, f"{bad}3"] for column, cells in table.items()}
    page = report(tree, later, Origin(bad, None, 13), by=[name], rules={bad: [Rule(name=bad, at_most=1)]})

    assert not page.tags & {"script", "img", "link", "iframe", "image", "use", "object"}
    assert not page.attributes & {"src", "onerror", "xmlns"}
    assert all(name[:75] in page.text(section) for section in ("top", "data", "making", "groups", "rules", "warnings"))


def test_it_names_no_category_that_the_tree_does_not_test():
    tree = train(people.COLUMNS | {"diagnosis": people.COLUMNS["ward"]}, "diagnosis", "c4.5")

    assert people.emails_in(to_report(Subject(tree)).decode()) == set()


@pytest.mark.parametrize(("n_classes", "algorithm"), [(0, "cart"), (2, "c4.5"), (2, "id3"), (7, "c4.5")])
def test_every_node_that_answers_is_listed_with_a_rule(n_classes, algorithm):
    table = samples.generated(0, 400, n_classes=n_classes, missing=0.15)
    tree = train(table.subset(np.arange(200)), algorithm=algorithm, max_depth=2)
    page = report(tree, table, by=["x0", "x2"])
    answering = {*np.flatnonzero(tree.nodes.test == LEAF), *score_table(tree, table).predictions.node_ids}
    rows = page.rows("leaves")

    assert {int(node) for node in rows if node.isdigit()} == answering
    assert all(re.match(r"\(?(-?[\d.]+ < )?x\d ", rows[str(node)][0]) for node in answering)
    assert not re.search(r"\b(nan|inf|None)\b", " ".join(map(page.text, page.sections)))


def test_a_large_tree_is_cut_to_what_can_be_read_and_says_so():
    table = samples.generated(0, 3_000, noise=3)
    tree = train(table.subset(np.arange(2_000)), min_leaf_count=3)
    page = report(tree, table)

    assert f"the 50 largest of {tree.leaf_count}" in page.text("leaves")
    assert sum(node.isdigit() for node in page.rows("leaves")) == 50
    assert f"of {tree.depth}; a dashed card has more" in page.text("drawing")


@pytest.mark.parametrize(
    ("training", "later"),
    [
        ({"x": [1, 1], "y": ["a", "b"]}, {"x": [1], "y": ["a"]}),
        ({"x": [1, 2], "y": ["a", "b"]}, {"x": [1, 2], "y": ["new", "new"]}),
        ({"x": [1, 2], "y": ["a", "a"]}, {"x": [1, 2], "y": ["a", "b"]}),
        ({"x": [1, 2, 3], "y": ["a", "b", "c"]}, {"x": [1], "y": ["a"]}),
        ({"x": [1, 2], "y": [0.5, 0.5]}, {"x": [1, 2], "y": [0.5, 0.5]}),
        ({"x": [1, 2], "y": [-1e-30, 1e-30]}, {"x": [1], "y": [0.0]}),
        ({"x": [1, 2], "y": [1e12 + 0.5, 1e12 + 1.5]}, {"x": [1, 2, 2], "y": [1e12, 1e12, 1e100]}),
    ],
    ids=["one leaf", "unseen classes", "one class", "one row", "a constant", "tiny", "huge"],
)
def test_degenerate_trees_and_tables_have_a_report(training, later):
    page = report(train(training), later, by=["x"])

    assert page.rows("groups")["All rows"][0] == str(len(later["x"]))
    assert not re.search(r"\b(nan|inf|None)\b", " ".join(map(page.text, page.sections)))


@pytest.mark.parametrize(
    ("probability", "lower", "text"),
    [
        (2 / 3, 0.5, "0.666"),
        (0.123456, 0.12341, "0.12345"),
        (0.000012349, None, "0.0000123"),
        (1, 0, "1"),
        (0, None, "0"),
    ],
)
def test_a_cutoff_is_rounded_down_and_never_to_the_next_one(probability, lower, text):
    assert wording.cutoff(probability, lower) == text


@pytest.mark.parametrize("shape", ["two classes", "regression", "30 branches"])
def test_the_drawing_has_every_node_by_its_id_in_print_that_can_be_read(shape):
    if shape == "30 branches":
        tree = train({"x": [f"shop {at}" for at in range(30)], "y": list("ab") * 15}, algorithm="id3")
    else:
        tree = train(samples.generated(0, 600, n_classes=2 * (shape == "two classes"), noise=3), max_leaves=45)
    page = to_report(Subject(tree)).decode()
    sizes = re.findall(r"--width: (\d+)px; --printed: (\d+)px", page)

    assert {int(node) for node in re.findall(r">node (\d+)[,<]", page)} == set(range(tree.node_count))
    assert sorted(map(int, re.findall(r'id="node-(\d+)"', page))) == list(range(tree.node_count))
    assert len(re.findall(">→ ", page)) == tree.leaf_count  # A card that is continued has no answer of its own.
    assert min(13 * 0.75 * int(printed) / int(width) for width, printed in sizes) > 7.5  # A pixel is 0.75 pt.


def test_a_test_with_too_many_branches_to_draw_still_has_a_report():
    tree = train({"x": [f"shop {at}" for at in range(120)], "y": list("ab") * 60}, algorithm="id3")

    assert "stops at depth 0 of 1" in report(tree).text("drawing")
