"""A study's moves, on both databases, with the runs' results written by hand."""

import math
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from rldeck.errors import ConflictError
from rldeck.features.experiments import submissions
from rldeck.features.studies import service as studies
from rldeck.features.studies import trials
from rldeck.features.studies.scheduler import advance_unattended
from rldeck.schemas.requests.studies import Extension
from rldeck.spec import Catalogue, resolve
from rldeck.store import bulk, jobs
from rldeck.store.artifacts import Artifacts
from rldeck.store.tables import Checkpoint, Experiment, Job, Trial
from rldeck_worker.training.trial import ReportToStudy


def test_processes_that_advance_at_once_start_each_trial_once(bench):
    study = bench(n_trials=9, n_jobs=5)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: study.look(), range(4)))
    seen = study.look()
    assert (seen.status, [trial.number for trial in seen.trials]) == ("running", [0, 1, 2, 3, 4])
    assert len({trial.params["learning_rate"] for trial in seen.trials}) == 5


def test_with_no_worker_a_study_queues_a_trial_and_says_why_it_waits(bench):
    study = bench({"seeds": 2})
    advance_unattended(study.store)
    with study.store.write() as session:
        queued = jobs.lock(session, Job.status == "queued")
        assert len(queued) == 2
        jobs.set_waiting(session, queued, "No worker is ready to take a job.")
    assert study.look().waiting == "No worker is ready to take a job."
    with study.store.write() as session:
        jobs.claim(session, "a worker", 60)
    assert study.look().waiting is None


@pytest.mark.parametrize("no_score", [None, math.nan])
def test_a_lucky_seed_does_not_win_nor_a_finalist_that_diverges(bench, no_score):
    study = bench(n_trials=4, n_jobs=4, n_finalists=3, n_confirmation_seeds=2)
    for trial, value in zip(study.look().trials, (500, 400, 300, 200), strict=True):
        study.end(trial, value)
    seen = study.look()
    assert (seen.phase, seen.leader.number, seen.best) == ("confirmation", 0, None)
    scores = {0: (90, 110), 1: (500, no_score), 2: (280, 300), None: (310, 330)}
    assert {each.number for each in seen.confirmations} == scores.keys()
    for each in seen.confirmations:
        study.end(each, *scores[each.number])
    best = study.look().best
    assert (best.number, best.value, best.untuned_value, best.beats_untuned) == (2, 290, 320, False)

    study.steer(studies.extend, Extension(n_trials=1))
    study.end(study.look().trials[4], 450)
    (new,) = (each for each in study.look().confirmations if each.status == "queued")
    study.end(new, 400, 420)
    assert (study.look().best.number, study.look().best.beats_untuned) == (4, True)


def test_max_total_trials_replaces_failures_and_a_failed_seed_cancels_the_others(bench):
    study = bench({"seeds": 2}, n_trials=50, max_total_trials=2, n_jobs=1)
    study.end(failed := study.look().trials[0], None)
    study.end(study.look().trials[1], 10, 20)
    study.end(study.look().trials[2], 5, 5)
    seen = study.look()
    assert [(each.state, each.value) for each in seen.trials] == [
        ("failed", None),
        ("complete", 15),
        ("complete", 5),
    ]
    assert (seen.status, seen.best.number) == ("finished", 1)
    with study.store.read() as session:
        runs = session.get_one(Experiment, failed.experiment_id).runs
        assert sorted(run.status for run in runs) == ["cancelled", "failed"]


def test_trials_that_train_on_see_what_the_model_saw_and_keep_its_network(bench, database):
    prepared = {"normalize": True, "frame_stack": 2}
    with database.write() as session:
        source = resolve({"algo": "ppo", "env_id": "CartPole-v1", "hyperparams": prepared})
        (run,) = submissions.create(session, source, Catalogue()).runs
        session.add(Checkpoint(run_id=run.id, kind="final", step=1, key="model.zip", size=1, sha256=""))
    seen = bench({"trained_agent": {"run": run.id}}, space=None).look()
    with database.read() as session:
        hyperparams = session.get_one(Experiment, seen.trials[0].experiment_id).spec["hyperparams"]
    assert (bool(hyperparams["normalize"]), hyperparams["frame_stack"]) == (True, 2)
    assert "gamma" in seen.space
    assert "policy_kwargs.net_arch" not in seen.space


@pytest.mark.parametrize(("longest", "warned"), [(512, False), (1024, True)])
def test_a_rollout_longer_than_the_budget_is_warned_of(bench, longest, warned):
    study = bench({"n_timesteps": 1024, "hyperparams": {"n_envs": 2}}, space={"n_steps": [64, longest]})
    assert any("n_steps above 512" in warning for warning in study.look().warnings) == warned


def test_a_study_whose_trials_all_fail_gives_up_with_the_cause(bench):
    study = bench(n_trials=500, n_jobs=1)
    while (seen := study.look()).status == "running":
        study.end(seen.trials[-1], None)
    assert (seen.status, len(seen.trials)) == ("failed", 10)
    assert seen.error.endswith("It diverged.")


def test_pause_resume_cancel_extend_and_delete(bench, tmp_path):
    study = bench(n_trials=5, n_jobs=2)
    study.end(study.look().trials[0], 1)
    study.steer(studies.pause)
    assert [trial.state for trial in study.look().trials] == ["complete", "paused"]
    study.steer(studies.resume)
    assert [trial.state for trial in study.look().trials] == ["complete", "queued", "queued"]
    study.steer(studies.cancel)
    assert study.look().counts == {"complete": 1, "cancelled": 2}
    assert "The search is random" in study.look().warnings[0]
    study.steer(studies.extend, Extension(n_trials=1))
    assert (study.look().status, study.look().n_trials) == ("running", 4)
    studies.remove(study.store, Artifacts(str(tmp_path / "artifacts")), study.id)
    with study.store.read() as session:
        assert session.query(Experiment).count() == session.query(Job).count() == 0


def cancelled_grid(bench):
    """Of its three points one is complete, one was under way, and one had not begun."""
    space = {"gamma": [0.9, 0.95, 0.99]}
    study = bench(sampler="grid", space=space, n_jobs=1, n_finalists=1, n_confirmation_seeds=1)
    study.end(study.look().trials[0], 10)
    study.look()
    study.steer(studies.cancel)
    assert study.look().counts == {"complete": 1, "cancelled": 1}
    return study


def confirm(study):
    for each in study.look().confirmations:
        study.end(each, 1)
    return study.look()


def test_a_retry_undoes_a_cancel_in_the_search_and_in_the_confirmation(bench):
    study = cancelled_grid(bench)
    study.steer(studies.retry)
    assert [trial.state for trial in study.look().trials] == ["complete", "queued"]
    study.end(study.look().trials[1], 30)
    study.end(study.look().trials[2], 20)
    assert study.look().phase == "confirmation"
    study.steer(studies.cancel)
    study.steer(studies.retry)
    seen = confirm(study)
    assert (seen.status, seen.best.number, seen.counts) == ("finished", 1, {"complete": 3})
    assert not any("The grid has" in warning for warning in seen.warnings)


def test_a_trial_that_is_retried_in_a_paused_study_waits_with_it(bench):
    study = bench(n_trials=2, n_jobs=2)
    first = study.look().trials[0]
    with study.store.write() as session:
        bulk.stop_jobs(session, "cancelled", Job.experiment_id == first.experiment_id)
    assert [trial.state for trial in study.look().trials] == ["cancelled", "queued"]
    study.steer(studies.pause)
    study.steer(studies.retry)
    assert [trial.state for trial in study.look().trials] == ["paused", "paused"]
    study.steer(studies.resume)
    assert [trial.state for trial in study.look().trials] == ["queued", "queued"]


def test_an_evaluation_that_a_trial_makes_as_it_is_cancelled_is_there_after_a_retry(bench):
    study = cancelled_grid(bench)
    with study.store.write() as session:
        (run,) = session.get_one(Trial, (study.id, 1)).experiment.runs
        recorder = SimpleNamespace(flush=lambda record, wait: record(session, run))
        assert not ReportToStudy(None, recorder, trials.get_study(session, study.id)).report(run.seed, 1, 7.0)
    study.steer(studies.retry)
    assert study.look().trials[1].curve == [7]


def test_a_cancelled_grid_names_its_winner_and_says_what_it_left_out(bench):
    study = cancelled_grid(bench)
    study.steer(studies.conclude)
    seen = confirm(study)
    assert (seen.status, seen.best.number, len(seen.trials)) == ("finished", 0, 2)
    assert "The grid has 3 points, and only 1 of them are tried." in seen.warnings


def test_no_winner_is_named_before_a_trial_is_complete(bench):
    study = bench(n_jobs=1)
    study.look()
    with pytest.raises(ConflictError, match="No trial is complete"):
        study.steer(studies.conclude)
    assert study.look().counts == {"queued": 1}
