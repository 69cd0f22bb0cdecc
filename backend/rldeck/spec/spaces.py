"""Fitting a spec to its observation and action spaces."""

from rldeck.spec.catalogue import SpaceInfo
from rldeck.spec.hyperparams import Policy
from rldeck.spec.models import Spec
from rldeck.spec.policies import NetArch

_EXTRACTORS = {"MlpPolicy": "flatten", "CnnPolicy": "nature_cnn", "MultiInputPolicy": "combined"}


def fit_spaces(spec: Spec, observation: SpaceInfo, action: SpaceInfo) -> Spec:
    """Fill in the policy, extractor and layers, given the spaces after wrappers and frame stacking."""
    policy: Policy = spec.hyperparams.policy
    if policy == "auto":
        policy = "CnnPolicy" if observation.is_image else "MlpPolicy"
        if observation.kind in ("dict", "tuple"):
            policy = "MultiInputPolicy"
    kwargs = spec.hyperparams.policy_kwargs
    extractor = kwargs.features_extractor_class or _EXTRACTORS[policy]
    layers = kwargs.default_cnn_layers if extractor == "nature_cnn" else kwargs.default_layers
    net_arch = kwargs.net_arch or NetArch(layers, layers)
    kwargs = kwargs.model_copy(update={"features_extractor_class": extractor, "net_arch": net_arch})
    hyperparams = spec.hyperparams.model_copy(update={"policy": policy, "policy_kwargs": kwargs})
    return spec.model_copy(update={"hyperparams": hyperparams})
