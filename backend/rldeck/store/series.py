"""Appending, reading and cutting series. Points are numpy records, kept in the order they were logged."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from sqlalchemy import bindparam, delete, insert, select, update
from sqlalchemy.orm import Session

from rldeck.points import POINT, Points
from rldeck.schemas.answers.experiments import RunView
from rldeck.store import events
from rldeck.store.tables import Chunk, Run, Series

State = dict[str, Any]
States = dict[str, State]

_MIN_CHUNK_POINTS = 256
_MAX_CHUNK_POINTS = 8192
TAGS_PER_QUERY = 500
# Built once: building these costs as much as running them, on every batch that is logged.
_STATES = select(Series.__table__).where(
    Series.run_id.in_(bindparam("run_ids", expanding=True)), Series.tag.in_(bindparam("tags", expanding=True))
)
_CHUNKS = (
    select(Chunk.points, Chunk.stop)
    .where(
        Chunk.series_id == bindparam("series_id"),
        Chunk.stop > bindparam("after"),
        Chunk.stop < bindparam("before"),
    )
    .order_by(Chunk.stop)
    .execution_options(yield_per=64)
)
_INSERT_CHUNK = insert(Chunk)
_UPDATE = update(Series).where(Series.id == bindparam("series_id"))


def append(session: Session, run: Run, new: Mapping[str, Points]) -> None:
    """Adds points to the end of each tag's series, and announces them."""
    tags = [tag for tag, points in new.items() if len(points)]
    if not tags:
        return
    _lock(session, run)
    known = _states(session, run.id, tags)
    if missing := [tag for tag in tags if tag not in known]:
        empty = {"run_id": run.id, "count": 0, "last_step": 0, "tail": b""}
        session.connection().execute(insert(Series), [{**empty, "tag": tag} for tag in missing])
        known |= _states(session, run.id, missing)
    extend(session, [(run, {tag: new[tag] for tag in tags}, known)])


def extend(session: Session, additions: Iterable[tuple[Run | RunView, Mapping[str, Points], States]]) -> None:
    """`append` for several runs at once, each locked by the caller and given with its series' `states`."""
    updates, chunks = [], []
    for run, new, known in additions:
        ranges = {}
        for tag, points in new.items():
            state = known[tag]
            count = state["count"] + len(points)
            full, tail = _split(state["tail"] + points.tobytes(), count)
            chunks += [{"series_id": state["id"], "stop": stop, "points": data} for stop, data in full]
            updates.append(
                {"series_id": state["id"], "count": count, "tail": tail, **_summary(points, state)}
            )
            ranges[tag] = (state["count"], count)
        if ranges:
            events.announce_points(session, run, ranges)
    if chunks:
        session.connection().execute(_INSERT_CHUNK, chunks)
    if updates:
        session.connection().execute(_UPDATE, updates)


def states(session: Session, tags_by_run: Mapping[str, Iterable[str]]) -> dict[str, States]:
    """Per run, the rows of those of its tags that exist, and perhaps of others."""
    found: dict[str, States] = {run_id: {} for run_id in tags_by_run}
    tags = list({tag for tags in tags_by_run.values() for tag in tags})
    for first in range(0, len(tags), TAGS_PER_QUERY):
        named = {"run_ids": list(found), "tags": tags[first : first + TAGS_PER_QUERY]}
        for row in session.connection().execute(_STATES, named).all():
            found[row.run_id][row.tag] = row._asdict()
    return found


def counts(session: Session, run_id: str) -> dict[str, int]:
    rows = session.execute(
        select(Series.tag, Series.count).where(Series.run_id == run_id).order_by(Series.id)
    )
    return dict(rows.all())


def read(session: Session, run_id: str, tag: str, start: int = 0, stop: int | None = None) -> Points:
    """The points from index `start` up to `stop`; none where the run lacks the tag."""
    return read_from(session, _states(session, run_id, [tag]).get(tag), start, stop)


def read_from(session: Session, state: State | None, start: int, stop: int | None) -> Points:
    """`read`, given the series' row. The newest points are in that, and take no query."""
    return np.frombuffer(b"".join(_pieces(session, state, start, stop)), POINT)


def read_many(session: Session, run_id: str, lengths: Mapping[str, int]) -> dict[str, Points]:
    """So many of each tag's first points, in two queries for up to `TAGS_PER_QUERY` tags."""
    known = _states(session, run_id, list(lengths))
    parts: dict[int, list[bytes]] = {state["id"]: [] for state in known.values()}
    chunked = [each["id"] for each in known.values() if each["count"] * POINT.itemsize > len(each["tail"])]
    if chunked:
        wanted = Chunk.series_id.in_(chunked), Chunk.stop < max(lengths.values()) + _MAX_CHUNK_POINTS
        query = select(Chunk.series_id, Chunk.points).where(*wanted).order_by(Chunk.series_id, Chunk.stop)
        for series_id, data in session.execute(query):
            parts[series_id].append(data)
    whole = {tag: b"".join([*parts[state["id"]], state["tail"]]) for tag, state in known.items()}
    return {tag: np.frombuffer(whole.get(tag, b""), POINT)[:length] for tag, length in lengths.items()}


def read_blocks(session: Session, run_id: str, tag: str) -> Iterator[Points]:
    """The whole series, a few thousand points at a time."""
    for piece in _pieces(session, _states(session, run_id, [tag]).get(tag), 0, None):
        yield np.frombuffer(piece, POINT)


def last_tenth_mean(session: Session, run_id: str, tag: str, count: int) -> float | None:
    """Of the finite values among the last tenth of the series' `count` points."""
    values = read(session, run_id, tag, count * 9 // 10, count)["value"]
    finite = values[np.isfinite(values)]
    # About the first value, so that a flat line scores exactly that, and ties stay ties.
    return float(finite[0] + np.mean(finite - finite[0])) if len(finite) else None


def truncate(session: Session, run: Run, lengths: Mapping[str, int]) -> None:
    """Cuts each named series back to its first points; a length of 0 removes it."""
    _lock(session, run)
    ranges = {}
    for tag, state in _states(session, run.id, list(lengths)).items():
        length = lengths[tag]
        if length >= state["count"]:
            continue
        ranges[tag] = (length, length)
        if length == 0:
            session.execute(delete(Series).where(Series.id == state["id"]))
            continue
        kept = read(session, run.id, tag, 0, length)
        of_series = Chunk.series_id == state["id"]
        session.execute(delete(Chunk).where(of_series, Chunk.stop > length))
        chunked = session.scalar(select(Chunk.stop).where(of_series).order_by(Chunk.stop.desc()).limit(1))
        values = {"count": length, "tail": kept[chunked or 0 :].tobytes(), **_summary(kept, {})}
        session.connection().execute(_UPDATE, {"series_id": state["id"], **values})
    if ranges:
        run.last_tenth = None  # it is known by its count of points, which may come out the same
        events.announce_points(session, run, ranges)


def _lock(session: Session, run: Run) -> None:
    session.flush()
    if session.get_bind().dialect.name != "sqlite":  # whose one writer holds everything
        session.execute(select(Run.id).where(Run.id == run.id).with_for_update(key_share=True))


def _states(session: Session, run_id: str, tags: list[str]) -> States:
    return states(session, {run_id: tags})[run_id]


def _split(unchunked: bytes, count: int) -> tuple[list[tuple[int, bytes]], bytes]:
    """The chunks, each with the index after it, and the tail that a series' last bytes make."""
    size = POINT.itemsize
    chunks, offset = [], 0
    while len(unchunked) - offset >= _MIN_CHUNK_POINTS * size:
        data = unchunked[offset : offset + _MAX_CHUNK_POINTS * size]
        offset += len(data)
        chunks.append((count - (len(unchunked) - offset) // size, data))
    return chunks, unchunked[offset:]


def _summary(points: Points, earlier: Mapping[str, Any]) -> dict[str, Any]:
    finite = points["value"][np.isfinite(points["value"])]
    last, low, high = earlier.get("last"), earlier.get("minimum"), earlier.get("maximum")
    if len(finite):
        last = float(finite[-1])
        low = float(finite.min(initial=last if low is None else low))
        high = float(finite.max(initial=last if high is None else high))
    return {"last_step": int(points["step"][-1]), "last": last, "minimum": low, "maximum": high}


def _pieces(session: Session, state: State | None, start: int, stop: int | None) -> Iterator[memoryview]:
    if state is None:
        return
    end = state["count"] if stop is None else min(stop, state["count"])
    size = POINT.itemsize

    def wanted(data: bytes, data_stop: int) -> memoryview:
        first = data_stop - len(data) // size
        return memoryview(data)[max(start - first, 0) * size : max(end - first, 0) * size]

    if start < state["count"] - len(state["tail"]) // size:
        bounds = {"series_id": state["id"], "after": start, "before": end + _MAX_CHUNK_POINTS}
        for data, data_stop in session.connection().execute(_CHUNKS, bounds):
            yield wanted(data, data_stop)
    if state["tail"]:
        yield wanted(state["tail"], state["count"])
