"""Starting, finding and steering experiments."""

from collections.abc import Iterator, Mapping
from typing import Any

from rldeck.client.connection import ApiError, Connection, route
from rldeck.client.models import Action, Converted, Experiment, Finding, Resolved, Run, Series
from rldeck.errors import NotFoundError, UserError

_NAMED_CHOICES = 10


class ExperimentCalls(Connection):
    def submit(self, spec: Mapping[str, Any] | None = None, **fields: Any) -> Experiment:
        """Queues a spec, with the fields laid over it, and returns at once."""
        return Experiment.model_validate(
            self.request("POST", "/experiments", json={**(spec or {}), **fields})
        )

    def train(self, spec: Mapping[str, Any] | None = None, **fields: Any) -> Experiment:
        """As `submit`, and waits for the end. See `status` for how it ended."""
        return self.join(self.submit(spec, **fields).id)

    def join(self, experiment: str) -> Experiment:
        """Waits until it has finished, failed or been cancelled."""
        return Experiment.model_validate(self.wait(route("experiments", self.experiment(experiment).id)))

    def validate(self, spec: Mapping[str, Any] | None = None, **fields: Any) -> Resolved:
        """The spec as it would be stored. Nothing is created."""
        body = {**(spec or {}), **fields}
        return Resolved.model_validate(self.request("POST", "/experiments/validate", json=body))

    def from_zoo(
        self, yaml: str, algo: str | None = None, env_id: str | None = None, args: str | None = None
    ) -> Converted:
        """Reads the text of an RL Zoo hyperparameter file, or of a run's `config.yml` and `args.yml`."""
        body = {"yaml": yaml, "algo": algo, "env_id": env_id, "args": args}
        return Converted.model_validate(self.request("POST", "/specs/from-zoo", json=body))

    def add_seeds(self, experiment: str, count: int) -> Experiment:
        path = route("experiments", self.experiment(experiment).id, "seeds")
        return Experiment.model_validate(self.request("POST", path, json={"count": count}))

    def steer(self, experiment: str, action: Action) -> Experiment:
        """Asks for it, and returns at once: a run stops only when it has saved its state."""
        path = route("experiments", self.experiment(experiment).id, action)
        return Experiment.model_validate(self.request("POST", path))

    def experiments(self, **filters: Any) -> Iterator[Experiment]:
        """All that match the filters of `GET /experiments`, such as `project`. Newest first."""
        return map(Experiment.model_validate, self.items("/experiments", **filters))

    def experiment(self, id_or_name: str) -> Experiment:
        return Experiment.model_validate(self._by_id_or_name("experiments", "experiment", id_or_name))

    def findings(self, experiment: str) -> list[Finding]:
        """Signs of a sick training, with advice."""
        path = route("experiments", self.experiment(experiment).id, "diagnostics")
        return list(map(Finding.model_validate, self.items(path)))

    def run(self, run_id: str) -> Run:
        return Run.model_validate(self.request("GET", route("runs", run_id)))

    def tags(self, run_id: str) -> dict[str, int]:
        """Each tag with its number of points."""
        return {item["tag"]: item["count"] for item in self.items(route("runs", run_id, "tags"))}

    def series(self, run_id: str, tag: str, max_points: int | None = None) -> Series:
        params = {"tag": tag} | ({"max_points": str(max_points)} if max_points else {})
        return Series.model_validate(self.request("GET", route("runs", run_id, "series"), params=params))

    def link(self, experiment_id: str) -> str:
        return f"{self.url}/experiments/{experiment_id}"

    def _by_id_or_name(self, collection: str, noun: str, id_or_name: str) -> Any:
        if id_or_name.isalnum():
            try:
                return self.request("GET", route(collection, id_or_name))
            except ApiError as error:
                if error.status != 404:
                    raise
        named = list(self.items(route(collection), name=id_or_name))
        if not named:
            raise NotFoundError(f"No {noun} has the id or the name {id_or_name!r}.")
        if len(named) > 1:
            choices = ", ".join(
                f"{each['id']} (project {each['project']})" for each in named[:_NAMED_CHOICES]
            )
            raise UserError(
                f"{len(named)} {collection} are named {id_or_name!r}. Give an id; newest first: {choices}."
            )
        return self.request("GET", route(collection, named[0]["id"]))
