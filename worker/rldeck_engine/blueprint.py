"""From a spec to the networks and update settings that it describes."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces

from rldeck.spec import (
    NETWORKS,
    ActorCriticKwargs,
    ContinuousCriticKwargs,
    DDPGHyperparams,
    DQNHyperparams,
    Networks,
    OnPolicyHyperparams,
    PPOHyperparams,
    SACHyperparams,
    SACKwargs,
    Spec,
    TD3Hyperparams,
    TQCHyperparams,
    TrainedPolicyKwargs,
    fit_spaces,
)
from rldeck_engine.envs import describe_space
from rldeck_engine.envs.spaces import Space, is_image, space_parts
from rldeck_engine.errors import MismatchError
from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.settings import (
    ActorCriticSettings,
    DQNSettings,
    Optimizer,
    SACSettings,
    Settings,
    TD3Settings,
    TQCSettings,
)


def fitted(spec: Spec, observation_space: Space, action_space: Space) -> Spec:
    """The spec with its policy chosen for these spaces. Raises SpecError where it cannot work with them."""
    return fit_spaces(spec, describe_space(observation_space), describe_space(action_space))


def architecture_of(spec: Spec, observation_space: Space, action_space: Space) -> Architecture:
    """The spaces are the network's: those of a VecEnv, not of the bare environment."""
    hyperparams = fitted(spec, observation_space, action_space).hyperparams
    policy = hyperparams.policy_kwargs
    extractor = policy.features_extractor_class or "flatten"
    if extractor == "combined" and not any(map(is_image, space_parts(observation_space).values())):
        extractor = "flatten"

    options: dict[str, Any] = {}
    if isinstance(policy, ActorCriticKwargs):
        options = policy.model_dump(include={"ortho_init", "log_std_init", "share_features_extractor"})
        if isinstance(hyperparams, OnPolicyHyperparams) and hyperparams.use_sde:
            options |= policy.model_dump(include={"full_std", "use_expln", "squash_output"}) | {
                "use_sde": True
            }
    elif isinstance(policy, ContinuousCriticKwargs):
        options = policy.model_dump(include={"n_critics", "n_quantiles", "share_features_extractor"})
        if isinstance(policy, SACKwargs) and isinstance(hyperparams, SACHyperparams) and hyperparams.use_sde:
            options |= policy.model_dump(include={"log_std_init", "use_expln", "clip_mean"}) | {
                "use_sde": True
            }
    elif isinstance(hyperparams, DQNHyperparams):
        options = {"dueling": hyperparams.dueling}
    else:
        options = {"share_features_extractor": True}
    return Architecture(
        family=NETWORKS[spec.algo],
        observation_space=observation_space,
        action_space=action_space,
        actor_layers=policy.layers.actor,
        critic_layers=() if spec.algo in ("dqn", "es") else policy.layers.critic,
        activation=policy.activation_fn,
        extractor=extractor,
        extractor_kwargs={} if extractor == "flatten" else policy.features_extractor_kwargs,
        normalize_images=policy.normalize_images,
        rounds_actions=isinstance(action_space, spaces.Box)
        and not np.issubdtype(action_space.dtype, np.floating),
        **options,
    )


def settings_of(spec: Spec, architecture: Architecture) -> Settings:
    hyperparams = spec.hyperparams
    if not isinstance(hyperparams.policy_kwargs, TrainedPolicyKwargs):
        return _acting_settings(architecture.family)
    policy = hyperparams.policy_kwargs
    optimizer = Optimizer(name=policy.optimizer_class, **policy.optimizer_arguments)
    match hyperparams:
        case OnPolicyHyperparams():
            is_ppo = isinstance(hyperparams, PPOHyperparams)
            names = {"ent_coef", "vf_coef", "max_grad_norm", "normalize_advantage"}
            names |= {"batch_size", "target_kl"} if is_ppo else set()
            return ActorCriticSettings(optimizer=optimizer, **hyperparams.model_dump(include=names))
        case DQNHyperparams():
            return DQNSettings(
                optimizer=optimizer,
                max_grad_norm=hyperparams.max_grad_norm,
                huber=hyperparams.loss == "huber",
                double_q=hyperparams.double_q,
                target_network=hyperparams.target_network,
            )
        case TD3Hyperparams() | DDPGHyperparams():
            return TD3Settings(
                optimizer=optimizer,
                tau=hyperparams.tau,
                policy_delay=hyperparams.policy_delay,
                target_policy_noise=hyperparams.target_policy_noise,
                target_noise_clip=hyperparams.target_noise_clip,
            )
    assert isinstance(hyperparams, SACHyperparams)
    entropy = hyperparams.target_entropy
    soft = SACSettings(
        optimizer=optimizer,
        tau=hyperparams.tau,
        target_update_interval=hyperparams.target_update_interval,
        ent_coef=hyperparams.initial_ent_coef,
        learn_ent_coef=hyperparams.learns_ent_coef,
        target_entropy=-float(architecture.action_dim) if entropy == "auto" else entropy,
    )
    if isinstance(hyperparams, TQCHyperparams):
        return TQCSettings(**vars(soft), n_target_quantiles=_kept_quantiles(hyperparams, architecture))
    return soft


def _kept_quantiles(hyperparams: TQCHyperparams, architecture: Architecture) -> int:
    count, dropped = architecture.n_quantiles, hyperparams.top_quantiles_to_drop_per_net
    if dropped >= count:  # a trained model brings its own count, which the spec's checks cannot see
        raise MismatchError(
            f"top_quantiles_to_drop_per_net ({dropped}) must be less than the model's {count} quantiles."
        )
    return architecture.n_critics * (count - dropped)


def _acting_settings(family: Networks) -> Settings:
    """For evolution strategies, which can take over any family's network and never call its update."""
    settings: dict[Networks, Settings] = {
        "actor_critic": ActorCriticSettings(),
        "q_network": DQNSettings(),
        "deterministic_actor": TD3Settings(),
        "soft_actor": SACSettings(learn_ent_coef=False),
        "quantile_critics": TQCSettings(learn_ent_coef=False),
    }
    return settings[family]
