"""Editing in the drawing."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.service import eventually
from tests.web.driving import Hold, assert_accessible, open_view, press, settle

# The class is "a" up to x = 3, and "b" from there on but for the last row.
ROWS = [
    {"x": x, "day": f"2024-03-{1 + 7 * x % 10:02}", "kind": ["<b>p", "q", "r"][x % 3], "y": y}
    for x, y in enumerate("aaaabbbbba")
]


def grown(service, **source):
    return service.train(**source, target="y", algorithm="cart", pruning="none")["id"]


@pytest.fixture(scope="module")
def dataset(service):
    return service.store(ROWS)["id"]


@pytest.fixture
def tree(service, dataset):
    return grown(service, dataset=dataset)


def made_from(service, parent):
    return [tree for tree in service.client.get("/trees?limit=1000").json()["items"] if tree["parent"] == parent]


def change(page):
    return page.get_by_role("region", name="The last change")


def test_cutting_back_keeps_the_view_compares_the_scores_and_is_undone_after_a_reload(service, visit, tree):
    page = visit(service, f"/#/trees/{tree}/tree?node=2&panel=edit")
    settle(page)
    press(page, "Zoom out")
    before = page.locator("#node-2").bounding_box()

    page.get_by_role("button", name="Cut back").dblclick()

    expect(change(page)).to_contain_text(re.compile("Made one leaf of the rows where x > 3.5.*Leaves 3 → 2"))
    expect(change(page)).to_contain_text("Accuracy 100% → 90.0%")
    after = page.locator("#node-2.leaf[aria-selected=true]").bounding_box()
    assert (after["x"], after["width"]) == pytest.approx((before["x"], before["width"]), abs=1)
    assert len(made_from(service, tree)) == 1
    assert_accessible(page)
    press(page, "Grow")
    expect(change(page)).to_contain_text("Accuracy 90.0% → 100%")
    page.reload()
    page.get_by_role("button", name="Undo").dblclick()
    expect(change(page)).to_contain_text("Made one leaf")
    press(page, "Undo")
    expect(page).to_have_url(f"{service.url}/#/trees/{tree}/tree?node=2&panel=edit")


def test_another_candidate_is_picked_and_a_decision_fixed_and_released(service, visit, tree):
    page = visit(service, f"/#/trees/{tree}")

    page.locator(".candidates").get_by_role("button", name="kind").click()
    expect(page.get_by_text("The arithmetic for kind")).to_be_visible()
    shown = page.locator(".branches tbody td:nth-child(2)").all_inner_texts()
    page.get_by_role("button", name="Use this split").press("Enter")

    expect(page.locator("#node-0 .note")).to_have_text("forced test")
    expect(page.locator(".card[aria-level='2'] .column + .figure")).to_have_text(shown)
    page.get_by_role("tab", name="Edit").click()
    page.get_by_label("Always predict").select_option(label="b")
    press(page, "Fix as a leaf")
    expect(page.locator("#node-0")).to_have_accessible_name(re.compile(r"^All rows: b \(fixed\)"))
    press(page, "Release")
    expect(page.locator("#node-0")).to_have_accessible_name(re.compile("^All rows: a,"))


def test_a_threshold_a_date_and_groups_are_typed_and_a_refusal_keeps_the_form(service, visit, tree):
    page = visit(service, f"/#/trees/{tree}/tree?panel=edit", refusals=[422])
    column, limit = page.get_by_role("combobox", name="Column"), page.get_by_label("at most")
    branches = page.locator(".card[aria-level='2'] .test")

    limit.fill("99")
    limit.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("leaves a branch without rows")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(limit).to_have_value("99")
    assert made_from(service, tree) == []
    assert_accessible(page)

    limit.fill("1")
    limit.press("Enter")
    expect(branches).to_have_text(["≤ 1", "> 1"])
    column.select_option(label="day")
    limit.fill("2024-03-05")
    limit.press("Enter")
    expect(branches).to_have_text(["≤ 2024-03-05", "> 2024-03-05"])
    column.select_option(label="kind")
    for kind, branch in [("q", "1"), ("r", "2"), ("<b>p", "3")]:
        page.get_by_label(kind, exact=True).fill(branch)
    assert_accessible(page)
    press(page, "Force this test")
    expect(branches).to_have_text(["= q", "= r", "= <b>p"])
    expect(page.locator("main b")).to_have_count(0)


def test_an_ordered_column_is_cut_at_a_level_and_a_typed_row_follows_the_edit(service, visit, dataset):
    tree = grown(service, dataset=dataset, ordered={"kind": ["r", "q", "<b>p"]})
    page = visit(service, f"/#/trees/{tree}/tree?panel=row")
    page.get_by_role("textbox", name="x", exact=True).fill("2")

    page.get_by_role("tab", name="Edit").click()
    page.get_by_role("combobox", name="Column").select_option(label="kind")
    page.get_by_label("at most").select_option(label="r")
    press(page, "Force this test")

    expect(page.locator("#node-1 .test")).to_have_text("= r")
    page.get_by_role("tab", name="Predict a row").click()
    expect(page.get_by_role("textbox", name="x", exact=True)).to_have_value("2")
    expect(page.locator(".outcome")).to_be_visible()


def test_a_queued_edit_can_be_cancelled_and_outlives_a_reload(service, visit, tree):
    page = visit(service, f"/#/trees/{tree}/tree?node=2&panel=edit")
    settle(page)
    held = Hold(page, r"GET trees/\w+\?wait")

    press(page, "Regrow")
    expect(page.get_by_text("Waiting for a worker…")).to_be_in_viewport()
    page.get_by_role("button", name="Cut back").press("Enter")  # One edit at a time.
    press(page, "Cancel")
    eventually(lambda: not made_from(service, tree))
    settle(page)
    press(page, "Regrow")
    held.wait(2)
    page.reload()

    expect(change(page)).to_contain_text("Grew the tree anew for the rows where x > 3.5.")
    assert page.url.endswith(f"/{made_from(service, tree)[0]['id']}/tree?node=2&panel=edit")


def test_an_edit_that_ends_after_the_user_has_moved_on_does_not_pull_them_back(service, visit, tree):
    page = visit(service, f"/#/trees/{tree}/tree?panel=edit")
    settle(page)
    held, views = Hold(page, "POST .*/edit"), page.get_by_role("navigation", name="Views")

    press(page, "Cut back")
    views.get_by_role("link", name="Importance").click()
    expect(page.locator(".bars")).to_be_visible()
    held.release(0)

    assert page.url.endswith(f"{tree}/importance")
    views.get_by_role("link", name="Tree").click()
    page.get_by_role("link", name="Open the new tree").click()
    expect(page.get_by_role("treeitem")).to_have_count(1)


def test_an_edit_whose_table_is_gone_offers_the_others(service, visit):
    own, lacking, half = (service.store(rows)["id"] for rows in (ROWS, [{"y": "a", "z": 1}], ROWS[2:7]))
    tree = grown(service, dataset=own)
    service.client.delete(f"/datasets/{own}").raise_for_status()
    page = visit(service, f"/#/trees/{tree}/tree?node=1&panel=edit", refusals=[422])

    press(page, "Grow")
    expect(page.get_by_text("The tree's table has been deleted")).to_be_visible()
    page.get_by_label("Table to grow from").select_option(lacking)
    press(page, "Edit with this table")
    expect(page.get_by_role("alert")).to_contain_text("lacks the column “x”, which the tree needs. Choose another.")
    assert_accessible(page)
    page.get_by_role("tree").press("Home")
    press(page, "Regrow")
    page.get_by_label("Table to grow from").select_option(half)
    press(page, "Edit with this table")

    expect(change(page)).to_contain_text("counted on different tables")
    expect(change(page)).not_to_contain_text("Accuracy")


def test_a_key_that_may_not_edit_is_told_why_and_a_deleted_parent_leaves_no_undo(service, visit, tree):
    child = service.client.post(f"/trees/{tree}/edit", json={"node": 1, "prediction": "b"}).json()["id"]
    service.client.delete(f"/trees/{tree}").raise_for_status()
    key = service.client.post("/keys", json={"name": "web-edits", "role": "predict"}).json()["key"]
    page = visit(service, f"/#/trees/{child}/tree?panel=edit", refusals=[403, 404])
    expect(change(page)).to_contain_text("has been deleted, so this cannot be undone")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)

    page.evaluate("key => sessionStorage.setItem('gainwood-key', key)", key)
    press(page, "Cut back")

    expect(page.get_by_role("alert")).to_contain_text("This key may only predict")
    page.get_by_role("searchbox").fill("x")
    expect(page.get_by_role("search").get_by_role("alert")).to_contain_text("This key may only predict")
    service.client.delete("/keys/web-edits").raise_for_status()


def test_a_pruning_that_ends_after_the_user_has_moved_on_does_not_pull_them_back(service, visit, tree):
    page = visit(service, f"/#/trees/{tree}/pruning")
    held = Hold(page, "POST trees/.*/prune")
    page.get_by_label("Max leaves").fill("2")
    page.get_by_label("Max leaves").press("Enter")
    open_view(page, "Importance")
    expect(page.get_by_role("heading", name="Importance")).to_be_visible()

    held.release(0)

    assert page.url.endswith(f"{tree}/importance")
    open_view(page, "Pruning")
    expect(page.get_by_role("link", name="a new tree")).to_be_visible()


@pytest.mark.parametrize(("name", "stem"), [("Letters", "Letters"), ("🌳" * 200, "🌳" * 192)], ids=["short", "longest"])
def test_a_pruned_or_edited_tree_is_named_after_its_parent_but_takes_no_tag(service, visit, dataset, name, stem):
    page = visit(service, f"/#/trees/{grown(service, dataset=dataset, name=name, tags=['approved'])}/pruning")
    page.get_by_label("Max leaves").fill("2")
    page.get_by_label("Max leaves").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{stem}, pruned")

    page.get_by_role("tab", name="Edit").click()
    press(page, "Cut back")

    expect(page.get_by_role("heading", level=1)).to_have_text(f"{stem}, edited")
    expect(page.get_by_role("link", name="approved")).to_have_count(0)
