"""A study with no worker, whose runs a test ends itself."""

from rldeck.features.studies import plan, reports, trials
from rldeck.features.studies.results import study_view
from rldeck.features.studies.scheduler import advance
from rldeck.spec import Catalogue
from rldeck.store import jobs
from rldeck.store.tables import Job, Run
from tests.support.studies import study_request


class Bench:
    def __init__(self, store, spec=None, **fields):
        self.store = store
        with store.write() as session:
            session.add(study := plan.check(session, study_request(spec, **fields), Catalogue()))
        self.id = study.id

    def look(self):
        advance(self.store, self.id)
        with self.store.read() as session:
            return study_view(session, trials.get_study(session, self.id))

    def steer(self, act, *arguments):
        with self.store.write() as session:
            act(session, trials.get_study(session, self.id, lock=True), *arguments)

    def end(self, what, *scores):
        """Ends the first seeds of a trial or a confirmation. None stands for a divergence."""
        with self.store.write() as session:
            held = jobs.lock(session, Job.experiment_id == what.experiment_id)
            for job, score in zip(held, scores, strict=False):
                run = session.get_one(Run, job.run_id)
                if score is None:
                    jobs.fail(session, job, "It diverged.")
                    continue
                if trial := reports.lock_trial(session, what.experiment_id):
                    reports.record(trial, run.seed, 2, score)
                else:
                    run.score = {"mean": score, "std": 0, "episodes": 1}
                jobs.finish(session, job)
