"""Documenting routes that read their own bodies, and finishing the OpenAPI document."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import FastAPI, Path
from pydantic import BaseModel

from gainwood.api.http.problems import PROBLEM_JSON, Problem
from gainwood.api.routes.examples import ALIAS
from gainwood.tables.raw import FORMAT_NAMES

_REF = "#/components/schemas/{model}"
_FILE = {"type": "string", "format": "binary"}
_ROWS = {
    "rows": {
        "type": "array",
        "items": {"anyOf": [{"type": "object", "additionalProperties": True}, {"type": "array", "items": {}}]},
        "description": "Objects, or arrays in the order of `columns`.",
    },
    "columns": {"type": "array", "items": {"type": "string"}, "description": "The names, if the rows are arrays."},
}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A retry with the same key gets what the first request created.",
    "schema": {"type": "string", "maxLength": 255},
}
_PROBLEM = {"content": {PROBLEM_JSON: {"schema": {"$ref": _REF.format(model="Problem")}}}}

PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request was refused.", **_PROBLEM},
    "5XX": {"description": "The service could not answer. 503 comes with `Retry-After`.", **_PROBLEM},
}

TreeName = Annotated[str, Path(description="A tree's id or an alias.", openapi_examples={ALIAS: {"value": ALIAS}})]


def takes_table(
    model: type[BaseModel], example: Mapping[str, Any], *, creates: bool = False, in_path: str = ""
) -> dict[str, Any]:
    """`openapi_extra` for a route that calls `take_table` with this model."""
    extra = takes_options(model, example, creates=creates, beside=_ROWS)
    schema = model.model_json_schema()
    # The page fills a form's optional fields with made-up values, so it gets them as query parameters.
    required = {name: schema["properties"][name] for name in schema.get("required", ())}
    form = {"type": "object", "properties": {"file": _FILE, **required}, "required": ["file", *required]}
    extra["requestBody"]["content"] |= {
        "multipart/form-data": {"schema": form | {"description": "Any other option may be a field too."}},
        "application/octet-stream": {"schema": _FILE | {"description": f"{FORMAT_NAMES}; plain, gzipped or zipped."}},
    }
    extra["parameters"] += [
        _query_parameter(name, option) for name, option in schema["properties"].items() if name != in_path
    ]
    return extra


def takes_options(
    model: type[BaseModel], example: Mapping[str, Any], *, creates: bool = False, beside: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """`openapi_extra` for a route that calls `take_options` with this model."""
    schema = model.model_json_schema(ref_template=_REF)
    definitions = schema.pop("$defs", {})
    definitions[model.__name__] = schema | {"properties": {**beside, **schema["properties"]}}
    body = {"schema": {"$ref": _REF.format(model=model.__name__)}, "example": dict(example)}
    return {
        "requestBody": {"required": True, "content": {"application/json": body}},
        "parameters": [_IDEMPOTENCY_KEY] if creates else [],
        "x-schemas": definitions,
    }


def _query_parameter(name: str, option: Mapping[str, Any]) -> dict[str, Any]:
    choices = [choice for choice in option.get("anyOf", [option]) if choice.get("type") != "null"]
    schema = {key: value for key, value in choices[0].items() if key not in ("default", "description", "title")}
    description = option.get("description", "")
    inner = schema.get("items", schema)
    if inner.get("type") == "object" or "$ref" in inner:
        schema, description = {"type": "string"}, f"{description} As JSON."
    elif len(choices) > 1 or "anyOf" in inner:
        schema = {"type": "array", "items": {"type": "string"}} if "items" in schema else {"type": "string"}
    return {"name": name, "in": "query", "description": description, "schema": schema}


def finish_document(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema is None:
        document = FastAPI.openapi(app)
        components = document["components"]
        components["schemas"]["Problem"] = Problem.model_json_schema()
        for operations in document["paths"].values():
            for operation in operations.values():
                components["schemas"] = operation.pop("x-schemas", {}) | components["schemas"]
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{}, {"key": []}]
    return app.openapi_schema or {}
