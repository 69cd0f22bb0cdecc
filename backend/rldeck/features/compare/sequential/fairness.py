"""Which experiments a sequential test can compare, and by what score."""

from collections.abc import Sequence

from rldeck.features.compare.groups import environments_of
from rldeck.features.compare.measures import planned_measure
from rldeck.features.compare.metrics import reduced_unalike
from rldeck.store.tables import Experiment
from rldeck.text import listed


def fair_tag(experiments: Sequence[Experiment], tag: str | None) -> str | None:
    """By default closing evaluations, unless an experiment has none."""
    measures = (planned_measure(experiment, tag) for experiment in experiments)
    return next((measure.tag for measure in measures if not measure.closing), None)


def unfairness(experiments: Sequence[Experiment], tag: str | None, metric: str | None) -> str | None:
    """Why their scores cannot be set against each other, if they cannot."""
    if metric:
        cause = reduced_unalike(experiments, metric)
        return cause and f"{cause}."
    measures = [planned_measure(experiment, tag) for experiment in experiments]
    environments = list(dict.fromkeys(environments_of(experiments, measures)))
    if len(environments) > 1:
        return f"The environments differ ({listed(environments)}), so the scores cannot be compared."
    if len({measure.kind for measure in measures}) > 1:
        return "The experiments are not scored alike."
    return None
