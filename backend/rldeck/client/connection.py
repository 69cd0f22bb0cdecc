"""Finding the server, and turning what goes wrong into errors that a user can read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import httpx

from rldeck.errors import UserError
from rldeck.settings import Settings

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TIMEOUT = httpx.Timeout(120, connect=5)


class NoServerError(UserError):
    """No server is known, or it does not answer."""


class ApiError(UserError):
    """The server refused the request."""

    def __init__(self, response: httpx.Response) -> None:
        try:
            problem = dict(response.json())
        except (ValueError, TypeError):
            problem = {}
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
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        try:
            is_local = url == local_url or httpx.URL(self.url).host in _LOOPBACK
        except httpx.InvalidURL as error:
            raise UserError(f"{url!r} is not an address: {error}") from None
        # The data folder's token is for this machine's server alone.
        self.token = token or settings.token or (_read(settings.token_file) if is_local else None)
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1",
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
            return response.json() if response.read() else None

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    response.read()
                    raise ApiError(response)
                yield response
        except httpx.TransportError as error:
            raise NoServerError(f"The server at {self.url} does not answer: {error}") from error

    def download(self, path: str, target: Path, **options: Any) -> Path:
        """The file appears only once it is whole."""
        partial = target.with_name(f"{target.name}.part")
        try:
            with self.stream("GET", path, **options) as response, partial.open("wb") as file:
                file.writelines(response.iter_bytes())
            return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def _read(file: Path) -> str | None:
    try:
        return file.read_text().strip()
    except OSError:
        return None
