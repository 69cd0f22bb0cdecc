"""Messages on their way through Apprise, to receivers on loopback."""

import subprocess
import sys

import pytest

from rldeck.errors import UserError
from rldeck.features.notifications.sender import receivers_at
from tests.support.api import plain_environment
from tests.support.receivers import silent_webhook, webhook
from tests.support.server import RLDECK
from tests.support.waiting import wait_until


def test_a_commands_own_server_tells_of_the_end_and_waits_for_no_receiver(tmp_path):
    command = [*RLDECK, "train", "--name=told", "--preset=defaults", "-n=64", "-params", "n_steps:64"]
    command += ["--no-video", "--final-episodes=1", f"--data-dir={tmp_path}"]
    with webhook() as (url, received), silent_webhook() as (silent_url, silent):
        env = plain_environment() | {"RLDECK_NOTIFY": f"{silent_url} {url}"}
        subprocess.run(command, env=env, check=True, capture_output=True)
        (message,) = wait_until(lambda: received, "the message")
        with silent.accept()[0] as connection:  # whose sender still waits, after the command has ended
            connection.settimeout(0.2)
            with pytest.raises(TimeoutError):
                list(iter(lambda: connection.recv(4096), b""))
    assert (message["title"], message["type"]) == ("Experiment “told” has finished", "success")
    assert message["message"].startswith("Score: ")
    assert "\nhttp://127.0.0.1:8000/experiments/" in message["message"]
    wait_until(lambda: "did not take the message" in (tmp_path / "embedded/log").read_text(), "the warning")


def test_a_bad_address_or_a_missing_extra_is_refused_without_showing_the_secret(monkeypatch, caplog):
    with pytest.raises(UserError, match="cannot use") as refusal:
        receivers_at("json://127.0.0.1:9/a slak://secret")
    assert "secret" not in str(refusal.value) + caplog.text
    monkeypatch.setitem(sys.modules, "apprise", None)
    with pytest.raises(UserError, match="notify"):
        receivers_at("json://127.0.0.1:9/a")
