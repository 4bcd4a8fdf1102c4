"""Headless Chromium, watched for console errors and for requests that leave the service."""

from contextlib import ExitStack

import pytest

from tests.web.driving import chromium, open_page


@pytest.fixture(scope="package")  # While Playwright runs, its thread can start no other event loop.
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """`visit(service, "/#/trees/loans")` gives the page. `refusals` are the statuses that the test provokes."""
    faults = []
    with ExitStack() as stack:

        def visit(service, address="/", **options):
            page = open_page(browser, service.url, address, faults, **options)
            stack.enter_context(page.context)
            return page

        yield visit
    assert faults == []
