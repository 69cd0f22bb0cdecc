"""Brings a trainer to where its run begins: its recovery checkpoint, its pinned model, or nothing."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rldeck.errors import UserError
from rldeck.spec import load_spec
from rldeck.store.tables import Run
from rldeck.store.tables.experiments import StartingModel
from rldeck_engine import Trainer
from rldeck_engine.formats.bundle import write_bundle
from rldeck_engine.training.state_model import read_model_in_state
from rldeck_worker.running_job import RunningJob


@contextmanager
def started_trainer(
    job: RunningJob, run: Run, start: StartingModel | None, make_trainer: Callable[[], Trainer]
) -> Iterator[Trainer]:
    with ExitStack() as training:
        if run.recovery:
            trainer = training.enter_context(make_trainer())
            with job.artifacts.fetch(run.recovery["key"]) as path:
                trainer.load_state(path)
        elif start:
            with _files_of(job, start) as (model, state, replay_buffer):
                trainer = training.enter_context(make_trainer())
                trainer.start_from(model, state, replay_buffer)
        elif (run.experiment.spec or {}).get("trained_agent"):
            raise UserError("The agent to train on from is gone: its run or its checkpoint was deleted.")
        else:
            trainer = training.enter_context(make_trainer())
        yield trainer


@contextmanager
def _files_of(job: RunningJob, start: StartingModel) -> Iterator[tuple[Path, Path | None, Path | None]]:
    """The model, and where there are any, the training state and the replay buffer."""
    with ExitStack() as files:
        paths = {key: files.enter_context(job.artifacts.fetch(key)) for key in start.keys}
        model, state, replay_buffer = (
            paths[key] if key else None for key in (start.model_key, start.state_key, start.replay_buffer_key)
        )
        if model is None:
            assert state is not None
            model = job.scratch / "starting-model.zip"
            write_bundle(model, read_model_in_state(state, load_spec(start.spec or {})))
        yield model, state, replay_buffer
