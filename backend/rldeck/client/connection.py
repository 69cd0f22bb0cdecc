"""Finding the server, and turning what goes wrong into errors that a user can read."""

import base64
import hashlib
import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.message import Message
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx

from rldeck.errors import UserError
from rldeck.schemas.vocabulary import ENDED
from rldeck.settings import Settings

logger = logging.getLogger("rldeck")

_API = "/api/v1"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MAX_PORT = 65535
_TIMEOUT = httpx.Timeout(120, connect=5)


class NoServerError(UserError):
    """No server is known, or it does not answer."""


class ApiError(UserError):
    """The server refused the request."""

    def __init__(self, response: httpx.Response) -> None:
        problem = {}
        # A proxy, or another program at that address, has errors of its own shape.
        if response.headers.get("Content-Type", "").startswith("application/problem+json"):
            with suppress(ValueError, TypeError):
                problem = dict(response.json())
        self.status = response.status_code
        self.errors: list[dict[str, str]] = problem.get("errors") or []
        """For invalid input, each `field` with its `message`."""
        detail = problem.get("detail") or f"{response.url} answered {self.status} {response.reason_phrase}."
        super().__init__("The server refused the token. Set RLDECK_TOKEN." if self.status == 401 else detail)


class Connection:
    """The address and token are the arguments, else RLDECK_URL and RLDECK_TOKEN, else the data folder's."""

    def __init__(
        self, url: str | None = None, token: str | None = None, data_dir: Path | None = None
    ) -> None:
        settings = Settings(data_dir=data_dir) if data_dir else Settings()
        local_url = _read(settings.url_file)
        url = url or settings.url or local_url
        if not url:
            raise NoServerError("No server is running. Start one with `rldeck up`, or set RLDECK_URL.")
        is_local = url == local_url
        url = url.strip().partition("#")[0]  # as in the link that `rldeck up` prints, which ends in the token
        self.url = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix(_API)
        try:
            address = httpx.URL(self.url)
        except httpx.InvalidURL as error:
            raise UserError(f"{url!r} is not an address: {error}") from None
        if not address.host or (address.port or 0) > _MAX_PORT:
            raise UserError(f"{url!r} is not an address, such as http://127.0.0.1:8000.")
        is_local = is_local or address.host in _LOOPBACK
        # The data folder's token is for this machine's server alone.
        self.token = token or settings.token or (_read(settings.token_file) if is_local else None)
        if self.token and not (self.token.isascii() and self.token.isprintable()):
            raise UserError("The token holds characters that no token has. Check RLDECK_TOKEN.")
        self._http = httpx.Client(
            base_url=self.url + _API,
            headers={"Authorization": f"Bearer {self.token}"} if self.token else {},
            timeout=_TIMEOUT,
            trust_env=not is_local,  # a proxy cannot reach this machine's loopback
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> Any:
        """The JSON answer of any route. The path starts after `/api/v1`; the options are httpx's."""
        with self.stream(method, path, **options) as response:
            try:
                return response.json() if response.read() else None
            except ValueError:
                raise UserError(f"What answers at {self.url} is not an rldeck server.") from None

    def items(self, path: str, **params: Any) -> Iterator[Any]:
        """Those of any list, page after page."""
        while True:
            page = self.request("GET", path, params=params)
            yield from page["items"]
            if page["next"] is None:
                return
            params["cursor"] = page["next"]

    def wait(self, path: str) -> Any:
        """The experiment, run or job at this path, once it has ended in any way."""
        pause = 0.02
        said: set[str | None] = {None}
        while (thing := self.request("GET", path))["status"] not in ENDED:
            if (reason := thing.get("waiting")) not in said:
                said.add(reason)
                self._tell_of_waiting(reason)
            time.sleep(pause := min(pause * 1.2, 1.0))
        return thing

    def _tell_of_waiting(self, reason: str) -> None:
        logger.warning("rldeck: Waiting. %s", reason)

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        if (body := options.pop("json", None)) is not None:
            options["content"] = json.dumps(
                body, ensure_ascii=False, allow_nan=False, default=_plain
            ).encode()
            options["headers"] = {"Content-Type": "application/json", **options.get("headers", {})}
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    response.read()
                    raise ApiError(response)
                yield response
        except httpx.TransportError as error:
            raise NoServerError(f"The server at {self.url} does not answer: {error}") from error

    def download(self, path: str, target: Path, *, method: str = "GET", **options: Any) -> Path:
        """The file appears only once it is whole. In a folder it gets the name that the server gives."""
        with self.stream(method, path, **options) as response:
            if target.is_dir():
                target /= _file_name(response)
            if target.is_symlink() or (target.exists() and not target.is_file()):  # as /dev/stdout is
                _save(response, target)
                return target
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = target.with_name(f"{target.name}.{os.getpid()}.part")
            try:
                _save(response, partial)
                return partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)


def route(*parts: object) -> str:
    """A path of the API, in which users' text stays one part."""
    return "".join(f"/{quote(str(part), safe='', errors='replace').replace('.', '%2E')}" for part in parts)


def _plain(value: Any) -> Any:
    """What scripts hold and JSON lacks, as in `seeds=range(5)` or a value from `np.arange`."""
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise UserError(f"{value!r:.80} cannot be sent. Give numbers, lists and names, such as 'relu'.")


def _file_name(response: httpx.Response) -> str:
    header = Message()
    header["Content-Disposition"] = response.headers.get("Content-Disposition", "")
    return Path(header.get_filename("")).name.lstrip(".") or "download"


def _save(response: httpx.Response, target: Path) -> None:
    digest = hashlib.sha256()
    with target.open("wb") as file:
        for block in response.iter_bytes():
            digest.update(block)
            file.write(block)
    given = response.headers.get("Repr-Digest")
    if given and given != f"sha-256=:{base64.b64encode(digest.digest()).decode()}:":
        raise UserError("The file does not match its digest: it was damaged in the store, or on its way.")


def _read(file: Path) -> str | None:
    try:
        return file.read_text().strip()
    except OSError:
        return None
