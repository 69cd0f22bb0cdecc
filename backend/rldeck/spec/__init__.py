"""What to train: the one source of validation, defaults, forms and docs."""

from rldeck.spec.algorithms import (
    HYPERPARAMS,
    A2CHyperparams,
    Algo,
    AnyHyperparams,
    DDPGHyperparams,
    DQNHyperparams,
    ESHyperparams,
    PPOHyperparams,
    SACHyperparams,
    TD3Hyperparams,
)
from rldeck.spec.catalogue import (
    Catalogue,
    EnvInfo,
    Family,
    PluginInfo,
    SpaceInfo,
    SpaceKind,
    merge_catalogues,
)
from rldeck.spec.components import CALLBACKS, WRAPPERS, Callback, Wrapper
from rldeck.spec.errors import FieldError, SpecError
from rldeck.spec.hyperparams import (
    ContinuousHyperparams,
    GradientHyperparams,
    Hyperparams,
    Normalize,
    OffPolicyHyperparams,
    OnPolicyHyperparams,
)
from rldeck.spec.models import Spec, Submission, TrainedAgent, load_spec
from rldeck.spec.policies import (
    EXTRACTORS,
    Activation,
    ActorCriticKwargs,
    ContinuousCriticKwargs,
    NetArch,
    Optimizer,
    OptimizerKwargs,
    PolicyKwargs,
    SACKwargs,
    TrainedPolicyKwargs,
)
from rldeck.spec.replay import HerOptions, PrioritizedOptions, ReplayOptions, TrainFreq
from rldeck.spec.resolving import Resolution, resolve
from rldeck.spec.schedules import Schedule
from rldeck.spec.spaces import fit_spaces

__all__ = [
    "CALLBACKS",
    "EXTRACTORS",
    "HYPERPARAMS",
    "WRAPPERS",
    "A2CHyperparams",
    "Activation",
    "ActorCriticKwargs",
    "Algo",
    "AnyHyperparams",
    "Callback",
    "Catalogue",
    "ContinuousCriticKwargs",
    "ContinuousHyperparams",
    "DDPGHyperparams",
    "DQNHyperparams",
    "ESHyperparams",
    "EnvInfo",
    "Family",
    "FieldError",
    "GradientHyperparams",
    "HerOptions",
    "Hyperparams",
    "NetArch",
    "Normalize",
    "OffPolicyHyperparams",
    "OnPolicyHyperparams",
    "Optimizer",
    "OptimizerKwargs",
    "PPOHyperparams",
    "PluginInfo",
    "PolicyKwargs",
    "PrioritizedOptions",
    "ReplayOptions",
    "Resolution",
    "SACHyperparams",
    "SACKwargs",
    "Schedule",
    "SpaceInfo",
    "SpaceKind",
    "Spec",
    "SpecError",
    "Submission",
    "TD3Hyperparams",
    "TrainFreq",
    "TrainedAgent",
    "TrainedPolicyKwargs",
    "Wrapper",
    "fit_spaces",
    "load_spec",
    "merge_catalogues",
    "resolve",
]
