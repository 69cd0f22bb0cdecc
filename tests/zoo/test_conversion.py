from collections import OrderedDict

import pytest
import yaml

from rldeck.spec import SpecError, resolve
from rldeck.zoo import from_zoo, to_zoo
from tests.support.skipping import require_samples

FILE = """\
default:
  n_timesteps: !!float 1e4
  gamma: 0.5
atari:
  n_timesteps: 2e4
  env_wrapper: [stable_baselines3.common.atari_wrappers.AtariWrapper]
CartPole-v1: &base
  n_timesteps: 30_000
  learning_rate: 3e-4
Acrobot-v1:
  <<: *base
  n_envs: 2
"""


def convert(text, algo="ppo", env_id="CartPole-v1", **rest):
    return from_zoo(text.encode(), algo, env_id, **rest)


def saved(**values):
    return yaml.dump(OrderedDict(values))


@pytest.mark.parametrize(
    ("env_id", "steps", "gamma", "warning"),
    [
        ("Acrobot-v1", 30_000, 0.99, ""),
        ("BreakoutNoFrameskip-v4", 20_000, 0.99, ""),
        ("ALE/Breakout-v5", 20_000, 0.99, "frameskip is set to 1"),
        ("CartPole-v0", 10_000, 0.5, "(the nearest is 'CartPole-v1'), so its default entry is used"),
    ],
)
def test_lookup_is_the_id_then_atari_then_default(env_id, steps, gamma, warning):
    result = convert(FILE, env_id=env_id)
    assert (result.spec.n_timesteps, result.spec.hyperparams.gamma) == (steps, gamma)
    assert [warning in text for text in result.warnings] == ([True] if warning else [])


def test_keys_that_an_entry_leaves_out_are_sb3s_defaults_not_the_tuned_ones():
    assert convert(FILE, "PPO").spec.hyperparams.n_steps == 2048


def test_a_file_saved_on_windows():
    assert from_zoo(FILE.replace("\n", "\r\n").encode("utf-16"), "ppo", "CartPole-v1") == convert(FILE)


def test_a_saved_run():
    config = saved(n_timesteps=1e5, train_freq=(2, "episode"), policy_kwargs={"activation_fn": "nn.Tanh"})
    config = config.replace("nn.Tanh", "!!python/name:torch.nn.modules.activation.Tanh ''")
    args = saved(
        algo="sac", env="Pendulum-v1", n_timesteps=500, eval_freq=-1, seed=7, env_kwargs={"g": 5}, uuid=True
    )
    result = from_zoo(config.encode(), args=args.encode())
    spec = result.spec
    assert (spec.algo, spec.n_timesteps, spec.eval_freq, spec.env_kwargs) == ("sac", 500, 0, {"g": 5})
    assert (spec.hyperparams.train_freq.n, spec.hyperparams.policy_kwargs.activation_fn) == (2, "tanh")
    assert resolve(result.submission).seeds == [7]
    assert result.warnings == ["These arguments have no place in a spec: uuid."]


def test_args_alone_override_the_tuned_preset():
    result = convert(saved(algo="ppo", env="CartPole-v1", hyperparams={"gamma": 0.7}), None, None)
    assert (result.spec.hyperparams.gamma, result.spec.hyperparams.n_steps) == (0.7, 32)
    assert "Add its config.yml" in result.warnings[0]


def test_real_saved_runs():
    specs = {}
    for config in require_samples().glob("real/zoo-*/*/*/*/config.yml"):
        spec = from_zoo(config.read_bytes(), args=config.with_name("args.yml").read_bytes()).spec
        specs[spec.env_id] = spec.hyperparams
    assert specs["Acrobot-v1"].normalize.norm_obs
    assert specs["CartPole-v1"].clip_range.written() == "lin_0.2"
    assert specs["Pendulum-v0" if "Pendulum-v0" in specs else "Pendulum-v1"].train_freq.unit == "episode"


def test_keys_without_a_counterpart_are_warned_of():
    wrappers = "stable_baselines3.common.vec_env"
    result = convert(
        f"""
        monitor_kwargs: dict(info_keywords=('is_success',), allow_early_resets=True)
        vec_env_wrapper: [{wrappers}.VecMonitor, {wrappers}.VecFrameStack: {{n_stack: 3}}]
        env_wrapper: utils.wrappers.TimeFeatureWrapper
        clip_range_vf: -1
        policy_kwargs: dict(net_arch=[dict(pi=[8], vf=[4])])
        """
    )
    hyperparams = result.spec.hyperparams
    assert (hyperparams.frame_stack, hyperparams.clip_range_vf) == (3, None)
    assert (hyperparams.env_wrapper[0].name, hyperparams.policy_kwargs.layers.critic) == (
        "time_feature",
        (4,),
    )
    assert [text.split(" is left out")[0] for text in result.warnings] == [
        "monitor_kwargs.allow_early_resets",
        "vec_env_wrapper VecMonitor",
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Other-v0: {gamma: 1}", "env_id: The file has no entry for 'CartPole-v1'"),
        ("CartPole-v1: {gama: 1}", "Did you mean 'gamma'?"),
        ("CartPole-v1:\n  gamma: 1\n  gamma: 0", "yaml: CartPole-v1.gamma: Duplicate key 'gamma' on line 3"),
        ("callback: my.callbacks.Plot", "'my.callbacks.Plot' names code"),
        ("env_wrapper: mine.AtariWrapper", "'mine.AtariWrapper' names code"),
        ("vec_env_wrapper: my.VecThing", "'my.VecThing' has no counterpart"),
        ("policy: my.Policy", "Unknown policy 'my.Policy'"),
        ("policy_kwargs: dict(features_extractor_class=my.Net)", "'my.Net' names code"),
        ("policy_kwargs: dict(net_arch=list(range(3)))", "Only dict(...)"),
        ("gamma: !!python/object/apply:math.sqrt [0.25]", "is not allowed"),
        ("!!python/object/apply:collections.OrderedDict [[[a, 1, 2]]]", "must hold pairs"),
        ("!!python/object/apply:collections.OrderedDict [[[a, 1], [a, 2]]]", "Duplicate key 'a'"),
        ("{}", "empty"),
    ],
)
def test_refusals_name_the_cause(text, words):
    with pytest.raises(SpecError) as caught:
        convert(text)
    assert words in str(caught.value)


def test_what_rl_zoo_lacks_is_written_and_warned_of():
    hyperparams = {
        "policy": "MlpPolicy",
        "learning_rate": "cos_1e-3",
        "policy_kwargs": {"optimizer_class": "adamw"},
    }
    given = {
        "algo": "dqn",
        "env_id": "CartPole-v1",
        "preset": "combined",
        "callbacks": "best_training_return",
    }
    spec = resolve(given | {"hyperparams": hyperparams}).spec
    written = to_zoo(spec)
    [warning] = written.warnings
    for name in ("double_q", "dueling", "learning_rate", "PrioritizedReplayBuffer", "best_training_return"):
        assert name in warning
    assert f"# {warning}\n" in written.yaml
    again = convert(written.yaml, "dqn").spec
    assert (again.hyperparams, again.callbacks) == (spec.hyperparams, spec.callbacks)


def test_the_routes(server):
    def post(route, **body):
        return server.api.post(f"/specs/{route}", json=body)

    answer = post("from-zoo", yaml=FILE, algo="ppo", env_id="Acrobot-v1").json()
    assert (answer["spec"]["hyperparams"]["n_envs"], answer["warnings"]) == (2, [])
    assert (
        server.api.post("/experiments/validate", json=answer["submission"]).json()["spec"] == answer["spec"]
    )
    written = post("to-zoo", **answer["spec"]).json()
    assert post("from-zoo", yaml=written["yaml"], algo="ppo").json()["spec"] == answer["spec"]

    absent = post("from-zoo", yaml=FILE, algo="ppo", env_id="NotInstalled-v0").json()
    assert absent["spec"]["n_timesteps"] == 10_000
    assert "cannot run here yet" in absent["warnings"][-1]
    refused = post("from-zoo", yaml="a: [", algo="ppo", env_id="CartPole-v1")
    assert (refused.status_code, refused.json()["errors"][0]["field"]) == (422, "yaml")


@pytest.mark.parametrize("limit", [3, None])
def test_a_gradient_limit_that_may_be_unset_is_written_and_read_back(limit):
    spec = resolve({"algo": "qrdqn", "env_id": "CartPole-v1", "hyperparams": {"max_grad_norm": limit}}).spec
    assert from_zoo(to_zoo(spec).yaml.encode(), "qrdqn").spec.hyperparams.max_grad_norm == limit
