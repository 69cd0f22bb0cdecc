"""Listing a run's media, and reading them."""

import re
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError
from rldeck.features.media.markdown import to_html
from rldeck.media import pictures
from rldeck.media.histograms import Histogram
from rldeck.media.items import Kind
from rldeck.schemas.answers.media import Distribution, MediaSteps, MediaTag, MediaTags, RenderedText
from rldeck.store import media, runs
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.tables import MediaItem
from rldeck.text import file_name

LEVELS = [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1]
_ID = re.compile(r"([0-9a-f]{16})-([0-9]{1,18})")
_TYPES = {"text": ("text/plain; charset=utf-8", "txt"), "histogram": ("application/json", "json")}


class Content(NamedTuple):
    data: bytes
    media_type: str
    name: str


def tags(session: Session, run_id: str) -> MediaTags:
    rows = media.tags(session, runs.get_run(session, run_id).id)
    return MediaTags(items=[MediaTag(tag=tag, kind=kind, count=count) for tag, kind, count in rows])


def steps(session: Session, run_id: str, tag: str, kind: Kind) -> MediaSteps:
    query = media.shown(runs.get_run(session, run_id).id, tag, kind)
    columns = (MediaItem.pack_id, MediaItem.position, MediaItem.step, MediaItem.wall_time)
    rows = session.connection().execute(query.with_only_columns(*columns)).all()
    if not rows:
        raise _no_tag(tag, kind)
    return MediaSteps(
        id=[f"{row.pack_id}-{row.position}" for row in rows],
        step=[row.step for row in rows],
        wall_time=[row.wall_time for row in rows],
    )


def distribution(database: Database, artifacts: Artifacts, run_id: str, tag: str, most: int) -> Distribution:
    with database.read() as session:
        query = media.shown(runs.get_run(session, run_id).id, tag, "histogram")
        count = session.scalar(select(func.count()).select_from(query.order_by(None).subquery())) or 0
        if not count:
            raise _no_tag(tag, "histogram")
        wanted = {round(number * (count - 1) / (most - 1)) for number in range(most)}
        every = session.connection().execute(query.execution_options(yield_per=1000))
        rows = [row for index, row in enumerate(every) if index in wanted]
    by_step = [Histogram.decode(content).quantiles(LEVELS) for content in media.contents(artifacts, rows)]
    quantiles = [list(column) for column in zip(*by_step, strict=True)]
    return Distribution(levels=LEVELS, step=[row.step for row in rows], quantiles=quantiles, count=count)


def content(database: Database, artifacts: Artifacts, run_id: str, item_id: str) -> Content:
    """A picture's type comes from its bytes, which were checked as they came in."""
    item, data = _read(database, artifacts, run_id, item_id)
    media_type, suffix = _TYPES.get(item.kind) or (f"image/{(name := pictures.format_of(data))}", name)
    return Content(data, media_type, file_name(item.tag, item.step, suffix=f".{suffix}"))


def rendered(database: Database, artifacts: Artifacts, run_id: str, item_id: str) -> RenderedText:
    item, data = _read(database, artifacts, run_id, item_id)
    if item.kind != "text":
        raise NotFoundError(f"The item {item_id} is not a text.")
    return RenderedText(text=data.decode(), html=to_html(data.decode()))


def _read(database: Database, artifacts: Artifacts, run_id: str, item_id: str) -> tuple[MediaItem, bytes]:
    with database.read() as session:
        runs.get_run(session, run_id)
        parts = _ID.fullmatch(item_id)
        item = session.get(MediaItem, (parts[1], int(parts[2]))) if parts else None
    if item is None or item.run_id != run_id:
        raise NotFoundError(f"This run has no media item {item_id[:40]!r}.")
    return item, media.contents(artifacts, [item])[0]


def _no_tag(tag: str, kind: Kind) -> NotFoundError:
    return NotFoundError(f"This run has no {kind} under the tag {tag[:200]!r}.")
