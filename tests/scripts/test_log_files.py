"""From the files in a script's folder to stored curves, as they grow and change."""

from contextlib import closing

import pytest
from tensorboardX import SummaryWriter

from rldeck.spec import resolve
from rldeck.store import series
from rldeck.store.database import Database
from rldeck.store.migrate import migrate
from rldeck.store.tables import Experiment, Run
from rldeck_worker.scripts.curves import Curves
from rldeck_worker.scripts.files import entries_in
from rldeck_worker.scripts.log_files import LogFiles


@pytest.fixture
def curves():
    return Curves(resolve({"algo": "ppo", "env_id": "CartPole-v1"}).spec, print)


@pytest.fixture
def database(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/test.db")) as opened:
        migrate(opened)
        yield opened


@pytest.fixture
def look(database, curves, tmp_path):
    """Reads `tmp_path / "run"`, and gives all that is then stored."""
    (tmp_path / "run").mkdir()
    with database.write() as session:
        session.add(run := Run(seed=0, experiment=Experiment(name="script")))

    def stored(ended=False):
        files = {path: entry.file for path, entry in entries_in(tmp_path / "run").items()}
        curves.take_files(LogFiles(tmp_path, lambda: None).read(files, ended=ended))
        with database.write() as session:
            for _ in range(2):  # as after a commit whose answer was lost
                curves.store(session, session.get_one(Run, run.id))
            curves.mark_stored()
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
