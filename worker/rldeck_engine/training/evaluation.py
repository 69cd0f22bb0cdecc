"""Scoring a policy by playing whole episodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from rldeck_engine.collect.acting import Actor
from rldeck_engine.collect.compiled.stepper import stepper_for
from rldeck_engine.collect.compiled.stepping import NO_ACTION
from rldeck_engine.collect.memory import memory_for
from rldeck_engine.collect.randomness import generator
from rldeck_engine.envs.base import Episode, VecEnv
from rldeck_engine.envs.global_generators import OwnGenerators
from rldeck_engine.envs.info_metrics import means_of
from rldeck_engine.envs.tape import Tape
from rldeck_engine.formats.bundle import Score
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.learner import Learner

_STEPS_BETWEEN_PAUSES = 16


@dataclass(frozen=True)
class Evaluation:
    """Raw returns and lengths. The same weights, `seed` and number of environments give them again."""

    returns: list[float]
    lengths: list[int]
    success_rate: float | None
    seed: int
    deterministic: bool
    metrics: dict[str, float] = field(default_factory=dict)
    """By key of `info`, the mean over the episodes that gave it a finite number."""
    metric_gaps: dict[str, int] = field(default_factory=dict)
    """For a key that some episodes gave none, how many."""

    @property
    def mean(self) -> float:
        return float(np.mean(self.returns))

    @property
    def std(self) -> float:
        """Across episodes, as SB3 and RL Zoo report it: without Bessel's correction."""
        return float(np.std(self.returns))

    @property
    def mean_length(self) -> float:
        return float(np.mean(self.lengths))


def score_of(evaluation: Evaluation) -> Score:
    return Score(
        evaluation.mean,
        evaluation.std,
        len(evaluation.returns),
        evaluation.success_rate,
        evaluation.seed,
        evaluation.deterministic,
    )


class NotFiniteError(ArithmeticError):
    """An evaluation met NaN or infinity. The message is a clause that says where."""


def play_episodes(
    learner: Learner,
    architecture: Architecture,
    env: VecEnv,
    episodes: int,
    seed: int,
    *,
    deterministic: bool,
    exploration_rate: float = 0.0,
    summed: Iterable[str] = (),
    pause: Callable[[], None] | None = None,
    tape: Tape | None = None,
) -> Evaluation:
    """`pause` is called every few steps, and may raise to abandon the evaluation. `tape` records it."""
    if episodes < 1:
        raise ValueError(f"An evaluation needs at least one episode, not {episodes}")
    rng = None if deterministic else generator(seed, "evaluation actions")
    memory = memory_for(architecture, env.n_envs)
    actor = Actor(learner, architecture, env.n_envs, rng, exploration_rate, memory)
    stepper = stepper_for(env, architecture, learner) if deterministic and not tape else None

    def play_on() -> bool:
        """For a few steps, or until an episode ends. False if the policy gives NaN."""
        if stepper is not None:
            return stepper.play(learner, stepper.reach).outcome != NO_ACTION
        for _ in range(_STEPS_BETWEEN_PAUSES):
            actions = actor(env.obs, env.masks)
            if actions is None:
                return False
            if tape:
                tape.before(actions)
            ended = env.step(actions)
            if tape:
                tape.after(ended)
            if memory:
                memory.follow(env, ended)
            if ended:
                break
        return True

    # Each environment plays a fixed share; taking the first to finish would favour short episodes.
    owed = [(episodes + index) // env.n_envs for index in range(env.n_envs)]
    played: list[Episode] = []
    with OwnGenerators(seed).in_place():
        env.reset(seed)
        if tape:
            tape.rewind()
            tape.watch(env, seed)
        while len(played) < episodes:
            if not play_on():
                raise NotFiniteError("the policy's action in an evaluation is not a number")
            for episode in env.pop_episodes():
                if not math.isfinite(episode.reward):
                    raise NotFiniteError(f"an evaluation episode's reward is {episode.reward}")
                if owed[episode.env]:
                    owed[episode.env] -= 1
                    played.append(episode)
                    if tape:
                        tape.keep(episode)
            if pause is not None:
                pause()
    return evaluation_of(played, seed, deterministic, summed)


def evaluation_of(played: list[Episode], seed: int, deterministic: bool, summed: Iterable[str]) -> Evaluation:
    successes = [episode.success for episode in played if episode.success is not None]
    metrics, gaps = means_of([episode.metrics for episode in played], summed)
    return Evaluation(
        returns=[episode.reward for episode in played],
        lengths=[episode.length for episode in played],
        success_rate=sum(successes) / len(successes) if successes else None,
        seed=seed,
        deterministic=deterministic,
        metrics=metrics,
        metric_gaps=gaps,
    )
