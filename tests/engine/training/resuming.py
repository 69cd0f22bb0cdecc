"""The cases of the exact-resume test. As a module, it resumes each of them from the folder given."""

import hashlib
import json
import sys
from pathlib import Path

from tests.engine.training.toys import curves, small_trainer

STEPS, PAUSE_AT = 300, 151
POINT = {"env_id": "toys/Point-v0"}
SDE = {"use_sde": True, "sde_sample_freq": 5}
DROPOUT = {"n_lstm_layers": 2, "lstm_kwargs": {"dropout": 0.2}}
CASES = {
    "ppo": ("ppo", {"n_envs": 3, "learning_rate": "lin_1e-3", "clip_range": "cos_0.2"}, {}),
    "ppo-sde": ("ppo", {**SDE, "normalize": True, "frame_stack": 2}, POINT),
    "ppo_lstm": ("ppo_lstm", {"n_envs": 3, "normalize": True}, {"env_id": "CartPoleNoVel-v1"}),
    "a2c": ("a2c", {"n_envs": 2, "normalize": True}, {"deterministic_eval": False}),
    "a2c-episodes": ("a2c", {}, {**POINT, "n_episodes": 20, "save_freq": "auto"}),
    "dqn": ("dqn", {"n_envs": 2, "n_steps": 3, "optimize_memory_usage": True}, {}),
    "dqn-prioritized": (
        "dqn",
        {
            "replay_buffer_class": "PrioritizedReplayBuffer",
            "dueling": True,
            "double_q": True,
            "train_freq": 1,
            "gradient_steps": 2,
            "target_update_unit": "episode",
            "target_update_interval": 2,
        },
        {"callbacks": [{"best_training_return": {"check_freq": 40}}, "stop_on_no_improvement"]},
    ),
    "dqn-hindsight": ("dqn", {"replay_buffer_class": "HerReplayBuffer"}, {"env_id": "toys/BitFlip-v0"}),
    "qrdqn": ("qrdqn", {"policy_kwargs": {"n_quantiles": 9}, "double_q": True, "n_envs": 2}, {}),
    "ddpg": ("ddpg", {"noise_type": "ornstein-uhlenbeck", "n_envs": 2, "normalize": True}, {}),
    "td3": ("td3", {"noise_type": "normal", "train_freq": [1, "episode"], "gradient_steps": 3}, {}),
    "sac": ("sac", {"target_update_interval": 2, "gradient_steps": 2, "train_freq": 8}, {}),
    "sac-sde": ("sac", {**SDE, "train_freq": 16, "use_sde_at_warmup": True}, {}),
    "tqc": ("tqc", {"top_quantiles_to_drop_per_net": 5, "n_steps": 2, "n_envs": 2}, {}),
    "ars": ("ars", {"delta_std": "lin_0.3", "n_top": 1, "normalize": True}, POINT),
    "es": ("es", {"noise_std": "lin_0.3"}, {}),
    "es-batched": ("es", {"n_envs": 2, "n_candidate_episodes": 3, "population_size": 2}, POINT),
}
PICTURES = {"env_id": "toys/Cue-v0", "env_kwargs": {"obs": "dict_image"}}
TORCH_ONLY = {
    "ppo-images": ("ppo", {}, PICTURES),
    "dqn-images": ("dqn", {"train_freq": 16}, PICTURES),
    "ppo_lstm-dropout": ("ppo_lstm", {"policy_kwargs": DROPOUT}, POINT),
    "crossq": ("crossq", {"policy_kwargs": {"renorm_warmup_steps": 9}}, {}),
    "trpo": ("trpo", {**SDE, "n_envs": 2, "sub_sampling_factor": 2}, POINT),
}
NAMES = [f"{case}.{compute}" for case in CASES for compute in ("fused", "torch")]
NAMES += [f"{case}.torch" for case in TORCH_ONLY]


def build(name):
    case, compute = name.split(".")
    algo, hyperparams, fields = (CASES | TORCH_ONLY)[case]
    evaluation = {"eval_freq": 100, "n_eval_episodes": 1, "n_final_episodes": 2}
    trainer = small_trainer(
        algo, STEPS, seed=7, hyperparams=hyperparams, compute=compute, **evaluation | fields
    )
    assert trainer.compute == compute
    return trainer


def finish(trainer):
    result = trainer.learn()
    return {
        "weights": hashlib.sha256(trainer.get_parameter_vector()).hexdigest(),
        "returns": result.score.returns,
        "step": trainer.step,
        "notes": trainer.notes,
        "curves": curves(trainer),
    }


if __name__ == "__main__":
    for state in Path(sys.argv[1]).glob("*.state"):
        with build(state.stem) as resumed:
            resumed.load_state(state)
            state.with_suffix(".json").write_text(json.dumps(finish(resumed)))
