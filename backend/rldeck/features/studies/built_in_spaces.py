"""The search space of each algorithm. The ranges are those of RL Baselines3 Zoo 2.9, but for ES."""

from typing import Any

from rldeck.features.studies.dimensions import Space, load_space
from rldeck.spec import Spec
from rldeck.spec.algorithms import Algo
from rldeck.spec.hyperparams import OffPolicyHyperparams


def _range(low: float, high: float, scale: str = "linear", kind: str = "float") -> dict[str, Any]:
    return {"type": kind, "low": low, "high": high, "scale": scale}


def _powers_of_two(low: int, high: int) -> dict[str, Any]:
    return _range(low, high, "powers_of_two", "int")


_GRADIENT = {
    "learning_rate": _range(1e-5, 2e-3, "log"),
    "gamma": _range(0.97, 0.9999, "log_complement"),
}
_ON_POLICY = _GRADIENT | {
    "gae_lambda": _range(0.9, 0.9999, "log_complement"),
    "ent_coef": _range(1e-8, 0.1, "log"),
    "max_grad_norm": _range(0.3, 2),
    "policy_kwargs.activation_fn": ["tanh", "relu"],
}
_OFF_POLICY = _GRADIENT | {
    "batch_size": _powers_of_two(4, 2048),
    "train_freq": _range(1, 10, kind="int"),
    "subsample_steps": [1],
    "policy_kwargs.net_arch": [[64, 64], [256, 256], [400, 300]],
}
_SAC = _OFF_POLICY | {"tau": _range(0.001, 0.08, "log")}
_TD3 = _SAC | {"noise_type": ["ornstein-uhlenbeck", "normal", None], "noise_std": _range(0, 0.5)}
_HINDSIGHT = {
    "replay_buffer_kwargs.n_sampled_goal": _range(1, 5, kind="int"),
    "replay_buffer_kwargs.goal_selection_strategy": ["final", "episode", "future"],
}
_SPACES: dict[Algo, dict[str, Any]] = {
    "ppo": _ON_POLICY
    | {
        "n_steps": _powers_of_two(32, 4096),
        "batch_size": _powers_of_two(4, 1024),
        "n_epochs": [1, 5, 10, 20],
        "clip_range": [0.1, 0.2, 0.3, 0.4],
        "policy_kwargs.net_arch": [[64], [64, 64], [256, 256]],
    },
    "a2c": _ON_POLICY
    | {"n_steps": [32, 64, 128, 256, 512, 1024, 2048], "policy_kwargs.net_arch": [[64, 64], [256, 256]]},
    "dqn": _OFF_POLICY
    | {
        "subsample_steps": _range(1, 8, kind="int"),
        "exploration_final_eps": _range(0, 0.2),
        "exploration_fraction": _range(0, 0.5),
        "target_update_interval": _range(1, 20_000, "log", "int"),
    },
    "ddpg": _TD3,
    "td3": _TD3,
    "sac": _SAC,
    "tqc": _SAC
    | {
        "policy_kwargs.n_quantiles": _range(5, 50, kind="int"),
        "top_quantiles_to_drop_per_net": _range(0, 4, kind="int"),
    },
    "es": {
        "population_size": _powers_of_two(8, 128),
        "elite_fraction": _range(0.05, 0.5),
        "noise_std": _range(0.01, 1, "log"),
        "policy_kwargs.net_arch": [[], [16], [64]],
    },
}


def built_in_space(spec: Spec) -> Space:
    hindsight = isinstance(spec.hyperparams, OffPolicyHyperparams) and spec.hyperparams.her
    space = _SPACES[spec.algo] | (_HINDSIGHT if hindsight else {})
    if spec.trained_agent:  # it brings its own network
        space = {name: each for name, each in space.items() if not name.startswith("policy_kwargs.")}
    return load_space(space)
