"""A PPO study on CartPole-v1 against RL Zoo's own optimisation: `python -m benchmarks.tuning`.

Both sides get RL Zoo's search space and its entry for the environment, TPE, the median pruner, the same
budget and evaluations, and one trial per core. RL Zoo runs as one process per core on a shared journal,
which is faster than the threads of its `--n-jobs`. Each side's result is kept in `--out`, so that they can
be run apart; the ratios are printed once both are there.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from scipy.stats import ttest_ind

from benchmarks.logs.timing import cpu_seconds
from benchmarks.training.peers import ONE_THREAD
from benchmarks.training.product import seconds_between
from tests.support.server import Server
from tests.support.waiting import wait_until

ENV_ID = "CartPole-v1"
N_STARTUP_TRIALS = 10
FRESH_SEEDS = 5000  # beyond those of the search and of its confirmation

Result = dict[str, Any]


def fresh_scores(server: Server, submission: Result, args: argparse.Namespace) -> list[float]:
    """At the budget's last step. A closing evaluation would come after the rest of a long rollout."""
    once = {"eval_freq": args.steps, "n_eval_episodes": 30, "n_final_episodes": 0}
    seeds = list(range(FRESH_SEEDS, FRESH_SEEDS + args.fresh_seeds))
    made = server.post("/experiments", submission | once | {"seeds": seeds, "video": False, "save_freq": 0})
    runs = server.wait(f"/experiments/{made['id']}", timeout=7200)["runs"]
    return [server.get(f"/runs/{run['id']}/series", tag="eval/mean_reward")["value"][0] for run in runs]


def run_rldeck(args: argparse.Namespace, folder: Path) -> Result:
    spec = {"algo": "ppo", "env_id": ENV_ID, "n_timesteps": args.steps}
    request = {"n_trials": args.trials, "n_evaluations": args.evaluations, "seed": args.seed}
    with Server(folder / "data", slots=args.cores, env=ONE_THREAD) as server:
        wait_until(lambda: server.get("/health")["workers"], "the worker", timeout=900)
        before = cpu_seconds(server.process.pid)
        study = server.post("/studies", request | {"spec": spec, "n_startup_trials": N_STARTUP_TRIALS})

        def ended() -> bool:
            summary = server.get("/studies")["items"][0]
            return bool(summary["searched_at"] or summary["finished_at"])

        wait_until(ended, "the search", timeout=7200, every=0.5)
        cpu = cpu_seconds(server.process.pid) - before
        study = server.wait(f"/studies/{study['id']}", timeout=7200)

        winner = server.get(f"/studies/{study['id']}/trials/best")["submission"]
        rivals = {"winner": winner, "SB3's defaults": spec | {"preset": "defaults"}}
        scores = {name: fresh_scores(server, each, args) for name, each in rivals.items()}

    return {
        "wall": seconds_between(study["created_at"], study["searched_at"]),
        "cpu": cpu,
        "trials": study["counts"],
        "best_value": study["leader"]["value"],
        "wall_with_confirmation": seconds_between(study["created_at"], study["finished_at"]),
        "winner": study["best"],
        "on_fresh_seeds": {name: {"mean": fmean(each), "scores": each} for name, each in scores.items()},
        "p_value_welch": float(ttest_ind(*scores.values(), equal_var=False).pvalue),
    }


def run_zoo(args: argparse.Namespace, folder: Path) -> Result:
    journal = folder / "study.log"
    command = [sys.executable, "-m", "rl_zoo3.train", "--algo=ppo", f"--env={ENV_ID}", "-optimize"]
    command += [f"--n-timesteps={args.steps}", f"--n-evaluations={args.evaluations}", "--device=cpu"]
    command += [f"--n-startup-trials={N_STARTUP_TRIALS}", "--sampler=tpe", "--pruner=median"]
    command += [f"--storage={journal}", "--study-name=zoo", "--no-optim-plots", f"--log-folder={folder}"]
    environment = os.environ | ONE_THREAD | ({"PYTHONPATH": str(args.zoo_path)} if args.zoo_path else {})
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    storage = JournalStorage(JournalFileBackend(str(journal)))
    study = optuna.create_study(storage=storage, study_name="zoo", direction="maximize")

    def start(seed: int, *more: str) -> subprocess.Popen[bytes]:
        arguments = [*command, f"--seed={seed}", *more]
        return subprocess.Popen(arguments, env=environment, stdout=subprocess.DEVNULL)

    def children_cpu() -> float:
        return os.times().children_user + os.times().children_system

    # As with the server, starting up is not counted. `--help` imports all that a training does.
    before = children_cpu()
    if start(0, "--help").wait():
        sys.exit("RL Zoo does not start. Install rl-zoo3's dependencies, or give --zoo-path.")
    startup = children_cpu() - before
    runners = [start(args.seed + each, f"--max-total-trials={args.trials}") for each in range(args.cores)]
    if any([runner.wait() for runner in runners]):  # noqa: C419 (each must be waited for)
        sys.exit("RL Zoo failed.")
    trials = study.get_trials()
    began = min(trial.datetime_start for trial in trials if trial.datetime_start)
    ended = max(trial.datetime_complete for trial in trials if trial.datetime_complete)
    return {
        "wall": (ended - began).total_seconds(),
        "cpu": children_cpu() - before - startup * (1 + args.cores),
        "trials": Counter(trial.state.name.lower() for trial in trials),
        "best_value": study.best_value,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", choices=["both", "rldeck", "zoo"], default="both")
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--evaluations", type=int, default=6, help="a multiple of 3 gives equal warm-ups")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fresh-seeds", type=int, default=10)
    parser.add_argument("--zoo-path", type=Path, help="a folder with packages that only RL Zoo needs")
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir(), "rldeck-tuning"))
    args = parser.parse_args()

    args.out.mkdir(parents=True, exist_ok=True)
    setting = f"{args.trials}x{args.steps}-{args.evaluations}evaluations-{args.cores}cores-seed{args.seed}"
    results = {}
    for side, run in (("rldeck", run_rldeck), ("zoo", run_zoo)):
        file = args.out / f"{side}-{setting}.json"
        if args.side in ("both", side):
            with tempfile.TemporaryDirectory() as folder:
                file.write_text(json.dumps(run(args, Path(folder)), indent=2))
        if file.exists():
            results[side] = json.loads(file.read_text())
            print(f"{side}, measured {time.ctime(file.stat().st_mtime)}: {file.read_text()}")
    if len(results) == 2:
        for measure in ("wall", "cpu"):
            ours, theirs = results["rldeck"][measure], results["zoo"][measure]
            print(
                f"The search, {measure}: {ours:.1f} s against {theirs:.1f} s, {theirs / ours:.1f} times less."
            )


if __name__ == "__main__":
    main()
