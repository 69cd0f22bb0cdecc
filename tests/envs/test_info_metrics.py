import itertools
import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from rldeck.spec import SpecError, load_spec
from rldeck.zoo import from_zoo, to_zoo
from rldeck_engine import Trainer
from rldeck_engine.envs import make_vec_env
from rldeck_engine.envs.info_metrics import InfoMeter, means_of
from rldeck_engine.plugins import register_env, register_vector_env, register_wrapper
from tests.envs.toys import Counter, spec_for

EVERY_WAY = {"last": "last", "sum": "sum", "mean": "mean", "min": "min", "max": "max"}
OF_FOUR_STEPS = {"last": 4, "sum": 10, "mean": 2.5, "min": 1, "max": 4}


class Reporter(Counter):
    """Gives its step count under five keys, in one dict that its reset empties."""

    def __init__(self, length=4, odd=False):
        super().__init__(length)
        self.odd, self.info, self.names = odd, {}, itertools.count()

    def reset(self, *, seed=None, options=None):
        self.info.clear()
        return super().reset(seed=seed)

    def step(self, action):
        *result, _ = super().step(action)
        self.info.update(dict.fromkeys(EVERY_WAY, self.count), luck=self.np_random.random())
        if self.odd:
            self.info["ratio"] = 0.5 if self.info["luck"] < 0.5 else math.nan
            self.info.update({f"order {next(self.names)}": 1 for _ in range(100)})
        if self.info["luck"] < 0.1:
            self.info["crash"] = 1
        else:
            self.info.pop("crash", None)
        return *result, self.info


class TwoLives(gym.Wrapper):
    """As on Atari, the learner's episode ends half way through the bare one."""

    over = True

    def step(self, action):
        obs, reward, self.over, truncated, info = self.env.step(action)
        return obs, reward, self.over or obs[0] == 2, truncated, info | {"own": 1}

    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=seed) if self.over or seed is not None else (np.array([2.0]), {})

    def state_dict(self):
        return {"over": self.over, "count": self.unwrapped.count}

    def load_state_dict(self, state):
        self.over, self.unwrapped.count = state["over"], state["count"]


class IdleVector(gym.vector.VectorWrapper):
    """Not being a `SyncVectorEnv`, it gets no reset mask, and spends a step on each reset."""


def reporters(num_envs, mode):
    copies = [lambda n=n: Reporter(4 + n) for n in range(num_envs)]
    return IdleVector(SyncVectorEnv(copies, autoreset_mode=mode))


register_env("Reporter-v0", Reporter)
register_vector_env("Reporters-v0", reporters)
register_wrapper("two_lives")(TwoLives)


def metrics_after(env, steps, index=0):
    for _ in range(steps):
        env.step(np.zeros(env.n_envs, int))
    return [episode.metrics for episode in env.pop_episodes() if episode.env == index]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"vec_env_type": "subproc", "hyperparams": {"n_envs": 1}},
        {"hyperparams": {"env_wrapper": [{"frame_skip": {"skip": 2}}]}},
        *({"env_id": "Reporters-v0", "env_kwargs": {"mode": mode.value}} for mode in AutoresetMode),
    ],
    ids=str,
)
def test_every_way_of_stepping_reduces_all_of_an_episodes_steps(fields):
    fields = {"env_id": "Reporter-v0", "hyperparams": {"n_envs": 2}} | fields
    with make_vec_env(spec_for(**fields, info_metrics=EVERY_WAY), 0) as env:
        env.reset()
        assert metrics_after(env, 9)[:2] == [OF_FOUR_STEPS] * 2


@pytest.mark.parametrize("pause_at", [1, 3, 5, 7])
@pytest.mark.parametrize("wrappers", [[], ["two_lives"]])
def test_totals_survive_a_resume_and_a_lost_life(wrappers, pause_at):
    spec = spec_for("Reporter-v0", {"env_wrapper": wrappers}, info_metrics=EVERY_WAY | {"own": "sum"})
    first, second = make_vec_env(spec, 0), make_vec_env(spec, 0)
    first.reset()
    before = metrics_after(first, pause_at)
    assert second.load_state_dict(first.state_dict()) == []
    expected = OF_FOUR_STEPS | ({"own": 4} if wrappers else {})
    assert before + metrics_after(second, 8 - pause_at) == [expected] * 2


@pytest.mark.filterwarnings("ignore:.*precision lowered")
def test_envpools_own_entries_are_no_metrics():
    pytest.importorskip("envpool")
    with make_vec_env(spec_for("CartPole-v1", vec_env_type="envpool"), 0) as env:
        env.reset()
        assert metrics_after(env, 12) == [{}]


def test_only_numbers_under_usable_keys_are_taken():
    numbers = {"a": True, "b": np.float32(0.5), "c": np.array([3]), "d": np.array(4), "e": np.True_}
    others = {
        "text": "1.5",
        "np": np.str_("2"),
        "list": [1],
        "row": np.ones(2),
        "none": None,
        "nested": {"r": 1},
    }
    others |= {"complex": 1j, "huge": 10**400, 7: 1, "nul\0": 1, "": 1, "k" * 201: 1}
    assert InfoMeter("auto").of_last(numbers | others) == {"a": 1, "b": 0.5, "c": 3, "d": 4, "e": 1}
    assert InfoMeter("none").of_last(numbers) == {}


@pytest.mark.parametrize("reduction", ["sum", "mean", "min", "max"])
@pytest.mark.parametrize("steps", [[math.nan, 1], [1, math.nan, 2], [1, "two", 3]])
def test_a_step_that_is_no_number_leaves_its_episode_without_a_value(reduction, steps):
    meter = InfoMeter({"x": reduction})
    for value in steps:
        meter.add({"x": value})
    assert means_of([meter.pop_totals(), {"x": 5.0}], ["x"]) == ({"x": 5}, {"x": 1})


def test_means_count_their_gaps_and_a_sum_over_no_steps_is_zero():
    episodes = [{"time": 3.0, "crash": 2.0, "never": math.nan}, {"time": math.inf}, {}, {"time": 5.0}]
    assert means_of(episodes, ["crash", "typo"]) == ({"time": 4, "crash": 0.5}, {"time": 2, "never": 4})


def trainer_for(**fields):
    small = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "stats_window_size": 5}
    lengths = {"n_timesteps": 96, "eval_freq": 16, "log_interval": 8, "n_final_episodes": 10}
    return Trainer(spec_for("Reporter-v0", small, **lengths | fields))


def figures_of(trainer):
    return {tag: points for tag, points in trainer.writer.series.items() if "info/" in tag}


def test_training_logs_them_exactly_across_a_resume_and_learns_the_same(tmp_path):
    chosen = {"luck": "mean", "crash": "sum", "sum": "sum", "typo": "sum"}
    whole, first, second = (trainer_for(info_metrics=chosen) for _ in range(3))
    score = whole.learn().score
    first.learn(steps=42)
    first.save_state(tmp_path / "state")
    second.writer = first.writer
    second.load_state(tmp_path / "state")
    assert second.learn().score == score == whole.policy().evaluate()
    assert figures_of(second) == figures_of(whole)
    assert set(figures_of(whole)) == {
        f"{tag}/{key}" for tag in ("info", "eval/info") for key in score.metrics
    }
    assert (set(score.metrics), score.metrics["sum"], score.metric_gaps) == ({"luck", "crash", "sum"}, 10, {})
    assert 0 < score.metrics["crash"] < 1
    assert (
        whole.notes
        == second.notes
        == ["info_metrics names 'typo', which no training episode gave in its info."]
    )

    for setting in ("auto", "none"):
        other = trainer_for(info_metrics=setting)
        assert bool(other.learn().score.metrics) == bool(figures_of(other)) == (setting == "auto")
        assert np.array_equal(other.get_parameter_vector(), whole.get_parameter_vector())


def test_the_training_curve_is_the_mean_of_the_window():
    trainer, twin = trainer_for(), trainer_for()
    trainer.learn()
    twin.env.reset()
    luck = [metrics["luck"] for metrics in metrics_after(twin.env, 96)]
    assert figures_of(trainer)["info/luck"][-1] == (96, pytest.approx(np.mean(luck[-5:])))


def test_endless_keys_and_gaps_are_bounded_and_noted():
    trainer = trainer_for(env_kwargs={"odd": True})
    score = trainer.learn().score
    assert len(figures_of(trainer)) <= 2 * 64
    assert (len(score.metrics), score.metrics["last"], score.metrics["ratio"]) == (64, 4, 0.5)
    assert 0 < score.metric_gaps["ratio"] < 10
    assert "more than 64 numeric keys" in trainer.notes[0]
    assert trainer.notes[-1].endswith("leave those out. Further keys get no such note.")
    assert len(trainer.notes) == 6


@pytest.mark.parametrize(
    ("given", "field", "words"),
    [
        ({"cost": "total"}, "info_metrics.cost", "Unknown reduction 'total'"),
        (["cost"], "info_metrics", "Must be auto, none, or a mapping"),
        ({"a\nb": "sum"}, "info_metrics", "must be one line"),
        ({str(n): "sum" for n in range(65)}, "info_metrics", "at most 64"),
    ],
)
def test_a_faulty_choice_is_refused(given, field, words):
    with pytest.raises(SpecError) as refusal:
        spec_for("CartPole-v1", info_metrics=given)
    [error] = refusal.value.errors
    assert (error.field, words in error.message) == (field, True), error


def test_rl_zoos_info_keywords_go_in_and_out():
    spec = from_zoo(b"""monitor_kwargs: "dict(info_keywords=('cost', 'x'))" """, "ppo", "CartPole-v1").spec
    assert spec.info_metrics == {"cost": "last", "x": "last"}
    assert load_spec(spec.model_dump(mode="json")) == spec
    written = to_zoo(spec.model_copy(update={"info_metrics": {"cost": "sum", "x": "last"}}))
    assert "leaves out cost" in written.warnings[-1]
    assert from_zoo(written.yaml.encode(), "ppo").spec.info_metrics == {"x": "last"}
    with pytest.raises(SpecError, match="info_keywords is a list"):
        from_zoo(b"monitor_kwargs: {info_keywords: cost}", "ppo", "CartPole-v1")
