"""What registering a script, and submitting one, accept and refuse."""

import pytest

from rldeck.spec import Catalogue, EnvInfo, SpecError, describe_algorithms, load_spec, resolve
from rldeck.spec.plugins.definition import DEFINED
from rldeck.spec.scripts.arguments import filled
from rldeck_engine.plugins import SCRIPTS, PluginError, register_command, register_script
from rldeck_engine.scripts.playing import evaluate

DEFAULTS = {"rate": 0.1, "n_envs": 4, "policy": "mine", "anneal": True, "layers": [64], "more": {"eps": 1.0}}
ARGV = ["train", "{policy}", "--rate={rate}", "{seed}", "{env_id}", "{n_timesteps}"]


@pytest.fixture(autouse=True)
def _forget():
    yield
    for name in SCRIPTS:
        del DEFINED[name]
    SCRIPTS.clear()


@pytest.fixture
def catalogue():
    """As a server has it, which never loads the plugin."""
    register_script("function", DEFAULTS)(lambda run: None)
    register_command("command", ARGV, DEFAULTS)
    known = Catalogue(
        environments={"CartPole-v1": EnvInfo(id="CartPole-v1")},
        algorithms={name: DEFINED.pop(name).published for name in SCRIPTS},
    )
    SCRIPTS.clear()
    return Catalogue.model_validate_json(known.model_dump_json())


def submitted(catalogue, algo, **fields):
    return resolve({"algo": algo, "env_id": "CartPole-v1"} | fields, catalogue)


@pytest.mark.parametrize("algo", ["function", "command"])
def test_a_spec_holds_the_scripts_own_values_alone_and_reads_back(catalogue, algo):
    resolution = submitted(catalogue, algo, hyperparams={"rate": "3e-4"})
    stored = resolution.spec.model_dump(mode="json")
    assert (stored["hyperparams"], resolution.warnings) == (DEFAULTS | {"rate": 3e-4}, [])
    assert load_spec(stored).model_dump(mode="json") == stored
    again = resolve(stored, catalogue)
    assert (again.spec.model_dump(mode="json"), again.warnings) == (stored, [])
    [described] = [each for each in describe_algorithms(catalogue) if each.name == algo]
    assert (described.script, described.defaults) == (algo, DEFAULTS)


def test_a_mapping_lies_over_its_default_and_a_function_takes_wrappers(catalogue):
    given = {"more": {"other": "x"}, "env_wrapper": ["flat_obs"], "n_envs": 1e3}
    hyperparams = submitted(catalogue, "function", hyperparams=given).spec.hyperparams
    assert hyperparams.values == DEFAULTS | {"more": {"eps": 1.0, "other": "x"}, "n_envs": 1000}
    assert [each.name for each in hyperparams.env_wrapper] == ["flat_obs"]


@pytest.mark.parametrize(
    ("algo", "fields", "field", "words"),
    [
        ("command", {"hyperparams": {"policy": "--evil"}}, "hyperparams.policy", "read as a flag"),
        ("command", {"hyperparams": {"policy": "../secret"}}, "hyperparams.policy", "looks like a path"),
        ("command", {"hyperparams": {"policy": "a\0b"}}, "hyperparams.policy", "NUL"),
        ("command", {"hyperparams": {"rate": "1; reboot"}}, "hyperparams.rate", "a number"),
        ("command", {"hyperparams": {"n_envs": 2}}, "hyperparams.n_envs", "would change nothing"),
        ("command", {"hyperparams": {"env_wrapper": ["flat_obs"]}}, "hyperparams.env_wrapper", "Unknown key"),
        ("command", {"env_kwargs": {"max_episode_steps": 3}}, "env_kwargs", "its own environment"),
        ("function", {"hyperparams": {"n_envs": 1.5}}, "hyperparams.n_envs", "whole number"),
        ("function", {"hyperparams": {"anneal": 1}}, "hyperparams.anneal", "true or false"),
        ("function", {"hyperparams": {"layers": [8, "x"]}}, "hyperparams.layers.1", "whole number"),
        ("function", {"hyperparams": {"more": {"eps": "x"}}}, "hyperparams.more.eps", "a number"),
        ("function", {"hyperparams": {"rat": 1}}, "hyperparams.rat", "Did you mean 'rate'"),
        ("function", {"env_id": "Nowhere-v0"}, "env_id", "Nowhere-v0"),
        ("function", {"n_episodes": 5}, "n_episodes", "n_timesteps"),
        ("function", {"trained_agent": {"run": "abc"}}, "trained_agent", "cannot train on"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(catalogue, algo, fields, field, words):
    with pytest.raises(SpecError) as refusal:
        submitted(catalogue, algo, **fields)
    [error] = refusal.value.errors
    assert error.field == field
    assert words in error.message


def test_what_has_no_effect_is_said_and_not_stored():
    register_command("deaf", ["train", "{env_id}", "{n_timesteps}"])
    resolution = resolve({"algo": "deaf", "env_id": "Any-v0", "eval_freq": 500, "n_final_episodes": 9})
    assert resolution.warnings == [
        "deaf is a script, and makes no use of eval_freq and n_final_episodes.",
        "The command of deaf has no {seed}, so its runs differ only by chance, if at all.",
    ]
    assert (resolution.spec.eval_freq, resolution.spec.n_final_episodes) == (0, 0)


@pytest.mark.parametrize(
    ("argv", "hyperparams", "words"),
    [
        (["bash", "-o", "pipefail", "-ec", "train --name {name}"], {"name": "x"}, "program or code"),
        (["/usr/bin/python3", "-u", "-m", "{name}"], {"name": "x"}, "program or code"),
        (["uv", "run", "algos/{name}.py"], {"name": "x"}, "program or code"),
        (["{name}"], {"name": "x"}, "program or code"),
        (["train", "--{name}"], {"name": "x"}, "name a flag"),
        (["train", "--rate={rat}"], {"rate": 1.0}, "neither one of its hyperparameters"),
        ("train --seed {seed}", {}, "list of texts"),
        (["train"], {"seed": 1}, "gets seed from the spec"),
        (["train"], {"net": object()}, "must be numbers, text"),
    ],
)
def test_a_command_that_would_misplace_a_value_is_not_registered(argv, hyperparams, words):
    with pytest.raises(PluginError, match=words):
        register_command("mine", argv, hyperparams)


@pytest.mark.parametrize(
    "argv",
    [
        ["sh", "-c", 'train "$1" --rate {rate}', "sh", "{name}"],
        ["python", "train.py", "-c", "{name}"],
        ["python", "-m", "train", "-c", "{name}"],
    ],
)
def test_text_may_be_an_argument_of_a_program(argv):
    register_command("mine", argv, {"name": "x", "rate": 0.1})


def test_a_script_may_name_a_value_as_the_engine_names_a_setting():
    own = {"action_masking": True, "normalize": True, "policy_kwargs": "mine", "values": 1}
    register_script("mine", own)(lambda run: None)
    changes = {"action_masking": False, "normalize": False}
    spec = resolve({"algo": "mine", "env_id": "Any-v0", "hyperparams": changes}).spec
    assert spec.model_dump(mode="json")["hyperparams"] == own | changes


def test_predict_is_told_of_episodes_starts_and_of_masks_if_it_asks():
    register_script("mine")(lambda run: None)
    fields = {"env_id": "Taxi-v4", "env_kwargs": {"max_episode_steps": 3}, "n_final_episodes": 2}
    starts = []

    def predict(obs, episode_start, action_masks):
        starts.append(episode_start)
        return 5 if action_masks[5] else action_masks.argmax()  # an invalid drop-off would cost 10

    assert evaluate(predict, resolve({"algo": "mine"} | fields).spec, 0).returns == [-3, -3]
    assert starts == [True, False, False] * 2


def test_a_name_is_taken_once():
    register_command("mine", ["train"])
    for name, words in (("mine", "already registered"), ("ppo", "built-in")):
        with pytest.raises(PluginError, match=words):
            register_script(name)(lambda run: None)


def test_values_are_filled_in_once_and_other_braces_stay():
    values = {"a": "{b}", "b": [1, "x"], "c": False}
    assert filled("{a} {b} {c} {other} {'k': 1}", values) == """{b} [1, "x"] False {other} {'k': 1}"""
