"""Where an evaluation ends an episode, here and in the snippets that play a model elsewhere."""

from collections.abc import Mapping
from typing import Any

from rldeck.spec.submission import Spec

EVALUATION_STEP_LIMIT = 10_000
"""Where an environment has no time limit, a policy that walks in circles would be evaluated for ever."""


def evaluation_cut(spec: Spec, env_kwargs: Mapping[str, Any]) -> int | None:
    """For an environment with no limit of its own. None where the wrappers or these arguments give one."""
    named = {wrapper.name: wrapper.kwargs for wrapper in spec.hyperparams.env_wrapper}
    if "time_limit" in named or env_kwargs.get("max_episode_steps") is not None:
        return None
    stated_length: int = named.get("time_feature", {}).get("max_steps", 0)
    return max(EVALUATION_STEP_LIMIT, stated_length)
