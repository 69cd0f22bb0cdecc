"""Which specs Stable-Baselines3 can express."""

from collections.abc import Iterator

from rldeck.spec.algorithms import Algo, DQNHyperparams
from rldeck.spec.hyperparams import OffPolicyHyperparams
from rldeck.spec.policies import EXTRACTORS
from rldeck.spec.submission import Spec

SB3_ALGOS: tuple[Algo, ...] = ("ppo", "a2c", "dqn", "ddpg", "td3", "sac", "tqc")
"""Those that SB3 or sb3-contrib has, and so RL Zoo too."""


def sb3_obstacle(spec: Spec) -> str | None:
    """Why this spec's models cannot be SB3 zips, as far as the spec shows. The spaces may rule out more."""
    missing = list(_missing_from_sb3(spec))
    return refuse_sb3(" or ".join(missing)) if missing else None


def refuse_sb3(missing: str) -> str:
    return f"Stable-Baselines3 has no {missing}. Download this model as a bundle or as ONNX instead."


def _missing_from_sb3(spec: Spec) -> Iterator[str]:
    hyperparams = spec.hyperparams
    if spec.algo not in SB3_ALGOS:
        yield hyperparams.title.lower()
    extractor = hyperparams.policy_kwargs.features_extractor_class
    if extractor is not None and extractor not in EXTRACTORS:
        yield f"extractor {extractor!r}, which comes from a plugin"
    if isinstance(hyperparams, OffPolicyHyperparams) and hyperparams.prioritized:
        yield "prioritised replay"
    if isinstance(hyperparams, DQNHyperparams):
        variants = {
            "dueling heads": hyperparams.dueling,
            "double Q-learning": hyperparams.double_q,
            "DQN without a target network": not hyperparams.target_network,
            "target updates counted in episodes": hyperparams.target_update_unit == "episode",
            "squared loss for DQN": hyperparams.loss != "huber",
        }
        yield from (name for name, used in variants.items() if used)
