"""Tokens, Host, Origin and limits, on a server of their own that logs as JSON under a path prefix."""

import json
import re
import stat
import subprocess
from contextlib import ExitStack

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from rldeck.server.guards import STORE_NOTHING
from rldeck.server.login import MAX_FAILURES_A_MINUTE
from rldeck.server.stream import MAX_STREAMS
from tests.support import faults
from tests.support.api import QUICK_SPEC, TINY
from tests.support.ports import free_port
from tests.support.server import Server
from tests.support.skipping import require_program
from tests.support.streams import stream
from tests.support.waiting import wait_until

SETTINGS = {
    "RLDECK_LOG_FORMAT": "json",
    "RLDECK_PATH_PREFIX": "/lab/rl",
    "RLDECK_ALLOWED_HOSTS": "rl.example",
}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("guarded") / "data", env=SETTINGS) as running:
        yield running


@pytest.fixture(scope="module")
def routes(guarded):
    paths = guarded.get("/openapi.json")["paths"]
    found = [
        (method, re.sub(r"{\w+}", "x", path).removeprefix("/api/v1"))
        for path in paths
        for method in paths[path]
    ]
    assert len(found) > 50
    return found


def new_token(server, name, read_only=False):
    return server.post("/tokens", {"name": name, "read_only": read_only})


def test_every_route_but_health_needs_a_token(guarded, routes):
    with guarded.client(None) as stranger:
        let_in = [
            route
            for route in [*routes, ("get", "/openapi.json")]
            if stranger.request(*route).status_code != 401
        ]
    assert let_in == [("get", "/health")]


def test_a_read_only_token_reads_and_cannot_write(guarded, routes):
    experiment = guarded.train(**TINY)
    with guarded.client(new_token(guarded, "viewer", read_only=True)["token"]) as viewer:
        writes = [(method, path) for method, path in routes if method != "get"]
        assert {path for method, path in writes if viewer.request(method, path).status_code != 403} == set(
            STORE_NOTHING
        )
        assert viewer.get(f"/runs/{experiment['runs'][0]['id']}/model").is_success
        assert viewer.post("/experiments/validate", json=QUICK_SPEC).is_success
        assert viewer.get("/session").json() == {"name": "viewer", "read_only": True}


def test_a_named_token_signs_its_work_is_stored_hashed_and_can_be_revoked(guarded):
    token = new_token(guarded, "nightly")
    assert guarded.api.post("/tokens", json={"name": "nightly"}).status_code == 409
    with guarded.client(token["token"]) as named, guarded.client(None) as browser:
        assert named.post("/experiments", json=QUICK_SPEC | TINY).json()["created_by"] == "nightly"
        assert named.post("/tokens", json={"name": "another"}).status_code == 403
        browser.cookies = named.post("/session").cookies
        assert browser.get("/experiments").is_success
        with stream(named) as events:
            next(events)
            guarded.api.delete(f"/tokens/{token['id']}").raise_for_status()
            later = guarded.post("/runs", {"experiment": "after the revocation"})
            assert later["id"] not in str(list(events))
        assert named.get("/experiments").status_code == browser.get("/experiments").status_code == 401
    stored = b"".join(path.read_bytes() for path in guarded.data_dir.glob("rldeck.db*"))
    assert b"nightly" in stored
    assert token["token"].encode() not in stored


def test_the_printed_link_has_the_prefix(guarded):
    assert guarded.link == f"http://127.0.0.1:{guarded.port}/lab/rl/#token={guarded.token}\n"


def test_the_cookie_is_not_the_token_and_hidden_from_scripts(guarded):
    with guarded.client(guarded.token) as browser:
        cookie = browser.post("/session").headers["set-cookie"]
    assert guarded.token not in cookie
    assert {"HttpOnly", "SameSite=strict", "Path=/lab/rl"} <= set(cookie.split("; "))
    with guarded.client(None) as forger:
        assert forger.get("/session", headers={"Cookie": cookie.partition(".")[0] + ".00"}).status_code == 401


def test_the_server_listens_on_loopback_and_keeps_its_token_private(guarded):
    listening = [
        each
        for process in faults.parts(guarded, "rldeck.server")
        for each in process.net_connections()
        if each.status == "LISTEN"
    ]
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    assert stat.S_IMODE((guarded.data_dir / "token").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1", 200),
        ("[::1]", 200),
        ("RL.example", 200),
        ("other.example", 400),
        ("localhost.example", 400),
        ("[", 400),
    ],
)
def test_only_known_hosts_are_answered(guarded, host, status):
    assert guarded.api.get("/health", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_page_of_another_origin_cannot_write(guarded, headers):
    assert guarded.api.post("/experiments/validate", json=QUICK_SPEC, headers=headers).status_code == 403
    own = {"Origin": f"http://127.0.0.1:{guarded.port}"}
    assert guarded.api.post("/experiments/validate", json=QUICK_SPEC, headers=own).is_success


def test_pages_may_load_nothing_from_elsewhere_and_no_file_outside_the_dashboard_is_served(guarded):
    page = httpx.get(f"{guarded.url}/experiments/x", trust_env=False)
    assert '<base href="/lab/rl/"' in page.text
    assert page.headers["content-security-policy"].startswith("default-src 'self';")
    assert httpx.get(f"{guarded.url}/%2e%2e/package.json", trust_env=False).text == page.text


def test_large_and_deep_bodies_are_refused(guarded):
    endless = (b" " * 65_536 for _ in range(32))
    for content in (b" " * (2 << 20), endless):
        assert guarded.api.post("/experiments", content=content).status_code == 413
    for path in ("/experiments", "/experiments/grid", "/runs"):
        for depth in (900, 100_000):
            deep = '{"experiment": "x", "grid": {}, "base": {"config": ' + "[" * depth + "]" * depth + "}}"
            answer = guarded.api.post(path, content=deep, headers={"Content-Type": "application/json"})
            assert answer.status_code == 422


def test_streams_are_limited(guarded):
    with guarded.client(guarded.token) as asking, ExitStack() as held:
        clients = [held.enter_context(guarded.client(guarded.token)) for _ in range(MAX_STREAMS // 50)]
        opened = [held.enter_context(stream(client)) for client in clients for _ in range(50)]
        assert {next(events)[1] for events in opened} == {"ready"}
        with asking.stream("GET", "/events") as refused:
            assert refused.status_code == 429
    wait_until(lambda: "rldeck_streams 0.0" in guarded.api.get("/metrics").text, "the streams to close")


def test_a_reverse_proxy_passes_the_api_and_the_stream_under_a_prefix(guarded, tmp_path):
    port = free_port()
    temporary = "".join(
        f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {temporary} "
        f"server {{ listen 127.0.0.1:{port}; location /lab/rl/ {{ proxy_pass "
        f"http://127.0.0.1:{guarded.port}/; "
        "proxy_http_version 1.1; proxy_set_header X-Forwarded-Host $http_host; } } }"
    )
    command = [
        require_program("nginx", "/usr/sbin/nginx"),
        "-p",
        tmp_path,
        "-c",
        "nginx.conf",
        "-e",
        "stderr",
    ]
    headers = {"Authorization": f"Bearer {guarded.token}", "Origin": f"http://127.0.0.1:{port}"}
    with (
        subprocess.Popen(command) as nginx,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}/lab/rl/api/v1", headers=headers, timeout=60
        ) as client,
    ):
        try:
            wait_until((tmp_path / "pid").exists, "nginx")
            assert client.get("/openapi.json").json()["servers"] == [{"url": "/lab/rl"}]
            with stream(client) as events:
                assert next(events)[1] == "ready"
                made = client.post("/experiments", json=QUICK_SPEC).json()
                assert next(
                    data
                    for _, kind, data in events
                    if kind == "points" and data["experiment_id"] == made["id"]
                )
        finally:
            nginx.terminate()


def test_metrics_and_readiness(guarded):
    guarded.train()
    families = {
        each.name: each.samples for each in text_string_to_metric_families(guarded.api.get("/metrics").text)
    }
    assert families["rldeck_workers"][0].value == 1
    assert families["rldeck_points"][0].value > 100
    assert {"kind": "train", "status": "finished"} in [sample.labels for sample in families["rldeck_jobs"]]
    assert "create_experiment" in {sample.labels["route"] for sample in families["rldeck_request_seconds"]}
    assert guarded.get("/ready") == {"status": "ready", "broker": True}


def test_logs_are_json_and_hold_no_token(guarded):
    secret = new_token(guarded, "careless")["token"]
    with guarded.client(secret) as careless:
        careless.get(f"/experiments/{secret}", params={"token": secret})
    lines = [json.loads(line) for line in guarded.output.splitlines() if line.startswith("{")]
    assert {"route": "get_experiment", "status": 404, "by": "careless"}.items() <= [
        line for line in lines if line.get("by") == "careless"
    ][-1].items()
    assert secret not in guarded.output
    assert guarded.token not in json.dumps(lines)


def test_guessing_is_cut_off_without_locking_out_those_who_were_let_in(guarded):
    elsewhere = {"X-Forwarded-For": "192.0.2.1"}  # as a proxy on this machine would name its client
    unused = new_token(guarded, "unused")["token"]

    def status(token):
        return guarded.api.get(
            "/session", headers=elsewhere | {"Authorization": f"Bearer {token}"}
        ).status_code

    wait_until(
        lambda: [status("guess") for _ in range(MAX_FAILURES_A_MINUTE + 1)][-1] == 429 == status(unused),
        "a refusal",
    )
    assert status(guarded.token) == 200
