import io
import json

import pandas as pd
import pytest

from tests.api.routes.test_aliases import RISING, UNPRUNED
from tests.support.service import expect


@pytest.fixture(scope="module")
def tree(service):
    return service.train(RISING, **UNPRUNED)["id"]


@pytest.mark.parametrize("route", ["predict", "explain", "evaluate"])
@pytest.mark.parametrize(("empty", "code"), [(b",\n", "empty_rows"), (b"\n", "skipped_rows")])
def test_a_reply_names_an_empty_row_and_a_blank_line(service, tree, route, empty, code):
    reply = expect(200, service.send(f"/trees/{tree}/{route}", b"x,y\n1,low\n" + empty + b"2,high\n"))

    warning = reply["warnings"][0]
    assert (warning["code"], warning["row_count"]) == (code, 1)
    assert "line 3" in warning["detail"]


@pytest.mark.parametrize("n_rows", [1, 20_000])
def test_a_table_reply_says_so_in_its_header_but_not_of_blank_lines_at_the_end(service, tree, n_rows):
    def warnings(body):
        reply = service.send("/predict", body, {"Accept": "text/csv"}, tree=tree)
        return json.loads(reply.raise_for_status().headers.get("Gainwood-Warnings", "[]"))

    rows = b"x\n" + b"1\n" * n_rows

    assert warnings(rows + b"\n2\n")[0] == {"code": "empty_rows", "column": None, "row_count": 1}
    assert warnings(rows + b"\n\n") == []


@pytest.mark.parametrize("text", [b"x,c\n1,a\n,\n9,b\n", b"x\n1\n\n9\n"])
def test_an_empty_row_gets_its_own_answer_from_a_file_and_from_a_dataset(service, tree, text):
    expected = service.predict(tree, [{"x": 1}, {"x": None}, {"x": 9}])["node_ids"]

    from_dataset = service.client.post("/predict", json={"tree": tree, "dataset": service.store(text)["id"]})

    assert service.predict(tree, text)["node_ids"] == expect(200, from_dataset)["node_ids"] == expected


def test_a_small_file_for_a_parser_in_c_is_still_read(service, tree):
    file = io.BytesIO()
    pd.DataFrame({"x": [1, 9]}).to_stata(file, write_index=False)

    assert service.predict(tree, file.getvalue()) == service.predict(tree, [{"x": 1}, {"x": 9}])
