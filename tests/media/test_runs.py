"""Media of runs that a worker trains, and what becomes of them with the disk."""

from pathlib import Path

import pytest

from rldeck.features.operations.disk.backup import back_up
from rldeck.features.operations.disk.restore import restore
from rldeck.settings import Settings
from tests.compare.lab import open_lab
from tests.media.samples import items, shades
from tests.support.api import TINY, ApiCalls
from tests.support.server import Server


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, plugin = tmp_path_factory.mktemp("site"), Path(__file__).with_name("plugin.py")
    with Server(folder / "data", slots=1, plugins=[plugin], env={"TEST_MARKS": str(folder)}) as up:
        yield up


def stored_bytes(site, run):
    return sum(file.stat().st_size for file in (site.data_dir / "artifacts/runs" / run["id"]).glob("media/*"))


def test_a_resumed_run_has_each_item_once(site):
    (run,) = site.train(**TINY, algo="ppo_watched", callbacks=["painter"])["runs"]
    assert run["attempt"] == 2
    assert shades(site, run["id"]) == [(16, 16), (32, 132), (48, 148), (64, 164)]
    ((step, rewards),) = items(site, run["id"], "rewards", "histogram")
    assert (step, rewards.json()["total"]) == (64, 64)
    assert "The text 'long' was not kept: it is larger than 1 MiB, the limit." in run["notes"]
    images = [answer.content for _, answer in items(site, run["id"], "frame", "image")]
    assert stored_bytes(site, run) == sum(map(len, [*images, rewards.content]))


def test_a_scripts_media_count_in_disk_use_backups_and_the_trash(site, tmp_path):
    script = {"algo": "sketcher", "env_id": "CartPole-v1", "n_timesteps": 1, "video": False}
    experiment = site.post("/experiments", script)
    run = site.wait(f"/runs/{experiment['runs'][0]['id']}")
    assert [shades(site, run["id"], tag) for tag in ("frame", "drawn")] == [[(1, 101)], [(2, 102)]]
    assert run["media_count"] == 2

    back_up(Settings(data_dir=site.data_dir), tmp_path / "backup.tar")
    copy = tmp_path / "copy"
    copy.mkdir()
    with open_lab(copy) as lab:
        restore(Settings(data_dir=copy, database_url=f"sqlite:///{copy}/lab.db"), tmp_path / "backup.tar")
        restored = ApiCalls()
        restored.api = lab.api
        assert shades(restored, run["id"]) == [(1, 101)]

    site.api.delete(f"/experiments/{experiment['id']}").raise_for_status()
    assert site.api.get(f"/runs/{run['id']}/media").status_code == 404
    files = (site.data_dir / "artifacts/runs" / run["id"]).rglob("*")
    assert site.get("/storage")["trash_bytes"] == sum(file.stat().st_size for file in files if file.is_file())
    assert stored_bytes(site, run) > 0
    site.api.delete("/trash").raise_for_status()
    assert stored_bytes(site, run) == 0
