"""The first page, and the heading of a tree."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.shared import EXAMPLES
from tests.web.driving import Hold, assert_accessible, drop_files, press, second_tab, settle

N_TABLES = 23


@pytest.fixture(scope="module")
def shelf(service):
    """Tables tagged `shelf`, and a tree of the newest."""
    tables = [service.store(EXAMPLES / "loan.csv", name=f"Branch {at:02}", tags="shelf") for at in range(N_TABLES)]
    options = {"target": "类别", "algorithm": "id3", "name": "Lending", "tags": ["shelf", "audited"]}
    return service.train(dataset=tables[-1]["id"], alias="web-lending", cross_validate=True, **options)


def tables_of(page):
    return page.locator(".datasets tbody tr")


def test_the_list_names_a_tree_and_leads_to_its_alias(service, visit, shelf):
    page = visit(service, "/#/?search=web-lending")
    row = page.locator(".trees tbody tr")

    expect(row).to_contain_text(f"predicts 类别 · from Branch 22 · {shelf['id'][-6:]}")
    press(row, "audited")
    expect(page).to_have_url(re.compile("tag=audited"))
    assert_accessible(page)
    row.get_by_role("link", name="web-lending").click()
    expect(page).to_have_url(f"{service.url}/#/aliases/web-lending")


def test_the_newest_search_wins_and_the_old_list_is_dimmed_meanwhile(service, visit, shelf):
    page = visit(service, "/#/?tag=shelf")
    expect(tables_of(page)).to_have_count(20)
    searches = Hold(page, "GET datasets")

    page.get_by_label("Search").fill("branch")
    page.get_by_label("Search").fill("branch nowhere")
    expect(page.locator("[aria-busy=true] > *")).to_have_css("opacity", "0.4")
    searches.release(1, 0)

    expect(page.locator(".datasets")).to_contain_text("None matches.")
    expect(tables_of(page)).to_have_count(0)


def test_back_returns_to_the_same_place_in_a_list(service, visit, shelf):
    page = visit(service, "/#/?tag=shelf")
    press(page, "Show more")
    oldest = page.get_by_role("link", name="Branch 00")
    oldest.scroll_into_view_if_needed()
    oldest.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Branch 00")

    page.go_back()

    expect(tables_of(page)).to_have_count(N_TABLES)
    expect(oldest).to_be_in_viewport()


def test_a_table_is_deleted_by_name_and_another_tab_notices(service, visit):
    dataset = service.store(EXAMPLES / "loan.csv", name="Doomed")
    page = visit(service, "/#/?search=doomed")
    other = second_tab(page)
    expect(tables_of(other)).to_have_count(1)

    page.get_by_role("button", name="Delete Doomed").click()
    expect(page.get_by_role("alertdialog")).to_contain_text(f"Doomed (15 rows × 5 columns, {dataset['id'][-6:]})")
    assert_accessible(page)
    press(page.get_by_role("alertdialog"), "Delete")
    expect(tables_of(page)).to_have_count(0)

    other.evaluate("dispatchEvent(new Event('focus'))")  # Without a screen, every tab always has the focus.
    expect(tables_of(other)).to_have_count(0)


def test_clicking_an_example_twice_stores_it_once(service, visit):
    page = visit(service)
    uploads = Hold(page, "POST datasets")
    example = page.get_by_role("button", name="Loan applications")

    example.dblclick()
    uploads.wait()
    example.click()
    uploads.release(0)

    expect(page.get_by_role("heading", level=1)).to_have_text("loan.csv")
    assert uploads.count == 1


def test_every_dropped_file_is_stored_and_a_late_one_takes_nobody_away(service, visit, shelf):
    page, text = visit(service, "/#/?search=dropped-"), "x,y\n1,a\n2,b\n"
    settle(page)
    uploads = Hold(page, "POST datasets")
    drop_files(page, {"dropped-a.csv": text, "dropped-b.csv": text})
    drop_files(page, {"dropped-c.csv": text})
    uploads.release(2, 0, 1)
    expect(page.get_by_role("status")).to_have_text([re.compile(f"Stored dropped-{each}.csv") for each in "abc"])
    expect(tables_of(page)).to_have_count(3)

    drop_files(page, {"dropped-d.csv": text})
    page.evaluate("location.hash = '#/trees/web-lending'")
    expect(page.get_by_role("heading", level=1)).to_have_text("Lending")
    uploads.release(3)
    assert page.url.endswith("#/trees/web-lending")


def test_a_pruned_tree_is_compared_with_its_parent_on_the_same_rows(service, visit, shelf):
    pruned = service.send(f"/trees/{shelf['id']}/prune", None, max_depth=1).json()
    page = visit(service, f"/#/trees/{pruned['id']}")
    scores, lineage = page.locator(".tree-title .scores"), page.locator(".lineage")

    # A split on the house alone misses the 3 of 15 who have a job and no house.
    expect(scores).to_contain_text("80.0%training accuracy (parent 100%)")
    expect(scores).to_contain_text("not cross-validated")
    expect(lineage).to_contain_text(f"from Branch 22 · pruned from Lending {shelf['id'][-6:]}")
    assert_accessible(page)

    press(page, "Rename")
    page.get_by_role("dialog").get_by_label("Name").fill("Stump")
    service.client.patch(f"/trees/{pruned['id']}", json={"tags": ["tagged meanwhile"]})
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Stump")
    expect(page.get_by_role("link", name="tagged meanwhile")).to_be_visible()

    lineage.get_by_role("link", name="Lending").click()
    expect(scores).to_contain_text("cross-validated accuracy")


def test_a_pruned_tree_with_costs_is_compared_by_cost_where_its_accuracy_would_flatter_it(service, visit):
    rows = [{"x": x, "y": y} for x, classes in enumerate(["bbggg", "g" * 15]) for y in classes]
    parent = service.train(rows, target="y", algorithm="cart", pruning="none", costs={"b": {"g": 5}})
    pruned = service.send(f"/trees/{parent['id']}/prune", None, max_leaves=1).json()

    scores = visit(service, f"/#/trees/{pruned['id']}").locator(".tree-title .scores")

    # Of 20 rows, the parent flags 3 wrongly at 1 each. The single leaf misses only 2, but at 5 each.
    expect(scores).to_contain_text("0.5training cost (parent 0.15)")
    expect(scores).not_to_contain_text("accuracy")


def test_a_tree_whose_alias_was_refused_offers_the_move(service, visit):
    service.train_loans(alias="web-refused")
    tree = service.train_loans(alias="web-refused", target="有工作")
    page = visit(service, f"/#/trees/{tree['id']}", refusals=[409])

    page.locator(".warnings summary").click()
    for button in ("Move web-refused here…", "Move the alias", "Force the move"):
        press(page, button)

    expect(page.locator(".tree-title").get_by_role("link", name="web-refused")).to_be_visible()
    expect(page.get_by_role("button", name="Move web-refused here…")).to_have_count(0)
