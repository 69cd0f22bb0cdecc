"""Three checks on one short run: it learns, its model can be loaded, and it resumes exactly."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from rldeck_engine.algorithms.definition import definition_of, definitions
from rldeck_engine.plugins import PluginError
from rldeck_engine.testing.task import task_spec
from rldeck_engine.training.policy import load_policy
from rldeck_engine.training.supervision import MemoryWriter
from rldeck_engine.training.trainer import Trainer

PASS_MARK = 0.9
_STEPS_BETWEEN_LOOKS = 102  # no multiple of an episode's length
_EPISODES = 4
_LOOKS = 3
_ATTRIBUTES_OF_NETWORKS = "Of the networks only parameters and buffers are saved: use register_buffer."


def check_algorithm(
    algo: str,
    hyperparams: Mapping[str, Any] | None = None,
    *,
    actions: Sequence[str] | None = None,
    steps: int = 20_000,
    compute: str = "auto",
    seed: int = 0,
) -> None:
    """Raises AssertionError, with the likely cause, unless the registered algorithm `algo` is sound.

    For each kind of `actions`, by default all that it says it fits, it must learn a small task within
    `steps`, act the same after a save and a load, and resume exactly. `hyperparams` are laid over values
    that suit the task.
    """
    __tracebackhide__ = True
    if algo not in (names := [definition.name for definition in definitions()]):
        raise PluginError(
            f"No algorithm is registered as {algo!r}, only {', '.join(names)}. Import its plugin."
        )
    kind = definition_of(algo).hyperparams
    actions = kind.action_spaces if actions is None else actions
    if not actions or not set(actions) <= set(kind.action_spaces):
        raise ValueError(f"actions must be a list of some of: {', '.join(kind.action_spaces)}.")
    for space in actions:
        spec = task_spec(algo, kind, space, steps, hyperparams or {}) | {"compute": compute}
        with TemporaryDirectory() as folder, warnings.catch_warnings():
            # torch only warns of a loss between shapes such as (n,) and (n, 1), and then compares all pairs.
            warnings.filterwarnings("error", "Using a target size")
            _Checks(f"{algo}, with {space} actions,", spec, seed, Path(folder)).run()


class _Look(NamedTuple):
    step: int
    outcome: Mapping[str, object]


@dataclass(frozen=True)
class _Checks:
    subject: str
    spec: Mapping[str, Any]
    seed: int
    folder: Path

    def run(self) -> None:
        writer = MemoryWriter()
        with Trainer(self.spec, self.seed, writer) as trainer:
            looks = self._learns(trainer, writer)
            self._loads(trainer)
        self._resumes(looks)

    def _failure(self, problem: str, cause: str) -> AssertionError:
        return AssertionError(f"{self.subject} {problem}. {cause}")

    def _learns(self, trainer: Trainer, writer: MemoryWriter) -> list[_Look]:
        """It stops once it has. Gives the first looks at the run between which it made updates."""
        first_weights, first = trainer.get_parameter_vector(), trainer.evaluate(_EPISODES).mean
        finished = has_moved = False
        score, n_updates, looks = first, 0, list[_Look]()
        while not finished:
            finished = trainer.learn(steps=_STEPS_BETWEEN_LOOKS).finished
            if trainer.algorithm.n_updates == n_updates:
                continue
            n_updates, score = trainer.algorithm.n_updates, trainer.evaluate(_EPISODES).mean
            if len(looks) < _LOOKS:
                looks.append(_Look(trainer.step, _outcome(trainer, writer)))
            has_moved = not np.array_equal(first_weights, trainer.get_parameter_vector())
            if score >= PASS_MARK and has_moved and len(looks) == _LOOKS:
                return looks
        if len(looks) < _LOOKS:
            cause = (
                f"It counted {n_updates} updates, too few to judge. Give it more `steps`, or hyperparams "
                "with which it updates sooner. A `step` of your own must add to n_updates."
            )
        elif not has_moved:
            cause = (
                "Its weights never changed. Does update step an optimiser that holds the networks' weights?"
            )
        else:
            cause = (
                "Look for a loss with the wrong sign, tensors of shapes (n,) and (n, 1) that broadcast, a "
                "return that does not reach the action before its reward, or a wrong squashes_actions. If it "
                "is only slow or unlucky, give it more `steps`, other hyperparams or another seed."
            )
        raise self._failure(
            f"does not learn: in {trainer.step:,} steps its return went from {first:.2f} to {score:.2f}, "
            f"and must reach {PASS_MARK} of a possible 1",
            cause,
        )

    def _loads(self, trainer: Trainer) -> None:
        trainer.save_model(self.folder / "model.zip")
        policy = load_policy(self.folder / "model.zip", device=trainer.spec.device)
        shape = trainer.architecture.observation_space.shape or ()
        observations = np.random.default_rng(0).uniform(-1, 1, (256, *shape)).astype(np.float32)
        stack = trainer.spec.hyperparams.frame_stack
        observations = observations[:, : observations.shape[1] // stack]
        actions = trainer.predict(observations, episode_start=True)
        if not np.array_equal(actions, trainer.predict(observations, episode_start=True)):
            raise self._failure(
                "acts differently each time on the same observations",
                "Where `noise` is None, the networks' act must give the best action, and draw nothing.",
            )
        if not np.array_equal(actions, policy.predict(observations, episode_start=True)):
            raise self._failure(
                "acts differently after a save and a load",
                f"Its act depends on something that training changed. {_ATTRIBUTES_OF_NETWORKS}",
            )

    def _resumes(self, looks: Sequence[_Look]) -> None:
        """Each pause has updates before and after it, and falls inside an episode."""
        pauses, (end, expected) = [look.step for look in looks[:-1]], looks[-1]
        if not (difference := _difference(expected, self._train([*pauses, end]))):
            return
        if _difference(expected, self._train([end])):
            raise self._failure(
                f"does not repeat: a second run with the same seed differs in {difference}",
                "It draws unseeded random numbers, reads a clock, or keeps something outside the instance. "
                'Draw from self.generator("purpose"), or from the global generators of numpy and torch.',
            )
        raise self._failure(
            f"does not resume exactly: a run that was paused and resumed differs in {difference}",
            "It remembers something that the state lacks: in a global, in a closure, in `unsaved`, or left "
            f"out of an object's state_dict. Keep it in an attribute of the algorithm. "
            f"{_ATTRIBUTES_OF_NETWORKS}",
        )

    def _train(self, stops: Sequence[int]) -> dict[str, object]:
        """A new trainer takes over at each stop but the last."""
        writer, state = MemoryWriter(), self.folder / "state.safetensors"
        for index, stop in enumerate(stops):
            with Trainer(self.spec, self.seed, writer) as trainer:
                if index:
                    trainer.load_state(state)
                trainer.learn(steps=stop - trainer.step)
                trainer.save_state(state)
                outcome = _outcome(trainer, writer)
        return outcome


def _outcome(trainer: Trainer, writer: MemoryWriter) -> dict[str, object]:
    curves = {f"the curve {tag}": repr(points) for tag, points in writer.series.items() if tag != "time/fps"}
    weights = {f"the weights {name}": values.tobytes() for name, values in trainer.get_parameters().items()}
    return {**weights, **curves}


def _difference(first: Mapping[str, object], second: Mapping[str, object]) -> str | None:
    return next((name for name in {**first, **second} if first.get(name) != second.get(name)), None)
