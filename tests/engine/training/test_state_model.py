"""A training state gives the same start as a model that was saved beside it."""

import numpy as np
import pytest

from rldeck_engine import Trainer
from rldeck_engine.formats.bundle import write_bundle
from rldeck_engine.training.state_model import read_model_in_state

PREPARED = {"normalize": True, "frame_stack": 2, "policy_kwargs": {"net_arch": [8]}}
SPEC = {
    "env_id": "Pendulum-v1",
    "preset": "defaults",
    "n_timesteps": 300,
    "eval_freq": 0,
    "n_final_episodes": 0,
}


@pytest.mark.parametrize(
    ("algo", "hyperparams"),
    [
        ("ppo", {"n_steps": 32, "batch_size": 32, "n_envs": 2}),
        ("sac", {"batch_size": 8, "buffer_size": 1000}),
    ],
)
def test_training_on_from_a_state_alone_is_as_from_its_own_files(algo, hyperparams, tmp_path):
    fields = SPEC | {"algo": algo, "hyperparams": PREPARED | hyperparams}
    state, off_policy = tmp_path / "state", algo == "sac"
    with Trainer(fields, seed=3) as source:
        source.learn(steps=150)
        source.save_state(state)
        source.save_model(tmp_path / "saved.zip")
        if off_policy:
            source.save_replay_buffer(tmp_path / "buffer")
    write_bundle(tmp_path / "read.zip", read_model_in_state(state, source.spec))

    def trained_on(model, replay_buffer):
        with Trainer(fields | {"n_timesteps": 128}) as heir:
            heir.start_from(model, state, replay_buffer if off_policy else None, reset_num_timesteps=False)
            assert (heir.step, heir.progress) == (source.step, 0)
            heir.learn()
            return heir.learner.get_weights(), heir.env.pipeline.state_dict()

    np.testing.assert_equal(
        trained_on(tmp_path / "read.zip", state), trained_on(tmp_path / "saved.zip", tmp_path / "buffer")
    )
