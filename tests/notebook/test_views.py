"""What a notebook shows, of the client's replies and of estimators."""

import copy
import json
import pickle
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from xml.etree import ElementTree

import msgspec
import numpy as np
import pandas as pd
import pytest
import sklearn
import yaml

from gainwood.client import Client
from gainwood.notebook import views
from gainwood.sklearn import ForestClassifier, TreeClassifier, TreeRegressor
from tests.support.shared import EXAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::gainwood.sklearn.GainwoodWarning")

WHOLE = {"algorithm": "cart", "pruning": "none"}
LOANS = pd.read_csv(EXAMPLES / "loan.csv")


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url, key="") as client:
        yield client


@pytest.fixture(scope="module")
def tree(client):
    return client.train(LOANS, "类别", algorithm="id3")


def page_of(shown):
    return ElementTree.fromstring(shown._repr_html_().replace("<br>", "<br/>"))


def text_of(shown):
    return " ".join(page_of(shown).itertext())


def rows_of(shown):
    return [["|".join(cell.itertext()) for cell in row] for row in page_of(shown).iter("tr")]


def drawn_nodes(shown):
    return [int(node) for node in re.findall(r'<g id="node-(\d+)"', shown._repr_html_())]


def test_a_tree_shows_as_its_drawing_also_once_its_client_is_closed(service, tree):
    with Client(service.url, key="") as client:
        read = client.tree(tree)
    estimator = TreeClassifier(algorithm="id3").fit(LOANS, "类别")

    for shown in (tree, read, estimator):
        assert drawn_nodes(shown) == [0, 1, 2, 3, 4]  # The textbook's tree: house, then job.
        assert "有自己的房子 = 是" in text_of(shown)
    assert estimator._repr_mimebundle_() == {"text/plain": repr(estimator), "text/html": estimator._repr_html_()}


@pytest.mark.parametrize(("n_values", "depth", "n_nodes"), [(4, 2, 21), (30, 1, 31), (150, 0, 1)])
def test_a_large_tree_is_drawn_to_a_readable_depth(n_values, depth, n_nodes):
    X = np.random.default_rng(0).integers(n_values, size=(2000, 3))
    model = TreeClassifier(algorithm="id3", categorical=[0, 1, 2]).fit(X, X.sum(axis=1) % 2)

    assert len(drawn_nodes(model)) == n_nodes
    assert f"Drawn down to depth {depth} of " in text_of(model)


def test_an_estimator_that_is_not_fitted_shows_as_scikit_learns_do():
    assert "sk-estimator" in TreeClassifier()._repr_mimebundle_()["text/html"]
    with sklearn.config_context(display="text"):
        assert TreeClassifier().fit(LOANS, "类别")._repr_mimebundle_() == {"text/plain": "TreeClassifier()"}


def test_a_forest_shows_as_a_summary(client):
    forest = ForestClassifier(tree_count=7).fit(LOANS, "类别")

    for shown in (forest, client.import_tree(forest)):
        assert "A forest of 7 trees for 类别" in text_of(shown)
        assert ["Accuracy", f"{forest.oob_score_:.1%}", "60.0%"] in rows_of(shown)


def test_an_unfinished_tree_says_so(tree):
    training = tree | {"status": "training", "progress": 0.4}
    failed = tree | {"status": "failed", "error": {"detail": "It grew too large."}}

    assert "was training when this was read: 40% done" in views.model(training, None)
    assert "failed. It grew too large." in views.model(failed, None)


def test_a_tree_whose_service_is_gone_shows_as_a_summary(tree):
    class LastWords(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(tree).encode())

    with HTTPServer(("127.0.0.1", 0), LastWords) as server, Client(f"127.0.0.1:{server.server_port}", "") as client:
        threading.Thread(target=server.handle_request).start()
        read = client.tree(tree)

    assert re.search("One ID3 tree for 类别: 3 leaves, depth 2.*No service answers", text_of(read))


def test_an_evaluation_shows_its_scores_its_matrix_and_its_groups(client, tree):
    rows = rows_of(client.evaluate(tree, LOANS.assign(类别=["是", *LOANS["类别"][1:]]), by="有工作"))

    assert rows[:2] == [["", "on 15 rows", "single leaf"], ["Accuracy", "93.3%", "66.7%"]]
    assert ["是", "1", "9", "10", "100%", "90.0%"] in rows
    assert [row[:3] for row in rows[-2:]] == [["否", "10", "90.0%"], ["是", "5", "100%"]]


def test_explanations_show_a_line_for_each_of_the_first_rows(client, tree):
    reply = client.explain(tree, pd.concat([LOANS, LOANS]))
    head, first, *rest = rows_of(reply)

    assert head == ["row", "prediction", "probability", "rule", "reasons", "nearest other answer"]
    assert first[:4] == ["0", "否", "100%", reply["explanations"][0]["rule"]]
    assert first[5] in ("是 with 有工作 = 是", "是 with 有自己的房子 = 是")
    assert len(rest) == 19
    assert "the first 20 of 30 rows" in text_of(reply)


def test_nodes_and_findings_show_as_tables(client, tree):
    assert rows_of(client.nodes(tree))[1] == ["0", "0", "all rows", "15", "0.971", "是", "有自己的房子", "0.42"]
    assert rows_of(client.check(tree, [{"always": "是"}]))[1][1] == "refuted"


def test_regression_shows_values():
    X, y = [[0.5], [1.5], [2.5], [3.5]], [1, 1, 5, 5]
    model = TreeRegressor(**WHOLE).fit(X, y)

    assert rows_of(model.explain(X))[1][:2] == ["0", "1"]
    assert ["RMSE", "0", "2"] in rows_of(model.evaluate(X, y))
    assert rows_of(model.nodes())[1] == ["0", "0", "all rows", "4", "4", "3", "column_1", "4"]


def test_users_text_stays_text():
    name, label = "<script>a</script>", '<img src="x"/> $a$ &amp;'
    frame = pd.DataFrame({name: [label, "b"] * 10, "<u>y</u>": [label, "b"] * 10})
    model, forest = (each.fit(frame, "<u>y</u>") for each in (TreeClassifier(), ForestClassifier(tree_count=3)))
    replies = model.explain(frame), model.evaluate(frame, by=name), model.nodes(), model.check([{"never": label}])

    for shown in (model, forest, *replies):
        page = page_of(shown)
        assert not {each.tag.rpartition("}")[2] for each in page.iter()} & {"script", "img", "u"}
        assert name in text_of(shown) or label in text_of(shown)
        assert "mathjax_ignore" in page.get("class")


def test_a_reply_is_a_dictionary_to_everything_else(service, tree):
    plain = service.tree(tree["id"])

    assert (tree, repr(tree)) == (plain, repr(plain))
    for dump in (json.dumps, msgspec.json.encode, yaml.safe_dump, yaml.dump):
        assert dump(tree) == dump(plain)
    for twin in (pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree)):
        assert (type(twin), twin) == (dict, plain)


def test_a_reply_that_was_changed_shows_as_a_dictionary(client, tree):
    reply = client.evaluate(tree, LOANS)
    del reply["baseline"]

    assert reply._repr_html_() is None
