import pytest

from tests.support.service import expect, problem

TRAINING = [{"x": 1, "y": "a"}, {"x": 2, "y": "b"}, {"x": 3, "y": "b"}]
LABELLED = [{"x": 1, "y": "a", "w": 1}, {"x": 1, "y": "b", "w": 2}, {"x": 3, "y": "b", "w": 5}]


@pytest.fixture(scope="module")
def path(service):
    return f"/trees/{service.train(TRAINING, target='y', algorithm='cart', pruning='none')['id']}/evaluate"


def test_sent_and_stored_tables_score_as_by_hand(service, path):
    sent = expect(200, service.send(path, LABELLED, weight="w"))
    stored = expect(200, service.send(path, None, dataset=service.store(LABELLED)["id"], weight="w"))

    assert (sent["accuracy"], sent["baseline"]["accuracy"]) == (6 / 8, 7 / 8)
    assert sent["confusion_matrix"] == [[1, 0], [2, 5]]
    assert stored == sent


def test_the_answers_may_be_in_a_column_of_another_name(service, path):
    table = b"x,truth\n1,a\n3,a\n"

    assert problem(422, "unknown_column", service.send(path, table))["column"] == "y"
    assert expect(200, service.send(path, table, target="truth"))["accuracy"] == 0.5


def test_a_tree_trained_with_weights_is_scored_with_them(service):
    tree = service.train(LABELLED, target="y", weight="w", algorithm="cart", pruning="none")["id"]

    scores = expect(200, service.send(f"/trees/{tree}/evaluate", LABELLED))
    in_capitals = expect(200, service.send(f"/trees/{tree}/evaluate", b"X,Y,W\n1,a,1\n1,b,2\n3,b,5\n"))

    assert (scores["weight"], scores["count"], scores["accuracy"]) == ("w", 8, 7 / 8)
    assert (in_capitals["weight"], in_capitals["accuracy"]) == ("W", 7 / 8)
