"""What every request passes before a route sees it: Host, Origin, token and size."""

import ipaddress
import socket
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rldeck.api.session import Login
from rldeck.web.models import BODY_LIMIT_KEY, MAX_BODY_BYTES
from rldeck.web.problems import invalid, problem

API_PREFIX = "/api/v1"
OPEN_PATH = f"{API_PREFIX}/health"

_READS = ("GET", "HEAD", "OPTIONS")
_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "media-src 'self' blob:; font-src 'self' data:; object-src 'none'; base-uri 'self'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "private, no-cache",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guards:
    def __init__(self, app: ASGIApp, login: Login, allowed_hosts: Iterable[str], public: bool) -> None:
        self._app = app
        self._login = login
        self._public = public
        self._host_names = {"localhost", *allowed_hosts}
        if public:
            self._host_names.add(socket.gethostname().lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = HTTPConnection(scope)
        answer = self._refusal(request) or self._app
        await answer(scope, _limited(request, receive), send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        host, path = request.headers.get("host", ""), request.scope["path"]
        if not self._host_allowed(host):
            return problem(
                400, f"This server does not answer to the host {host!r}. See RLDECK_ALLOWED_HOSTS."
            )
        if request.scope["method"] not in _READS and _from_another_site(request):
            return problem(403, "A page of another origin may not change anything here.")
        if not path.startswith("/api/") or path == OPEN_PATH:
            return None
        # A wrong token is refused even beside a good cookie, so that a login never seems to have worked.
        authorise = self._login.by_token if "authorization" in request.headers else self._login.by_cookie
        if not authorise(request):
            detail = "Send `Authorization: Bearer TOKEN`, or open the link that the server printed."
            return problem(401, detail, headers={"WWW-Authenticate": "Bearer"})
        if "\0" in path or b"%00" in request.scope["query_string"]:
            return invalid([("", "The address holds a NUL character.")])
        return None

    def _host_allowed(self, host: str) -> bool:
        """Another site's name may resolve to this machine (DNS rebinding); an address cannot be borrowed."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._host_names or ipaddress.ip_address(name).is_loopback or self._public
        except ValueError:
            return False


def _from_another_site(request: HTTPConnection) -> bool:
    if origin := request.headers.get("origin"):
        return origin.partition("://")[2].lower() != request.headers["host"].lower()
    return request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none")


def _limited(request: HTTPConnection, receive: Receive) -> Receive:
    declared = request.headers.get("content-length", "")
    received = 0

    def check(size: int) -> None:
        # Routing has happened by the time a body is read.
        extra = getattr(request.scope.get("route"), "openapi_extra", None) or {}
        limit = extra.get(BODY_LIMIT_KEY, MAX_BODY_BYTES)
        if limit is not None and size > limit:
            raise HTTPException(413, f"The body is larger than this route's limit of {limit:,} bytes.")

    async def receive_within_limit() -> Message:
        nonlocal received
        check(int(declared) if declared.isdecimal() else 0)
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    return receive_within_limit
