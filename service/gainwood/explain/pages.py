"""The pages of a node report, joined. The client imports this, so it imports nothing of ours."""

from collections.abc import Callable
from typing import Any


def whole_report(first: dict[str, Any], page_at: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
    report = page = first
    while page["next"]:
        page = page_at(page["next"])
        report["nodes"] += page["nodes"]
        report["warnings"] += [warning for warning in page["warnings"] if warning not in report["warnings"]]
    return report | {"next": None}
