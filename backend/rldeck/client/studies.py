"""Hyperparameter searches."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from rldeck.client.connection import route
from rldeck.client.experiments import ExperimentCalls
from rldeck.schemas.answers.studies import StudySummary, StudyView, TrialDetails


class StudyCalls(ExperimentCalls):
    def submit_study(
        self, spec: Mapping[str, Any], n_trials: int, *, only_if_new: bool = False, **options: Any
    ) -> StudyView:
        """Returns at once. The options are those of `POST /studies`, such as `space` and `pruner`."""
        body = {"spec": dict(spec), "n_trials": n_trials, **options}
        return StudyView.read(
            self.request("POST", "/studies", json=body, params={"only_if_new": only_if_new})
        )

    def tune(self, spec: Mapping[str, Any], n_trials: int, **options: Any) -> StudyView:
        """As `submit_study`, and waits for the end."""
        return StudyView.read(self.wait(route("studies", self.submit_study(spec, n_trials, **options).id)))

    def studies(self, **filters: Any) -> Iterator[StudySummary]:
        return map(StudySummary.read, self.items("/studies", **filters))

    def study(self, id_or_name: str) -> StudyView:
        return StudyView.read(self._by_id_or_name("studies", "study", id_or_name))

    def extend_study(
        self, study: str, *, n_trials: int | None = None, max_total_trials: int | None = None
    ) -> StudyView:
        """By `n_trials` more, or up to `max_total_trials`."""
        body = {"max_total_trials": max_total_trials} if max_total_trials else {"n_trials": n_trials}
        path = route("studies", self.study(study).id, "extend")
        return StudyView.read(self.request("POST", path, json=body))

    def trial(self, study: str, number: int | Literal["best"] = "best") -> TrialDetails:
        """Its `submission` trains it again."""
        path = route("studies", self.study(study).id, "trials", number)
        return TrialDetails.read(self.request("GET", path))
