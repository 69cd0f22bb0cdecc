"""CartPoles that are slow, or go wrong on cue."""

import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

from gymnasium.envs.classic_control import CartPoleEnv

from rldeck_engine import Callback
from rldeck_engine.plugins import register_callback, register_env

CUES = os.environ.get("TEST_CUES")


def is_cued(name):
    """A test cues all of its server's runs by making a file. Cues change time alone, never a result."""
    return CUES is not None and os.access(f"{CUES}/{name}", os.F_OK)


@register_callback("slow_checkpoint")
class SlowCheckpoint(Callback):
    every = 0

    def state_dict(self):
        while is_cued("hold_checkpoint"):
            Path(CUES, "in_checkpoint").touch()
            time.sleep(0.05)
        return {}


class FaultyCartPole(CartPoleEnv):
    def __init__(
        self, delay=0.0, raise_at=None, segfault_at=None, say=None, start_child=False, render_mode=None
    ):
        super().__init__(render_mode=render_mode)
        self.delay, self.raise_at, self.segfault_at = delay, raise_at, segfault_at
        self.steps_taken = 0
        if say:
            print(say)
        if start_child:
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])

    def step(self, action):
        self.steps_taken += 1
        if self.steps_taken == self.raise_at:
            raise RuntimeError("The pole <b>snapped</b>")
        if self.steps_taken == self.segfault_at:
            ctypes.string_at(0)
        if is_cued("slow"):
            time.sleep(0.004)
        while is_cued("hang"):
            time.sleep(0.05)
        if self.delay:
            time.sleep(self.delay)
        return super().step(action)


register_env("FaultyCartPole-v0", FaultyCartPole, max_episode_steps=500)
