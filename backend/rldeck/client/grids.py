"""Grids, and scores against the settings that were varied."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rldeck.client.connection import route
from rldeck.client.experiments import ExperimentCalls
from rldeck.schemas.answers.ablations import Ablation
from rldeck.schemas.answers.grids import GridSummary, GridView, StartedGrid

GridFile = Mapping[str, Any] | str | Path | bytes
"""`{base, grid}`, or the path of a file that holds it, or that file's content."""


class GridCalls(ExperimentCalls):
    def submit_grid(self, grid: GridFile, *, dry_run: bool = False) -> StartedGrid:
        """Queues what is missing of it, and returns at once. Its `plan` says what that is."""
        if isinstance(grid, Mapping):
            body: dict[str, Any] = {"json": dict(grid)}
        else:
            content = grid if isinstance(grid, bytes) else Path(grid).read_bytes()
            body = {"content": content, "headers": {"Content-Type": "application/yaml"}}
        return StartedGrid.read(
            self.request("POST", "/experiments/grid", params={"dry_run": dry_run}, **body)
        )

    def train_grid(self, grid: GridFile) -> GridView:
        """As `submit_grid`, and waits for the end."""
        return GridView.read(self.wait(route("grids", self.submit_grid(grid).plan.grid_id)))

    def grids(self, **filters: Any) -> Iterator[GridSummary]:
        return map(GridSummary.read, self.items("/grids", **filters))

    def grid(self, id_or_name: str, **filters: Any) -> GridView:
        return GridView.read(self._by_id_or_name("grids", "grid", id_or_name, **filters))

    def ablation(self, of: str | Sequence[str], **question: Any) -> Ablation:
        """Of a grid, or of several experiments. The keywords are those of `POST /ablations`, such as `x`."""
        return Ablation.read(self.request("POST", "/ablations", json=self.ablation_body(of, **question)))

    def ablation_body(self, of: str | Sequence[str], **question: Any) -> dict[str, Any]:
        """For the routes under `/ablations`."""
        if isinstance(of, str):
            return {"grid": self.grid(of).id, **question}
        return {"experiments": [self.experiment(each).id for each in of], **question}
