"""The trials of a check, in the order in which they are made."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import check_env as check_with_gymnasium

from rldeck.spec import Catalogue, Spec, resolve
from rldeck.spec.env_report import EnvReport, Scale
from rldeck.spec.spaces import squashing_obstacle
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.checkup.play import Play, Tally, digest, is_valid, play_randomly
from rldeck_engine.envs.explanation import explain
from rldeck_engine.envs.factory import make_env, make_vec_env
from rldeck_engine.envs.families import find_env
from rldeck_engine.envs.global_generators import OwnGenerators
from rldeck_engine.envs.masks import OffersMasks, random_action
from rldeck_engine.envs.recipe import ConstructorError, EnvRecipe, allows_one_instance, describe
from rldeck_engine.envs.spaces import Array, describe_space, is_image, space_parts

_LARGE = 100
"""Beyond this size, inputs saturate a new network, and rewards swamp its value loss."""
_GYMNASIUM = str(Path(gym.__file__).parent)


def check_env(
    env_id: str, env_kwargs: Mapping[str, Any] | None = None, *, steps: int = 2000, seconds: float = 10
) -> EnvReport:
    """Play `steps` random steps, or fewer if they take over `seconds`, and play them again to compare."""
    found: dict[str, Any] = {"env_id": env_id}
    cautions: list[str] = []
    try:
        fields = {"algo": "ppo", "preset": "defaults", "env_id": env_id, "env_kwargs": dict(env_kwargs or {})}
        # As Python first, where an exception has a line.
        spec = resolve(fields | {"vec_env_type": "dummy"}, Catalogue(allow_paths=True)).spec
        with OwnGenerators().in_place():
            cautions.extend(_trials(spec, steps, seconds, found))
    except Exception as error:
        found["faults"] = (explain(error),)
    return EnvReport(warnings=tuple(dict.fromkeys(cautions)), **found)


def _trials(spec: Spec, steps: int, seconds: float, found: dict[str, Any]) -> Iterator[str]:
    """Fills `found` as it goes, so that a fault keeps what came before it. Yields the warnings."""
    with make_vec_env(spec, 0) as env:
        found["observation_space"] = describe_space(env.pipeline.input_space)
        found["action_space"] = action = describe_space(env.pipeline.actions.source)
        if obstacle := squashing_obstacle("An off-policy algorithm such as sac", spec.env_id, action):
            yield f"{obstacle}."
        play = play_randomly(env, steps, seconds)
        found |= _figures(play)
        yield from _advice(spec, env, play)
        found["allows_second_instance"] = allows_second = _allows_second(spec, env)
        is_plain_form = env.only_instance is not None
    if not allows_second:
        yield "It allows only one instance. Keep n_envs at 1; evaluations then play on the training's."

    differs_at, found["resumes_exactly"] = _repeat(spec, play)
    found["seed_repeats"] = differs_at is None
    if differs_at is not None:
        yield (
            f"The same seed and actions gave another answer at step {differs_at:,}, so runs can be neither "
            "repeated nor resumed exactly. Call super().reset(seed=seed), and draw from self.np_random."
        )
    elif not found["resumes_exactly"] and is_plain_form:
        yield (
            "A resume is not exact. Return what it carries from one episode to the next from a state_dict() "
            "method, and take it back in load_state_dict(state)."
        )
    if is_plain_form:
        yield from _ask_gymnasium(spec, is_masked=play.valid.scale is not None)
    if hasattr(find_env(spec.env_id).entry_point, "compiled_class"):
        from rldeck_engine.envs.checkup.compiled import try_compiled  # Importing numba takes a while.

        yield from try_compiled(spec, play, found)


def _figures(play: Play) -> dict[str, Any]:
    returns = Tally()
    for episode in play.episodes:
        returns.add(np.array(episode.reward))
    return {
        "steps": len(play.actions),
        "steps_per_second": play.steps_per_second,
        "observations": {key: tally.scale for key, tally in play.observations.items()},
        "rewards": play.rewards.scale,
        "valid_share": play.valid.scale and play.valid.scale.mean,
        "episodes": len(play.episodes),
        "returns": returns.scale,
        "mean_length": float(np.mean([each.length for each in play.episodes])) if play.episodes else None,
    }


def _advice(spec: Spec, env: VecEnv, play: Play) -> Iterator[str]:
    for passed in play.outside.values():
        yield f"An observation lay outside its space: {passed}."
    for key, space in space_parts(env.observation_space).items():
        size = _size(play.observations[key].scale)
        if isinstance(space, gym.spaces.Box) and not is_image(space) and size > _LARGE:
            yield f"Values of {key} reach a size of {size:.3g}. Scale them to about 1, or set normalize."
    if (size := _size(play.rewards.scale)) > _LARGE:
        yield f"Rewards reach a size of {size:.3g}. Scale them to about 1, or set normalize."
    elif size == 0:
        yield "Every reward was 0, so a new policy may find nothing to learn from."
    if not play.episodes and EnvRecipe.of(spec, spec.env_kwargs).step_limit is None:
        yield (
            f"No episode ended in {len(play.actions):,} steps, and there is no time limit. "
            "Register it with max_episode_steps, or give that in env_kwargs."
        )


def _size(scale: Scale | None) -> float:
    return max(-scale.low, scale.high) if scale else 0.0


def _allows_second(spec: Spec, first: VecEnv) -> bool:
    if first.only_instance is not None and allows_one_instance(first.only_instance):
        return False
    try:
        make_env(spec).close()
    except ConstructorError:
        return False
    return True


def _repeat(spec: Spec, play: Play) -> tuple[int | None, bool]:
    """The step at which a new instance first answers otherwise, and whether a third resumes from halfway."""
    half = len(play.actions) // 2
    with make_vec_env(spec, 0) as env:
        env.reset()
        digests = _digests(env, play.actions[:half])
        state = env.state_dict()
        digests += _digests(env, play.actions[half:])
    for step, (first, second) in enumerate(zip(play.digests, digests, strict=True), 1):
        if first != second:
            return step, False
    with make_vec_env(spec, 0) as env:
        return None, not env.load_state_dict(state) and _digests(env, play.actions[half:]) == digests[half:]


def _digests(env: VecEnv, actions: list[Array]) -> list[int]:
    digests: list[int] = []
    for action in actions:
        if not is_valid(env, action):
            return digests + [-1] * (len(actions) - len(digests))
        env.step(action)
        digests.append(digest(env))
    return digests


class _ValidActions(OffersMasks):
    """Gymnasium's checker samples from all actions. This plays a valid one instead."""

    def step(self, action: Any) -> Any:
        return super().step(random_action(self.action_space, self.action_masks(), np.random.default_rng(0)))


def _ask_gymnasium(spec: Spec, is_masked: bool) -> Iterator[str]:
    """Its checker is stricter than a training, which has just been tried, so what it finds is no fault."""
    recipe = EnvRecipe.of(spec, spec.env_kwargs)
    findings = []
    with warnings.catch_warnings(record=True) as caught, closing(recipe.make()) as env:
        warnings.simplefilter("always")
        try:
            # Its checks of rendering and closing would open windows, and a second instance.
            check_with_gymnasium(
                _ValidActions(env.unwrapped) if is_masked else env.unwrapped,
                skip_render_check=True,
                skip_close_check=True,
            )
        except Exception as error:
            findings.append(str(error) or describe(error))
    findings += [str(each.message) for each in caught if each.filename.startswith(_GYMNASIUM)]
    findings = [
        finding for finding in findings if _ValidActions.__name__ not in finding
    ]  # that it is wrapped
    for finding in findings:
        text = " ".join(re.sub(r"\x1b\[\d+m|WARN: ", "", finding).split())
        yield f"Gymnasium's checker: {text[:400]}"
