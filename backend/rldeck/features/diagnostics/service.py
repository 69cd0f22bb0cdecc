"""An experiment's symptoms, one finding for each kind, in words."""

import numpy as np
from sqlalchemy.orm import Session

from rldeck.features.compare.groups import own_scores
from rldeck.features.diagnostics.outliers import outliers
from rldeck.features.diagnostics.run_log import RunLog
from rldeck.features.diagnostics.symptoms import Symptom, entropy_collapse, kl_explosion, value_divergence
from rldeck.schemas.answers.experiments import AffectedRun, Finding, FindingKind
from rldeck.store import runs
from rldeck.store.tables import Run
from rldeck.text import listed

_TITLES_AND_ADVICE: dict[FindingKind, tuple[str, str]] = {
    "kl_explosion": (
        "The policy changes too fast",
        "Lower learning_rate, n_epochs or clip_range, or set target_kl.",
    ),
    "entropy_collapse": (
        "The policy has stopped exploring",
        "Lower learning_rate, or raise ent_coef.",
    ),
    "value_divergence": (
        "The value estimates diverge",
        "Lower learning_rate or gamma, update any target network more slowly, or normalise the rewards.",
    ),
    "outlier_seed": (
        "A seed is far from the others",
        "Keep it, as it shows how reliable the agent is. Add seeds, and report the interquartile mean too.",
    ),
}


@np.errstate(all="ignore")  # sick runs are where numbers overflow
def diagnose(session: Session, experiment_id: str, run_id: str | None) -> list[Finding]:
    experiment = runs.get_experiment(session, experiment_id)
    logs = [RunLog(session, run) for run in (experiment.runs if run_id else experiment.kept_runs)]
    chosen = [log for log in logs if run_id in (None, log.run.id)]
    finished = [log for log in logs if log.run.status == "finished"]
    scores = own_scores(session, experiment, [log.run for log in finished])
    far_off = outliers(scores, finished, experiment.return_tag or "")
    found: dict[FindingKind, list[Symptom | None]] = {
        "kl_explosion": [kl_explosion(log) for log in chosen],
        "entropy_collapse": [entropy_collapse(log) for log in chosen],
        "value_divergence": [value_divergence(log) for log in chosen],
        "outlier_seed": [far_off.get(log.run.id) for log in chosen],
    }
    return [
        _finding(kind, [(log.run, each) for log, each in zip(chosen, symptoms, strict=True) if each])
        for kind, symptoms in found.items()
        if any(symptoms)
    ]


def _finding(kind: FindingKind, affected: list[tuple[Run, Symptom]]) -> Finding:
    (run, symptom), others = affected[0], [run.seed for run, _ in affected[1:]]
    since = "" if symptom.step is None else f", from step {symptom.step:,}"
    also = f" Also in seed{'s' * (len(others) > 1)} {listed(others, most=6)}." if others else ""
    title, advice = _TITLES_AND_ADVICE[kind]
    return Finding(
        kind=kind,
        title=title,
        message=f"In seed {run.seed}{since}, {symptom.seen}.{also}",
        advice=advice,
        tag=symptom.tag or None,
        runs=[AffectedRun(run_id=run.id, seed=run.seed, step=each.step) for run, each in affected],
    )
