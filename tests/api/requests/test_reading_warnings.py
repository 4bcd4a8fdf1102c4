import json

import pytest

from tests.api.routes.test_aliases import RISING, UNPRUNED
from tests.support.service import expect


@pytest.fixture(scope="module")
def tree(service):
    return service.train(RISING, **UNPRUNED)["id"]


@pytest.mark.parametrize("route", ["predict", "explain", "evaluate"])
@pytest.mark.parametrize("empty", [b",\n", b"\n"])
def test_a_reply_says_that_an_empty_row_was_left_out(service, tree, route, empty):
    reply = expect(200, service.send(f"/trees/{tree}/{route}", b"x,y\n1,low\n" + empty + b"2,high\n"))

    (warning,) = reply["warnings"]
    assert (warning["code"], warning["row_count"]) == ("skipped_rows", 1)
    assert "line 3" in warning["detail"]


@pytest.mark.parametrize("n_rows", [1, 20_000])
def test_a_table_reply_says_so_in_its_header_but_not_of_blank_lines_at_the_end(service, tree, n_rows):
    def warnings(body):
        reply = service.send("/predict", body, {"Accept": "text/csv"}, tree=tree)
        return json.loads(reply.raise_for_status().headers.get("Gainwood-Warnings", "[]"))

    rows = b"x\n" + b"1\n" * n_rows

    assert warnings(rows + b"\n2\n") == [{"code": "skipped_rows", "column": None, "row_count": 1}]
    assert warnings(rows + b"\n\n") == []
