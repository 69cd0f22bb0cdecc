"""Chooses what each experiment is scored by, so that as many as possible are scored alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import mode
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.logs.return_tags import KNOWN_RETURN_TAGS
from rldeck.store.tables import Experiment, Run, Series

_EVALUATION = re.compile(r"(?<![a-z])(eval|test).*(return|reward|rew)s?(_mean|_stat/mean)?$", re.IGNORECASE)
_EPISODE = re.compile(r"episod(e|ic)[/_ ](return|reward)s?(_mean)?$", re.IGNORECASE)
_KNOWN_ENDINGS = tuple(f"/{tag}" for tag in KNOWN_RETURN_TAGS)
_SINGLE_EPISODES = re.compile(r"episod(e|ic)[/_ ](return|reward)s?$", re.IGNORECASE)
# Of Stable-Baselines3 and rldeck, OpenAI Baselines and RLlib. By default each is over 100 episodes.
_RUNNING_MEAN = re.compile(r"ep(isode)?_?(rew|reward|return)_?mean$|mean 100 episode", re.IGNORECASE)
_USUAL_WINDOW = 100


class Measure(NamedTuple):
    tag: str | None
    """Its last tenth is the score, unless the closing evaluation is."""
    closing: bool = False
    metric: str | None = None
    """The key of `info` that is taken from the closing evaluation, in place of its return."""
    under: str | None = None
    """An experiment. An evaluation in its environment then stands in for the closing one."""
    window: int | None = None
    """The tag's single episodes are first made a running mean over this many."""

    @property
    def of_single_episodes(self) -> bool:
        return bool(_SINGLE_EPISODES.search(self.tag or "")) and not self.is_running_mean

    @property
    def is_running_mean(self) -> bool:
        return not self.evaluates and bool(_RUNNING_MEAN.search(self.tag or ""))

    @property
    def evaluates(self) -> bool:
        tag = self.tag or ""
        return self.closing or tag.startswith("eval/info/") or bool(_EVALUATION.search(tag))

    @property
    def on_the_way(self) -> "Measure":
        """What the periodic evaluations say of the same thing as the closing one."""
        return Measure(f"eval/info/{self.metric}" if self.metric else "eval/mean_reward")

    @property
    def kind(self) -> tuple[str, str | None]:
        """Equal for measures of the same thing. A tag whose name does not say what it holds is its own."""
        if self.closing:
            return "closing evaluation", self.metric
        if _EVALUATION.search(self.tag or ""):
            return "evaluation return", None
        if f"/{self.tag}".endswith(_KNOWN_ENDINGS) or _EPISODE.search(self.tag or ""):
            return "training return", None
        return "tag", self.tag


def planned_measure(
    experiment: Experiment, tag: str | None, metric: str | None = None, under: str | None = None
) -> Measure:
    """For an experiment that is trained here, whose runs may be yet to come."""
    if metric:
        return Measure(f"info/{metric}", closing=True, metric=metric, under=under)
    closing = tag is None and bool(under or (experiment.spec or {}).get("n_final_episodes"))
    return Measure(tag or experiment.return_tag, closing, under=under)


def window_of(experiment: Experiment, measure: Measure) -> int:
    """How many episodes each point of the scored curve looks back over, as far as is known."""
    if not measure.is_running_mean:
        return measure.window or 1
    # A script's own logger keeps its own window.
    hyperparams = experiment.spec["hyperparams"] if experiment.spec and not experiment.script else {}
    return int(hyperparams.get("stats_window_size", _USUAL_WINDOW))


def lagging_alike(experiments: Sequence[Experiment], measures: Sequence[Measure]) -> list[Measure]:
    """A running mean lags behind a rising return, so single episodes would beat it with the same agent."""
    windows = [
        window_of(experiment, measure)
        for experiment, measure in zip(experiments, measures, strict=True)
        if measure.is_running_mean
    ]
    return [
        each._replace(window=mode(windows))
        if windows and each.of_single_episodes and not each.evaluates
        else each
        for each in measures
    ]


def choose_measures(
    session: Session, experiments: Sequence[Experiment], counted: Mapping[str, Sequence[Run]]
) -> dict[str, Measure]:
    """By experiment id, in their order. `counted` has the runs of each that are to be scored."""
    logged = _return_tags_logged(session, experiments, counted)
    options = {each.id: list(_options(each, counted[each.id], logged[each.id])) for each in experiments}
    return_tags = list(dict.fromkeys(each.return_tag for each in experiments))
    waiting = {key: own for key, own in options.items() if own}
    chosen: dict[str, Measure] = {}
    while waiting:
        widest = max(_plans(waiting, return_tags), key=len)
        chosen |= widest
        waiting = {key: own for key, own in waiting.items() if key not in widest}
    # One that has no score yet goes along with the others.
    tag = next((measure.tag for measure in chosen.values() if not measure.closing), None)
    return {
        each.id: chosen.get(each.id)
        or (planned_measure(each, tag) if each.source == "trained" else Measure(each.return_tag))
        for each in experiments
    }


def _return_tags_logged(
    session: Session, experiments: Sequence[Experiment], counted: Mapping[str, Sequence[Run]]
) -> dict[str, Counter[str | None]]:
    """For each experiment, how many of its counted runs have each tag that may hold a return."""
    owners = {run.id: key for key, runs in counted.items() for run in runs}
    tags = {*KNOWN_RETURN_TAGS, *(each.return_tag or "" for each in experiments)}
    query = select(Series.run_id, Series.tag).join(Run)
    logged: dict[str, Counter[str | None]] = defaultdict(Counter)
    for run_id, tag in session.execute(query.where(Run.experiment_id.in_(counted), Series.tag.in_(tags))):
        if run_id in owners:
            logged[owners[run_id]][tag] += 1
    return logged


def _options(experiment: Experiment, runs: Sequence[Run], logged: Counter[str | None]) -> Iterator[Measure]:
    """What it could be scored by, in the order of preference."""
    own = experiment.return_tag
    if sum(run.score is not None for run in runs) >= max(logged[own], 1):
        yield Measure(own, closing=True)
    in_order = dict.fromkeys([own, *KNOWN_RETURN_TAGS, *sorted(logged, key=str)])
    yield from (Measure(tag) for tag in in_order if logged[tag])


def _plans(
    options: Mapping[str, Sequence[Measure]], return_tags: Sequence[str | None]
) -> Iterator[dict[str, Measure]]:
    """Ways to score some of the experiments alike, in the order of preference."""
    yield {key: own[0] for key, own in options.items() if own[0].closing}
    firsts = [own[0].tag for own in options.values()]
    for tag in sorted(return_tags, key=firsts.count, reverse=True):
        yield {key: Measure(tag) for key, own in options.items() if Measure(tag) in own}
    by_kind: dict[object, dict[str, Measure]] = defaultdict(dict)
    for key, own in options.items():
        for measure in own:
            by_kind[measure.kind].setdefault(key, measure)
    yield from by_kind.values()
