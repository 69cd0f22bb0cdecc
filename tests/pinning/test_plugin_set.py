"""Several plugins on one worker."""

import sys

import gymnasium
import pytest

from rldeck.spec import Catalogue
from rldeck.spec.catalogue import Plugin, find_same_plugin, needed_plugins
from rldeck.spec.inspection import Inspect
from rldeck_engine.catalogue.plugin_set import PluginSet
from tests.pinning.files import write_files

FILES = {
    "inner.py": """
        import gymnasium as gym
        gym.register("Inner-v0", entry_point="gymnasium.envs.toy_text:FrozenLakeEnv")
    """,
    "outer.py": """
        import gymnasium as gym
        gym.register("Outer-v0", entry_point=lambda: gym.make("Inner-v0"))
    """,
    "extra.py": """
        import inner
        from rldeck_engine.plugins import register_wrapper
        register_wrapper("same")(lambda env: env)
    """,
}


@pytest.mark.slow
def test_each_name_needs_its_own_plugin_and_a_broken_one_keeps_its_names(tmp_path, monkeypatch):
    def start():
        return PluginSet(
            [str(tmp_path / name) for name in FILES], Catalogue(), tmp_path, tmp_path / "cache", ""
        )

    def needed(name):
        return [each.name for each in needed_plugins(catalogue.plugins, [name])]

    monkeypatch.setattr(sys, "path", sys.path.copy())
    write_files(tmp_path, FILES)
    catalogue = (plugins := start()).catalogue()
    assert catalogue.environments["Outer-v0"].observation_space.n == 16
    assert needed("env:Inner-v0") == ["inner.py"]
    assert needed("env:Outer-v0") == ["inner.py", "outer.py"]
    assert needed("wrapper:same") == ["extra.py"]
    digests = {each.location: each.digest for each in catalogue.plugins}
    inspection, _ = plugins.inspect(Inspect(digests=digests, env_id="Outer-v0", arguments={"env_kwargs": {}}))
    assert inspection.code.environment.action_space.n == 4
    assert inspection.code.packages == {"gymnasium": gymnasium.__version__}

    write_files(tmp_path, {"extra.py": "import inner\nhalf typed ("})
    catalogue = start().catalogue()
    assert "extra.py, line 2" in catalogue.plugin_of("wrapper:same").error
    assert catalogue.plugin_of("env:Inner-v0").error is None


@pytest.mark.parametrize(
    ("change", "is_same"),
    [
        ({"folder": "/elsewhere", "registers": ["env:Shop-v1"]}, True),
        ({"registers": ["env:Renamed-v0"]}, True),
        ({"folder": "/elsewhere", "registers": ["env:Maze-v0"]}, False),
        ({"name": "other.py", "entry": "other.py"}, False),
    ],
)
def test_a_worker_takes_snapshots_of_its_own_plugins_alone(change, is_same):
    fields = {"name": "env.py", "folder": "/home", "entry": "env.py", "registers": ["env:Shop-v0"]}
    own = Plugin(**fields | change, digest="today")
    assert find_same_plugin(Plugin(**fields, digest="pinned"), [own]) == (own if is_same else None)
