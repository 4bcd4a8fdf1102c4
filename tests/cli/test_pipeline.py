"""The commands that a CI job gates on, and those that change what is stored."""

import json

import pytest

from tests.support.service import expect
from tests.support.shared import EXAMPLES
from tests.support.sources import loans as loans_table
from tests.support.sources import offer

LOANS = EXAMPLES / "loan.csv"
OWNERS = {"when": [{"column": "有自己的房子", "op": "=", "value": "是"}], "always": "是"}


@pytest.fixture(scope="module")
def dataset(service):
    return service.store(LOANS)["id"]


@pytest.fixture(scope="module")
def loans(service, dataset):
    return service.train(dataset=dataset, target="类别", algorithm="id3")["id"]


@pytest.fixture(scope="module")
def stump(service, dataset):
    """It refuses the 3 of 15 who have a job and no house."""
    return service.train(dataset=dataset, target="类别", algorithm="id3", max_depth=1)["id"]


def test_evaluate_fails_past_a_bound_or_without_the_score(run, stump):
    run("evaluate", stump, LOANS, "--at-least", "accuracy=0.8", "--at-most", "accuracy=0.8")
    messages = run("evaluate", stump, LOANS, "--at-least", "accuracy=0.81", "--at-most", "rmse=1", code=4)[1]

    assert messages == "accuracy is 0.8, which is below 0.81. There is no score rmse for this tree and table.\n"


def test_check_fails_with_the_row_that_breaks_a_rule(run, loans, tmp_path):
    (tmp_path / "rules.json").write_text(json.dumps({"rules": [OWNERS, {"name": "all", "always": "是"}]}))

    lines = run("check", loans, "rules.json", code=4)[0].splitlines()

    assert [line.split(":")[0] for line in lines[:2]] == ["proved", "refuted"]
    assert lines[2].endswith("→ 否")


def test_diff_fails_if_the_trees_differ_or_if_too_many_rows_change(run, loans, stump, dataset):
    assert run("diff", loans, loans)[0] == "The trees agree on every row.\n"
    assert "有工作 = 是" in run("diff", loans, stump, code=4)[0]
    run("diff", loans, stump, "--dataset", dataset, "--most-changed", "0.2")
    output = run("diff", loans, stump, "--dataset", dataset, "--most-changed", "0.19", code=4)[0]

    assert output.startswith("3 of 15 rows get another prediction (20.0%).")


def test_a_source_is_registered_in_place_of_a_file(run, service):
    name, _ = offer(service, loans_table(30), [10])

    dataset = json.loads(run("store", "--source", name, "--tags", "offered", "--json")[0])

    assert (dataset["source"], dataset["row_count"], dataset["tags"]) == (name, 30, ["offered"])
    assert "either a file or --source" in run("store", code=2)[1]


def test_drift_fails_and_names_the_column(run, service):
    rows = [{"x": at % 50, "z": at % 7, "y": at % 50 > 20} for at in range(350)]
    tree = service.train(rows, target="y", algorithm="cart")["id"]
    moved = service.store([row | {"z": 6} for row in rows])["id"]

    lines = run("drift", tree, "--dataset", moved, code=4)[0].splitlines()

    assert (lines[0], lines[2].split()[0]) == ("Drifted in 350 rows.", "z")
    assert lines[2].endswith("from 14.3% to 100%")


def test_a_tree_is_imported_recorded_and_deleted(run, service, loans):
    document = service.client.get(f"/trees/{loans}/export").content
    copy = json.loads(run("import", "-", "--json", "--alias", "cli-life", given=document)[0])["id"]
    run("alias", "cli-life", "--record", '{"key": "id"}')
    service.predict("cli-life", [{"id": key, "有自己的房子": "是", "有工作": "否"} for key in (7, 8)])

    run("decisions", "cli-life", "--erase", code=2)
    run("decisions", "cli-life", "--erase", "--key", "7")
    (line,) = run("decisions", "cli-life")[0].splitlines()[1:]
    assert line.split()[2:5] == ["8", copy, "是"]

    run("delete", "cli-life")
    assert "--force" in run("delete", copy, code=1)[1]
    run("delete", copy, "--force")
    expect(404, service.client.get(f"/trees/{copy}"))


def test_a_bare_column_is_a_split(run, loans):
    assert "├─ 年龄 = " in run("edit", loans, "--node", "0", "--split", "年龄")[0]


def test_showing_an_alias_fails_unless_it_has_the_expected_version(run, service, loans):
    version = expect(200, service.client.put("/aliases/pinned", json={"tree": loans}))["version"]

    run("alias", "pinned", "--if-version", str(version))
    messages = run("alias", "pinned", "--if-version", str(version + 1), code=1)[1]

    assert messages == f"Error: 'pinned' has version {version}, and not {version + 1}.\n"
