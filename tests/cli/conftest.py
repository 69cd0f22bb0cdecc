import json
import secrets

import pytest

from rldeck.cli.main import main
from tests.support.commands import Outcome

QUICK = (
    *("--preset", "defaults", "-n", "512", "-params", "n_steps:128", "--no-video"),
    *("--eval-freq", "256", "--eval-episodes", "1", "--final-episodes", "2"),
)


class Command:
    """`rldeck`, run in this process."""

    quick = QUICK

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as leaving:
            status = leaving.code
        return Outcome(status, *self._capsys.readouterr())

    def json(self, *arguments):
        outcome = self(*arguments, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    def spec(self, *arguments):
        return self.json("train", *arguments, "--dry-run")["spec"]


@pytest.fixture
def offline(monkeypatch, capsys, tmp_path):
    """The command, in an empty folder, with a data folder of its own."""
    for name in ("RLDECK_URL", "RLDECK_TOKEN", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("RLDECK_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    return Command(capsys)


@pytest.fixture
def rldeck(offline, server, monkeypatch):
    """The command, finding the shared server through its data folder."""
    monkeypatch.setenv("RLDECK_DATA_DIR", str(server.data_dir))
    return offline


@pytest.fixture
def name():
    return f"cli-{secrets.token_hex(4)}"


@pytest.fixture(scope="module")
def trained(server):
    """Two seeds, finished."""
    fields = {"n_timesteps": 512, "eval_freq": 256, "hyperparams": {"n_steps": 128}, "seeds": [3, 4]}
    return server.train(name=f"cli-{secrets.token_hex(4)}", project="cli", **fields)
