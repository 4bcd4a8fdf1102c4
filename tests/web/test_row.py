"""The panel "Predict a row"."""

import pytest
from playwright.sync_api import expect

from tests.web.driving import Hold, assert_accessible, press, settle


@pytest.fixture(scope="module")
def purposes(service):
    rows = [{"purpose": "business", "y": "no"}] * 3 + [{"purpose": "car", "y": "yes"}] * 5
    return service.train(rows, target="y", algorithm="id3")["id"]


def answer(page):
    return page.get_by_role("region", name="Prediction").get_by_role("heading")


def test_a_category_that_training_never_saw_is_taken_as_typed(service, visit, purposes):
    page = visit(service, f"/#/trees/{purposes}/tree?panel=row")

    page.get_by_role("combobox", name="purpose").press_sequentially("boat")

    expect(page.get_by_text("Training never saw “boat” in purpose.")).to_be_visible()
    expect(answer(page)).to_have_text("yes")  # The root's own answer, and not that of "business".
    assert_accessible(page)


def test_the_old_answer_fades_at_the_first_key_and_a_late_one_never_wins(service, visit, purposes):
    page = visit(service, f"/#/trees/{purposes}/tree?panel=row")
    purpose = page.get_by_role("combobox", name="purpose")
    purpose.fill("car")
    expect(answer(page)).to_have_text("yes")
    held = Hold(page, "POST .*/explain")

    purpose.fill("boat")
    expect(page.locator(".outcome")).to_have_css("opacity", "0.4")
    held.wait(1)
    purpose.fill("business")
    held.release(1, 0)

    expect(answer(page)).to_have_text("no")
    expect(page.locator(".card.lit .test")).to_have_text(["All rows", "= business"])
    purpose.fill("car")
    held.wait(3)
    press(page, "Clear")
    held.end()
    settle(page)
    expect(page.locator(".outcome, .card.lit")).to_have_count(0)


def test_twenty_fields_are_all_in_sight_and_a_bad_value_is_named_beside_its_field(service, visit):
    names = [f"x{number}" for number in range(20)]
    rows = [{name: int(name == one) for name in names} | {"y": one} for one in [*names, "none"]]
    tree = service.train(rows, target="y", algorithm="cart", pruning="none")["id"]
    page = visit(service, f"/#/trees/{tree}/tree?panel=row", width=1280, height=800, refusals=[422])
    fields, last = page.locator(".row-form input"), page.get_by_label("x19", exact=True)

    expect(fields).to_have_count(20)
    for field in fields.all():
        expect(field).to_be_in_viewport(ratio=1)
    last.fill("damp")
    expect(last).to_have_accessible_description("Cannot read “damp”. Type a plain number.")
    last.fill("1")

    expect(page.locator(".glance")).to_have_text("x19")
    expect(page.locator(".glance")).to_be_in_viewport()
    expect(last).to_have_accessible_description("")
