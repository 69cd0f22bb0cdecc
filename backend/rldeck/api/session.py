"""Who is let in: the bearer token, or the cookie that a browser gets for it."""

import hmac

from fastapi import APIRouter, Request, Response
from starlette.requests import HTTPConnection

router = APIRouter(tags=["server"])

_COOKIE_SECONDS = 365 * 24 * 3600


class Login:
    def __init__(self, token: str) -> None:
        self._token = token.encode()
        # Cookies ignore ports. So the cookie is not the token, and each server has its own cookie name.
        self.cookie_name = f"rldeck_{self._derived('name')[:8]}"
        self.cookie_value = self._derived("value")

    def by_token(self, request: HTTPConnection) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(
            token.strip().encode("latin-1"), self._token
        )

    def by_cookie(self, request: HTTPConnection) -> bool:
        cookie = request.cookies.get(self.cookie_name, "")
        return hmac.compare_digest(cookie.encode(), self.cookie_value.encode())

    def _derived(self, purpose: str) -> str:
        return hmac.new(self._token, f"cookie {purpose}".encode(), "sha256").hexdigest()


@router.post("/session", status_code=204)
async def log_in(request: Request, response: Response) -> None:
    """Gives a browser an HttpOnly cookie in exchange for the token."""
    login: Login = request.app.state.login
    response.set_cookie(
        login.cookie_name,
        login.cookie_value,
        max_age=_COOKIE_SECONDS,
        httponly=True,
        samesite="strict",
        secure=request.url.scheme == "https",
    )


@router.delete("/session", status_code=204)
async def log_out(request: Request, response: Response) -> None:
    """Removes the browser's cookie."""
    response.delete_cookie(request.app.state.login.cookie_name, httponly=True, samesite="strict")
