"""Batches that arrive together share a transaction, so many scripts cost little more SQL than one."""

import asyncio
from collections import deque

from anyio.to_thread import run_sync

from rldeck.features.transfer.tracking.batches import Batch, store_alone, store_together
from rldeck.schemas.answers.transfer import Stored
from rldeck.store.database import Database

_MAX_GROUP = 100
# A script or two never wait. Once this many send at once, the next group is given time to gather.
_CROWD = 3
_GATHER_SECONDS = 0.025


class Intake:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[tuple[Batch, asyncio.Future[bool]]] = deque()
        self._writer: asyncio.Task[None] | None = None

    async def store(self, batch: Batch) -> Stored:
        """Returns once the batch is committed."""
        taken = asyncio.get_running_loop().create_future()
        self._waiting.append((batch, taken))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_while_any_wait())
        if await asyncio.shield(taken):
            return batch.answer
        return await run_sync(store_alone, self._database, batch)

    async def _write_while_any_wait(self) -> None:
        while self._waiting:
            group = [self._waiting.popleft() for _ in range(min(len(self._waiting), _MAX_GROUP))]
            try:
                stored = await run_sync(store_together, self._database, [batch for batch, _ in group])
            except Exception as error:
                # Not tried again here: a commit that was cut off may have happened.
                for _, taken in group:
                    taken.set_exception(error)
            else:
                for batch, taken in group:
                    taken.set_result(batch in stored)
            if _CROWD <= len(group) < _MAX_GROUP:
                await asyncio.sleep(_GATHER_SECONDS)
