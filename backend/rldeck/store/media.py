"""Adding, reading and dropping a run's media.

Their content lies in packs in the run's folder, so it is counted, backed up and deleted with the run. A pack
is stored before the commit that names it, and deleted after the commit that drops it.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, delete, func, insert, select, update
from sqlalchemy.orm import Session

from rldeck.media import items as limits
from rldeck.media.items import Item, Kind
from rldeck.store import events
from rldeck.store.artifacts import Artifacts, run_folder
from rldeck.store.database import insert_if_absent
from rldeck.store.tables import MediaItem, MediaPack, Run, new_id

_POSITIONS_PER_QUERY = 500

File = tuple[Sequence[str], int | None]
"""An event file's paths, and the step from which it says that all earlier items are void."""


@dataclass
class Pack:
    """In the artifact store, and not yet in the database."""

    id: str
    run_id: str
    origin: str
    stop: int
    size: int
    rows: list[dict[str, Any]]

    @property
    def key(self) -> str:
        return key_of(self.run_id, self.id)


class Room:
    """What a run may still take. Once an item has not fitted, no later one does."""

    def __init__(self, count: int = 0, size: int = 0) -> None:
        self.is_full = False
        self._count, self._size = count, size

    def takes(self, item: Item | None) -> bool:
        if item and not self.is_full:
            self._count, self._size = self._count + 1, self._size + len(item.content)
            self.is_full = self._count > limits.MAX_RUN_ITEMS or self._size > limits.MAX_RUN_BYTES
        return not self.is_full


def room_in(run: Run) -> Room:
    return Room(run.media_count, run.media_bytes)


def folder_of(run_id: str) -> str:
    return f"{run_folder(run_id)}/media"


def key_of(run_id: str, pack_id: str) -> str:
    return f"{folder_of(run_id)}/{pack_id}"


def pack(artifacts: Artifacts, run_id: str, origin: str, first: int, items: Sequence[Item | None]) -> Pack:
    """Stores their content. `first` is the first one's position, and a None only takes up its own."""
    made = Pack(new_id(), run_id, origin, first + len(items), 0, [])
    for position, item in enumerate(items, first):
        if item:
            facts = {"tag": item.tag, "kind": item.kind, "step": item.step, "wall_time": item.wall_time}
            place = {"pack_id": made.id, "run_id": run_id, "position": position, "start": made.size}
            made.rows.append(facts | place | {"size": len(item.content)})
            made.size += len(item.content)
    artifacts.write(made.key, (item.content for item in items if item))
    return made


def add(session: Session, run: Run, new: Pack) -> None:
    """It can be repeated, as after a commit whose answer was lost."""
    place = {"id": new.id, "run_id": run.id, "origin": new.origin}
    if insert_if_absent(session, MediaPack, **place, stop=new.stop, size=new.size):
        if new.rows:
            session.connection().execute(insert(MediaItem), new.rows)
        _set_totals(session, run, Run.media_count + len(new.rows), Run.media_bytes + new.size)


def counts(session: Session, run_id: str, origins: Collection[str]) -> dict[str, int]:
    """How many positions of each of these origins are stored."""
    query = select(MediaPack.origin, func.max(MediaPack.stop)).filter_by(run_id=run_id)
    return dict(session.execute(query.where(MediaPack.origin.in_(origins)).group_by(MediaPack.origin)).all())


def holds(session: Session, run_id: str, item: Item) -> bool:
    """Whether the run has an item of this tag, step, time and size."""
    query = select(MediaItem.position).filter_by(run_id=run_id, tag=item.tag, step=item.step)
    alike = query.filter_by(wall_time=item.wall_time, size=len(item.content))
    return session.scalar(alike.limit(1)) is not None


def keys(session: Session, run_id: str) -> set[str]:
    return {key_of(run_id, each) for each in session.scalars(select(MediaPack.id).filter_by(run_id=run_id))}


def drop(session: Session, run: Run, *which: ColumnElement[bool]) -> list[str]:
    """Those of its packs. Returns the keys to delete after the commit."""
    gone = session.scalars(delete(MediaPack).filter_by(run_id=run.id).where(*which).returning(MediaPack.id))
    outdated = [key_of(run.id, each) for each in gone]
    if outdated:
        _recount(session, run)
    return outdated


def drop_items(session: Session, run: Run, origin: str, positions: Sequence[int]) -> None:
    """Their content stays in its pack."""
    for first in range(0, len(positions), _POSITIONS_PER_QUERY):
        some = MediaItem.position.in_(positions[first : first + _POSITIONS_PER_QUERY])
        session.execute(delete(MediaItem).where(_from(run.id, [origin]), some))
    if positions:
        _recount(session, run)


def move(session: Session, artifacts: Artifacts, source: Run, target: Run, origins: Collection[str]) -> None:
    """The source's folder keeps its copies, for `clear_moved` to delete after the commit."""
    query = select(MediaPack).filter_by(run_id=source.id).where(MediaPack.origin.in_(origins))
    for each in session.scalars(query).all():
        artifacts.copy(key_of(source.id, each.id), key_of(target.id, each.id))
        session.execute(update(MediaItem).filter_by(pack_id=each.id).values(run_id=target.id))
        each.run_id = target.id
    for run in (source, target):
        _recount(session, run)


def clear_moved(session: Session, artifacts: Artifacts, source_id: str, target_id: str) -> None:
    for pack_id in session.scalars(select(MediaPack.id).filter_by(run_id=target_id)).all():
        artifacts.delete(key_of(source_id, pack_id))


def first_steps(session: Session, run_id: str) -> defaultdict[str, dict[tuple[str, Kind], int]]:
    """For each origin, the lowest step of each of its tags and kinds."""
    groups = (MediaPack.origin, MediaItem.tag, MediaItem.kind)
    query = select(*groups, func.min(MediaItem.step)).join(MediaPack).where(MediaItem.run_id == run_id)
    found: defaultdict[str, dict[tuple[str, Kind], int]] = defaultdict(dict)
    for origin, tag, kind, step in session.execute(query.group_by(*groups)):
        found[origin][tag, kind] = step
    return found


def mark_replaced(session: Session, run: Run, trainings: Sequence[Sequence[File]]) -> int:
    """Each file of a training takes the place of what it overlaps, tag by tag, as it does with points.

    Returns how many more items are replaced than before.
    """
    aside = select(func.count()).select_from(MediaItem).filter_by(run_id=run.id, replaced=True)
    before = session.scalar(aside) or 0
    if before:
        session.execute(update(MediaItem).filter_by(run_id=run.id, replaced=True).values(replaced=False))
    resumed = [files for files in trainings if len(files) > 1]
    firsts = first_steps(session, run.id) if resumed else {}
    for files in resumed:
        cuts: dict[tuple[str, Kind], int] = {}
        restarts: list[int] = []
        for paths, restart_step in reversed(files):
            own = {name: step for path in reversed(paths) for name, step in firsts[path].items()}
            for (tag, kind), step in own.items():
                if later := restarts + ([cuts[tag, kind]] if (tag, kind) in cuts else []):
                    overlap = update(MediaItem).filter_by(run_id=run.id, tag=tag, kind=kind)
                    overlap = overlap.where(_from(run.id, paths), MediaItem.step >= min(later))
                    session.connection().execute(overlap.values(replaced=True))
                cuts[tag, kind] = min(step, cuts.get((tag, kind), step))
            restarts += [] if restart_step is None else [restart_step]
    now = (session.scalar(aside) or 0) if resumed else 0
    if now != before:
        events.announce_run(session, run)
    return now - before


def tags(session: Session, run_id: str) -> list[tuple[str, Kind, int]]:
    """Each with its count."""
    query = select(MediaItem.tag, MediaItem.kind, func.count())
    query = query.filter_by(run_id=run_id, replaced=False).group_by(MediaItem.tag, MediaItem.kind)
    return sorted((tag, kind, count) for tag, kind, count in session.execute(query))


def shown(run_id: str, tag: str, kind: Kind) -> "Select[*tuple[Any, ...]]":
    """A tag's items, in order of their steps."""
    query = select(MediaItem.__table__).filter_by(run_id=run_id, tag=tag, kind=kind, replaced=False)
    return query.order_by(MediaItem.step, MediaItem.wall_time, MediaItem.position, MediaItem.pack_id)


def contents(artifacts: Artifacts, rows: Sequence[MediaItem | Row[Any]]) -> list[bytes]:
    return artifacts.read_parts([(key_of(row.run_id, row.pack_id), row.start, row.size) for row in rows])


def _from(run_id: str, origins: Collection[str]) -> ColumnElement[bool]:
    packs = select(MediaPack.id).filter_by(run_id=run_id).where(MediaPack.origin.in_(origins))
    return MediaItem.pack_id.in_(packs)


def _recount(session: Session, run: Run) -> None:
    session.flush()
    count = select(func.count()).select_from(MediaItem).filter_by(run_id=run.id)
    size = select(func.coalesce(func.sum(MediaPack.size), 0)).filter_by(run_id=run.id)
    _set_totals(session, run, count.scalar_subquery(), size.scalar_subquery())


def _set_totals(session: Session, run: Run, count: ColumnElement[int], size: ColumnElement[int]) -> None:
    session.connection().execute(update(Run).filter_by(id=run.id).values(media_count=count, media_bytes=size))
    session.expire(run, ["media_count", "media_bytes"])
    events.announce_run(session, run)
