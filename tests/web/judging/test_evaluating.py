"""Evaluate: its figures, its cut-off, its files and its late replies."""

import io
import re

import openpyxl
from playwright.sync_api import expect

from tests.support import forests
from tests.web.driving import Hold, assert_accessible, open_view, press, settle
from tests.web.judging.risks import LATER, TRAINING, choose_file, grow, panel

AUC_ON_LATER = "0.798"  # Of 14 × 36 pairs, 8 × 35 + 4 × 26 + 2 × 9 are in order, with ties counting half.


def test_charts_and_subgroups_are_told_in_words_too_and_survive_back_and_reload(service, visit, made):
    page = visit(service, f"/#/trees/{made.champion}/evaluate")
    expect(page.get_by_text("This is the training table.")).to_be_visible()
    page.get_by_label("A stored table").select_option(made.later)
    expect(page.get_by_role("img", name="ROC curve")).to_have_accessible_name(re.compile(AUC_ON_LATER))
    expect(page.get_by_text("This is the training table.")).to_have_count(0)
    expect(page.get_by_role("img", name="Lift chart")).to_have_accessible_name(re.compile("20.0% .* lift of 2.857"))
    calibration = panel(page, "Calibration")
    calibration.get_by_text("The figures").click()
    expect(calibration.locator("td:nth-child(2)")).to_have_text(["5.0%", "25.0%", "70.0%"])
    expect(calibration.locator("td:nth-child(3)")).to_contain_text(["10.0%", "20.0%", "80.0%"])
    page.get_by_label("Subgroups by").select_option("region")
    subgroups = panel(page, "Subgroups by region").locator("td:nth-child(-n + 2)")
    expect(subgroups).to_have_text(["All rows", "50", "north", "25", "south", "25"])
    assert_accessible(page)

    page.get_by_role("link", name="later", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("later")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(subgroups).to_have_count(6)
        expect(panel(page, "Scores")).to_contain_text(AUC_ON_LATER)


def test_the_slider_shows_who_would_be_flagged_and_the_saved_tree_flags_them(service, visit, made):
    page = visit(service, f"/#/trees/{made.champion}/evaluate?dataset={made.later}")
    cutoff = panel(page, "Cut-off")
    expect(cutoff.locator(".stat > strong")).to_have_text(["20.0%", "80.0%", "57.1%"])
    expect(cutoff.locator("td:first-child")).to_have_text(["grade = C"])

    page.get_by_role("slider").press("ArrowLeft")

    expect(cutoff.locator(".stat > strong")).to_have_text(["60.0%", "40.0%", "85.7%"])
    expect(cutoff).to_contain_text("flag 30 of 50 rows: 12 rightly and 18 wrongly. It would miss 2 ")
    expect(cutoff.locator("td:first-child")).to_have_text(["grade = B", "grade = C"])
    expect(page).to_have_url(re.compile("cutoff=0.25"))
    page.reload()
    press(page, "Save as a new tree")
    expect(page).not_to_have_url(re.compile(made.champion))
    saved = service.tree(re.search(r"tr_\w+", page.url)[0])
    assert (saved["parent"], saved["cutoff"]) == (made.champion, 0.25)
    assert service.predict(saved["id"], LATER)["predictions"].count("bad") == 30


def test_a_fixed_leaf_is_flagged_at_any_cutoff(service, visit, made):
    nodes = service.client.get(f"/trees/{made.champion}/explain").json()["nodes"]
    (best,) = (node["id"] for node in nodes if node["condition"] == "grade = A")
    fixed = service.client.post(f"/trees/{made.champion}/edit", json={"node": best, "prediction": "bad"}).json()["id"]
    page = visit(service, f"/#/trees/{fixed}/evaluate?dataset={made.later}")

    page.get_by_role("spinbutton", name="Cut-off").fill("0.9")

    expect(panel(page, "Cut-off")).to_contain_text("flag 20 of 50 rows: 2 rightly")
    expect(panel(page, "Cut-off").locator("td:first-child")).to_have_text(["grade = A"])


def test_the_answer_column_the_weight_and_absent_columns_are_set_where_an_error_names_them(service, visit, made):
    page = visit(service, f"/#/trees/{made.champion}/evaluate?dataset=none", refusals=[422], height=400)
    choose_file(page, "<b>odd.csv", [{"<i>outcome": row["status"], "copies": 3} for row in LATER])

    expect(page.get_by_role("alert")).to_contain_text("lacks the column “grade”")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    press(page.get_by_role("alert"), "Treat absent columns as missing")
    page.keyboard.press("Space")
    expect(page.get_by_role("alert")).to_contain_text("no column “status”")
    page.get_by_label("Answer column").select_option("<i>outcome")
    page.get_by_role("combobox", name="Weight").select_option("copies")

    expect(panel(page, "Scores")).to_contain_text(
        "On 50 rows of <b>odd.csv. Weighted by copies, under which they count as 150."
    )
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("main b:not(:empty), main i:not(:empty)")).to_have_count(0)
    page.reload()
    expect(panel(page, "Scores")).to_contain_text("Weighted by copies")


def test_a_files_sheet_and_decimal_mark_can_be_set(service, visit, made):
    book = openpyxl.Workbook()
    for sheet, rows in (
        (book.active, [("note", "by"), ("draft", "me")]),
        (book.create_sheet("rows"), [("grade", "amount"), ("A", 3.5)]),
    ):
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    page = visit(service, f"/#/trees/{made.amounts}/evaluate", refusals=[422])

    choose_file(page, "book.xlsx", file.getvalue())
    expect(page.get_by_role("alert")).to_be_visible()
    if not page.get_by_label("Sheet").is_visible():
        page.get_by_text("How to read book.xlsx").click()
    page.get_by_label("Sheet").fill("rows")
    press(page, "Read again")
    expect(panel(page, "Scores").locator(".stat > strong").first).to_have_text("2")  # 3.5 − 1.5.

    choose_file(page, "marks.csv", b"grade;amount\nA;2,500\nC;5,500\n")
    settle(page)
    if not page.get_by_label("Decimal mark").is_visible():
        page.get_by_text("How to read marks.csv").click()
    page.get_by_label("Decimal mark").select_option(",")
    press(page, "Read again")
    expect(panel(page, "Scores").locator(".stat > strong").first).to_have_text("1")
    expect(page.get_by_role("img", name="Calibration chart")).to_have_accessible_name(
        re.compile("3 was predicted and 4")
    )
    assert_accessible(page)


def test_the_training_rows_are_recognised_in_another_file(service, visit, made):
    page = visit(service, f"/#/trees/{made.champion}/evaluate?dataset=none")

    choose_file(page, "shuffled.csv", TRAINING[::-1])

    expect(page.get_by_text("These look like the training rows")).to_be_visible()


def test_a_late_reply_never_replaces_a_newer_one(service, visit, made):
    page = visit(service, f"/#/trees/{made.champion}/evaluate?dataset=none")
    settle(page)
    scores, uploads = Hold(page, "POST trees/.*/evaluate"), Hold(page, "POST datasets")
    page.get_by_label("A stored table").select_option(made.training)
    scores.wait(1)
    choose_file(page, "slow.csv", LATER[:30])
    uploads.wait(1)
    page.get_by_label("A stored table").select_option(made.later)

    scores.release(1, 0)
    uploads.release(0)

    expect(panel(page, "Scores")).to_contain_text("On 50 rows of later.")
    expect(page.get_by_label("A stored table")).to_have_value(made.later)
    assert made.later in page.url


def test_a_cutoff_that_is_saved_late_does_not_take_the_user_away(service, visit, made):
    page = visit(service, f"/#/trees/{made.champion}/evaluate?dataset={made.later}&cutoff=0.2")
    held = Hold(page, "POST trees/.*/edit")
    press(page, "Save as a new tree")
    open_view(page, "Importance")

    held.release(0)

    assert page.url.endswith(f"{made.champion}/importance")
    open_view(page, "Evaluate")
    expect(page.get_by_role("link", name="a new tree")).to_be_visible()


def test_many_classes_and_forests_are_scored(service, visit):
    dataset = service.store(forests.ROWS)["id"]
    grades = grow(service, None, dataset=dataset, target="grade", features=forests.FEATURES, algorithm="c4.5")
    forest = grow(
        service, None, dataset=dataset, target="loan", features=forests.FEATURES, algorithm="forest", tree_count=3
    )

    page = visit(service, f"/#/trees/{grades}/evaluate?by=job")
    expect(panel(page, "By class").locator("td:first-child")).to_have_text(["a", "b", "c"])
    expect(panel(page, "Subgroups by job").locator("td:first-child").last).to_have_text("missing")
    expect(page.get_by_role("img", name="Calibration chart")).to_be_visible()
    expect(page.get_by_role("slider")).to_have_count(0)

    page.goto(f"{service.url}/#/trees/{forest}/evaluate?cutoff=0")
    expect(panel(page, "Cut-off")).to_contain_text("flag 200 of 200 rows")
    expect(page.get_by_role("img", name="ROC curve")).to_be_visible()


def test_a_view_that_failed_is_loaded_anew_when_the_user_comes_back(service, visit, made):
    page = visit(service, f"/#/trees/{made.champion}/importance", refusals=[503])
    page.route("**/evaluate", lambda route: route.fulfill(status=503), times=1)
    open_view(page, "Evaluate")
    expect(page.get_by_role("alert")).to_contain_text("503")
    open_view(page, "Importance")
    expect(page.get_by_role("heading", name="Importance")).to_be_visible()

    open_view(page, "Evaluate")

    expect(panel(page, "Scores")).to_contain_text("On 100 rows")
