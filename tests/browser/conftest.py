import re
import zlib

import pytest
from playwright.sync_api import expect

from tests.browser.chromium import CHROMIUM_NAMES, HEADLESS_SHELL, build_dashboard, launch
from tests.support.skipping import require_program

PATIENCE_MS = 90_000
# Chromium logs these by itself for every refused or broken request, which the page then explains.
_NETWORK_NOISE = re.compile(r"Failed to load resource|net::ERR_")

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def browser():
    chromium = require_program(HEADLESS_SHELL, *CHROMIUM_NAMES)
    build_dashboard(require_program("npm"))
    with launch(chromium) as running:
        yield running


@pytest.fixture
def open_page(browser):
    """Opens a page, not logged in. A script error, or a request to any other host, fails the test."""
    contexts, faults = [], []

    def on_console(message):
        if message.type == "error" and not _NETWORK_NOISE.search(message.text):
            faults.append(message.text)

    def open_for(server, **options):
        defaults = {
            "viewport": {"width": 1360, "height": 900},
            "reduced_motion": "reduce",  # videos that play by themselves cost much CPU
            "permissions": ["clipboard-read", "clipboard-write"],
        }
        context = browser.new_context(base_url=server.url, **defaults | options)
        context.set_default_timeout(PATIENCE_MS)
        own = (server.url, "blob:", "data:")
        context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        context.on("console", on_console)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        contexts.append(context)
        return context.new_page()

    yield open_for
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(open_page, server):
    """Logged in to the shared server. `page.goto` takes paths."""
    page = open_page(server)
    assert page.request.post("/api/v1/session", headers={"Authorization": f"Bearer {server.token}"}).ok
    return page


@pytest.fixture
def project(request):
    """A name of this test's own. It has no words: the sidebar lists it where other tests look for theirs."""
    return f"p-{zlib.crc32(request.node.nodeid.encode()):08x}"
