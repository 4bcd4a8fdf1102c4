import os

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.support.fixtures", "tests.support.consumer_fixtures"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that are marked `long`")


def pytest_collection_modifyitems(config, items):
    def is_long(item):
        return any(not mark.args or item.name.endswith(f"[{mark.args[0]}]") for mark in item.iter_markers("long"))

    if not config.getoption("long"):
        config.hook.pytest_deselected(items=list(filter(is_long, items)))
        items[:] = [item for item in items if not is_long(item)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has every database, browser and dataset, so a skip there hides a test that should have run."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report
