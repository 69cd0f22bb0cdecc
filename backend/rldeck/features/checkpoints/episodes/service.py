"""An episode as an answer or a file, once a worker has made it."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeVar

from anyio.to_thread import run_sync
from sqlalchemy.orm import Session

from rldeck.features.checkpoints.awaiting import result_of
from rldeck.features.checkpoints.episodes import orders, table
from rldeck.features.checkpoints.episodes.orders import Traced, TraceOrder, Wanted
from rldeck.schemas.answers.episodes import EpisodeView
from rldeck.schemas.vocabulary import EpisodeRank
from rldeck.store import runs
from rldeck.store.artifacts import Artifacts, StoredFile
from rldeck.store.database import Database
from rldeck.text import file_name

Answer = TypeVar("Answer")


class Inspection:
    """One request about an episode. With `run_id` or `checkpoint`, that checkpoint plays it instead."""

    def __init__(
        self,
        database: Database,
        artifacts: Artifacts,
        evaluation_id: str,
        which: int | EpisodeRank,
        run_id: str | None,
        checkpoint: str | None,
        wait_seconds: float,
    ) -> None:
        self._database, self._artifacts = database, artifacts
        self._evaluation_id, self._which = evaluation_id, which
        self._run_id, self._checkpoint = run_id, checkpoint
        self._deadline = time.monotonic() + wait_seconds

    async def as_json(self, packed: bool) -> str:
        """Made here, in a thread, since it may hold millions of numbers."""
        _, traced = await self._trace()

        def read() -> str:
            with self._artifacts.open(traced.file.key) as file:
                return EpisodeView.model_validate(table.read(file, packed)).model_dump_json()

        return await run_sync(read)

    async def picture(self, part: str | None, step: int) -> bytes:
        _, traced = await self._trace()

        def read() -> bytes:
            with self._artifacts.open(traced.file.key) as file:
                return table.read_picture(file, part, step)

        return await run_sync(read)

    async def file(self, format_: Literal["parquet", "gif", "mp4"]) -> tuple[str, StoredFile]:
        """The file and its name."""
        trace, traced = await self._trace()
        stored = traced.file
        if format_ != "parquet":
            stored = StoredFile(**await self._made(orders.video(trace, traced, format_), "The video"))
        return await self._read(partial(_file_name, trace=trace, suffix=f".{format_}")), stored

    async def _trace(self) -> tuple[Wanted, Traced]:
        trace = await self._read(lambda session: orders.own_trace(session, self._evaluation_id, self._which))
        traced = Traced.model_validate(await self._made(trace, "The episode"))
        if self._run_id is None and self._checkpoint is None:
            return trace, traced
        other = await self._read(
            lambda session: orders.trace_by_another(session, trace, traced, self._run_id, self._checkpoint)
        )
        return other, Traced.model_validate(await self._made(other, "The other checkpoint's episode"))

    async def _made(self, wanted: Wanted, subject: str) -> Any:
        job = await self._read(lambda session: orders.find(session, wanted))
        if job and job.result:
            return job.result
        job_id = (
            job.id if job and job.status in ("queued", "running") else await run_sync(self._order, wanted)
        )
        failed, late = f"{subject} cannot be shown.", f"{subject} is not ready yet."
        return await result_of(self._database, job_id, self._deadline, failed=failed, late=late)

    def _order(self, wanted: Wanted) -> str:
        with self._database.write() as session:
            job, outdated = orders.place(session, wanted)
        for folder in outdated:
            self._artifacts.delete(folder)
        return job.id

    async def _read(self, look: Callable[[Session], Answer]) -> Answer:
        def read() -> Answer:
            with self._database.read() as session:
                return look(session)

        return await run_sync(read)


def _file_name(session: Session, trace: Wanted, suffix: str) -> str:
    run, order = runs.get_run(session, trace.run_id), trace.order
    assert isinstance(order, TraceOrder)
    parts = run.experiment.name, f"seed{run.seed}", order.checkpoint_step, f"episode{order.index}"
    return file_name(*parts, suffix=suffix)
