"""The one training loop."""

from __future__ import annotations

import logging
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from time import perf_counter
from typing import Any

from numpy.typing import ArrayLike

from rldeck.spec import Spec
from rldeck.spec.definitions import find_definition
from rldeck.spec.masking import masking_obstacle, unused_masks
from rldeck_engine.collect.randomness import derive_seed
from rldeck_engine.envs import VecEnv
from rldeck_engine.envs.info_metrics import summed_keys
from rldeck_engine.envs.lending import Loan
from rldeck_engine.envs.masks import choice_sizes
from rldeck_engine.envs.recipe import default_cut
from rldeck_engine.envs.spaces import State
from rldeck_engine.envs.tape import Tape
from rldeck_engine.errors import DivergenceError
from rldeck_engine.formats.bundle import Score, write_bundle
from rldeck_engine.formats.state_file import PathLike, read_state, write_state
from rldeck_engine.nets.fitting import check_spaces
from rldeck_engine.training.agent import Agent
from rldeck_engine.training.callbacks.base import Callback
from rldeck_engine.training.callbacks.dispatch import NEVER, CallbackList, callbacks_of
from rldeck_engine.training.callbacks.info_curves import InfoCurves
from rldeck_engine.training.callbacks.metrics import LogMetrics
from rldeck_engine.training.evaluation import Evaluation, NotFiniteError, play_episodes, score_of
from rldeck_engine.training.evaluation_envs import EvaluationEnvs
from rldeck_engine.training.policy import Policy, closing_seed
from rldeck_engine.training.supervision import CheckpointKind, MemoryWriter, Supervisor, Writer

POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Result:
    finished: bool
    """False when `learn` returned early; calling it again carries on."""
    score: Evaluation | None = None
    """The closing evaluation."""


class _Paused(BaseException):
    """Unwinds to `learn`, past any `except Exception` in a callback."""


class Trainer(Agent):
    """Trains one seed of a spec. A mapping is resolved as a submission is, presets included."""

    def __init__(
        self,
        spec: Spec | Mapping[str, Any],
        seed: int = 0,
        writer: Writer | None = None,
        callbacks: Sequence[Callback] = (),
        *,
        clock: Callable[[], float] = perf_counter,
    ) -> None:
        """`clock` gives the seconds by which `time/fps` is measured."""
        super().__init__(spec, seed, MemoryWriter() if writer is None else writer)
        self.stop_reason: str | None = None
        self.closing_tape: Tape | None = None
        """Set it to have the closing evaluation recorded."""
        self._started = self._has_trained_agent = self._may_pause = self._kept_final = False
        self._result: Result | None = None
        self._supervisor: Supervisor | None = None
        self._refresh_bar: Callable[[], None] | None = None
        self._next_poll = 0.0
        self._score: tuple[int, Score] | None = None
        self._policy: Policy | None = None
        self._eval_envs = EvaluationEnvs(self.spec, self.seed, self.env, self._note)
        spec = self.spec
        window = spec.hyperparams.stats_window_size
        self._info = InfoCurves(spec.info_metrics, window, self._note)
        self._metrics = LogMetrics(spec.log_interval, window, spec.n_episodes, clock, self._info)
        try:
            with self._generators.in_place():
                self.callbacks = CallbackList([self._metrics, *callbacks_of(spec), *callbacks])
            if spec.eval_env_kwargs is not None:  # so that bad ones fail now, and not after the training
                self._eval_env(None)
        except BaseException:
            self.close()
            raise

    @property
    def progress(self) -> float:
        """The share of this run's own budget that is spent, from 0 to 1. A trained agent's does not count."""
        budget, spec = self.budget, self.spec
        if spec.n_timesteps:
            return min(1 - ((budget.max_steps or 0) - budget.steps) / spec.n_timesteps, 1.0)
        return min(1 - ((budget.max_episodes or 0) - budget.episodes) / (spec.n_episodes or 1), 1.0)

    @property
    def mean_return(self) -> float | None:
        """The mean of the recent training episodes' returns, as `rollout/ep_rew_mean` has it."""
        return self._metrics.mean_return

    def learn(
        self, supervisor: Supervisor | None = None, *, steps: int | None = None, progress_bar: bool = False
    ) -> Result:
        """Train until the budget is spent, or for about `steps` more; a later call carries on exactly."""
        if self._result is not None:
            return self._result
        self._supervisor, self._next_poll, self._kept_final = supervisor, 0.0, False
        with ExitStack() as stack:
            stack.enter_context(self._generators.in_place())
            stack.enter_context(self._on_threads(self.spec.threads))
            if progress_bar:
                from rldeck_engine.training.progress_bar import show_progress

                self._refresh_bar = stack.enter_context(show_progress(self))
            try:
                self._train(NEVER if steps is None else self.step + steps)
                self._result = self._finish()
            except _Paused:
                return Result(finished=False)
            finally:
                self._supervisor = self._refresh_bar = None
                self._may_pause = False
        return self._result

    def _train(self, last_step: int) -> None:
        self._start()
        self._metrics.start_clock(self.step)
        budget, callbacks, algorithm = self.budget, self.callbacks, self.algorithm
        # The curves can hear of an episode later. A budget of episodes, or any other listener, cannot.
        each_episode = budget.max_steps is None or callbacks.listeners != [self._metrics]
        while True:
            if budget.steps >= callbacks.next_due and not algorithm.updating:
                self._may_pause = True
                callbacks.on_step(self)
                self._may_pause = False
            if self._is_over():
                return
            if budget.steps >= last_step:
                raise _Paused
            self._poll()

            # The clock only decides when the algorithm comes back, never what is computed.
            end = max(budget.max_steps or NEVER, budget.steps + algorithm.steps_to_finish)
            until = math.ceil(min(callbacks.next_due, last_step, end))  # people write 1e4
            if algorithm.advance(until, self._next_poll, each_episode):
                for episode in self.env.pop_episodes():
                    budget.episodes += 1
                    callbacks.on_episode(self, episode)

    def _start(self) -> None:
        if not self._started:
            if self.spec.trained_agent is not None and not self._has_trained_agent:
                raise RuntimeError("The spec names a trained_agent: call start_from with its model first.")
            self.env.reset()
            self.algorithm.collector.check_observations()
            self._note_unused_masks()
            self._started = True
            self.callbacks.start_at(self.step)
            for callback in self.callbacks.members:
                callback.on_training_start(self)

    def _note_unused_masks(self) -> None:
        """A submission cannot know of a wrapper's masks, and a library's user sees no submission."""
        env, spec = self.env, self.spec
        is_unmasked = env.masks is None and choice_sizes(env.action_space)
        if is_unmasked and (obstacle := masking_obstacle(find_definition(spec.algo))) and env.gives_masks():
            self._note(note := unused_masks(spec.env_id, obstacle))
            logging.getLogger(__name__).warning(note)

    def _is_over(self) -> bool:
        if self.algorithm.updating:
            return False
        if self.stop_reason is not None:
            return True
        return self.budget.progress >= 1 and (self.budget.max_steps is None or self.algorithm.can_finish)

    def _poll(self) -> None:
        if perf_counter() >= self._next_poll:
            if self._refresh_bar is not None:
                self._refresh_bar()
            if self._supervisor is not None and not self._supervisor.poll(self):
                raise _Paused
            self._next_poll = perf_counter() + POLL_SECONDS

    def _finish(self) -> Result:
        self._metrics.on_step(self)
        if self.algorithm.n_updates == 0:
            self._note("Training ended before the first update, so the policy has learned nothing.")
        score = None
        if self.spec.n_final_episodes:
            self._may_pause = True
            score = self.evaluate(self.spec.n_final_episodes, closing_seed(self.seed), tape=self.closing_tape)
            self._may_pause = False
        self.keep("final", score)
        for callback in self.callbacks.members:
            callback.on_training_end(self)
        return Result(finished=True, score=score)

    def log(self, tag: str, value: float) -> None:
        """Add a point at the current step."""
        self.writer.add_scalar(tag, float(value), self.budget.steps)

    def stop(self, reason: str) -> None:
        """End training after the current step. The closing evaluation and final checkpoint still follow."""
        if self.stop_reason is None:
            self.stop_reason = reason
            self._note(f"Training stopped at step {self.step:,}, because {reason}.")

    def keep(self, kind: CheckpointKind, score: Evaluation | float | None = None) -> None:
        """Offer the policy to the supervisor. A periodic checkpoint takes the score of its step, if any."""
        if isinstance(score, Evaluation):
            self._score, score = (self.step, score_of(score)), score.mean
        elif kind == "periodic" and score is None and self._score and self._score[0] == self.step:
            score = self._score[1].mean
        if self._supervisor is not None:
            self._supervisor.keep(self, kind, score)

    def evaluate(
        self,
        episodes: int = 10,
        seed: int | None = None,
        deterministic: bool | None = None,
        env_kwargs: Mapping[str, Any] | None = None,
        *,
        tape: Tape | None = None,
    ) -> Evaluation:
        """Score the current policy, apart from the training. `env_kwargs` are laid over the spec's."""
        if self._may_pause and self._is_over() and not self._kept_final:
            self._kept_final = True
            self.keep("final")  # before the simulator has a chance to fail, crash or hang
        try:
            # On one thread, as a worker's later evaluations are, so that they give the same episodes.
            with self._playing(env_kwargs) as env, self._on_threads(1):
                evaluation = play_episodes(
                    self.learner,
                    self.architecture,
                    env,
                    episodes,
                    closing_seed(self.seed) if seed is None else operator.index(seed),
                    deterministic=self.spec.deterministic_eval if deterministic is None else deterministic,
                    exploration_rate=self.algorithm.exploration_rate,
                    summed=summed_keys(self.spec.info_metrics),
                    pause=self._poll if self._may_pause else None,
                    tape=tape,
                )
        except NotFiniteError as error:
            self.algorithm.check_weights(self.learner.get_weights())
            cause = "The likely cause is NaN or infinity from the evaluation's environment."
            raise DivergenceError(self.step, str(error), cause) from None
        cut = default_cut(self.spec, {**self.spec.evaluation_env_kwargs, **(env_kwargs or {})})
        if cut in evaluation.lengths:
            self._note(
                f"Evaluation episodes were cut at {cut:,} steps, as {self.spec.env_id} has no time limit. "
                "Set max_episode_steps in eval_env_kwargs for another limit."
            )
        if not env_kwargs:
            self._score = (self.step, score_of(evaluation))
        return self._info.completed(evaluation)

    def _eval_env(self, env_kwargs: Mapping[str, Any] | None) -> tuple[VecEnv, Loan | None]:
        env, loan = self._eval_envs.get(env_kwargs, periodic=self._may_pause and not self._is_over())
        check_spaces(self.architecture, env.observation_space, env.action_space, self.spec.env_id)
        return env, loan

    @contextmanager
    def _playing(self, env_kwargs: Mapping[str, Any] | None) -> Iterator[VecEnv]:
        env, loan = self._eval_env(env_kwargs)
        if loan is None or not self._started:
            yield env
            return
        try:
            with self._generators.in_place(), loan.lent():
                yield env
        finally:
            if loan.lost_episode and not self._is_over():
                self.algorithm.restart_episodes()
                self._note(
                    f"{self.spec.env_id} does not repeat itself, so an evaluation on its one instance cost "
                    "the training an episode. Periodic evaluations now wait for an episode's end."
                )

    @property
    def evaluations_wait(self) -> bool:
        """Whether an evaluation now would cost the training its episode."""
        loan = self._eval_envs.loan
        return not (loan is None or loan.is_exact or loan.is_between_episodes or self._is_over())

    def policy(self) -> Policy:
        """The policy alone, as it is now: a copy that later training does not change."""
        return Policy(self.bundle(), device=self.spec.device)

    def predict(
        self,
        obs: Any,
        deterministic: bool = True,
        episode_start: ArrayLike | None = None,
        action_masks: Any = None,
    ) -> Any:
        """The current policy's action for a raw observation, or its actions for a batch."""
        if self._policy is None or self._policy.bundle.step != self.step:
            self._policy = Policy(self.bundle(), learner=self.learner)
            self._policy.seed(derive_seed(self.seed, "predictions", self.step))
        return self._policy.predict(obs, deterministic, episode_start, action_masks)

    def save_model(self, path: PathLike, score: Evaluation | float | None = None) -> None:
        """Write the bundle. A score that an evaluation of this step gave is saved with its seed."""
        measured = None
        if isinstance(score, Evaluation):
            measured = score_of(score)
        elif score is not None:
            known = self._score is not None and (self._score[0], self._score[1].mean) == (self.step, score)
            measured = self._score[1] if self._score and known else Score(float(score))
        write_bundle(path, self.bundle(measured))

    def start_from(
        self,
        model_path: PathLike,
        state_path: PathLike | None = None,
        replay_buffer_path: PathLike | None = None,
        *,
        reset_num_timesteps: bool | None = None,
    ) -> None:
        """Before training, take over a model's network, weights and normaliser.

        `state_path`, a training state of the same weights, adds the optimiser's moments. Unless the step
        count is reset (by default as `spec.trained_agent` says, else yes), the budget adds to the model's.
        """
        if self._started:
            raise RuntimeError("start_from must come before learn, save_state and load_state")
        if reset_num_timesteps is None:
            reset_num_timesteps = (
                self.spec.trained_agent is None or self.spec.trained_agent.reset_num_timesteps
            )
        self._start_from(model_path, state_path, replay_buffer_path, reset_num_timesteps)
        self._has_trained_agent, self._policy = True, None

    def save_state(self, path: PathLike, *, replay_buffer: bool = True) -> None:
        """Write, atomically, all that is needed to carry on exactly. Weights with NaN are never written.

        Without the replay buffer the file is small, and serves `start_from` only.
        """
        write_state(
            path, "training state", self.state_dict() | ({} if replay_buffer else {"replay_buffer": None})
        )

    def load_state(self, path: PathLike) -> None:
        self.load_state_dict(read_state(path, "training state"))

    def state_dict(self) -> State:
        with self._generators.in_place():
            self._start()
            state = super().state_dict()
        if (loan := self._eval_envs.loan) and loan.saved:
            state["env"] = loan.saved
        return state | {
            "callbacks": self.callbacks.state_dict(),
            "stop_reason": self.stop_reason,
            "score": self._score and [self._score[0], asdict(self._score[1])],
        }

    def load_state_dict(self, state: State) -> None:
        env = self.env
        with self._generators.in_place():
            super().load_state_dict(state)
        if self.env is not env:
            self._eval_envs.close()
            self._eval_envs = EvaluationEnvs(self.spec, self.seed, self.env, self._note)
        self.callbacks.load_state_dict(state["callbacks"], self.step)
        self.stop_reason = state["stop_reason"]
        self._score = state["score"] and (state["score"][0], Score(**state["score"][1]))
        self._started, self._result, self._policy = True, None, None

    def close(self) -> None:
        self._eval_envs.close()
        super().close()
