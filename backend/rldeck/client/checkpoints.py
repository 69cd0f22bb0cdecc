"""What can be done with a run's checkpoints, and with a script's files."""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path, PurePath
from typing import Any, Literal, TypeVar

from rldeck.client.connection import ApiError, route
from rldeck.client.experiments import ExperimentCalls
from rldeck.errors import UserError
from rldeck.logs.paths import StrPath
from rldeck.schemas.answers.checkpoints import CheckpointView, EvaluationView, RolloutView
from rldeck.schemas.answers.episodes import EpisodeView
from rldeck.schemas.answers.experiments import FileView
from rldeck.schemas.vocabulary import EpisodeRank, ModelFormat

Made = TypeVar("Made")

_TRIES = 5
"""The server waits a minute for a worker each time."""


class CheckpointCalls(ExperimentCalls):
    """A `checkpoint` is `final`, `best` or a step. By default it is final, else best, else the latest."""

    def checkpoints(self, run_id: str) -> list[CheckpointView]:
        return list(map(CheckpointView.read, self.items(route("runs", run_id, "checkpoints"))))

    def download_model(
        self,
        run_id: str,
        target: StrPath = ".",
        *,
        checkpoint: str | int | None = None,
        format: ModelFormat = "bundle",
    ) -> Path:
        """Into a file or a folder. The digest is checked."""
        params = {"format": format} | ({} if checkpoint is None else {"checkpoint": str(checkpoint)})
        return _once_made(lambda: self.download(route("runs", run_id, "model"), Path(target), params=params))

    def files(self, run_id: str) -> list[FileView]:
        """What a script has written in its run's folder."""
        return list(map(FileView.read, self.items(route("runs", run_id, "files"))))

    def download_files(self, run_id: str, folder: StrPath) -> list[Path]:
        """All of them, each at its own path under the folder. The digests are checked."""
        saved = []
        for file in self.files(run_id):
            path = PurePath(file.path)
            if path.anchor or ".." in path.parts:
                raise UserError(f"The server names a file outside the run's folder: {file.path!r}.")
            saved.append(self.download(route("runs", run_id, "files", file.path), Path(folder, path)))
        return saved

    def evaluate(self, run_id: str, **options: Any) -> EvaluationView:
        """Plays whole episodes, and waits. The options are those of `POST /runs/{id}/evaluations`."""
        return EvaluationView.read(self._job_result(run_id, "evaluations", options))

    def scored_evaluation(self, run_id: str, checkpoint: str | int | None = None) -> EvaluationView:
        """The run's closing evaluation, or the periodic one behind a checkpoint's score."""
        asked = self.request(
            "GET", route("runs", run_id, "score", "evaluation"), params=_player(None, checkpoint)
        )
        return EvaluationView.read(self._result_of("evaluations", asked["id"]))

    def episode(
        self,
        evaluation_id: str,
        index: int | EpisodeRank,
        *,
        run: str | None = None,
        checkpoint: str | int | None = None,
    ) -> EpisodeView:
        """Step by step. With `run` or `checkpoint`, that model plays it from the same start."""
        path, params = route("evaluations", evaluation_id, "episodes", index), _player(run, checkpoint)
        return EpisodeView.read(_once_made(lambda: self.request("GET", path, params=params)))

    def download_episode(
        self,
        evaluation_id: str,
        index: int | EpisodeRank,
        target: StrPath = ".",
        *,
        format: Literal["parquet", "gif", "mp4"] | None = None,
        run: str | None = None,
        checkpoint: str | int | None = None,
    ) -> Path:
        """Into a file or a folder. The format is by default that of the file's suffix, or else Parquet."""
        by_suffix = {".gif": "gif", ".mp4": "mp4"}.get(Path(target).suffix.lower(), "parquet")
        params = _player(run, checkpoint) | {"format": format or by_suffix}
        path = route("evaluations", evaluation_id, "episodes", index, "file")
        return _once_made(lambda: self.download(path, Path(target), params=params))

    def render(self, run_id: str, **options: Any) -> RolloutView:
        """Makes a video, and waits. The options are those of `POST /runs/{id}/rollouts`."""
        return RolloutView.read(self._job_result(run_id, "rollouts", options))

    def rollouts(self, run_id: str) -> list[RolloutView]:
        """The run's videos, newest first."""
        return list(map(RolloutView.read, self.items(route("runs", run_id, "rollouts"))))

    def download_video(self, rollout_id: str, target: StrPath = ".") -> Path:
        return self.download(route("rollouts", rollout_id, "video"), Path(target))

    def _job_result(self, run_id: str, collection: str, options: Mapping[str, Any]) -> Any:
        queued = self.request("POST", route("runs", run_id, collection), json=options)
        return self._result_of(collection, queued["id"])

    def _result_of(self, collection: str, job_id: str) -> Any:
        job = self.wait(route(collection, job_id))
        if job["status"] != "finished":
            raise UserError(job["error"] or f"The job was {job['status']}.")
        return job


def _player(run: str | None, checkpoint: str | int | None) -> dict[str, str]:
    return {
        name: str(value) for name, value in (("run", run), ("checkpoint", checkpoint)) if value is not None
    }


def _once_made(ask: Callable[[], Made]) -> Made:
    for _ in range(_TRIES - 1):
        try:
            return ask()
        except ApiError as error:
            if error.status != HTTPStatus.SERVICE_UNAVAILABLE:
                raise
    return ask()
