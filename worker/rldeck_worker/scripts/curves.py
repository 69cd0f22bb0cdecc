"""Holds a script's curves, from its episodes, its writers and its log files, until they are stored."""

import time
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from statistics import fmean

import numpy as np
from sqlalchemy.orm import Session

from rldeck.errors import UserError
from rldeck.logs.limits import Limits
from rldeck.logs.series import EARLIEST_DATE
from rldeck.points import POINT, Points, join_points
from rldeck.spec import Spec
from rldeck.store import series
from rldeck.store.tables import Run
from rldeck_engine.envs.base import Episode
from rldeck_engine.training.callbacks.info_curves import InfoCurves

_OF_EPISODES = ("rollout/ep_rew_mean", "rollout/ep_len_mean", "rollout/success_rate", "time/fps")


class Curves:
    """A tag has one source: the environments, else the writers, else the files. Others get a prefix."""

    def __init__(self, spec: Spec, note: Callable[[str], None]) -> None:
        self.last_steps: dict[str, int] = {}
        """By tag."""
        self.env_steps: int | None = None
        """None until the script makes an environment."""
        self.rereads_files = False
        self._began = time.time()
        self._every, self._logged_step, self._last_time = spec.log_interval, 0, self._began
        window = spec.hyperparams.stats_window_size
        self._episodes: deque[Episode] = deque(maxlen=window)
        self._info = InfoCurves(spec.info_metrics, window, note)
        self._of_episodes = set(_OF_EPISODES)
        self._of_files: dict[str, tuple[int, int]] = {}
        """How many points the files have given, and their checksum."""
        self._stored: dict[str, int] = {}
        self._singles: defaultdict[str, list[tuple[int, float, float]]] = defaultdict(list)
        self._blocks: defaultdict[str, list[Points]] = defaultdict(list)

    @property
    def has_news(self) -> bool:
        return bool(self._singles or self._blocks)

    def add_point(self, tag: str, step: int, value: float, wall_time: float) -> None:
        self._add(f"script/{tag}" if self._is_of_episodes(tag) else tag, step, value, wall_time)

    def add_steps(self, steps: int, wall_time: float, episode: Episode | None = None) -> None:
        """The episode ended with the last of them."""
        if self.env_steps is None:
            self._began, self.rereads_files = wall_time, True
        self.env_steps, self._last_time = (self.env_steps or 0) + steps, wall_time
        self._log_due(self.env_steps - 1)
        if episode:
            self._episodes.append(episode)
            self._info.add(episode.metrics)

    def end_episodes(self) -> None:
        if self.env_steps:
            self._log_episodes(self.env_steps)
            self._info.note_unseen()

    def _log_due(self, last: int) -> None:
        for step in range(self._logged_step + self._every, last + 1, self._every):
            self._log_episodes(step)

    def _log_episodes(self, step: int) -> None:
        self._logged_step, seconds = step, self._last_time - self._began
        windows: tuple[list[float], ...] = (
            [each.reward for each in self._episodes],
            [each.length for each in self._episodes],
            [each.success for each in self._episodes if each.success is not None],
            [(self.env_steps or 0) / seconds] if seconds > 0 else [],
        )
        values = {tag: fmean(window) for tag, window in zip(_OF_EPISODES, windows, strict=True) if window}
        values |= {f"info/{key}": value for key, value in self._info.means().items()}
        self._of_episodes.update(values)
        for tag, value in values.items():
            self._add(tag, step, value, self._last_time)

    def _is_of_episodes(self, tag: str) -> bool:
        return self.env_steps is not None and tag in self._of_episodes

    def _add(self, tag: str, step: int, value: float, wall_time: float) -> None:
        if tag in self._of_files:
            self._drop(tag)
            self.rereads_files = True
        self._singles[tag].append((step, value, wall_time))
        self._reached(tag, step)

    def take_files(self, found: Iterable[tuple[str, Points]]) -> None:
        """All that they hold now. Mostly they have grown, but a script may also write one anew."""
        self.rereads_files, gone = False, set(self._of_files)
        for name, points in found:
            taken = self._is_of_episodes(name) or (name in self.last_steps and name not in self._of_files)
            tag = f"files/{name}" if taken else name
            if not len(points) or (tag in self.last_steps and tag not in self._of_files):
                continue
            gone.discard(tag)
            count, checksum = self._of_files.get(tag, (0, 0))
            if checksum != _checksum(points[:count]):
                self._drop(tag)
                count = 0
            if count < len(points):
                self._blocks[tag].append(self._dated(points[count:]))
                self._of_files[tag] = len(points), _checksum(points)
                self._reached(tag, int(points["step"][-1]))
        for tag in gone:
            self._drop(tag)

    def _dated(self, points: Points) -> Points:
        """A table may count seconds from its start, or have no times."""
        dated, times = points.copy(), points["wall_time"]
        since_start = np.where(times < EARLIEST_DATE, times + self._began, times)
        dated["wall_time"] = np.where(np.isfinite(times), since_start, time.time())
        return dated

    def _reached(self, tag: str, step: int) -> None:
        self.last_steps[tag] = step
        if len(self.last_steps) > Limits.tags_per_run:
            raise UserError(f"The script has logged more than {Limits.tags_per_run:,} tags, the limit.")

    def _drop(self, tag: str) -> None:
        del self._of_files[tag], self.last_steps[tag]
        self._stored[tag], self._blocks[tag] = 0, []

    def _held(self) -> dict[str, Points]:
        held = {tag: join_points(blocks) for tag, blocks in self._blocks.items()}
        return held | {tag: np.array(points, POINT) for tag, points in self._singles.items()}

    def store(self, session: Session, run: Run) -> None:
        """It can be repeated, as after a commit whose answer was lost, until `mark_stored`."""
        held = self._held()
        series.truncate(session, run, {tag: self._stored.get(tag, 0) for tag in held})
        series.append(session, run, held)

    def mark_stored(self) -> None:
        for tag, points in self._held().items():
            self._stored[tag] = self._stored.get(tag, 0) + len(points)
        self._singles.clear()
        self._blocks.clear()


def _checksum(points: Points) -> int:
    return zlib.crc32(points["value"].tobytes(), zlib.crc32(points["step"].tobytes()))
