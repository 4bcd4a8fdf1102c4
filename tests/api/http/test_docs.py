"""The manual and the OpenAPI page stay true."""

import re

import pytest
from jsonschema_rs import validator_for

from gainwood import errors
from gainwood.api.app import build_app
from gainwood.settings import Settings
from tests.support.shared import ROOT

DOCUMENT = build_app().openapi()
OPERATIONS = [(method.upper(), path, each) for path, item in DOCUMENT["paths"].items() for method, each in item.items()]


def page(name):
    return (ROOT / "docs" / name).read_text()


def settings_table():
    for name, field in Settings.model_fields.items():
        default = field.default
        if isinstance(default, bool):
            default = str(default).lower()
        yield f"| `{name}` | {'' if default in (None, ()) else f'`{default}`'} | {field.description.rstrip('.')} |"


def test_every_setting_is_documented_with_its_default_and_meaning():
    assert re.findall(r"^\| `.*", page("settings.md"), re.MULTILINE) == list(settings_table())


def test_every_error_code_is_documented_with_its_status():
    kinds = [
        kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, errors.GainwoodError)
    ]

    documented = re.findall(r"^\| `(\w+)` \| (\d{3}) \|", page("api.md"), re.MULTILINE)

    assert set(documented) == {(kind.code, str(kind.status)) for kind in kinds}


@pytest.mark.parametrize(("method", "path"), [operation[:2] for operation in OPERATIONS])
def test_every_route_is_documented(method, path):
    assert any(f"`{method} {path}`" in file.read_text() for file in (ROOT / "docs").glob("*.md"))


def test_operations_have_plain_distinct_ids_and_every_reference_resolves():
    ids = [operation["operationId"] for *_, operation in OPERATIONS]

    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", each) for each in ids)
    references = set(re.findall(r"'\$ref': '([^']+)'", str(DOCUMENT)))
    assert references <= {f"#/components/schemas/{name}" for name in DOCUMENT["components"]["schemas"]}


def test_the_docs_page_loads_nothing_from_elsewhere(service):
    html = service.client.get("/docs").text

    assert "://" not in html
    for address in re.findall(r'(?:src|href)="([^"]+)"', html):
        assert service.client.get(address).status_code == 200


def test_the_examples_run_as_they_stand_and_the_replies_fit_their_schemas(service):
    def check(value, schema):
        validator_for(schema | {"components": DOCUMENT["components"]}).validate(value)

    ran = set()
    for method, path, operation in OPERATIONS:
        body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
        in_path = [each for each in operation.get("parameters", ()) if each["in"] == "path"]
        required = [each for each in operation.get("parameters", ()) if each.get("required")]
        if method == "DELETE" or (body and "example" not in body) or not all("examples" in each for each in required):
            continue
        values = {each["name"]: next(iter(each["examples"].values()))["value"] for each in required}
        query = {each["name"]: values[each["name"]] for each in required if each not in in_path}

        reply = service.client.request(method, path.format(**values), params=query, json=body.get("example"))

        assert reply.status_code in (200, 201), (method, path, reply.text)
        if body:
            check(body["example"], body["schema"])
        if reply.headers["content-type"] == "application/json":
            check(reply.json(), operation["responses"][str(reply.status_code)]["content"]["application/json"]["schema"])
        ran.add(operation["operationId"])
    assert ran >= {"train_tree", "predict", "evaluate_tree", "prune_tree", "create_dataset", "move_alias", "get_tree"}
