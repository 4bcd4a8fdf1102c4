"""Serving the page, its files and the example tables. None of them holds data, so none needs a key."""

from pathlib import Path

from fastapi import FastAPI
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from gainwood.store.migrate import bundled

_HERE = Path(__file__).parent
_REVALIDATE = {"Cache-Control": "no-cache"}  # Or a browser mixes old and new modules after an upgrade.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_REVALIDATE)
        return response


def add_web_page(app: FastAPI) -> None:
    app.add_api_route("/", _show_page, methods=["GET", "HEAD"], include_in_schema=False)
    app.add_api_route("/docs", _show_docs, include_in_schema=False)
    app.mount("/static/page", _Files(directory=_HERE / "static"))
    app.mount("/static/examples", _Files(directory=bundled("examples")))


async def _show_page() -> Response:
    return FileResponse(_HERE / "index.html", headers={"Content-Security-Policy": _POLICY, **_REVALIDATE})


async def _show_docs() -> Response:
    return FileResponse(_HERE / "docs.html", headers=_REVALIDATE)
