"""Scoring experiments by their final models' evaluations under the environment of one of them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlalchemy.orm import Session

from rldeck.errors import InvalidFieldError
from rldeck.features.checkpoints.evaluations import under as evaluations
from rldeck.features.compare.groups import Side
from rldeck.features.compare.wording import quoted
from rldeck.schemas.answers.compare import Caution, Under
from rldeck.spec import load_spec
from rldeck.spec.code import agent_names
from rldeck.store import snapshots
from rldeck.store.tables import ACTIVE, Experiment, Job, Run
from rldeck.text import counted, listed


def find_host(experiments: Sequence[Experiment], under: str) -> Experiment:
    """The one whose environment is to score all, if it can."""
    host = next((each for each in experiments if each.id == under), None)
    if host is None:
        raise InvalidFieldError("under", "Must be the id of one of the experiments that are compared.")
    for each in experiments:
        if each.source != "trained":
            message = f"{quoted(each.name)} was not trained here, so it has no final models to evaluate."
            raise InvalidFieldError("under", message)
        if each.script:
            message = f"{quoted(each.name)} is a script, whose models cannot be evaluated again."
            raise InvalidFieldError("under", message)
        if each.env_id != host.env_id:
            message = f"{quoted(each.name)} plays {each.env_id}, and cannot be evaluated on {host.env_id}."
            raise InvalidFieldError("under", message)
    if host.code is None:
        raise InvalidFieldError(
            "under", f"{quoted(host.name)} is not pinned to any code yet. Choose another."
        )
    return host


def hosts(sides: Sequence[Side]) -> list[str]:
    """The newest experiment of each version, newest first, where all could be evaluated under one."""
    if any(side.experiment.source != "trained" or side.experiment.script for side in sides):
        return []
    if len({side.experiment.env_id for side in sides}) > 1:
        return []
    newest: dict[tuple[str, str | None, str], str] = {}
    for side in sorted(sides, key=lambda side: side.experiment.created_at, reverse=True):
        if (own := side.environment).is_recorded:
            newest.setdefault((own.arguments, own.version, own.data_digest), side.experiment.id)
    return list(newest.values())


def order_missing(
    session: Session, host: Experiment, experiments: Sequence[Experiment], *, retry: bool
) -> list[Job]:
    """The evaluation of each finished run, queued where there is none."""
    in_order = sorted(experiments, key=lambda each: each.id)  # so that two requests take their locks alike
    return [job for each in in_order for job in evaluations.order(session, host, each, retry=retry)]


def progress(sides: Sequence[Side], under: str) -> Under:
    states = Counter(state_of(side.scorer.evaluations.get(run.id)) for side in sides for run in side.counted)
    return Under(
        experiment_id=under, **{key: states[key] for key in ("finished", "waiting", "failed", "missing")}
    )


def shortfall(name: str, runs: Iterable[Run], jobs: Mapping[str, Job]) -> str | None:
    """A clause, unless each run has its score. Those that are evaluated first are no fair sample."""
    lacking = [jobs.get(run.id) for run in runs if state_of(jobs.get(run.id)) != "finished"]
    if failed := next((job for job in lacking if job and state_of(job) == "failed"), None):
        outcome = f"failed: {failed.error.rstrip('.')}" if failed.error else "was cancelled"
        return f"the evaluation of a run of {quoted(name)} {outcome}"
    if lacking:
        verb = "are" if lacking[1:] else "is"
        return f"{counted(len(lacking), 'run')} of {quoted(name)} {verb} still to be evaluated"
    return None


def replaced_model_code(sides: Sequence[Side], host: Experiment) -> Iterator[Caution]:
    """A plugin is loaded whole, so the environment's may bring other code for the model along."""
    for side in sides:
        if own := snapshots.code_of(side.experiment):
            names = agent_names(load_spec(side.experiment.spec or {}))
            played = {plugin.digest for plugin in evaluations.code_under(side.experiment, host).plugins}
            if replaced := [plugin.name for plugin in own.only(names).plugins if plugin.digest not in played]:
                message = (
                    f"The algorithm, network or wrappers of {quoted(side.group.name)} are in "
                    f"{listed(replaced)} too, so its models play with that code as it is in "
                    f"{quoted(host.name)}. If both change, keep the environment in a plugin of its own."
                )
                yield Caution(kind="different_code", message=message)


def state_of(job: Job | None) -> str:
    if job is None:
        return "missing"
    return "waiting" if job.status in ACTIVE else "finished" if job.status == "finished" else "failed"
