"""Headless Chromium, watched for console errors and for requests that leave the service."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TIMEOUT_MILLISECONDS = 60_000


@pytest.fixture(scope="module")  # While Playwright runs, its thread can start no other event loop.
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFF_THE_NETWORK)


@pytest.fixture
def visit(browser):
    """`visit(service, "/#/trees/loans")` gives the page. `refusals` are the statuses that the test provokes."""
    faults = []
    with ExitStack() as stack:

        def open_page(service, address="/", *, refusals=(), width=1400, **options):
            def note_message(message):
                if message.type == "error" and not any(f"status of {status}" in message.text for status in refusals):
                    faults.append(message.text)

            def note_request(request):
                if not request.url.startswith((f"{service.url}/", f"blob:{service.url}/", "data:")):
                    faults.append(f"A request to {request.url}")

            viewport = {"width": width, "height": 850}
            context = stack.enter_context(browser.new_context(viewport=viewport, reduced_motion="reduce", **options))
            page = context.new_page()
            page.set_default_timeout(TIMEOUT_MILLISECONDS)
            page.on("console", note_message)
            page.on("pageerror", lambda error: faults.append(error.stack))
            page.on("request", note_request)
            page.goto(service.url + address)
            return page

        yield open_page
    assert faults == []
