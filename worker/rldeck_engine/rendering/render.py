"""From a policy, or from a spec alone, to a video file."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from rldeck.spec import Spec
from rldeck.spec.video import VideoOptions
from rldeck_engine.envs import ObsPipeline
from rldeck_engine.envs.global_generators import OwnGenerators
from rldeck_engine.envs.masked_play import offered_masks
from rldeck_engine.envs.masks import random_action
from rldeck_engine.envs.spaces import Env
from rldeck_engine.formats.state_file import PathLike, replacing
from rldeck_engine.nets.fitting import check_spaces
from rldeck_engine.rendering.film import Agent, Video, film
from rldeck_engine.rendering.stage import Stage
from rldeck_engine.training.policy import Policy


def render_video(
    player: Policy | Spec, path: PathLike, *, pause: Callable[[], None] = lambda: None, **options: Any
) -> Video:
    """Film a policy, or a random agent in a spec's environment.

    The options are `VideoOptions`' fields, and the format is by default the path's suffix. `pause` is
    called at each step, and may raise to give up.
    """
    chosen = VideoOptions.model_validate({"format": Path(path).suffix.removeprefix("."), **options})
    with OwnGenerators().in_place():
        stage = Stage(player if isinstance(player, Spec) else player.spec, chosen.env_kwargs or {})
    with closing(stage.env) as env, replacing(path, durable=False) as draft:
        agent = (
            _random_agent(env, chosen.seed)
            if isinstance(player, Spec)
            else _trained_agent(player, env, chosen)
        )
        with OwnGenerators(chosen.seed).in_place():
            return film(stage, agent, draft, chosen, pause)


def _random_agent(env: Env, seed: int) -> Agent:
    space = env.action_space  # Kept, since highway-env makes a new and unseeded one at each reset.
    space.seed(seed)
    rng = np.random.default_rng(seed)

    def act(_obs: Any, _starting: bool) -> Any:
        masks = offered_masks(env)
        return space.sample() if masks is None else random_action(space, masks, rng)

    return act


def _trained_agent(policy: Policy, env: Env, options: VideoOptions) -> Agent:
    spec = policy.spec
    offered = ObsPipeline(env.observation_space, env.action_space, policy.bundle.pipeline.n_stack)
    check_spaces(policy.bundle.architecture, offered.observation_space, offered.actions.space, spec.env_id)
    deterministic = spec.deterministic_eval if options.deterministic is None else options.deterministic
    policy.seed(options.seed)
    return lambda obs, starting: policy.predict(obs, deterministic, starting, offered_masks(env))
