import httpx
import pytest

from tests.browser.chromium import FRONTEND


@pytest.mark.usefixtures("browser")  # which builds the dashboard
@pytest.mark.parametrize(("accepted", "encoding"), [("gzip, br", "gzip"), ("identity", None)])
def test_a_script_is_compressed_only_for_a_client_that_accepts_it(server, accepted, encoding):
    [script] = (FRONTEND / "dist" / "assets").glob("app-*.js")
    url = f"{server.url}/assets/{script.name}"
    answer = httpx.get(url, headers={"Accept-Encoding": accepted}, trust_env=False)
    assert answer.content == script.read_bytes()
    assert answer.headers.get("content-encoding") == encoding
    assert "javascript" in answer.headers["content-type"]
    assert answer.headers["vary"] == "Accept-Encoding"
