import pytest

from rldeck.features.studies.space import with_params
from tests.support.studies import start_study, study_request

SHOP = {
    "env_id": "Shop-v0",
    "n_timesteps": 128,
    "hyperparams": {"n_steps": 64, "learning_rate": 0.01},
    "info_metrics": {"lost": "sum", "fill_rate": "last"},
    "env_kwargs": {"stock_cost": 3},
}
COSTS = {"env_kwargs.stock_cost": [5, 0]}


def test_a_study_finds_the_reward_under_which_a_cost_is_lowest(server):
    search = {"space": COSTS, "sampler": "grid", "n_trials": 2, "n_finalists": 2, "n_confirmation_seeds": 1}
    path = start_study(server, SHOP, metric="lost", higher_is_better=False, **search)
    study = server.wait(path)
    assert {trial["params"]["env_kwargs.stock_cost"]: trial["value"] for trial in study["trials"]} == {
        0: 0,
        5: 4,
    }
    best = study["best"]
    assert best["params"] == study["leader"]["params"] == {"env_kwargs.stock_cost": 0}
    assert (study["top_value"], best["value"], best["untuned_value"], best["beats_untuned"]) == (
        0,
        0,
        4,
        True,
    )
    assert server.get(f"{path}/trials/best")["submission"]["env_kwargs"] == {"stock_cost": 0}
    assert any("makes the task easier" in warning for warning in study["warnings"])

    [run] = server.get(f"/experiments/{best['experiment_id']}")["runs"]
    again = server.post(f"/runs/{run['id']}/evaluations", {"episodes": 2})
    assert (
        run["score"]["metrics"]
        == server.wait(f"/evaluations/{again['id']}")["metrics"]
        == {"lost": 0, "fill_rate": 1}
    )


def test_by_returns_all_trials_are_evaluated_under_the_specs_own_reward(server):
    study = server.wait(start_study(server, SHOP, space={"env_kwargs.stock_cost": [-100]}, n_trials=1))
    assert (study["spec"]["eval_env_kwargs"], study["best"]["value"]) == ({"stock_cost": 3}, 4 * (1 - 3))


def test_a_trial_without_the_metric_fails_with_the_cause(server):
    path = start_study(server, SHOP | {"info_metrics": "auto"}, metric="fillrate", n_trials=1)
    assert "no 'fillrate' in its info. Did you mean 'fill_rate'?" in server.wait(path, "failed")["error"]


@pytest.mark.parametrize(
    ("fields", "field"),
    [({"metric": "day"}, "metric"), ({"space": {"env_kwargs.stok_cost": [1]}}, "space.env_kwargs.stok_cost")],
)
def test_what_no_trial_could_have_is_refused(server, fields, field):
    response = server.api.post("/studies/validate", json=study_request(SHOP, **fields))
    assert [error["field"] for error in response.json()["errors"]] == [field]


def test_a_nested_argument_leaves_those_beside_it():
    submission = {"env_kwargs": {"weights": {"holding": 1, "lost": 2}, "days": 3}}
    changed = with_params(submission, {"env_kwargs.weights.lost": 9, "gamma": 0.5})
    assert changed == {
        "env_kwargs": {"weights": {"holding": 1, "lost": 9}, "days": 3},
        "hyperparams": {"gamma": 0.5},
    }
    assert submission["env_kwargs"]["weights"]["lost"] == 2
