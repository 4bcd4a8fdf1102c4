"""Getting to a node, by its address or by a search, and what its card and panel say."""

import re

import pytest
from playwright.sync_api import expect

from gainwood.export.formats import export
from tests.support.written import written
from tests.web.driving import Hold, assert_accessible, open_view, press, second_tab, settle

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def steps(service):
    """Each of 0 … 299 is a leaf of its own, at the end of a long chain of tests of x."""
    rows = [{"x": x, "y": x % 2} for x in range(300)]
    return service.train(rows, target="y", algorithm="cart", pruning="none")["id"]


@pytest.fixture(scope="module")
def loans(service):
    return service.train_loans(algorithm="id3")["id"]


def imported(service, nodes, **about):
    return service.send("/trees/import", export(written(nodes, **about), "json")).json()["id"]


def selected(page):
    return page.get_by_role("treeitem", selected=True)


def test_a_link_made_on_an_alias_opens_the_same_node_after_the_alias_has_moved(service, visit, loans):
    service.client.put("/aliases/web-linked", json={"tree": loans}).raise_for_status()
    page = visit(service, "/#/trees/web-linked")
    settle(page)
    assert page.url.endswith("/web-linked")

    page.get_by_role("treeitem", name="有工作 = 是").click()
    expect(page).to_have_url(f"{service.url}/#/trees/{loans}/tree?node=3")
    other = service.train_loans(algorithm="id3", first_split={"feature": "年龄"})["id"]
    service.client.put("/aliases/web-linked", json={"tree": other, "force": True}).raise_for_status()

    expect(selected(second_tab(page))).to_have_accessible_name(re.compile("^有工作 = 是"))
    open_view(page, "Importance")
    page.go_back()
    expect(page.locator(".condition").first).to_have_text("有工作 = 是")


def test_an_address_of_no_node_says_so_and_asks_at_most_once(service, visit, loans):
    page, asked = visit(service, f"/#/trees/{loans}", refusals=[422]), []
    settle(page)
    page.on("request", lambda request: asked.append(request.url))

    for node in ["99999", "3.5", "-1", "abc", MARKUP]:
        page.goto(f"{service.url}/#/trees/{loans}/tree?node={node}")
        expect(page.get_by_role("alert")).to_contain_text(re.compile(f"has no node .?{re.escape(node)}"))
        settle(page)

    assert len([address for address in asked if "/explain" in address]) == 1
    page.get_by_role("tree").press("ArrowDown")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page).to_have_url(re.compile(r"\?node=1$"))


def test_a_forests_address_has_its_member_and_the_last_one_chosen_wins(service, visit):
    rows = [{"x": x, "y": x // 4 % 2} for x in range(40)]
    forest = service.train(rows, target="y", algorithm="forest", tree_count=3)["id"]
    page = visit(service, f"/#/trees/{forest}/tree?member=3")
    expect(page.get_by_role("alert")).to_contain_text("no member “3”. Choose one from 0 to 2.")
    member, held = page.get_by_label("Member"), Hold(page, "GET .*/explain")

    for number in "12":
        member.fill(number)
        member.press("Enter")
    held.release(1, 0)
    held.end()
    page.get_by_role("tree").press("ArrowDown")

    expect(page).to_have_url(re.compile(r"\?member=2&node=1$"))
    page.reload()
    [node] = service.client.get(f"/trees/{forest}/explain?member=2&node=1&depth=0").json()["nodes"]
    expect(selected(page)).to_have_accessible_name(re.compile(f"^{node['condition']}:.* {node['count']} rows"))
    page.get_by_role("tab", name="Edit").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("no one node decides")
    expect(page.get_by_role("tabpanel").get_by_role("button")).to_have_count(0)


def test_a_search_reaches_a_node_that_is_not_loaded_and_its_rule_is_merged(service, visit, steps):
    page = visit(service, f"/#/trees/{steps}")
    settle(page)

    page.get_by_role("tree").press("/")
    page.keyboard.type("x <= 150.5")
    page.keyboard.press("Enter")

    expect(page.get_by_role("list", name="The whole rule")).to_have_text("149.5 < x <= 150.5")
    expect(page.get_by_text("The way here: 151 tests")).to_be_visible()
    expect(selected(page)).to_be_in_viewport()
    page.get_by_role("searchbox").fill("4")
    page.keyboard.press("Enter")
    expect(page.locator(".condition").first).to_have_text("x > 1.5")


def test_a_late_search_does_not_replace_a_newer_one_and_keys_walk_the_hits(service, visit, steps):
    page = visit(service, f"/#/trees/{steps}")
    settle(page)
    box, hits, held = page.get_by_role("searchbox"), page.locator(".hit .name"), Hold(page, "search=")

    box.fill("x > 20.5")
    held.wait(1)
    box.fill("x > 1")
    held.release(1, 0)
    held.end()

    expect(hits).to_have_text([f"x > {x}.5" for x in [1, *range(10, 20), 100]])
    assert_accessible(page)
    press(page, "Show more")
    expect(hits).to_have_count(24)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(selected(page)).to_have_accessible_name(re.compile("^x > 102.5"))
    box.fill("income")
    expect(page.get_by_text("No condition has all of these words.")).to_be_visible()


def test_the_panel_is_of_the_last_node_selected_whichever_reply_comes_last(service, visit, loans):
    page = visit(service, f"/#/trees/{loans}")
    settle(page)
    held = Hold(page, "conditions=true")

    for name in ("有工作 = 否", "有工作 = 是"):
        page.get_by_role("treeitem", name=name).click()
    held.release(1, 0)

    expect(page.locator(".conditions li")).to_have_text(["有自己的房子 = 否", "有工作 = 是"])


def test_the_arithmetic_names_each_branch_with_its_classes(service, visit, loans):
    page = visit(service, f"/#/trees/{loans}")
    lines = page.locator(".branches tbody tr")

    expect(lines).to_have_text(["否否: 6是: 390.918", "是是: 660.000"])  # Li Hang, example 5.2.
    page.get_by_role("button", name="年龄").click()
    expect(lines.filter(has_text="老年").get_by_role("cell")).to_have_text(["老年否: 1是: 4", "5", "0.722"])
    assert_accessible(page)


def test_long_conditions_and_the_smaller_classes_open(service, visit):
    kinds = [f"{MARKUP}{number:02}" for number in range(50)]
    rows = [{"kind": kind, "y": "big"} for kind in kinds[:25] * 4]
    rows += [{"kind": kind, "y": f"<b>{number}"} for number, kind in enumerate(kinds[25:])] * 3
    split = {"feature": "kind", "groups": [kinds[:25], kinds[25:]]}
    tree = service.train(rows, target="y", algorithm="cart", pruning="none", max_depth=1, first_split=split)["id"]
    page = visit(service, f"/#/trees/{tree}/tree?node=2", color_scheme="dark")
    rule, classes = page.get_by_role("list", name="The whole rule"), page.locator(".class-table")

    expect(rule.get_by_text(kinds[-1])).to_be_hidden()
    press(rule, "More")
    expect(rule.get_by_text(kinds[-1])).to_be_visible()
    press(classes, "19 others")
    expect(classes.get_by_text("<b>")).to_have_count(25)
    press(page.locator(".legend"), "22 others")
    expect(page.locator(".legend .swatch")).to_have_count(26)
    page.get_by_role("searchbox").fill(kinds[-1])
    expect(page.locator(".hit")).to_have_count(1)
    expect(page.locator("main :is(img, b)")).to_have_count(0)
    assert_accessible(page)


@pytest.mark.parametrize(
    ("nodes", "about", "label", "reason"),
    [
        (  # (2 × 175 + 6 × 255) / 8 = 235
            [(10, 255, 255, "x", 5, 2), (2, 175, 235), (8, 275, 3730 / 14)],
            {"classes": (), "parameters": {"shrinkage": 6}},
            "shrunk from 175",
            "The mean of the 2 rows here is 175. Shrinkage draws the value towards the parent node's, 255.",
        ),
        (  # (2 + 10 × 0.1) / 13 are bad.
            [([10, 90], 0.1, "x", 5, 2), ([2, 1], 3 / 13), ([8, 89], 9 / 107)],
            {"parameters": {"shrinkage": 10}},
            "by shrinkage",
            "is bad, at 66.7%. But shrinkage draws .* which makes good the likeliest, at 76.9%.",
        ),
        (
            [([10, 90], 0.1, "x", 5, 2), ([6, 14], 0.3), ([4, 76], 0.05)],
            {"costs": [[0, 5], [1, 0]]},
            "by costs",
            "is good, at 70.0%. But mistakes have unequal costs: predicting bad costs 0.7 a row, and good 1.5.",
        ),
        (
            [([10, 90], 0.1, "x", 5, 2), ([6, 14], 0.3), ([4, 76], 0.05)],
            {"cutoff": 0.25},
            "by the cut-off",
            "is good, at 70.0%. But the probability of bad, 30.0%, reaches the cut-off of 25%.",
        ),
    ],
    ids=["shrunk value", "shrunk class", "costs", "cut-off"],
)
def test_a_prediction_that_is_not_the_plain_one_says_why(service, visit, nodes, about, label, reason):
    page = visit(service, f"/#/trees/{imported(service, nodes, **about)}/tree?node=1")

    expect(page.locator("#node-1 .note")).to_have_text(label)
    expect(page.locator("#node-0 .note")).to_have_count(0)
    expect(page.get_by_role("tabpanel").locator(".departure")).to_contain_text(re.compile(reason))
    page.get_by_role("tab", name="Predict a row").click()
    page.get_by_label("x", exact=True).fill("1")
    expect(page.locator(".outcome .departure")).to_contain_text(re.compile(reason))


def test_long_classes_leave_the_naming_of_the_rate_to_the_legend(service, visit):
    tree = imported(service, [([1, 3], 0.25)], classes=("malignant", "normal"))
    page = visit(service, f"/#/trees/{tree}")

    expect(page.locator(".card .rate")).to_have_text("P25.0%")
    expect(page.get_by_role("group", name="Legend")).to_contain_text("P is the probability of malignant")


def test_on_a_phone_a_tapped_card_and_its_panel_are_both_on_the_screen(service, visit, loans):
    page = visit(service, f"/#/trees/{loans}/tree?panel=row", width=390, height=660, has_touch=True)
    card = page.get_by_role("treeitem", name="有自己的房子 = 否")

    card.tap()

    expect(page.get_by_role("heading", name="有自己的房子 = 否")).to_be_in_viewport(ratio=1)
    expect(page.locator(".class-table")).to_be_in_viewport(ratio=1)
    expect(card).to_be_in_viewport()
    assert_accessible(page)


def test_the_selected_card_stays_in_sight_when_the_screen_narrows(service, visit, loans):
    page = visit(service, f"/#/trees/{loans}/tree?node=3")
    settle(page)

    page.set_viewport_size({"width": 390, "height": 844})

    expect(selected(page)).to_be_in_viewport(ratio=0.99)


def test_the_pruning_curve_of_a_tree_with_costs_shows_the_cost(service, visit):
    rows = [{"x": x, "y": y} for x, y in enumerate("aaaaabbbbbbbbba")]
    tree = service.train(rows, target="y", algorithm="cart", pruning="none", costs={"a": {"b": 3}})["id"]
    page = visit(service, f"/#/trees/{tree}/pruning?leaves=2")

    # Two leaves miss one a, which costs 3, among 15 rows.
    expect(page.locator(".page .stat", has_text="training").locator("strong")).to_have_text("0.2")


def test_pruning_sets_each_score_against_one_of_its_own_kind(service, visit):
    rows = [{"x": x, "y": y} for x, y in enumerate("aaaaabbbbbbbbba")]  # Two leaves get all but the last row right.
    whole = service.train(rows, target="y", algorithm="cart", pruning="none", cross_validate=True)["id"]
    page = visit(service, f"/#/trees/{whole}/pruning")

    page.get_by_role("slider").press("ArrowLeft")
    page.reload()
    expect(page.locator(".page .stat", has_text="training")).to_have_text("93.3%trainingthis tree: 100%")
    assert_accessible(page)
    press(page, "Prune to 2 leaves")
    expect(page.locator(".change")).to_contain_text("Accuracy 100% → 93.3%")
    open_view(page, "Pruning")

    expect(page.locator(".page .changes")).to_contain_text(re.compile("100% → 93.3%.*on the training rows"))
    open_view(page, "Importance")
    assert_accessible(page)
