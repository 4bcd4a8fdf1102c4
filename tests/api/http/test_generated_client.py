"""The OpenAPI document is fit to generate clients from."""

import pytest

from gainwood.api.app import build_app
from tests.support.peers import ask_peer, run_peer
from tests.support.shared import EXAMPLES

OPERATIONS = {
    f"{method.upper()} {path}": operation
    for path, item in build_app().openapi()["paths"].items()
    for method, operation in item.items()
}
# Generated clients name their functions after these, so none may ever change.
RELEASED_IDS = {
    "POST /trees": "train_tree",
    "GET /trees": "list_trees",
    "GET /trees/{tree}": "get_tree",
    "DELETE /trees/{tree}": "delete_tree",
    "POST /trees/{tree}/prune": "prune_tree",
    "POST /trees/{tree}/evaluate": "evaluate_tree",
    "GET /trees/{tree}/explain": "explain_tree",
    "POST /trees/{tree}/explain": "explain_rows",
    "GET /trees/{tree}/diff/{other}": "diff_trees",
    "POST /trees/{tree}/check": "check_tree",
    "GET /trees/{tree}/drift": "get_drift",
    "GET /trees/{tree}/export": "export_tree",
    "POST /trees/import": "import_tree",
    "POST /predict": "predict",
    "POST /trees/{tree}/predict": "predict_with_tree",
    "POST /datasets": "create_dataset",
    "GET /datasets": "list_datasets",
    "GET /datasets/{id}": "get_dataset",
    "DELETE /datasets/{id}": "delete_dataset",
    "GET /aliases": "list_aliases",
    "PUT /aliases/{name}": "move_alias",
    "GET /aliases/{name}": "get_alias",
    "DELETE /aliases/{name}": "delete_alias",
    "GET /v2": "get_server_metadata",
    "GET /v2/health/live": "get_server_liveness",
    "GET /v2/health/ready": "get_server_readiness",
    "GET /v2/models/{tree}": "get_model_metadata",
    "GET /v2/models/{tree}/ready": "get_model_readiness",
    "POST /v2/models/{tree}/infer": "infer",
    "GET /v2/models/{tree}/versions/{version}": "get_version_metadata",
    "GET /v2/models/{tree}/versions/{version}/ready": "get_version_readiness",
    "POST /v2/models/{tree}/versions/{version}/infer": "infer_with_version",
    "GET /health": "get_health",
    "GET /ready": "get_readiness",
    "GET /metrics": "get_metrics",
}


def test_operation_ids_never_change():
    assert {route: OPERATIONS[route]["operationId"] for route in RELEASED_IDS} == RELEASED_IDS


@pytest.mark.parametrize("route", OPERATIONS)
def test_every_body_and_parameter_has_a_schema(route):
    operation = OPERATIONS[route]
    bodies = [reply for status, reply in operation["responses"].items() if status != "204"]
    bodies += [operation["requestBody"]] if route.startswith(("POST", "PUT")) else []

    assert {"4XX", "5XX"} <= operation["responses"].keys()
    assert all(body["content"] and all(form["schema"] for form in body["content"].values()) for body in bodies)
    assert all(parameter["schema"] for parameter in operation.get("parameters", ()))


def test_a_generated_client_trains_predicts_and_explains(service, tmp_path):
    (tmp_path / "openapi.json").write_bytes(service.client.get("/openapi.json").content)
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    arguments = "--path openapi.json --config config.json --meta none --output-path generated --fail-on-warning"
    run_peer("openapi-python-client", "generate", *arguments.split(), cwd=tmp_path)

    results = ask_peer("generated_calls.py", {"url": service.url, "file": str(EXAMPLES / "loan.csv")}, cwd=tmp_path)

    refusal = results.pop("refusal")
    assert (refusal["type"], refusal["fields"]["code"]) == ("Problem", "absent_column")
    assert {name: result for name, result in results.items() if result["status"] >= 300} == {}
    fields = {name: result["fields"] for name, result in results.items()}
    assert (results["form"]["type"], fields["form"]["leaf_count"], fields["json"]["algorithm"]) == ("Tree", 3, "cart")
    assert fields["predict"]["predictions"] == fields["infer"]["outputs"][0]["data"] == ["是"]
    assert fields["explain"]["explanations"][0]["prediction"] == "是"
    assert fields["nodes"]["nodes"][0]["entropy"] == pytest.approx(0.970951, abs=1e-6)
    assert (fields["evaluate"]["accuracy"], fields["check"]["holds"], fields["diff"]["changed_rows"]) == (1, False, 3)
    assert fields["import"]["fingerprint"] == fields["form"]["fingerprint"]
