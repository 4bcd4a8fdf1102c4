"""From a file to an explained prediction, on the page and on /docs."""

import json
import re

from playwright.sync_api import expect

from tests.support import forests
from tests.support.shared import EXAMPLES
from tests.web.driving import assert_accessible, choose_file, press


def test_from_a_file_to_an_explained_prediction(service, visit):
    page = visit(service, refusals=[404])  # The alias is new.
    page.get_by_label("Choose a file").set_input_files(EXAMPLES / "loan.csv")
    expect(page.get_by_text("15 rows × 5 columns · CSV · UTF-8")).to_be_visible()
    page.get_by_label("Algorithm").select_option("id3")
    page.get_by_label("Alias").fill("web-loans")
    press(page, "Grow the tree")

    expect(page.get_by_role("treeitem")).to_have_count(5)
    assert page.url.endswith(f"/#/trees/{service.tree('web-loans')['id']}")
    gains = page.locator(".candidates td:nth-child(2)")
    expect(gains).to_have_text(["0.420", "0.363", "0.324", "0.083"])  # The textbook's.
    expect(page.locator(".formula").nth(0)).to_have_text("H = − 6/15 log₂ 6/15 − 9/15 log₂ 9/15 = 0.971 bits")
    expect(page.locator(".formula").nth(1)).to_have_text("H′ = 9/15 × 0.918 + 6/15 × 0.000 = 0.551 bits")
    page.get_by_role("button", name="年龄").click()
    expect(page.locator(".formula").nth(2)).to_have_text("g = 0.971 − 0.888 = 0.083 bits")

    page.get_by_role("tab", name="Predict a row").click()
    page.get_by_role("combobox", name="有自己的房子").fill("否")
    page.get_by_role("combobox", name="有工作").fill("否")

    # P(否) is 6/15 knowing nothing, 2/3 with no house, 9/15 with no job and 1 with neither.
    # So the house gives (4/15 + 6/15) / 2 and the job (3/15 + 5/15) / 2.
    expect(page.locator(".waterfall .amount")).to_have_text(["40.0%", "+33.3", "+26.7", "100%"])
    expect(page.get_by_role("region", name="Prediction").get_by_role("heading")).to_have_text("否")
    expect(page.locator(".card.lit .column")).to_have_text(["类别", "有自己的房子", "有工作"])
    page.locator(".counterfactual", has_text="有自己的房子").get_by_role("button").click()
    expect(page.get_by_role("region", name="Prediction").get_by_role("heading")).to_have_text("是")
    expect(page.locator(".card.lit .test")).to_have_text(["All rows", "= 是"])


def test_the_weighted_example_grows_with_its_weights_and_shows_what_auto_tried(service, visit):
    page = visit(service)
    page.get_by_role("button", name="Who buys a computer").click()
    press(page, "Grow the tree")

    expect(page.get_by_role("treeitem").first).to_have_accessible_name(
        "All rows: 買, P(不買) = 37.4%, 1,024 rows, entropy 0.95"
    )
    page.get_by_role("link", name="Pruning").click()
    expect(page.locator("tr.chosen")).to_have_count(1)
    expect(page.locator(".curve polyline")).to_have_count(2)


def test_users_text_stays_text(service, visit):
    column, value, target = "<b>R&D</b> `x`", "<img src=x onerror=alert(1)>", "__proto__"
    page = visit(service)
    choose_file(page, "<i>.csv", f"{column},{target},notes\n{value},<script>,\nplain,</p>,call back\n".encode())
    expect(page.get_by_role("heading", level=1)).to_have_text("<i>.csv")
    expect(page.get_by_label("Target")).to_have_value(target)  # And not the notes, which come last.
    page.get_by_label("Algorithm").select_option("id3")
    press(page, "Grow the tree")
    page.get_by_role("tab", name="Predict a row").click()
    page.get_by_role("combobox", name=column).fill(value)

    expect(page.get_by_role("region", name="Prediction").get_by_role("heading")).to_have_text("<script>")
    expect(page.locator(".card.lit .column")).to_have_text([target, column])
    expect(page.locator(".card.lit .test").last).to_contain_text(value)
    expect(page.locator("main :is(img, script, b)")).to_have_count(0)


def test_try_it_out_trains_and_predicts(service, visit):
    page = visit(service, "/docs", width=1280, height=800)

    def try_out(operation_id):
        operation = page.locator(f".opblock[id$='-{operation_id}']")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        execute = operation.get_by_role("button", name="Execute")
        operation.evaluate("operation => operation.scrollIntoView()")
        expect(execute).to_be_in_viewport()
        expect(operation.locator("textarea")).to_be_in_viewport()
        execute.click()
        reply = operation.locator(".live-responses-table .response")
        expect(reply.locator(".response-col_status")).to_have_text(re.compile("20[012]"))
        return json.loads(reply.locator(".highlight-code code").inner_text())

    tree = service.tree(try_out("train_tree")["id"], wait=60)
    answer = try_out("predict")

    assert (answer["tree"], answer["predictions"]) == (tree["id"], ["yes"])  # The applicant has a job.
    assert_accessible(page)


def test_a_forest_shows_its_scores_its_members_and_its_own_answer(service, visit):
    forest = service.train(forests.ROWS, target="loan", features=forests.FEATURES, algorithm="forest", tree_count=4)
    service.predict(forest["id"], forests.NEW_ROWS)
    root = service.client.get(f"/trees/{forest['id']}/explain", params={"member": 3}).json()["nodes"][0]
    page = visit(service)
    page.locator(f"a[href$='{forest['id']}']").click()
    expect(page.get_by_text("out-of-bag accuracy")).to_have_count(1)

    page.get_by_label("Member").fill("3")
    page.get_by_label("Member").press("Enter")
    share = root["class_counts"][1] / root["count"]
    expect(page.get_by_role("treeitem").first).to_have_accessible_name(
        re.compile(f"= {share:.1%}, {root['count']} rows")
    )
    page.get_by_role("tab", name="Predict a row").click()
    page.get_by_label("income", exact=True).fill("90")
    expect(page.get_by_text("The mean of 4 trees.")).to_be_visible()
    expect(page.locator(".card.lit").first).to_be_visible()

    expect(page.get_by_role("link", name="Pruning")).to_have_count(0)
    for view, text in {
        "Importance": "income",
        "Drift": "In 32 predicted rows",
        "Export": "Download",
        "Details": "Out of bag",
    }.items():
        page.get_by_role("link", name=view).click()
        expect(page.locator(".page").get_by_text(text).first).to_be_visible()
