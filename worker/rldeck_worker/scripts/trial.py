"""A script's run as a study's trial. In place of evaluations, the study hears how a tag stands."""

from collections.abc import Mapping

import numpy as np

from rldeck.errors import UserError
from rldeck.features.studies.trials import evaluation_interval
from rldeck.spec.errors import suggest
from rldeck.store import series
from rldeck.store.tables import Run, Study
from rldeck_worker.running_job import RunningJob
from rldeck_worker.training.recorder import Recorder
from rldeck_worker.training.trial import ReportToStudy


class Stages:
    def __init__(self, job: RunningJob, recorder: Recorder, study: Study) -> None:
        self._job, self._study = job, study
        self._reporter = ReportToStudy(job, recorder, study)
        self._reported = 0

    def is_pruned(self, return_tag: str, last_steps: Mapping[str, int], *, ended: bool) -> bool:
        """Reports each stage that the stored points have reached. The last comes when the script ends."""
        study = self._study
        tag = f"info/{study.metric}" if study.metric else return_tag
        if ended and tag not in last_steps:
            advice = suggest(tag, last_steps) or " Name one that it logs in the study's tag."
            raise UserError(f"The study judges by the tag {tag!r}, which the script did not log.{advice}")
        interval = evaluation_interval(study)
        reached = min(last_steps.get(tag, 0) // interval, study.n_evaluations - 1)
        for stage in range(self._reported + 1, (study.n_evaluations if ended else reached) + 1):
            self._reported = stage
            seed, value = self._standing(tag, stage * interval if stage <= reached else None)
            if self._reporter.report(seed, stage, value):
                return True
        return False

    def _standing(self, tag: str, step: int | None) -> tuple[int, float]:
        """The run's seed, and the score that it would have had if it had ended at this step."""
        with self._job.database.read() as session:
            run = session.get_one(Run, self._job.run_id)
            steps = series.read(session, run.id, tag)["step"]
            count = len(steps) if step is None else int(np.argmax(steps >= step)) + 1
            value = series.last_tenth_mean(session, run.id, tag, count)
        if value is None:
            raise UserError(f"At step {steps[count - 1]:,}, the last values of {tag!r} are not finite.")
        return run.seed, value
