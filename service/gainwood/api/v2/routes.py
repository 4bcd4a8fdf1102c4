"""/v2: the Open Inference Protocol, as programs written for KServe, MLServer or Triton speak it."""

from contextlib import ExitStack
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request
from starlette.datastructures import QueryParams
from starlette.types import Receive, Scope

from gainwood.api.http.openapi import TreeName, takes_options
from gainwood.api.http.permissions import require_tree
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.bodies import Spool, receive_into
from gainwood.api.requests.options import refuse_unknown
from gainwood.api.routes import operations
from gainwood.api.routes.examples import APPLICANT
from gainwood.api.service import Service, TheService
from gainwood.api.v2 import model as v2_model
from gainwood.api.v2.tensors import JSON_LENGTH, ONLY_JSON, Framing
from gainwood.api.v2.types import (
    InferenceError,
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReadiness,
    ServerLiveness,
    ServerMetadata,
    ServerReadiness,
)
from gainwood.api.v2.versions import version_of
from gainwood.store.keys import Caller

_ERROR = {"model": InferenceError, "description": "The protocol's own form of an error."}
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"description": f"JSON. Binary outputs follow it, after `{JSON_LENGTH}` bytes.", "content": _BINARY}
}

router = APIRouter(prefix="/v2", tags=["inference protocol"], responses={"4XX": _ERROR, "5XX": _ERROR})

Version = Annotated[str, Path(description="The id of one of the alias's trees, or `1` for its first, and so on.")]


def _takes_tensors() -> dict[str, Any]:
    inputs = [
        {"name": name, "shape": [1, 1], "datatype": "BYTES" if isinstance(value, str) else "FP64", "data": [value]}
        for name, value in APPLICANT["rows"][0].items()
    ]
    extra = takes_options(InferenceRequest, {"inputs": inputs})
    extra["requestBody"]["content"] |= _BINARY
    about = {"description": "With binary inputs: how many bytes of the body are JSON.", "schema": {"type": "integer"}}
    return extra | {"parameters": [{"name": JSON_LENGTH, "in": "header", **about}]}


@router.get("/", include_in_schema=False)
@router.get("", response_model=ServerMetadata)
async def get_server_metadata(request: Request) -> Reply:
    return json_reply({"name": "gainwood", "version": request.app.version, "extensions": ["binary_tensor_data"]})


@router.get("/health/live", response_model=ServerLiveness)
async def get_server_liveness() -> Reply:
    return json_reply({"live": True})


@router.get("/health/ready", response_model=ServerReadiness)
async def get_server_readiness(service: TheService) -> Reply:
    """As `/ready`."""
    await operations.get_readiness(service)
    return json_reply({"live": True, "ready": True})


@router.get("/models/{tree}", response_model=ModelMetadata)
async def get_model_metadata(tree: TreeName, service: TheService) -> Reply:
    """The tree's columns as inputs, in the order that a matrix has them, and its outputs."""
    return json_reply(v2_model.metadata(tree, await service.trees.get(tree), service.trees.recordings.get(tree)))


@router.get("/models/{tree}/versions/{version}", response_model=ModelMetadata)
async def get_version_metadata(tree: TreeName, version: Version, service: TheService) -> Reply:
    loaded = await version_of(service, tree, version)
    return json_reply(v2_model.metadata(tree, loaded, service.trees.recordings.get(tree)))


@router.get("/models/{tree}/ready", response_model=ModelReadiness)
async def get_model_readiness(tree: TreeName, service: TheService) -> Reply:
    """200 once the tree is loaded. Any other status says that it is not ready."""
    await service.trees.get(tree)
    return json_reply({"name": tree, "ready": True})


@router.get("/models/{tree}/versions/{version}/ready", response_model=ModelReadiness)
async def get_version_readiness(tree: TreeName, version: Version, service: TheService) -> Reply:
    await version_of(service, tree, version)
    return json_reply({"name": tree, "ready": True})


@router.post(
    "/models/{tree}/infer", response_model=InferenceResponse, responses=_ANSWERS, openapi_extra=_takes_tensors()
)
async def infer(tree: TreeName, request: Request, service: TheService) -> Reply:
    """Predict, with the same answers as `/predict`."""
    return await answer(service, request.scope, request.receive, dict(request.scope["headers"]), tree, None)


@router.post(
    "/models/{tree}/versions/{version}/infer",
    response_model=InferenceResponse,
    responses=_ANSWERS,
    openapi_extra=_takes_tensors(),
)
async def infer_with_version(tree: TreeName, version: Version, request: Request, service: TheService) -> Reply:
    return await answer(service, request.scope, request.receive, dict(request.scope["headers"]), tree, version)


def answer_at_once(
    service: Service,
    caller: Caller,
    query: bytes,
    headers: dict[bytes, bytes],
    body: bytes,
    name: str,
    version: str | None,
) -> Reply | None:
    """None, or any error, unless the request is quick to answer and has nothing to wait for."""
    loaded = service.trees.at_hand(name, caller)
    if loaded is None or query or version not in (None, loaded.id):
        return None
    reply = v2_model.infer(service.offload.inline, loaded, None, name, body, Framing.of(headers), caller)
    service.count_served(name, loaded, reply.served)
    return reply


async def answer(
    service: Service, scope: Scope, receive: Receive, headers: dict[bytes, bytes], name: str, version: str | None
) -> Reply:
    """The Content-Type is not asked, since tritonclient sends none."""
    caller, settings = scope["caller"], service.settings
    await require_tree(service, caller, name)
    if scope["query_string"]:
        refuse_unknown(QueryParams(scope["query_string"]), ())
    framing = Framing.of(headers)
    limit, setting = settings.max_file_bytes, "max_file_bytes"
    if framing == ONLY_JSON:
        limit, setting = min((limit, setting), (settings.max_json_bytes, "max_json_bytes"))
    with ExitStack() as cleanup:
        advice = f"Send fewer rows, or raise the setting {setting}."
        spool = Spool(service.offload, cleanup, limit, advice, digested=False)
        await receive_into(spool, receive, headers | {b"content-type": b""})
        body = await spool.content()
        chosen = None if version is None else await version_of(service, name, version)
        task = v2_model.infer, name, body, framing, caller
        loaded, reply = await service.answer(name, caller, *task, small=isinstance(body, bytes), version=chosen)
    service.count_served(name, loaded, reply.served)
    return reply
