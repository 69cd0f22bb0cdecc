"""Watches over a training from inside its loop: reports progress, keeps models, saves recovery states."""

import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError
from sqlalchemy.orm import Session

from rldeck.features.checkpoints.evaluations.scores import add_closing
from rldeck.schemas.answers.experiments import RunScore
from rldeck.schemas.vocabulary import CheckpointKind
from rldeck.store import checkpoints, jobs, needed_files
from rldeck.store.checkpoints import KeptModel
from rldeck.store.tables import Job, Run
from rldeck_engine import Evaluation, Trainer
from rldeck_engine.envs.spaces import State
from rldeck_engine.formats.state_file import write_state
from rldeck_worker.evaluations import RECORDING, result_of
from rldeck_worker.follow_ups import after_training
from rldeck_worker.running_job import JobStopped, RunningJob, say
from rldeck_worker.training.held_media import OWN
from rldeck_worker.training.recorder import PATIENCE_SECONDS, Addition, Recorder

Stored = TypeVar("Stored")

# Stored from the training's own thread: another would wait for the interpreter with the database locked.
_FLUSH_SECONDS = 0.3
_RECOVERY_SHARE_OF_TIME = 0.04
_SECONDS_PER_BYTE = 4e-9  # a slow disk


class RunSupervisor:
    def __init__(self, job: RunningJob, recorder: Recorder, trainer: Trainer, earlier: Run) -> None:
        self._job = job
        self._recorder = recorder
        self._trainer = trainer
        self._earlier_notes = earlier.notes
        recorder.stopwatch.start()
        self._seconds_at_start = recorder.stopwatch.seconds
        self._numbers = count()
        self._unconfirmed: list[str] = []  # states whose commit may or may not have gone through
        self._final_keys: list[str] = []  # the model before its evaluation, and after it
        self._began = time.monotonic()
        self._progress_at_start = trainer.progress
        self._next_flush = self._began + _FLUSH_SECONDS / 3
        self._recovery_seconds = 0.0
        self._next_recovery = self._began + job.settings.checkpoint_seconds

    def poll(self, trainer: Trainer) -> bool:
        now = time.monotonic()
        if now >= self._next_recovery and not self._job.stop_requested:
            self._save_recovery_if_affordable(now)
        elif now >= self._next_flush:
            self._recorder.flush(self.report, wait=False)
            self._next_flush = time.monotonic() + _FLUSH_SECONDS
        return not self._job.stop_requested

    def _save_recovery_if_affordable(self, now: float) -> None:
        """Its cost is foreseen from its size, since a replay buffer may have grown a lot since the last."""
        state = self._trainer.state_dict()
        foreseen = _bytes_in(state) * _SECONDS_PER_BYTE
        if self._recovery_seconds + foreseen <= _RECOVERY_SHARE_OF_TIME * (now - self._began):
            self.save_recovery(state, wait=False)
            say(
                f"The recovery checkpoint at step {self._trainer.step:,} took {time.monotonic() - now:.3f} s."
            )
            self._recovery_seconds += time.monotonic() - now
        self._next_recovery = now + self._job.settings.checkpoint_seconds

    def keep(self, trainer: Trainer, kind: CheckpointKind, score: float | None) -> None:
        path = self._job.scratch / f"{kind}-{trainer.step}-{next(self._numbers)}.zip"
        bundle = self._store(path, partial(trainer.save_model, score=score), self._job.artifacts.put)
        self._recorder.add_model(KeptModel(kind, trainer.step, bundle, score))
        if kind == "final":
            self._final_keys.append(bundle.key)
            if score is None:  # an evaluation follows, which this process may not survive
                self._recorder.flush(self.report, wait=False)

    def report(self, _: Session, run: Run) -> None:
        trainer = self._trainer
        run.step, run.progress = trainer.step, min(trainer.progress, 1.0)
        run.compute, run.compute_reason = trainer.compute, trainer.compute_reason
        run.notes = list(dict.fromkeys([*self._earlier_notes, *trainer.notes]))
        seconds = self._recorder.stopwatch.seconds - self._seconds_at_start
        if (done := run.progress - self._progress_at_start) > 0:
            run.seconds_left = seconds * (1 - run.progress) / done

    def save_recovery(self, state: State, *, wait: bool) -> None:
        key = self._store_file("state", partial(write_state, kind="training state", state=state))
        logged = {"counts": self._recorder.counts, "media": self._recorder.media.counts[OWN]}
        self._commit_recovery({"key": key} | logged, wait)

    def finish(self, score: Evaluation | None, with_replay_buffer: bool) -> None:
        """The last state is kept too: training on from this run takes its optimiser from there."""
        recovery = {"key": self._store_file("state", partial(self._trainer.save_state, replay_buffer=False))}
        if with_replay_buffer:
            recovery["replay_buffer"] = self._store_file("replay-buffer", self._trainer.save_replay_buffer)
        closing = None
        if score is not None and (tape := self._trainer.closing_tape):
            self._store(self._job.scratch / RECORDING, tape.recording().save, self._job.artifacts.move_in)
            closing = result_of(score) | {"recording": self._job.key(RECORDING)}

        def end(session: Session, run: Run) -> None:
            if closing:
                add_closing(session, run, self._final_keys[-1], closing)
            if score is not None:
                run.score = RunScore.of(score, episodes=len(score.returns)).model_dump()
            jobs.finish(session, session.get_one(Job, self._job.id))
            after_training(session, run.id)

        self._commit_recovery(recovery, wait=True, also=end)
        self._job.ended = True

    def _store_file(self, name: str, save: Callable[[Path], None]) -> str:
        path = self._job.scratch / f"{name}-{self._trainer.step}-{next(self._numbers)}.safetensors"
        self._store(path, save, self._job.artifacts.move_in)
        return self._job.key(path.name)

    def _store(self, path: Path, save: Callable[[Path], None], put: Callable[[Path, str], Stored]) -> Stored:
        """Waits for a disk that is full, or a store that is down."""
        deadline, said = time.monotonic() + PATIENCE_SECONDS, False
        while True:
            try:
                save(path)
                return put(path, self._job.key(path.name))
            except (OSError, SafetensorError) as error:
                if self._job.stop_requested:
                    raise JobStopped from None  # it will go on from the checkpoint before
                if time.monotonic() > deadline:
                    raise
                if not said:
                    say(f"Waiting to store a checkpoint: {error}")
                said = True
                self._job.pulse()
                self._recorder.stopwatch.wait(2)

    def _commit_recovery(self, recovery: dict[str, Any], wait: bool, also: Addition | None = None) -> None:
        """The state and the points up to it are committed together, so a resume finds them in step."""
        outdated: list[str] = []

        def commit(session: Session, run: Run) -> None:
            self.report(session, run)
            if run.step > (run.checkpoint_step or 0):  # a long evaluation saves the same step again
                session.get_one(Job, self._job.id).crashes = 0
            given_up = [
                *checkpoints.drop_replaced(session, run.id),
                *self._unconfirmed,
                *self._final_keys[:-1],
            ]
            if run.recovery and run.recovery["key"] != recovery["key"]:
                given_up.append(run.recovery["key"])
            run.recovery, run.checkpoint_step = recovery | {"seconds": run.training_seconds}, run.step
            outdated[:] = needed_files.release(session, run.id, given_up)
            if also:
                also(session, run)

        if not self._recorder.flush(commit, wait=wait):
            self._unconfirmed.append(recovery["key"])
            return
        for key in outdated:
            self._job.artifacts.delete(key)
        self._unconfirmed.clear()


def _bytes_in(state: object) -> int:
    if isinstance(state, dict):
        return sum(map(_bytes_in, state.values()))
    if isinstance(state, list | tuple):
        return sum(map(_bytes_in, state))
    return getattr(state, "nbytes", 0)
