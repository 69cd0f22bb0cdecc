"""Imported media: stored once, and carried through resumes, splits, moves and exports."""

import pytest
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboardX import SummaryWriter

from rldeck.client.folder_watcher import LogWatcher
from rldeck.logs.paths import local_files
from tests.logs.files import EVENTS, LATER_EVENTS, ramp, record, session_start, summary, write
from tests.media.samples import WRITERS, assert_every_kind, items, pictures, shades

FIRST, SECOND = f"run/{EVENTS}", f"run/{LATER_EVENTS}"


def files_in(folder):
    return {path: file.read_bytes() for path, file in local_files(folder)}


def packs(server, run):
    return list((server.data_dir / "artifacts" / "runs" / run["id"] / "media").glob("*"))


def test_every_kind_of_every_writer_is_imported_and_exported(project, server, tmp_path):
    for name, log in WRITERS.items():
        log(tmp_path / name)
    report = project.upload(files_in(tmp_path))
    assert (report["warnings"], report["skipped"]) == ([], {})
    assert [run["media_added"] for run in report["runs"]] == [12] * len(WRITERS)
    ids = [run["id"] for run in report["runs"]]
    export = server.api.get("/export", params={"run": ids, "format": "tensorboard"}).content
    again = project.upload({"export.zip": export}, project=f"{project.name}-again")["runs"]
    for run_id in ids + [run["id"] for run in again]:
        assert_every_kind(server, run_id)
    assert len(again) == len(WRITERS)


def test_an_image_is_served_only_as_an_image_and_only_by_its_run(project, server):
    one, other = project.upload({FIRST: pictures([1], 'a"\r\n.html'), f"other/{EVENTS}": ramp([1])})["runs"][
        ::-1
    ]
    ((_, answer),) = items(server, one["id"], 'a"\r\n.html', "image")
    assert answer.headers["content-type"] == "image/png"
    assert answer.headers["x-content-type-options"] == "nosniff"
    assert answer.headers["content-disposition"] == 'inline; filename="a-.html-1.png"'
    assert "sandbox" in answer.headers["content-security-policy"]
    assert server.api.get(str(answer.url).replace(one["id"], other["id"])).status_code == 404
    assert server.get(f"/runs/{other['id']}/media") == {"items": []}


def test_a_growing_file_adds_only_what_is_new(project, server):
    content = pictures([1, 2, 3])
    uploads = [content[:-5], content, content, content[:-5]]
    uploads.append(content + record(session_start(2)) + pictures([2], shift=100))
    runs = [project.upload({FIRST: each}, live="true")["runs"][0] for each in uploads]
    assert [(run["change"], run["media_added"], run["media"]) for run in runs] == [
        ("created", 2, 2),
        ("updated", 1, 3),
        ("unchanged", 0, 3),
        ("unchanged", 0, 3),
        ("updated", 1, 2),
    ]
    server.post("/runs/move", {"runs": [runs[0]["id"]], "name": "moved"})
    assert project.upload({f"above/{FIRST}": uploads[-1]})["runs"][0]["change"] == "unchanged"
    assert shades(server, runs[0]["id"]) == [(1, 1), (2, 102)]


def test_a_followed_file_gives_each_image_once_wherever_it_is_cut(project, server, client, tmp_path):
    content, watcher = pictures([1, 2, 3]), LogWatcher(tmp_path)
    for size in (len(content) // 2, len(content)):
        write(tmp_path, {FIRST: content[:size]})
        (run,) = client.import_logs(watcher.changes(), project=project.name, live=True).runs
        watcher.mark_sent()
    assert (run.media_added, shades(server, run.id)) == (2, [(1, 1), (2, 2), (3, 3)])


@pytest.mark.parametrize("uploads", [[[FIRST, SECOND]], [[FIRST], [SECOND]]])
def test_a_resume_replaces_the_overlap_and_a_split_gives_it_back(project, server, uploads):
    files = {
        FIRST: ramp(range(1, 6)) + pictures(range(1, 6)) + pictures([5], "old"),
        SECOND: ramp([4, 6]) + pictures([4, 6], shift=100),
    }
    for names in uploads:
        report = project.upload({name: files[name] for name in names})
    (run,) = report["runs"]
    assert shades(server, run["id"]) == [(1, 1), (2, 2), (3, 3), (4, 104), (6, 106)]
    assert shades(server, run["id"], "old") == [(5, 5)]
    assert "replaced 2 media items" in report["warnings"][-1]

    halves = server.post(f"/runs/{run['id']}/split")

    assert [each["change"] for each in project.upload(files)["runs"]] == ["unchanged"] * 2
    assert shades(server, halves["earlier"]["id"]) == [(step, step) for step in range(1, 6)]
    assert shades(server, halves["later"]["id"]) == [(4, 104), (6, 106)]
    assert [(each["media_count"], len(packs(server, each))) for each in halves.values()] == [(6, 1), (2, 1)]


def test_two_trainings_of_media_alone_can_be_split(project, server):
    (run,) = project.upload({FIRST: pictures([1, 2]), SECOND: pictures([1], shift=100)})["runs"]
    halves = server.post(f"/runs/{run['id']}/split").values()
    assert [shades(server, each["id"]) for each in halves] == [[(1, 1), (2, 2)], [(1, 101)]]


def test_a_split_gives_each_training_its_own_hparams(project, server, tmp_path):
    for lr, steps in ((1, [1, 2]), (2, [3, 4])):
        with SummaryWriter(str(tmp_path / "run"), filename_suffix=f".{lr}") as writer:
            for step in steps:
                writer.add_scalar("r", lr, step)
            writer.add_hparams({"lr": lr}, {"score": lr, "r": -lr})
    files = files_in(tmp_path)
    (run,) = project.upload(files)["runs"]
    halves = server.post(f"/runs/{run['id']}/split").values()
    assert [each["change"] for each in project.upload(files)["runs"]] == ["unchanged"] * 2
    for lr, half in enumerate(halves, 1):
        assert server.get(f"/runs/{half['id']}")["config"] == {"lr": lr}
        assert (project.points(half, "score"), project.points(half, "hparam/r")) == ([(0, lr)], [(0, -lr)])


def test_hparams_that_come_later_join_the_run(project, server, tmp_path):
    with SummaryWriter(str(tmp_path / "run")) as writer:
        writer.add_scalar("r", 1, 1)
    project.upload(files_in(tmp_path))
    (tmp_path / "aside").mkdir()
    for step in (1, 2):
        with SummaryWriter(str(tmp_path / "aside")) as writer:
            writer.add_hparams({"lr": 0.5}, {"score": step}, global_step=step)
        (child,) = filter(lambda path: path.is_dir(), (tmp_path / "aside").iterdir())
        child.rename(tmp_path / "run" / child.name)
        (run,) = project.upload({f"run/{path}": each for path, each in files_in(tmp_path / "run").items()})[
            "runs"
        ]
    assert project.seeds() == [("run", [0])]
    assert project.points(run, "score") == [(1, 1), (2, 2)]
    assert server.get(f"/runs/{run['id']}")["config"] == {"lr": 0.5}


def test_a_metric_stays_when_a_curve_of_its_tag_comes_later(project, tmp_path):
    with SummaryWriter(str(tmp_path / "run")) as writer:
        writer.add_hparams({"lr": 0.5}, {"r": -1})
    files = files_in(tmp_path)
    project.upload(files)
    files[min(files, key=len)] += ramp([1, 2])
    report = project.upload(files)
    (run,) = report["runs"]
    assert (project.steps(run), project.points(run, "hparam/r")) == ([1, 2], [(0, -1)])
    assert report["warnings"] == []


@pytest.mark.parametrize("names", [(None, None), ("one", "two")])
def test_a_sweep_that_is_imported_as_it_goes_holds_each_call_once(project, server, tmp_path, names):
    with SummaryWriter(str(tmp_path / "sweep")) as writer:
        writer.add_scalar("r", 1, 1)
        for lr, name in enumerate(names, 1):
            writer.add_hparams({"lr": lr}, {"score": lr}, name)
    files = files_in(tmp_path)
    last_call = max(path for path in files if path.count("/") == 2)
    project.upload({path: files[path] for path in files if path != last_call})
    report = project.upload(files)
    runs = [server.get(f"/runs/{run['id']}") for run in report["runs"]]
    assert sorted(str(run["config"]) for run in runs) == ["None", "{'lr': 1}", "{'lr': 2}"]
    assert [run["points"] for run in report["runs"]] == [1, 1, 1]
    assert len(project.experiments()) == 3


@pytest.mark.parametrize("lr", [1, None])
def test_a_run_keeps_its_settings_when_another_training_begins_in_its_folder(project, server, lr):
    def table(lr):
        return record(summary(0, *text_pb("hyperparameters", f"|param|value|\n|-|-|\n|lr|{lr}|").value))

    def configs(files):
        return [server.get(f"/runs/{run['id']}")["config"] for run in project.upload(files)["runs"]]

    first = {FIRST: (table(lr) if lr else b"") + ramp([1, 2])}
    assert configs(first | {SECOND: table(2)}) == [{"lr": lr or 2}]
    assert configs(first | {SECOND: table(2) + ramp([1])}) == [lr and {"lr": lr}, {"lr": 2}]
    assert [name for name, _ in project.seeds()] == (["run lr=1", "run lr=2"] if lr else ["run"])


def test_an_imported_run_refuses_a_scripts_media(project, server):
    (run,) = project.upload({FIRST: ramp([1])})["runs"]
    text = {"tag": "note", "kind": "text", "step": 1, "content": "late"}
    refusal = server.api.post(f"/runs/{run['id']}/media", json={"items": [text]})
    assert refusal.status_code == 409
    assert refusal.json()["detail"] == "Only a run that was made by POST /runs takes anything from a script."
