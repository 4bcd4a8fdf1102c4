"""Errors that the router raises, before any route is reached."""

import re

from tests.support.service import problem


def test_a_405_lists_every_method_of_the_path(service):
    paths = service.client.get("/openapi.json").json()["paths"]
    assert set(paths["/aliases/{name}"]) == {"get", "put", "delete"}

    for template in [*paths, "/static/page/main.js"]:
        path = re.sub(r"\{\w+\}", "x", template)
        fitting = [each for each in paths if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", each), path)]
        expected = {method.upper() for each in fitting for method in paths[each]} or {"GET", "HEAD"}
        reply = service.client.request("TRACE", path)

        assert (reply.status_code, set(reply.headers["Allow"].split(", "))) == (405, expected), path
    problem(405, "method_not_allowed", reply)
