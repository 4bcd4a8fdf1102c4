"""Details: naming a tree, and moving or deleting its aliases while others do the same."""

import re

from playwright.sync_api import expect

from tests.web.driving import Hold, assert_accessible, open_view, press, second_tab, settle
from tests.web.judging.risks import C_IS_BAD, answer, grow, new_alias, panel, put, state_of


def point(page, alias):
    page.get_by_role("textbox", name="Alias").fill(alias)
    page.get_by_role("textbox", name="Alias").press("Enter")


def test_two_tabs_name_and_tag_a_tree_without_undoing_each_other(service, visit, made):
    tree = service.client.post(f"/trees/{made.champion}/edit", json={"cutoff": 0.2, "name": "Draft"}).json()
    page = visit(service, f"/#/trees/{tree['id']}/details")
    other = second_tab(page)
    expect(panel(page, "About")).to_contain_text("Trained ontraining, 100 rows")
    expect(panel(page, "About").get_by_role("link", name="Champion")).to_have_attribute(
        "href", re.compile(made.champion)
    )
    expect(panel(page, "Edits")).to_contain_text(tree["edits"][0]["description"])
    settle(other)

    for tab, label, text in ((page, "Name", "<b>Strict</b>"), (other, "Tags", "q3, <i>risk")):
        press(tab, "Rename")
        tab.get_by_role("dialog").get_by_label(label, exact=True).fill(text)
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("heading", level=1)).to_have_text("<b>Strict</b>")

    assert service.tree(tree["id"])["tags"] == ["q3", "<i>risk"]
    assert_accessible(other)


def test_an_alias_that_another_tab_has_just_created_is_not_moved_unasked(service, visit, made):
    page = visit(service, f"/#/trees/{made.runner_up}/details", refusals=[404, 412])
    other = second_tab(page, f"/#/trees/{made.champion}/details")
    held = Hold(page, "GET aliases/raced")
    point(page, "raced")
    held.wait()  # This tab is about to hear that there is no such alias.
    point(other, "raced")
    expect(panel(other, "Aliases").get_by_role("link", name="raced")).to_be_visible()

    held.end()

    answer(page, "Cancel", "Somebody has just changed this alias", "It serves Champion")
    settle(page)
    assert state_of(service, "raced")["tree"] == made.champion


def test_an_alias_that_moves_while_the_question_is_open_is_asked_about_again(service, visit, made):
    alias = new_alias(service, made.champion)
    page = visit(service, f"/#/trees/{made.runner_up}/details", refusals=[412])
    point(page, alias)
    expect(page.get_by_role("alertdialog")).to_contain_text("It serves Champion")
    put(service, alias, tree=made.reversed)

    answer(page, "Move the alias")

    expect(page.get_by_role("alertdialog")).to_contain_text("It serves Reversed")
    assert state_of(service, alias)["tree"] == made.reversed
    answer(page, "Move the alias", "the answers of Runner-up")
    expect(panel(page, "Aliases").get_by_role("link", name=alias)).to_be_visible()


def test_an_alias_that_now_serves_another_tree_is_not_deleted_unasked(service, visit, made):
    alias = new_alias(service, made.champion)
    page = visit(service, f"/#/trees/{alias}/details", refusals=[412])
    press(page, f"Delete the alias {alias}")
    expect(page.get_by_role("alertdialog")).to_contain_text("It serves Champion")
    put(service, alias, tree=made.runner_up)

    answer(page, "Delete the alias")

    expect(page.get_by_role("alertdialog")).to_contain_text("It has moved to another tree")
    assert state_of(service, alias)["tree"] == made.runner_up
    answer(page, "Delete the alias", "It serves Runner-up")
    expect(page).to_have_url(re.compile(f"{made.champion}/details"))
    assert service.client.get(f"/aliases/{alias}").status_code == 404


def test_a_late_question_does_not_open_on_another_view(service, visit, made):
    alias = new_alias(service, made.champion)
    page = visit(service, f"/#/trees/{made.runner_up}/details")
    held = Hold(page, f"GET trees/{made.champion}")
    point(page, alias)
    held.wait()
    open_view(page, "Importance")
    expect(page.get_by_role("heading", name="Importance")).to_be_visible()

    held.release(0)

    assert page.get_by_role("alertdialog").count() == 0


def test_forcing_is_a_second_step_and_rules_and_gates_say_what_differs(service, visit, made):
    alias = new_alias(service, made.champion)
    page = visit(service, f"/#/trees/{made.regions}/details", refusals=[409])
    for choice, served in (("Cancel", made.champion), ("Force the move", made.regions)):
        point(page, alias)
        answer(page, "Move the alias")
        answer(page, choice, "has the target 'region' in place of 'status'")
        settle(page)
        assert state_of(service, alias)["tree"] == served

    page.goto(f"{service.url}/#/trees/{made.reversed}/details")
    expect(page.get_by_role("heading", level=1)).to_have_text("Reversed")
    point(page, new_alias(service, made.champion, rules=[C_IS_BAD]))
    answer(page, "Move the alias")
    expect(page.get_by_role("alertdialog").locator("td")).to_contain_text(["grade", "C", "The tree's answer", "good"])
    assert_accessible(page)
    answer(page, "Cancel", "C is declined", "cannot be forced")
    settle(page)

    point(page, new_alias(service, made.champion, gate={"dataset": made.later}))
    answer(page, "Move the alias")
    answer(page, "See the gate", "0.797619", "0.202381")  # 402 / 504, and the rest.
    expect(page.get_by_role("heading", name="Change the gate")).to_be_visible()


def test_a_tree_that_an_alias_could_go_back_to_is_deleted_in_two_steps(service, visit, made):
    tree = grow(service, name="Retired")
    put(service, new_alias(service, tree), tree=made.champion)
    page = visit(service, f"/#/trees/{tree}/details", refusals=[409])

    press(page, "Delete this tree")
    answer(page, "Delete the tree", "Retired")
    answer(page, "Delete it even so", "could go back to it")

    expect(page).to_have_url(f"{service.url}/#/")
    assert service.client.get(f"/trees/{tree}").status_code == 404
