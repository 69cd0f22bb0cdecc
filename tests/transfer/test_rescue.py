"""A Writer whose script is stopped, or whose server is away, loses nothing and doubles nothing."""

import math
import signal
import socket
import subprocess
import sys
import textwrap
from contextlib import contextmanager

import pytest

from rldeck import Writer
from rldeck.client.connection import Connection, NoServerError
from tests.support.waiting import wait_until

POINTS = 5_000
PRELUDE = """
import multiprocessing, os, signal, sys, threading, time, rldeck
def make(): return rldeck.Writer("script", 3, {{"lr": 0.1}}, project={project!r}, labels=["night"])
def log(writer):
    for step in range({points}): writer.add_scalar("r", step / 7, step)
def terminate(): signal.raise_signal(signal.SIGTERM)
"""


@pytest.fixture
def run_script(project, server, tmp_path):
    """Runs Python in `tmp_path`, by default with a server that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent_url = f"http://127.0.0.1:{silent.getsockname()[1]}"

        def run(code, url=silent_url):
            program = PRELUDE.format(project=project.name, points=POINTS) + textwrap.dedent(code)
            env = server.client_env | {"RLDECK_URL": url}
            command = [sys.executable, "-c", program]
            return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=120)

        yield run


@pytest.fixture
def cut_off(monkeypatch, tmp_path):
    """While it lasts, a Writer's requests are lost; or they arrive, and their answers are lost."""
    monkeypatch.chdir(tmp_path)
    request = Connection.request

    @contextmanager
    def cut(*, arrive=False):
        def lose(*args, **options):
            if arrive:
                request(*args, **options)
            raise NoServerError("The server does not answer.")

        with monkeypatch.context() as patch:
            patch.setattr(Connection, "request", lose)
            yield

    return cut


def open_writer(project, **options):
    address = {"url": project.server.url, "token": project.server.token}
    return Writer("script", 3, project=project.name, **address, **options)


def saved(folder):
    (file,) = folder.glob("rldeck-undelivered-*.csv")
    return file


def upload(project, file, status="finished"):
    """As the dashboard sends it, and into another project."""
    response = project.send({file.name: file.read_bytes()}, project=f"{project.name}-other")
    return project.server.wait(f"/imports/{response.json()['id']}", status)


def assert_whole(project, status):
    (experiment,) = project.experiments()
    (run,) = experiment["runs"]
    assert (experiment["name"], experiment["source"], experiment["labels"]) == ("script", "logged", ["night"])
    assert (run["seed"], run["status"], run["step"]) == (3, status, POINTS - 1)
    assert project.server.get(f"/runs/{run['id']}")["config"] == {"lr": 0.1}
    assert project.points(run) == [(step, step / 7) for step in range(POINTS)]


def test_sigterm_with_the_server_away_loses_nothing(project, run_script, client, tmp_path):
    process = run_script("log(make()); terminate(); print('alive')")
    assert (process.returncode, process.stdout) == (-signal.SIGTERM, "")
    file = saved(tmp_path)
    assert (f"rldeck import {file}" in process.stderr, file.stat().st_mode & 0o777) == (True, 0o600)
    (first,), (second,) = client.import_logs(file).runs, upload(project, file)["runs"]
    assert (first.change, first.points_added, second["change"]) == ("created", POINTS, "unchanged")
    assert_whole(project, "cancelled")


def test_sigterm_with_the_server_there_delivers(project, server, run_script, tmp_path):
    process = run_script("writer = make(); writer.flush(120); log(writer); terminate()", server.url)
    assert process.returncode == -signal.SIGTERM
    for file in tmp_path.iterdir():  # a busy server may have missed the grace period
        upload(project, file)
    assert_whole(project, "cancelled")


@pytest.mark.parametrize(
    ("code", "exit_status", "status"),
    [
        ("handle(lambda *_: os._exit(7)); log(make()); terminate()", 7, "cancelled"),
        ("writer = make(); handle(lambda *_: os._exit(7)); log(writer); terminate()", 7, "cancelled"),
        ("handle(lambda *_: sys.exit(0)); log(make()); terminate(); os._exit(1)", 0, "cancelled"),
        ("writer = make(); old = handle(lambda *how: old(*how)); terminate(); log(writer)", 0, "finished"),
    ],
    ids=["set before", "set after", "exits", "passes it on and lives"],
)
def test_a_scripts_own_handler_decides(project, run_script, tmp_path, code, exit_status, status):
    process = run_script(f"def handle(handler): return signal.signal(signal.SIGTERM, handler)\n{code}")
    assert process.returncode == exit_status, process.stderr
    upload(project, saved(tmp_path))
    assert_whole(project, status)


@pytest.mark.parametrize(
    ("before", "exit_status"),
    [("", -signal.SIGTERM), ("signal.signal(signal.SIGTERM, lambda *_: os._exit(7))", 7)],
    ids=["no handler", "the script's handler"],
)
def test_sigterm_costs_a_writer_in_a_thread_nothing(project, run_script, tmp_path, before, exit_status):
    process = run_script(
        f"""
        {before}
        thread = threading.Thread(target=lambda: log(make())); thread.start(); thread.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(100)
        """
    )
    assert process.returncode == exit_status, process.stderr
    upload(project, saved(tmp_path))
    assert_whole(project, "cancelled")


def test_a_writer_in_a_thread_leaves_children_and_later_handlers_their_signals(project, server, run_script):
    process = run_script(
        """
        from concurrent.futures import ThreadPoolExecutor
        elsewhere = lambda *call: ThreadPoolExecutor().submit(*call).result()
        writer = elsewhere(make)
        child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[100])
        child.start(); child.terminate(); child.join()
        signal.signal(signal.SIGTERM, lambda *_: print("heard", child.exitcode))
        elsewhere(log, writer); elsewhere(writer.close)
        terminate()
        """,
        server.url,
    )
    assert (process.returncode, process.stdout) == (0, "heard -15\n"), process.stderr
    assert_whole(project, "finished")


def test_a_writer_in_a_thread_has_saved_before_any_signal(project, run_script, tmp_path):
    process = run_script(
        f"""
        thread = threading.Thread(target=lambda: log(make())); thread.start(); thread.join()
        deadline = time.time() + 60
        while sum(open(name).read().count("\\n") for name in os.listdir()) <= {POINTS}:
            assert time.time() < deadline
            time.sleep(0.05)
        signal.raise_signal(signal.SIGKILL)
        """
    )
    assert process.returncode == -signal.SIGKILL, process.stderr
    upload(project, saved(tmp_path))
    assert_whole(project, "failed")


def test_forked_copies_log_to_the_run_and_do_not_end_it(project, server, run_script, tmp_path):
    process = run_script(
        """
        writer, forking = make(), multiprocessing.get_context("fork")
        idle = forking.Process(target=time.sleep, args=[100]); idle.start(); idle.terminate(); idle.join()
        busy = forking.Process(target=log, args=[writer]); busy.start(); busy.join()
        writer.add_scalar("later", 1)
        writer.close()
        print(idle.exitcode, busy.exitcode, signal.getsignal(signal.SIGTERM) is signal.SIG_DFL)
        """,
        server.url,
    )
    assert (process.stdout, list(tmp_path.iterdir())) == ("-15 0 True\n", [])
    assert_whole(project, "finished")


def test_the_file_rejoins_a_run_that_has_some_of_its_points(project, server, cut_off, tmp_path):
    writer, tag = open_writer(project, close_timeout=0), ' =odd, "tag"\n'
    writer.add_scalar("r", 1, 1, walltime=5)
    assert writer.flush(120)
    with cut_off(arrive=True):
        writer.add_scalar("r", 1, 1, walltime=5)
        wait_until(lambda: len(project.points({"id": writer.run_id})) == 2, "the batch whose answer is lost")
        writer.add_scalar("r", 1, 1, walltime=5)
        writer.add_scalar("r", math.nan, 2)
        writer.add_scalar(tag, -math.inf, 2**62 + 1)
        writer.close(ValueError("diverged"))
    (first,), (second,) = (upload(project, saved(tmp_path))["runs"] for _ in range(2))
    assert (first["id"], first["points_added"], second["points_added"]) == (writer.run_id, 3, 0)
    assert project.points(first) == [(1, 1), (1, 1), (1, 1), (2, "NaN")]
    assert project.points(first, tag) == [(2**62 + 1, "-Infinity")]
    assert server.get(f"/runs/{writer.run_id}")["error"] == "ValueError: diverged"


def test_a_file_imported_while_its_script_lives_doubles_nothing(project, server, cut_off, tmp_path):
    with cut_off():
        writer = open_writer(project)
        writer.add_scalar("r", 1, 1)
        wait_until(lambda: any(file.stat().st_size for file in tmp_path.iterdir()), "the file")
        upload(project, saved(tmp_path))
    writer.add_scalar("r", 2, 2)
    writer.close()
    (run,) = upload(project, saved(tmp_path))["runs"]
    assert (project.steps(run), server.get(f"/runs/{run['id']}")["status"]) == ([1, 2], "finished")


def test_the_file_goes_once_the_server_is_back(project, cut_off, tmp_path):
    with cut_off():
        writer = open_writer(project)
        writer.add_scalar("r", 1, 1)
        wait_until(lambda: list(tmp_path.iterdir()), "the file")
    writer.close()
    assert (project.steps({"id": writer.run_id}), list(tmp_path.iterdir())) == ([1], [])


def test_a_writer_carries_on_when_a_deletion_is_undone(project, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_writer(project) as writer:
        assert writer.flush(120)
        path = f"/experiments/{project.experiments()[0]['id']}"
        server.api.delete(path).raise_for_status()
        writer.add_scalar("r", 1, 1)
        wait_until(lambda: list(tmp_path.iterdir()), "the file")
        server.post(f"{path}/restore")
        assert writer.flush(120)
    assert (project.steps({"id": writer.run_id}), project.experiments()[0]["status"]) == ([1], "finished")


def test_a_run_in_the_trash_gets_its_file_when_it_is_restored(project, server, cut_off, tmp_path):
    config = {f"note {index}": "a, b\n" * 300 for index in range(100)}  # more than one cell holds
    writer = open_writer(project, config=config, close_timeout=0)
    assert writer.flush(120)
    with cut_off():
        writer.add_scalar("r", 1, 1)
        writer.close()
    path = f"/experiments/{project.experiments()[0]['id']}"
    server.api.delete(path).raise_for_status()
    assert "in the trash" in upload(project, saved(tmp_path), "failed")["error"]
    server.post(f"{path}/restore")
    report = upload(project, saved(tmp_path))
    assert (report["warnings"], project.steps({"id": writer.run_id})) == ([], [1])


def test_the_points_of_a_run_that_was_refused_are_still_imported(project, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_writer(project, silence_timeout=0.5) as writer:
        writer.add_scalar("r", 1, 1)
    report = upload(project, saved(tmp_path))
    assert "timeout_seconds" in report["warnings"][0]
    assert project.steps(report["runs"][0]) == [1]


def test_a_file_of_0_1_0_is_imported(project):
    table = "name,tag,value,dw_time_elapsed,global_step,n_simu\r\nold,r,0.5,0.25,1,4\r\nold,r,NaN,0.5,2,4\r\n"
    (run,) = project.upload({"rldeck-undelivered-0a1b2c3d.csv": table})["runs"]
    assert (project.seeds(), project.points(run)) == ([("old", [4])], [(1, 0.5), (2, "NaN")])
