"""Storing a batch of the images, videos, histograms and texts that a script sends."""

import base64
import binascii
import time
from collections.abc import Callable
from itertools import takewhile

from sqlalchemy.orm import Session

from rldeck.errors import InvalidFieldError, UserError
from rldeck.features.transfer.tracking import service
from rldeck.media import histograms, pictures
from rldeck.media.items import RUN_IS_FULL, Item, MediaError, encode_text
from rldeck.schemas.answers.media import StoredMedia
from rldeck.schemas.requests.media import NewHistogram, NewItem, NewMedia
from rldeck.store import media
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Write
from rldeck.store.tables import Run, new_id


def record(write: Write, artifacts: Artifacts, run_id: str, batch: NewMedia) -> StoredMedia:
    stored, _ = store(write, artifacts, batch, lambda session: service.hear_from(session, run_id))
    return StoredMedia(items=stored, warning=RUN_IS_FULL if stored < len(batch.items) else None)


def store(
    write: Write, artifacts: Artifacts, batch: NewMedia, lock_run: Callable[[Session], Run]
) -> tuple[int, bool]:
    """How many of its items the run has, and whether they are new. No transaction waits for the store."""
    items = [_checked(index, each) for index, each in enumerate(batch.items)]
    origin = batch.key or new_id()
    with write() as session:
        run = lock_run(session)
        if stored := media.counts(session, run.id, [origin]):
            return stored[origin], False
        fitting = list(takewhile(media.room_in(run).takes, items))
        if len(fitting) < len(items) and RUN_IS_FULL not in run.notes:
            run.notes = [*run.notes, RUN_IS_FULL]
    if not fitting:
        return 0, False
    pack = media.pack(artifacts, run.id, origin, 0, fitting)
    try:
        with write() as session:
            run = lock_run(session)
            if is_new := not media.counts(session, run.id, [origin]):  # a retry may have overtaken this
                media.add(session, run, pack)
    except UserError:  # after any other error the commit may have happened
        artifacts.delete(pack.key)
        raise
    if not is_new:
        artifacts.delete(pack.key)
    return len(fitting), is_new


def _checked(index: int, new: NewItem) -> Item:
    try:
        content = _content(new)
    except MediaError as error:
        message = f"The {new.kind} {new.tag!r} is refused: {error}."
        raise InvalidFieldError(f"items.{index}.content", message) from None
    return Item(new.tag, new.kind, new.step, time.time() if new.wall_time is None else new.wall_time, content)


def _content(new: NewItem) -> bytes:
    given = new.content
    if isinstance(given, NewHistogram) != (new.kind == "histogram"):
        raise MediaError("a histogram's content is {edges, counts}, and any other is a string")
    if isinstance(given, NewHistogram):
        if len(given.edges[1:]) != len(given.counts):
            raise MediaError("it must have one more edge than counts")
        totals = (given.total, given.sum, given.sum_squares)
        return histograms.of_bins(given.edges[:-1], given.edges[1:], given.counts, *totals).encode()
    if new.kind == "text":
        return encode_text(given)
    try:
        content = base64.b64decode(given.encode(), validate=True)
    except binascii.Error:
        raise MediaError("it is not base64") from None
    if pictures.inspect(content).kind != new.kind:
        raise MediaError("a video is a GIF, and an image is a PNG or a JPEG")
    return content
