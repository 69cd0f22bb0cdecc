from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import median

from playwright.sync_api import Browser, Page

from tests.support.server import Server

RETURN_TAG = "rollout/ep_rew_mean"


@contextmanager
def new_tab(browser: Browser, server: Server, height: int = 900) -> Iterator[Page]:
    """Logged in, with nothing cached."""
    with browser.new_context(base_url=server.url, viewport={"width": 1440, "height": height}) as context:
        context.set_default_timeout(120_000)
        context.request.post("/api/v1/session", headers={"Authorization": f"Bearer {server.token}"})
        yield context.new_page()


def report(what: str, seconds: Sequence[float], target: float) -> None:
    print(
        f"| {what} | {median(seconds):.2f} | {max(seconds):.2f} | {len(seconds)} | {target:g} |", flush=True
    )
