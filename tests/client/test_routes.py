"""The client against a real service."""

import json
import subprocess
import sys

import pyarrow as pa
import pytest

from gainwood import errors
from gainwood.client import AliasNotMoved, Client, replies
from tests.support.service import environment, noise
from tests.support.shared import EXAMPLES

LOANS = EXAMPLES / "loan.csv"
APPLICANT = {"有自己的房子": "否", "有工作": "是"}


@pytest.fixture(scope="module")
def loans(client):
    return client.train(LOANS, "类别", algorithm="id3", alias="客户")


def test_it_loads_nothing_heavy_and_finds_the_service_in_the_environment(service, loans):
    program = (
        "import sys; from gainwood.client import Client\n"
        f"print(Client().predict('客户', {APPLICANT})['node_ids'], *{{name.partition('.')[0] for name in sys.modules}})"
    )
    done = subprocess.run([sys.executable, "-c", program], env=environment(url=service.url), capture_output=True)

    answer, *modules = done.stdout.decode().split()
    assert answer == "[3]"
    assert not {"numba", "numpy", "pyarrow", "pandas", "pydantic", "fastapi", "sqlalchemy"} & set(modules)


def test_it_predicts_explains_scores_and_checks(client, loans):
    assert (loans["status"], loans["leaf_count"]) == ("ready", 3)
    assert client.predict("客户", APPLICANT)["predictions"] == ["是"]
    assert client.explain(loans, APPLICANT, counterfactuals=0)["explanations"][0]["counterfactuals"] == []
    assert client.drift(loans, window_seconds=600)["row_count"] >= 1
    assert client.evaluate(loans, LOANS)["accuracy"] == 1
    assert client.check(loans, [{"never": "否"}])["results"][0]["status"] == "refuted"
    assert client.diff(loans, client.prune(loans, max_depth=1))["region_count"] == 1
    assert client.import_tree(client.export(loans))["fingerprint"] == loans["fingerprint"]


def test_predictions_come_as_a_file_with_their_warnings(client, loans):
    rows = [APPLICANT | {"id": 7}, APPLICANT | {"id": 8, "有工作": None}]

    file = client.predict_file("客户", rows, "arrow", keep=["id"])

    table = pa.ipc.open_stream(file.content).read_all()
    assert table.select(["id", "prediction"]).to_pydict() == {"id": [7, 8], "prediction": ["是", "否"]}
    assert (file.tree, [each["code"] for each in file.warnings]) == (loans["id"], ["missing_value"])


def test_datasets_and_aliases_come_and_go(client):
    dataset = client.store(LOANS)
    tree = client.train(dataset=dataset, target="类别", algorithm="id3")
    alias = client.move_alias("client-passing", tree)

    assert client.dataset(dataset["id"])["row_count"] == 15
    assert dataset["id"] in [each["id"] for each in client.datasets()]
    assert client.alias("client-passing")["tree"] == client.tree("client-passing")["id"] == tree["id"]
    with pytest.raises(errors.PreconditionFailed):
        client.move_alias("client-passing", tree, if_version=alias["version"] - 1)
    client.delete_alias("client-passing")
    client.delete_tree(tree)
    client.delete_dataset(dataset)
    assert tree["id"] not in [each["id"] for each in client.trees()]
    with pytest.raises(errors.NotFound):
        client.delete_dataset(dataset["id"])


def test_listings_and_the_node_report_have_all_their_pages(client, loans):
    names = {f"client-page-{number}" for number in range(101)}
    for name in names:
        client.move_alias(name, loans)
    large = client.train(noise(4000), "y", algorithm="cart", pruning="none")

    assert names <= {alias["name"] for alias in client.aliases()}
    assert large["node_count"] > 1000
    assert [node["id"] for node in client.nodes(large)["nodes"]] == list(range(large["node_count"]))
    for name in names:
        client.delete_alias(name)


def test_a_wait_can_be_bounded_skipped_and_watched(client):
    table, seen = noise(30_000), []
    with pytest.raises(errors.TreeNotReady) as caught:
        client.train(table, "y", algorithm="cart", pruning="none", wait=1e-6)
    accepted = client.train(LOANS, "类别", algorithm="id3", wait=False)

    assert client.wait(caught.value.facts["tree"], on_progress=seen.append)["status"] == "ready"
    assert seen[-1]["progress"] == 1
    assert client.wait(accepted)["leaf_count"] == 3


def test_errors_are_the_services_own(client, loans):
    with pytest.raises(errors.InvalidOption, match="Did you mean 'max_depth'"):
        client.train(LOANS, "类别", max_dept=2)
    with pytest.raises(errors.AbsentColumn) as absent:
        client.predict(loans, {"有工作": "是"})
    with pytest.raises(errors.InvalidValue, match="No row has both"):  # Only the worker finds this out.
        client.train([{"x": 1, "w": 0, "y": "a"}, {"x": 2, "w": 1, "y": None}], "y", weight="w", algorithm="id3")

    assert (absent.value.status, absent.value.facts) == (422, {"column": "有自己的房子", "row": 0})


@pytest.mark.parametrize("name", ["", "..", "客户/explain", "客户?wait=0", "客户#", "%E5%AE%A2%E6%88%B7"])
def test_a_name_stays_a_name(client, loans, name):
    with pytest.raises(errors.NotFound):
        client.tree(name)


def test_an_alias_that_does_not_move_is_an_error(client, loans):
    with pytest.raises(AliasNotMoved, match="force") as caught:
        client.train([{"x": 1, "y": "a"}], "y", algorithm="id3", alias="客户")

    assert client.tree(caught.value.facts["tree"])["status"] == "ready"
    assert client.alias("客户")["tree"] == loans["id"]


def test_keys_are_sent_and_early_refusals_are_heard(start_service):
    service = start_service(admin_key="admin-key-for-tests", max_file_bytes=1000, worker=False)

    with Client(service.url, "admin-key-for-tests") as admin:
        assert list(admin.trees()) == []
        with pytest.raises(errors.TooLarge, match="max_file_bytes"):
            admin.store(bytes(30 * 2**20))
    for key, message in [("", "needs a key"), ("wrong", "does not know this key")]:
        with Client(service.url, key) as stranger, pytest.raises(errors.Unauthorized, match=message):
            list(stranger.trees())


@pytest.mark.parametrize(
    "name",
    ["Notice", "TreeSummary", "Tree", "Prediction", "DatasetSummary", "Dataset", "AliasSummary", "Alias", "NewKey"],
)
def test_the_reply_types_have_the_fields_of_the_openapi_document(service, name):
    schema = service.client.get("/openapi.json").json()["components"]["schemas"][name]

    assert getattr(replies, name).__annotations__.keys() == schema["properties"].keys()


@pytest.mark.parametrize(("positive", "other"), [(0, 1), (False, True), ("bad", "good")])
def test_training_options_keep_their_types_by_json_query_and_form(client, service, positive, other):
    rows = [{"grade": x % 3 + 1, "branch": x % 5, "y": positive if x % 3 else other} for x in range(30)]
    file = json.dumps(rows).encode()
    options = {"positive_class": positive, "metric": "roc_auc", "group": "branch", "ordered": {"grade": [3, 2, 1]}}
    options |= {"target": "y", "algorithm": "cart"}
    fields = {name: value if isinstance(value, str) else json.dumps(value) for name, value in options.items()}
    fields |= {"categorical": "grade", "wait": "240"}

    by_json, by_query = (client.train(table, categorical=["grade"], **options) for table in (rows, file))
    by_form = service.client.post("/trees", files={"file": file}, data=fields).json()

    for tree in (by_json, by_query, by_form):
        assert repr(tree["positive_class"]) == repr(positive)
        assert {name: tree["parameters"][name] for name in ("metric", "group", "ordered")}.items() <= options.items()
