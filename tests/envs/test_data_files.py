"""Files as an environment's arguments, under a worker's rules and in a script."""

import os
import re
import subprocess
import sys

import pytest

from rldeck.settings import Settings
from rldeck_engine.envs import EnvError, data_files
from rldeck_engine.envs.data_files import with_data_files

FILES = (
    *("home/demand.csv", "home/weeks/1.csv", "home/env.py", "home/.env", "home/.keys/id"),
    *("home/state/token", "home/state/notes.csv", "home/old/rldeck.db", "home/old/token"),
    *("home/linked/1.csv", "home/models/a.zip"),
    *("home/runs.db-wal", "home/both.csv", "shared/both.csv", "shared/prices.csv", "private/pay.csv"),
)  # fmt: skip
LINKS = {
    "home/latest.csv": "home/demand.csv",
    "home/prices-link.csv": "shared/prices.csv",
    "home/out.csv": "private/pay.csv",
    "home/door": "private",
    "home/linked/2.csv": "private/pay.csv",
    "home/key.csv": "home/state/token",
    "home/loop.csv": "home/loop.csv",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("files").resolve()
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("1")
    for name, target in LINKS.items():
        (root / name).symlink_to(root / target)
    os.mkfifo(root / "home/pipe.csv")
    return root


@pytest.fixture
def used(root, monkeypatch):
    """The plugin lies in `home`. An audit hook would stay for good, so none is added."""
    monkeypatch.setattr(data_files, "plugin_folders", lambda: [root / "home"])
    monkeypatch.setattr(data_files, "_keep_from_writing", lambda _: None)
    monkeypatch.setattr(data_files, "uses", (used := []).append)
    monkeypatch.chdir(root)
    return used


@pytest.fixture
def impose(root, used, monkeypatch):
    def impose(**changes):
        stores = {
            "artifacts_url": str(root / "home/models"),
            "database_url": f"sqlite:///{root}/home/runs.db",
        }
        settings = {"data_dir": root / "home/state", "allow_folders": str(root / "shared")} | stores | changes
        for name, value in Settings(**settings).file_rules().environment.items():
            monkeypatch.setenv(name, value)

    impose()
    return impose


@pytest.mark.parametrize(
    ("text", "file"),
    [
        ("demand.csv", "home/demand.csv"),
        ("home/demand.csv", "home/demand.csv"),
        ("{root}/home/weeks/../demand.csv", "home/demand.csv"),
        ("weeks/", "home/weeks"),
        ("latest.csv", "home/latest.csv"),
        ("prices.csv", "shared/prices.csv"),
        ("prices-link.csv", "home/prices-link.csv"),
    ],
)
def test_a_file_in_an_open_folder_is_given_whole_and_pinned(root, impose, used, text, file):
    kwargs = {"mode": "easy", "config": {"sources": [text.format(root=root), 3]}}
    assert with_data_files(kwargs) == {"mode": "easy", "config": {"sources": [str(root / file), 3]}}
    assert used == [root / file]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("../private/pay.csv", "outside the plugin's folder. To let environments read another"),
        ("{root}/private/pay.csv", "--allow-folder"),
        ("private/pay.csv", "--allow-folder"),
        ("out.csv", "leads by a link out"),
        ("door/pay.csv", "leads by a link out"),
        ("door", "leads by a link out"),
        ("door/../private/pay.csv", "--allow-folder"),
        ("linked/", "holds 2.csv, which leads by a link"),
        ("state/token", "rldeck's own data"),
        ("state/notes.csv", "rldeck's own data"),
        ("state", "rldeck's own data"),
        ("key.csv", "rldeck's own data"),
        ("old/token", "rldeck's own data"),
        ("models/a.zip", "rldeck's own data"),
        ("runs.db-wal", "rldeck's own data"),
        ("{root}/home", "holds"),
        ("./.env", "is hidden"),
        (".env", "is hidden"),
        (".keys/id", "is hidden"),
        ("env.py", "is code"),
        ("pipe.csv", "neither a file nor a folder"),
        ("both.csv", "Give the whole path"),
        ("loop.csv", "no such file"),
        ("x" * 5000 + ".csv", "no such file"),
        ("my_module.Vehicle", "RLDECK_ALLOW_PATHS=1"),
    ],
    ids=lambda text: text[:24],
)
def test_any_other_is_refused_with_what_helps(root, impose, used, text, words):
    with pytest.raises(EnvError, match=f"The argument source, .*{re.escape(words)}"):
        with_data_files({"source": text.format(root=root)})
    assert used == []


def test_a_refusal_does_not_tell_whether_a_file_outside_exists(root, impose):
    said = set()
    for name in ("pay", "not"):
        with pytest.raises(EnvError) as caught:
            with_data_files({"source": f"../private/{name}.csv"})
        said.add(str(caught.value).replace(f"{name}.csv", ""))
    assert len(said) == 1


def test_a_plugin_in_the_data_folder_reads_its_own_files_and_none_of_the_server_s(root, impose, monkeypatch):
    monkeypatch.setattr(data_files, "plugin_folders", lambda: [root / "home/state"])
    assert with_data_files({"file": "notes.csv"}) == {"file": str(root / "home/state/notes.csv")}
    with pytest.raises(EnvError, match="own data"):
        with_data_files({"file": "token"})


def test_allow_paths_passes_all_on_as_it_is_but_the_server_s_data(root, impose, used):
    impose(allow_paths=True)
    kwargs = {"source": "private/pay.csv", "log_file": "home/both.csv", "vehicle": "my_module.Vehicle"}
    assert with_data_files(kwargs) == kwargs
    assert used == [root / "private/pay.csv"]
    with pytest.raises(EnvError, match="own data"):
        with_data_files({"source": "home/state/token"})


def test_a_script_has_no_rules_and_finds_the_same_files(root, used):
    found = with_data_files({"a": "demand.csv", "b": "private/pay.csv", "c": "gone.csv"})
    assert found == {"a": str(root / "home/demand.csv"), "b": "private/pay.csv", "c": "gone.csv"}


def test_a_named_file_cannot_be_written(root):
    program = (
        f"from {data_files.__name__} import *; open(with_data_files({{'log': 'prices.csv'}})['log'], 'w')"
    )
    rules = Settings(data_dir=root / "home/state").file_rules([str(root / "shared")])
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | rules.environment, capture_output=True
    )
    assert b"may only be read" in done.stderr
    assert (root / "shared/prices.csv").read_text() == "1"
