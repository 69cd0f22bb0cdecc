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
    TQCHyperparams,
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
from rldeck.spec.descriptions import (
    AlgorithmInfo,
    ComponentInfo,
    describe_algorithms,
    describe_callbacks,
    describe_wrappers,
)
from rldeck.spec.documents import MAX_DOCUMENT_BYTES, parse_document
from rldeck.spec.environments import check_env_kwargs, family_of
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
from rldeck.spec.presets import PresetInfo, list_presets
from rldeck.spec.replay import HerOptions, PrioritizedOptions, ReplayOptions, TrainFreq
from rldeck.spec.resolving import Resolution, resolve
from rldeck.spec.schedules import Schedule
from rldeck.spec.spaces import fit_spaces

__all__ = [
    "CALLBACKS",
    "EXTRACTORS",
    "HYPERPARAMS",
    "MAX_DOCUMENT_BYTES",
    "WRAPPERS",
    "A2CHyperparams",
    "Activation",
    "ActorCriticKwargs",
    "Algo",
    "AlgorithmInfo",
    "AnyHyperparams",
    "Callback",
    "Catalogue",
    "ComponentInfo",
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
    "PresetInfo",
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
    "TQCHyperparams",
    "TrainFreq",
    "TrainedAgent",
    "TrainedPolicyKwargs",
    "Wrapper",
    "check_env_kwargs",
    "describe_algorithms",
    "describe_callbacks",
    "describe_wrappers",
    "family_of",
    "fit_spaces",
    "list_presets",
    "load_spec",
    "merge_catalogues",
    "parse_document",
    "resolve",
]
