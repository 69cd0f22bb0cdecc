"""The classes and files that an SB3 zip names, and what they are called here."""

from rldeck.spec import Networks
from rldeck_engine.formats.sb3.pickles import Name

NORMALIZER_FILE = "vecnormalize.pkl"
SPEC_FILE = "rldeck_spec.json"
"""Ours alone: SB3 stores neither the environment nor its wrappers."""

ACTIVATIONS = {
    "tanh": "Tanh",
    "relu": "ReLU",
    "elu": "ELU",
    "gelu": "GELU",
    "leaky_relu": "LeakyReLU",
    "silu": "SiLU",
}
OPTIMIZERS = {
    "adam": Name("torch.optim", "Adam"),
    "adamw": Name("torch.optim", "AdamW"),
    "rmsprop": Name("torch.optim", "RMSprop"),
    "rmsprop_tf": Name("stable_baselines3.common.sb2_compat.rmsprop_tf_like", "RMSpropTFLike"),
    "sgd": Name("torch.optim", "SGD"),
}
POLICY_MODULES: dict[Networks, str] = {
    "actor_critic": "stable_baselines3.common.policies",
    "q_network": "stable_baselines3.dqn.policies",
    "deterministic_actor": "stable_baselines3.td3.policies",
    "soft_actor": "stable_baselines3.sac.policies",
    "quantile_critics": "sb3_contrib.tqc.policies",
}
POLICY_CLASSES = {
    "flatten": ("ActorCriticPolicy", "MlpPolicy"),
    "nature_cnn": ("ActorCriticCnnPolicy", "CnnPolicy"),
    "combined": ("MultiInputActorCriticPolicy", "MultiInputPolicy"),
}
"""By extractor: the class in `common.policies`, and the class in each off-policy algorithm's module."""

PLAIN_HYPERPARAMS = frozenset(
    """
    batch_size buffer_size ent_coef exploration_final_eps exploration_fraction exploration_initial_eps
    gae_lambda gamma gradient_steps learning_starts max_grad_norm n_envs n_epochs n_steps normalize_advantage
    policy_delay sde_sample_freq target_entropy target_kl target_noise_clip target_policy_noise
    target_update_interval tau top_quantiles_to_drop_per_net use_sde use_sde_at_warmup vf_coef
    """.split()  # noqa: SIM905
)
"""Numbers, flags and words that have the same name and form on both sides."""
SCHEDULES = ("learning_rate", "clip_range", "clip_range_vf")
