"""A progress bar in the terminal, for training from a script."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from rldeck_engine.training.callbacks.view import TrainerView


@contextmanager
def show_progress(trainer: TrainerView) -> Iterator[Callable[[], None]]:
    """Gives the function that brings the bar up to date."""
    columns = (
        TextColumn(f"{trainer.spec.algo.upper()} on {trainer.spec.env_id}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.description}"),
    )
    with Progress(*columns) as progress:
        task = progress.add_task("", total=1.0, completed=0)

        def refresh() -> None:
            mean = "" if trainer.mean_return is None else f", mean return {trainer.mean_return:.1f}"
            progress.update(task, completed=trainer.progress, description=f"{trainer.step:,} steps{mean}")

        yield refresh
        refresh()
