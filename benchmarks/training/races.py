"""rldeck against a peer, on one core each, with the same resolved spec."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import NamedTuple

from benchmarks.training.peers import run_peer
from benchmarks.training.product import Json, finished, seconds_between
from rldeck.spec import load_spec
from rldeck.spec.portability import loading_class
from tests.support.server import Server

SHORTEST_RUN = 5.0
TRAINING_ONLY = {"eval_freq": 0, "n_final_episodes": 0, "video": False}
EXAMPLE = {"algo": "ppo", "env_id": "CartPole-v1", "preset": "defaults", "n_timesteps": 50_000}
_PEERS = ("SB3", "SBX")


class Verdict(NamedTuple):
    work: str
    ours: str
    against: str
    result: str
    target: str
    met: bool
    runs: dict[str, list[float]]


class Race(NamedTuple):
    submission: Json
    steps: dict[str, int]
    """Each contestant's first budget, which grows until a run lasts `SHORTEST_RUN` seconds."""
    targets: list[tuple[str, str, str, float]]
    """The work's title, one of our learners, a peer, and the least ratio of their speeds."""


def _pendulum(algo: str, steps: dict[str, int]) -> Race:
    networks = {"policy_kwargs": {"net_arch": [256, 256]}}
    submission = {"algo": algo, "env_id": "Pendulum-v1", "preset": "defaults", "hyperparams": networks}
    title = f"{algo.upper()}, Pendulum-v1, two layers of 256"
    return Race(submission, steps, [(title, "fused", "SB3", 2.2), (title, "fused", "SBX", 1)])


RACES = {
    "ppo": Race(
        EXAMPLE,
        {"fused": 500_000, "torch": 40_960, "SB3": 16_384},
        [
            ("PPO, CartPole-v1", "fused", "SB3", 30),
            ("PPO, CartPole-v1, `compute: torch`", "torch", "SB3", 1.5),
        ],
    ),
    "lunarlander": Race(
        {"algo": "ppo", "env_id": "LunarLander-v3"},
        {"fused": 163_840, "SB3": 32_768},
        [("PPO, LunarLander-v3, preset", "fused", "SB3", 6)],
    ),
    "a2c": Race(
        EXAMPLE | {"algo": "a2c"},
        {"fused": 450_000, "SB3": 14_000},
        [("A2C, CartPole-v1", "fused", "SB3", 15)],
    ),
    "dqn": Race(
        EXAMPLE | {"algo": "dqn"},
        {"fused": 400_000, "SB3": 20_000},
        [("DQN, CartPole-v1", "fused", "SB3", 15)],
    ),
    "masks": Race(
        EXAMPLE | {"env_id": "Taxi-v4", "vec_env_type": "dummy"},
        {"fused": 204_800, "SB3": 8_192},
        [("Masked PPO, Gymnasium's Taxi-v4", "fused", "SB3", 20)],
    ),
    "sac": _pendulum("sac", {"fused": 2_000, "SB3": 700, "SBX": 1_200}),
    "td3": _pendulum("td3", {"fused": 2_800, "SB3": 1_100, "SBX": 1_800}),
    "crossq": Race(
        {"algo": "crossq", "env_id": "Pendulum-v1", "vec_env_type": "dummy"},
        {"torch": 700, "SB3": 600},
        [("CrossQ, Pendulum-v1, preset", "torch", "SB3", 1)],
    ),
    "trpo": Race(
        EXAMPLE | {"algo": "trpo", "vec_env_type": "dummy"},
        {"torch": 40_960, "SB3": 20_480},
        [("TRPO, CartPole-v1", "torch", "SB3", 1)],
    ),
    "ars": Race(
        EXAMPLE | {"algo": "ars", "vec_env_type": "dummy"},
        {"fused": 500_000, "SB3": 40_000},
        [("ARS, CartPole-v1", "fused", "SB3", 10)],
    ),
    "pong": Race(
        {"algo": "ppo", "env_id": "PongNoFrameskip-v4"},
        {"torch": 2_048, "SB3": 2_048},
        [("PPO, Pong, `CnnPolicy`", "torch", "SB3", 1)],
    ),
}


@dataclass
class Track:
    server: Server
    repeats: int
    jax_python: str | None
    versions: dict[str, str]

    def race(self, race: Race) -> list[Verdict]:
        budgets = {name: steps for name, steps in race.steps.items() if name != "SBX" or self.jax_python}
        speeds: dict[str, list[float]] = {name: [] for name in budgets}
        for _ in range(self.repeats):
            for name in budgets:
                run = partial(self._run_peer if name in _PEERS else self._run_ours, name, race.submission)
                budgets[name], speed = _long_enough(run, budgets[name])
                speeds[name].append(speed)
        verdicts = []
        for title, learner, peer, least in race.targets:
            if peer in speeds:
                ours, theirs = median(speeds[learner]), median(speeds[peer])
                verdicts.append(
                    Verdict(
                        title,
                        f"{ours:,.0f} steps/s",
                        f"{peer}: {theirs:,.0f} steps/s",
                        f"{ours / theirs:.2f}×",
                        f"{least:g}×",
                        ours / theirs >= least,
                        {name: speeds[name] for name in (learner, peer)},
                    )
                )
        return verdicts

    def race_rejax(self) -> Verdict:
        """From the submission to the end, against Rejax's compilation and training."""
        seconds: dict[str, list[float]] = {"fused": [], "Rejax": []}
        for _ in range(self.repeats):
            experiment = finished(self.server, self.server.post("/experiments", EXAMPLE | TRAINING_ONLY))
            seconds["fused"].append(
                seconds_between(experiment["created_at"], experiment["runs"][0]["finished_at"])
            )
            result = run_peer("rejax_ppo", {"spec": experiment["spec"]}, self.jax_python or sys.executable)
            self.versions.update(result["versions"])
            seconds["Rejax"].append(result["seconds"])
        ours, theirs = map(median, seconds.values())
        title = "PPO, CartPole-v1, 50,000 steps from submission"
        return Verdict(
            title,
            f"{ours:.2f} s",
            f"Rejax: {theirs:.2f} s",
            f"{theirs / ours:.2f}×",
            "1×",
            ours < theirs,
            seconds,
        )

    def _run_ours(self, compute: str, submission: Json, steps: int) -> tuple[int, float]:
        body = submission | TRAINING_ONLY | {"n_timesteps": steps, "compute": compute, "device": "cpu"}
        experiment = finished(self.server, self.server.post("/experiments", body))
        (run,) = experiment["runs"]
        if run["compute"] != compute:
            raise SystemExit(f"The run did not use the {compute} learner: {run['compute_reason']}")
        # The steps before learning starts are nearly free, and the peers are timed without them.
        free = experiment["spec"]["hyperparams"].get("learning_starts", 0)
        return run["step"] - free, seconds_between(run["started_at"], run["finished_at"])

    def _run_peer(self, name: str, submission: Json, steps: int) -> tuple[int, float]:
        spec = self.server.post("/experiments/validate", submission | {"n_timesteps": steps})["spec"]
        python = self.jax_python if name == "SBX" and self.jax_python else sys.executable
        library = "sbx" if name == "SBX" else loading_class(load_spec(spec).hyperparams)
        result = run_peer("baselines", {"library": library, "spec": spec}, python)
        self.versions.update(result["versions"])
        return result["steps"], result["seconds"]


def _long_enough(run: Callable[[int], tuple[int, float]], budget: int) -> tuple[int, float]:
    """A budget whose run lasts long enough, and that run's steps a second."""
    while True:
        steps, seconds = run(budget)
        if seconds >= SHORTEST_RUN:
            return budget, steps / seconds
        budget = int(steps * 1.2 * SHORTEST_RUN / seconds)
