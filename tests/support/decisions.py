"""Recording aliases on a running service."""

import itertools

from tests.support.service import expect

_NUMBERS = itertools.count()


def start_recording(service, tree, key="id", **record):
    """A new alias of this tree that records."""
    name = f"recording-{next(_NUMBERS)}"
    expect(200, service.client.put(f"/aliases/{name}", json={"tree": tree, "record": {"key": key, **record}}))
    return name


def recorded(service, alias, **filters):
    """Every decision, the oldest first."""
    items, query = [], {"limit": 1000} | filters
    while True:
        page = expect(200, service.client.get(f"/aliases/{alias}/decisions", params=query))
        items += page["items"]
        if not page["next"]:
            return items[::-1]
        query["cursor"] = page["next"]
