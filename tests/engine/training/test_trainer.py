import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rldeck.spec import BUILT_IN_ALGORITHMS, SpecError
from rldeck_engine import Callback, CheckpointFolder, DivergenceError, MismatchError, Trainer, load_policy
from rldeck_engine.plugins import PluginError, register_callback
from tests.engine.training.toys import curves, make_spec, small_trainer

ALGOS = list(BUILT_IN_ALGORITHMS)
CONSTANT = {"env_id": "toys/Constant-v0"}
TAGS = {
    "ppo": "approx_kl clip_fraction clip_range entropy_loss explained_variance loss "
    "policy_gradient_loss value_loss",
    "a2c": "entropy_loss explained_variance policy_loss value_loss",
    "trpo": "explained_variance is_line_search_success kl_divergence_loss policy_objective value_loss",
    "dqn": "loss",
    "ddpg": "actor_loss critic_loss",
    "td3": "actor_loss critic_loss",
    "sac": "actor_loss critic_loss ent_coef ent_coef_loss",
    "tqc": "actor_loss critic_loss ent_coef ent_coef_loss",
    "crossq": "actor_loss critic_loss ent_coef ent_coef_loss",
    "qrdqn": "loss",
    "ars": "delta_std return_std step_size",
    "es": "fitness_mean fitness_max elite_fitness_mean noise_std",
}
TAGS["ppo_lstm"] = TAGS["ppo"]


class Recorder:
    def __init__(self):
        self.kept = []

    def poll(self, trainer):
        return True

    def keep(self, trainer, kind, score):
        self.kept.append((kind, trainer.step, score))

    def of(self, kind):
        return [(step, score) for kept, step, score in self.kept if kept == kind]


@pytest.mark.parametrize("algo", ALGOS)
def test_tags_and_the_density_of_curves(algo):
    trainer = small_trainer(algo, 600, eval_freq=300, n_eval_episodes=1)
    assert trainer.learn().finished
    series = trainer.writer.series
    expected = {f"train/{name}" for name in [*TAGS[algo].split(), "n_updates"]}
    expected |= {
        "rollout/ep_rew_mean",
        "rollout/ep_len_mean",
        "eval/mean_reward",
        "eval/mean_ep_length",
        "time/fps",
    }
    expected |= set() if algo == "es" else {"train/learning_rate"}
    expected |= {"rollout/exploration_rate"} if algo.endswith("dqn") else set()
    assert set(series) == expected
    steps = [step for step, _ in series["rollout/ep_rew_mean"]]
    assert len(steps) >= 50
    assert steps == sorted(set(steps))
    assert steps[-1] == trainer.step
    assert trainer.progress == 1


def test_a_rollout_that_has_begun_is_completed():
    trainer = small_trainer("ppo", 100)
    trainer.learn()
    assert (trainer.step, trainer.algorithm.n_updates) == (128, 4 * 2)


def test_logged_returns_are_raw_under_normalisation():
    trainer = small_trainer("a2c", hyperparams={"normalize": True}, eval_freq=100, **CONSTANT)
    trainer.learn()
    for tag in ("rollout/ep_rew_mean", "eval/mean_reward"):
        assert {value for _, value in trainer.writer.series[tag]} == {5.0}


def test_evaluation_changes_nothing_in_training():
    plain, evaluated = (
        small_trainer("ppo", hyperparams={"normalize": True}, eval_freq=every) for every in (0, 50)
    )
    plain.learn(), evaluated.learn()
    np.testing.assert_array_equal(plain.get_parameter_vector(), evaluated.get_parameter_vector())
    assert curves(plain).items() < curves(evaluated).items()


def test_a_budget_of_episodes_drives_schedules_and_checkpoints():
    hyperparams = {"learning_rate": "lin_1e-3"}
    trainer = small_trainer("a2c", hyperparams=hyperparams, n_episodes=60, save_freq="auto", **CONSTANT)
    recorder = Recorder()
    trainer.learn(recorder)
    assert (trainer.episodes, trainer.step) == (60, 300)
    assert len(trainer.writer.series["rollout/ep_rew_mean"]) >= 60
    for step, rate in trainer.writer.series["train/learning_rate"]:
        assert rate == pytest.approx(1e-3 * (1 - step / 300), abs=2e-5)
    assert [step for step, _ in recorder.of("periodic")] == list(range(30, 301, 30))


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (0.002, [0.002] * 4),
        ("lin_0.004", [0.003, 0.002, 0.001, 0]),
        ("cos_0.004", [0.0034142, 0.002, 0.0005858, 0]),
        (
            {"schedule": "piecewise", "points": [[0, 0.003], [0.6, 0.001]], "interpolate": False},
            [0.003, 0.003, 0.001, 0.001],
        ),
    ],
)
def test_schedules(schedule, expected):
    trainer = small_trainer("ppo", 128, hyperparams={"learning_rate": schedule})
    trainer.learn()
    assert [rate for _, rate in trainer.writer.series["train/learning_rate"]] == pytest.approx(
        expected, abs=1e-7
    )


def test_checkpoints_are_offered_with_their_scores():
    callbacks = [{"best_training_return": {"check_freq": 100}}]
    trainer = small_trainer(
        "ppo", 1024, eval_freq=128, save_freq=192, n_final_episodes=7, callbacks=callbacks
    )
    recorder = Recorder()
    result = trainer.learn(recorder)

    def records(points):
        return [
            point for index, point in enumerate(points) if all(point[1] > old for _, old in points[:index])
        ]

    evaluations = trainer.writer.series["eval/mean_reward"]
    assert [step for step, _ in evaluations] == list(range(128, 1025, 128))
    assert recorder.of("best") == records(evaluations)
    assert recorder.of("periodic") == [(step, dict(evaluations).get(step)) for step in range(192, 1025, 192)]
    returns = trainer.writer.series["rollout/ep_rew_mean"]
    assert recorder.of("best_training") == records([point for point in returns if point[0] % 100 == 0])
    assert recorder.kept[-1] == ("final", 1024, result.score.mean)
    assert len(result.score.returns) == 7
    assert trainer.learn(recorder) == result
    assert recorder.of("final") == [(1024, None), (1024, result.score.mean)]


def test_evaluations_have_their_own_environments_and_arguments():
    extra = {"evaluate": {"tag": "eval_long", "env_kwargs": {"length": 9}, "eval_freq": 150}}
    trainer = small_trainer(
        "a2c",
        eval_freq=100,
        eval_env_kwargs={"length": 3},
        n_eval_envs=3,
        n_final_episodes=4,
        callbacks=[extra],
        **CONSTANT,
    )
    assert trainer.learn().score.lengths == [3] * 4
    assert trainer.writer.series["eval/mean_ep_length"] == [(100, 3), (200, 3)]
    assert trainer.writer.series["eval_long/mean_reward"] == [(150, 9)]


def test_evaluation_arguments_that_change_the_spaces_fail_before_training():
    with pytest.raises(MismatchError, match="its actions are Discrete"):
        small_trainer("a2c", eval_env_kwargs={"continuous": True}, **CONSTANT)


@pytest.mark.parametrize(
    ("callback", "step", "reason"),
    [
        ({"stop_on_reward": {"reward_threshold": 5}}, 20, "reached the threshold of 5"),
        ({"stop_on_reward": {"reward_threshold": 5.1}}, 200, None),
        ({"stop_on_no_improvement": {"max_no_improvement_evals": 2}}, 80, "3 evaluations in a row"),
        ({"stop_on_no_improvement": {"max_no_improvement_evals": 2, "min_evals": 4}}, 140, "3 evaluations"),
    ],
)
def test_stopping_early(callback, step, reason):
    trainer = small_trainer("a2c", eval_freq=20, n_final_episodes=1, callbacks=[callback], **CONSTANT)
    result = trainer.learn()
    assert (result.finished, result.score.mean, trainer.step) == (True, 5, step)
    assert reason in trainer.notes[0] if reason else not trainer.notes


@register_callback("toys_countdown")
class Countdown(Callback):
    every = 7

    def __init__(self, episodes):
        self.left, self.events = episodes, []

    def on_training_start(self, trainer):
        self.events.append("start")

    def on_step(self, trainer):
        trainer.log("custom/left", self.left)

    def on_episode(self, trainer, episode):
        self.left -= 1
        return np.bool_(self.left > 0)

    def on_training_end(self, trainer):
        self.events.append("end")


def test_a_plugins_callback_logs_and_stops_a_run():
    trainer = small_trainer("dqn", callbacks=[{"toys_countdown": {"episodes": 4}}], **CONSTANT)
    assert not trainer.learn(steps=10).finished
    assert trainer.learn().finished
    assert trainer.step == 20
    assert trainer.writer.series["custom/left"] == [(7, 3), (14, 2)]
    assert trainer.callbacks.members[-1].events == ["start", "end"]
    assert "Countdown" in trainer.stop_reason


def test_callbacks_that_cannot_be_made_are_named():
    with pytest.raises(PluginError, match=r"toys_countdown.*episodes"):
        small_trainer("dqn", callbacks=["toys_countdown"])
    with pytest.raises(PluginError, match="Did you mean 'toys_countdown'"):
        small_trainer("dqn", callbacks=["toys_countdwn"])
    with pytest.raises(TypeError, match=r"instance of rldeck_engine\.Callback"):
        small_trainer("dqn", hooks=[Countdown])


@pytest.mark.parametrize("algo", ["ppo", "dqn", "sac", "es"])
@pytest.mark.parametrize(
    ("fault", "at", "message"),
    [
        ("reward", 42, "a reward that is NaN"),
        ("infinite reward", 42, "a reward that is infinite"),
        ("observation", 42, "an observation that is NaN"),
        ("observation", 45, "an observation that is NaN"),  # an episode's last
    ],
)
def test_an_environments_nan_fails_the_run_at_its_step(algo, fault, at, message):
    env_kwargs = {"fault": fault, "fault_at": at, "continuous": algo == "sac"}
    trainer = small_trainer(algo, hyperparams={"normalize": True}, env_kwargs=env_kwargs, **CONSTANT)
    with pytest.raises(DivergenceError, match=f"At step {at}, the environment gave {message}"):
        trainer.learn()


def test_an_environments_exception_is_the_runs():
    with pytest.raises(OSError, match="the simulator has gone"):
        small_trainer("ppo", env_kwargs={"fault": "exception", "fault_at": 3}, **CONSTANT).learn()


@pytest.mark.parametrize("compute", ["fused", "torch"])
@pytest.mark.parametrize("algo", ["ppo", "a2c", "dqn", "td3", "sac", "tqc"])
def test_divergence_fails_the_run_and_keeps_the_last_good_state(tmp_path, algo, compute):
    class Poison(Callback):
        every = 70

        def on_step(self, trainer):
            trainer.set_parameter_vector(np.full_like(trainer.get_parameter_vector(), np.nan))

    trainer = small_trainer(algo, hooks=[Poison()], compute=compute)
    trainer.learn(steps=69)
    trainer.save_state(tmp_path / "state.safetensors")
    with pytest.raises(
        DivergenceError, match=r"At step 7\d, (the policy's action|train/\w*loss) is.*learning_rate"
    ):
        trainer.learn()
    for save in (trainer.save_state, trainer.save_model):
        with pytest.raises(DivergenceError, match=r"the weights \S+ hold NaN"):
            save(tmp_path / "state.safetensors")

    restored = small_trainer(algo, hooks=[Poison()], compute=compute)
    restored.load_state(tmp_path / "state.safetensors")
    assert restored.step == 69
    assert np.isfinite(restored.get_parameter_vector()).all()


@pytest.mark.parametrize("compute", ["fused", "torch"])
def test_a_loss_that_overflows_is_named(compute):
    trainer = small_trainer("td3", env_kwargs={"cost": 1e37}, compute=compute)
    with pytest.raises(DivergenceError, match=r"At step 32, train/critic_loss is (infinite|NaN).*normalize"):
        trainer.learn()


def test_the_choice_of_learner_has_a_reason():
    assert small_trainer("ppo").compute == "fused"
    trainer = small_trainer("ppo", hyperparams={"policy_kwargs": {"activation_fn": "gelu"}})
    assert (trainer.compute, "gelu" in trainer.compute_reason) == ("torch", True)


def test_an_algorithm_that_does_not_fit_the_spaces_is_refused():
    with pytest.raises(SpecError, match="algo"):
        Trainer(make_spec("sac", "toys/Cue-v0"))


def test_a_script_gets_a_progress_bar_and_a_folder_of_checkpoints(tmp_path, capsys):
    trainer = small_trainer("dqn", eval_freq=100, save_freq=100, n_final_episodes=2, save_replay_buffer=True)
    result = trainer.learn(CheckpointFolder(tmp_path, interval=0), progress_bar=True)
    assert "200 steps, mean return" in " ".join(capsys.readouterr().out.split())
    names = {"100.zip", "200.zip", "best.zip", "final.zip", "state.safetensors", "replay_buffer.safetensors"}
    assert {path.name for path in tmp_path.iterdir()} == names
    assert load_policy(tmp_path / "final.zip").score.mean == result.score.mean


def test_imports_are_lazy_and_a_warm_fused_run_needs_no_torch_and_no_compiling():
    script = """
import sys, rldeck_engine
assert not {"numpy", "numba", "gymnasium", "pydantic"} & set(sys.modules)
assert all(hasattr(rldeck_engine, name) for name in rldeck_engine.__all__)
rldeck_engine.warm_up()
from rldeck_engine.kernels import stepping
from rldeck_engine.buffers import prioritized, replay, rollout
found = [item for module in (stepping, prioritized, replay, rollout) for item in vars(module).values()]
variants = lambda: [len(item.signatures) for item in found if hasattr(item, "py_func")]
warmed = variants()
from tests.engine.training.resuming import CASES, build
for case in CASES:
    build(case + ".fused").learn()
assert variants() == warmed
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[3])


def test_training_on_keeps_the_tenths_of_its_own_episodes(tmp_path):
    parent = small_trainer("a2c", n_episodes=180, **CONSTANT)
    parent.learn()
    parent.save_model(tmp_path / "model.zip")
    trainer, recorder = small_trainer("a2c", n_episodes=20, save_freq="auto", **CONSTANT), Recorder()
    trainer.start_from(tmp_path / "model.zip", reset_num_timesteps=False)
    trainer.learn(recorder)
    assert [step for step, _ in recorder.of("periodic")] == list(range(910, 1001, 10))
