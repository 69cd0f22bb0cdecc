"""The constants of each algorithm's update. What follows a schedule is passed with each call instead."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Optimizer:
    """torch.optim's Adam, AdamW, RMSprop or SGD, or SB3's RMSpropTFLike.

    RMSpropTFLike starts its running square at one and adds `eps` inside the root.
    """

    name: Literal["adam", "adamw", "rmsprop", "rmsprop_tf", "sgd"] = "adam"
    eps: float = 1e-8
    betas: tuple[float, float] = (0.9, 0.999)
    alpha: float = 0.99
    weight_decay: float = 0.0
    momentum: float = 0.0  # RMSprop and SGD


@dataclass(frozen=True, kw_only=True)
class ActorCriticSettings:
    """PPO and A2C. The defaults are PPO's."""

    optimizer: Optimizer = Optimizer(eps=1e-5)
    ent_coef: float = 0.0
    vf_coef: float = 0.5
    max_grad_norm: float = 0.5
    normalize_advantage: bool = True  # per minibatch, with the unbiased deviation; skipped for one sample
    batch_size: int = 64  # PPO only; an epoch's last minibatch may be shorter
    target_kl: float | None = None  # PPO only


@dataclass(frozen=True, kw_only=True)
class DQNSettings:
    optimizer: Optimizer = Optimizer()
    max_grad_norm: float = 10.0  # infinity for no clipping
    huber: bool = True  # smooth L1, else the squared error
    double_q: bool = False
    target_network: bool = True  # when false, targets come from the online network


@dataclass(frozen=True, kw_only=True)
class TD3Settings:
    """TD3, and DDPG as a setting of it."""

    optimizer: Optimizer = Optimizer()
    tau: float = 0.005
    policy_delay: int = 2
    target_policy_noise: float = 0.2
    target_noise_clip: float = 0.5


@dataclass(frozen=True, kw_only=True)
class SACSettings:
    optimizer: Optimizer = Optimizer()  # the entropy coefficient always has a default Adam of its own
    tau: float = 0.005
    target_update_interval: int = 1
    ent_coef: float = 1.0  # its first value, when it is learned
    learn_ent_coef: bool = True
    target_entropy: float = -1.0


@dataclass(frozen=True, kw_only=True)
class TQCSettings(SACSettings):
    n_target_quantiles: int = 46  # the lowest of all the critics' quantiles, which make the target


Settings = ActorCriticSettings | DQNSettings | TD3Settings | SACSettings | TQCSettings
