"""What EnvPool can do of an Atari spec. Evaluations play the plain game, so the spec must fit both."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rldeck.spec.components import Wrapper
from rldeck.spec.errors import FieldError, show

STICKINESS = "repeat_action_probability"
POOLED_GAME_ARGUMENTS = (
    "difficulty",
    "frameskip",
    "full_action_space",
    "max_episode_steps",
    "max_num_frames_per_episode",
    "mode",
    "obs_type",
    STICKINESS,
)


def left_to_wrapper(env_id: str, atari: Wrapper, pooled: bool) -> dict[str, Any]:
    """The arguments that keep a game from doing again what the atari wrapper does."""
    kwargs: dict[str, Any] = {} if "NoFrameskip" in env_id else {"frameskip": 1}
    if pooled and atari.kwargs["action_repeat_probability"]:
        kwargs[STICKINESS] = 0.0
    return kwargs


def pooled_game_errors(env_kwargs: Mapping[str, Any], atari: Mapping[str, Any]) -> Iterator[FieldError]:
    """EnvPool skips frames and repeats actions once, where the plain game and its wrapper can both do so."""
    if env_kwargs.get("frameskip", 1) != 1:
        yield FieldError(
            "env_kwargs.frameskip",
            f"Must be 1 with EnvPool, not {show(env_kwargs['frameskip'])}. Set the atari wrapper's "
            "frame_skip instead, or use another vec_env_type.",
        )
    if env_kwargs.get(STICKINESS) and atari["action_repeat_probability"]:
        yield FieldError(
            f"env_kwargs.{STICKINESS}",
            "EnvPool cannot repeat actions in both the game and the atari wrapper. Give one of them.",
        )


def as_pool_played(env_id: str, env_kwargs: Mapping[str, Any], wrappers: Sequence[Wrapper]) -> dict[str, Any]:
    """The arguments under which the plain game is the one that EnvPool played.

    A spec stored by 0.1.0 may hold others, which EnvPool was never given. Later ones come back unchanged.
    """
    if [wrapper.name for wrapper in wrappers] != ["atari"]:
        return dict(env_kwargs)
    kept = {name: value for name, value in env_kwargs.items() if name in POOLED_GAME_ARGUMENTS}
    if "frameskip" in kept:
        kept["frameskip"] = 1
    return kept | left_to_wrapper(env_id, wrappers[0], pooled=True)


def played_fields(
    env_id: str,
    env_kwargs: Mapping[str, Any],
    eval_env_kwargs: Mapping[str, Any] | None,
    wrappers: Sequence[Wrapper],
) -> dict[str, Any]:
    """Both sets of a stored EnvPool spec's arguments. Evaluation keeps those in which it was set apart."""
    played = as_pool_played(env_id, env_kwargs, wrappers)
    if eval_env_kwargs is None:
        return {"env_kwargs": played}
    followed = {
        name: value
        for name, value in played.items()
        if value != env_kwargs.get(name) and eval_env_kwargs.get(name) in (None, env_kwargs.get(name))
    }
    return {"env_kwargs": played, "eval_env_kwargs": {**eval_env_kwargs, **followed}}
