"""The server that commands start for themselves, in real processes."""

import json
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from rldeck import Client
from tests.support.api import plain_environment
from tests.support.server import PLUGINS, RLDECK
from tests.support.waiting import wait_until


def processes_on(data_dir):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("RLDECK_DATA_DIR") == str(data_dir):
                found.append(process)
    return found


@pytest.fixture
def data_dir(tmp_path):
    yield tmp_path / "data"
    for process in processes_on(tmp_path / "data"):
        process.kill()


@pytest.fixture
def start(data_dir):
    started = []

    def start(*arguments):
        command = [*RLDECK, *map(str, arguments), "--data-dir", data_dir]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, env=plain_environment(), **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_commands_share_it_and_the_last_one_stops_it(start, data_dir, offline):
    slow = ("--env", "FaultyCartPole-v0", "--env-kwargs", "delay:0.01", "-n", "1e6", "--eval-freq", "0")
    first = start("train", *offline.quick, "--name", "first", "--slots", 2, "--gym-packages", *PLUGINS)
    wait_until((data_dir / "url").exists, "the server", timeout=600)
    second = start("train", *slow, "--name", "second")
    out, err = first.communicate()
    assert (first.returncode, out.partition(" after")[0]) == (0, "first: finished"), err
    assert "Start `rldeck up " in out.splitlines()[-1]

    with Client(data_dir=data_dir) as client:
        wait_until(lambda: [each for each in client.experiments(name="second") if each.progress], "steps")
    second.send_signal(signal.SIGINT)
    _, err = second.communicate()
    assert (second.returncode, processes_on(data_dir)) == (130, [])
    assert "It does not go on: it is paused. `rldeck resume " in err

    (data_dir / "url").write_text("left by a power cut")
    listing = start("ls", "--json")
    finished, paused = sorted(json.loads(listing.communicate()[0]), key=lambda each: each["name"])
    assert (paused["status"], finished["status"], processes_on(data_dir)) == ("paused", "finished", [])
    assert paused["runs"][0]["checkpoint_step"] == paused["runs"][0]["step"] > 0


def test_a_killed_command_leaves_no_process(start, data_dir):
    command = start("train")
    wait_until(lambda: len(processes_on(data_dir)) >= 4, "the server's parts", timeout=600)
    command.kill()
    wait_until(lambda: not processes_on(data_dir), "the server's end", every=0.5)


def test_a_package_that_does_not_load_is_named(start, data_dir):
    command = start("train", "--gym-packages", "a_module_that_is_missing")
    _, err = command.communicate()
    assert (command.returncode, processes_on(data_dir)) == (1, [])
    assert "a_module_that_is_missing" in err
    assert "Traceback" not in err
