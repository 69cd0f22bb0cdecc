"""What a trainer reports to: a writer for its curves, and a supervisor for its checkpoints."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, Literal, Protocol

from rldeck.media.items import Item
from rldeck.media.methods import MediaMethods

if TYPE_CHECKING:
    from rldeck_engine.formats.state_file import PathLike

CheckpointKind = Literal["periodic", "best", "best_training", "final"]


class Writer(Protocol):
    """TensorBoard's `SummaryWriter` is one. Only a plugin may ask for more of it, such as `add_image`."""

    def add_scalar(self, tag: str, value: float, step: int, /) -> None: ...


class Supervisor(Protocol):
    """Its methods are given the `Trainer` itself."""

    def poll(self, trainer: Any, /) -> bool:
        """Called several times a second, where `save_state` is exact. False makes `learn` return."""
        ...

    def keep(self, trainer: Any, kind: CheckpointKind, score: float | None, /) -> None:
        """Called when the policy is worth keeping, which `trainer.save_model(path, score)` does.

        The final one comes without a score before its evaluations, and again after them.
        """
        ...


class MemoryWriter(MediaMethods):
    """Keeps everything: `series[tag]` is a list of (step, value), and `media` a list of encoded items."""

    def __init__(self) -> None:
        self.series: dict[str, list[tuple[int, float]]] = defaultdict(list)
        self.media: list[Item] = []

    def add_scalar(self, tag: str, value: float, step: int) -> None:
        self.series[tag].append((step, value))

    def _add_media(self, item: Item) -> None:
        self.media.append(item)


class CheckpointFolder:
    """For scripts: keeps `best.zip`, `final.zip` and `<step>.zip`, and a state to resume from.

    The state is written every `interval` seconds, or less often where that would take over 5% of the time.
    """

    def __init__(self, folder: PathLike, interval: float = 10.0) -> None:
        self.folder = Path(folder)
        self.state_path = self.folder / "state.safetensors"
        self._interval = interval
        self._next_save = monotonic() + interval

    def poll(self, trainer: Any) -> bool:
        started = monotonic()
        if started >= self._next_save:
            trainer.save_state(self.state_path)
            self._next_save = monotonic() + max(self._interval, 20 * (monotonic() - started))
        return True

    def keep(self, trainer: Any, kind: CheckpointKind, score: float | None) -> None:
        trainer.save_model(self.folder / f"{trainer.step if kind == 'periodic' else kind}.zip", score)
        first_of_final = kind == "final" and score is None
        if first_of_final and trainer.spec.save_replay_buffer and trainer.has_replay_buffer:
            trainer.save_replay_buffer(self.folder / "replay_buffer.safetensors")
