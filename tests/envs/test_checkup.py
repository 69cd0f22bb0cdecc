import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rldeck_engine.envs.checkup import check_env
from rldeck_engine.plugins import register_env, register_vector_env
from tests.envs import toys  # noqa: F401  (registers them)


class Kiln(gym.Env):
    """Observes its step count, and pays 2 for each of an episode's four steps, unless it has a quirk."""

    observation_space = spaces.Box(0, 4, (1,))
    action_space = spaces.Discrete(2)
    n_open = firings = 0

    def __init__(self, quirk=None):
        if quirk == "alone" and Kiln.n_open:
            raise RuntimeError("in use")
        Kiln.n_open += 1
        self.quirk = quirk
        if quirk == "boundless":
            limit = np.finfo(np.float64).max
            self.action_space = spaces.Box(-limit, limit, (2,), np.float64)

    def close(self):
        Kiln.n_open -= 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count, self.firings = 0, self.firings + 1
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.count += 1
        reward = {"wears": self.firings, "nan": np.nan, "rich": 5e4, "poor": 0}.get(self.quirk, 2.0)
        if self.quirk == "breaks" and self.firings == 3:
            raise ValueError("cracked")
        obs = np.array([self.count * (1000 if self.quirk == "hot" else 1)], np.float32)
        obs = obs.astype(np.float64) if self.quirk == "double" else obs
        return obs, reward, self.count == 4 and self.quirk != "endless", False, {}


register_env("Kiln-v0", Kiln)
register_vector_env("Kilns-v0", lambda num_envs: gym.vector.SyncVectorEnv([Kiln] * num_envs))


def checked(quirk=None):
    report = check_env("Kiln-v0", {"quirk": quirk}, steps=42)
    assert Kiln.n_open == 0
    return report


def test_a_sound_environment_gets_its_figures_and_no_word_more():
    report = checked()
    assert (report.faults, report.warnings) == ((), ())
    assert (report.seed_repeats, report.resumes_exactly, report.allows_second_instance) == (True, True, True)
    assert (report.steps, report.episodes, report.mean_length) == (42, 10, 4)
    assert (report.returns.mean, report.returns.std, report.rewards.high) == (8, 0, 2)
    seen, scale = np.arange(43) % 4, report.observations["obs"]
    assert (scale.low, scale.high, scale.mean, scale.std) == pytest.approx((0, 3, seen.mean(), seen.std()))


@pytest.mark.parametrize(
    ("quirk", "words"),
    [
        ("hot", "obs[0] was 1000, and its bounds are 0 and 4"),
        ("hot", "Values of obs reach a size of 3e+03"),
        ("rich", "Rewards reach a size of 5e+04"),
        ("poor", "Every reward was 0"),
        ("endless", "No episode ended in 42 steps"),
        ("alone", "allows only one instance"),
        ("boundless", "too large for that: from -1.8e+308"),
        ("wears", "A resume is not exact"),
        ("double", "Gymnasium's checker: The obs returned by the `step()` method"),
    ],
)
def test_what_would_hurt_a_training_is_a_warning(quirk, words):
    report = checked(quirk)
    assert report.faults == ()
    assert any(words in warning for warning in report.warnings), report.warnings
    assert (report.seed_repeats, report.resumes_exactly) == (True, quirk != "wears")


@pytest.mark.parametrize(
    ("env_id", "repeats", "resumes"),
    [
        ("Unruly-v0", False, False),
        ("Noisy-v0", True, True),
        ("Curriculum-v0", True, True),
        ("EverySpace-v0", True, True),
        ("Kilns-v0", True, False),
    ],
)
def test_whether_a_seed_repeats_and_a_resume_is_exact(env_id, repeats, resumes):
    report = check_env(env_id, steps=30)
    assert (report.faults, report.seed_repeats, report.resumes_exactly) == ((), repeats, resumes)


def test_a_fault_names_its_place():
    assert checked("nan").faults == ("At step 1, the environment gave a reward that is NaN.",)
    [fault] = checked("breaks").faults
    assert fault.startswith(f"ValueError: cracked (in step, {__file__} line ")
    assert "Did you mean Kiln-v0" in check_env("Kiln-v3").faults[0]
