import json

from rldeck.cli.main import main

PLUGIN = """
import gymnasium as gym

class Gate(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, values):
        print("connecting")
        self.values = values

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return (1, 0.0, False, False, {})[: self.values]

gym.register("Gate-v0", Gate, max_episode_steps=5)
"""


def check(tmp_path, capfd, *arguments):
    (plugin := tmp_path / "gate.py").write_text(PLUGIN)
    status = main(["check", "Gate-v0", "--plugin", str(plugin), "--steps", "20", *arguments])
    return status, capfd.readouterr().out


def test_warnings_leave_the_status_at_zero(tmp_path, capfd):
    status, out = check(tmp_path, capfd, "--env-kwargs", "values:5")
    assert status == 0
    assert "Random return    0 ± 0 over 4 episodes of 5.000 steps" in out
    assert out.endswith("No faults, and 1 warning.\n")


def test_a_fault_is_status_one_and_the_environment_s_prints_stay_out_of_the_json(tmp_path, capfd):
    status, out = check(tmp_path, capfd, "--env-kwargs", "values:4", "--json")
    [fault] = json.loads(out)["faults"]
    assert (status, "step() of Gate-v0 returned four values" in fault) == (1, True)
