import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from rldeck.spec import parse_document, resolve
from rldeck_engine import Trainer, catalogue, plugins
from rldeck_engine.envs import make_vec_env
from rldeck_engine.plugins import PluginError, Registry, load_plugins
from rldeck_engine.rendering import render_video
from tests.envs.toys import spec_for
from tests.support.catalogues import build_catalogue

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin.py"
LAMP = """
import gymnasium as gym
from rldeck_engine.plugins import register_env

class Lamp(gym.Env):
    observation_space = action_space = gym.spaces.Discrete({settings})

    def __init__(self, watts=40):
        pass

    def reset(self, *, seed=None, options=None):
        return 0, {{}}

    def step(self, action):
        return {step}

register_env("{name}-v0", Lamp, max_episode_steps=7)
"""


def write_lamp(path, name="Lamp", settings=2, step="action, 0.0, False, False, {}"):
    # With a byte order mark and Windows line ends, as some editors save it.
    path.write_text(LAMP.format(name=name, settings=settings, step=step), "utf-8-sig", newline="\r\n")
    return str(path)


@pytest.fixture(autouse=True)
def forget_plugins(monkeypatch):
    """Or the subprocesses of later tests would load them too."""
    monkeypatch.setattr(plugins, "_loaded", {})
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    cache_dir = tmp_path_factory.mktemp("cache")
    return lambda *names: build_catalogue(names, cache_dir=cache_dir)


@pytest.mark.slow
def test_the_catalogue_holds_what_can_be_made_and_why_the_rest_cannot(build):
    found = build()
    cartpole = found.environments["CartPole-v1"]
    assert (cartpole.observation_space.shape, cartpole.action_space.n) == ((4,), 2)
    assert (cartpole.reward_threshold, cartpole.max_episode_steps, cartpole.renders) == (475, 500, True)
    assert "sutton_barto_reward" in cartpole.kwargs
    assert "Hopper-v3" in found.unavailable.keys() - found.environments.keys()
    assert found.memory > 0


@pytest.mark.slow
def test_a_second_start_probes_nothing_until_a_plugin_changes(build, tmp_path, monkeypatch):
    plugin = write_lamp(tmp_path / "lamp.py")
    first = build(plugin)
    lamp = first.environments["Lamp-v0"]
    assert (lamp.action_space.n, lamp.renders, lamp.kwargs) == (2, False, ("max_episode_steps", "watts"))
    with monkeypatch.context() as patch:
        patch.setattr(catalogue, "_may_have_accelerator", lambda: False)
        patch.setattr(subprocess, "Popen", None)
        assert build(plugin).environments == first.environments
    write_lamp(tmp_path / "lamp.py", settings=13)
    assert build(plugin).environments["Lamp-v0"].action_space.n == 13


@pytest.mark.slow
def test_an_environment_that_cannot_step_is_listed_with_the_cause(build, tmp_path):
    found = build(write_lamp(tmp_path / "lamp.py", step="1 / 0"))
    failure = found.environments["Lamp-v0"].default_failure
    assert "ZeroDivisionError" in failure
    assert "lamp.py line" in failure


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "does not exist"),
        (
            "import no_such_package",
            "could not be loaded: ModuleNotFoundError: No module named 'no_such_package'",
        ),
        ("import os; os._exit(3)", "ended the process with code 3"),
    ],
)
@pytest.mark.slow
def test_a_broken_plugin_is_refused_with_its_cause(build, tmp_path, source, message):
    if source:
        (tmp_path / "broken.py").write_text(source)
    with pytest.raises(PluginError, match=message):
        build(str(tmp_path / "broken.py"))


def test_building_the_catalogue_imports_nothing_heavy():
    heavy = {"torch", "numba", "mujoco", "ale_py", "highway_env", "pygame", "envpool"}
    script = f"""
        import sys
        from tests.support.catalogues import build_catalogue
        build_catalogue([])
        print(sorted({heavy} & sys.modules.keys()))
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr


def test_a_plugin_s_environment_reaches_subprocesses_whatever_its_file_is_called(tmp_path):
    load_plugins([write_lamp(tmp_path / "random.py", name="FarLamp", settings=5)] * 2)
    with make_vec_env(spec_for("FarLamp-v0", vec_env_type="subproc"), 0) as env:
        assert env.action_space.n == 5
        assert env.reset().tolist() == [0]


def test_a_plugin_is_found_in_the_working_folder_and_runs_once_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tally_plugin.py").write_text("with open('tally', 'a') as file: file.write('x')")
    (tmp_path / "tally_user.py").write_text("import tally_plugin")
    load_plugins(["tally_user", "tally_plugin.py"])
    assert (tmp_path / "tally").read_text() == "x"


def test_names_are_suggested_and_never_silently_replaced():
    registry = Registry("wrapper")
    registry.register("slippery")(dict)
    with pytest.raises(PluginError, match="Did you mean 'slippery'"):
        registry.get("slipery")
    with pytest.raises(PluginError, match=r"already registered by builtins\.dict"):
        registry.register("slippery")(list)


@pytest.mark.slow
def test_the_example_s_own_spec_learns_stops_and_renders(build, tmp_path):
    found = build(str(EXAMPLE))
    assert found.wrappers["slippery"].kwargs == ("chance",)
    assert found.callbacks["stop_on_streak"].description.startswith("End training")
    assert found.extractors["way_to_parcel"].kwargs == ("features_dim",)
    document = EXAMPLE.read_text().split("by name:\n")[1].split('"""')[0]
    spec = resolve(parse_document(textwrap.dedent(document).encode()), found).spec

    load_plugins([str(EXAMPLE)])
    trainer = Trainer(spec, seed=0)
    score = trainer.learn().score
    assert score.success_rate > 0.9
    assert trainer.step < spec.n_timesteps
    assert "courier/streak" in trainer.writer.series
    assert len(render_video(trainer.policy(), tmp_path / "courier.gif", episodes=3).returns) == 3
