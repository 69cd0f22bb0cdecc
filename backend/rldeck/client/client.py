"""The REST API as typed methods."""

import io
import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from rldeck.client.connection import ApiError, Connection
from rldeck.client.models import ENDED, Experiment, Import, Run, Series
from rldeck.client.uploading import MultipartBody, OnProgress
from rldeck.errors import NotFoundError, UserError
from rldeck.logs.paths import LOOKED_FOR, Format, LogPaths, Selection, StrPath, format_of, select_files
from rldeck.logs.tables.layouts import Layout

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Names = str | Sequence[str]


class Client(Connection):
    """Where an experiment is asked for, its id or its name will do."""

    def experiments(self, **filters: Any) -> Iterator[Experiment]:
        """All that match the filters of `GET /experiments`, such as `project`."""
        while True:
            page = self.request("GET", "/experiments", params=filters)
            yield from map(Experiment.model_validate, page["items"])
            if page["next"] is None:
                return
            filters["cursor"] = page["next"]

    def experiment(self, id_or_name: str) -> Experiment:
        if id_or_name.isalnum():
            try:
                return Experiment.model_validate(self.request("GET", f"/experiments/{id_or_name}"))
            except ApiError as error:
                if error.status != 404:
                    raise
        named = list(self.experiments(name=id_or_name))
        if not named:
            raise NotFoundError(f"No experiment has the id or the name {id_or_name!r}.")
        if len(named) > 1:
            choices = ", ".join(f"{each.id} (project {each.project})" for each in named[:10])
            raise UserError(f"{len(named)} experiments are named {id_or_name!r}. Give an id: {choices}.")
        return named[0]

    def run(self, run_id: str) -> Run:
        return Run.model_validate(self.request("GET", _run_path(run_id)))

    def tags(self, run_id: str) -> dict[str, int]:
        """Each tag with its number of points."""
        return {
            item["tag"]: item["count"] for item in self.request("GET", f"{_run_path(run_id)}/tags")["items"]
        }

    def series(self, run_id: str, tag: str, max_points: int | None = None) -> Series:
        params = {"tag": tag} | ({"max_points": str(max_points)} if max_points else {})
        return Series.model_validate(self.request("GET", f"{_run_path(run_id)}/series", params=params))

    def link(self, experiment_id: str) -> str:
        return f"{self.url}/experiments/{experiment_id}"

    def import_logs(
        self,
        logs: LogPaths | Selection,
        *,
        project: str = "default",
        env_id: str | None = None,
        live: bool = False,
        on_progress: OnProgress = lambda sent, total: None,
    ) -> Import:
        """Uploads the logs and models among these files, and waits for the report. A failure is raised."""
        found = logs if isinstance(logs, Selection) else select_files(logs)
        files = [file for file in found.files if format_of(file.path)]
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
        body = MultipartBody(fields, files, on_progress)
        started = self.request("POST", "/imports", content=body, headers=body.headers)
        report = Import.model_validate(self.wait(f"/imports/{started['id']}"))
        if report.status != "finished":
            raise UserError(report.error or f"The import was {report.status}.")
        return report

    def wait(self, path: str) -> Any:
        """The experiment, run or job at this path, once it has ended in any way."""
        pause = 0.02
        while (thing := self.request("GET", path))["status"] not in ENDED:
            time.sleep(pause := min(pause * 1.2, 1.0))
        return thing

    def move_runs(
        self, run_ids: Sequence[str], *, to: str | None = None, name: str | None = None
    ) -> Experiment:
        """Moves imported or logged runs to the experiment `to`, or to a new one of this `name`."""
        body = {"runs": list(run_ids), "experiment_id": to and self.experiment(to).id, "name": name}
        return Experiment.model_validate(self.request("POST", "/runs/move", json=body))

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


def _run_path(run_id: str) -> str:
    return f"/runs/{quote(run_id, safe='')}"
