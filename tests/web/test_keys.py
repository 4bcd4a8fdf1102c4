"""The page of a service that has keys and runs on Postgres."""

import pytest
from playwright.sync_api import expect

from tests.support.service import Service, noise
from tests.support.shared import EXAMPLES
from tests.web.driving import assert_accessible, press
from tests.web.firefox import ENTER, firefox

KEY = "a-key-for-the-web-page"


@pytest.fixture(scope="module")
def keyed(tmp_path_factory, postgres):
    """It starts without a worker."""
    settings = {"database_url": postgres.new_database(), "admin_key": KEY, "max_nodes": 50, "worker": False}
    service = Service(tmp_path_factory.mktemp("keyed"), **settings).start()
    yield service
    service.stop()


def new_key(service, name, role):
    return service.client.post("/keys", json={"name": name, "role": role}).json()["key"]


def enter_key(page, key):
    page.get_by_label("Admin key").fill(key)
    press(page, "Use this key")


def restart_with_a_worker(service):
    if not service.settings["worker"]:
        service.stop()
        service.settings["worker"] = True
        service.start()


def test_progress_outlasts_a_restart_and_the_list_follows_the_training(keyed, visit):
    failing = keyed.send("/trees", noise(500), target="y", algorithm="id3", wait=0).json()
    keyed.send("/trees", EXAMPLES / "loan.csv", target="类别", algorithm="id3", name="Waiting", wait=0)
    refusals = [401, 503, "net::ERR_"]
    page, first_page = (visit(keyed, at, refusals=refusals) for at in (f"/#/trees/{failing['id']}", "/"))
    enter_key(page, KEY)
    enter_key(first_page, KEY)
    row = first_page.get_by_role("row").filter(has_text="Waiting")
    expect(page.get_by_role("status")).to_have_text("Waiting for a worker")
    expect(row).to_contain_text("queued")
    assert_accessible(page)

    keyed.stop()
    expect(page.get_by_role("status")).to_contain_text("The service does not answer")
    restart_with_a_worker(keyed)

    expect(page.get_by_role("alert")).to_contain_text("Limit it with “Max depth” or “Min leaf count”")
    expect(row).to_contain_text("100% accuracy")  # ID3 fits the textbook's table whole.


def test_only_a_key_that_works_replaces_the_one_in_use(keyed, visit):
    page = visit(keyed, refusals=[401, 403])
    dialog, trees = page.get_by_role("dialog"), page.get_by_role("heading", name="Trees", exact=True)
    expect(page.locator("main").get_by_role("alert")).to_contain_text("This service needs a key. Press Key")
    enter_key(page, KEY)
    expect(trees).to_be_visible()

    press(page, "Key")
    enter_key(page, "")
    enter_key(page, "a-wrong-key")
    expect(dialog.get_by_role("alert")).to_have_text("The service does not know this key.")
    assert_accessible(page)
    page.get_by_label("Admin key").fill(new_key(keyed, "website", "predict"))
    expect(dialog.get_by_role("alert")).to_have_count(0)
    press(page, "Use this key")
    expect(dialog.get_by_role("alert")).to_contain_text("may not work with trees")
    press(page, "Cancel")
    page.reload()
    expect(trees).to_be_visible()

    press(page, "Key")
    press(page, "Forget the key")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("This service needs a key")


def test_from_a_key_to_a_served_tree_in_firefox(keyed, tmp_path):
    restart_with_a_worker(keyed)
    with firefox(tmp_path) as tab:
        tab.open(keyed.url)
        tab.type("dialog input", new_key(keyed, "analyst", "train") + ENTER)
        tab.find("h2", "Trees")
        tab.choose_file(".dropzone input", EXAMPLES / "loan.csv")
        tab.type("[name=algorithm]", "ID3")
        tab.reload()
        tab.find("[aria-label='Type of 年龄']")  # The browser has kept the file.
        tab.click("button", "Grow the tree")

        tab.click("[role=treeitem][aria-level='2']", "= 否")
        tab.find(".formula", "3/9 = 0.918 bits")  # The textbook's.
        tab.click("[role=tab]", "Predict a row")
        for column in ("有自己的房子", "有工作"):
            tab.type(f"[title='{column}'] ~ input", "否" + ENTER)
        tab.find("[aria-label=Prediction] h2", "否")

        tab.click(".tabs a", "Details")
        tab.type("[name=alias]", "from-firefox" + ENTER)
        tab.find(".tree-title a", "from-firefox")

    assert tab.faults == []
    assert keyed.client.get("/aliases/from-firefox").json()["history"][0]["by"] == "analyst"
    assert keyed.tree("from-firefox")["algorithm"] == "id3"
