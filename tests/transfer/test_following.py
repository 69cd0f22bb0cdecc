"""`--follow` sends only what is new, and the run is the one that a whole upload would give."""

import json
import os

import pytest

from rldeck.client.folder_watcher import LogWatcher
from rldeck.errors import UserError
from tests.logs.files import EVENTS, ramp, write


def new_bytes(watcher):
    changes = watcher.changes()
    watcher.mark_sent()
    return {path: file.read_bytes()[slice(*changes.pieces[path][:2])] for path, file in changes.files}


def test_only_the_new_whole_rows_of_runs_that_changed_are_sent(tmp_path):
    monitor, progress = "a/monitor/monitor.csv", "a/progress.csv"
    write(
        tmp_path, {f"a/{EVENTS}": "1", monitor: "1\n0.1", progress: "x\n", "a/a.mp4": "1", f"b/{EVENTS}": "1"}
    )
    watcher = LogWatcher(tmp_path)
    assert new_bytes(watcher) == {f"a/{EVENTS}": b"1", progress: b"x\n", monitor: b"1\n", f"b/{EVENTS}": b"1"}
    assert new_bytes(watcher) == {}
    write(tmp_path, {monitor: "1\n0.125\n7", progress: "x,y\n"})
    assert new_bytes(watcher) == {f"a/{EVENTS}": b"", progress: b"x,y\n", monitor: b"0.125\n"}
    os.utime(tmp_path / monitor, (0, 0))
    assert new_bytes(watcher) == {f"a/{EVENTS}": b"", progress: b"", monitor: b"7"}


def test_pieces_add_up_and_a_server_that_lacks_their_beginning_gets_it_again(project, client, tmp_path):
    watcher = LogWatcher(tmp_path)

    def send(**changed):
        [run] = client.import_logs(
            watcher.changes()._replace(**changed), project=project.name, live=True
        ).runs
        watcher.mark_sent()
        return {"id": run.id}

    write(tmp_path, {f"a/{EVENTS}": ramp([1, 2])[:-5], "a/monitor.csv": "r,l,t\n5,1,1\n"})
    run = send()
    write(tmp_path, {f"a/{EVENTS}": ramp([1, 2, 3])})
    assert (send(), project.steps(run)) == (run, [1, 2, 3])
    write(tmp_path, {"a/monitor.csv": "r,l,t\n5,1,1\n6,1,2\n"})
    with pytest.raises(UserError, match="no longer has the beginning"):
        send(follower="one that it never heard of")
    assert watcher.start_again()
    assert (send(), project.points(run, "episode/return")) == (run, [(1, 5), (2, 6)])


def test_pieces_must_fit_their_files(project):
    response = project.send({EVENTS: b"12"}, follower="f", pieces=json.dumps([[5, 6, ""]]))
    assert (response.status_code, "pieces" in response.text) == (422, True)
