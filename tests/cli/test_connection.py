"""The client before servers that are not as they should be."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rldeck import Client


@pytest.fixture
def answering():
    """The address of a server that gives these statuses and JSON bodies in turn."""
    answers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answers.pop(0)
            self.send_response_only(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield lambda *given: answers.extend(given) or f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_proxys_error_is_one_line(offline, answering):
    status, _, err = offline("ls", "--url", answering((403, {"errors": [{"code": 7}]})))
    assert (status, err.endswith("answered 403 Forbidden.\n")) == (1, True)


def test_a_wait_says_once_why_no_worker_takes_the_job(offline, answering, caplog):
    queued = (200, {"status": "queued", "waiting": "No worker is ready to take a job."})
    with Client(answering(queued, queued, (200, {"status": "finished"}))) as client:
        client.wait("/rollouts/1")
    assert caplog.messages == ["rldeck: Waiting. No worker is ready to take a job."]
