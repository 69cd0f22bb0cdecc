"""Finds `preset: fast` with rldeck's own studies, and confirms the shipped one on new seeds.

    python -m benchmarks.training.fast_presets find [ENV_ID...]
    python -m benchmarks.training.fast_presets confirm [ENV_ID...]

The network and the epochs are fixed, so a run's time follows from its steps. `find` runs a study at each of
a task's budgets in turn, and prints the entry of the first winner that solves it on all confirming seeds.
"""

import argparse
from statistics import median
from typing import NamedTuple

import yaml

from benchmarks.training.product import Json, finished, has_ended, seconds_between, serve
from rldeck.features.studies.space import with_params
from tests.support.server import Server
from tests.support.waiting import wait_until

FIXED = {"n_envs": 32, "n_epochs": 4, "normalize": True, "policy_kwargs": {"net_arch": [32, 32]}}
SPACE = {
    "learning_rate": ["lin_2e-3", "lin_5e-3", "lin_1e-2", "lin_2e-2"],
    "n_steps": [16, 32, 64, 128],
    "batch_size": [128, 256, 512],
    "gamma": [0.9, 0.95, 0.98, 0.99, 0.995],
    "gae_lambda": [0.8, 0.9, 0.95, 0.98],
    "ent_coef": [0.0, 0.01],
}
_CONTINUOUS = SPACE | {"use_sde": [False, True], "policy_kwargs.log_std_init": [-2, -1, 0]}
# Its goal is found only by noise that lasts for many steps.
_SPARSE = SPACE | {
    "learning_rate": ["lin_1e-3", "lin_2e-3", "lin_5e-3"],
    "gamma": [0.99, 0.995, 0.999],
    "use_sde": [True],
    "sde_sample_freq": [8, 16, 32],
    "policy_kwargs.log_std_init": [-1, 0],
    "policy_kwargs.ortho_init": [False, True],
}
_FIRST_NEW_SEED = 2000  # beyond those of a study's trials and of its confirmation


class Task(NamedTuple):
    solved: float
    """The least closing score that counts as solved: Gymnasium's threshold, where it has one."""
    budgets: tuple[int, ...]
    space: Json = SPACE


TASKS = {
    "CartPole-v1": Task(475, (16_384, 32_768, 65_536)),
    "Acrobot-v1": Task(-100, (32_768, 65_536, 131_072)),
    "MountainCar-v0": Task(-110, (262_144, 524_288)),
    "MountainCarContinuous-v0": Task(90, (65_536, 131_072), _SPARSE),
    "Pendulum-v1": Task(-200, (65_536, 131_072, 262_144), _CONTINUOUS),
}


def find(server: Server, env_id: str, n_trials: int, least_steps: int) -> None:
    task = TASKS[env_id]
    for budget in (steps for steps in task.budgets if steps >= least_steps):
        spec = {"algo": "ppo", "env_id": env_id, "preset": "defaults", "n_timesteps": budget}
        spec |= {"hyperparams": FIXED, "seeds": 2, "n_eval_episodes": 30, "eval_freq": 0}
        request = {"spec": spec, "space": task.space, "n_trials": n_trials, "n_evaluations": 4}
        study = _ended(server, request | {"n_jobs": 1, "n_finalists": 2, "n_confirmation_seeds": 10})
        best = study["best"]
        scores = next(each["scores"] for each in study["confirmations"] if each["number"] == best["number"])
        print(
            f"# {env_id}, {budget:,} steps: {best['params']} scores {[round(each) for each in scores]}",
            flush=True,
        )
        if len(scores) == study["n_confirmation_seeds"] and min(scores) >= task.solved:
            hyperparams = with_params(spec, best["params"])["hyperparams"]
            entry = {"envs": [env_id], "n_timesteps": budget, "hyperparams": hyperparams}
            print(yaml.safe_dump([entry], default_flow_style=None, sort_keys=False), flush=True)
            return
    print(f"# No winner solves {env_id} on every seed.", flush=True)


def _ended(server: Server, request: Json) -> Json:
    path = f"/studies/{server.post('/studies', request)['id']}"
    wait_until(lambda: has_ended(server.get("/studies")["items"][0]), "the study", timeout=7200, every=1)
    study: Json = server.wait(path)
    return study


def confirm(server: Server, env_id: str, n_seeds: int) -> None:
    """With every default, so a run's time includes its evaluations and checkpoints."""
    seeds = list(range(_FIRST_NEW_SEED, _FIRST_NEW_SEED + n_seeds))
    submission = {"algo": "ppo", "env_id": env_id, "preset": "fast", "seeds": seeds, "video": False}
    experiment = finished(server, server.post("/experiments", submission))
    scores = [run["score"]["mean"] for run in experiment["runs"]]
    seconds = median(seconds_between(run["started_at"], run["finished_at"]) for run in experiment["runs"])
    bar = TASKS[env_id].solved
    print(
        f"| {env_id} | {experiment['spec']['n_timesteps']:,} | {bar:g} | {sum(s >= bar for s in scores)} "
        f"| {median(scores):.0f} | {min(scores):.0f} | {seconds:.2f} s |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["find", "confirm"])
    parser.add_argument("envs", nargs="*", help=f"any of {', '.join(TASKS)}; default: all")
    parser.add_argument("--trials", type=int, default=20, help="of each study")
    parser.add_argument("--from-steps", type=int, default=0, help="pass over smaller budgets")
    parser.add_argument("--seeds", type=int, default=20, help="to confirm on")
    options = parser.parse_args()
    if unknown := set(options.envs) - set(TASKS):
        parser.error(f"there is no task {', '.join(sorted(unknown))}")
    if options.action == "confirm":
        print(f"| environment | steps | solved at | solved, of {options.seeds} | median | worst | a run |")
        print("| --- | --: | --: | --: | --: | --: | --: |")
    with serve(slots=2) as server:
        for env_id in options.envs or TASKS:
            if options.action == "find":
                find(server, env_id, options.trials, options.from_steps)
            else:
                confirm(server, env_id, options.seeds)


if __name__ == "__main__":
    main()
