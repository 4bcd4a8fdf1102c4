"""The routes, put together."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request
from fastapi.dependencies.models import Dependant
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from gainwood.api.http import problems
from gainwood.api.http.openapi import PROBLEMS, finish_document
from gainwood.api.http.permissions import require_path
from gainwood.api.requests.options import refuse_unknown
from gainwood.api.routes import (
    aliases,
    compare,
    datasets,
    decisions,
    drift,
    evaluation,
    explain,
    exports,
    keys,
    operations,
    predictions,
    trees,
)
from gainwood.api.v2 import routes as v2
from gainwood.errors import GainwoodError
from gainwood.web.site import add_web_page

ROUTERS = (
    trees.router,
    evaluation.router,
    explain.router,
    compare.router,
    drift.router,
    exports.router,
    predictions.router,
    datasets.router,
    aliases.router,
    decisions.router,
    keys.router,
    v2.router,
    operations.router,
)

_DESCRIPTION = """Decision trees that people can answer for.

Run the example of `POST /trees` first: it trains the tree that the other examples use.

A route that takes a table takes it as a JSON object with `rows`, as a file in the body or in a form's part `file`, or
as `dataset`. Options go beside `rows`, in the query or in the form."""


def build_app() -> FastAPI:
    app = FastAPIOffline(
        title="Gainwood",
        version=version("gainwood"),
        description=_DESCRIPTION,
        docs_url=None,  # `add_web_page` serves it.
        redoc_url=None,
        static_url="/static/docs",
        responses=PROBLEMS,
        dependencies=[Depends(_check_request)],
        generate_unique_id_function=lambda route: route.name,
    )
    for router in ROUTERS:
        app.include_router(router)
    add_web_page(app)
    for kind in (GainwoodError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, problems.handle)
    app.openapi = partial(finish_document, app)  # type: ignore[method-assign]
    return app


async def _check_request(request: Request) -> None:
    await require_path(request.app.state.service, request.scope["caller"], request.path_params)
    _refuse_unknown_parameters(request)


def _refuse_unknown_parameters(request: Request) -> None:
    """A route that reads its own options refuses for itself. Pages and probes take what a caller adds."""
    route = request.scope["route"]
    exempt = not route.include_in_schema or "requestBody" in (route.openapi_extra or {}) or "operations" in route.tags
    if request.scope["query_string"] and not exempt:
        refuse_unknown(request.query_params, set(_query_names(route.dependant)))


def _query_names(dependant: Dependant) -> Iterator[str]:
    yield from (parameter.alias for parameter in dependant.query_params)
    for inner in dependant.dependencies:
        yield from _query_names(inner)
