"""Which experiments a sequential test can compare, and by what score."""

from collections.abc import Sequence

from rldeck.features.compare.environments import code_difference, environments_of, labels_of
from rldeck.features.compare.measures import planned_measure
from rldeck.features.compare.metrics import reduced_unalike
from rldeck.store.tables import Experiment, SequentialTest
from rldeck.text import listed


def fair_tag(experiments: Sequence[Experiment], tag: str | None) -> str | None:
    """By default closing evaluations, unless an experiment has none."""
    measures = (planned_measure(experiment, tag) for experiment in experiments)
    return next((measure.tag for measure in measures if not measure.closing), None)


def unfairness(experiments: Sequence[Experiment], test: SequentialTest) -> str | None:
    """Why their scores cannot be set against each other, if they cannot."""
    if test.under:
        return None
    if test.metric:
        cause = reduced_unalike(experiments, test.metric)
        return cause and f"{cause}."
    measures = [planned_measure(experiment, test.tag) for experiment in experiments]
    environments = environments_of(experiments, measures, ignore_code=test.ignore_code)
    if len(labels := list(dict.fromkeys(labels_of(environments)))) > 1:
        if difference := code_difference(environments):
            return (
                f"The scores cannot be compared, since {difference}. Name one of the experiments in `under` "
                "to evaluate all under its environment, or judge by a metric."
            )
        return f"The environments differ ({listed(labels)}), so the scores cannot be compared."
    if len({measure.kind for measure in measures}) > 1:
        return "The experiments are not scored alike."
    return None


def code_caution(experiments: Sequence[Experiment], test: SequentialTest) -> list[str]:
    measures = [planned_measure(each, test.tag, test.metric) for each in experiments]
    difference = code_difference(environments_of(experiments, measures))
    return [f"Between these experiments, {difference}."] if difference else []
