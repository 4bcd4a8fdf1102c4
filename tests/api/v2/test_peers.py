"""The protocol's real clients get the answers of /predict."""

import random

import pytest

from tests.support.peers import ask_peer


def applicants(n_rows, seed):
    """Columns of every kind, with missing cells."""
    draw = random.Random(seed)

    def column(values, missing=0.0):
        return [None if draw.random() < missing else draw.choice(values) for _ in range(n_rows)]

    return {
        "âge": column([number / 7 for number in range(126, 500)], missing=0.1),
        "children": column(range(5)),
        "country": column(["NA", "DE", "中国", "Cork, IE"], missing=0.1),
        "owner": column([True, False]),
        "since": column(["2021-03-01", "2022-07-15", "2024-01-31"]),
    }


def rows_of(columns):
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


@pytest.fixture(scope="module")
def model(service):
    def verdict(row):
        signs = (row["âge"] or 0) > 40, row["children"] > 2, row["country"] == "NA", row["owner"], row["since"] > "2022"
        return ["refuse", "refer", "批准"][sum(signs) // 2]

    rows = [row | {"verdict": verdict(row)} for row in rows_of(applicants(600, seed=1))]
    tree = service.train(rows, target="verdict", algorithm="c4.5", alias="申请")
    assert len(tree["required_columns"]) == 5
    return "申请"


def test_tritonclient_gets_the_answers_of_predict_in_binary_and_in_json(service, model):
    columns = applicants(300, seed=2)
    columns["country"][0] = "Atlantis"
    expected = service.predict(model, rows_of(columns))

    address = service.url.removeprefix("http://")
    results = ask_peer("triton_calls.py", {"address": address, "model": model, "columns": columns})

    labels, nodes = ([[each] for each in expected[name]] for name in ("predictions", "node_ids"))
    answers = {"predict": labels, "predict_proba": expected["probabilities"], "leaf_id": nodes}
    assert results["answers"] == dict.fromkeys(["binary", "json", "gzip", "deflate", "version"], answers)
    assert results["default"] == {"predict": labels}
    assert (results["health"], results["unknown_is_ready"]) == ([True, True, True], False)
    assert results["extensions"] == ["binary_tensor_data"]
    assert "Did you mean 'predict_proba'?" in results["refusal"]


def test_mlservers_codecs_get_the_answers_of_predict(service, model):
    columns = applicants(300, seed=3)
    columns["country"] = [country or "" for country in columns["country"]]  # The codec fails on None among texts.
    mixed = service.train([{"x": 1, "y": 1}, {"x": "a", "y": "1"}], target="y", algorithm="id3")["id"]
    steps = [{"a": 0, "b": number, "y": 0.5 if number < 2 else 1.5} for number in range(4)]
    regression = service.train(steps, target="y", algorithm="cart", pruning="none")["id"]
    given = {
        "url": service.url,
        "frames": {model: columns, mixed: {"x": ["a", 1]}},
        "matrix": {"model": regression, "rows": [[3.0, 0.0], [0.0, 3.0]]},
    }

    results = ask_peer("mlserver_calls.py", given)

    assert results["frames"][model] == {"predict": service.predict(model, rows_of(columns))["predictions"]}
    assert results["frames"][mixed] == {"predict": ["1", 1]}
    assert (results["inputs"], results["matrix"]) == (["a", "b"], [[0.5], [1.5]])
