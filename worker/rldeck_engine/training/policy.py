"""A trained policy, ready to act on an environment's raw observations."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from rldeck.spec import Spec
from rldeck.spec.definitions import find_definition
from rldeck.spec.masking import action_obstacle, masking_obstacle
from rldeck_engine.arrays import Masks
from rldeck_engine.collect.acting import Actor
from rldeck_engine.collect.memory import memory_for
from rldeck_engine.collect.randomness import derive_seed, generator
from rldeck_engine.envs import describe_space, make_env, make_vec_env, obs_parts
from rldeck_engine.envs.info_metrics import summed_keys
from rldeck_engine.envs.masked_play import offering_masks
from rldeck_engine.envs.masks import KEY, MaskError, MaskFormat, mask_entry, rows_in
from rldeck_engine.envs.recipe import EnvRecipe
from rldeck_engine.envs.spaces import Env
from rldeck_engine.envs.tape import Tape
from rldeck_engine.formats.bundle import Bundle, Score, load_learner, read_bundle, write_bundle
from rldeck_engine.formats.state_file import PathLike
from rldeck_engine.nets.fitting import check_spaces
from rldeck_engine.nets.learner import Learner
from rldeck_engine.training.evaluation import Evaluation, NotFiniteError, play_episodes
from rldeck_engine.training.parameters import HasParameters


class Policy(HasParameters):
    """A bundle's network, with the frame stacking, normalisation and action scaling that it trained with."""

    def __init__(
        self,
        bundle: Bundle,
        *,
        device: str = "cpu",
        compute: str | None = None,
        learner: Learner | None = None,
    ) -> None:
        """By default the kind of learner that trained the model plays it, so that its score is met exactly.

        A given `learner` is used as it is, and its weights count instead of the bundle's.
        """
        self.bundle = bundle
        self.seed(0)
        self._memory = memory_for(bundle.architecture, 0)
        self._mask_format = MaskFormat(bundle.pipeline.actions.source)
        self._learner = load_learner(bundle, compute, device) if learner is None else learner

    @property
    def learner(self) -> Learner:
        return self._learner

    @property
    def spec(self) -> Spec:
        return self.bundle.spec

    @property
    def score(self) -> Score | None:
        """What training measured for these weights, if it did."""
        return self.bundle.score

    def seed(self, seed: int) -> None:
        """Restart the random numbers of `predict(deterministic=False)`."""
        self._rng = generator(seed, "evaluation actions")
        self._actors: dict[bool, tuple[int, Actor]] = {}

    def predict(
        self,
        obs: Any,
        deterministic: bool = True,
        episode_start: ArrayLike | None = None,
        action_masks: Any = None,
    ) -> Any:
        """The action for one observation of `make_env()`, or the actions for a batch of them.

        With frame stacking or a memory, calls must follow the episode: pass `episode_start=True` (or a flag
        for each row) with its first observation.
        A model that was trained with masks needs `action_masks`, unless the observation holds them.
        """
        pipeline = self.bundle.pipeline
        batch, single = pipeline(obs, episode_start)
        rows = len(next(iter(obs_parts(batch).values())))
        if self._memory and len(self._memory.state) != rows:
            self._memory, self._actors = memory_for(self.bundle.architecture, rows), {}
        elif self._memory and episode_start is not None:
            self._memory.clear(episode_start)
        actions = self._actor(rows, deterministic)(batch, self._masks(action_masks, obs, rows, single))
        if actions is None:
            raise ValueError("The policy's action is not a number: the observation or the weights hold NaN.")
        converted = np.array(pipeline.actions(actions))
        return converted[0] if single else converted

    def _masks(self, given: Any, obs: Any, rows: int, single: bool) -> Masks | None:
        spec, pipeline = self.spec, self.bundle.pipeline
        if given is None:
            if not spec.hyperparams.masking:
                return None
            if mask_entry(pipeline.input_space) is None:
                raise ValueError(
                    "The model was trained with action masks, and has not learned to avoid invalid actions. "
                    "Pass action_masks=env.action_masks(), where env is from policy.make_env()."
                )
            given = obs[KEY] if single else rows_in(obs[KEY])
        elif not spec.hyperparams.masking and (
            obstacle := masking_obstacle(find_definition(spec.algo))
            or action_obstacle(describe_space(pipeline.actions.source))
        ):
            raise ValueError(f"{obstacle}. Leave action_masks out.")
        try:
            masks = self._mask_format.many([given] if single else given, rows)
        except MaskError as fault:
            raise ValueError(f"action_masks {fault}") from None
        if self._mask_format.dead_ends(masks).any():
            raise ValueError("action_masks allows no action.")
        return masks

    def _actor(self, rows: int, deterministic: bool) -> Actor:
        known = self._actors.get(deterministic)
        if known is None or known[0] != rows:
            rng = None if deterministic else self._rng
            actor = Actor(
                self._learner, self.bundle.architecture, rows, rng, self.bundle.exploration_rate, self._memory
            )
            known = self._actors[deterministic] = (rows, actor)
        return known[1]

    def make_env(self, **env_kwargs: Any) -> Env:
        """One Gymnasium environment with the model's wrappers. The arguments are laid over the spec's.

        If the model was trained with masks, it has the method `action_masks`.
        """
        return make_env(self.spec, self.spec.evaluation_env_kwargs | env_kwargs)

    def make_evaluation_env(self) -> Env:
        """As `make_env()`, but its episodes end where an evaluation's do, also with no time limit."""
        recipe = EnvRecipe.of(self.spec, self.spec.evaluation_env_kwargs, must_end=True)
        return offering_masks(recipe.make(), self.spec)

    def evaluate(
        self,
        episodes: int | None = None,
        seed: int | None = None,
        deterministic: bool | None = None,
        env_kwargs: Mapping[str, Any] | None = None,
        *,
        pause: Callable[[], None] | None = None,
        tape: Tape | None = None,
    ) -> Evaluation:
        """With no arguments, repeats the evaluation behind `score`, or else runs a closing evaluation.

        `env_kwargs` are laid over the spec's. `pause` is called every few steps, and may raise to give up.
        """
        bundle, spec = self.bundle, self.spec
        measured = bundle.score or Score(0.0)
        if episodes is None:
            episodes = measured.episodes or spec.n_final_episodes or 30
        if seed is None:
            seed = closing_seed(bundle.seed) if measured.seed is None else measured.seed
        seed = operator.index(seed)
        if deterministic is None:
            deterministic = (
                spec.deterministic_eval if measured.deterministic is None else measured.deterministic
            )
        kwargs = {**spec.evaluation_env_kwargs, **(env_kwargs or {})}
        normalizer = bundle.pipeline.normalizer
        with make_vec_env(spec, seed, evaluation=True, normalizer=normalizer, env_kwargs=kwargs) as env:
            check_spaces(bundle.architecture, env.observation_space, env.action_space, spec.env_id)
            try:
                return play_episodes(
                    self._learner,
                    bundle.architecture,
                    env,
                    episodes,
                    seed,
                    deterministic=deterministic,
                    exploration_rate=bundle.exploration_rate,
                    summed=summed_keys(spec.info_metrics),
                    pause=pause,
                    tape=tape,
                )
            except NotFiniteError as error:
                raise ValueError(f"The model cannot be scored on {spec.env_id}: {error}.") from None

    def save(self, path: PathLike) -> None:
        """Write a bundle with the weights as they are now. If they were changed, it has no score."""
        weights = self.get_parameters()
        unchanged = all(np.array_equal(values, self.bundle.weights[name]) for name, values in weights.items())
        write_bundle(path, replace(self.bundle, weights=weights, score=self.score if unchanged else None))


def closing_seed(run_seed: int) -> int:
    """The seed of a run's closing evaluation, which neither training nor periodic evaluation has seen."""
    return derive_seed(run_seed, "closing evaluation")


def load_policy(source: PathLike | IO[bytes], *, device: str = "cpu", compute: str | None = None) -> Policy:
    """Load a model bundle. Nothing in it is executed."""
    return Policy(read_bundle(source), device=device, compute=compute)
