"""Whether a worker has what a job needs."""

from collections.abc import Sequence

from rldeck.spec import Catalogue, SpecError, load_spec, merge_catalogues, resolve
from rldeck.spec.checks import hyperparams_errors
from rldeck.store.tables import Experiment, Lane


def obstacle(experiment: Experiment, lane: Lane, catalogue: Catalogue) -> str | None:
    """Why a worker with this catalogue cannot take the experiment's jobs, by the checks of submission."""
    if experiment.spec is None:
        return None
    if experiment.env_id not in catalogue.environments:
        return f"No worker has the environment {experiment.env_id}."
    try:
        if lane == "training":
            resolve(experiment.spec, catalogue)
        # Playing a model takes its wrappers and network, but no device, buffer or callback.
        elif errors := list(hyperparams_errors(load_spec(experiment.spec).hyperparams, catalogue)):
            raise SpecError(errors)
    except SpecError as error:
        return f"No worker fits its {error.errors[0]}"
    return None


def waiting_reason(experiment: Experiment | None, lane: Lane, catalogues: Sequence[Catalogue]) -> str | None:
    """None if one of the ready workers, whose catalogues these are, can take the job once it has a slot."""
    if not catalogues:
        return "No worker is ready to take a job."
    if experiment is None or any(obstacle(experiment, lane, each) is None for each in catalogues):
        return None
    together = obstacle(experiment, lane, merge_catalogues(catalogues))
    return together or "No single worker has its environment, plugins, device and memory together."
