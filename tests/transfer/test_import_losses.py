"""No upload costs a point that was imported before, or doubles one."""

import numpy as np
import pytest
from sqlalchemy import delete, update

from rldeck.settings import Settings
from rldeck.store import tables
from rldeck.store.database import Database
from tests.logs.files import EVENTS, LATER_EVENTS, ramp, record, saved, session_start

FIRST, SECOND = f"PPO_1/{EVENTS}", f"PPO_1/{LATER_EVENTS}"
THIRD = "PPO_1/events.out.tfevents.1700002000.host.3.0"
MONITOR = "r,l,t\n"


def changes(report):
    return [run["change"] for run in report["runs"]]


def all_runs(project):
    return [run for experiment in project.experiments() for run in experiment["runs"]]


@pytest.mark.parametrize("later", [range(4096, 98305, 4096), range(40960, 98305, 4096)])
def test_another_training_in_a_folder_of_the_same_name_is_no_resume(project, later):
    (first,) = project.upload({FIRST: ramp(range(2048, 98305, 2048))})["runs"]
    (second,) = project.upload({SECOND: ramp(later, shift=1)})["runs"]
    assert (len(project.steps(first)), project.steps(second)) == (48, list(later))
    assert (second["change"], second["source"]) == ("created", "PPO_1")


@pytest.mark.parametrize("uploads", [[[FIRST, SECOND]], [[FIRST], [SECOND]], [[FIRST], [FIRST, SECOND]]])
def test_a_split_gives_back_the_points_that_a_resume_replaced(project, server, client, uploads):
    earlier, later = [1, 2, 3, 9, 4, 5, 8, 6], [7, 8, 10]
    files = {FIRST: ramp(earlier) + ramp([1], "old"), SECOND: ramp(later, shift=100) + ramp([7], "new")}
    for names in uploads:
        (run,) = project.upload({name: files[name] for name in names})["runs"]
    assert project.steps(run) == [1, 2, 3, 4, 5, 6, 7, 8, 10]
    assert server.get(f"/runs/{run['id']}/resumes")["items"] == [{"file": SECOND, "step": 7, "replaced": 2}]

    one, two = ({"id": half.id, "step": half.step} for half in client.split_run(run["id"]))

    assert changes(project.upload(files)) == ["unchanged", "unchanged"]
    assert project.points(one) == [(step, step) for step in earlier]
    assert project.points(two) == [(step, step + 100) for step in later]
    assert [project.steps(each, tag) for each in (one, two) for tag in ("old", "new")] == [[1], [], [], [7]]
    assert (one["id"], one["step"], two["step"]) == (run["id"], 9, 10)
    assert project.seeds() == [("PPO", [1]), ("PPO (2)", [1])]
    assert server.api.post(f"/runs/{run['id']}/split").status_code == 409


def test_a_run_is_split_at_the_file_that_is_named(project, server, client):
    files = {FIRST: ramp(range(1, 11)), SECOND: ramp(range(8, 21), shift=100)}
    files |= {
        THIRD: record(session_start(15)) + ramp([16], shift=200),
        "PPO_1/monitor.csv": MONITOR + "5,1,1\n",
    }
    (run,) = project.upload(files)["runs"]
    refused = server.api.post(f"/runs/{run['id']}/split", json={"file": FIRST})
    assert (refused.status_code, SECOND in refused.text) == (422, True)
    one, two = client.split_run(run["id"], file=SECOND)
    assert project.steps({"id": one.id}) == list(range(1, 11))
    assert project.steps({"id": two.id}) == [*range(8, 15), 16]
    assert project.points({"id": two.id}, "episode/return") == [(1, 5)]
    assert project.steps({"id": client.split_run(two.id)[0].id}) == list(range(8, 21))


def test_an_earlier_file_that_has_grown_leaves_the_later_one_in_place(project):
    project.upload({FIRST: ramp([1, 2, 3])})
    project.upload({SECOND: ramp([5, 6], shift=100)})
    (run,) = project.upload({FIRST: ramp([1, 2, 3, 4, 5])})["runs"]
    assert project.points(run) == [(1, 1), (2, 2), (3, 3), (4, 4), (5, 105), (6, 106)]


def test_points_that_were_replaced_without_a_record_come_back_with_their_file(project, server, client):
    first = {FIRST: ramp(range(1, 11))}
    (run,) = project.upload(first | {SECOND: ramp([8, 12], shift=100)})["runs"]
    database = Database(Settings(data_dir=server.data_dir).database)
    with database.write() as session:  # as 0.1.0 stored it
        for table in (tables.EventFile, tables.ReplacedPoints):
            session.execute(delete(table).filter_by(run_id=run["id"]))
        session.execute(update(tables.ImportedRun).filter_by(run_id=run["id"]).values(settings=None))
    database.close()
    assert changes(project.upload(first)) == ["unchanged"]
    halves = [project.steps({"id": half.id}) for half in client.split_run(run["id"])]
    assert halves == [list(range(1, 11)), [8, 12]]


@pytest.mark.parametrize("above", [("logs/PPO_1/", "PPO_1/", ""), ("", "PPO_1/", "logs/PPO_1/")])
def test_the_same_files_from_a_parent_or_child_folder_are_not_doubled(project, above):
    for size, folder in enumerate(above, 2):
        steps = range(1, size + 1)
        episodes = "".join(f"{step},1,{step}\n" for step in steps)
        project.upload(
            {f"{folder}{EVENTS}": ramp(steps), f"{folder}monitor/0.monitor.csv": MONITOR + episodes}
        )
    (run,) = all_runs(project)
    assert project.steps(run) == project.steps(run, "episode/return") == [1, 2, 3, 4]


def test_a_folder_dropped_beside_its_parent_is_not_doubled(project):
    assert changes(project.upload({FIRST: ramp([1]), f"logs/{FIRST}": ramp([1])})) == ["created"]


@pytest.mark.parametrize(
    ("name", "tag", "content"),
    [
        ("monitor.csv", "episode/return", lambda value: f"{MONITOR}{value},1,1\n"),
        ("progress.csv", "loss", lambda value: f"step,loss\n1,{value}\n"),
        (
            "evaluations.npz",
            "eval/mean_reward",
            lambda value: saved(np.savez, timesteps=[1], results=[[value]]),
        ),
    ],
    ids=["monitor", "progress", "evaluations"],
)
def test_a_file_written_anew_beside_known_events_replaces_nothing(project, name, tag, content):
    events = {FIRST: ramp([1, 2])}
    (first,) = project.upload(events | {f"PPO_1/{name}": content(1)})["runs"]
    again = events | {SECOND: ramp([3]), f"PPO_1/{name}": content(2)}
    report = project.upload(again)
    assert [project.points(run, tag) for run in report["runs"]] == [[(1, 1)], [(1, 2)]]
    assert project.steps(first) == [1, 2, 3]
    assert project.seeds() == [("PPO", [1]), (f"PPO (new {name})", [1])]
    assert changes(project.upload(again)) == ["unchanged", "unchanged"]


def test_a_file_left_in_the_folder_does_not_make_new_events_replace_the_old(project):
    stale = {"PPO_1/progress.csv": "step,loss\n1,1\n"}
    (first,) = project.upload(stale | {FIRST: ramp([1, 2, 3])})["runs"]
    assert changes(project.upload(stale | {SECOND: ramp([1, 2], shift=100)})) == ["created"]
    assert project.points(first) == [(1, 1), (2, 2), (3, 3)]


def test_a_table_with_other_values_replaces_nothing(project):
    for value in (1, 2):
        project.upload({"runs.csv": f"name,seed,tag,step,value\na,0,r,1,{value}\n"})
    assert sorted(project.points(run) for run in all_runs(project)) == [[(1, 1)], [(1, 2)]]
