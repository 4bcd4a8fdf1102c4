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


def test_a_class_that_training_lacked_has_a_row_of_its_own_by_name(service, path):
    table = b"x,y\n1,a\n1,fraud\n3,fraud\n3,fraud\n3,b\n1,closed\n1,\n"

    sent = expect(200, service.send(path, table))
    stored = expect(200, service.send(path, None, dataset=service.store(table)["id"]))

    assert sent["classes"] == [each["label"] for each in sent["by_class"]] == ["a", "b", "closed", "fraud"]
    assert sent["confusion_matrix"] == [[1, 0, 0, 0], [0, 1, 0, 0], [1, 0, 0, 0], [1, 2, 0, 0]]
    assert (sent["accuracy"], sent["by_class"][3]["count"], sent["by_class"][3]["recall"]) == (2 / 6, 3, 0)
    assert "'closed', 'fraud'" in sent["warnings"][-1]["detail"]
    assert stored == sent


def test_past_a_hundred_unseen_classes_the_rarest_share_a_row(service, path):
    rows = [{"x": 1, "y": label} for label in [*range(150), 149]]

    scores = expect(200, service.send(path, rows))

    assert scores["classes"] == ["a", "b", *range(99), 149, None]
    assert [row[0] for row in scores["confusion_matrix"][-3:]] == [1, 2, 50]


def test_the_figures_of_a_validation_are_as_by_hand(service, path):
    table = b"x,y,day\n1,a,2026-01-05\n1,a,2026-02-01\n1,b,2026-02-28\n3,b,2026-01-31\n3,b,2026-02-02\n3,a,\n"

    sent = expect(200, service.send(path, table, by="day"))
    stored = expect(200, service.send(path, None, dataset=service.store(table)["id"], by="day"))

    assert sent["positive_class"] == "a"  # The rarer in training. Its leaves give it 1 and 0.
    assert [sent[name] for name in ("roc_auc", "ks", "brier")] == pytest.approx([2 / 3, 1 / 3, 1 / 3])
    assert sent["roc_auc_interval"][0] < 0.5 < sent["roc_auc_interval"][1]
    assert [(each["cutoff"], each["flagged_share"], each["chosen"]) for each in sent["cutoffs"]] == [
        (1, 0.5, True),
        (0, 1, False),
    ]
    assert [(leaf["node_id"], leaf["count"], leaf["predicted"]) for leaf in sent["leaves"]] == [(1, 3, 1), (2, 3, 0)]
    assert [band["observed"] for band in sent["calibration"]] == pytest.approx([1 / 3, 2 / 3])
    assert sent["psi"] == pytest.approx(0.1155, abs=1e-4)  # (ln 1.5 − ln 0.75) / 6
    assert [(group["value"], group["count"], group["accuracy"]) for group in sent["groups"]] == [
        ("2026-01", 2, 1),
        ("2026-02", 3, 2 / 3),
        (None, 1, 0),
    ]
    assert stored == sent
