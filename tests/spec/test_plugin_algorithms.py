"""A plugin's hyperparameters: as a server reads them from a catalogue, and as the plugin itself does."""

import enum
import json
import sys
from itertools import permutations
from types import SimpleNamespace
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field, field_validator, model_validator

from rldeck.features.studies.space import built_in_space, with_params
from rldeck.spec import (
    BUILT_IN_ALGORITHMS,
    ActorCriticKwargs,
    Catalogue,
    Count,
    Hyperparams,
    Positive,
    PositiveSchedule,
    RolloutHyperparams,
    Schedule,
    SpecError,
    define_algorithm,
    describe_algorithms,
    list_presets,
    load_spec,
    merge_catalogues,
    resolve,
    with_plugin,
)
from rldeck.spec.algorithms.ars import ARSHyperparams
from rldeck.spec.algorithms.dqn import DQNHyperparams
from rldeck.spec.algorithms.ppo import PPOHyperparams
from rldeck.spec.algorithms.qrdqn import QRDQNHyperparams
from rldeck.spec.catalogue import Plugin
from rldeck.spec.checks import hyperparams_errors, missing_plugin, networks_errors
from rldeck.spec.plugins.definition import DEFINED
from rldeck.spec.portability import sb3_obstacle
from rldeck.spec.submission import built_in_reading
from rldeck.zoo import from_zoo, to_zoo


class Implementation:
    """Does it differently."""


class Shape(enum.Enum):
    ROUND = "round"
    FLAT = "flat"


class Bonus(BaseModel):
    weight: Schedule = Schedule.constant(0.1)
    width: int = Field(8, ge=1)
    shape: Shape = Shape.ROUND


class Fixed(BaseModel):
    kind: Literal["fixed"] = "fixed"


class Learned(BaseModel):
    kind: Literal["learned"] = "learned"
    rate: Positive = 0.1


class NoisyKwargs(ActorCriticKwargs):
    noise: Positive = 0.5
    log_std_init: float = -1.0


class Huber(PPOHyperparams):
    """PPO with a Huber loss.

    And a second paragraph, which no form has room for.
    """

    title = "PPO, robustly"

    delta: PositiveSchedule = 1.0
    """Where the loss turns linear."""
    n_epochs: int = Field(3, le=50)
    policy_kwargs: NoisyKwargs = NoisyKwargs(net_arch=[32])
    bonus: Bonus = Bonus(width=4)
    mode: Literal["mean", "sum", "torch.median"] = "mean"
    baseline: Fixed | Learned = Learned()
    heads: Count = Field(1, le=5)
    target_kl: float | None = 0.1
    cap: float | Literal["auto"] | None = None
    band: tuple[float, float] = (0.0, 1.0)
    taps: Annotated[list[Count], Field(max_length=3)] = Field(default_factory=list)
    weights: dict[str, float] = Field(default_factory=dict)
    note: str = ""
    anything: Any = None

    @field_validator("band")
    @classmethod
    def rising(cls, band):
        if band[0] >= band[1]:
            raise ValueError("Must rise.")
        return band


class Reinforce(RolloutHyperparams):
    action_spaces = ("discrete",)

    episodes: int = 4
    horizon: int | None = None

    @field_validator("horizon")
    @classmethod
    def fill_horizon(cls, horizon, info):
        return horizon or 100 * info.data["episodes"]

    def conflicts(self):
        yield from super().conflicts()
        if self.episodes < self.n_envs:
            yield "episodes", "Must be at least n_envs."


@pytest.fixture(autouse=True)
def _no_plugin_stays():
    before = dict(DEFINED)
    yield
    DEFINED.clear()
    DEFINED.update(before)


def offering(catalogue, **models):
    """The catalogue of a worker with these algorithms, in a process that has none of them."""
    for name, model in models.items():
        define_algorithm(name, model, Implementation)
    offered = catalogue.model_copy(
        update={"algorithms": {name: DEFINED.pop(name).published for name in models}}
    )
    return Catalogue.model_validate_json(offered.model_dump_json())


@pytest.fixture(scope="module")
def served(catalogue):
    return offering(catalogue, huber=Huber, reinforce=Reinforce, plain=Hyperparams, same=DQNHyperparams)


def submission(algo="huber", **hyperparams):
    return {"algo": algo, "env_id": "CartPole-v1", "hyperparams": hyperparams}


def stored(given, catalogue):
    return json.loads(json.dumps(resolve(given, catalogue).spec.model_dump(mode="json"), allow_nan=False))


def errors_of(act, *arguments):
    with pytest.raises(SpecError) as refusal:
        act(*arguments)
    return dict(refusal.value.errors)


def test_the_server_stores_what_the_plugin_itself_would_resolve(served):
    given = submission(
        delta="lin_2",
        bonus={"weight": "cos_1", "shape": "flat"},
        taps=["1e3"],
        cap="auto",
        mode="torch.median",
    )
    spec = stored(given, served)
    values = spec["hyperparams"]
    assert (values["delta"], values["taps"], values["cap"]) == ("lin_2.0", [1000], "auto")
    assert values["bonus"] == {"weight": "cos_1.0", "width": 4, "shape": "flat"}
    assert values["baseline"] == {"kind": "learned", "rate": 0.1}
    assert stored(submission(baseline={"kind": "fixed"}), served)["hyperparams"]["baseline"] == {
        "kind": "fixed"
    }
    assert spec["plugin"]["source"].endswith(("test_plugin_algorithms", "test_plugin_algorithms.py"))
    assert stored(spec, served) == spec

    define_algorithm("huber", Huber, Implementation)
    assert stored(given, served) == spec
    own = load_spec(spec).hyperparams
    assert (type(own), own.delta.at(0.5), own.bonus.shape) == (Huber, 1.0, Shape.FLAT)


@pytest.mark.parametrize("name", BUILT_IN_ALGORITHMS)
def test_a_child_that_changes_nothing_resolves_as_its_parent(name, catalogue):
    child = type("Child", (BUILT_IN_ALGORITHMS[name],), {"__module__": __name__})
    env_id = "CartPole-v1" if "discrete" in child.action_spaces else "Pendulum-v1"
    ours = stored({"algo": name, "env_id": env_id}, catalogue)
    theirs = stored({"algo": "child", "env_id": env_id}, offering(catalogue, child=child))
    assert theirs == ours | {"algo": "child", "plugin": theirs["plugin"]}


def test_a_childs_own_defaults_go_before_its_parents_preset(served):
    values = stored(submission(policy_kwargs={"noise": 2}), served)["hyperparams"]
    tuned = stored(submission("ppo"), served)["hyperparams"]
    assert (values["n_steps"], values["n_epochs"], tuned["n_epochs"]) == (tuned["n_steps"], 3, 20)
    assert (values["policy_kwargs"]["net_arch"], values["policy_kwargs"]["noise"]) == ([32], 2)
    given = {"algo": "huber", "env_id": "MountainCarContinuous-v0"}
    anywhere = served.model_copy(update={"environments": {}})
    kwargs = stored(given, anywhere)["hyperparams"]["policy_kwargs"]
    assert (kwargs["log_std_init"], kwargs["ortho_init"]) == (-1, False)  # both are tuned
    assert stored(submission("same") | {"preset": "double"}, served)["hyperparams"]["double_q"]
    assert {preset.name for preset in list_presets(served) if preset.algo == "plain"} == {"defaults"}


@pytest.mark.parametrize(
    ("given", "field", "message"),
    [
        ({"delta": 0}, "delta", "Must be greater than 0."),
        ({"detla": 1}, "detla", "Unknown key 'detla'. Did you mean 'delta'?"),
        ({"n_epochs": 51}, "n_epochs", "Must be at most 50, not 51."),
        ({"n_epochs": 0}, "n_epochs", "Must be at least 1, not 0."),
        ({"batch_size": 1}, "batch_size", "Advantages cannot be normalised over one transition."),
        ({"policy_kwargs": {"squash_output": True}}, "policy_kwargs.squash_output", "needs use_sde"),
        ({"policy_kwargs": {"noise": -1}}, "policy_kwargs.noise", "Must be greater than 0, not -1"),
        ({"bonus": {"width": 0.5}}, "bonus.width", "Must be a whole number, not 0.5."),
        ({"bonus": {"widht": 2}}, "bonus.widht", "Did you mean 'width'?"),
        ({"bonus": {"shape": "square"}}, "bonus.shape", "Must be 'round' or 'flat', not 'square'."),
        ({"mode": 1}, "mode", "Must be 'mean' or 'sum' or 'torch.median', not 1."),
        ({"heads": 6}, "heads", "Must be at most 5, not 6."),
        ({"target_kl": 0}, "target_kl", "Must be greater than 0"),
        ({"baseline": {"kind": "learned", "rate": 0}}, "baseline.rate", "Must be greater than 0"),
        ({"cap": "off"}, "cap", "Must be a number, not 'off'. Or: Must be 'auto', not 'off'."),
        ({"band": [0, float("nan")]}, "band.1", "Must be a finite number, not NaN."),
        ({"taps": [1, 2, 3, 4]}, "taps", "Must have at most 3 items."),
        ({"taps": [1, 0]}, "taps.1", "Must be at least 1, not 0."),
        ({"weights": {"a": True}}, "weights.a", "Must be a number, not true."),
        ({"note": "a\0"}, "note", "without NUL"),
        ({"note": "/etc/passwd"}, "note", "looks like a path"),
        ({"anything": [float("inf")]}, "anything", "Must be a finite number, not infinity."),
    ],
)
def test_a_fault_is_refused_beside_its_field(given, field, message, served):
    errors = errors_of(resolve, submission(**given), served)
    assert list(errors) == [f"hyperparams.{field}"]
    assert message in errors[f"hyperparams.{field}"]


def test_what_an_algorithm_can_do_is_published(served):
    errors = errors_of(resolve, {"algo": "Reinforce", "env_id": "Pendulum-v1"}, served)
    assert errors["algo"].startswith("reinforce needs Discrete actions")
    described = {each.name: each for each in describe_algorithms(served)}
    huber, same = described["huber"], described["same"]
    assert (huber.title, huber.description, huber.rollouts) == (
        "PPO, robustly",
        "PPO with a Huber loss.",
        True,
    )
    assert (same.title, same.description, same.off_policy) == ("", "Does it differently.", True)
    fields = huber.hyperparams["properties"]
    assert [fields[name]["description"] for name in ("delta", "n_epochs")] == [
        "Where the loss turns linear.",
        "Passes over each rollout.",
    ]
    assert (huber.own_checks, same.own_checks) == (("rising",), ())
    assert described["reinforce"].own_checks == ("fill_horizon", "conflicts")


def test_its_rollout_is_held_against_the_budget_and_the_memory(served):
    [warning] = resolve(submission("reinforce") | {"n_timesteps": 100}, served).warnings
    assert "one rollout" in warning
    errors = errors_of(resolve, submission("reinforce", n_steps=10**12), served)
    assert "of memory" in errors["hyperparams.n_steps"]


def test_the_plugins_own_rules_run_where_it_is_loaded(served):
    falling = load_spec(stored(submission(band=[1, 0]), served))
    crowded = stored(submission("reinforce", n_envs=8), served)
    unfilled = stored(submission("reinforce"), served)
    define_algorithm("huber", Huber, Implementation)
    define_algorithm("reinforce", Reinforce, Implementation)
    assert errors_of(with_plugin, falling) == {"hyperparams.band": "Must rise."}
    assert errors_of(load_spec, crowded) == {"hyperparams.episodes": "Must be at least n_envs."}
    assert errors_of(resolve, submission(band=[1, 0])) == {"hyperparams.band": "Must rise."}
    assert (unfilled["hyperparams"]["horizon"], load_spec(unfilled).hyperparams.horizon) == (None, 400)


def test_a_validator_that_a_stored_spec_would_defeat_is_refused():
    class Derived(Hyperparams):
        short: int = 1
        long: int = 2

        @model_validator(mode="before")
        @classmethod
        def twice(cls, given):
            return {"long": 2 * given.get("short", 1)} | given

    define_algorithm("derived", Derived, Implementation)
    errors = errors_of(resolve, submission("derived", short=5))
    assert "makes it 10 only if it is left out" in errors["hyperparams.long"]


def test_a_stored_spec_opens_without_its_plugin_and_says_which_it_needs(served, catalogue):
    document = stored(
        submission(frame_stack=2, delta="lin_2", policy_kwargs={"net_arch": {"pi": [4], "vf": [8]}}), served
    )
    spec = load_spec(document)
    assert spec.model_dump(mode="json") == document
    assert (spec.hyperparams.frame_stack, list(hyperparams_errors(spec.hyperparams, served))) == (2, [])
    assert spec.plugin.source in errors_of(with_plugin, spec)["algo"]
    assert spec.plugin.source in missing_plugin(spec, catalogue)
    assert "start a worker with its --plugin" in errors_of(resolve, document, catalogue)["algo"]
    assert "huber, which comes from a plugin" in sb3_obstacle(spec)
    written = to_zoo(spec)
    assert "RL Zoo does not know the algorithm huber" in written.warnings[0]
    assert from_zoo(written.yaml.encode(), "huber", catalogue=served).spec.model_dump(mode="json") == (
        document | {"preset": "defaults"}
    )


def test_where_workers_differ_the_version_that_was_saved_last_is_offered(served, catalogue):
    def saved(offer, at):
        plugin = Plugin(
            name="a.py", folder="/", entry="a.py", digest=str(at), saved_at=at, registers=["algo:huber"]
        )
        return offer.model_copy(update={"plugins": (plugin,)})

    other = offering(catalogue, huber=Reinforce)
    for parts in permutations([saved(served, 2), saved(other, 1), catalogue]):
        spec = resolve(submission(), merge_catalogues(parts)).spec
        assert spec.plugin.digest == served.algorithms["huber"].digest
    [warning] = resolve(submission() | {"plugin": spec.plugin.model_dump()}, other).warnings
    assert "another version" in warning


@pytest.mark.parametrize(
    ("algo", "source", "advice"),
    [
        ("huber", "ppo", None),
        ("a2c", "huber", None),
        ("es", "same", None),
        ("reinforce", "reinforce", None),
        ("huber", "same", "Use same, or es."),
        ("es", "reinforce", "Use reinforce."),
        ("plain", "reinforce", "Use reinforce."),
    ],
)
def test_models_pass_between_algorithms_with_one_kind_of_networks(algo, source, advice, served):
    errors = networks_errors(
        resolve(submission(algo), served).spec, load_spec(stored(submission(source), served))
    )
    assert [error.message.partition("'s. ")[2] for error in errors] == ([advice] if advice else [])


def test_the_version_follows_each_file_that_holds_one_of_its_classes(tmp_path, monkeypatch):
    file = tmp_path / "nets.py"
    monkeypatch.setitem(sys.modules, "nets", SimpleNamespace(__file__=str(file)))
    networks = type("Networks", (), {"__module__": "nets"})

    def digest(source):
        file.write_bytes(source)
        define_algorithm("mine", Hyperparams, Implementation, parts=[networks])
        return DEFINED["mine"].published.digest

    assert digest(b"width = 1\n") == digest(b"width = 1\r\n") != digest(b"width = 2\n")


def test_a_study_inherits_a_space_or_asks_for_one(served, catalogue):
    def space(algo, known=served):
        return built_in_space(resolve(submission(algo), known).spec, submission(algo), known)

    assert list(space("huber").items()) == list(space("ppo").items())
    assert list(space("reinforce")) == ["learning_rate", "gamma"]
    assert "plain has no search space" in errors_of(space, "plain")["space"]

    class Narrow(PPOHyperparams):
        n_epochs: int = Field(2, le=2)

    assert (
        "n_epochs: Must be at most 2"
        in errors_of(space, "narrow", offering(catalogue, narrow=Narrow))["space"]
    )


def test_a_plugin_has_the_policies_and_ties_of_its_parent(catalogue):
    class Search(ARSHyperparams):
        momentum: float = 0.9

    known, given = offering(catalogue, search=Search), submission("search", policy="LinearPolicy")
    trial = with_params(given, {"n_delta": 8, "top_frac_size": 0.3}, known)
    stored = load_spec(resolve(trial, known).spec.model_dump(mode="json")).hyperparams
    assert (stored.n_top, stored.policy) == (2, "LinearPolicy")


def test_a_stored_plugins_loss_is_judged_as_its_parents(catalogue):
    class Risky(QRDQNHyperparams):
        caution: float = 0.5

    known = offering(catalogue, risky=Risky)
    spec = resolve(submission("risky", policy_kwargs={"n_quantiles": 7}), known).spec
    assert built_in_reading(load_spec(spec.model_dump(mode="json"))).value_loss_at(30) == 210


def test_a_trials_value_keeps_its_neighbours():
    trial = with_params(submission(bonus={"width": 2}), {"bonus.weight": 0.5})
    assert trial["hyperparams"] == {"bonus": {"width": 2, "weight": 0.5}}
