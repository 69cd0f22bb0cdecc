"""Serves the built dashboard. Its pages hold no data, so they need no token."""

from contextlib import suppress
from pathlib import Path

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

_PACKAGE = Path(__file__).resolve().parents[1]
_NOT_BUILT = "The dashboard is not built. Start with ./scripts/start, or run `npm run build` in frontend/."


class _Pages(StaticFiles):
    def __init__(self, folder: Path, prefix: str) -> None:
        super().__init__(directory=folder, check_dir=False)
        self._folder = folder
        self._prefix = prefix

    async def check_config(self) -> None:
        """The API works without the dashboard's folder."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if path.startswith("assets/"):  # their names hold a digest of their content
            response = await self._asset(path, scope)
            response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
            response.headers["Vary"] = "Accept-Encoding"
            return response
        try:
            return await super().get_response(path, scope)
        except HTTPException as error:
            if error.status_code != 404:
                raise
            return await run_in_threadpool(self._page, "docs.html" if path == "docs" else "index.html")

    async def _asset(self, path: str, scope: Scope) -> Response:
        """The build leaves a compressed copy beside each script and style sheet."""
        if "gzip" in Headers(scope=scope).get("accept-encoding", ""):
            with suppress(HTTPException):
                response = await super().get_response(f"{path}.gz", scope)
                response.headers["Content-Encoding"] = "gzip"
                return response
        return await super().get_response(path, scope)

    def _page(self, name: str) -> Response:
        try:
            page = (self._folder / name).read_text(encoding="utf-8")
        except FileNotFoundError:
            return PlainTextResponse(_NOT_BUILT, 503)
        return HTMLResponse(page.replace('<base href="/"', f'<base href="{self._prefix}/"', 1))


def install(app: FastAPI, prefix: str) -> None:
    """Every address that is no route of the API gets the dashboard, which routes in the browser."""
    # A wheel holds the built files inside the package; a checkout has them under frontend/.
    folder = _PACKAGE / "dashboard"
    if not folder.is_dir():
        folder = _PACKAGE.parents[1] / "frontend" / "dist"
    pages = _Pages(folder, prefix)

    async def fallback(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].startswith("/api/"):
            raise HTTPException(404, "There is no such route. They are listed at /docs.")
        await pages(scope, receive, send)

    app.router.default = fallback
