import io

import gymnasium as gym
import numpy as np
import pytest
import torch

from rldeck_engine import load_policy
from tests.engine.training.resuming import CASES, PAUSE_AT, STEPS, TORCH_ONLY, finish
from tests.engine.training.toys import small_trainer
from tests.support.skipping import OPTIONAL
from tests.support.waiting import wait_until

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason=f"{OPTIONAL} needs a CUDA device")


class Pixels(gym.Env):
    observation_space = gym.spaces.Box(0, 255, (84, 84, 4), np.uint8)
    action_space = gym.spaces.Box(-1, 1, (4,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(None)[0], {}

    def step(self, action):
        return self.np_random.integers(0, 256, (84, 84, 4), np.uint8), 1.0, False, False, {}


gym.register("toys/Pixels-v0", Pixels, max_episode_steps=8)


def build(case, device):
    algo, hyperparams, fields = (CASES | TORCH_ONLY)[case]
    common = {"eval_freq": 100, "n_eval_episodes": 1, "n_final_episodes": 2, "compute": "torch"}
    return small_trainer(algo, STEPS, seed=7, hyperparams=hyperparams, device=device, **common | fields)


@pytest.mark.parametrize("case", CASES | TORCH_ONLY)
def test_a_seed_repeats_and_resumes_exactly(case, tmp_path):
    with build(case, "cuda") as trainer:
        assert trainer.learner.device.type == "cuda"
        untrained = trainer.get_parameter_vector()
        straight = finish(trainer)
        assert not np.array_equal(untrained, trainer.get_parameter_vector())
    with build(case, "cuda") as trainer:
        trainer.learn(steps=PAUSE_AT)
        trainer.save_state(tmp_path / "state")
    with build(case, "cuda") as trainer:
        trainer.load_state(tmp_path / "state")
        resumed = finish(trainer)
    assert (resumed["weights"], resumed["returns"]) == (straight["weights"], straight["returns"])


@pytest.mark.parametrize("case", ["ppo", "ppo-sde", "a2c", "dqn", "td3", "sac", "tqc", *TORCH_ONLY])
def test_training_moves_the_weights_as_on_the_cpu(case):
    moves = []
    for device in ("cpu", "cuda"):
        with build(case, device) as trainer:
            untrained = trainer.get_parameter_vector()
            trainer.learn(steps=PAUSE_AT)
            moves.append(trainer.get_parameter_vector() - untrained)
    assert np.linalg.norm(moves[0] - moves[1]) < 0.01 * np.linalg.norm(moves[0])


def test_a_model_of_images_acts_as_it_will_on_a_cpu(tmp_path):
    """Its score is taken on the GPU, and its videos, evaluations and downloads play on a CPU."""
    spec = {"env_id": "toys/Pixels-v0", "device": "cuda"}
    with small_trainer("ppo", 64, hyperparams={"policy": "CnnPolicy"}, **spec) as trainer:
        trainer.learn()
        trainer.save_model(tmp_path / "model.zip")
    frames = np.random.default_rng(0).integers(0, 256, (64, 84, 84, 4), np.uint8)
    on_cpu, on_gpu = (load_policy(tmp_path / "model.zip", device=d).predict(frames) for d in ("cpu", "cuda"))
    assert np.abs(on_cpu - on_gpu).max() < 2e-5 * np.abs(on_cpu).max()


def test_a_worker_trains_on_the_gpu_through_a_pause(server):
    spec = {"algo": "ppo", "env_id": "CartPole-v1", "preset": "defaults", "n_timesteps": 12_288}
    spec |= {"device": "cuda", "video": False, "seeds": [1]}
    straight, paused = (f"/runs/{server.post('/experiments', spec)['runs'][0]['id']}" for _ in range(2))
    wait_until(lambda: server.get(paused)["step"] > 0, "the first steps")
    server.post(f"{paused}/pause")
    wait_until(lambda: server.get(paused)["status"] == "paused", "the pause")
    server.post(f"{paused}/resume")
    runs = [server.wait(route) for route in (straight, paused)]
    assert [run["attempt"] for run in runs] == [1, 2]
    assert "cuda" in runs[0]["compute_reason"]
    models = [
        load_policy(io.BytesIO(server.api.get(f"{route}/model").content)) for route in (straight, paused)
    ]
    np.testing.assert_equal(models[0].bundle.weights, models[1].bundle.weights)
