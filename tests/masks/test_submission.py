"""What is known of masks before a run: in the catalogue, at submission, and from `rldeck check`."""

import gymnasium as gym
import pytest

from rldeck.spec import Catalogue, PluginInfo, SpecError, resolve
from rldeck.spec.plugins.definition import DEFINED
from rldeck.zoo import to_zoo
from rldeck_engine import Trainer
from rldeck_engine.algorithms.dqn import DQN
from rldeck_engine.algorithms.ppo import PPO
from rldeck_engine.catalogue.probe import describe_env
from rldeck_engine.envs import EnvError
from rldeck_engine.envs.checkup import check_env
from rldeck_engine.nets.torch import ActorCritic
from rldeck_engine.plugins import PluginError, register_algorithm
from tests.engine.own_algorithms.plugin import forget
from tests.masks.subjects import spec_for
from tests.support.plugins.strict import Strict


class Late(Strict):
    """Gives no mask with a reset."""

    def reset(self, **options):
        obs, _ = super().reset(**options)
        self.parts[0][:] = 1
        return obs, {}


gym.register("LateMasks-v0", Late, max_episode_steps=1, kwargs={"source": "info"})


@pytest.fixture(scope="module")
def catalogue():
    stock = [
        describe_env(gym.spec(env_id), step=False) for env_id in ("Taxi-v4", "CartPole-v1", "Pendulum-v1")
    ]
    stock[0] = stock[0].model_copy(update={"vec_env_types": ("dummy", "envpool")})
    return Catalogue(environments={info.id: info for info in stock}, wrappers={"mine": PluginInfo()})


def submit(catalogue, algo, env_id, hyperparams, **fields):
    return resolve(
        {"algo": algo, "env_id": env_id, "preset": "defaults", "hyperparams": hyperparams} | fields, catalogue
    )


@pytest.mark.parametrize(
    ("algo", "env_id", "hyperparams", "fields", "stored", "warning"),
    [
        ("ppo", "Taxi-v4", {}, {}, True, ""),
        ("dqn", "Taxi-v4", {}, {"env_kwargs": {"is_rainy": True}}, True, ""),
        ("a2c", "Taxi-v4", {"action_masking": False}, {}, False, "Leave out action_masking: false"),
        ("es", "Taxi-v4", {"env_wrapper": "mine"}, {}, False, "es cannot mask"),
        ("ppo", "CartPole-v1", {}, {}, False, ""),
        ("ppo", "Pendulum-v1", {}, {}, False, ""),
        ("sac", "Pendulum-v1", {"action_masking": False}, {}, False, ""),
        ("ppo", "CartPole-v1", {"env_wrapper": "mine"}, {}, "auto", ""),
        ("es", "Taxi-v4", {}, {}, False, "es cannot mask actions. These can: ppo, a2c, dqn"),
        ("ppo", "Taxi-v4", {}, {"vec_env_type": "envpool"}, False, "Its envpool form gives none"),
        ("ppo", "Taxi-v4", {"env_wrapper": "frame_skip"}, {}, True, ""),
    ],
)
def test_it_is_stored_resolved(catalogue, algo, env_id, hyperparams, fields, stored, warning):
    resolution = submit(catalogue, algo, env_id, hyperparams, **fields)
    assert resolution.spec.hyperparams.masking == stored
    assert warning in resolution.warnings[0] if warning else resolution.warnings == []


@pytest.mark.parametrize(
    ("algo", "env_id", "said"),
    [
        ("es", "Taxi-v4", "This algorithm cannot mask actions"),
        ("ppo", "CartPole-v1", "CartPole-v1 gives no masks"),
        ("ppo", "Pendulum-v1", r"Only Discrete and MultiDiscrete actions can be masked, and these are Box"),
    ],
)
def test_masks_that_cannot_be_had_are_refused(catalogue, algo, env_id, said):
    with pytest.raises(SpecError, match=said) as refusal:
        submit(catalogue, algo, env_id, {"action_masking": True})
    assert [error.field for error in refusal.value.errors] == ["hyperparams.action_masking"]


def test_a_wrapper_that_would_repeat_an_invalid_action_is_refused(catalogue):
    sticky = {"env_wrapper": {"gymnasium.wrappers.StickyAction": {"repeat_action_probability": 0.5}}}
    with pytest.raises(SpecError, match=r"env_wrapper: StickyAction would repeat an action"):
        submit(catalogue, "ppo", "Taxi-v4", sticky)
    submit(catalogue, "ppo", "Taxi-v4", sticky | {"action_masking": False})
    submit(catalogue, "ppo", "CartPole-v1", sticky)


def test_rl_zoos_file_names_masks_only_where_there_are_any(catalogue):
    plain, masked = (to_zoo(submit(catalogue, "ppo", each, {}).spec) for each in ("CartPole-v1", "Taxi-v4"))
    assert "action_masking" not in plain.yaml
    assert "RL Zoo does not know action_masking" in masked.warnings[0]


@pytest.mark.parametrize("env_id", ["Strict-v0", "StrictVector-v0"])
@pytest.mark.parametrize("source", ["method", "info", "observation"])
def test_the_catalogue_finds_the_masks_with_a_valid_step(env_id, source):
    assert describe_env(gym.spec(env_id), True, {"source": source, "sizes": [9, 9]}).masks == source


def test_masks_that_begin_only_with_the_first_step_are_not_passed_over():
    assert describe_env(gym.spec("LateMasks-v0"), True).masks == "info"
    with Trainer(spec_for("ppo", "LateMasks-v0")) as trainer, pytest.raises(EnvError, match="After a reset"):
        trainer.learn()


@pytest.mark.parametrize(
    ("env_id", "env_kwargs"),
    [("Strict-v0", {}), ("Strict-v0", {"source": "info", "sizes": [3, 4]}), ("CompiledStrict-v0", {})],
    ids=str,
)
def test_a_check_plays_valid_actions(env_id, env_kwargs):
    report = check_env(env_id, env_kwargs, steps=100)
    assert (report.faults, report.warnings, report.resumes_exactly) == ((), (), True)
    assert 0.3 < report.valid_share < 0.7


class Blind(PPO):
    def differentiate(self, samples, rows):
        distribution, _ = self.networks(samples.observations[rows])
        self.optimizer.backward(distribution.entropy().mean())


class Greedy(DQN):
    def next_values(self, batch):
        return self.networks.q_net_target(batch.next_observations).amax(1)


class Counting(DQN):
    def update(self, batch):
        return super().update(batch) | {"size": len(batch.rewards)}


class Unmasked(ActorCritic):
    def act(self, inputs, noise):
        return super().act(inputs, noise)


@pytest.mark.parametrize(
    ("algorithm", "networks", "culprit"),
    [
        (Blind, None, "Blind.differentiate"),
        (Greedy, None, "Greedy.next_values"),
        (type("Plain", (PPO,), {"__module__": __name__}), Unmasked, "Unmasked.act"),
        (Counting, None, None),
    ],
)
def test_a_plugin_masks_unless_its_own_code_would_ignore_the_masks(catalogue, algorithm, networks, culprit):
    register_algorithm("mine", networks=networks)(algorithm)
    try:
        offering = catalogue.model_copy(update={"algorithms": {"mine": DEFINED["mine"].published}})
        resolution = submit(offering, "mine", "Taxi-v4", {})
    finally:
        forget("mine")
    assert resolution.spec.hyperparams.action_masking is (culprit is None)
    assert f"since {culprit} ignores" in resolution.warnings[0] if culprit else not resolution.warnings


class Careless(DQN):
    def explore(self, warming_up):
        return self.env.masks.argmin(axis=1)


def test_a_plugins_invalid_action_never_reaches_the_environment():
    register_algorithm("mine")(Careless)
    try:
        with (
            Trainer(spec_for("dqn") | {"algo": "mine"}) as trainer,
            pytest.raises(PluginError, match="rules out"),
        ):
            trainer.learn()
    finally:
        forget("mine")


def test_a_server_trains_scores_and_films_a_strict_environment(server):
    small = spec_for("ppo", env_kwargs={"source": "info"}, project="masks")
    experiment = server.train(**small)
    assert experiment["spec"]["hyperparams"]["action_masking"] is True
    run = experiment["runs"][0]["id"]
    server.wait(f"/evaluations/{server.post(f'/runs/{run}/evaluations', {'episodes': 3})['id']}")
    server.wait(f"/rollouts/{server.post(f'/runs/{run}/rollouts', {'episodes': 2})['id']}")


def test_a_server_says_at_submission_that_an_algorithm_cannot_mask(server):
    spec = {"algo": "trpo", "env_id": "Strict-v0", "env_kwargs": {"source": "info"}}
    (warning,) = server.post("/experiments/validate", spec)["warnings"]
    assert "Strict-v0 gives action masks, but they are not used. trpo cannot mask" in warning


def test_the_first_run_settles_what_only_a_plugins_wrapper_can_tell(server):
    spec = spec_for("ppo", "CartPole-v1", {"env_wrapper": "hidden_masks"}, project="masks")
    grid = {"base": spec | {"video": False}, "grid": {"hyperparams.gamma": [0.5]}}
    (made,) = server.post("/experiments/grid", grid)["items"]
    assert server.wait(f"/experiments/{made['id']}")["spec"]["hyperparams"]["action_masking"] is True
    assert [each["id"] for each in server.post("/experiments/grid", grid)["items"]] == [made["id"]]
