"""The drawing of a tree, and the views beside it."""

import itertools
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from gainwood.export.formats import export
from gainwood.tree.report import TreeScores
from tests.support.service import noise
from tests.support.shared import EXAMPLES
from tests.support.written import written

CARD_BOXES = "cards => cards.map(card => card.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def loans(service):
    return service.train(dataset=service.store(EXAMPLES / "loan.csv")["id"], target="类别", algorithm="id3")["id"]


def open_view(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()


def test_the_keys_of_a_tree_widget_walk_and_fold_it(service, visit, loans):
    page = visit(service, f"/#/trees/{loans}")
    tree, selected = page.get_by_role("tree"), page.get_by_role("treeitem", selected=True)
    expect(tree.get_by_role("treeitem")).to_have_count(5)

    for key, node, n_shown in [
        ("ArrowRight", "有自己的房子 = 否", 5),
        ("ArrowDown", "有工作 = 否", 5),
        ("ArrowLeft", "有自己的房子 = 否", 5),
        ("ArrowLeft", "有自己的房子 = 否", 3),
        ("ArrowDown", "有自己的房子 = 是", 3),
        ("ArrowUp", "有自己的房子 = 否", 3),
        ("Enter", "有自己的房子 = 否", 5),
        ("Home", "All rows", 5),
    ]:
        tree.press(key)
        expect(selected).to_have_accessible_name(re.compile(f"^{node}:"))
        expect(tree.get_by_role("treeitem")).to_have_count(n_shown)
        expect(page.locator(".condition").first).to_have_text(node)
    expect(selected).to_have_css("outline-style", "solid")
    expect(tree).to_have_attribute("aria-activedescendant", selected.get_attribute("id"))


def test_the_mouse_pans_zooms_selects_and_folds(service, visit, loans):
    page = visit(service, f"/#/trees/{loans}")
    card = page.get_by_role("treeitem", name="有自己的房子 = 否")
    before = card.bounding_box()

    card.hover()
    page.mouse.down()
    page.mouse.move(before["x"] + before["width"] / 2 + 60, before["y"] + before["height"] / 2)
    page.mouse.up()
    assert card.bounding_box()["x"] == pytest.approx(before["x"] + 60, abs=1)
    expect(card).to_have_attribute("aria-selected", "false")  # A drag is no click.

    page.mouse.wheel(0, 100)
    page.wait_for_function(
        "([card, width]) => card.getBoundingClientRect().width < width - 1",
        arg=[card.element_handle(), before["width"]],
    )
    card.click()
    expect(page.locator(".formula").first).to_have_text("H = − 6/9 log₂ 6/9 − 3/9 log₂ 3/9 = 0.918 bits")
    card.get_by_title("Fold").click()
    expect(page.get_by_text("3 of 5 nodes")).to_be_visible()


def test_a_tree_of_over_10000_nodes_is_loaded_and_drawn_in_part(service, visit):
    tree = service.train(noise(30_000, n_columns=2), target="y", algorithm="cart", pruning="none")
    row = {"x0": 0.25, "x1": 0.75}
    [leaf] = service.predict(tree["id"], [row])["node_ids"]
    page = visit(service)
    pages = []
    page.on("response", lambda reply: "/explain" in reply.url and reply.request.method == "GET" and pages.append(reply))
    page.goto(f"{service.url}/#/trees/{tree['id']}")

    page.get_by_role("button", name="Unfold more").click()
    page.get_by_role("tab", name="Predict a row").click()
    for name, value in row.items():
        page.get_by_role("textbox", name=name).fill(str(value))

    expect(page.locator(f"#node-{leaf}.lit")).to_be_in_viewport()
    boxes = page.get_by_role("treeitem").evaluate_all(CARD_BOXES)
    assert tree["node_count"] > 10_000
    assert len(boxes) < 100
    assert sum(len(reply.json()["nodes"]) for reply in pages) < 1_000
    for one, other in itertools.combinations(boxes, 2):
        assert one["left"] != other["left"] or one["bottom"] < other["top"] or other["bottom"] < one["top"]

    [node] = service.client.get(f"/trees/{tree['id']}/explain?node={tree['node_count'] - 1}").json()["nodes"]
    page.get_by_role("searchbox").fill(node["condition"])
    page.get_by_role("button", name=f"Leaf {node['id']} ").click()
    expect(page.locator(f"#node-{node['id']}[aria-selected=true]")).to_be_in_viewport()


def test_a_wide_split_shows_its_branches_in_parts_and_an_address_reaches_any(service, visit):
    rows = [{"code": f"c{number:03}", "y": number % 2} for number in range(300)]
    tree = service.train(rows, target="y", algorithm="id3")

    page = visit(service, f"/#/trees/{tree['id']}/tree?node=251")

    expect(page.get_by_role("treeitem", selected=True)).to_have_accessible_name(re.compile("^code = c250: 0"))
    expect(page.get_by_text("22 of 301 nodes")).to_be_visible()
    page.get_by_role("tree").press("End")
    page.get_by_role("treeitem", name="279 more branches").click()
    expect(page.get_by_text("43 of 301 nodes")).to_be_visible()


def test_c45s_arithmetic_counts_the_rows_without_a_value(service, visit):
    rows = [{"x": x, "y": y} for x, y in [("p", "a")] * 3 + [("q", "b")] * 3 + [(None, "a"), (None, "b")]]
    tree = service.train(rows, target="y", algorithm="c4.5", pruning="none")

    formulas = visit(service, f"/#/trees/{tree['id']}").locator(".formula")

    expect(formulas.nth(2)).to_have_text("g = 6/8 × (1.000 − 0.000) = 0.750 bits")
    expect(formulas.nth(3)).to_have_text("S = − 3/8 log₂ 3/8 − 3/8 log₂ 3/8 − 2/8 log₂ 2/8 = 1.561 bits")


def test_a_regression_tree_is_explained_and_a_bad_value_is_named(service, visit):
    rows = [{"x": x, "y": y} for x, y in [(1, 1.5), (2, 1.5), (3, 7.5), (4, 7.5)]]
    tree = service.train(rows, target="y", algorithm="cart", pruning="none")
    page = visit(service, f"/#/trees/{tree['id']}", refusals=[422])

    expect(page.locator(".formula", has_text="Δσ²")).to_have_text("Δσ² = 2/4 × (1.5 − 4.5)² + 2/4 × (7.5 − 4.5)² = 9")
    page.get_by_role("tab", name="Predict a row").click()
    page.get_by_role("textbox", name="x", exact=True).fill("2.5")
    expect(page.locator(".waterfall .amount")).to_have_text(["4.5", "−3", "1.5"])
    expect(page.locator(".counterfactual li")).to_have_text("x 2.5 → 3")
    page.get_by_role("textbox", name="x", exact=True).fill("damp")
    expect(page.get_by_text("Cannot read “damp”")).to_be_visible()
    expect(page.locator(".card.lit")).to_have_count(0)


def test_importance_confusion_drift_and_exports(service, visit, loans):
    service.predict(loans, [{"有自己的房子": "是", "有工作": "否"}] * 100)
    page = visit(service, f"/#/trees/{loans}/importance")
    expect(page.locator(".bars td.number")).to_have_text(["56.7%", "43.3%"])  # 0.551 and 0.420 of 0.971 bits.

    open_view(page, "Evaluate")
    expect(page.locator(".matrix tbody td")).to_have_text(["6", "0", "0", "9"])

    open_view(page, "Drift")
    moved = page.locator(".moved tr", has_text="有自己的房子 = 是").locator(".number")
    expect(moved).to_have_text(["100%", "40.0%"] * 2)  # As a column, and as a split.
    page.get_by_label("Rows").select_option(service.tree(loans)["dataset"])
    expect(page.get_by_role("heading", name="Too few rows to tell")).to_be_visible()

    open_view(page, "Export")
    page.get_by_role("button", name="SVG").click()
    page.wait_for_function("() => document.querySelector('.preview img')?.naturalWidth")
    page.get_by_role("button", name="JSON").click()
    expect(page.locator("pre.preview")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    page.get_by_role("link", name="Trees", exact=True).click()
    page.get_by_label("Import JSON or PMML").set_input_files(download.value.path())
    expect(page.get_by_role("treeitem")).to_have_count(5)


def test_pruning_from_the_curve_makes_a_tree_to_compare_with_its_parent(service, visit):
    # The split at 4.5 parts the a's from the rest, and the last row takes one more.
    dataset = service.store([{"x": x, "y": y} for x, y in enumerate("aaaaabbbbbbbbba")])["id"]
    whole = service.train(dataset=dataset, target="y", algorithm="cart", pruning="none")
    page = visit(service, f"/#/trees/{whole['id']}/pruning")

    page.get_by_role("slider").press("ArrowLeft")
    page.get_by_role("button", name="Prune to 2 leaves").click()
    expect(page.get_by_role("treeitem")).to_have_count(3)

    page.get_by_role("link", name="Compare").click()
    page.get_by_label("Count the rows of").select_option(dataset)
    expect(page.get_by_role("cell")).to_have_text(["x > 13.5", "b", "a", "1"])


def test_an_edited_tree_shows_what_was_forced_and_fixed(service, visit):
    rows = [{"x": x, "y": y} for x, y in enumerate("aaaabbbb")]
    forced = service.train(rows, target="y", algorithm="id3", first_split={"feature": "x", "threshold": 1})
    fixed = service.client.post(f"/trees/{forced['id']}/edit", json={"node": 1, "prediction": "b"}).json()
    page = visit(service, f"/#/trees/{fixed['id']}")

    expect(page.locator(".candidates button[title]")).to_have_text(["x forced ≤ 1", "x overruled ≤ 3.5"])
    page.get_by_role("treeitem", name="b (fixed)").click()
    expect(page.get_by_text("By its rows it would be a.")).to_be_visible()

    open_view(page, "Details")
    expect(page.locator(".page").get_by_text("Fixed the prediction as b for the rows where x <= 1.")).to_be_visible()


def test_long_names_fit_a_narrow_dark_screen(service, visit):
    column, target = "a_name_without_spaces_" * 6, "客户是否会在第一年之内离开" * 5
    dataset = service.store([{column: f"{column}{number}", target: f"{target}{number}"} for number in range(2)])["id"]
    tree = service.train(dataset=dataset, target=target, algorithm="id3")["id"]
    page = visit(service, width=360, color_scheme="dark")

    for address, landmark in [
        ("/", ".dropzone"),
        (f"/datasets/{dataset}", ".setup"),
        (f"/trees/{tree}", ".formula"),
        (f"/trees/{tree}/evaluate", ".matrix"),
        (f"/trees/{tree}/details", ".facts"),
    ]:
        page.goto(f"{service.url}/#{address}")
        expect(page.locator(landmark).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address

    def lightness():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    assert lightness() < 50
    page.get_by_role("button", name="Light").click()
    page.reload()
    expect(page.get_by_role("button", name="Dark")).to_be_visible()
    assert lightness() > 200


def test_a_leaf_shows_its_rate_and_the_sum_behind_it(service, visit):
    nodes = [([10, 90], 0.1, "x", 5, 2), ([8, 12], 0.3), ([2, 78], 3 / 90)]
    tree = written(nodes, parameters={"shrinkage": 10}, costs=[[0, 5], [1, 0]])
    scores = TreeScores(cross_validated={"accuracy": 0.86, "roc_auc": 0.75})
    document = export(replace(tree, about=replace(tree.about, scores=scores, warnings=[])), "json")
    page = visit(service, f"/#/trees/{service.send('/trees/import', document).json()['id']}/tree?node=1")

    expect(page.locator(".card.leaf .rate")).to_have_text(["P(bad)30.0%", "P(bad)3.3%"])
    expect(page.locator(".tree-title")).to_contain_text(re.compile(r"86.0%\s*cross-validated accuracy\s*0.750\s*cross"))
    expect(page.locator(".estimate .formula")).to_have_text("P = 8 + 10 × 0.1/20 + 10 = 30.0%")
    expect(page.locator(".estimate")).to_contain_text("under costs the tree predicts bad")

    open_view(page, "Evaluate")
    table = {"name": "later.csv", "mimeType": "text/csv", "buffer": b"x,y\n1,bad\n9,good\n9,fraud\n"}
    page.locator("input[type=file]").set_input_files(table)
    expect(page.locator(".matrix tbody tr")).to_have_text(["bad10", "good01", "fraud01"])
