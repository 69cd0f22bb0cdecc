import numpy as np
import pytest

from tests.compare.lab import RETURN, open_lab

RISING, FLAT = np.linspace(20, 480, 50), np.full(50, 9.4)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab")) as opened:
        yield opened


def findings(lab, experiment, **params):
    return lab.api.get(f"/experiments/{experiment}/diagnostics", params=params).json()["items"]


def switching(before, after, at=20):
    return np.where(np.arange(50) < at, before, after)


def spike(usual, height):
    return np.where(np.arange(50) == 20, height, usual)


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ({RETURN: FLAT, "train/approx_kl": spike(0.01, 30)}, "kl_explosion"),
        ({RETURN: RISING, "losses/approx_kl": switching(0.01, 0.8)}, "kl_explosion"),
        ({RETURN: FLAT, "train/entropy_loss": switching(-0.6, -1e-9)}, "entropy_collapse"),
        ({RETURN: FLAT, "losses/entropy": switching(0.6, 0.001)}, "entropy_collapse"),
        ({RETURN: FLAT, "train/std": switching(1, 0.001)}, "entropy_collapse"),
        ({RETURN: RISING, "train/critic_loss": switching(1, 1e9)}, "value_divergence"),
        ({"train/value_loss": switching(1, np.nan)}, "value_divergence"),
        (
            {RETURN: FLAT, "train/loss": switching(0.1, 500), "rollout/exploration_rate": [1]},
            "value_divergence",
        ),
    ],
)
def test_a_sick_run_is_named_with_the_step_where_it_began(lab, log, kind):
    (finding,) = findings(lab, lab.imported("sick", [{RETURN: RISING}, log], status="running"))
    assert finding["kind"] == kind
    assert finding["tag"] in log
    assert [(run["seed"], run["step"]) for run in finding["runs"]] == [(1, 2100)]
    assert finding["message"].startswith("In seed 1, from step 2,100, ")


@pytest.mark.parametrize(
    "log",
    [
        pytest.param({}, id="nothing logged"),
        pytest.param({RETURN: [np.nan], "train/entropy_loss": [np.nan] * 3}, id="nothing finite"),
        pytest.param({RETURN: RISING, "train/approx_kl": spike(0.01, 3)}, id="a leap that did no harm"),
        pytest.param({RETURN: RISING, "train/entropy_loss": switching(-0.6, 0)}, id="sure and right"),
        pytest.param({RETURN: FLAT, "losses/entropy": np.linspace(0.1, -0.01, 50)}, id="continuous entropy"),
        pytest.param(
            {RETURN: RISING, "train/value_loss": switching(1e-6, 3000)}, id="loss grows with return"
        ),
        pytest.param({RETURN: FLAT, "train/value_loss": spike(1, 1e12)}, id="a spike in the loss"),
        pytest.param({"train/loss": switching(1, 1e9)}, id="not a value loss"),
    ],
)
def test_a_healthy_run_is_left_alone(lab, log):
    assert findings(lab, lab.imported("healthy", [log])) == []


@pytest.mark.parametrize(
    ("scores", "far_off"),
    [
        ([500, 500, 9], [2]),
        ([500, 20, 490, 480, 30], [1, 4]),
        ([500, 500, 500, 470], []),
        ([100, 200, 300, 400, 500], []),
        ([500, 9], []),
    ],
)
def test_seeds_far_off(lab, scores, far_off):
    found = findings(lab, lab.trained("seeds", scores, logs=[{RETURN: RISING}] * 5))
    assert [run["seed"] for finding in found for run in finding["runs"]] == far_off


@pytest.mark.parametrize(("loss", "kinds"), [(500, []), (50_000, ["value_divergence"])])
def test_a_sum_over_quantiles_may_be_larger(lab, loss, kinds):
    log = {RETURN: FLAT, "train/loss": switching(0.1, loss), "rollout/exploration_rate": [1]}
    found = findings(lab, lab.trained("quantiles", [9], logs=[log], algo="qrdqn"))
    assert [each["kind"] for each in found] == kinds


def test_one_run_can_be_asked_about(lab):
    experiment = lab.trained("seeds", [500, 500, 9])
    first, _, last = lab.api.get(f"/experiments/{experiment}").json()["runs"]
    assert findings(lab, experiment, run_id=first["id"]) == []
    (finding,) = findings(lab, experiment, run_id=last["id"])
    assert finding["message"] == "In seed 2, the score is 9; the median is 500."


@pytest.mark.parametrize(
    ("algo", "hyperparams", "kinds"),
    [
        ("ppo", {}, []),
        ("dqn", {}, []),
        ("ppo", {"learning_rate": 0.1}, ["kl_explosion", "entropy_collapse"]),
        ("dqn", {"learning_rate": 0.01, "target_update_interval": 1}, ["value_divergence"]),
    ],
)
def test_real_trainings(server, algo, hyperparams, kinds):
    trained = server.train(project="diagnostics", algo=algo, n_timesteps=12_000, hyperparams=hyperparams)
    assert [
        each["kind"] for each in server.get(f"/experiments/{trained['id']}/diagnostics")["items"]
    ] == kinds
