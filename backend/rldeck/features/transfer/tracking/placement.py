"""Which experiment a script's run belongs to: one whose runs have its settings, and other seeds."""

from collections import Counter
from itertools import count

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.logs.configs import MAX_NAME_LENGTH, is_seed, labelled, labels_of, seed_of, settings_key
from rldeck.schemas.requests.transfer import NewRun
from rldeck.store import events, runs
from rldeck.store.tables import Experiment, LoggedExperiment, Run

_UNFINISHED = ("failed", "cancelled")


def place(session: Session, new: NewRun, run: Run, *, is_retry: bool) -> None:
    """Gives the run its experiment and its seed. The caller keeps other runs from starting meanwhile.

    A repeated seed is no further sample, so it goes to a further experiment. But a retry takes the place of
    a run that did not finish, and that one goes there.
    """
    namesakes = _namesakes(session, new)
    settings, seed = settings_key(new.config), _given_seed(new)
    alike = [each for each in namesakes if _has_settings(each, settings)]

    def home(candidates: list[Experiment], giving_way: tuple[str, ...]) -> Experiment:
        for each in candidates:
            if all(other.status in giving_way for other in each.runs if other.seed == seed):
                return each
        namesakes.append(_create(session, new, alike[0] if alike else None))
        _name(session, namesakes, new.experiment)
        return namesakes[-1]

    experiment = home(alike, _UNFINISHED if is_retry else ())
    experiment.labels = list(dict.fromkeys([*experiment.labels, *new.labels]))
    for earlier in [other for other in experiment.runs if other.seed == seed]:
        earlier.experiment = home(alike, ())
        events.announce_run(session, earlier)
        runs.refresh_experiment(session, earlier.experiment.id)
    taken = {other.seed for other in experiment.runs}
    run.seed = next(free for free in count() if free not in taken) if seed is None else seed
    experiment.runs.append(run)


def _namesakes(session: Session, new: NewRun) -> list[Experiment]:
    was_named_here = (LoggedExperiment.given_name == new.experiment) & (
        LoggedExperiment.made_name == Experiment.name
    )
    query = (
        select(Experiment)
        .filter_by(project=new.project, source="logged", deleted_at=None)
        .outerjoin(LoggedExperiment)
        .where(was_named_here | (Experiment.name == new.experiment))
        .order_by(Experiment.created_at)
    )
    return list(session.scalars(query))


def _given_seed(new: NewRun) -> int | None:
    seed = seed_of(new.config or {}) if new.seed is None else new.seed
    return seed if is_seed(seed) else None


def _has_settings(experiment: Experiment, settings: str) -> bool:
    """Runs may have been moved in, so the experiment's own config does not speak for them all."""
    return settings_key(experiment.config) == settings and all(
        settings_key(run.config) == settings for run in experiment.runs
    )


def _create(session: Session, new: NewRun, alike: Experiment | None) -> Experiment:
    experiment = Experiment(
        name=new.experiment, project=new.project, source="logged", labels=list(new.labels), config=new.config
    )
    for field in ("algo", "env_id"):
        if isinstance(value := (new.config or {}).get(field), str):
            setattr(experiment, field, value)
    for field in ("env_id", "reward_threshold", "return_tag") if alike else ():
        setattr(experiment, field, getattr(alike, field))
    session.add(experiment)
    session.flush()
    return experiment


def _name(session: Session, namesakes: list[Experiment], given_name: str) -> None:
    """By the settings that differ, and with a number where none do."""
    configs = [each.config for each in namesakes]
    labels = labels_of(configs)
    if not any(labels) and any(keys := [settings_key(config) for config in configs]):
        labels = ["" if key else "(no settings)" for key in keys]
    uses: Counter[str] = Counter()
    for experiment, label in zip(namesakes, labels, strict=True):
        name = labelled(given_name, label)
        uses[name] += 1
        number = f" ({uses[name]})" if uses[name] > 1 else ""
        name = name[: MAX_NAME_LENGTH - len(number)] + number
        if name != experiment.name:
            experiment.name = name
            session.merge(
                LoggedExperiment(experiment_id=experiment.id, given_name=given_name, made_name=name)
            )
            events.announce_experiment(session, experiment.id)
