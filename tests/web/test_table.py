"""A table's page: its types, its reading and the training form."""

import io
import re
import subprocess
import sys

import openpyxl
from playwright.sync_api import expect

from tests.support.service import eventually
from tests.support.shared import EXAMPLES
from tests.support.sources import loans, offer
from tests.web.driving import Hold, assert_accessible, choose_file, drop_files, press, second_tab, settle

CODES = b"day,shop,code,w,y\n2024-01-05,1,10,1,a\n2024-02-07,2,20,2,b\n2024-03-09,1,30,3,a\n2024-04-11,2,40,4,b\n"


def open_table(service, visit, name, content=CODES, **options):
    page = visit(service, **options)
    choose_file(page, name, content)
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    return page


def grown(service, page):
    page.wait_for_url(re.compile("#/trees/"))
    return service.tree(re.search(r"tr_\w+", page.url)[0], wait=60)


def types_of(tree):
    return {column["name"]: column["type"] for column in tree["columns"]}


def stored(service, name):
    return service.client.get("/datasets", params={"search": name}).json()["items"]


def unfold(page, title):
    page.locator("summary", has_text=title).click()


def test_changes_of_type_add_up_and_growing_waits_for_them(service, visit):
    page = open_table(service, visit, "racing.csv")
    page.get_by_label("Algorithm").select_option("id3")
    readings = Hold(page, "POST datasets")

    page.get_by_label("Type of shop").select_option("category")
    page.get_by_label("Type of code").select_option("category")
    press(page, "Grow the tree")
    readings.release(0)
    expect(page.get_by_label("Type of code")).to_have_value("categorical")
    readings.release(1)

    tree = grown(service, page)
    assert types_of(tree) == {"day": "datetime", "shop": "categorical", "code": "categorical", "w": "numeric"}
    eventually(lambda: [each["id"] for each in stored(service, "racing.csv")] == [tree["dataset"]])


def test_a_refused_type_stops_the_training_and_undoes_no_other_change(service, visit):
    page = open_table(service, visit, "refused.csv", refusals=[422])
    readings = Hold(page, "POST datasets")
    page.get_by_label("Type of y").select_option("number")
    page.get_by_label("Type of code").select_option("category")
    press(page, "Grow the tree")
    readings.end()

    expect(page.get_by_role("alert")).to_contain_text(["No tree was grown", "Column 'y' is listed in Numeric columns"])
    expect(page.get_by_label("Type of y")).to_have_value("categorical")
    expect(page.get_by_role("row").filter(has_text="code").locator(".chip.plain")).to_have_count(4)
    assert_accessible(page)

    page.get_by_label("Type of shop").select_option("category")
    expect(page.get_by_text("Column 'y' is listed")).to_have_count(0)


def test_a_reload_keeps_the_choices_and_the_file(service, visit):
    page = open_table(service, visit, "reloaded.csv")
    page.get_by_label("Use shop").uncheck()
    page.get_by_label("Row weights").select_option("w")
    page.get_by_label("Algorithm").select_option("id3")
    page.get_by_label("Type of day").select_option("category")
    expect(page.get_by_text("2024-01-05 to")).to_have_count(0)

    page.reload()
    expect(page.get_by_label("Use shop")).not_to_be_checked()
    expect(page.get_by_label("Type of day")).to_have_value("categorical")
    page.get_by_label("Type of day").select_option("date")
    press(page, "Grow the tree")

    tree = grown(service, page)
    assert types_of(tree) == {"day": "datetime", "code": "numeric"}
    assert (tree["algorithm"], tree["parameters"]["weight"], tree["origin"]["name"]) == ("id3", "w", "reloaded.csv")


def test_a_trees_table_opens_with_the_choices_that_grew_it(service, visit):
    page = open_table(service, visit, "again.csv")
    page.get_by_label("Use shop").uncheck()
    page.get_by_label("Algorithm").select_option("id3")
    press(page, "Grow the tree")

    page.get_by_role("link", name="from again.csv").click()

    expect(page.get_by_label("Use shop")).not_to_be_checked()
    expect(page.get_by_label("Algorithm")).to_have_value("id3")


def test_a_phone_shows_each_columns_values_without_scrolling_sideways(service, visit):
    page = open_table(service, visit, "narrow.csv", width=390, height=1400)

    expect(page.get_by_text("2024-01-05 to 2024-04-11")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Type of day")).to_be_in_viewport(ratio=1)


def test_a_change_of_type_keeps_the_scroll_position_and_the_focus(service, visit):
    wide = "\n".join(",".join(f"{start}{at}" for at in range(60)) for start in ("c", "1", "2")).encode()
    page = open_table(service, visit, "wide.csv", wide)
    choice = page.get_by_label("Type of c50")
    choice.focus()
    place, address = choice.bounding_box(), page.url

    choice.select_option("category")
    page.wait_for_url(lambda url: url != address)
    settle(page)

    expect(choice).to_be_focused()
    assert page.evaluate("scrollY") > 1000
    assert abs(choice.bounding_box()["y"] - place["y"]) < 12


def test_a_tab_whose_table_was_read_again_in_another_grows_nothing_and_follows(service, visit):
    page = open_table(service, visit, "shared.csv", refusals=[404])
    page.reload()
    other = second_tab(page)
    with other.expect_response(lambda reply: reply.request.method == "DELETE"):
        other.get_by_label("Type of code").select_option("category")

    press(page, "Grow the tree")
    expect(page.get_by_role("alert")).to_contain_text("read again in another tab")
    page.reload()
    expect(page.get_by_label("Type of code")).to_have_value("categorical")


def test_a_reading_that_somebody_has_trained_on_stays(service, visit):
    page = open_table(service, visit, "trained.csv")
    tree = service.train(dataset=re.search(r"ds_\w+", page.url)[0], target="y", algorithm="id3")
    with page.expect_response(lambda reply: "/trees?" in reply.url):
        page.get_by_label("Type of code").select_option("category")
    with page.expect_response(lambda reply: reply.request.method == "DELETE"):
        page.get_by_label("Type of shop").select_option("category")

    assert [each["id"] for each in stored(service, "trained.csv")][1:] == [tree["dataset"]]


def test_a_table_stored_elsewhere_takes_its_file_again_and_a_new_name(service, visit):
    dataset = service.store(CODES, name="From a script")
    page = visit(service, f"/#/datasets/{dataset['id']}?ignore=shop")
    press(page, "Rename")
    page.get_by_role("dialog").get_by_label("Tags").fill("shops, 2024")
    assert_accessible(page)
    press(page, "Save")
    expect(page.get_by_role("link", name="shops")).to_be_visible()

    choose_file(page, "codes.csv", CODES, label="Choose the file again")

    expect(page.get_by_label("Type of code")).to_be_visible()
    expect(page.get_by_label("Use shop")).not_to_be_checked()
    assert [each["tags"] for each in stored(service, "From a script")] == [["shops", "2024"]] * 2


def test_a_problem_with_a_file_leads_to_the_control_that_settles_it(service, visit):
    page = visit(service, refusals=[422], height=500)
    drop_files(page, {"days.csv": "day;y\n01/02/2024;a\n03/04/2024;b\n"})

    expect(page.get_by_role("alert")).to_be_in_viewport()
    press(page.get_by_role("alert"), "Date format")
    assert_accessible(page)
    page.keyboard.type("%d/%m/%Y\n")
    expect(page.get_by_text("2024-02-01 to 2024-04-03")).to_be_visible()

    drop_files(page, {"marks.csv": "size;y\n1.500;a\n2,500;b\n"})
    press(page.get_by_role("alert"), "Decimal mark")
    page.locator(":focus").select_option(",")
    press(page, "Read again")
    expect(page.get_by_text("2.5 to 1500")).to_be_visible()


def test_a_workbook_asks_for_its_sheet(service, visit):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for sheet, n_rows in ((workbook.active, 3), (workbook.create_sheet("Later"), 4)):
        for row in [["x", "y"], *([at, "a"] for at in range(n_rows))]:
            sheet.append(row)
    workbook.save(file)
    page = visit(service, refusals=[422])
    choose_file(page, "book.xlsx", file.getvalue())

    press(page.locator(".notice"), "Sheet")
    page.keyboard.type("Later\n")

    expect(page.get_by_text("4 rows × 2 columns · XLSX · sheet “Later”")).to_be_visible()


def test_a_quantity_becomes_classes_only_if_the_user_agrees(service, visit):
    prices = "size,price\n" + "".join(f"{at},{at * 1.25}\n" for at in range(200))
    page = open_table(service, visit, "prices.csv", prices.encode())
    trainings = Hold(page, "POST trees")
    page.get_by_label("Algorithm").select_option("c4.5")
    press(page, "Grow the tree")
    press(page.get_by_role("alertdialog", name="Make 200 classes?"), "Cancel")
    settle(page)
    assert trainings.count == 0

    trainings.end()
    press(page, "Grow the tree")
    press(page, "Make 200 classes")
    assert len(grown(service, page)["classes"]) == 200


def test_training_asks_before_it_takes_an_alias_that_was_made_meanwhile(service, visit):
    page = open_table(service, visit, "claims.csv", refusals=[404, 412])
    page.get_by_label("Algorithm").select_option("id3")
    page.get_by_label("Alias").fill("web-claimed")
    lookups = Hold(page, "GET aliases/web-claimed")
    page.get_by_role("button", name="Grow the tree").dblclick()
    lookups.wait()
    theirs = service.train(CODES, target="y", algorithm="id3", alias="web-claimed", name="Their tree")
    lookups.end()

    expect(page.get_by_role("alertdialog")).to_contain_text(
        f"Their tree (ID3, 2 leaves, from a table of 4 rows, {theirs['id'][-6:]})"
    )
    assert service.tree("web-claimed")["id"] == theirs["id"]
    press(page, "Move the alias")
    assert grown(service, page)["id"] == service.tree("web-claimed")["id"]
    assert len(service.client.get("/trees", params={"search": "claims.csv"}).json()["items"]) == 1


def test_the_risk_example_fills_the_form_and_every_choice_reaches_the_tree(service, visit):
    page = visit(service, refusals=[422], width=1280, height=800)
    page.get_by_role("button", name="made-up loans").click()
    expect(page.get_by_role("button", name="Grow the tree")).to_be_in_viewport(ratio=1)
    page.get_by_label("Name", exact=True).fill("Credit, second try")
    for title in ("Costs of mistakes", "Monotonic directions", "More options"):
        unfold(page, title)
    page.get_by_label("good predicted as bad").fill("2")
    page.get_by_label("Directions").select_option("income")
    page.get_by_label("Direction of income").select_option("only falls")
    page.get_by_label("Direction of late_payments").select_option("is free")
    page.get_by_label("Tags").fill("risk, web")
    page.get_by_label("Algorithm").select_option("forest")
    page.get_by_label("Trees in the forest").fill("3")
    expect(page.get_by_text("A forest leaves app_date out")).to_be_visible()
    assert_accessible(page)

    unfold(page, "Cross-validation")
    page.get_by_label("Algorithm").select_option("cart")
    expect(page.get_by_text("A forest leaves app_date out")).to_have_count(0)
    page.get_by_label("Choose by").select_option("log loss")
    page.get_by_label("Algorithm").select_option("forest")
    press(page, "Grow the tree")
    press(page.get_by_role("alert"), "Choose by")  # A forest has no use for it.
    page.locator(":focus").select_option("default")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.reload()
    press(page, "Grow the tree")

    tree = grown(service, page)
    assert (tree["name"], tree["tags"], tree["tree_count"]) == ("Credit, second try", ["risk", "web"], 3)
    assert (
        tree["parameters"].items()
        >= {
            "positive_class": "bad",
            "group": "customer_no",
            "ignore": ["application_id", "sex", "app_date"],
            "costs": {"bad": {"good": 5}, "good": {"bad": 2}},
            "monotonic": {"debt_ratio": "increasing", "bureau_score": "decreasing", "income": "decreasing"},
        }.items()
    )


def test_the_risk_example_is_what_its_script_writes(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "applications.py", "--small"], cwd=tmp_path, check=True)

    assert (tmp_path / "made_up_credit.csv").read_text() == (EXAMPLES / "made_up_credit.csv").read_text()


def test_a_source_is_registered_retyped_and_grown(service, visit):
    name, _ = offer(service, loans(200), [50])
    page = visit(service)
    unfold(page, "A table too large to send")
    page.get_by_label("Source").fill(name)
    press(page, "Register")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)

    page.get_by_label("Type of age").select_option("category")
    page.get_by_label("Algorithm").select_option("cart")
    press(page, "Grow the tree")

    tree = grown(service, page)
    assert (tree["origin"]["name"], tree["origin"]["row_count"], types_of(tree)["age"]) == (name, 200, "categorical")


def test_a_trees_warnings_name_the_forms_controls_and_survey_weights_can_be_declared(service, visit):
    lines = "".join(f"{x % 10},{1000 + x % 7},{'ab'[x % 10 > 4]}\n" for x in range(200))
    page = open_table(service, visit, "survey.csv", f"x,`costs` task=w,y\n{lines}".encode())
    expect(page.get_by_label("Kind of weights")).to_be_hidden()
    page.get_by_label("Row weights").select_option("`costs` task=w")
    page.get_by_label("Algorithm").select_option("cart")
    press(page, "Grow the tree")
    warning = page.locator("details.warnings .notice p").filter(has_text="survey weights")
    expect(warning).to_contain_text("The weights in '`costs` task=w' look like")
    expect(warning).to_contain_text("Choose “Kind of weights: sampling” if they are.")

    page.go_back()
    page.get_by_label("Kind of weights").select_option("sampling")
    press(page, "Grow the tree")

    tree = grown(service, page)
    assert tree["parameters"]["weight_kind"] == "sampling"
    assert "survey_weights" not in [each["code"] for each in tree["warnings"]]


def test_no_warning_above_a_tree_is_spelt_as_for_the_api(service, visit):
    # The class "a" is rare everywhere, and occurs only where x is low and z is 0.
    rows = [
        {"customer_id": f"C{at:04}", "x": at % 10, "z": at % 3, "y": "ba"[at % 10 < 5 and at % 6 == 0]}
        for at in range(900)
    ]
    tree = service.train(rows, target="y", positive_class="a", monotonic={"x": "increasing"})
    assert {"id_column", "against_monotonic", "class_never_predicted"} <= {each["code"] for each in tree["warnings"]}

    warnings = visit(service, f"/#/trees/{tree['id']}").locator("details.warnings")

    expect(warnings).to_contain_text("Check the direction, and “Positive class”.")
    expect(warnings).to_contain_text("set “Costs of mistakes” to “balanced”.")
    expect(warnings.locator("code")).to_have_count(0)
