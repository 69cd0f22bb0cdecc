"""Scripts that do what a test asks of them."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from pathlib import Path

import rldeck
from rldeck_engine import load_policy
from rldeck_engine.plugins import register_command, register_script

HERE = Path(__file__).parent


def play(make_env, steps):
    env = make_env()
    env.reset()
    for _ in range(steps):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
    env.close()


@register_script("wanderer", hyperparams={"act": "push", "device": "own", "elsewhere": False})
def wander(run):
    """Acts at random."""
    print("wandering on", run.hyperparams["device"])
    if run.hyperparams["elsewhere"]:
        helper = multiprocessing.get_context("spawn").Process(target=play, args=(run.make_env, 40))
        helper.start()
        helper.join()
    play(run.make_env, run.n_timesteps)
    run.writer.add_scalar("rollout/ep_rew_mean", -1, 0)
    rldeck.Writer().add_scalar("train/loss", 0.5, 7)
    (run.folder / "notes.txt").write_text(f"seed {run.seed}")
    if run.hyperparams["act"] == "borrowed":
        return load_policy(HERE / "borrowed.zip").predict
    return {"push": lambda obs: 1, "pair": lambda obs: (1, None), "none": None}[run.hyperparams["act"]]


@register_script("climber", hyperparams={"height": 1.0})
def climb(run):
    """A low one waits to be pruned."""
    for step in range(10, run.n_timesteps + 1, 10):
        run.writer.add_scalar("height", run.hyperparams["height"] * step, step)
        if run.hyperparams["height"] < 0 and step == 80:
            time.sleep(600)


@register_script("graceful")
def end_early_if_asked(run):
    asked = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: asked.set())
    print("listening")
    asked.wait(600)
    return lambda obs: 0


@register_script("fragile")
def break_once(run):
    first = not (mark := HERE.parent / f"broke-{run.writer.run_id}").exists()
    mark.touch()
    run.writer.add_scalar("old" if first else "return", 1, 1)
    (run.folder / ("old" if first else "new")).touch()
    if first:
        os.kill(os.getpid(), signal.SIGKILL)


register_command(
    "doer",
    [
        sys.executable,
        "program.py",
        "{task}",
        "{word}",
        "--level={level}",
        "{seed}",
        "{env_id}",
        "{n_timesteps}",
    ],
    hyperparams={"task": "log", "word": "plain", "level": 1.0},
    env={"GIVEN": "yes"},
)
