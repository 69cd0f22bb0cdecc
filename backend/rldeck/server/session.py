"""Logging a browser in and out."""

from typing import Any

from fastapi import APIRouter, Request, Response

from rldeck.schemas.answers.server import SessionView
from rldeck.server.login import Login

router = APIRouter(tags=["server"])

_COOKIE_SECONDS = 365 * 24 * 3600


@router.get("/session")
async def get_session(request: Request) -> SessionView:
    """Whose token this is."""
    return SessionView.of(request.user)


@router.post("/session", status_code=204)
async def log_in(request: Request, response: Response) -> None:
    """Gives a browser an HttpOnly cookie in exchange for the token."""
    login: Login = request.app.state.login
    response.set_cookie(value=login.cookie_for(request.user), max_age=_COOKIE_SECONDS, **_cookie(request))


@router.delete("/session", status_code=204)
async def log_out(request: Request, response: Response) -> None:
    """Removes the browser's cookie."""
    response.delete_cookie(**_cookie(request))


def _cookie(request: Request) -> dict[str, Any]:
    return {
        "key": request.app.state.login.cookie_name,
        "path": request.app.state.settings.path_prefix or "/",
        "httponly": True,
        "samesite": "strict",
        "secure": request.url.scheme == "https",
    }
