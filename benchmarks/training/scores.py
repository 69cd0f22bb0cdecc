"""Trains the tuned presets through the API, and holds their closing evaluations against a floor.

    python -m benchmarks.training.scores                  # every row that has no result yet
    python -m benchmarks.training.scores dqn CartPole     # rows whose name holds one of these words
    python -m benchmarks.training.scores --sb3            # also SB3, on the same seeds, for a missed floor
    python -m benchmarks.training.scores dqn-MountainCar --seeds 20 --sb3-always     # to tell luck from a bug

Results are saved row by row, so the command can be stopped and started again. The exit status is 1 when a
floor is missed. The RL Zoo figures are from its `benchmark.md` at commit 22e3ff2: one training run each.
"""

import argparse
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.training.peers import run_peer
from benchmarks.training.product import Json, describe_machine, finished, serve
from rldeck.spec import BUILT_IN_ALGORITHMS
from tests.support.server import Server


class Row(NamedTuple):
    env_id: str
    algo: str
    steps: int
    zoo: str
    floor: float | None
    seeds: int = 5
    measure: str = "mean"
    suffix: str = ""

    @property
    def name(self) -> str:
        return f"{self.algo}-{self.env_id}{self.suffix}"

    def middle(self, scores: list[Json]) -> float:
        return float(median(score[self.measure] for score in scores))

    def is_reached(self, scores: list[Json]) -> bool:
        return self.floor is None or self.middle(scores) >= self.floor


ROWS = (
    Row("CartPole-v1", "ppo", 100_000, "500", 475),
    Row("CartPole-v1", "a2c", 500_000, "500", 475),
    Row("CartPole-v1", "dqn", 50_000, "500", 475),
    Row("CartPole-v1", "qrdqn", 50_000, "500", 475),
    Row("CartPole-v1", "trpo", 100_000, "", 475),
    Row("CartPole-v1", "ars", 50_000, "500", 475),
    Row("CartPoleNoVel-v1", "ppo_lstm", 100_000, "", 400),
    Row("CartPoleNoVel-v1", "ppo", 100_000, "", None),
    Row("Acrobot-v1", "ppo", 1_000_000, "-74", -95),
    Row("Acrobot-v1", "a2c", 500_000, "-83", -95),
    Row("Acrobot-v1", "dqn", 100_000, "-77", -95),
    Row("Acrobot-v1", "qrdqn", 100_000, "-69", -95),
    Row("Acrobot-v1", "ars", 500_000, "-83", -100),
    Row("MountainCar-v0", "ppo", 1_000_000, "-110", -125),
    Row("MountainCar-v0", "a2c", 1_000_000, "-111", -125),
    Row("MountainCar-v0", "dqn", 120_000, "-101", -125),
    Row("MountainCarContinuous-v0", "ppo", 20_000, "88", 85),
    Row("MountainCarContinuous-v0", "a2c", 100_000, "91", 85),
    Row("MountainCarContinuous-v0", "sac", 50_000, "95", 85),
    Row("Pendulum-v1", "sac", 20_000, "-157", -200),
    Row("Pendulum-v1", "td3", 20_000, "-152", -200),
    Row("Pendulum-v1", "ddpg", 20_000, "-152", -200),
    Row("Pendulum-v1", "tqc", 20_000, "-151", -200),
    Row("Pendulum-v1", "crossq", 20_000, "", -200),
    Row("Pendulum-v1", "ppo", 100_000, "-172", -250),
    Row("Pendulum-v1", "trpo", 100_000, "", -250),
    Row("LunarLander-v3", "ppo", 1_000_000, "242 (v2)", 220),
    Row("LunarLander-v3", "dqn", 100_000, "154 (v2)", 100),
    Row("LunarLanderContinuous-v3", "ppo", 1_000_000, "271 (v2)", 220),
    Row("parking-v0", "sac", 100_000, "", 0.8, seeds=1, measure="success_rate"),
    Row("HalfCheetah-v5", "ppo", 1_000_000, "5,819 (v3)", None, seeds=1),
)


def train(server: Server, row: Row) -> Json:
    submission = {
        "name": row.name,
        "algo": row.algo,
        "env_id": row.env_id,
        "n_timesteps": row.steps,
        "seeds": list(range(row.seeds)),
        "eval_freq": 0,
        "save_freq": 0,
        "video": False,
    }
    # With a data folder that is kept, the key finds the experiment that an interrupted command left.
    response = server.api.post("/experiments", json=submission, headers={"Idempotency-Key": row.name})
    if response.is_error:
        raise SystemExit(f"{row.name} was refused: {response.text}")
    experiment = finished(server, response.json())
    runs = sorted(experiment["runs"], key=lambda run: run["seed"])
    return {
        "compute": runs[0]["compute"],
        "rldeck": [run["score"] for run in runs],
        "spec": experiment["spec"],
    }


def train_sb3(row: Row, spec: Json, slots: int) -> list[Json]:
    request = {"library": BUILT_IN_ALGORITHMS[row.algo].sb3_class, "spec": spec}
    with ThreadPoolExecutor(slots) as pool:
        return list(pool.map(lambda seed: run_peer("baselines", request | {"seed": seed}), range(row.seeds)))


def table(rows: list[Row], results: Json) -> str:
    lines = [
        "| environment | algorithm | steps | median | seeds | floor | RL Zoo | SB3, same seeds |",
        "| --- | --- | --: | --: | --- | --: | --: | --- |",
    ]
    for row in rows:
        show = ("{:.0%}" if row.measure == "success_rate" else "{:,.0f}").format
        floor = "none" if row.floor is None else show(row.floor)
        work = f"{row.env_id} | {row.algo.upper()} | {row.steps:,}"
        if (result := results.get(row.name)) is None:
            lines.append(f"| {work} | not run | | {floor} | {row.zoo} | |")
            continue
        seeds = {
            name: ", ".join(show(s[row.measure]) for s in result.get(name, [])) for name in ("rldeck", "sb3")
        }
        cells = (
            work,
            show(row.middle(result["rldeck"])) + ("" if row.is_reached(result["rldeck"]) else " (missed)"),
            seeds["rldeck"],
            floor,
            row.zoo,
            f"{show(row.middle(result['sb3']))} ({seeds['sb3']})" if "sb3" in result else "",
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def save(path: Path, rows: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps({"machine": describe_machine(), "rows": rows}, indent=1) + "\n")
    draft.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", help="parts of rows' names, such as ppo-CartPole-v1 or Pendulum")
    parser.add_argument(
        "--results", type=Path, default=Path("rldeck-scores.json"), help="default: %(default)s"
    )
    parser.add_argument("--slots", type=int, default=os.cpu_count(), help="default: the cores")
    parser.add_argument(
        "--data-dir", type=Path, help="keep the runs, to resume within a row or to browse them"
    )
    parser.add_argument("--seeds", type=int, help="so many for each row, saved apart from the table's own")
    parser.add_argument("--sb3", action="store_true", help="train SB3 where a floor is missed")
    parser.add_argument("--sb3-always", action="store_true", help="train SB3 for every row")
    parser.add_argument("--show", action="store_true", help="print the saved results, and train nothing")
    options = parser.parse_args()
    rows = [row for row in ROWS if any(word.lower() in row.name.lower() for word in options.words or [""])]
    if not rows:
        parser.error(f"no row is named so; the rows are {', '.join(row.name for row in ROWS)}")
    if options.seeds:
        rows = [row._replace(seeds=options.seeds, suffix=f"-{options.seeds}-seeds") for row in rows]

    results: Json = json.loads(options.results.read_text())["rows"] if options.results.exists() else {}
    if options.show:
        print(table(rows, results))
        return
    if missing := [row for row in rows if row.name not in results]:
        with serve(options.slots, options.data_dir) as server:
            for row in missing:
                results[row.name] = train(server, row)
                save(options.results, results)
                print(table([row], results).splitlines()[-1], flush=True)

    missed = [row for row in rows if not row.is_reached(results[row.name]["rldeck"])]
    for row in rows if options.sb3_always else missed if options.sb3 else []:
        if "sb3" not in results[row.name]:
            results[row.name]["sb3"] = train_sb3(row, results[row.name]["spec"], options.slots)
            save(options.results, results)
    print(f"\n{table(rows, results)}")
    raise SystemExit(bool(missed))


if __name__ == "__main__":
    main()
