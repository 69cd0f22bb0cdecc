"""A callback, an algorithm and a script that log media."""

import os
import signal
from pathlib import Path

import numpy as np
from tensorboardX import SummaryWriter

from rldeck_engine import Callback
from rldeck_engine.algorithms.ppo import PPO
from rldeck_engine.plugins import register_algorithm, register_callback, register_script


def is_first_time(name):
    first = not (mark := Path(os.environ["TEST_MARKS"], name)).exists()
    mark.touch()
    return first


def frame(shade):
    return np.full((3, 2, 2), shade, np.uint8)


@register_callback("painter")
class Painter(Callback):
    """In its first attempt it saves a state at step 32, stores two more images, and dies."""

    every = 16

    def __init__(self):
        self.shift = 0 if is_first_time("painter") else 100

    def on_step(self, trainer):
        if trainer.step == 32 and not self.shift:
            trainer._supervisor.save_recovery(trainer.state_dict(), wait=True)
        trainer.writer.add_image("frame", frame(trainer.step + self.shift), trainer.step)
        if trainer.step == 48 and not self.shift:
            trainer.writer.flush(lambda *_: None, wait=True)
            os.kill(os.getpid(), signal.SIGKILL)

    def on_training_end(self, trainer):
        trainer.writer.add_text("long", "x" * 2**21)


@register_algorithm("ppo_watched")
class WatchedPPO(PPO):
    def update(self, rollout):
        self.writer.add_histogram("rewards", rollout.rewards, self.budget.steps)
        return super().update(rollout)


@register_script("sketcher")
def sketch(run):
    shift = 0 if is_first_time("sketcher") else 100
    run.writer.add_image("frame", frame(1 + shift), 1)
    with SummaryWriter(str(run.folder / "tb")) as files:
        files.add_image("drawn", frame(2 + shift), 2)
    if not shift:
        os.kill(os.getpid(), signal.SIGKILL)
