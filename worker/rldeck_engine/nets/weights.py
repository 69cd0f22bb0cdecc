"""Weights by name: their first values, which all learners share, and their form as one vector."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping

import numpy as np

from rldeck_engine.arrays import Floats
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.plan import Shapes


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
    architecture: Architecture, current: Mapping[str, Floats], seed: int, gains: Mapping[str, float]
) -> dict[str, Floats]:
    """First values, distributed as SB3's are, for a new learner whose weights are `current`.

    Each array has its own random stream, keyed by its name, so all learners start from the same values.
    A plugin's extractor keeps what its own constructor chose, unless the initialisation is orthogonal.
    That has a gain of the root of two, except for the matrices in `gains`.
    """
    weights = {}
    for name in current:
        if _online_name(name) == name:
            weights[name] = _initial(name, architecture, current, seed, gains).astype(np.float32)
    # A target with no namesake belongs to an extractor that the critic shares with the actor.
    for name in current.keys() - weights.keys():
        online = _online_name(name)
        weights[name] = weights[
            online if online in weights else online.replace("critic.", "actor.", 1)
        ].copy()
    return weights


def _initial(
    name: str,
    architecture: Architecture,
    current: Mapping[str, Floats],
    seed: int,
    gains: Mapping[str, float],
) -> Floats:
    values = current[name]
    if name.endswith("log_std"):
        return np.full_like(values, architecture.log_std_init)
    layer, _, part = name.rpartition(".")
    matrix = current.get(f"{layer}.weight")
    if matrix is None or matrix.ndim < 2 or part not in ("weight", "bias"):
        return values
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    if architecture.ortho_init:
        if part == "bias":
            return np.zeros_like(values)
        return _orthogonal(values.shape, gains.get(name, math.sqrt(2)), rng)
    if "features_extractor." in name and architecture.has_own_extractor:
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
