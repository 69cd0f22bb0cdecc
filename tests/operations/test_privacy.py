"""rldeck's files are closed to other accounts wherever they lie, and a user's own stay as they are."""

import os
import stat
import subprocess
import tarfile
from pathlib import Path

import pytest

from rldeck.server.launcher.prepare import migrate_stores
from rldeck.settings import Settings
from rldeck.store.artifacts import Artifacts
from tests.support.commands import run_command
from tests.support.server import Server

RELEASED = Path(__file__).parents[1] / "releases" / "0.1.0" / "data.tar.xz"
RUN = "runs/0123456789abcdef"


@pytest.fixture(autouse=True)
def _usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def open_to_others(folder):
    """But for the passing files of jobs, which their worker's folder hides."""
    found = set()
    for parent, folders, files in os.walk(folder):
        found |= {Path(parent, name) for name in folders + files if mode_of(Path(parent, name)) & 0o077}
        folders[:] = [name for name in folders if not name.startswith("rldeck-worker-")]
    return {str(path.relative_to(folder)) for path in found}


def users_folder(path):
    path.mkdir()
    (path / "notes.txt").write_text("mine")
    return path


def rldeck(*arguments, **settings):
    status, _, err = run_command(*arguments, **settings)
    assert status == 0, err


def test_folders_made_beforehand_keep_their_mode_and_show_nothing(tmp_path):
    data, models, restored = (users_folder(tmp_path / name) for name in ("data", "models", "restored"))
    settings = {"RLDECK_ARTIFACTS_URL": str(models)}
    with Server(data, env=settings) as server:
        server.train()
        server.wait_until_idle()
        assert (data / "rldeck.db-wal").exists()
        assert open_to_others(data) == {"notes.txt"}
    assert list(models.glob("runs/*/*/*/final*.zip"))
    rldeck("backup", tmp_path / "all.tar", "--data-dir", data, **settings)
    rldeck("restore", tmp_path / "all.tar", "--data-dir", restored)
    for folder in (data, models, restored):
        assert (mode_of(folder), open_to_others(folder)) == (0o755, {"notes.txt"})
    with tarfile.open(tmp_path / "all.tar") as backup:
        assert {mode_of(tmp_path / "all.tar") & 0o077, *(member.mode & 0o077 for member in backup)} == {0}


def test_what_0_1_0_left_open_is_closed(tmp_path):
    data = users_folder(tmp_path / "data")
    subprocess.run(["tar", "-xf", RELEASED, "-C", data], check=True)
    for name in ("broker.db", "embedded/log", "scratch/local-1.lock", "scratch/local-1/job"):
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        (data / name).touch()
    assert {"rldeck.db", "artifacts/runs"} < open_to_others(data)
    migrate_stores(Settings(data_dir=data))
    assert (mode_of(data), open_to_others(data)) == (0o755, {"notes.txt"})


def test_a_users_files_among_rldecks_stay_as_they_are(tmp_path):
    theirs = {"runs", "runs/PPO_1", "runs/PPO_1/notes.txt", "scratch", "scratch/notes.txt"}
    theirs |= {"scratch/poetry.lock"}
    (tmp_path / RUN).mkdir(parents=True)
    (tmp_path / RUN / "model.zip").touch()
    users_folder(tmp_path / "runs" / "PPO_1")
    (users_folder(tmp_path / "scratch") / "poetry.lock").touch()
    database = f"sqlite:///{tmp_path / 'elsewhere.db'}"
    migrate_stores(Settings(data_dir=tmp_path, artifacts_url=str(tmp_path), database_url=database))
    assert open_to_others(tmp_path) == theirs


def test_a_folder_that_is_set_up_for_a_group_is_shared_with_it_alone(tmp_path):
    shared, model = tmp_path / "shared", tmp_path / "model.zip"
    shared.mkdir()
    shared.chmod(0o2775)
    model.touch()
    Artifacts(str(shared)).move_in(model, f"{RUN}/model.zip")
    assert [mode_of(shared / name) for name in (".", "runs", RUN, f"{RUN}/model.zip")] == [
        0o2775,
        0o2770,
        0o2770,
        0o660,
    ]
