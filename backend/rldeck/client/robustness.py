"""An experiment's scores across values of an argument of its environment."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rldeck.client.connection import logger, route
from rldeck.client.experiments import ExperimentCalls
from rldeck.errors import UserError
from rldeck.logs.paths import StrPath
from rldeck.schemas.answers.robustness import Robustness

_FIGURES = {".pdf": "pdf", ".svg": "svg", ".png": "png"}
_TABLES = {".md": "markdown", ".tex": "latex", ".csv": "csv"}


class RobustnessCalls(ExperimentCalls):
    def robustness(self, experiment: str, argument: str, values: Iterable[Any], **options: Any) -> Robustness:
        """Evaluates every seed at each value, and waits. If an evaluation fails, its cause is raised.

        The options are those of `POST /experiments/{id}/robustness`, such as `episodes` and `checkpoint`.
        """
        path = route("experiments", self.experiment(experiment).id, "robustness")
        # Text would pass for a list of its letters. As it is, the server refuses it.
        body = {
            "argument": argument,
            "values": values if isinstance(values, str) else list(values),
            **options,
        }
        check = Robustness.read(self.wait(path + route(self.request("POST", path, json=body)["id"])))
        if check.status != "finished":
            cause = check.error or f"The check was {check.status}."
            raise UserError(f"{cause}\nWhat did finish is in robustness_checks({experiment!r}).")
        for warning in check.warnings:
            logger.warning("rldeck: %s", warning)
        return check

    def robustness_checks(self, experiment: str) -> list[Robustness]:
        """Newest first, also those that have not finished."""
        path = route("experiments", self.experiment(experiment).id, "robustness")
        return list(map(Robustness.read, self.items(path)))

    def save_robustness(self, check: Robustness, file: StrPath, *, metric: str | None = None) -> Path:
        """As a figure (.pdf, .svg, .png) or a table (.md, .tex, .csv), of the return or of a metric."""
        formats, suffix = _FIGURES | _TABLES, Path(file).suffix.lower()
        if suffix not in formats:
            raise UserError(f"{file} must end in one of {', '.join(formats)}.")
        kind = "figure" if suffix in _FIGURES else "table"
        params = {"format": formats[suffix]} | ({} if metric is None else {"metric": metric})
        path = route("experiments", check.experiment_id, "robustness", check.id, kind)
        return self.download(path, Path(file), params=params)
