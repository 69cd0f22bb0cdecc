"""Which experiments a sequential test can compare, and by what score."""

from collections.abc import Mapping, Sequence

from rldeck.features.compare.environments import code_difference, environments_of, labels_of
from rldeck.features.compare.measures import Measure, planned_measure
from rldeck.features.compare.metrics import reduced_unalike
from rldeck.store.tables import Experiment, SequentialTest
from rldeck.text import listed


def fair_tag(experiments: Sequence[Experiment], tag: str | None) -> str | None:
    """By default closing evaluations, unless an experiment has none. For scripts, the first look tells."""
    if any(experiment.script for experiment in experiments):
        return tag
    measures = (planned_measure(experiment, tag) for experiment in experiments)
    return next((measure.tag for measure in measures if not measure.closing), None)


def chooses_tags(experiments: Sequence[Experiment], test: SequentialTest) -> bool:
    """Whether it waits to see what its scripts log and return."""
    is_open = not (test.tag or test.metric or test.under or (test.batches and test.batches[0]["scores"]))
    return is_open and any(experiment.script for experiment in experiments)


def measures_in(
    test: SequentialTest, experiments: Sequence[Experiment], tags: Mapping[str, str] | None = None
) -> list[Measure]:
    """`tags` are those of the first batch, if it is yet to be stored with them."""
    if tags is None:
        tags = test.batches[0].get("tags", {}) if test.batches else {}
    return [
        planned_measure(each, tags.get(each.id, test.tag), test.metric, test.under) for each in experiments
    ]


def unfairness(
    experiments: Sequence[Experiment], test: SequentialTest, tags: Mapping[str, str] | None = None
) -> str | None:
    """Why their scores cannot be set against each other, if they cannot."""
    if test.under:
        return None
    if test.metric:
        cause = reduced_unalike(experiments, test.metric)
        return cause and f"{cause}."
    measures = measures_in(test, experiments, tags)
    environments = environments_of(experiments, measures, ignore_code=test.ignore_code)
    if len(labels := list(dict.fromkeys(labels_of(environments)))) > 1:
        if difference := code_difference(environments):
            return (
                f"The scores cannot be compared, since {difference}. Name one of the experiments in `under` "
                "to evaluate all under its environment, or judge by a metric."
            )
        return f"The environments differ ({listed(labels)}), so the scores cannot be compared."
    if len({measure.kind for measure in measures}) > 1 and not (
        tags is None and chooses_tags(experiments, test)
    ):
        return "The experiments are not scored alike."
    return None


def code_caution(experiments: Sequence[Experiment], test: SequentialTest) -> list[str]:
    measures = [planned_measure(each, test.tag, test.metric) for each in experiments]
    difference = code_difference(environments_of(experiments, measures))
    return [f"Between these experiments, {difference}."] if difference else []
