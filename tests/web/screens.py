"""Saves contact sheets of the page's screens, at desktop and phone size, in light and dark.

    python -m tests.web.screens FOLDER [SCREEN ...]

It starts a service of its own, and prints what axe and the browser's console find.
"""

import argparse
import base64
import tempfile
from pathlib import Path

from tests.support.service import Service
from tests.support.shared import EXAMPLES
from tests.web.driving import assert_accessible, choose_file, chromium, drop_files, open_page, press, settle

SIZES = {"desktop": (1280, 800), "phone": (390, 844)}
SCHEMES = ("light", "dark")
TALLEST = 1700  # A longer page is cut here.
CREDIT = {"target": "status", "positive_class": "bad", "group": "customer_no", "ignore": ["application_id", "sex"]}


def unfold_all(page):
    for summary in page.locator("summary:visible").all():
        summary.click()


def grow_with_a_refusal(page):
    page.get_by_label("Algorithm").select_option("id3")
    press(page, "Grow the tree")
    page.get_by_role("alert").wait_for()


def drop_a_doubtful_file(page):
    drop_files(page, {"days.csv": "day;y\n01/02/2024;a\n03/04/2024;b\n"})
    page.get_by_role("alert").wait_for()


def clicking(role, name):
    return lambda page: page.get_by_role(role, name=name).first.click()


def open_the_example(page):
    page.get_by_role("button", name="Credit risk").click()
    page.get_by_label("Target").wait_for()


def type_a_row(page):
    page.get_by_label("debt_ratio", exact=True).fill("0.6")
    page.get_by_label("bureau_score", exact=True).fill("610")


def grow_the_example(page):
    press(page, "Grow the tree")
    page.get_by_role("treeitem").first.wait_for(timeout=120_000)


def try_training_out(page):
    page.locator(".opblock[id$='-train_tree'] .opblock-summary-control").click()
    press(page, "Try it out")


def moving(alias, refusal=None):
    """Asks to move the alias. With the words of a `refusal`, agrees and waits for them."""

    def step(page):
        page.get_by_role("textbox", name="Alias").fill(alias)
        press(page, "Point it here")
        if refusal:
            press(page, "Move the alias")
        page.get_by_role("alertdialog", name=refusal).wait_for()

    return step


def refute_a_rule(page):
    press(page, "Add a condition")
    page.get_by_role("combobox", name="Column").select_option("debt_ratio")
    page.get_by_role("spinbutton", name="Value").fill("0.3")
    press(page, "Add the rule")
    page.get_by_role("alert").wait_for()


def leave_from(title):
    """Takes away the panels above this one, so that the foot of a long page is on the sheet."""
    remove = "panel => { while (panel.previousElementSibling) panel.previousElementSibling.remove(); }"
    return lambda page: page.locator(".outlet .outlet > *", has=page.get_by_role("heading", name=title)).evaluate(
        remove
    )


def score_a_wrong_file(page):
    choose_file(page, "homes.csv", b"home,outcome\nrent,good\n", label="Or choose a file")
    page.get_by_role("alert").wait_for()


# Each screen's address, with the names that `stock` gives, and what is done there.
SCREENS = {
    "home": ["/"],
    "key": ["/", clicking("button", "Key")],
    "unread-file": ["/", drop_a_doubtful_file],
    "table": ["/", open_the_example],
    "table-options": ["/", open_the_example, grow_with_a_refusal, unfold_all],
    "table-forest": ["/", open_the_example, lambda page: page.get_by_label("Algorithm").select_option("forest")],
    "rename": ["/#/datasets/{dataset}", clicking("button", "Rename")],
    "delete": ["/", clicking("button", "Delete made_up")],
    "auto": ["/", open_the_example, grow_the_example, clicking("link", "Pruning")],
    "docs": ["/docs", try_training_out],
    "failed": ["/#/trees/{failed}"],
    "tree": ["/#/trees/credit"],
    "pruned": ["/#/trees/{pruned}"],
    "forest": ["/#/trees/{forest}"],
    "row": ["/#/trees/credit/tree?panel=row", type_a_row],
    "leaf": ["/#/trees/credit/tree?node=13"],
    "regression": ["/#/trees/{regression}/tree?node=1"],
    "edit": ["/#/trees/credit/tree?node=1&panel=edit"],
    "search": ["/#/trees/credit", lambda page: page.get_by_role("searchbox").fill("debt")],
    "no-node": ["/#/trees/credit/tree?node=99999"],
    **{
        view: [f"/#/trees/credit/{view}"]
        for view in ("importance", "pruning", "evaluate", "drift", "export", "details")
    },
    "subgroups": ["/#/trees/credit/evaluate?by=app_date&period=quarter&weight=age"],
    "charts": ["/#/trees/credit/evaluate", leave_from("Lift")],
    "cutoff": ["/#/trees/credit/evaluate?cutoff=0.25", leave_from("Cut-off")],
    "evaluate-numbers": ["/#/trees/{regression}/evaluate?by=home"],
    "evaluate-error": ["/#/trees/credit/evaluate", score_a_wrong_file],
    "export-report": ["/#/trees/credit/export?format=report"],
    "move": ["/#/trees/{pruned}/details", moving("credit")],
    "move-by-force": ["/#/trees/{regression}/details", moving("trial", "could break")],
    "move-rules": ["/#/trees/{regression}/details", moving("credit", "The rules")],
    "move-gate": ["/#/trees/{stump}/details", moving("credit", "The gate")],
    "alias-refuted": ["/#/aliases/credit/rules", refute_a_rule],
    "alias-decision": ["/#/aliases/credit/decisions?key=A000002"],
    "diff": ["/#/trees/{pruned}/diff"],
    **{
        f"alias-{view}": [f"/#/aliases/credit/{view}"]
        for view in ("serving", "history", "rules", "gate", "decisions", "drift")
    },
}


def stock(service):
    """Gives the service something to show, and returns the ids."""
    file = EXAMPLES / "made_up_credit.csv"
    dataset = service.store(file, name=file.name, tags="made up")["id"]
    options = CREDIT | {"dataset": dataset, "costs": {"bad": {"good": 5}}}
    forest = service.train(algorithm="forest", tree_count=5, max_depth=5, **options)["id"]
    tree = service.train(
        algorithm="cart", max_leaves=10, alpha=0, cross_validate=True, name="Credit risk", tags=["audited"], **options
    )["id"]
    pruned = service.send(f"/trees/{tree}/prune", None, max_leaves=4, alias="credit").json()["id"]
    failed = service.send(
        "/trees", None, algorithm="cart", pruning="none", wait=240, dataset=dataset, target="income"
    ).json()["tree"]
    stump = service.send(f"/trees/{tree}/prune", None, max_leaves=2, alias="trial").json()["id"]
    regression = service.train(
        dataset=dataset, target="bureau_score", ignore=CREDIT["ignore"], algorithm="cart", max_depth=3
    )["id"]
    settings = {"gate": {"dataset": dataset, "tolerance": 0.01}, "record": {"key": "application_id"}}
    settings["rules"] = [{"name": "Nobody is hopeless", "at_most": 0.95}]
    service.client.put("/aliases/credit", json={"tree": tree, **settings}).raise_for_status()
    header, *lines = file.read_text().splitlines()
    service.predict("credit", "\n".join([header, *(line for line in lines if ",rent," in line)]).encode())
    return {
        "dataset": dataset,
        "pruned": pruned,
        "forest": forest,
        "failed": failed,
        "stump": stump,
        "regression": regression,
    }


def shots_of(page):
    """The page in each scheme, as it is: a PNG, and what axe says of it."""
    width = page.viewport_size["width"]
    for scheme in SCHEMES:
        page.emulate_media(color_scheme=scheme)
        try:
            assert_accessible(page)
        except AssertionError as faults:
            print(f"  {width} {scheme}: {faults}")
        if page.evaluate("document.documentElement.scrollWidth") > width:
            print(f"  {width} {scheme}: the page is wider than the screen")
        has_dialog = page.locator("dialog[open]").count()
        clip = {"x": 0, "y": 0, "width": width, "height": TALLEST}
        yield page.screenshot(**({} if has_dialog else {"full_page": True, "clip": clip}))


def save_sheet(browser, shots, file):
    wide_light, wide_dark, *phones = (
        f'<img src="data:image/png;base64,{base64.b64encode(shot).decode()}">' for shot in shots
    )
    style = (
        "body { margin: 0; background: #888; display: flex; align-items: start } img { display: block; margin: 6px }"
    )
    with browser.new_page(viewport={"width": 1280 + 2 * 390 + 36, "height": 800}) as sheet:
        sheet.set_content(f"<style>{style}</style><div>{wide_light}{wide_dark}</div>{''.join(phones)}")
        sheet.screenshot(path=file, full_page=True)


def save_sheets(service, folder, names):
    ids = stock(service)
    with chromium() as browser:
        for name in names:
            print(name)
            (address, *steps), faults, shots = SCREENS[name], [], []
            for width, height in SIZES.values():  # The drawing suits itself to the screen that it opens on.
                options = {"refusals": [404, 409, 422], "width": width, "height": height}
                page = open_page(browser, service.url, address.format(**ids), faults, **options)
                for step in steps:
                    settle(page)
                    step(page)
                shots += shots_of(page)
                page.context.close()
            save_sheet(browser, shots, folder / f"{name}.png")
            for fault in faults:
                print(f"  {fault}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("screens", nargs="*", metavar="screen", help=f"Default: all, which are {', '.join(SCREENS)}.")
    arguments = parser.parse_args()
    if unknown := set(arguments.screens) - set(SCREENS):
        parser.error(f"there is no screen {min(unknown)}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as directory:
        service = Service(directory, max_nodes=1000).start()
        try:
            save_sheets(service, arguments.folder, arguments.screens or SCREENS)
        finally:
            service.stop()


if __name__ == "__main__":
    main()
