"""A training job whose algorithm is a script. Each attempt begins from nothing."""

import multiprocessing
import os
import signal
import sys
from multiprocessing import connection
from pathlib import Path
from typing import Any

from sqlalchemy import delete
from sqlalchemy.orm import Session

from rldeck.errors import UserError
from rldeck.features.checkpoints.evaluations.scores import add_closing
from rldeck.features.checkpoints.videos import service as videos
from rldeck.features.studies.reports import study_of
from rldeck.features.studies.scheduler import advance
from rldeck.spec import load_spec
from rldeck.store import jobs, media, series
from rldeck.store.artifacts import attempts_folder
from rldeck.store.tables import Job, Run, RunFile, new_id
from rldeck.text import as_on_screen, listed, storable
from rldeck_engine.formats.bundle import package_versions
from rldeck_worker.evaluations import RECORDING
from rldeck_worker.job_code import find_pinned
from rldeck_worker.running_job import JobStopped, RunningJob, say
from rldeck_worker.scripts import child
from rldeck_worker.scripts.processes import adopt_orphans, end_descendants
from rldeck_worker.scripts.supervisor import ScriptSupervisor
from rldeck_worker.scripts.trial import Stages
from rldeck_worker.training.held_media import HeldMedia

_POLL_SECONDS = 0.25
_GRACE_SECONDS = 5
_OUTPUT_BYTES, _LINES_IN_ERROR, _CHARACTERS_IN_ERROR = 8000, 5, 1000


def run(job: RunningJob) -> None:
    with job.write() as session:
        row = session.get_one(Run, job.run_id)
        stored, study = row.experiment.spec or {}, study_of(session, row.experiment_id)
        spec = load_spec(stored)
        _start_over(session, row)
        row.versions = package_versions() if spec.script == "function" else None
        video = videos.AUTOMATIC if spec.video and videos.renders(session, row.experiment) else None
        held = HeldMedia(job.artifacts, row)
    job.artifacts.delete(job.folder)
    if job.attempt > 1:
        job.artifacts.delete(media.folder_of(row.id))
    if (pinned := find_pinned(job)) is None:
        raise UserError(f"This worker has no plugin that registers {spec.algo}.")
    launch = child.Launch(stored, pinned, row.id, row.seed, job.scratch, video, keeps_episodes=study is None)
    launch.folder.mkdir()
    supervisor = ScriptSupervisor(job, launch, spec, held, keeps_files=study is None)
    stages = Stages(job, supervisor.recorder, study) if study else None

    say(f"Attempt {job.attempt}: running {spec.algo} from the beginning.")
    output_start = job.log_file.stat().st_size
    job.stops_by_itself = True
    status, is_pruned = _see_through(job, launch, supervisor, stages)
    # A script may answer SIGTERM by ending early and well, which is no finished training.
    was_stopped = job.stop_requested and not is_pruned
    supervisor.gather()
    if was_stopped:
        say("It was stopped.")
        raise JobStopped
    outcome = supervisor.outcome
    if "score" in outcome:  # whatever became of the video
        status = 0
    elif "exit" in outcome:
        [status] = outcome["exit"]

    if is_pruned:
        _finish(job, launch, supervisor, "The study pruned this trial.")
    elif "error" in outcome:
        say(outcome["error"][1] or outcome["error"][0])
        _fail(job, *outcome["error"])
    elif status is None or status < 0:
        _crash(job, f"the script was ended by a signal: {signal.strsignal(-(status or signal.SIGKILL))}")
    elif status:
        _fail(job, *_exited(status, job.log_file, output_start))
    else:
        if stages:
            stages.is_pruned(supervisor.return_tag, supervisor.curves.last_steps, ended=True)
        _finish(job, launch, supervisor, _lack_of_score(supervisor))
    if study:  # before this process frees its slot, so that the next trial is there to take it
        advance(job.database, study.id)


def _start_over(session: Session, row: Run) -> None:
    series.truncate(session, row, dict.fromkeys(series.counts(session, row.id), 0))
    media.drop(session, row)
    session.execute(delete(RunFile).filter_by(run_id=row.id))
    row.step, row.progress, row.notes = 0, 0.0, []
    if row.attempt > 1:
        row.notes = [
            f"It started again from the beginning, in attempt {row.attempt}, since a script cannot resume. "
            "Its earlier points and files were dropped."
        ]


def _see_through(
    job: RunningJob, launch: child.Launch, supervisor: ScriptSupervisor, stages: Stages | None
) -> tuple[int | None, bool]:
    """The child's exit code, if it ended by itself, and whether a study pruned it. No process is left."""
    adopt_orphans()
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    process = context.Process(target=child.main, args=(launch,))
    try:
        process.start()
        while process.exitcode is None and not job.stop_requested:
            is_stored = supervisor.poll()
            last_steps = supervisor.curves.last_steps
            if stages and is_stored and stages.is_pruned(supervisor.return_tag, last_steps, ended=False):
                return None, True
            if connection.wait([process.sentinel], _POLL_SECONDS):
                process.join(_POLL_SECONDS)
        return process.exitcode, False
    finally:
        end_descendants(_GRACE_SECONDS)


def _lack_of_score(supervisor: ScriptSupervisor) -> str | None:
    tags = list(supervisor.curves.last_steps)
    if any(supervisor.outcome.get("score", ())) or supervisor.return_tag in tags:
        return None
    if not tags:
        return "It has no score, since it logged nothing: no event file or CSV in its folder, and no point."
    return f"It has no score, since none of {listed(tags)} is known to be the return. Choose the return tag."


def _finish(job: RunningJob, launch: child.Launch, supervisor: ScriptSupervisor, note: str | None) -> None:
    outcome, video_id, film = supervisor.outcome, new_id(), None
    supervisor.notes += filter(None, [note])
    if "video" in outcome:
        key = f"{attempts_folder(video_id, job.run_id)}/1/{launch.video_file.name}"
        film = videos.result_of(outcome["video"][0], job.artifacts.put(launch.video_file, key))
    if "evaluation" in outcome:
        job.artifacts.move_in(job.scratch / RECORDING, job.key(RECORDING))

    def end(session: Session, run: Run) -> None:
        if "evaluation" in outcome:
            add_closing(session, run, "", outcome["evaluation"][0] | {"recording": job.key(RECORDING)})
        [run.score] = outcome.get("score", [None])
        if film:
            videos.add_made(session, run, video_id, film)
        jobs.finish(session, session.get_one(Job, job.id))

    supervisor.flush(end, wait=True)
    job.ended = True
    say("Finished.")


def _fail(job: RunningJob, message: str, details: str | None) -> None:
    with job.ending() as (session, row):
        jobs.fail(session, row, message, details)


def _crash(job: RunningJob, cause: str) -> None:
    say(f"Attempt {job.attempt} was cut short: {cause}.")
    with job.ending() as (session, row):
        jobs.crash(session, row, cause)


def _exited(status: int, log_file: Path, start: int) -> tuple[str, str | None]:
    with log_file.open("rb") as log:
        log.seek(max(start, log.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
        output = as_on_screen(storable(log.read().decode(errors="replace"))).strip()
    last_lines = "\n".join(output.splitlines()[-_LINES_IN_ERROR:])[-_CHARACTERS_IN_ERROR:]
    ending = f"Its output ends:\n{last_lines}" if output else "It printed nothing."
    return f"The script exited with status {status}. {ending}", output if output != last_lines else None
