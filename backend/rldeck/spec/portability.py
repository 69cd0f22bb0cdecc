"""Which specs Stable-Baselines3 can express."""

from collections.abc import Iterator

from rldeck.spec.hyperparams import Hyperparams, OffPolicyHyperparams
from rldeck.spec.policies import EXTRACTORS
from rldeck.spec.submission import Spec

_MASKED_CLASSES = {"stable_baselines3.PPO": "sb3_contrib.MaskablePPO"}


def loading_class(hyperparams: Hyperparams) -> str | None:
    """The class that loads such models as SB3 zips."""
    plain = hyperparams.sb3_class
    return _MASKED_CLASSES.get(plain or "") if hyperparams.masking is True else plain


def sb3_obstacle(spec: Spec) -> str | None:
    """Why this spec's models cannot be SB3 zips, as far as the spec shows. The spaces may rule out more."""
    missing = list(_missing_from_sb3(spec))
    return refuse_sb3(" or ".join(missing)) if missing else None


def refuse_sb3(missing: str) -> str:
    return f"Stable-Baselines3 has no {missing}. Download this model as a bundle or as ONNX instead."


def _missing_from_sb3(spec: Spec) -> Iterator[str]:
    hyperparams = spec.hyperparams
    if spec.plugin:
        yield f"algorithm {spec.algo}, which comes from a plugin"
    elif hyperparams.sb3_class is None:
        yield hyperparams.title.lower()
    elif loading_class(hyperparams) is None:
        yield f"{spec.algo} with action masks"
    extractor = hyperparams.policy_kwargs.features_extractor_class
    if extractor is not None and extractor not in EXTRACTORS:
        yield f"extractor {extractor!r}, which comes from a plugin"
    if isinstance(hyperparams, OffPolicyHyperparams) and hyperparams.prioritized:
        yield "prioritised replay"
    for field, feature in hyperparams.beyond_sb3.items():
        if getattr(hyperparams, field) != type(hyperparams).model_fields[field].default:
            yield feature
