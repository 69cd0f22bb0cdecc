"""Starting, finding and steering experiments."""

from collections.abc import Iterator, Mapping
from typing import Any

from rldeck.client.connection import ApiError, Connection, route
from rldeck.errors import NotFoundError, UserError
from rldeck.schemas.answers.code import PinnedCode
from rldeck.schemas.answers.curves import SeriesView
from rldeck.schemas.answers.experiments import ExperimentView, Finding, RunView, Validation
from rldeck.schemas.answers.transfer import ConvertedConfig
from rldeck.schemas.vocabulary import Action

_NAMED_CHOICES = 10


class ExperimentCalls(Connection):
    def submit(self, spec: Mapping[str, Any] | None = None, **fields: Any) -> ExperimentView:
        """Queues a spec, with the fields laid over it, and returns at once."""
        return ExperimentView.read(self.request("POST", "/experiments", json={**(spec or {}), **fields}))

    def train(self, spec: Mapping[str, Any] | None = None, **fields: Any) -> ExperimentView:
        """As `submit`, and waits for the end. See `status` for how it ended."""
        return self.join(self.submit(spec, **fields).id)

    def join(self, experiment: str) -> ExperimentView:
        """Waits until it has finished, failed or been cancelled."""
        return ExperimentView.read(self.wait(route("experiments", self.experiment(experiment).id)))

    def validate(self, spec: Mapping[str, Any] | None = None, **fields: Any) -> Validation:
        """The spec as it would be stored. Nothing is created."""
        body = {**(spec or {}), **fields}
        return Validation.read(self.request("POST", "/experiments/validate", json=body))

    def from_zoo(
        self, yaml: str, algo: str | None = None, env_id: str | None = None, args: str | None = None
    ) -> ConvertedConfig:
        """Reads the text of an RL Zoo hyperparameter file, or of a run's `config.yml` and `args.yml`."""
        body = {"yaml": yaml, "algo": algo, "env_id": env_id, "args": args}
        return ConvertedConfig.read(self.request("POST", "/specs/from-zoo", json=body))

    def add_seeds(self, experiment: str, count: int) -> ExperimentView:
        path = route("experiments", self.experiment(experiment).id, "seeds")
        return ExperimentView.read(self.request("POST", path, json={"count": count}))

    def code(self, experiment: str, against: str | None = None) -> PinnedCode:
        """The source files that it is pinned to; with `against`, also the difference from that one's."""
        path = route("experiments", self.experiment(experiment).id, "code")
        params = {} if against is None else {"against": self.experiment(against).id}
        return PinnedCode.read(self.request("GET", path, params=params))

    def run_again(self, experiment: str, name: str | None = None) -> ExperimentView:
        """Queues its spec and seeds as a new experiment, on the code as last saved, and returns at once."""
        path = route("experiments", self.experiment(experiment).id, "run-again")
        return ExperimentView.read(self.request("POST", path, json={"name": name}))

    def steer(self, experiment: str, action: Action) -> ExperimentView:
        """Asks for it, and returns at once: a run stops only when it has saved its state."""
        path = route("experiments", self.experiment(experiment).id, action)
        return ExperimentView.read(self.request("POST", path))

    def experiments(self, **filters: Any) -> Iterator[ExperimentView]:
        """All that match the filters of `GET /experiments`, such as `project`. Newest first."""
        return map(ExperimentView.read, self.items("/experiments", **filters))

    def experiment(self, id_or_name: str, **filters: Any) -> ExperimentView:
        """A name is looked for among those that match the filters, such as `project`."""
        return ExperimentView.read(self._by_id_or_name("experiments", "experiment", id_or_name, **filters))

    def findings(self, experiment: str) -> list[Finding]:
        """Signs of a sick training, with advice."""
        path = route("experiments", self.experiment(experiment).id, "diagnostics")
        return list(map(Finding.read, self.items(path)))

    def run(self, run_id: str) -> RunView:
        return RunView.read(self.request("GET", route("runs", run_id)))

    def tags(self, run_id: str) -> dict[str, int]:
        """Each tag with its number of points."""
        return {item["tag"]: item["count"] for item in self.items(route("runs", run_id, "tags"))}

    def series(self, run_id: str, tag: str, max_points: int | None = None) -> SeriesView:
        params = {"tag": tag} | ({"max_points": str(max_points)} if max_points else {})
        return SeriesView.read(self.request("GET", route("runs", run_id, "series"), params=params))

    def _by_id_or_name(self, collection: str, noun: str, id_or_name: str, **filters: Any) -> Any:
        if id_or_name.isalnum():
            try:
                return self.request("GET", route(collection, id_or_name))
            except ApiError as error:
                if error.status != 404:
                    raise
        named = list(self.items(route(collection), name=id_or_name, **filters))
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
