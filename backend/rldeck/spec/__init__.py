"""What to train: the one source of validation, defaults, forms and docs."""

from rldeck.spec.algorithms import BUILT_IN_ALGORITHMS
from rldeck.spec.algorithms.a2c import A2CHyperparams
from rldeck.spec.algorithms.ddpg import DDPGHyperparams
from rldeck.spec.algorithms.dqn import DQNHyperparams
from rldeck.spec.algorithms.es import ESHyperparams
from rldeck.spec.algorithms.ppo import PPOHyperparams
from rldeck.spec.algorithms.sac import SACHyperparams, SACKwargs
from rldeck.spec.algorithms.td3 import TD3Hyperparams
from rldeck.spec.algorithms.tqc import TQCHyperparams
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
from rldeck.spec.plugins.definition import DefinitionError, define_algorithm, forget_algorithm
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

# What the engine still reads.
HYPERPARAMS = BUILT_IN_ALGORITHMS
NETWORKS = {name: model.networks for name, model in BUILT_IN_ALGORITHMS.items()}
Algo = str
Networks = str

__all__ = [
    "BUILT_IN_ALGORITHMS",
    "CALLBACKS",
    "EXTRACTORS",
    "HYPERPARAMS",
    "MAX_DOCUMENT_BYTES",
    "NETWORKS",
    "WRAPPERS",
    "A2CHyperparams",
    "Activation",
    "ActorCriticKwargs",
    "Algo",
    "AlgorithmInfo",
    "Callback",
    "Catalogue",
    "ComponentInfo",
    "ContinuousCriticKwargs",
    "ContinuousHyperparams",
    "Count",
    "DDPGHyperparams",
    "DQNHyperparams",
    "DefinitionError",
    "ESHyperparams",
    "EnvInfo",
    "Family",
    "FieldError",
    "Fraction",
    "GradientHyperparams",
    "HerOptions",
    "Hyperparams",
    "Model",
    "NetArch",
    "Networks",
    "NonNegative",
    "Normalize",
    "OffPolicyHyperparams",
    "OnPolicyHyperparams",
    "Optimizer",
    "OptimizerKwargs",
    "PPOHyperparams",
    "PluginInfo",
    "PolicyKwargs",
    "Positive",
    "PositiveSchedule",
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
    "define_algorithm",
    "describe_algorithms",
    "describe_callbacks",
    "describe_wrappers",
    "family_of",
    "fit_spaces",
    "forget_algorithm",
    "list_presets",
    "load_spec",
    "merge_catalogues",
    "parse_document",
    "resolve",
    "with_plugin",
]
