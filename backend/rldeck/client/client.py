"""The REST API as typed methods."""

import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rldeck.client.checkpoints import CheckpointCalls
from rldeck.client.connection import route
from rldeck.client.grids import GridCalls
from rldeck.client.multipart import MultipartBody, OnProgress
from rldeck.client.robustness import RobustnessCalls
from rldeck.client.studies import StudyCalls
from rldeck.errors import NotFoundError, UserError
from rldeck.extras import needing_pandas
from rldeck.logs.paths import LOOKED_FOR, Format, LogPaths, Selection, StrPath, is_worth_sending, select_files
from rldeck.logs.tables.layouts import Layout
from rldeck.results import results_of
from rldeck.schemas.answers.compare import Comparison
from rldeck.schemas.answers.experiments import ExperimentView, RunView
from rldeck.schemas.answers.operations import NewToken, TokenView
from rldeck.schemas.answers.transfer import ImportView

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Names = str | Sequence[str]


class Client(CheckpointCalls, GridCalls, RobustnessCalls, StudyCalls):
    """Where an experiment, a grid or a study is asked for, its id or its name will do."""

    def compare(self, experiments: Sequence[str], **question: Any) -> Comparison:
        """Which is better. The keywords are those of `POST /comparisons`, such as `metric` and `level`.

        With `under`, it first has all final models evaluated under that experiment's environment, and waits.
        """
        body = self.comparison_body(experiments, **question)
        comparison = Comparison.read(self.request("POST", "/comparisons", json=body))
        under = comparison.under
        if under is None or not (under.missing or under.waiting or under.failed):
            return comparison
        order = {"experiments": body["experiments"], "under": under.experiment_id}
        for evaluation in self.request("POST", "/comparisons/evaluations", json=order)["items"]:
            self.wait(route("evaluations", evaluation["id"]))
        return Comparison.read(self.request("POST", "/comparisons", json=body))

    def comparison_body(self, experiments: Sequence[str], **question: Any) -> dict[str, Any]:
        """For the routes under `/comparisons`."""
        if question.get("under"):
            question["under"] = self.experiment(question["under"]).id
        return {"experiments": [self.experiment(each).id for each in experiments], **question}

    def tokens(self) -> list[TokenView]:
        return list(map(TokenView.read, self.items("/tokens")))

    def create_token(self, name: str, *, read_only: bool = False) -> NewToken:
        body = {"name": name, "read_only": read_only}
        return NewToken.read(self.request("POST", "/tokens", json=body))

    def revoke_token(self, id_or_name: str) -> TokenView:
        for token in self.tokens():
            if token.id == id_or_name or (token.name == id_or_name and not token.revoked_at):
                self.request("DELETE", route("tokens", token.id))
                return next(each for each in self.tokens() if each.id == token.id)
        raise NotFoundError(f"No token in use has the id or the name {id_or_name!r}.")

    def import_logs(
        self,
        logs: LogPaths | Selection,
        *,
        project: str = "default",
        env_id: str | None = None,
        live: bool = False,
        on_progress: OnProgress = lambda sent, total: None,
    ) -> ImportView:
        """Uploads the logs and models among these files, and waits for the report. A failure is raised."""
        found = logs if isinstance(logs, Selection) else select_files(logs)
        files = list(filter(is_worth_sending, found.files))
        if not files:
            names = ", ".join(file.path for file in found.files[:5]) or "no files"
            raise UserError(f"There are no logs here. Found {names}. Looked for {LOOKED_FOR}.")
        fields = {
            "project": project,
            "env_id": env_id or "",
            "name": found.root_name[:200],
            "mapping": json.dumps(found.mapping),
            "live": json.dumps(live),
        }
        if found.follower:
            fields["follower"] = found.follower
            fields["pieces"] = json.dumps([found.pieces[file.path] for file in files])
        body = MultipartBody(fields, files, found.pieces, on_progress)
        started = self.request("POST", "/imports", content=body, headers=body.headers)
        report = ImportView.read(self.wait(f"/imports/{started['id']}"))
        if report.status != "finished":
            raise UserError(report.error or f"The import was {report.status}.")
        return report

    def move_runs(
        self, run_ids: Sequence[str], *, to: str | None = None, name: str | None = None
    ) -> ExperimentView:
        """Moves imported or logged runs to the experiment `to`, or to a new one of this `name`."""
        body = {"runs": list(run_ids), "experiment_id": to and self.experiment(to).id, "name": name}
        return ExperimentView.read(self.request("POST", "/runs/move", json=body))

    def split_experiment(self, experiment: str) -> list[ExperimentView]:
        """Makes an experiment of each setting among the runs of an imported or logged one."""
        parts = self.request("POST", route("experiments", self.experiment(experiment).id, "split"))
        return list(map(ExperimentView.read, parts["items"]))

    def split_run(self, run_id: str, *, file: str | None = None) -> tuple[RunView, RunView]:
        """Splits an imported run whose later event `file` is of another training: the earlier, the later."""
        halves = self.request("POST", route("runs", run_id, "split"), json={"file": file})
        return RunView.read(halves["earlier"]), RunView.read(halves["later"])

    def export(
        self,
        target: StrPath,
        experiments: Names = (),
        *,
        runs: Names = (),
        tags: Names = (),
        format: Format = "csv",
        layout: Layout = "writer",
    ) -> Path:
        """Writes every point to a file. `tensorboard` is a zip of event files."""
        params = self.export_query(experiments, runs, tags, format, layout)
        return self.download("/export", Path(target), params=params)

    def results(
        self, experiments: Names | None = None, project: str | None = None, *, grid: str | None = None
    ) -> "pd.DataFrame":
        """A row for each run: `experiment, seed, algo, env_id, status, score`, metrics and settings.

        Without `experiments`, it has all on the list, or all of the project or the grid.
        """
        with needing_pandas():
            import pandas as pd
        narrowed = {} if project is None else {"project": project}
        if grid is not None:
            narrowed = {"grid": self.grid(grid, **narrowed).id}
        found: Iterable[ExperimentView]
        if experiments is None:
            found = self.experiments(sort="created_at", limit=1000, **narrowed)
        else:
            names = [experiments] if isinstance(experiments, str) else experiments
            found = (self.experiment(each, **narrowed) for each in names)
        columns, rows = results_of(list({each.id: each for each in found}.values()))
        return pd.DataFrame(rows, columns=columns).astype({"score": float, "training_seconds": float})

    def frame(self, experiments: Names = (), *, runs: Names = (), tags: Names = ()) -> "pd.DataFrame":
        """A row for each point: `name, tag, value, dw_time_elapsed, global_step, n_simu`."""
        from rldeck.logs.frames import to_frame

        return to_frame(self._table(experiments, runs, tags, "writer"))

    def frames_by_tag(
        self, experiments: Names = (), *, runs: Names = (), tags: Names = ()
    ) -> dict[str, "pd.DataFrame"]:
        """A frame of `name, n_simu, x, y` for each tag."""
        from rldeck.logs.frames import frames_by_tag

        return frames_by_tag(self._table(experiments, runs, tags, "xy"))

    def export_query(
        self, experiments: Names, runs: Names, tags: Names, format: Format, layout: Layout
    ) -> dict[str, Any]:
        """The parameters of `GET /export`."""
        ids = [
            self.experiment(each).id
            for each in ([experiments] if isinstance(experiments, str) else experiments)
        ]
        return {"experiment": ids, "run": runs, "tag": tags, "format": format, "layout": layout}

    def _table(self, experiments: Names, runs: Names, tags: Names, layout: Layout) -> "pa.Table":
        import pyarrow.parquet as pq

        params = self.export_query(experiments, runs, tags, "parquet", layout)
        with self.stream("GET", "/export", params=params) as response:
            return pq.read_table(io.BytesIO(response.read()))
