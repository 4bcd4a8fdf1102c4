"""Diff, Drift and Export."""

import re

from playwright.sync_api import expect

from tests.support.sources import loans, offer
from tests.web.driving import Hold, assert_accessible, open_view, settle
from tests.web.judging.risks import grow, panel


def test_a_diff_is_found_by_search_and_kept_by_back_and_reload(service, visit, made):
    page = visit(service, f"/#/trees/{made.champion}/diff")
    other = page.get_by_label("The other tree")
    page.get_by_label("Search trees").fill("reversed")
    expect(other.get_by_role("option")).to_have_text(["Choose…", re.compile(r"Reversed \(ID3, 3 leaves, from ")])
    page.get_by_label("Search trees").press("Enter")
    page.keyboard.press("ArrowDown")
    page.get_by_label("Count the rows of").select_option(made.later)
    changed = panel(page, "Where they differ").locator(".stat").last
    expect(changed).to_contain_text("30of 50 rows change")  # Those of the grades A and C.
    assert_accessible(page)

    page.locator(".regions td:nth-child(3) a").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Reversed")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(changed).to_contain_text("30of 50 rows change")
        expect(other).to_have_value(made.reversed)


def test_a_diff_says_when_the_targets_or_the_tasks_differ(service, visit, made):
    page = visit(service, f"/#/trees/{made.champion}/diff?other={made.regions}")
    expect(page.get_by_text("One tree predicts 'status' and the other 'region'")).to_be_visible()

    page.get_by_label("Search trees").fill("Amounts")
    page.get_by_label("The other tree").select_option(made.amounts)

    expect(page.get_by_text("This tree predicts a class, status, and the other a number, amount.")).to_be_visible()


def test_a_link_to_a_tree_that_is_gone_says_so_until_another_is_chosen(service, visit, made):
    page = visit(service, f"/#/trees/{made.champion}/diff?other=gone", refusals=[404])
    expect(page.get_by_role("alert")).to_have_text("There is no tree or alias 'gone'.not_found")

    page.get_by_label("The other tree").select_option(made.runner_up)

    expect(page.get_by_role("heading", name="No difference")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_late_searches_and_late_diffs_lose(service, visit, made):
    page = visit(service, f"/#/trees/{made.champion}/diff")
    settle(page)
    searches, diffs = Hold(page, r"GET trees\?.*search"), Hold(page, "GET trees/.*/diff")
    for count, tree in enumerate((made.reversed, made.runner_up), 1):
        page.get_by_label("The other tree").select_option(tree)
        diffs.wait(count)
    for count, words in enumerate(("Amounts", "Runner-up"), 1):
        page.get_by_label("Search trees").fill(words)
        searches.wait(count)

    diffs.release(1, 0)
    searches.release(1, 0)

    expect(page.get_by_role("heading", name="No difference")).to_be_visible()
    expect(page.get_by_label("The other tree").get_by_role("option")).to_contain_text(["Choose…", "Runner-up"])


def test_drift_takes_a_table_that_lacks_a_column_and_keeps_its_choice(service, visit, made):
    lacking = service.store([{"region": "north"}] * 40)["id"]
    page = visit(service, f"/#/trees/{made.champion}/drift", refusals=[422])
    page.get_by_role("combobox", name="Rows").select_option(lacking)
    expect(page.get_by_role("alert")).to_contain_text("lacks the column “grade”")

    page.get_by_label("Treat absent columns as missing").check()
    page.reload()

    expect(page.get_by_role("heading", name="The rows have drifted")).to_be_visible()
    assert_accessible(page)


def test_the_first_click_downloads_the_depth_that_was_just_typed(service, visit):
    rows = [{"a": a, "b": b, "y": a == b == "yes"} for a in ("yes", "no") for b in ("yes", "no")]
    tree = grow(service, rows, target="y", features=["a", "b"])
    page = visit(service, f"/#/trees/{tree}/export")
    expect(page.get_by_role("group", name="Preview")).to_contain_text("b = ")
    assert_accessible(page)

    page.get_by_label("Depth").press_sequentially("1")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click(delay=300)  # The preview changes meanwhile.

    assert ("a = yes" in (text := download.value.path().read_text()), "b = " in text) == (True, False)
    expect(page.get_by_role("group", name="Preview")).not_to_contain_text("b = ")


def test_a_large_training_table_is_read_only_when_it_is_chosen(service, visit):
    dataset = service.store(None, source=offer(service, loans(250_001), [])[0])["id"]
    parent = service.train(dataset=dataset, target="bad", algorithm="cart", max_depth=3, pruning="none")["id"]
    pruned = service.send(f"/trees/{parent}/prune", None, max_leaves=2).json()["id"]

    page = visit(service, f"/#/trees/{pruned}/diff")
    expect(panel(page, "Where they differ")).to_contain_text("Estimated share")
    scorings = Hold(page, "POST trees/.*/evaluate")
    open_view(page, "Evaluate")
    expect(panel(page, "Evaluate")).to_contain_text("scored only if you choose it")
    settle(page)
    assert scorings.count == 0

    scorings.end()
    page.get_by_label("A stored table").select_option(dataset)
    expect(panel(page, "Scores")).to_contain_text("On 250,001 rows")
    page.reload()
    expect(panel(page, "Scores")).to_contain_text("On 250,001 rows")


def test_a_table_that_is_gone_is_shown_as_chosen_so_that_it_can_be_given_up(service, visit, made):
    page = visit(service, f"/#/trees/{made.champion}/diff?other={made.reversed}&dataset=ds_gone", refusals=[404])
    table = page.get_by_label("Count the rows of")
    expect(page.get_by_role("alert")).to_contain_text("ds_gone")
    expect(table.locator(":checked")).to_have_text("A table that is no longer stored")

    table.select_option("No table: estimate")

    expect(panel(page, "Where they differ")).to_contain_text("Estimated share")
