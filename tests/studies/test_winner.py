"""What a study says of its winner and its trials stays what it was decided on."""

from datetime import timedelta

import pytest
from sqlalchemy import select, text

from rldeck.features.experiments import submissions
from rldeck.features.studies import service as studies
from rldeck.schemas.requests.studies import Extension
from rldeck.store import jobs
from rldeck.store.database import Database
from rldeck.store.migrate import migrate
from rldeck.store.tables import Experiment, Job, Run, Trial, utc_now
from tests.releases.frozen import HERE, unpack


def confirmed(bench, scores):
    """A finished study. `scores` are each finalist's on the new seeds, and under None the untuned spec's."""
    finalists = len(scores) - 1
    study = bench(
        n_trials=finalists, n_jobs=finalists, n_finalists=finalists, n_confirmation_seeds=len(scores[0])
    )
    for trial in study.look().trials:
        study.end(trial, 1)
    for each in study.look().confirmations:
        study.end(each, *scores[each.number])
    return study


def finish_queued(session, experiment_id, score):
    for job in jobs.lock(session, Job.experiment_id == experiment_id, Job.status == "queued"):
        session.get_one(Run, job.run_id).score = {"mean": score, "std": 0, "episodes": 1}
        jobs.finish(session, job)


def ranking(seen):
    return [(each.number, each.scores) for each in seen.confirmations]


def test_seeds_that_are_added_later_do_not_enter_the_winners_score(bench):
    study = confirmed(bench, {0: [500], 1: [300], None: [100]})
    before = study.look()
    with study.store.write() as session:
        submissions.add_seeds(session, session.get_one(Experiment, before.best.experiment_id), 3)
        finish_queued(session, before.best.experiment_id, 100)
    after = study.look()
    assert (after.best.value, ranking(after)) == (500, ranking(before))
    assert (after.best.seeds, after.confirmations[0].added_seeds) == (1, 3)

    study.steer(studies.extend, Extension(n_trials=1))
    study.end(study.look().trials[2], 0)
    assert study.look().best == before.best


def test_a_retry_or_a_deletion_does_not_change_the_standings(bench):
    study = confirmed(bench, {0: [200, 220], 1: [500, None], None: [100, 120]})
    before = study.look()
    with study.store.write() as session:
        failed = before.confirmations[-1].experiment_id
        for job in jobs.lock(session, Job.experiment_id == failed):
            jobs.retry(session, job)
        finish_queued(session, failed, 500)
        session.delete(session.get_one(Experiment, before.best.experiment_id))
    after = study.look()
    assert (after.best, ranking(after)) == (before.best, ranking(before))


@pytest.mark.parametrize(("seeds", "shown"), [(2, False), (4, True)])
def test_the_winner_is_shown_better_only_where_a_comparison_would_say_so(bench, seeds, shown):
    best = confirmed(bench, {0: [500] * seeds, None: [100] * seeds}).look().best
    assert (best.beats_untuned, best.shown_better) == (True, shown)


def test_a_trials_time_leaves_out_a_pause(bench):
    study = bench({"seeds": 2}, n_trials=1)
    (trial,) = study.look().trials
    with study.store.write() as session:
        for run in session.get_one(Experiment, trial.experiment_id).runs:
            run.started_at, run.training_seconds = utc_now() - timedelta(hours=1), 4.0
    study.end(trial, 1, 1)
    assert study.look().trials[0].seconds == 8


def test_a_pause_is_taken_out_of_the_times_that_were_stored(tmp_path):
    unpack(HERE / "0.1.0" / "data.tar.xz", tmp_path)
    old = Database(f"sqlite:///{tmp_path}/rldeck.db")
    with old.write() as session:
        session.execute(text("UPDATE trials SET seconds = 3600"))
        of_first = "experiment_id = (SELECT experiment_id FROM trials WHERE number = 0)"
        session.execute(text(f"UPDATE runs SET attempt = 2, training_seconds = 4 WHERE {of_first}"))
    migrate(old)
    with old.read() as session:
        assert session.scalars(select(Trial.seconds).order_by(Trial.number)).all() == [4, 3600]
    old.close()
