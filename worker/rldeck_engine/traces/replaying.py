"""Brings an episode back from its seed and its actions, and makes sure that it is the same."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from rldeck.spec import Spec
from rldeck_engine.collect.acting import Actor
from rldeck_engine.collect.memory import memory_for
from rldeck_engine.collect.randomness import generator
from rldeck_engine.envs import VecEnv, make_vec_env
from rldeck_engine.envs.global_generators import OwnGenerators
from rldeck_engine.envs.recording import Recording, same_return
from rldeck_engine.envs.spaces import Array, space_parts
from rldeck_engine.envs.tape import Tape
from rldeck_engine.nets.fitting import check_spaces
from rldeck_engine.training.policy import Policy

MAX_STEPS = 100_000
MAX_BYTES = 256_000_000


class TraceError(RuntimeError):
    """The episode cannot be shown. The message says why."""


class _FarEnough(BaseException):
    """Ends an evaluation whose later episodes are not wanted."""


def not_repeated(spec: Spec, how: str) -> TraceError:
    return TraceError(
        f"{spec.env_id} does not repeat this episode from its seed: {how}. Either it draws from a generator "
        "that reset does not seed, or it or a package has changed since."
    )


def evaluate_again(
    policy: Policy,
    episodes: int,
    seed: int,
    deterministic: bool,
    scored: Sequence[tuple[float, int]],
    pause: Callable[[], None],
) -> Recording:
    """The actions of an evaluation that kept none, as far as the returns and lengths in `scored` reach."""
    tape = Tape(in_full=False, room=MAX_BYTES)

    def look() -> None:
        pause()
        if len(tape.cuts) >= len(scored):
            raise _FarEnough

    with suppress(_FarEnough):
        policy.evaluate(episodes, seed, deterministic, pause=look, tape=tape)
    if len(tape.cuts) < len(scored):
        raise TraceError(
            f"The actions that lead up to it take over {MAX_BYTES / 1e6:g} MB, which is the limit."
        )
    for index, (cut, (reward, length)) in enumerate(zip(tape.cuts, scored, strict=False)):
        if cut.length != length or not same_return(cut.reward, reward):
            was, now = f"{reward:.9g} in {length:,} steps", f"{cut.reward:.9g} in {cut.length:,}"
            raise not_repeated(policy.spec, f"episode {index} scored {was}, and now scores {now}")
    return tape.recording()


def replay(spec: Spec, recording: Recording, index: int, pause: Callable[[], None]) -> Recording:
    """A recording of that episode alone, in full."""
    cut = recording.cuts[index]
    check_size(recording, cut.end - cut.start)
    with _make_env(spec, recording, index) as env:
        again = _play(env, recording, index, iter(recording.actions[cut.start : cut.end]).__next__, pause)
    if again is None:
        raise not_repeated(spec, "it no longer ends where it did")
    if not again.cuts[0].is_like(cut):
        raise not_repeated(spec, "the same actions lead to other observations or rewards")
    return again


def play_instead(
    policy: Policy, recording: Recording, index: int, deterministic: bool, pause: Callable[[], None]
) -> Recording:
    """Another policy plays the episode.

    Only an environment's first episode is seeded, and how a later one starts may depend on all that was done
    before it. So the recorded actions lead up to it, and the policy takes over there.
    """
    bundle, cut = policy.bundle, recording.cuts[index]
    if index in recording.episodes:
        # It has never been replayed, and the same start does not prove that its steps have the same luck.
        replay(policy.spec, recording, index, pause)
    with _make_env(policy.spec, recording, index, policy) as env:
        check_spaces(bundle.architecture, env.observation_space, env.action_space, policy.spec.env_id)
        rng = None if deterministic else generator(cut.seed, "evaluation actions", index)
        memory = memory_for(bundle.architecture, env.n_envs)
        actor = Actor(policy.learner, bundle.architecture, env.n_envs, rng, bundle.exploration_rate, memory)
        steps = 0

        def act() -> Array:
            nonlocal steps
            if memory and steps:
                memory.follow(env, True)
            check_size(recording, steps := steps + 1)
            if (actions := actor(env.obs, env.masks)) is None:
                raise TraceError("The policy's action in this episode is not a number.")
            return actions.astype(recording.actions.dtype)

        played = _play(env, recording, index, act, pause)
    if played is None or played.cuts[0].first_obs != cut.first_obs:
        raise not_repeated(policy.spec, "it starts with another observation")
    return played


def check_size(recording: Recording, steps: int) -> None:
    if steps > MAX_STEPS:
        raise TraceError(f"The episode is longer than {MAX_STEPS:,} steps, which is the limit.")
    parts = space_parts(recording.pipeline.observation_space).values()
    if (
        steps * sum(math.prod(part.shape or ()) * part.dtype.itemsize for part in parts if part.dtype)
        > MAX_BYTES
    ):
        raise TraceError(f"The episode's observations take over {MAX_BYTES / 1e6:g} MB, which is the limit.")


def _make_env(spec: Spec, recording: Recording, index: int, policy: Policy | None = None) -> VecEnv:
    normalizer = policy.bundle.pipeline.normalizer if policy else None
    seed, n_envs = recording.cuts[index].seed, recording.actions.shape[1]
    return make_vec_env(spec, seed, evaluation=True, normalizer=normalizer, n_envs=n_envs)


def _play(
    env: VecEnv, recording: Recording, index: int, act: Callable[[], Array], pause: Callable[[], None]
) -> Recording | None:
    """None if no episode begins where that one did, or if `act` runs out before it ends."""
    cut, tape = recording.cuts[index], Tape(in_full=False, room=2 * MAX_BYTES)

    def step(actions: Array) -> bool:
        pause()
        tape.before(actions)
        tape.after(env.step(actions.copy()))
        episode = next((each for each in env.pop_episodes() if each.env == cut.env), None)
        if episode and tape.in_full:
            tape.keep(episode)
        return episode is not None

    with OwnGenerators(cut.seed).in_place():
        env.reset(cut.seed)
        tape.watch(env, cut.seed)
        for actions in recording.actions[cut.reset : cut.start]:
            step(actions)
        tape.in_full = {cut.env}
        try:
            while not step(act()):
                pass
        except StopIteration:
            return None
    played = tape.recording()
    return replace(played, traits=recording.traits) if played.episodes else None
