"""From an evaluation's tape to a trace, with no server."""

from dataclasses import replace
from pathlib import Path

import av
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rldeck.spec.algorithms import BUILT_IN_ALGORITHMS
from rldeck.spec.video import VideoOptions
from rldeck_engine import Policy, Trainer
from rldeck_engine.envs import CompiledEnv
from rldeck_engine.envs.recording import Recording
from rldeck_engine.envs.tape import Tape, is_known_to_repeat
from rldeck_engine.envs.traits import traits_of
from rldeck_engine.plugins import load_plugins
from rldeck_engine.traces import replaying
from rldeck_engine.traces.filming import film_episode
from rldeck_engine.traces.replaying import TraceError, evaluate_again, play_instead, replay
from rldeck_engine.traces.trace import trace_of

DEPOT = Path(__file__).parents[1] / "support" / "plugins" / "depot.py"
CONTINUOUS = {"sac", "td3", "ddpg", "tqc", "crossq"}
SHORT_PENDULUM = {"env_id": "Pendulum-v1", "env_kwargs": {"max_episode_steps": 12}}


def no_pause():
    pass


def policy_of(algo="ppo", env_id="CartPole-v1", seed=0, steps=0, hyperparams=None, **fields):
    load_plugins([str(DEPOT)])
    hyperparams = {"policy_kwargs": {"net_arch": [8]}} | (hyperparams or {})
    spec = {"algo": algo, "env_id": env_id, "preset": "defaults", "hyperparams": hyperparams, "device": "cpu"}
    with Trainer(spec | {"n_timesteps": 10_000, "eval_freq": 0} | fields, seed) as trainer:
        if steps:
            trainer.learn(steps=steps)
        return trainer.policy()


def taped(policy, episodes=3, in_full=False, deterministic=False, **options):
    tape = Tape(in_full, **options)
    return policy.evaluate(episodes, 7, deterministic, tape=tape), tape.recording()


def replayed(policy, recording, index):
    return trace_of(policy.spec, replay(policy.spec, recording, index, no_pause), 0, policy.bundle)


@pytest.mark.parametrize("algo", sorted(BUILT_IN_ALGORITHMS, key=lambda name: name != "ppo"))
def test_a_traces_rewards_add_up_to_its_evaluations_return(algo):
    policy = policy_of(algo, n_eval_envs=2, **(SHORT_PENDULUM if algo in CONTINUOUS else {}))
    evaluation, recording = taped(policy)

    assert evaluation == policy.evaluate(3, 7, False)
    for index, (total, length) in enumerate(zip(evaluation.returns, evaluation.lengths, strict=True)):
        series = replayed(policy, recording, index).series
        assert (len(series["reward"]), series["reward"].sum()) == (length, pytest.approx(total, rel=1e-12))
        assert ("value" in series) == (algo not in ("es", "ars"))
        assert ("q_values" in series) == algo.endswith("dqn")


@pytest.mark.parametrize(
    ("algo", "env_id", "hyperparams"),
    [
        ("ppo", "Acrobot-v1", {"frame_stack": 3, "normalize": True}),
        ("ppo_lstm", "Acrobot-v1", {"policy_kwargs": {"net_arch": [8], "lstm_hidden_size": 8}}),
        ("dqn", "Depot-v0", {}),
    ],
)
def test_the_deterministic_action_is_the_one_that_the_trace_rates_highest(
    algo, env_id, hyperparams, monkeypatch
):
    monkeypatch.setattr("rldeck_engine.traces.assessing._ROWS_AT_ONCE", 7)
    policy = policy_of(
        algo, env_id, hyperparams=hyperparams, env_kwargs={"max_episode_steps": 60 if algo != "dqn" else 6}
    )
    rng = np.random.default_rng(1)
    weights = {
        name: rng.normal(0, "bias" not in name, each.shape).astype(np.float32)
        for name, each in policy.bundle.weights.items()
    }
    policy = Policy(replace(policy.bundle, weights=weights))

    trace = replayed(policy, taped(policy, deterministic=True)[1], 2)

    ratings = trace.series.get("probabilities", trace.series.get("q_values"))
    assert len(set(trace.action.values)) > 1
    highest = np.where(trace.series.get("mask", True), ratings, -np.inf).argmax(1)
    assert [trace.choices[each].value for each in highest] == trace.action.values.tolist()


def test_the_value_is_in_the_units_of_the_reward():
    policy = policy_of(steps=60, hyperparams={"normalize": True, "gamma": 0.5}, **SHORT_PENDULUM)
    trace = replayed(policy, taped(policy)[1], 1)

    seen, rewards = trace.observations[0].values[:-1], trace.series["reward"]
    scale = np.sqrt(policy.bundle.pipeline.normalizer.return_stats.var)
    assert scale > 1.5
    assert np.hypot(seen[:, 0], seen[:, 1]) == pytest.approx(1)  # raw, and not normalised
    learned = policy.learner.values(policy.bundle.pipeline(seen)[0])
    assert trace.series["value"] == pytest.approx(learned * scale, rel=1e-3, abs=1e-5)
    assert trace.series["discounted_return"][-2:] == pytest.approx(
        [rewards[-2] + rewards[-1] / 2, rewards[-1]]
    )
    assert trace.series["truncated"].tolist() == [False] * 11 + [True]


def test_a_critic_of_actions_is_given_them_as_it_learned_them():
    policy = policy_of("sac", **SHORT_PENDULUM)
    trace = replayed(policy, taped(policy)[1], 0)

    weights, rows = (
        policy.bundle.weights,
        np.hstack([trace.observations[0].values[:-1], trace.action.values / 2]),
    )

    def q(name):
        hidden = np.maximum(rows @ weights[f"{name}.0.weight"].T + weights[f"{name}.0.bias"], 0)
        return (hidden @ weights[f"{name}.2.weight"].T + weights[f"{name}.2.bias"])[:, 0]

    assert trace.series["value"] == pytest.approx(np.minimum(q("critic.qf0"), q("critic.qf1")), abs=1e-5)
    assert "entropy" in trace.notes[0]


def test_under_wrappers_the_rewards_are_the_bare_ones_and_the_critic_is_held_to_the_wrappers():
    wrappers = [
        {"frame_skip": {"skip": 3}},
        {"gymnasium.wrappers.ClipReward": {"min_reward": -1, "max_reward": 1}},
    ]
    policy = policy_of(hyperparams={"env_wrapper": wrappers}, **SHORT_PENDULUM)
    evaluation, recording = taped(policy)

    series = replayed(policy, recording, 1).series

    assert (len(series["reward"]), evaluation.lengths[1]) == (4, 12)
    assert series["reward"].sum() == pytest.approx(evaluation.returns[1])
    assert series["wrapped_reward"] == pytest.approx(np.maximum(series["reward"], -1))
    assert series["discounted_return"][-1] == series["wrapped_reward"][-1] != series["reward"][-1]


def test_a_game_of_several_lives_is_one_episode():
    pytest.importorskip("ale_py")
    policy = policy_of(
        "a2c", "BreakoutNoFrameskip-v4", hyperparams={"env_wrapper": ["atari"], "frame_stack": 2}
    )
    evaluation, recording = taped(policy, episodes=1)

    trace = replayed(policy, recording, 0)

    assert trace.series["terminated"].sum() == 5
    assert trace.series["reward"].sum() == evaluation.returns[0]
    assert (trace.observations[0].kind, trace.observations[0].values.shape[1:]) == ("picture", (84, 84, 1))
    assert [choice.name for choice in trace.choices] == ["NOOP", "FIRE", "RIGHT", "LEFT"]


def test_an_environment_that_does_not_repeat_is_recorded_and_never_replayed(tmp_path):
    policy = policy_of(env_id="Depot-v0", env_kwargs={"seeded": False})
    assert not is_known_to_repeat(policy.spec)
    evaluation, recording = taped(policy, in_full=True)
    recording.save(tmp_path / "kept")

    trace = trace_of(policy.spec, Recording.load(tmp_path / "kept", 1), 1, policy.bundle)

    assert trace.series["reward"] == pytest.approx(trace.info["reward"], abs=1e-14)
    assert sum(trace.info["reward"]) == pytest.approx(evaluation.returns[1])
    assert trace.series["mask"][:, 2].tolist() == [False, True] * 3
    assert (trace.series["probabilities"][:, 2] > 0).tolist() == [False, True] * 3
    scored = list(zip(evaluation.returns, evaluation.lengths, strict=True))
    for again in (
        lambda: replay(policy.spec, recording, 1, no_pause),
        lambda: play_instead(policy, recording, 1, True, no_pause),
        lambda: evaluate_again(policy, 3, 7, False, scored, no_pause),
    ):
        with pytest.raises(TraceError, match="Depot-v0 does not repeat this episode"):
            again()


def test_past_its_room_a_tape_keeps_the_worst_and_the_best():
    policy = policy_of(env_id="Depot-v0")
    evaluation, recording = taped(policy, episodes=20, in_full=True, room=8000)

    assert {np.argmin(evaluation.returns), np.argmax(evaluation.returns)} <= recording.episodes.keys()
    dropped = max(set(range(20)) - recording.episodes.keys())
    assert replayed(policy, recording, dropped).total == evaluation.returns[dropped]
    assert 0 < len(taped(policy, episodes=20, room=200)[1].cuts) < 20


def test_another_policy_starts_where_the_episode_did_though_steps_draw_numbers():
    one, other = (policy_of(env_id="Depot-v0", seed=seed, n_eval_envs=2) for seed in (0, 1))
    recording = taped(one, episodes=6, deterministic=True)[1]

    own = replayed(one, recording, 5)
    same, theirs = (
        trace_of(each.spec, play_instead(each, recording, 5, True, no_pause), 0, each.bundle)
        for each in (one, other)
    )

    assert same.series["reward"].tolist() == own.series["reward"].tolist()
    demands = [trace.observations[1].values[:, 1].tolist() for trace in (own, theirs)]
    assert demands[0] == demands[1]
    assert theirs.action.values.tolist() != own.action.values.tolist()


def test_a_video_has_a_frame_for_each_step_of_that_episode(tmp_path):
    policy = policy_of(n_eval_envs=2, env_id="FrozenLake-v1")
    evaluation, recording = taped(policy, episodes=6)
    options = VideoOptions(fps=4)

    video = film_episode(policy.spec, recording, 5, tmp_path / "5.mp4", options, no_pause)

    with av.open(tmp_path / "5.mp4") as file:
        assert len(list(file.decode(video=0))) == evaluation.lengths[5] + 1
    assert video.lengths == evaluation.lengths[5:]
    recording.cuts[5] = recording.cuts[5]._replace(last_obs=0)
    with pytest.raises(TraceError, match="does not repeat"):
        film_episode(policy.spec, recording, 5, tmp_path / "5.mp4", options, no_pause)


class Dials(gym.Env):
    metadata = {  # noqa: RUF012
        "render_modes": [],
        "observation_names": ["one", "too many"],
        "action_names": ["left", "right"],
    }
    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.MultiDiscrete([2, 3], start=[0, 5])

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), float(action[1]), False, False, {}


def test_names_that_do_not_fit_are_not_used(monkeypatch):
    monkeypatch.setitem(
        gym.registry, "Dials-v0", gym.envs.registration.EnvSpec("Dials-v0", Dials, max_episode_steps=5)
    )
    policy = policy_of(env_id="Dials-v0")
    recording = taped(policy)[1]

    trace = replayed(policy, recording, 1)

    assert [choice.name for choice in trace.choices] == ["left=0", "left=1", "right=5", "right=6", "right=7"]
    assert trace.action.values[:, 1].tolist() == trace.series["reward"].tolist()
    assert trace.series["probabilities"].sum(1) == pytest.approx(2)
    assert trace.observations[0].names == []
    assert trace.notes == [
        "observation_names is not used: it needs a different name for each of 1 value, "
        "and is one and too many."
    ]
    monkeypatch.setattr(replaying, "MAX_STEPS", 4)
    with pytest.raises(TraceError, match="longer than 4 steps"):
        replayed(policy, recording, 1)


class Draughty(Dials):
    """It always starts alike."""

    def step(self, action):
        return np.zeros(1, np.float32), np.random.default_rng().random(), False, False, {}


def test_no_other_policy_plays_an_episode_whose_steps_do_not_repeat(monkeypatch):
    draughty = gym.envs.registration.EnvSpec("Draughty-v0", Draughty, max_episode_steps=5)
    monkeypatch.setitem(gym.registry, draughty.id, draughty)
    policy = policy_of(env_id=draughty.id)

    with pytest.raises(TraceError, match="the same actions lead to other observations or rewards"):
        play_instead(policy, taped(policy, in_full=True)[1], 1, True, no_pause)


class Fuses(gym.vector.VectorEnv):
    """Copy n burns for n + 2 steps, and then spends a step on its reset."""

    metadata = {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}  # noqa: RUF012
    single_observation_space = spaces.Box(0, 9, (1,))
    single_action_space = spaces.Discrete(2)

    def __init__(self, num_envs):
        self.num_envs = num_envs

    def reset(self, *, seed=None, options=None):
        self.burnt = np.zeros(self.num_envs)
        return self.burnt[:, None], {}

    def step(self, actions):
        ends = np.arange(self.num_envs) + 2
        self.burnt = np.where(self.burnt == ends, 0, self.burnt + 1)
        info = {"burnt": self.burnt, "makers": ["Ely"]}
        return self.burnt[:, None], actions * 1.0, self.burnt == ends, ends < 0, info


def test_the_idle_steps_of_a_vector_environment_are_no_part_of_an_episode(monkeypatch):
    monkeypatch.setitem(
        gym.registry, "Fuses-v0", gym.envs.registration.EnvSpec("Fuses-v0", vector_entry_point=Fuses)
    )
    policy = policy_of(env_id="Fuses-v0", n_eval_envs=2)
    evaluation, recording = taped(policy, episodes=4, in_full=True)

    for trace in (trace_of(policy.spec, recording, 3, policy.bundle), replayed(policy, recording, 3)):
        assert trace.observations[0].values[:, 0].tolist() == [0, 1, 2, 3]
        assert trace.info == {"burnt": [1, 2, 3], "makers.0": ["Ely"] * 3}
        assert trace.series["reward"].sum() == trace.action.values.sum() == evaluation.returns[3]


@pytest.mark.slow
def test_environments_in_processes_of_their_own_are_recorded_alike():
    own, apart = (policy_of(env_id="Depot-v0", n_eval_envs=count) for count in (1, 2))
    apart = Policy(replace(apart.bundle, spec=apart.spec.model_copy(update={"vec_env_type": "subproc"})))

    here, there = (
        trace_of(each.spec, taped(each, 2, in_full=True, deterministic=True)[1], 0, None)
        for each in (own, apart)
    )

    assert (there.series["reward"].tolist(), there.choices) == (here.series["reward"].tolist(), here.choices)


def test_a_compiled_environment_names_its_values():
    class Counter(CompiledEnv):
        observation_names = ("count",)
        action_names = ("rest", "work")
        observation_space, action_space = spaces.Box(0, 9, (1,)), spaces.Discrete(2)
        reset = step = None

    traits = traits_of(Counter.as_gymnasium()())

    assert (traits.observation_names, traits.action_names) == ({"": ["count"]}, ["rest", "work"])
