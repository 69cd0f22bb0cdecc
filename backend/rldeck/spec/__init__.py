"""What to train: the one source of validation, defaults, forms and docs."""

from rldeck.spec.algorithms import BUILT_IN_ALGORITHMS
from rldeck.spec.base import Model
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
from rldeck.spec.descriptions import AlgorithmInfo, describe_algorithms
from rldeck.spec.documents import MAX_DOCUMENT_BYTES, parse_document
from rldeck.spec.environments import check_env_kwargs, family_of
from rldeck.spec.errors import FieldError, SpecError
from rldeck.spec.hyperparams import (
    ActionMasking,
    ContinuousHyperparams,
    GradientHyperparams,
    Hyperparams,
    Normalize,
    OffPolicyHyperparams,
    OnPolicyHyperparams,
    RolloutHyperparams,
)
from rldeck.spec.plugins.definition import DefinitionError, define_algorithm
from rldeck.spec.policies import (
    EXTRACTORS,
    Activation,
    ActorCriticKwargs,
    ContinuousCriticKwargs,
    NetArch,
    Optimizer,
    OptimizerKwargs,
    PolicyKwargs,
    TrainedPolicyKwargs,
)
from rldeck.spec.presets import PresetInfo, list_presets
from rldeck.spec.replay import HerOptions, PrioritizedOptions, ReplayOptions, TrainFreq
from rldeck.spec.resolution import Resolution, resolve
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.spaces import fit_spaces
from rldeck.spec.submission import Spec, Submission, TrainedAgent, load_spec, with_plugin
from rldeck.spec.values import Count, Fraction, NonNegative, Positive

__all__ = [
    "BUILT_IN_ALGORITHMS",
    "CALLBACKS",
    "EXTRACTORS",
    "MAX_DOCUMENT_BYTES",
    "WRAPPERS",
    "ActionMasking",
    "Activation",
    "ActorCriticKwargs",
    "AlgorithmInfo",
    "Callback",
    "Catalogue",
    "ContinuousCriticKwargs",
    "ContinuousHyperparams",
    "Count",
    "DefinitionError",
    "EnvInfo",
    "Family",
    "FieldError",
    "Fraction",
    "GradientHyperparams",
    "HerOptions",
    "Hyperparams",
    "Model",
    "NetArch",
    "NonNegative",
    "Normalize",
    "OffPolicyHyperparams",
    "OnPolicyHyperparams",
    "Optimizer",
    "OptimizerKwargs",
    "PluginInfo",
    "PolicyKwargs",
    "Positive",
    "PositiveSchedule",
    "PresetInfo",
    "PrioritizedOptions",
    "ReplayOptions",
    "Resolution",
    "RolloutHyperparams",
    "Schedule",
    "SpaceInfo",
    "SpaceKind",
    "Spec",
    "SpecError",
    "Submission",
    "TrainFreq",
    "TrainedAgent",
    "TrainedPolicyKwargs",
    "Wrapper",
    "check_env_kwargs",
    "define_algorithm",
    "describe_algorithms",
    "family_of",
    "fit_spaces",
    "list_presets",
    "load_spec",
    "merge_catalogues",
    "parse_document",
    "resolve",
    "with_plugin",
]
