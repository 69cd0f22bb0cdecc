import gzip
import tarfile

import pytest

from tests.support import faults
from tests.support.api import TINY
from tests.support.commands import run_command as rldeck
from tests.support.lab import Lab
from tests.support.server import PLUGINS, Server
from tests.support.services import Redis
from tests.support.skipping import require_program
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    """Taken while one run trains and another is finished. Both have the same seed and spec."""
    folder = tmp_path_factory.mktemp("backup")
    with Server(folder / "data", plugins=PLUGINS, env=faults.fault_settings(folder / "cues")) as server:
        finished = server.train(**faults.SPEC, labels=["kept"])
        token = server.post("/tokens", {"name": "colleague"})["token"]
        with faults.cue(folder / "cues", "slow"):
            live = server.submit(**faults.SPEC)["runs"][0]["id"]
            wait_until(lambda: server.get(f"/runs/{live}")["checkpoint_step"], "a checkpoint")
            result = rldeck("backup", folder / "all.tar.gz", "--data-dir", server.data_dir)
            assert result.status == 0, result.err
            assert server.get(f"/runs/{live}")["status"] == "running"
        expected = faults.outcome(server, finished["runs"][0]["id"])
    return {
        "file": folder / "all.tar.gz",
        "finished": finished,
        "live": live,
        "outcome": expected,
        "token": token,
    }


def assert_whole(calls, backup):
    assert calls.get(f"/experiments/{backup['finished']['id']}") == backup["finished"]
    assert faults.outcome(calls, backup["finished"]["runs"][0]["id"]) == backup["outcome"]
    assert calls.wait(f"/runs/{backup['live']}")["attempt"] > 1
    assert faults.outcome(calls, backup["live"]) == backup["outcome"]
    with calls.client(backup["token"]) as colleague:
        assert colleague.get("/session").json()["name"] == "colleague"
    calls.train()


def test_a_live_backup_restores_into_a_folder_once(backup, tmp_path):
    assert rldeck("restore", backup["file"], "--data-dir", tmp_path / "data").status == 0
    assert "not empty" in rldeck("restore", backup["file"], "--data-dir", tmp_path / "data").err
    with Server(tmp_path / "data", plugins=PLUGINS) as server:
        assert_whole(server, backup)

        run_id = backup["live"]
        assert server.post("/storage/prune", {"older_than_days": 1}) == {"checkpoints": 0, "bytes": 0}
        kept = server.get(f"/runs/{run_id}/checkpoints")["items"]
        step = next(each["step"] for each in kept if each["kind"] == "periodic")
        for name in (step, "final"):
            server.api.get(f"/runs/{run_id}/model?format=sb3&checkpoint={name}").raise_for_status()
        before = server.get("/storage")["artifact_bytes"]
        freed = server.post("/storage/prune", {"older_than_days": 0})
        assert freed["checkpoints"] == 30
        assert server.get("/storage")["artifact_bytes"] == before - freed["bytes"]
        [converted] = (tmp_path / "data").rglob("model-sb3.zip")
        assert (
            server.api.get(f"/runs/{run_id}/model?format=sb3&checkpoint=final").content
            == converted.read_bytes()
        )
        assert {each["kind"] for each in server.get(f"/runs/{run_id}/checkpoints")["items"]} == {
            "best",
            "final",
        }


def test_a_backup_restores_into_postgres_and_s3_where_a_job_waits_for_a_worker_that_fits(
    backup, tmp_path, postgres, s3
):
    with Redis(require_program("redis-server")) as redis:
        stores = {"RLDECK_DATABASE_URL": postgres.new_database(), "RLDECK_BROKER_URL": redis.url}
        with Lab(tmp_path, stores | s3.new_bucket()) as lab:
            lab.run("restore", str(backup["file"]))

            def waits_because(reason):
                wait_until(lambda: reason in (lab.get(f"/runs/{backup['live']}")["waiting"] or ""), reason)

            waits_because("No worker is ready")
            lab.add_worker(plugins=[])
            waits_because("No worker has its code. Start one with the plugin")
            lab.train(**TINY)
            lab.connect(lab.add_api(), lab.token)
            lab.add_worker()
            assert_whole(lab, backup)

            model = f"/runs/{backup['live']}/model"
            part = lab.api.get(model, headers={"Range": "bytes=10-19"})
            assert (part.status_code, part.content) == (206, lab.api.get(model).content[10:20])


def test_a_cut_or_foreign_file_is_refused_and_leaves_the_database_empty(backup, tmp_path):
    whole = backup["file"].read_bytes()
    (tmp_path / "cut.tar.gz").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "wrong-sum.tar.gz").write_bytes(whole[:-8] + bytes(4) + whole[-4:])
    (tmp_path / "notes.txt").write_text("not a backup")
    with tarfile.open(backup["file"]) as source, tarfile.open(tmp_path / "outside.tar", "w") as target:
        manifest = source.next()
        target.addfile(manifest, source.extractfile(manifest))
        target.add(tmp_path / "notes.txt", "artifacts/../../escaped")

    for name in ("cut.tar.gz", "wrong-sum.tar.gz", "notes.txt", "outside.tar"):
        result = rldeck("restore", tmp_path / name, "--data-dir", tmp_path / "data")
        assert (result.status, len(result.err.splitlines())) == (1, 1)
        assert "is not a whole rldeck backup" in result.err
    assert not (tmp_path / "escaped").exists()
    assert rldeck("restore", backup["file"], "--data-dir", tmp_path / "data").status == 0


@pytest.mark.parametrize("ending", ["rldeck.db", ".zip"])
def test_one_changed_bit_in_an_uncompressed_backup_is_found(backup, tmp_path, ending):
    content = bytearray(gzip.decompress(backup["file"].read_bytes()))
    with tarfile.open(backup["file"]) as archive:
        member = next(each for each in archive if each.name.endswith(ending))
    content[member.offset_data + member.size - 1] ^= 1
    (tmp_path / "changed.tar").write_bytes(content)

    result = rldeck("restore", tmp_path / "changed.tar", "--data-dir", tmp_path / "data")
    assert result.status == 1
    assert f"{member.name} does not match its checksum" in result.err


def test_files_behind_a_link_or_of_any_name_are_restored(tmp_path):
    assert rldeck("migrate", "--data-dir", tmp_path / "old").status == 0
    (tmp_path / "other disk" / "run").mkdir(parents=True)
    (tmp_path / "other disk" / "run" / "model (copy).zip").write_text("weights")
    (tmp_path / "old" / "artifacts").mkdir(exist_ok=True)
    (tmp_path / "old" / "artifacts" / "runs").symlink_to(tmp_path / "other disk")

    for command, folder in (("backup", "old"), ("restore", "new")):
        result = rldeck(command, tmp_path / "all.tar", "--data-dir", tmp_path / folder)
        assert result.status == 0, result.err
    assert (tmp_path / "new" / "artifacts" / "runs" / "run" / "model (copy).zip").read_text() == "weights"
