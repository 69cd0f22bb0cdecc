"""Which files belong in a plugin's snapshot."""

import subprocess
import sys

import pytest

from rldeck_engine.code.git import git_state
from rldeck_engine.code.places import locate
from rldeck_engine.code.sources import Seen, read_sources
from rldeck_engine.plugins import PluginError
from tests.pinning.files import write_files
from tests.support.skipping import require_program

BESIDE = {
    "prices.py": "import tax",
    "tax.py": "",
    "train.py": "half typed (",
    "rewards_a.py": "",
    "sim/__init__.py": "",
    "sim/core.py": "from . import parts\nfrom .units import METRE",
    "sim/parts.py": "",
    "sim/units.py": "",
    "sim/plots.py": "",
    "loose/notes.py": "",
}


@pytest.fixture(autouse=True)
def _keep_the_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


def read(folder, files, plugin="env.py"):
    write_files(folder, files)
    return read_sources(locate(str(folder / plugin)), Seen())


@pytest.mark.parametrize(
    ("source", "taken"),
    [
        ("def step():\n    from prices import PRICE", "prices.py tax.py"),
        ("import numpy, json\nmode = 'train'", ""),
        ("if __name__ == '__main__':\n    import train\nelse:\n    import tax", "tax.py"),
        ("from sim.core import Sim", "sim/__init__.py sim/core.py sim/parts.py sim/units.py"),
        ("from loose import notes", "loose/notes.py"),
        ("register('A-v0', entry_point='prices:Shop')", "prices.py tax.py"),
        ("importlib.import_module('tax')", "tax.py"),
        ("importlib.import_module(f'rewards_{name}')", "rewards_a.py"),
        ("importlib.import_module(name)", "prices.py rewards_a.py tax.py train.py"),
        ("runpy.run_path(HERE / 'tax.py')", "tax.py"),
    ],
)
def test_it_takes_what_the_plugin_may_import_and_no_more(tmp_path, source, taken):
    assert read(tmp_path, BESIDE | {"env.py": source}).files.keys() == {"env.py", *taken.split()}


def test_a_package_is_taken_whole_by_its_path_or_its_name(tmp_path, monkeypatch):
    by_path = read(tmp_path, BESIDE | {"sim/plots.py": "import tax", "sim/.#core.py": ""}, "sim")
    assert by_path.files.keys() == {"tax.py", *(name for name in BESIDE if name.startswith("sim/"))}
    monkeypatch.chdir(tmp_path)
    assert read_sources(locate("sim"), Seen()).digest == by_path.digest


def test_the_digest_follows_the_code_and_not_its_place_or_line_ends(tmp_path):
    files = {"env.py": "import tax\n", "tax.py": "RATE = 1\n"}
    first = read(tmp_path / "a", files).digest
    as_on_windows = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    assert read(tmp_path / "b", as_on_windows | {"notes.py": "x"}).digest == first
    assert read(tmp_path / "c", files | {"tax.py": "RATE = 2\n"}).digest != first


def test_a_module_that_is_imported_late_must_parse_now(tmp_path):
    with pytest.raises(PluginError, match=r"env\.py could not be loaded: SyntaxError.*train\.py, line 1"):
        read(tmp_path, BESIDE | {"env.py": "def step():\n    import train"})


def test_the_packages_that_an_entry_point_s_module_imports_are_noted(tmp_path):
    files = {"env.py": "register('A-v0', 'shop:Shop', author='numpy:me')", "shop.py": "import yaml.loader"}
    assert read(tmp_path, files).libraries == {"yaml"}


def test_an_installed_plugin_is_known_by_its_version():
    sources = read_sources(locate("hypothesis.strategies"), Seen())
    assert (sources.files, sources.place.version) == ({}, sys.modules["hypothesis"].__version__)


def test_it_is_dirty_only_if_one_of_its_own_files_is(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        command = [require_program("git"), *identity, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True, stderr=subprocess.STDOUT).strip()

    assert git_state(read(tmp_path, {"env.py": "import tax", "notes.py": ""})) == (None, None)
    git("init")
    git("add", ".")
    git("commit", "-m", "Begin")
    commit = git("rev-parse", "HEAD")
    assert git_state(read(tmp_path, {"notes.py": "x"})) == (commit, False)
    assert git_state(read(tmp_path, {"tax.py": ""})) == (commit, True)
