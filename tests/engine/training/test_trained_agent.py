import numpy as np
import pytest

from rldeck_engine import CheckpointError, MismatchError, Trainer, load_policy
from tests.engine.training.toys import make_spec, small_trainer

SCHEDULED = {"learning_rate": "lin_1e-3", "normalize": True, "buffer_size": 1000}


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parent")
    trainer = small_trainer("sac", 200, hyperparams=SCHEDULED)
    trainer.learn(steps=100)
    trainer.save_model(folder / "early.zip")
    trainer.learn()
    trainer.save_model(folder / "final.zip")
    trainer.save_state(folder / "state", replay_buffer=False)
    trainer.save_replay_buffer(folder / "buffer")
    return trainer, folder


def child(hyperparams=None, **fields):
    agent = {"run": "parent", **fields.pop("trained_agent", {})}
    return small_trainer(
        "sac", 200, seed=1, hyperparams=SCHEDULED | (hyperparams or {}), trained_agent=agent, **fields
    )


def test_evolution_from_crossq_leaves_the_running_statistics_alone(tmp_path):
    parent = small_trainer("crossq", 60)
    parent.learn()
    parent.save_model(tmp_path / "model.zip")
    child = small_trainer("es", 100, env_id="toys/Point-v0")
    child.start_from(tmp_path / "model.zip")
    child.learn()
    before = parent.get_parameters()
    moved = {name for name, values in child.get_parameters().items() if (values != before[name]).any()}
    assert {name.rpartition(".")[2] for name in moved} == {"weight", "bias", "scale"}


def test_weights_normaliser_and_moments_carry_over_to_other_env_kwargs(parent):
    original, folder = parent
    trainer = child(env_kwargs={"cost": 2.0})
    trainer.start_from(folder / "final.zip", folder / "state")

    np.testing.assert_array_equal(trainer.predict([0.3, -0.2]), original.predict([0.3, -0.2]))
    np.testing.assert_equal(trainer.learner.get_optimizer_state(), original.learner.get_optimizer_state())
    assert trainer.evaluate(2, seed=5).mean == pytest.approx(2 * original.evaluate(2, seed=5).mean)
    assert (trainer.step, len(trainer.algorithm.buffer)) == (0, 0)
    trainer.learn()
    assert trainer.step == 200
    assert trainer.writer.series["train/learning_rate"][0][1] > 8e-4


def test_moments_of_other_weights_are_left_behind(parent):
    trainer = child()
    trainer.start_from(parent[1] / "early.zip", parent[1] / "state")
    assert not any(values.any() for values in trainer.learner.get_optimizer_state().values())


def test_steps_schedules_and_replay_buffer_can_carry_on_and_survive_a_resume(parent, tmp_path):
    _, folder = parent
    trainer, resumed = (
        child(trained_agent={"reset_num_timesteps": False, "replay_buffer": True}) for _ in range(2)
    )
    trainer.start_from(folder / "final.zip", folder / "state", folder / "buffer")
    assert (trainer.step, trainer.progress, len(trainer.algorithm.buffer)) == (200, 0, 200)
    trainer.learn(steps=50)
    trainer.save_state(tmp_path / "state")
    resumed.load_state(tmp_path / "state")
    trainer.learn(), resumed.learn()

    assert trainer.step == resumed.step == 400
    np.testing.assert_array_equal(trainer.get_parameter_vector(), resumed.get_parameter_vector())
    assert trainer.writer.series["train/learning_rate"][0] == (204, pytest.approx(1e-3 * (1 - 204 / 400)))


def test_the_models_network_wins_over_the_specs(parent):
    original, folder = parent
    trainer = child({"policy_kwargs": {"net_arch": [8]}, "ent_coef": 0.1})
    trainer.start_from(folder / "final.zip", folder / "state")
    np.testing.assert_array_equal(trainer.predict([0.3, -0.2]), original.predict([0.3, -0.2]))
    assert "network is the trained model's" in trainer.notes[0]
    assert trainer.learn().finished


@pytest.mark.parametrize("algo", ["ppo", "dqn", "td3", "sac", "tqc"])
def test_evolution_starts_from_any_agent(tmp_path, algo):
    original = small_trainer(algo)
    original.learn()
    original.save_model(tmp_path / "model.zip")
    spec = make_spec("es", original.spec.env_id, 400, hyperparams={"population_size": 3, "noise_std": 0.01})
    trainer, resumed = Trainer(spec), Trainer(spec)
    trainer.start_from(tmp_path / "model.zip")
    assert trainer.evaluate(3, seed=1) == original.evaluate(3, seed=1)

    trainer.learn(steps=100)
    trainer.save_state(tmp_path / "state")
    resumed.load_state(tmp_path / "state")
    trainer.learn(), resumed.learn()
    resumed.save_model(tmp_path / "evolved.zip")
    assert trainer.algorithm.n_updates > 0
    assert load_policy(tmp_path / "evolved.zip").evaluate(3, seed=1) == trainer.evaluate(3, seed=1)


def test_dropped_quantiles_are_counted_against_the_models(tmp_path):
    small_trainer("tqc", hyperparams={"policy_kwargs": {"n_quantiles": 3}}).save_model(tmp_path / "model.zip")
    trainer = small_trainer("tqc")
    trainer.start_from(tmp_path / "model.zip")
    assert trainer.learn().finished
    with pytest.raises(MismatchError, match="less than the model's 3 quantiles"):
        small_trainer("tqc", hyperparams={"top_quantiles_to_drop_per_net": 3}).start_from(
            tmp_path / "model.zip"
        )
    with pytest.raises(MismatchError, match="SAC cannot train on from a TQC model"):
        small_trainer("sac").start_from(tmp_path / "model.zip")


def test_frames_stay_normalised_on_the_same_side_of_their_stacking(tmp_path):
    def stacking(before_stacking):
        hyperparams = {"frame_stack": 2, "normalize": {"before_stacking": before_stacking}}
        return small_trainer("a2c", env_id="toys/Constant-v0", hyperparams=hyperparams)

    stacking(True).save_model(tmp_path / "model.zip")
    stacking(True).start_from(tmp_path / "model.zip")
    with pytest.raises(MismatchError, match="normalised before stacking"):
        stacking(False).start_from(tmp_path / "model.zip")


def test_what_cannot_be_trained_on_is_refused(parent):
    model = parent[1] / "final.zip"
    with pytest.raises(MismatchError, match="TD3 cannot train on from a SAC model"):
        small_trainer("td3").start_from(model)
    with pytest.raises(
        MismatchError, match=r"does not fit Pendulum-v1: its observations are Box of shape \(2,\)"
    ):
        child(env_id="Pendulum-v1").start_from(model)
    with pytest.raises(MismatchError, match="trained on normalised observations"):
        child({"normalize": False}).start_from(model)
    with pytest.raises(CheckpointError, match="save_replay_buffer: true"):
        child(trained_agent={"replay_buffer": True}).start_from(model)
    with pytest.raises(RuntimeError, match="call start_from"):
        child().learn()
    with pytest.raises(MismatchError, match="PPO has no replay buffer"):
        small_trainer("ppo").save_replay_buffer(parent[1] / "nothing")
