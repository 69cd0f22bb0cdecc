"""The names and shapes of the weights, and their first values, shared by all learners.

Names are those of SB3's `policy.state_dict()`, and matrices are (outputs, inputs). Three differences:

- A features extractor that actor and critic share is stored once, under its first name in SB3.
- SAC's learned `log_ent_coef`, shape (1,), is one of the weights.
- A dueling Q-network has a second head, `q_net.value`, on its last hidden layer. The usual last layer gives
  the advantages: Q = V + A - mean(A).
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import Floats
from rldeck_engine.learners.settings import SACSettings, Settings

Shapes = dict[str, tuple[int, ...]]

_BUILT_IN_EXTRACTORS = ("flatten", "nature_cnn", "combined")
_ORTHOGONAL_GAINS = {"action_net.weight": 0.01, "value_net.weight": 1.0}
_SOFT_ACTOR_PREFIXES = ("actor.features_extractor.", "actor.latent_pi.", "actor.mu.")
_ACTING_PREFIXES = {
    "actor_critic": (
        "features_extractor.",
        "pi_features_extractor.",
        "mlp_extractor.policy_net.",
        "action_net.",
    ),
    "q_network": ("q_net.",),
    "deterministic_actor": ("actor.",),
    "soft_actor": _SOFT_ACTOR_PREFIXES,
    "quantile_critics": _SOFT_ACTOR_PREFIXES,
}


def weight_shapes(architecture: Architecture, settings: Settings, n_features: int | None = None) -> Shapes:
    """Every weight after the features extractor, whose output is `n_features` wide (default: the input's)."""
    features = architecture.n_inputs if n_features is None else n_features
    actor = [features, *architecture.actor_layers]
    outputs = architecture.n_outputs
    sde_std = (actor[-1], outputs if architecture.full_std else 1)
    shapes: Shapes = {}
    match architecture.family:
        case "actor_critic":
            critic = [features, *architecture.critic_layers]
            if architecture.is_continuous:
                shapes["log_std"] = sde_std if architecture.use_sde else (outputs,)
            shapes |= _mlp("mlp_extractor.policy_net", actor) | _mlp("mlp_extractor.value_net", critic)
            shapes |= _linear("action_net", actor[-1], outputs) | _linear("value_net", critic[-1], 1)
        case "q_network":
            for network in ("q_net", "q_net_target"):
                shapes |= _mlp(f"{network}.q_net", [*actor, outputs])
                if architecture.dueling:
                    shapes |= _linear(f"{network}.value", actor[-1], 1)
        case "deterministic_actor":
            shapes |= _mlp("actor.mu", [*actor, outputs]) | _mlp("actor_target.mu", [*actor, outputs])
            shapes |= _critics(architecture, features)
        case "soft_actor" | "quantile_critics":
            shapes |= _mlp("actor.latent_pi", actor)
            if architecture.use_sde:
                mean = "actor.mu.0" if architecture.clip_mean > 0 else "actor.mu"
                shapes |= _linear(mean, actor[-1], outputs) | {"actor.log_std": sde_std}
            else:
                shapes |= _linear("actor.mu", actor[-1], outputs) | _linear(
                    "actor.log_std", actor[-1], outputs
                )
            shapes |= _critics(architecture, features)
            if isinstance(settings, SACSettings) and settings.learn_ent_coef:
                shapes["log_ent_coef"] = (1,)
    return shapes


def acting_names(architecture: Architecture, names: Iterable[str]) -> list[str]:
    """The weights that a deterministic action depends on, in an order that no learner decides."""
    return sorted(name for name in names if name.startswith(_ACTING_PREFIXES[architecture.family]))


def flatten_weights(weights: Mapping[str, Floats]) -> Floats:
    return np.concatenate([values.ravel() for values in weights.values()])


def unflatten_weights(vector: Floats, shapes: Shapes) -> dict[str, Floats]:
    """Views of `vector`, in the order of `shapes`."""
    weights, start = {}, 0
    for name, shape in shapes.items():
        stop = start + math.prod(shape)
        weights[name], start = vector[start:stop].reshape(shape), stop
    return weights


def initial_weights(
    architecture: Architecture, settings: Settings, current: Mapping[str, Floats], seed: int
) -> dict[str, Floats]:
    """First values, distributed as SB3's are, for a new learner whose weights are `current`.

    Each array has its own random stream, keyed by its name, so all learners start from the same values.
    A plugin's extractor keeps what its own constructor chose, unless the initialisation is orthogonal.
    """
    weights = {}
    for name, values in current.items():
        if _online_name(name) == name:
            weights[name] = _initial(name, values, architecture, settings, current, seed).astype(np.float32)
    # A target with no namesake belongs to an extractor that the critic shares with the actor.
    for name in current.keys() - weights.keys():
        online = _online_name(name)
        weights[name] = weights[
            online if online in weights else online.replace("critic.", "actor.", 1)
        ].copy()
    return weights


def _initial(
    name: str,
    values: Floats,
    architecture: Architecture,
    settings: Settings,
    current: Mapping[str, Floats],
    seed: int,
) -> Floats:
    if name.endswith("log_std"):
        return np.full_like(values, architecture.log_std_init)
    if name == "log_ent_coef" and isinstance(settings, SACSettings):
        return np.full_like(values, math.log(settings.ent_coef))
    layer, _, part = name.rpartition(".")
    matrix = current.get(f"{layer}.weight")
    if matrix is None or matrix.ndim < 2 or part not in ("weight", "bias"):
        return values
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    if architecture.ortho_init:
        if part == "bias":
            return np.zeros_like(values)
        return _orthogonal(values.shape, _ORTHOGONAL_GAINS.get(name, math.sqrt(2)), rng)
    if "features_extractor." in name and architecture.extractor not in _BUILT_IN_EXTRACTORS:
        return values
    bound = 1 / math.sqrt(matrix[0].size)
    return rng.uniform(-bound, bound, values.shape).astype(np.float32)


def _orthogonal(shape: tuple[int, ...], gain: float, rng: np.random.Generator) -> Floats:
    rows, columns = shape[0], math.prod(shape[1:])
    q, r = np.linalg.qr(rng.standard_normal((max(rows, columns), min(rows, columns))))
    q *= gain * np.sign(np.diag(r))  # makes the draw uniform over the orthogonal matrices
    return np.ascontiguousarray((q.T if rows < columns else q).reshape(shape), dtype=np.float32)


def _online_name(name: str) -> str:
    network, dot, rest = name.partition(".")
    return network.removesuffix("_target") + dot + rest


def _linear(name: str, inputs: int, outputs: int) -> Shapes:
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}


def _mlp(name: str, widths: Sequence[int]) -> Shapes:
    shapes: Shapes = {}
    for layer in range(len(widths) - 1):
        shapes |= _linear(f"{name}.{2 * layer}", widths[layer], widths[layer + 1])  # activations are odd
    return shapes


def _critics(architecture: Architecture, n_features: int) -> Shapes:
    widths = [n_features + architecture.action_dim, *architecture.critic_layers, architecture.n_quantiles]
    shapes: Shapes = {}
    for network in ("critic", "critic_target"):
        for index in range(architecture.n_critics):
            shapes |= _mlp(f"{network}.qf{index}", widths)
    return shapes
