"""A user's compiled environment: what it may hold, what is refused, and whose machine code it runs."""

import itertools
import subprocess
import sys
import textwrap
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from rldeck_engine import Trainer
from rldeck_engine.envs import EnvError, make_vec_env
from rldeck_engine.envs.checkup import check_env
from rldeck_engine.kernels.compiled_envs import LOG_FULL, step_from_python
from rldeck_engine.plugins import load_plugins
from tests.envs.toys import random_actions, record, spec_for

EXAMPLE = Path(__file__).parents[3] / "examples" / "compiled_env.py"
TEMPLATE = """\
import enum, math, random, collections
import numpy as np
from gymnasium import spaces
from rldeck_engine.envs import CompiledEnv
from rldeck_engine.plugins import register_env
{top}
class Mine(CompiledEnv):
    def __init__(self):
        self.observation_space, self.action_space = spaces.Box(-9, 9, (2,)), spaces.Discrete(2)
        self.count, self.cells, self.names = 0, np.zeros(2), ["a"]
        {init}
    def reset(self, rng):
        return {first}
    def step(self, action, rng):
        {step}
        return {answer}
register_env("{env_id}", Mine, max_episode_steps=5)
"""
PARTS = {"top": "", "init": "", "first": "self.cells", "step": "pass", "answer": "self.cells, 0.0, False"}
_numbers = itertools.count()


@pytest.fixture
def write(tmp_path):
    """Registers an environment with these parts, and gives its id."""

    def write(**parts):
        env_id = f"Mine{next(_numbers)}-v0"
        file = tmp_path / "mine.py"
        file.write_text(TEMPLATE.format(**PARTS | parts, env_id=env_id))
        exec(compile(file.read_text(), str(file), "exec"), {"__name__": "mine"})
        return env_id

    return write


@pytest.fixture(scope="module", autouse=True)
def example():
    load_plugins([str(EXAMPLE)])


def compiled(env_id, hyperparams=None, **fields):
    env = make_vec_env(spec_for(env_id, hyperparams, vec_env_type="compiled", **fields), 0)
    assert env.is_compiled
    return env


def assert_both_forms_agree(env_id, steps, **fields):
    envs = [
        make_vec_env(spec_for(env_id, {"n_envs": 3}, vec_env_type=kind, **fields), 7)
        for kind in ("compiled", "dummy")
    ]
    assert [env.is_compiled for env in envs] == [True, False]
    actions = random_actions(envs[0], steps)
    for env in envs:
        env.reset()
    ours, theirs = (record(env, actions) for env in envs)
    assert ours == theirs
    np.testing.assert_equal(*(env.infos() for env in envs))
    return [episode for _, episodes in ours[1:] for episode in episodes]


@pytest.mark.parametrize(
    "metrics", ["auto", "none", {"bumps": "max", "delivered": "mean", "is_success": "sum"}, {"bumps": "min"}]
)
def test_the_example_plays_the_same_compiled_and_as_python(metrics):
    episodes = assert_both_forms_agree(
        "Warehouse-v0", 200, env_kwargs={"size": 3, "orders": 2}, info_metrics=metrics
    )
    assert {episode.success for episode in episodes} == {True, False}
    assert episodes[0].metrics.keys() == {"auto": {"delivered", "bumps", "is_success"}, "none": set()}.get(
        str(metrics), set(metrics)
    )


def test_the_example_is_an_ordinary_environment_with_masks_and_pictures():
    plain, env = (
        gym.make("Warehouse-v0", size=3, slip=0, render_mode="rgb_array"),
        compiled("Warehouse-v0", env_kwargs={"size": 3, "slip": 0}),
    )
    plain.reset(seed=0)
    env.reset(0)
    assert plain.render().shape == (96, 96, 3)
    for action, allowed in ((1, [True, True, False, True]), (1, [True, False, False, True])):
        plain.step(action)
        env.step(np.array([action]))
        assert env.masks[0].tolist() == plain.get_wrapper_attr("action_masks")().tolist() == allowed


@pytest.mark.parametrize("kind", ["compiled", "dummy"])
def test_the_example_resumes_exactly(kind, tmp_path):
    spec = spec_for(
        "Warehouse-v0",
        {"n_envs": 2},
        algo="a2c",
        vec_env_type=kind,
        n_timesteps=600,
        n_final_episodes=0,
        env_kwargs={"size": 3},
        info_metrics={"bumps": "sum"},
        log_interval=100,
    )
    with Trainer(spec) as whole, Trainer(spec) as resumed:
        whole.learn(steps=334)
        whole.save_state(tmp_path / "state")
        resumed.load_state(tmp_path / "state")
        whole.learn()
        resumed.learn()
        assert resumed.get_parameter_vector().tobytes() == whole.get_parameter_vector().tobytes()
        assert resumed.writer.series["info/bumps"][-1] == whole.writer.series["info/bumps"][-1]
        assert resumed.notes == []


def test_a_check_of_the_example_finds_nothing():
    report = check_env("Warehouse-v0", {"size": 3}, steps=200)
    assert (report.faults, report.warnings) == ((), ())
    assert report.compiled_steps_per_second


def test_a_kernel_can_step_until_the_log_is_full():
    env = compiled("CartPole-v1", {"n_envs": 4}, env_kwargs={"max_episode_steps": 2})
    env.reset()
    calls = next(call for call in range(1, 2000) if step_from_python(env.handle) == LOG_FULL)
    env.flush_episodes()
    assert [episode.env for episode in env.episodes] == [0, 1, 2, 3] * (calls // 2)


def test_it_may_use_what_python_programs_do(write):
    top = textwrap.dedent("""
        class Move(enum.IntEnum):
            UP = 1
        class Config:
            scale = 0.5
        Point = collections.namedtuple("Point", "x y")
        def scaled(by):
            def scale(value, extra=0.25):
                return by * value + extra
            return scale
        halve = scaled(Config.scale)
    """)
    init = """self.table = np.arange(6.0).reshape(2, 3); self.table.flags.writeable = False
        self.action_space, self.observation_space = spaces.Box(-1, 1, (2,)), spaces.Box(-9, 9, (2, 2))
        self.info_keys = ("count", "cells")"""
    step = """self.cells += action * Config.scale
        self.count += Move.UP
        point = Point(halve(rng.normal()), sum([self.table[1, i] for i in range(3)]))
        action[0] = 7"""
    ends = "self.count % 7 == 0, self.count % 3 == 0"
    answer = f"np.outer(self.cells, self.cells + 1).T, point.x + point.y + math.pi, {ends}"
    env_id = write(top=top, init=init, first="np.zeros((2, 2))", step=step, answer=answer)
    assert {episode.length for episode in assert_both_forms_agree(env_id, 30)} == {1, 2, 3}
    assert compiled(env_id).state_dict()["compiled"].keys() == {"count", "cells", "render_fps"}


@pytest.mark.parametrize(
    ("parts", "line", "cause"),
    [
        ({"step": "open('x')"}, 15, "open"),
        ({"step": "self.count += 0.5"}, 15, "makes self.count an int, which cannot hold a float"),
        ({"step": "self.cells = np.ones(2)"}, 15, r"self.cells\[:\] ="),
        ({"step": "self.fuel = 1"}, 15, "self.fuel is not set in __init__"),
        ({"step": "self.count = len(self.names)"}, 15, "self.names is a list"),
        ({"step": "self.cells[0] = np.random.rand()"}, 15, "np.random.rand would follow neither"),
        ({"step": "self.cells[0] = random.random()"}, 15, "Draw from rng"),
        ({"top": "PAY = [1]", "step": "self.count = PAY[0]"}, 15, "PAY is a list"),
        ({"top": "def help(x): return x.missing", "step": "help(action)"}, 6, "missing"),
        ({"step": "import os"}, 15, "Import at the top"),
        ({"answer": "self.cells, False, 1.0"}, 14, r"must return \(observation, reward, terminated\)"),
        ({"first": "self.cells, 1"}, 12, "the observation alone"),
    ],
)
def test_code_that_cannot_be_compiled_is_refused_with_its_line(write, parts, line, cause):
    with pytest.raises(
        EnvError, match=rf"cannot be compiled \(.*mine.py line {line}\): .*{cause}"
    ) as refusal:
        compiled(write(**parts))
    assert len(str(refusal.value)) < 600


def test_an_index_out_of_bounds_raises_and_a_check_gives_its_line(write):
    env_id = write(step="self.count += 1; self.cells[self.count] = 1")
    env = compiled(env_id)
    env.reset()
    env.step(np.array([0]))
    with pytest.raises(IndexError, match="compiled code of Mine"):
        env.step(np.array([0]))
    [fault] = check_env(env_id).faults
    assert "IndexError" in fault
    assert "mine.py line 15" in fault


def test_a_check_refuses_what_only_python_can_run_and_names_a_difference(write):
    [fault] = check_env(write(step="sorted(self.names)"), steps=10).faults
    assert "mine.py line 15" in fault
    report = check_env(
        write(
            step="self.count = 2**62; self.count = (self.count << 2) >> 2",
            answer="self.cells, self.count / 2**62, False",
        ),
        steps=10,
    )
    assert any("its reward was 0.0 when compiled and 1.0 as Python" in each for each in report.warnings)


@pytest.mark.parametrize(
    ("space", "cause"),
    [("Box(-9, 9, (3,))", "not the size"), ("MultiDiscrete([3, 2])", "no whole number within")],
)
def test_an_observation_that_does_not_fit_raises(write, space, cause):
    with pytest.raises(EnvError, match=cause):
        compiled(write(init=f"self.observation_space = spaces.{space}", first="(1, 2)")).reset()


def test_masks_that_are_no_method_are_refused(write):
    with pytest.raises(EnvError, match="action_masks must be a method"):
        compiled(write(init="self.action_masks = np.ones(2, bool)"))


def test_a_space_that_only_python_can_fill_is_stepped_from_python(write):
    env_id = write(
        init="self.observation_space = spaces.Dict(a=self.observation_space)", first="dict(a=self.cells)"
    )
    env = make_vec_env(spec_for(env_id, vec_env_type="auto"), 0)
    assert "takes no Dict" in env.not_compiled
    assert env.reset()["a"].tolist() == [[0, 0]]


PLAY = """
import sys
import numpy as np
from rldeck_engine.envs.compiled.vec_env import CompiledVecEnv

for folder in sys.argv[1:]:
    sys.path.insert(0, folder)
    import mine
    env = CompiledVecEnv(mine.Mine(), 1)
    env.reset()
    env.step(np.array([0]))
    print(int(env.rewards[0]), sum(env._program.dispatcher.stats.cache_hits.values()))
    del sys.modules["mine"], sys.modules["pay"]
"""
PAY = "import numpy as np\nBASE = {}\nTABLE = np.array([{}])\ndef bonus():\n    return TABLE[0] + {}\n"


@pytest.mark.slow
def test_machine_code_is_kept_but_never_for_another_version(tmp_path, monkeypatch):
    """Only a constant, an array or a helper in another file differs, and not even in its size."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    parts = PARTS | {"top": "import pay", "answer": "self.cells, pay.BASE + pay.bonus(), False"}

    def play(*versions):
        folders = [tmp_path / str(next(_numbers)) for _ in versions]
        for folder, version in zip(folders, versions, strict=True):
            folder.mkdir()
            (folder / "mine.py").write_text(TEMPLATE.format(**parts, env_id="Mine-v0"))
            (folder / "pay.py").write_text(PAY.format(*version))
        done = subprocess.run([sys.executable, "-c", PLAY, *folders], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    assert play((1, 10, 100), (2, 10, 100)) == ["111 0", "112 0"]
    assert play((1, 20, 100), (1, 10, 200), (2, 10, 100), (1, 10, 100)) == [
        "121 0",
        "211 0",
        "112 1",
        "111 1",
    ]


def test_an_integer_to_a_negative_power_is_never_taken_for_zero(write):
    env = compiled(write(answer="self.cells, 2 ** (1 - 2 * action) + 3.0**-1 + (self.cells**2).sum(), False"))
    env.reset()
    env.step(np.array([0]))
    assert env.rewards[0] == pytest.approx(2 + 1 / 3)
    with pytest.raises(EnvError, match="negative power"):
        env.step(np.array([1]))
