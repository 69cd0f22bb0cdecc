"""Playing by the masks, down through the wrappers that would repeat an action which has become invalid."""

from functools import partial
from typing import Any

from rldeck.spec import Spec
from rldeck.spec.masking import blind_repetition
from rldeck.spec.stock_wrappers import GYMNASIUM, REPEATING_WRAPPERS
from rldeck_engine.arrays import Masks
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.carryover import layers
from rldeck_engine.envs.masks import SOURCE_NAMES, MaskError, MaskReader, OffersMasks, choice_sizes
from rldeck_engine.envs.monitor import Monitor
from rldeck_engine.envs.spaces import Env
from rldeck_engine.envs.wrappers import FrameSkip


def heed_masks(env: Env) -> None:
    """Call it after a reset, once masks are known to be used. Raises `EnvError` for a wrapper that cannot."""
    stack = list(layers(env))
    # A spec's wrappers lie above the monitor. What lies beneath is the environment's own affair.
    depth = next((depth for depth, layer in enumerate(stack) if isinstance(layer, Monitor)), 0)
    for layer in stack[:depth]:
        kind, has_masked_actions = type(layer), layer.action_space == env.action_space
        if isinstance(layer, FrameSkip) and choice_sizes(layer.action_space):
            layer.is_valid = partial(_is_valid, MaskReader(layer.env), has_masked_actions)
        if (
            has_masked_actions
            and kind.__name__ in REPEATING_WRAPPERS
            and kind.__module__.startswith(GYMNASIUM)
        ):
            raise EnvError(blind_repetition(kind.__name__))


def _is_valid(reader: MaskReader, needs_masks: bool, action: Any, obs: Any, info: dict[str, Any]) -> bool:
    if reader.finds_any(info):
        try:
            return reader.format.allows(reader.format.one(reader.find(obs, info)), action)
        except MaskError as fault:
            source = SOURCE_NAMES[reader.source]
            raise EnvError(f"Beneath frame_skip, the environment's {source} {fault}") from None
    if needs_masks:
        raise EnvError(
            "frame_skip sees no masks, so it cannot tell whether an action is still valid. Give them at "
            "every step. If a wrapper gives them, put that before frame_skip in env_wrapper."
        )
    return True


class _Masked(OffersMasks):
    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        result = super().reset(seed=seed, options=options)
        heed_masks(self.env)
        return result


def offering_masks(env: Env, spec: Spec) -> Env:
    """A single environment in which a model of this spec can play as it was trained."""
    return _Masked(env) if spec.hyperparams.masking is True else env


def offered_masks(env: Env) -> Masks | None:
    """Those of an environment from `offering_masks`."""
    return env.action_masks() if isinstance(env, OffersMasks) else None
