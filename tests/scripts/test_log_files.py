"""From the files in a script's folder to stored curves, as they grow and change."""

from contextlib import closing

import pytest
from tensorboardX import SummaryWriter

from rldeck.spec import resolve
from rldeck.store import media, series
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.migrate import migrate
from rldeck.store.tables import Experiment, Run
from rldeck_worker.scripts.curves import Curves
from rldeck_worker.scripts.file_media import FileMedia
from rldeck_worker.scripts.files import entries_in
from rldeck_worker.scripts.log_files import LogFiles
from rldeck_worker.training.held_media import HeldMedia
from tests.logs.files import EVENTS, LATER_EVENTS, write
from tests.media.samples import pictures


@pytest.fixture
def curves():
    return Curves(resolve({"algo": "ppo", "env_id": "CartPole-v1"}).spec, print)


@pytest.fixture
def database(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/test.db")) as opened:
        migrate(opened)
        yield opened


@pytest.fixture
def run(database):
    with database.write() as session:
        session.add(run := Run(seed=0, experiment=Experiment(name="script")))
    return run


@pytest.fixture
def look(database, run, curves, tmp_path):
    """Reads `tmp_path / "run"`, and gives all curves that are then stored."""
    (tmp_path / "run").mkdir()
    held = HeldMedia(Artifacts(str(tmp_path / "artifacts")), run)
    of_files = FileMedia(held)

    def stored(ended=False):
        files = {path: entry.file for path, entry in entries_in(tmp_path / "run").items()}
        curves.take_files(LogFiles(tmp_path, lambda: None, of_files).read(files, ended=ended))
        held.pack()
        with database.write() as session:
            for _ in range(2):  # as after a commit whose answer was lost
                for each in (curves, held, of_files):
                    each.store(session, session.get_one(Run, run.id))
            for each in (curves, held, of_files):
                each.mark_stored()
            tags = series.counts(session, run.id)
            return {tag: series.read(session, run.id, tag)["value"].tolist() for tag in tags}

    return stored


def test_a_row_counts_once_it_is_whole_and_a_rewritten_file_replaces_its_points(look, tmp_path):
    sheet = tmp_path / "run" / "progress.csv"
    sheet.write_text("step,loss\n1,0.5\n2,0.1")
    assert look() == {"loss": [0.5]}
    sheet.write_text("step,loss\n1,0.5\n2,0.125\n3,0.25")
    assert look() == {"loss": [0.5, 0.125]}
    assert look(ended=True) == {"loss": [0.5, 0.125, 0.25]}
    sheet.write_text("step,loss,return\n1,9,7\n")
    assert look() == {"loss": [9], "return": [7]}


def test_a_tag_of_several_folders_or_sources_is_never_mixed(look, curves, tmp_path):
    def log(folder, **values):
        with SummaryWriter(tmp_path / "run" / "runs" / "12-00" / folder) as writer:
            for tag, value in values.items():
                writer.add_scalar(tag, value, 1)

    log("train", reward=1, loss=2)
    assert look() == {"reward": [1], "loss": [2]}
    log("eval", reward=3)
    curves.add_point("loss", 1, 4.0, 0.0)
    assert look() == {"train/reward": [1], "eval/reward": [3], "loss": [4], "files/loss": [2]}


def test_media_follow_the_files_as_they_grow_resume_and_move(look, database, run, tmp_path):
    def counts(files):
        write(tmp_path / "run", files)
        look()
        with database.read() as session:
            assert len(media.keys(session, run.id)) == len(list(tmp_path.glob("artifacts/runs/*/media/*")))
            return {tag: count for tag, _, count in media.tags(session, run.id)}

    assert counts({f"a/{EVENTS}": pictures([1, 2])}) == {"frame": 2}
    assert counts({f"a/{EVENTS}": pictures([1, 2, 3, 4])}) == {"frame": 4}
    assert counts({f"a/{LATER_EVENTS}": pictures([3])}) == {"frame": 3}
    assert counts({f"b/{EVENTS}": pictures([1])}) == {"a/frame": 3, "b/frame": 1}
    (tmp_path / "run" / "a").rename(tmp_path / "run" / "c")
    assert counts({}) == {"b/frame": 1, "c/frame": 3}
