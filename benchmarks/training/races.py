"""rldeck against a peer, on the same number of cores, with the same resolved spec."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import NamedTuple

from benchmarks.training.peers import run_peer
from benchmarks.training.product import Json, finished, seconds_between
from rldeck.spec import load_spec
from rldeck.spec.portability import loading_class
from tests.support.server import Server

USUAL_SECONDS = 5.0
RELEASE = "0.1.0"
_FIRST_STEPS = 128
TRAINING_ONLY = {"eval_freq": 0, "n_final_episodes": 0, "video": False}
EXAMPLE = {"algo": "ppo", "env_id": "CartPole-v1", "preset": "defaults", "n_timesteps": 50_000}

_OURS = {
    "compiled": {"compute": "fused", "vec_env_type": "compiled"},
    "fused": {"compute": "fused", "vec_env_type": "dummy"},
    "torch": {"compute": "torch", "vec_env_type": "dummy"},
}
_THREADED = "SB3 with its default threads"
_PEERS = dict.fromkeys(("SB3", _THREADED, "SBX"), "baselines") | {
    "Rejax": "rejax_ppo",
    "RLtools": "rltools_sac",
}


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
    """Each contestant's first budget for a run of `USUAL_SECONDS`. It grows until a run lasts that long."""
    targets: list[tuple[str, str, str, float]]
    """The work's title, one of `_OURS`, what it is held against, and the least ratio of their speeds."""


def _cartpole(algo: str, steps: dict[str, int], compiled: float, plain: float) -> Race:
    title = f"{algo.upper()}, CartPole-v1"
    targets = [(f"{title}, compiled", "compiled", "SB3", compiled), (title, "fused", "SB3", plain)]
    return Race(EXAMPLE | {"algo": algo}, steps, [*targets, (title, "fused", RELEASE, 1)])


def _pendulum(algo: str, steps: dict[str, int]) -> Race:
    networks = {"policy_kwargs": {"net_arch": [256, 256]}}
    submission = {"algo": algo, "env_id": "Pendulum-v1", "preset": "defaults", "hyperparams": networks}
    title = f"{algo.upper()}, Pendulum-v1, two layers of 256"
    least = {"SB3": 2.2, "SBX": 1, RELEASE: 1}
    return Race(submission, steps, [(title, "fused", *each) for each in least.items()])


RACES = {
    "ppo": _cartpole("ppo", {"compiled": 800_000, "fused": 300_000, "SB3": 8_192}, 70, 30),
    "torch": Race(
        EXAMPLE,
        {"torch": 24_576, "SB3": 8_192},
        [("PPO, CartPole-v1, `compute: torch`", "torch", *each) for each in (("SB3", 1.5), (RELEASE, 1))],
    ),
    "jax": Race(
        EXAMPLE,
        {"compiled": 800_000, "Rejax": 350_000},
        [("PPO, CartPole-v1, compiled", "compiled", "Rejax", 1.5)],
    ),
    "a2c": _cartpole("a2c", {"compiled": 1_500_000, "fused": 250_000, "SB3": 8_000}, 100, 15),
    "dqn": _cartpole("dqn", {"compiled": 1_000_000, "fused": 160_000, "SB3": 12_000}, 60, 15),
    "acrobot": Race(
        {"algo": "ppo", "env_id": "Acrobot-v1"},
        {"compiled": 1_800_000, "fused": 120_000},
        [
            ("PPO, Acrobot-v1, preset, compiled", "compiled", RELEASE, 8),
            ("PPO, Acrobot-v1, preset", "fused", RELEASE, 1),
        ],
    ),
    "warehouse": Race(
        EXAMPLE | {"env_id": "Warehouse-v0"},
        {"compiled": 800_000, "fused": 200_000},
        [("PPO, `examples/compiled_env.py`, compiled", "compiled", "fused", 2.5)],
    ),
    "lunarlander": Race(
        {"algo": "ppo", "env_id": "LunarLander-v3"},
        {"fused": 163_840, "SB3": 32_768},
        [("PPO, LunarLander-v3, preset", "fused", *each) for each in (("SB3", 6), (RELEASE, 1))],
    ),
    "masks": Race(
        EXAMPLE | {"env_id": "Taxi-v4"},
        {"fused": 204_800, "SB3": 8_192},
        [("Masked PPO, Gymnasium's Taxi-v4", "fused", "SB3", 20)],
    ),
    "sac": _pendulum("sac", {"fused": 2_000, "SB3": 700, "SBX": 1_200}),
    "rltools": Race(
        EXAMPLE
        | {"algo": "sac", "env_id": "Pendulum-v1"}
        | {"hyperparams": {"batch_size": 100, "policy_kwargs": {"net_arch": [64, 64]}}},
        {"compiled": 50_000, "fused": 35_000, "RLtools": 18_000},
        [
            ("SAC, Pendulum-v1, two layers of 64, compiled", "compiled", "RLtools", 1.5),
            ("SAC, Pendulum-v1, two layers of 64", "fused", "RLtools", 1.5),
        ],
    ),
    "td3": _pendulum("td3", {"fused": 2_800, "SB3": 1_100, "SBX": 1_800}),
    "qrdqn": Race(
        EXAMPLE | {"algo": "qrdqn"},
        {"fused": 40_000, "SB3": 1_000},
        [("QR-DQN, CartPole-v1", "fused", "SB3", 10)],
    ),
    "crossq": Race(
        {"algo": "crossq", "env_id": "Pendulum-v1"},
        {"torch": 400, "SB3": 300},
        [("CrossQ, Pendulum-v1, preset", "torch", "SB3", 1)],
    ),
    "trpo": Race(
        EXAMPLE | {"algo": "trpo"},
        {"torch": 32_768, "SB3": 8_192},
        [("TRPO, CartPole-v1", "torch", "SB3", 1)],
    ),
    "ars": Race(
        EXAMPLE | {"algo": "ars"},
        {"fused": 350_000, "SB3": 30_000},
        [("ARS, CartPole-v1", "fused", "SB3", 10)],
    ),
    "ppo_lstm": Race(
        {"algo": "ppo_lstm", "env_id": "CartPoleNoVel-v1"},
        {"fused": 51_200, "SB3": 4_096},
        [("Recurrent PPO, CartPoleNoVel-v1, preset", "fused", "SB3", 2)],
    ),
    "ppo_lstm_defaults": Race(
        {"algo": "ppo_lstm", "env_id": "CartPoleNoVel-v1", "preset": "defaults"},
        {"fused": 10_240, "SB3": 1_280},
        [("Recurrent PPO, CartPoleNoVel-v1, defaults", "fused", "SB3", 2)],
    ),
    "pong": Race(
        {"algo": "ppo", "env_id": "PongNoFrameskip-v4"},
        {"torch": 2_048, "SB3": 2_048},
        [("PPO, Pong, `CnnPolicy`", "torch", peer, 1) for peer in ("SB3", RELEASE)],
    ),
}

PIXELS = RACES["pong"]._replace(
    steps={"torch": 3_072, _THREADED: 2_048},
    targets=[("PPO, Pong, `CnnPolicy`, two cores", "torch", _THREADED, 1.7)],
)


@dataclass
class Track:
    server: Server
    repeats: int
    seconds: float
    """How long a run lasts at least."""
    pythons: dict[str, str | None]
    """The interpreters of the peers that have their own. Those with None are left out."""
    release: Server | None
    versions: dict[str, str]

    def race(self, race: Race) -> Iterator[Verdict]:
        absent = {name for name, there in (*self.pythons.items(), (RELEASE, self.release)) if not there}
        targets = [target for target in race.targets if target[2] not in absent]
        runs: dict[str, Callable[[int], tuple[int, float]]] = {}
        budgets: dict[str, int] = {}
        for name in dict.fromkeys(name for target in targets for name in target[1:3]):
            form = name
            if name == RELEASE:  # which has no compiled environments
                assert self.release is not None
                form = "torch" if "torch" in race.steps else "fused"
                runs[name] = partial(_run_ours, self.release, form, race.submission)
            elif name in _OURS:
                runs[name] = partial(_run_ours, self.server, name, race.submission)
                if name != "torch":  # a first run compiles its environment, and some updates
                    runs[name](_FIRST_STEPS)
            else:
                runs[name] = partial(self._run_peer, name, race.submission)
            budgets[name] = int(race.steps[form] * self.seconds / USUAL_SECONDS)

        speeds: dict[str, list[float]] = {name: [] for name in runs}
        for _ in range(self.repeats):
            for name, run in runs.items():
                budgets[name], speed = _long_enough(run, budgets[name], self.seconds)
                speeds[name].append(speed)
        for title, form, peer, least in targets:
            ours, theirs = median(speeds[form]), median(speeds[peer])
            yield Verdict(
                title,
                f"{ours:,.0f} steps/s",
                f"{'stepped from Python' if peer in _OURS else peer}: {theirs:,.0f} steps/s",
                f"{ours / theirs:.2f}×",
                f"{least:g}×",
                ours / theirs >= least,
                {name: speeds[name] for name in (form, peer)},
            )

    def race_rejax(self) -> Verdict:
        """From the submission to the end, against Rejax's compilation and training."""
        seconds: dict[str, list[float]] = {"fused": [], "Rejax": []}
        for _ in range(self.repeats):
            experiment = finished(self.server, self.server.post("/experiments", EXAMPLE | TRAINING_ONLY))
            seconds["fused"].append(
                seconds_between(experiment["created_at"], experiment["runs"][0]["finished_at"])
            )
            result = run_peer(
                "rejax_ppo", {"spec": experiment["spec"]}, self.pythons["Rejax"] or sys.executable
            )
            self.versions.update(result["versions"])
            seconds["Rejax"].append(result["compilation"] + result["seconds"])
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

    def _run_peer(self, name: str, submission: Json, steps: int) -> tuple[int, float]:
        spec = self.server.post("/experiments/validate", submission | {"n_timesteps": steps})["spec"]
        python = self.pythons.get(name) or sys.executable
        library = "sbx" if name == "SBX" else loading_class(load_spec(spec).hyperparams)
        result = run_peer(
            _PEERS[name], {"library": library, "spec": spec}, python, one_thread=name != _THREADED
        )
        self.versions.update(result["versions"])
        return result["steps"], result["seconds"]


def _run_ours(server: Server, form: str, submission: Json, steps: int) -> tuple[int, float]:
    body = submission | TRAINING_ONLY | _OURS[form] | {"n_timesteps": steps, "device": "cpu"}
    experiment = finished(server, server.post("/experiments", body))
    spec, (run,) = experiment["spec"], experiment["runs"]
    if run["compute"] != body["compute"]:
        raise SystemExit(f"The run did not use the {body['compute']} learner: {run['compute_reason']}")
    if spec["vec_env_type"] != body["vec_env_type"] or any("from Python" in note for note in run["notes"]):
        raise SystemExit(f"The run's environment was not {body['vec_env_type']}: {run['notes']}")
    # The steps before learning starts are nearly free, and the peers are timed without them.
    free = spec["hyperparams"].get("learning_starts", 0)
    return run["step"] - free, seconds_between(run["started_at"], run["finished_at"])


def _long_enough(run: Callable[[int], tuple[int, float]], budget: int, least: float) -> tuple[int, float]:
    """A budget whose run lasts `least` seconds, and that run's steps a second."""
    while True:
        steps, seconds = run(budget)
        if seconds >= least:
            return budget, steps / seconds
        budget = int(max(steps, budget) * 1.2 * least / seconds)
