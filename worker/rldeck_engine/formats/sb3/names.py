"""The classes and files that an SB3 zip names, and what they are called here."""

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

PLAIN_HYPERPARAMS = (
    "batch_size",
    "buffer_size",
    "gamma",
    "gradient_steps",
    "learning_starts",
    "n_envs",
    "n_steps",
    "tau",
)
"""Those of the base classes that have the same name and form on both sides. An `SB3Form` lists the rest."""
