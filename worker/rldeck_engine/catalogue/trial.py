"""Tries a snapshot of plugins in a process of its own, so that a crash or a hang stays there."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rldeck.spec import Catalogue
from rldeck.spec.env_report import EnvReport
from rldeck_engine.code.data import Expected, Reads
from rldeck_engine.code.places import absolute, is_own
from rldeck_engine.code.programs import registered_programs
from rldeck_engine.code.running import Copy, Importer, write_copy
from rldeck_engine.code.sources import Seen, Sources
from rldeck_engine.plugins import load_plugins

Launch = Callable[[Path, Callable[[], bool]], int | None]
"""Runs `carry_out(folder)` in a new process, and gives its exit code, or None once told to give up."""

WATCH_SECONDS = 0.25
_REQUEST, _REPORT = "request", "report"


@dataclass(frozen=True)
class Trial:
    plugins: tuple[Sources, ...]
    stock_ids: Sequence[str] | None = None
    """Where they are given, the last plugin is asked what it adds to them."""
    env_id: str | None = None
    kwargs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    play_seconds: float | None = None
    """Where it is given, the environment is checked in full, with a random policy for that long at most."""


@dataclass(frozen=True)
class Report:
    catalogue: Catalogue = field(default_factory=Catalogue)
    seen: Seen = field(default_factory=Seen)
    files: Expected = field(default_factory=Expected)
    checkup: EnvReport | None = None
    refusal: str | None = None
    stage: str | None = None
    """The arguments that were being tried, or None while the plugins were loading."""
    gave_up: bool = False
    finished: bool = False


def run_trial(trial: Trial, scratch: Path, launch: Launch, give_up: Callable[[], bool]) -> Report:
    copy = write_copy(scratch, [(each.place, each.files) for each in trial.plugins])
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / _REQUEST).write_bytes(pickle.dumps((trial, copy)))
        code = launch(folder, give_up)
        report: Report = Report()
        with contextlib.suppress(FileNotFoundError):
            report = pickle.loads((folder / _REPORT).read_bytes())
    if report.finished:
        return replace(report, refusal=report.refusal and report.refusal.replace(str(copy.folder), ""))
    if code is None:
        return replace(report, gave_up=True)
    what = (
        f"Making {trial.env_id}" if report.stage else f"Trying out the plugin {trial.plugins[-1].place.name}"
    )
    how = f"crashed: {signal.strsignal(-code)}" if code < 0 else f"ended the process with code {code}"
    return replace(report, refusal=f"{what} {how}")


def in_subprocess(folder: Path, give_up: Callable[[], bool]) -> int | None:
    program = f"import sys; from {__name__} import carry_out; carry_out(sys.argv.pop())"
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", program, str(folder)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        while not give_up():
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(WATCH_SECONDS)
        return None
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def carry_out(folder: Path | str) -> None:
    """Ends the process, with no wait for the threads that a plugin may have started."""
    folder = Path(folder)
    trial, copy = pickle.loads((folder / _REQUEST).read_bytes())
    silence = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):
        os.dup2(silence, descriptor)
    warnings.simplefilter("ignore")
    _Attempt(trial, copy, folder).run()
    os._exit(0)


class _Attempt:
    def __init__(self, trial: Trial, copy: Copy, folder: Path) -> None:
        self._trial, self._copy, self._folder = trial, copy, folder
        self._importer = Importer(copy, strict=False)
        self._importer.install()
        self._reads = Reads(copies=copy.folder.parent)
        self._stage: str | None = None
        self._usual_path = set(sys.path)
        self._checkup: EnvReport | None = None

    def run(self) -> None:
        from rldeck_engine.envs.explanation import explain  # here, so that a worker loads no Gymnasium

        try:
            catalogue = self._make() if self._trial.stock_ids is None else self._list(self._trial.stock_ids)
        except (Exception, SystemExit) as error:
            self._report(refusal=explain(error)[:2000], finished=True)
        else:
            document = catalogue.model_dump_json().replace(str(self._copy.folder), "")
            self._report(catalogue=Catalogue.model_validate_json(document), finished=True)

    def _list(self, stock_ids: Sequence[str]) -> Catalogue:
        from rldeck_engine.catalogue.probe import probe_plugins

        *needed, last = map(self._copy.name_to_load, self._copy.places)
        load_plugins(needed)
        return probe_plugins([last], list(stock_ids))

    def _make(self) -> Catalogue:
        from rldeck_engine.catalogue.probe import describe_env
        from rldeck_engine.envs.families import find_env

        load_plugins(map(self._copy.name_to_load, self._copy.places))
        if (env_id := self._trial.env_id) is None:
            return Catalogue()
        made = []
        for stage, kwargs in self._trial.kwargs.items():
            self._stage = stage
            self._report()  # in case this is the last that is heard of it
            if self._trial.play_seconds:
                self._check(env_id, kwargs, self._trial.play_seconds)
                return Catalogue()
            made.append(describe_env(find_env(env_id), True, kwargs))
        return Catalogue(environments={env_id: made[0]})

    def _check(self, env_id: str, kwargs: Mapping[str, Any], seconds: float) -> None:
        from rldeck_engine.envs.checkup import check_env

        os.nice(5)  # trainings and submissions come first
        document = check_env(env_id, kwargs, seconds=seconds).model_dump_json()
        self._checkup = EnvReport.model_validate_json(document.replace(str(self._copy.folder), ""))

    def _report(self, **found: Any) -> None:
        files = self._reads.of(self._trial.plugins, self._importer.loaded | registered_programs())
        report = Report(seen=self._seen(), files=files, checkup=self._checkup, stage=self._stage, **found)
        draft = self._folder / f"{_REPORT}.part"
        draft.write_bytes(pickle.dumps(report))
        draft.replace(self._folder / _REPORT)

    def _seen(self) -> Seen:
        strays = self._importer.loaded - self._copy.originals
        roots = {entry: absolute(entry) for entry in sys.path}
        # The working folder is on every worker's path, and counts only where the plugin has used it.
        used = (
            root
            for entry, root in roots.items()
            if entry not in self._usual_path or any(path.is_relative_to(root) for path in strays)
        )
        return Seen(frozenset(strays), frozenset(filter(is_own, used)), frozenset(registered_programs()))
