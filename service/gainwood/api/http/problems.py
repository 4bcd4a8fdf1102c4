"""Every error as an RFC 9457 problem reply."""

from collections.abc import Mapping
from http import HTTPMethod, HTTPStatus
from typing import Any

import msgspec
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Match

from gainwood.api.http.replies import Reply, json_reply
from gainwood.errors import GainwoodError, MalformedRequest, MethodNotAllowed, NotFound, unexpected
from gainwood.validation import invalid_option

PROBLEM_JSON = "application/problem+json"
RETRY_AFTER_SECONDS = 2


class Problem(BaseModel):
    """What went wrong. Other fields may name what the problem is about."""

    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str | None = None
    status: int
    code: str = Field(description="For programs to act on.")
    detail: str = Field(description="The cause and the way out.")
    tree: str | None = None
    column: str | None = None
    row: int | None = Field(None, description="Counted from 0.")
    option: str | None = None


def problem_reply(fault: Mapping[str, Any], path: str = "") -> Reply:
    """`fault` is from `GainwoodError.as_dict`. Under /v2 it takes the form that the protocol's clients read."""
    status = fault["status"]
    problem = {"type": "about:blank", "title": HTTPStatus(status).phrase, **fault}
    problem["detail"] = problem["detail"].encode(errors="replace").decode()
    if f"{path}/".startswith("/v2/"):
        reply = json_reply({"error": problem["detail"]}, 400 if status == HTTPStatus.UNPROCESSABLE_ENTITY else status)
    else:
        reply = Reply(msgspec.json.encode(problem, enc_hook=str), PROBLEM_JSON.encode(), status)
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        reply.with_headers({"Retry-After": str(RETRY_AFTER_SECONDS)})
    elif status == HTTPStatus.UNAUTHORIZED:
        reply.with_headers({"WWW-Authenticate": "Bearer"})
    return reply


def reply_to(error: Exception, path: str) -> Reply:
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        error = invalid_option({**fault, "loc": fault["loc"][1:]})
    if isinstance(error, HTTPException):
        return problem_reply(_routing_error(error).as_dict(), path).with_headers(error.headers or {})
    return problem_reply((error if isinstance(error, GainwoodError) else unexpected()).as_dict(), path)


async def handle(request: Request, error: Exception) -> Reply:
    if isinstance(error, HTTPException) and error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
        error.headers = {"Allow": ", ".join(_allowed_methods(request))}
    return reply_to(error, request.scope["path"])


def _allowed_methods(request: Request) -> list[str]:
    """Each method has a route of its own, and the framework names only the first of them."""
    if "app_root_path" in request.scope:  # A folder of static files.
        return [HTTPMethod.GET, HTTPMethod.HEAD]
    return [
        method
        for method in HTTPMethod
        if any(route.matches({**request.scope, "method": method})[0] == Match.FULL for route in request.app.routes)
    ]


def _routing_error(error: HTTPException) -> GainwoodError:
    if error.status_code == HTTPStatus.NOT_FOUND:
        return NotFound("There is no such route. /docs lists them.")
    if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
        return MethodNotAllowed("This route does not take that method. /docs lists what it takes.")
    return MalformedRequest(error.detail)
