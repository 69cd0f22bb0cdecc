"""What a release stored opens whole, on both databases. Never change a release's fixtures."""

import hashlib
import re
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command

from rldeck.store.database import Database
from rldeck.store.migrate import alembic_config
from rldeck_engine import load_policy
from tests.releases.frozen import backup_of, read, unpack
from tests.support.commands import run_command
from tests.support.holding import stop_after
from tests.support.server import Server
from tests.support.waiting import wait_until

# These describe the workers of today, and not what was stored.
OF_THE_MOMENT = {"changed_since"}


def differences(answer, released, place):
    """Fields that an answer has gained since are none."""
    if isinstance(answer, dict) and isinstance(released, dict):
        for key in released.keys() - OF_THE_MOMENT:
            yield from differences(answer.get(key, "missing"), released[key], f"{place}.{key}")
    elif isinstance(answer, list) and isinstance(released, list) and len(answer) == len(released):
        for index, pair in enumerate(zip(answer, released, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    # An interval is computed anew, and its last digits depend on the version of SciPy.
    elif answer != (pytest.approx(released, rel=1e-9, abs=0) if isinstance(released, float) else released):
        yield f"{place} is {answer}, and was {released}"


def test_its_models_choose_the_same_actions(release):
    policy, expected = load_policy(release / "model.zip"), read(release, "actions.json")
    assert {action for _, action in expected} == {0, 1}
    assert [[each, int(policy.predict(each))] for each, _ in expected] == expected
    if release.name != "0.1.0":
        policy, steps = load_policy(release / "masked-model.zip"), read(release, "masked-actions.json")
        assert [
            [each, mask, int(policy.predict(each, action_masks=mask))] for each, mask, _ in steps
        ] == steps


def copy_unmigrated(file, url):
    """Gives PostgreSQL the release's own tables and rows, as if the release had run on it."""
    old, new = sa.MetaData(), sa.MetaData()
    with (
        closing(Database(f"sqlite:///{file}")) as source,
        closing(Database(url)) as target,
        source.read() as reading,
        target.write() as writing,
    ):
        revision = reading.scalar(sa.text("SELECT version_num FROM alembic_version"))
        command.upgrade(alembic_config(writing.connection()), revision)
        old.reflect(reading.connection())
        new.reflect(writing.connection())
        for table in (each for each in new.sorted_tables if each.name != "alembic_version"):
            for row in reading.execute(sa.select(old.tables[table.name])).mappings():
                given = {name: sa.null() if value is None else value for name, value in row.items()}
                writing.execute(sa.insert(table).values(given))
            if (serial := table.autoincrement_column) is not None:
                sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
                writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))


def edited_plugins(answers, folder):
    """Today's files no longer train, so only the stored snapshot can."""
    sources = {
        name: text
        for route in answers
        if route.endswith("/code")
        for name, text in answers[route]["files"].items()
    }
    for name, text in sources.items():
        (folder / name).write_text(f"{text}\nLanes.observation_space = gym.spaces.Box(-9, 9, (7,))\n")
    return [folder / name for name in sources]


def assert_whole(server, release):
    files = {} if release.name == "0.1.0" else read(release, "files.json")
    answers = read(release, "answers.json")
    changed = [each for route in answers for each in differences(server.get(route), answers[route], route)]
    assert not changed, "\n".join(changed)
    for route, released in answers.items():
        if route.endswith("/checkpoints"):
            for kept in released["items"]:
                name = kept["step"] if kept["kind"] == "periodic" else kept["kind"]
                files[f"{route.removesuffix('checkpoints')}model?checkpoint={name}"] = kept["sha256"]
        if route.startswith("/rollouts/"):
            assert server.api.get(server.url + released["url"]).content.startswith(b"GIF89a")
        if re.fullmatch(r"/evaluations/\w+", route):
            assert server.get(f"{route}/episodes/1")["return"] == pytest.approx(released["returns"][1])
    assert {route: hashlib.sha256(server.api.get(route).content).hexdigest() for route in files} == files


def assert_episodes_open(server, evaluation):
    """Those of an evaluation that was asked for, and of its run's closing one."""
    run = f"/runs/{evaluation['run_id']}"
    closing = server.wait(f"/evaluations/{server.get(f'{run}/score/evaluation')['id']}")
    assert closing["mean"] == pytest.approx(server.get(run)["score"]["mean"])
    for each in (evaluation, closing):
        episode = server.get(f"/evaluations/{each['id']}/episodes/best")
        assert sum(episode["reward"]) == pytest.approx(max(each["returns"]))


def assert_goes_on(server, experiment):
    (run,) = experiment["runs"]
    server.post(f"/runs/{run['id']}/resume")
    notes = stop_after(server, run["id"], run["step"] + 1000)["notes"]
    assert notes == [] or experiment.get("code")  # a plugin's run notes the packages that are newer now
    log = f"/runs/{run['id']}/log"
    wait_until(lambda: f"from step {run['step']:,}" in server.get(log)["text"], "the log")


@pytest.mark.parametrize("source", ["data folder", "backup"])
def test_all_opens_whole_and_paused_runs_go_on(release, source, database_url, tmp_path):
    data = tmp_path / "data"
    settings = {} if database_url.startswith("sqlite") else {"RLDECK_DATABASE_URL": database_url}
    if source == "backup":
        status, _, err = run_command("restore", backup_of(release), f"--data-dir={data}", **settings)
        assert status == 0, err
    else:
        unpack(release / "data.tar.xz", data)
        if settings:
            copy_unmigrated((data / "rldeck.db").rename(tmp_path / "moved.db"), database_url)

    answers = read(release, "answers.json")
    with Server(data, env=settings, plugins=edited_plugins(answers, tmp_path)) as server:
        assert_whole(server, release)
        assert_episodes_open(
            server, next(answers[each] for each in answers if each.startswith("/evaluations/"))
        )
        paused = [each for each in answers["/experiments"]["items"] if each["status"] == "paused"]
        assert paused
        for experiment in paused:
            assert_goes_on(server, experiment)
        assert server.train(preset="mine", n_timesteps=256)["spec"]["vec_env_type"] == "compiled"
    assert (data / "rldeck.db").exists() == (not settings)
