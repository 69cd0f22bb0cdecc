"""A plugin that takes a data file, and a worker with it beside a test's server."""

from contextlib import contextmanager

from rldeck.server.launcher.guest import GuestWorker
from rldeck.settings import Settings
from tests.pinning.files import write_files
from tests.support.waiting import wait_until

KIOSK = """
import os

import gymnasium as gym
import numpy as np

class Kiosk(gym.Env):
    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, demand):
        # As a compiled reader would, which Python does not see opening the file.
        self.demand = float(os.popen(f"find {demand} -type f | xargs cat").read())

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), self.demand, False, False, {}

class Booth(Kiosk):
    metadata = {"render_modes": [], "single_instance": True}

    def __init__(self):
        self.demand = 1.0

gym.register("Kiosk-v0", entry_point=Kiosk, max_episode_steps=1)
gym.register("Booth-v0", entry_point=Booth, max_episode_steps=1)
DEMAND = os.path.dirname(__file__) + "/demand.csv"
gym.register("Stand-v0", entry_point=lambda: Kiosk(DEMAND), max_episode_steps=2)
"""
FILES = {"kiosk.py": KIOSK, "demand.csv": "3", "weeks/1.csv": "4"}


@contextmanager
def guest_worker(server, folder, *arguments):
    write_files(folder, FILES)
    guest = GuestWorker(Settings(data_dir=server.data_dir), [f"--plugin={folder}/kiosk.py", *arguments])

    def is_ready():
        guest.check()
        return any(
            each["id"] == guest.id and each["state"] == "ready" for each in server.get("/workers")["items"]
        )

    try:
        wait_until(is_ready, "the plugin's worker", timeout=600)
        yield
    finally:
        guest.await_leaving(60)
