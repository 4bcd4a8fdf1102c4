"""The formats for reading and looking at."""

import html
import itertools
import json
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from gainwood.errors import InvalidOption, NotExpressible
from gainwood.export.formats import export
from gainwood.tree.report import TreeScores
from tests.export.specimens import RECIPES, specimen
from tests.support.trees import train
from tests.support.written import written

VIEWS = ["text", "rules", "svg", "dot", "mermaid"]
SVG = "{http://www.w3.org/2000/svg}"
NAME = 'R&D "tier" &amp; \\N'
VALUES = ["Cork, IE", "O'Neil", "<5", "<script>alert(1)</script>", "%%{init}%% `#35;`", "有自己的房子"]


@pytest.fixture(scope="module")
def punctuated():
    return train({NAME: VALUES, "y": list("abcdef")}, algorithm="id3")


def text_of(tree, name, **options):
    return export(tree, name, **options).decode()


def assert_names_every_value(labels):
    for value in VALUES:
        assert any(NAME in label and value in label for label in labels), value


def test_text_is_an_outline():
    tree = train({"x": [1, 2, 3, 4], "y": list("aabc")})

    assert text_of(tree, "text").splitlines() == [
        "y: CART tree, 3 leaves, depth 2",
        "all rows  [4 rows, entropy 1.500]",
        "├─ x <= 2.5 → a (100%)  [2 rows, entropy 0.000]",
        "└─ x > 2.5  [2 rows, entropy 1.000]",
        "   ├─ x <= 3.5 → b (100%)  [1 row, entropy 0.000]",
        "   └─ x > 3.5 → c (100%)  [1 row, entropy 0.000]",
    ]
    assert text_of(tree, "text", depth=1).endswith("└─ x > 2.5 → b (50.0%)  [2 rows, entropy 1.000, 2 more nodes]\n")


def test_rules_join_the_tests_of_one_column_and_say_where_missing_values_go():
    tree = train({"x": [1, 1, 1, 1, 2, 3, 3], "y": list("aaaabcc")})

    assert text_of(tree, "rules").splitlines()[2:] == [
        "If x <= 1.5 or missing, then y = a.  [node 1, 4 rows, 100% right]",
        "If 1.5 < x <= 2.5, then y = b.  [node 3, 1 row, 100% right]",
        "If x > 2.5, then y = c.  [node 4, 2 rows, 100% right]",
    ]
    assert "deeper nodes may differ" in text_of(tree, "rules", depth=1)


def test_rules_cover_what_no_branch_takes():
    tree = train({"x": list("pppqq"), "y": list("aaabb")}, algorithm="c4.5")

    assert text_of(tree, "rules").splitlines()[-2:] == [
        "If x is new to the tree, then y = a.  [node 0, P(b) = 40.0%]",
        "If x is missing, then blend the branches of node 0.",
    ]


def test_rules_merge_leaves_of_one_class_and_the_outline_does_not():
    tree = train({"x": [0] * 100 + [1] * 100, "y": ["no"] * 99 + ["maybe"] + ["no"] * 60 + ["yes"] * 40})

    assert text_of(tree, "rules").splitlines()[2:] == ["Always y = no.  [node 0, 200 rows, 79.5% right]"]
    assert re.findall(r"no \((.*?)\)", text_of(tree, "text")) == ["99.0%", "60.0%"]


@pytest.mark.parametrize("name", VIEWS)
def test_each_leaf_of_two_classes_has_the_positive_rate_and_the_headline_has_auc(name):
    tree = written([([10, 90], 0.1, "x", 5, 2), ([8, 12], 0.3), ([2, 78], 0.025)])
    training, held_out = {"accuracy": 0.9, "roc_auc": 0.8333}, {"accuracy": 0.89, "roc_auc": 0.75}

    def shown(*scores):
        return text_of(replace(tree, about=replace(tree.about, scores=TreeScores(*scores), warnings=[])), name)

    assert set(re.findall(r"P\(bad\) = ([\d.]+%)", shown())) - {"10.0%"} == {"30.0%", "2.5%"}  # The root has 10%.
    assert re.findall(r"([\d.]+%) observed", shown()) == ["40.0%"]
    assert "accuracy 89.0% and AUC 0.750, cross-validated" in shown(training, held_out)
    assert "accuracy 90.0% and AUC 0.833, on the training rows" in shown(training)
    assert "accuracy 90.0%, on the training rows" in shown({"accuracy": 0.9})


@pytest.mark.parametrize("name", VIEWS)
@pytest.mark.parametrize("x", [[0.002, 0.003], [0.1, 0.2], [1e-9, 2e-9]])
def test_a_printed_threshold_reads_back_as_the_same_float(name, x):
    tree = train({"x": x, "y": ["a", "b"]})

    printed = re.search(r"x (?:<|&lt;|#60;)= ([\d.e-]+)", text_of(tree, name))[1]

    assert float(printed) == tree.nodes.threshold[0]


@pytest.mark.parametrize("name", VIEWS)
def test_missing_as_the_signal_reads_so(name):
    text = text_of(specimen("missing is the signal"), name)

    assert "x is missing" in text
    assert "inf" not in text


@pytest.mark.parametrize("name", ["text", "rules"])
def test_plain_text_keeps_users_text_and_its_lines(name, punctuated):
    assert_names_every_value(text_of(punctuated, name).splitlines())
    assert '"a\\nb"' in text_of(specimen("hostile id3"), name)


def test_svg_keeps_users_text_as_text(punctuated):
    drawing = ElementTree.fromstring(export(punctuated, "svg"))

    assert {part.tag.removeprefix(SVG) for part in drawing.iter()} == {"svg", "title", "rect", "text", "path", "g"}
    assert_names_every_value([title.text for title in drawing.iter(f"{SVG}title")])


@pytest.mark.parametrize("name", [name for name in RECIPES if name not in ("deep", "wide")])
def test_svg_has_a_card_for_each_node_on_the_page_and_none_overlap(name):
    drawing = ElementTree.fromstring(export(specimen(name), "svg"))
    boxes = []
    for card in drawing.iter(f"{SVG}g"):
        x, y = map(float, re.findall(r"[-\d.]+", card.get("transform")))
        frame = card.find(f"{SVG}rect")
        boxes.append((x, y, x + float(frame.get("width")), y + float(frame.get("height"))))

    assert len(boxes) == len(specimen(name).nodes.test)
    assert all(0 < y < bottom < int(drawing.get("height")) for _, y, _, bottom in boxes)
    assert all(0 < x < right < int(drawing.get("width")) for x, _, right, _ in boxes)
    for one, other in itertools.pairwise(sorted(boxes)):
        assert one[2] < other[0] or one[3] < other[1]


def test_graphviz_draws_users_text_as_it_is(punctuated):
    if not shutil.which("dot"):
        pytest.skip("needs Graphviz (dot)")
    drawn = subprocess.run(["dot", "-Tjson"], input=export(punctuated, "dot"), capture_output=True, check=True)

    edges = json.loads(drawn.stdout)["edges"]

    assert_names_every_value([" ".join(step["text"] for step in edge["_ldraw_"] if "text" in step) for edge in edges])


def test_mermaid_has_users_text_only_as_plain_characters_and_entities(punctuated):
    edges = re.findall(r'^  n0 -->\|"([^"]*)"\| n\d\("[^"]*"\)$', text_of(punctuated, "mermaid"), re.MULTILINE)
    labels = [edge.replace("<br>", " ") for edge in edges]

    assert not re.search(r"[<>&`#;\\]|%%", re.sub(r"#\d+;", "", "".join(labels)))
    assert_names_every_value([html.unescape(re.sub(r"#(\d+);", r"&#\1;", label)) for label in labels])


@pytest.mark.parametrize("name", ["text", "rules", "svg", "dot"])
def test_a_very_deep_tree_needs_no_recursion(name):
    assert "1498.5" in text_of(specimen("deep"), name)


def test_too_large_a_drawing_is_refused_with_the_depth_that_fits():
    with pytest.raises(NotExpressible, match=r"at most 500 nodes.*2,999.*depth=249"):
        export(specimen("deep"), "mermaid")

    assert text_of(specimen("deep"), "mermaid", depth=249).count("-->") == 498


@pytest.mark.parametrize(("name", "option"), [("python", {"depth": 1}), ("svg", {"table": "t"})])
def test_an_option_of_another_format_is_refused(name, option):
    with pytest.raises(InvalidOption, match=next(iter(option))):
        export(specimen("cart"), name, **option)
