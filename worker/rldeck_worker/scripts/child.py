"""The process that loads a script's plugin, and calls its function or starts its command."""

import gc
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rldeck.client.writer import Writer
from rldeck.errors import UserError
from rldeck.journal import PATH_VARIABLE, RUN_VARIABLE, Journal
from rldeck.schemas.answers.experiments import RunScore
from rldeck.spec import Spec
from rldeck.spec.scripts.arguments import filled
from rldeck.spec.scripts.hyperparams import ScriptHyperparams
from rldeck.spec.video import VideoOptions
from rldeck_engine.code.programs import arguments_to_run, lay_out
from rldeck_engine.code.running import Pinned
from rldeck_engine.collect.randomness import derive_seed
from rldeck_engine.envs.global_generators import seed_global_generators
from rldeck_engine.envs.tape import Tape, is_known_to_repeat
from rldeck_engine.nets.deferred import torch
from rldeck_engine.plugins import SCRIPTS, Command
from rldeck_engine.scripts import Predict, Run, playing
from rldeck_worker.evaluations import RECORDING, result_of
from rldeck_worker.failures import account_of
from rldeck_worker.scripts.processes import adopt_orphans, end_descendants
from rldeck_worker.training.plugin_spec import checked_by_plugin

# What a program needs to find its interpreter, libraries and devices. No list of secrets could be complete.
_INHERITED = re.compile(
    r"(?!.*(KEY|TOKEN|SECRET|PASSWORD))"
    r"(PATH|HOME|TMPDIR|USER|LOGNAME|SHELL|TZ|LANG|LANGUAGE|DISPLAY|XAUTHORITY|VIRTUAL_ENV|SSL_CERT_(FILE|DIR)"
    r"|(DY)?LD_(LIBRARY_PATH|PRELOAD)|(CONDA|MAMBA)_(ROOT_)?(PREFIX|EXE|DEFAULT_ENV)|\w+_NUM_THREADS"
    r"|(PYTHON|PYOPENGL_|PYTORCH_|LC_|XDG_|CUDA_|NVIDIA_|ROCM_|HIP_|MUJOCO_|SDL_|XLA_|JAX_|TF_CPP_|NUMBA_)\w+)"
)
_ENDING = threading.Lock()


@dataclass(frozen=True)
class Launch:
    spec: dict[str, Any]
    pinned: Pinned
    run_id: str
    seed: int
    scratch: Path
    video: VideoOptions | None
    keeps_episodes: bool = False

    @property
    def folder(self) -> Path:
        return self.scratch / "run"

    @property
    def journal_file(self) -> Path:
        return self.scratch / "journal"

    @property
    def video_file(self) -> Path:
        return self.scratch / "rollout.mp4"


def main(launch: Launch) -> None:
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    adopt_orphans()
    threading.Thread(target=_die_with_job, name="job-watch", daemon=True).start()
    journal = Journal(launch.journal_file)
    try:
        journal.add("exit", _run(launch, journal))
    except BaseException as error:
        journal.add("error", *account_of(error))
    gc.collect()  # files that the function left open are written out
    sys.stdout.flush()
    _ENDING.acquire()  # its command may have ended only because `_die_with_job` has begun
    os._exit(0)


def _die_with_job() -> None:
    job = multiprocessing.parent_process()
    assert job is not None
    job.join()
    _ENDING.acquire()
    end_descendants(0)
    os.killpg(0, signal.SIGKILL)


def _run(launch: Launch, journal: Journal) -> int:
    """The script's exit status."""
    launch.pinned.load()
    spec = checked_by_plugin(launch.spec)
    joining = {PATH_VARIABLE: str(launch.journal_file), RUN_VARIABLE: launch.run_id}
    if spec.threads > 1:
        _use_threads(spec.threads)
    if isinstance(script := SCRIPTS[spec.algo], Command):
        return _run_command(script, spec, launch, joining)
    os.environ.update(joining)
    sys.argv[1:] = []  # or a script's own parser would read the worker's flags
    seed_global_generators(derive_seed(launch.seed, "training"))
    run = Run(spec, launch.seed, launch.folder, Writer(), journal)
    try:
        predict = script(run)
    except SystemExit as leaving:
        if leaving.code:
            raise
        predict = None
    finally:
        run.close()
    if predict is not None:
        _measure(predict, spec, launch, journal)
    return 0


def _use_threads(count: int) -> None:
    """For the programs that it starts, and for torch, which is loaded already."""
    os.environ.update(
        dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(count))
    )
    torch.set_num_threads(count)


def _measure(predict: Predict, spec: Spec, launch: Launch, journal: Journal) -> None:
    if not callable(predict):
        raise UserError(
            f"{spec.algo} returned a {type(predict).__name__}. Return nothing, or a function from an "
            "observation to an action, such as lambda obs: model.predict(obs, deterministic=True)[0]."
        )
    score = None
    if spec.n_final_episodes:
        tape = Tape(in_full=not is_known_to_repeat(spec)) if launch.keeps_episodes else None
        evaluation = playing.evaluate(predict, spec, launch.seed, tape)
        if tape and tape.cuts:
            tape.recording().save(launch.scratch / RECORDING)
            journal.add("evaluation", result_of(evaluation))
        score = RunScore.of(evaluation, episodes=len(evaluation.returns)).model_dump()
    journal.add("score", score)
    if launch.video:
        try:
            journal.add("video", asdict(playing.record(predict, spec, launch.video_file, launch.video)))
        except Exception as error:
            journal.add("note", f"It has no video. {account_of(error)[0]}")


def _run_command(command: Command, spec: Spec, launch: Launch, joining: dict[str, str]) -> int:
    copy = lay_out(launch.pinned.copy, launch.scratch / "code")
    assert isinstance(spec.hyperparams, ScriptHyperparams)
    given = {"seed": launch.seed, "env_id": spec.env_id, "n_timesteps": spec.n_timesteps}
    values = spec.hyperparams.values | given | {"folder": str(launch.folder)}
    argv = arguments_to_run(command, copy, partial(filled, values=values))

    env = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    # With no data folder, a Client in it finds neither the server nor its token.
    env |= {"PYTHONUNBUFFERED": "1", "RLDECK_DATA_DIR": str(copy.folder)}
    env |= {**command.env, **joining, "PWD": str(launch.folder)}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(copy.of(command.folder)), env.get("PYTHONPATH")]))
    try:
        return subprocess.call(
            argv, cwd=launch.folder, env=env, stdin=subprocess.DEVNULL, start_new_session=True
        )
    except OSError as error:
        raise UserError(f"The command of {spec.algo} could not start {argv[0]}: {error.strerror}.") from None
