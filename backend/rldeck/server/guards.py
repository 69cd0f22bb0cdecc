"""What every request passes before a route sees it: Host, Origin, token and size."""

import ipaddress
import socket
from urllib.parse import urlsplit

from sqlalchemy.exc import OperationalError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rldeck.errors import InvalidFieldError
from rldeck.server.error_handlers import answer_for
from rldeck.server.login import Login
from rldeck.server.routing.limits import BODY_LIMIT_KEY, MAX_BODY_BYTES
from rldeck.settings import Settings

API_PREFIX = "/api/v1"
OPEN_PATH = f"{API_PREFIX}/health"

# What a read-only token may post to.
STORE_NOTHING = (
    *("/session", "/experiments/validate", "/specs/from-zoo", "/specs/to-zoo"),
    *("/comparisons", "/comparisons/table", "/comparisons/figure", "/comparisons/report"),
    *("/ablations", "/ablations/table", "/ablations/figure"),
)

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
    def __init__(self, app: ASGIApp, login: Login, settings: Settings, public: bool) -> None:
        self._app = app
        self._login = login
        self._prefix = settings.path_prefix
        self._public = public
        self._host_names = {"localhost", *settings.allowed_hosts}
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

        # A proxy may strip the prefix, or pass it on.
        if f"{scope['path']}/".startswith(f"{self._prefix}/"):
            scope["path"] = scope["path"].removeprefix(self._prefix) or "/"
        _read_unlabelled_body_as_json(scope)
        request = HTTPConnection(scope)
        answer = self._app
        try:
            await self._check(request)
        except (HTTPException, InvalidFieldError, OperationalError) as error:
            answer = answer_for(error)
        await answer(scope, _limited(request, receive), send_with_headers)

    async def _check(self, request: HTTPConnection) -> None:
        host, path = request.headers.get("host", ""), request.scope["path"]
        writes = request.scope["method"] not in _READS
        if not self._host_allowed(host):
            raise HTTPException(400, "This server does not answer to that Host. See RLDECK_ALLOWED_HOSTS.")
        if writes and _from_another_site(request):
            raise HTTPException(403, "A page of another origin may not change anything here.")
        if "\0" in path or b"%00" in request.scope["query_string"]:
            raise InvalidFieldError("", "The address holds a NUL character.")
        if not path.startswith("/api/") or path == OPEN_PATH:
            return
        identity = request.scope["user"] = await self._login.identify(request)
        if identity is None:
            detail = "Send `Authorization: Bearer TOKEN`, or open the link that the server printed."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if identity.read_only and writes and path.removeprefix(API_PREFIX) not in STORE_NOTHING:
            raise HTTPException(403, "This token is read-only.")

    def _host_allowed(self, host: str) -> bool:
        """Another site's name may resolve to this machine (DNS rebinding); an address cannot be borrowed."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._host_names or ipaddress.ip_address(name).is_loopback or self._public
        except ValueError:
            return False


def _read_unlabelled_body_as_json(scope: Scope) -> None:
    """`curl -d` calls JSON a form. No route takes such a form, and the Origin check stops a page's."""
    headers = MutableHeaders(scope=scope)
    if headers.get("content-type") in (None, "application/x-www-form-urlencoded"):
        headers["content-type"] = "application/json"


def _from_another_site(request: HTTPConnection) -> bool:
    if origin := request.headers.get("origin"):
        # A page cannot add X-Forwarded-Host to a request for another origin, so a proxy has set it.
        own = [request.headers.get(name, "").lower() for name in ("host", "x-forwarded-host")]
        return (origin.partition("://")[2].lower() or origin) not in own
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
