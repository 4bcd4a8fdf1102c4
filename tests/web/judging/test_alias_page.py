"""An alias's page."""

import re

from playwright.sync_api import expect

from tests.web.driving import Hold, assert_accessible, open_view, press, second_tab, settle
from tests.web.judging.risks import C_IS_BAD, LATER, TRAINING, answer, grow, new_alias, panel, put, state_of


def write_rule(page, grade, claim, label):
    press(page, "Add a condition")
    page.get_by_role("combobox", name="Value").select_option(grade)
    page.get_by_label("Claim").select_option(claim)
    page.get_by_role("combobox", name="Class").select_option(label)


def look_up(page, key):
    page.get_by_role("searchbox", name="Key").fill(key)
    page.get_by_role("searchbox", name="Key").press("Enter")


def test_an_alias_is_moved_rolled_back_deleted_and_restored(service, visit, made):
    alias = new_alias(service, made.champion)
    page = visit(service, f"/#/aliases/{alias}", refusals=[404])
    expect(panel(page, "What it serves")).to_contain_text("Callers sendgrade")
    assert_accessible(page)
    page.get_by_label("Search trees").fill("Runner-up")
    page.get_by_label("The new tree").select_option(made.runner_up)
    press(page, "Move the alias…")
    answer(page, "Move the alias", "It serves Champion")
    expect(panel(page, "What it serves")).to_contain_text("Runner-up")

    open_view(page, "History")
    changes = page.locator(".history td:nth-child(3)")
    page.get_by_role("button", name="Roll back to Champion").press("Enter")
    answer(page, "Move the alias", "It serves Runner-up")
    expect(changes).to_contain_text(["Champion", "Runner-up", "Champion"])
    assert_accessible(page)

    open_view(page, "Serving")
    press(page, "Delete this alias…")
    answer(page, "Delete the alias")
    expect(page.get_by_text("This alias has been deleted.")).to_be_visible()
    page.reload()
    expect(changes).to_contain_text(["Deleted, while it served Champion", "Champion", "Runner-up", "Champion"])
    expect(page.get_by_role("navigation", name="Views").get_by_role("link")).to_have_text(["History", "Decisions"])
    page.get_by_role("button", name="Restore to Runner-up").click()
    answer(page, "Restore the alias", "without its rules")
    expect(page.get_by_text("Serves Runner-up")).to_be_visible()


def test_rules_are_proved_refuted_added_and_removed_from_two_tabs(service, visit, made):
    alias = new_alias(service, made.champion)
    page = visit(service, f"/#/aliases/{alias}/rules", refusals=[409])
    other = second_tab(page)
    write_rule(page, "B", "always", "bad")
    write_rule(other, "A", "never", "bad")

    press(page, "Add the rule")
    expect(page.get_by_role("alert")).to_contain_text("was not added")
    expect(page.locator(".counterexample td")).to_contain_text(["grade", "B", "The tree's answer", "good"])
    assert_accessible(page)
    page.get_by_role("combobox", name="Value").select_option("C")
    expect(page.locator("[role=alert], .counterexample")).to_have_count(0)
    page.get_by_label("Name of the rule").fill("<b>C</b>")
    press(page, "Add the rule")
    expect(panel(page, "Rules").locator(".finding")).to_contain_text(
        ["Proved<b>C</b>When grade = C, status is always bad."]
    )
    press(other, "Add the rule")
    expect(panel(other, "Rules").locator(".finding")).to_have_count(2)

    press(page, "Remove the rule <b>C</b>")  # This tab has not seen the second rule.
    answer(page, "Remove the rule")
    expect(panel(page, "Rules").locator(".finding")).to_contain_text(["When grade = A, status is never bad."])
    assert len(state_of(service, alias)["rules"]) == 1


def test_bounds_and_directions_are_checked_without_being_added(service, visit):
    rows = [{"age": age, "price": 10.5 if age < 30 else 2.5} for age in range(20, 40)]
    alias = new_alias(service, grow(service, rows, target="price", features=["age"], algorithm="cart"))
    page = visit(service, f"/#/aliases/{alias}/rules")

    page.get_by_label("Claim").select_option("increasing")
    press(page, "Check it")
    expect(page.locator(".counterexample tr").last.get_by_role("link")).to_have_text(["10.5", "2.5"])

    page.get_by_label("Claim").select_option("at_most")
    press(page, "Add a condition")
    page.get_by_role("combobox", name="Test").select_option(">=")
    page.get_by_role("spinbutton", name="Value").fill("30")
    page.get_by_role("spinbutton", name="Bound").fill("3")
    page.keyboard.press("Enter")
    expect(page.locator(".finding")).to_contain_text("ProvedWhen age >= 30, price is at most 3")
    assert state_of(service, alias)["rules"] == []


def test_a_counterexample_says_why_its_answer_is_not_the_likeliest_class(service, visit):
    page = visit(service, f"/#/aliases/{new_alias(service, grow(service, cutoff=0.2, positive_class='bad'))}/rules")
    write_rule(page, "B", "never", "bad")

    press(page, "Check it")

    expect(page.locator(".counterexample")).to_contain_text(re.compile("good 75.0%.*decides by a cut-off of 0.2"))


def test_a_gate_is_set_and_another_persons_is_not_replaced_unasked(service, visit, made):
    alias = new_alias(service, made.champion)
    page = visit(service, f"/#/aliases/{alias}/gate")
    page.get_by_role("combobox", name="Table").select_option(made.later)
    page.get_by_label("Tolerance").fill("0.01")
    press(page, "Save the gate")
    expect(panel(page, "Gate").locator(".stat > strong")).to_have_text(["0.798", "0.01"])
    assert_accessible(page)

    put(service, alias, gate={"dataset": made.training, "metric": "accuracy"})
    press(page, "Save the gate")
    answer(page, "Cancel", "A gate on Accuracy")

    expect(panel(page, "Gate").locator(".stat > strong")).to_have_text(["82.0%", "0"])  # 38 + 30 + 14 of 100.
    expect(panel(page, "Gate")).to_contain_text("This is the training table.")
    press(page, "Remove the gate…")
    answer(page, "Remove the gate")
    expect(page.get_by_text("It has no gate yet.")).to_be_visible()


def test_a_recorded_decision_is_explained_by_the_tree_that_made_it(service, visit, made):
    alias, long_key = new_alias(service, made.champion), 2**60 + 1
    page = visit(service, f"/#/aliases/{alias}/decisions", refusals=[404])
    page.get_by_label("Key column").fill("id")
    press(page, "Start recording…")
    answer(page, "Record", "refuses any row without a value in id")
    expect(page.get_by_text("recorded by id and kept for 365 days")).to_be_visible()
    service.predict(alias, [{"id": long_key, "grade": "C", "note": "<img src=x>"}])
    service.predict(alias, [{"id": "<b>7", "grade": "A"}])
    put(service, alias, tree=made.reversed)
    held = Hold(page, "GET aliases/.*/decisions")

    for count, key in enumerate(("<b>7", str(long_key)), 1):
        look_up(page, key)
        held.wait(count)
    held.release(1, 0)

    decision = panel(page, f"The decision on {long_key}")
    expect(decision).to_contain_text("bad, with a probability of 70.0%")
    expect(decision.get_by_role("link", name="Champion")).to_be_visible()
    expect(decision.get_by_role("region", name="Prediction").get_by_role("heading")).to_have_text("bad")
    expect(decision.locator("details dd")).to_have_text([str(long_key), "C", "<img src=x>"])
    assert_accessible(page)

    service.client.delete(f"/aliases/{alias}")
    page.reload()
    expect(decision).to_contain_text("grade = C")
    look_up(page, "nobody")
    expect(page.get_by_text("No decision is recorded for nobody.")).to_be_visible()
    expect(decision).to_have_count(0)
    assert len(service.client.get(f"/aliases/{alias}/decisions").json()["items"]) == 2  # Explaining added none.


def test_drift_is_that_of_the_tree_that_it_serves_and_a_late_view_loses(service, visit):
    alias = new_alias(service, grow(service))
    service.predict(alias, [{"grade": "C"}] * 60)
    page = visit(service, f"/#/aliases/{alias}/gate")
    settle(page)
    held = Hold(page, f"GET aliases/{alias}$")
    for count, view in enumerate(("History", "Drift"), 1):
        open_view(page, view)
        held.wait(count)

    held.release(1, 0)

    expect(page.get_by_text("In 60 predicted rows")).to_be_visible()
    expect(page.get_by_role("heading", name="The rows have drifted")).to_be_visible()
    expect(page.locator(".tabs [aria-current]")).to_have_text("Drift")


def test_each_role_is_offered_what_it_may_do_and_the_report_downloads_with_a_key(start_service, visit):
    service = start_service(admin_key="an-admin-key-for-the-page")
    later, tree = service.store(LATER)["id"], grow(service, TRAINING)
    guards = {"rules": [C_IS_BAD], "gate": {"dataset": later, "tolerance": 0.1}, "record": {"key": "id"}}
    alias = new_alias(service, tree, **guards)
    page = visit(service, f"/#/aliases/{alias}", refusals=[401, 403, 404])
    expect(page.get_by_role("dialog")).to_be_visible()

    def use_key(role, view):
        wanted = {"name": f"{role}-key", "role": role, "aliases": [alias]}
        key = service.client.post("/keys", json=wanted).json()["key"]
        page.evaluate("key => sessionStorage.setItem('gainwood-key', key)", key)
        page.goto(f"{service.url}/#/aliases/{alias}/{view}")
        page.reload()

    use_key("predict", "history")
    expect(panel(page, "What it serves")).to_contain_text(re.compile(f"may only predict.*{tree}.*gradeid"))
    assert_accessible(page)

    use_key("train", "rules")
    expect(page.locator(".finding")).to_contain_text("Proved")
    expect(page.get_by_role("button", name="Remove")).to_have_count(0)
    open_view(page, "Gate")
    expect(page.get_by_label("Metric")).to_be_disabled()
    page.get_by_label("Tolerance").fill("0.05")
    press(page, "Save the gate")
    expect(panel(page, "Gate").locator(".stat > strong").last).to_have_text("0.05")
    open_view(page, "History")
    expect(page.locator(".history td:nth-child(2)")).to_have_text(["train-key", "admin_key"])
    page.goto(f"{service.url}/#/trees/{alias}/evaluate?dataset={later}&by=region")
    with page.expect_download() as download:
        press(page, "Download the report")
    assert {"north", "south", "0.798"} <= set(re.findall(r"[\w.]+", download.value.path().read_text()))

    use_key("admin", "decisions")
    press(page, "Stop recording…")
    answer(page, "Stop recording")
    expect(page.get_by_text("Decisions are not recorded.")).to_be_visible()
