"""Opening the page in Chromium, and doing to it what users and slow networks do."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.service import eventually

HERE = Path(__file__).parent
AXE = HERE.parents[1] / "node_modules/axe-core/axe.min.js"
OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TIMEOUT_MILLISECONDS = 60_000 if os.environ.get("CI") else 20_000


@contextmanager
def chromium():
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=OFF_THE_NETWORK)


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")


def open_page(browser, url, address, faults, *, refusals=(), width=1400, height=850, **options):
    """A page in a profile of its own. `faults` gains its console errors, and its requests that leave the service."""

    def note_message(message):
        if message.type == "error" and not any(str(refusal) in message.text for refusal in refusals):
            faults.append(message.text)

    def note_request(request):
        if not request.url.startswith((f"{url}/", f"blob:{url}/", "data:")):
            faults.append(f"A request to {request.url}")

    context = browser.new_context(viewport={"width": width, "height": height}, reduced_motion="reduce", **options)
    context.set_default_timeout(TIMEOUT_MILLISECONDS)
    context.add_init_script(path=HERE / "held_replies.js")
    context.on("console", note_message)
    context.on("weberror", lambda failure: faults.append(failure.error.stack))
    context.on("request", note_request)
    page = context.new_page()
    page.goto(url + address)
    return page


def second_tab(page, address=None):
    """Another tab of the same profile, at the same address unless one such as `/#/trees/loans` is given."""
    tab = page.context.new_page()
    tab.goto(page.url if address is None else page.url.partition("/#")[0].rstrip("/") + address)
    return tab


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def choose_file(page, name, content, label="Choose a file"):
    page.get_by_label(label).set_input_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})


def drop_files(page, texts):
    """`texts` has each file's text by its name."""
    make = """texts => {
        const dropped = new DataTransfer();
        for (const [name, text] of Object.entries(texts)) dropped.items.add(new File([text], name));
        return dropped;
    }"""
    page.get_by_role("heading", level=1).dispatch_event("drop", {"dataTransfer": page.evaluate_handle(make, texts)})


def open_view(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()


def settle(page):
    """Waits until nothing on the page waits for a reply."""
    expect(page.locator("main > *, .swagger-ui").first).to_be_visible()
    expect(page.locator("[aria-busy=true]:visible")).to_have_count(0)


class Hold:
    """From now until a reload, holds back the replies to requests that match, such as `POST trees/.*/evaluate`."""

    def __init__(self, page, pattern):
        self._page = page
        add = "pattern => holds[holds.push({pattern: new RegExp(pattern), replies: []}) - 1]"
        self._hold = page.evaluate_handle(add, pattern)

    def wait(self, count=1):
        """Until the service has answered this many."""
        eventually(lambda: self._hold.evaluate("(hold, index) => hold.replies[index]?.isAnswered", count - 1))

    def release(self, *order):
        """Lets these replies through, counted from 0, giving the page time to act on each."""
        for index in order:
            self.wait(index + 1)
            self._hold.evaluate("(hold, index) => hold.replies[index].release()", index)
            self._page.wait_for_timeout(50)

    def end(self):
        """Lets all through, and holds no more."""
        self._hold.evaluate("hold => { hold.pattern = null; hold.replies.forEach((reply) => reply.release()); }")

    @property
    def count(self):
        return self._hold.evaluate("hold => hold.replies.length")


def assert_accessible(page):
    """axe finds no serious or critical fault on the page as it stands."""
    if not AXE.exists():
        pytest.skip(f"needs `make {AXE.relative_to(HERE.parents[1])}`")
    if not page.get_by_role("alertdialog").count():  # What has asked a question stays busy until the answer.
        settle(page)
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    violations = page.evaluate("async () => (await axe.run({resultTypes: ['violations'], preload: false})).violations")
    serious = [
        f"{violation['id']}: {node['html'][:200]}: {node['failureSummary']}"
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]
    assert not serious, "\n".join(serious)
