"""Tables small enough to score by hand. A tree of `TRAINING` gives the grades A, B and C a risk of 5%, 25% and 70%."""

import csv
import io
import uuid

from playwright.sync_api import expect

from tests.support.service import expect as status_is


def applicants(**by_grade):
    """Each grade has so many `(bad, good)` rows, which alternate between north and south."""
    return [
        {"grade": grade, "region": ("north", "south")[number % 2], "status": "bad" if number < n_bad else "good"}
        for grade, (n_bad, n_good) in by_grade.items()
        for number in range(n_bad + n_good)
    ]


TRAINING = applicants(A=(2, 38), B=(10, 30), C=(14, 6))
LATER = applicants(A=(2, 18), B=(4, 16), C=(8, 2))
REVERSED = applicants(A=(14, 6), B=(10, 30), C=(2, 38))
BY_GRADE = {"target": "status", "features": ["grade"], "algorithm": "id3"}
C_IS_BAD = {"name": "C is declined", "when": [{"column": "grade", "op": "=", "value": "C"}], "always": "bad"}


def grow(service, rows=TRAINING, **options):
    return service.train(rows, **BY_GRADE | options)["id"]


def put(service, alias, **body):
    return status_is(200, service.client.put(f"/aliases/{alias}", json=body))


def new_alias(service, tree, **settings):
    return put(service, f"a{uuid.uuid4().hex[:8]}", tree=tree, **settings)["name"]


def state_of(service, alias):
    return status_is(200, service.client.get(f"/aliases/{alias}"))


def choose_file(page, name, rows):
    if not isinstance(rows, bytes):
        writer = csv.DictWriter(text := io.StringIO(), rows[0])
        writer.writeheader()
        writer.writerows(rows)
        rows = text.getvalue().encode()
    page.get_by_label("Or choose a file").set_input_files({"name": name, "mimeType": "text/csv", "buffer": rows})


def panel(page, title):
    return page.locator("section.panel").filter(has=page.get_by_role("heading", name=title, exact=True))


def answer(page, action, *words):
    """Presses a button of the dialog, once it says these words."""
    dialog = page.get_by_role("alertdialog")
    for text in words:
        expect(dialog).to_contain_text(text)
    dialog.get_by_role("button", name=action, exact=True).click()
