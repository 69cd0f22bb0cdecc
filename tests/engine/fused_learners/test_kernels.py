"""The kernels on their own: odd shapes, other processors, NaN, and the disk cache."""

import copy
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from rldeck_engine.kernels import jit, mlp
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.batches import Samples, Transitions
from rldeck_engine.nets.fused.network import Network
from rldeck_engine.nets.fused.parameters import FusedOptimizer, Layout, TrainedWeights
from rldeck_engine.nets.learner import OptimizerSettings
from rldeck_engine.nets.plan import Group, Perceptron
from tests.engine.subjects import Subject, settings_of
from tests.support.skipping import OPTIONAL

BOX = spaces.Box(-1, 1, (2,))


def make_network(widths, activation):
    weights = TrainedWeights(Layout(Group([Perceptron("hidden", widths[:-1], {"head": widths[-1]})])), "")
    return Network(weights, activation), weights


def forward(network, inputs):
    network.reserve(len(inputs))
    return network.infer(inputs)


def backward(network, slopes, to_inputs):
    """For the first rows of the last `forward`. Returns the inputs' gradients."""
    rows, n_outputs = slopes.shape
    network._gradients[-1][:rows, :n_outputs] = slopes
    mlp.backward(network.layers, rows, to_inputs)
    return network._gradients[0][:rows]


def check_passes_against_numpy():
    """Widths and batches on both sides of every tile's size, and of the limits on packing."""
    rng = np.random.default_rng(0)
    widths, batches = [1, 3, 4, 5, 6, 7, 8, 15, 16, 17, 47, 64, 65, 130], [1, 4, 5, 6, 7, 8, 9, 64, 101]
    shapes = [(*rng.choice(widths, 3).tolist(), rng.choice(batches)) for _ in range(60)]
    shapes += [(400, 300, 130, 63), (400, 300, 130, 257), (1024, 1025, 200, 64), (130, 200, 3, 1025)]
    for n_inputs, n_hidden, n_outputs, rows in shapes:
        network, weights = make_network([n_inputs, n_hidden, n_outputs], "tanh")
        for view in weights.named.values():
            view[...] = rng.standard_normal(view.shape) / np.sqrt(view.shape[-1])
        first, bias, second, head_bias = (view.astype(float) for view in weights.named.values())
        inputs, slopes = (rng.standard_normal((rows, n), dtype=np.float32) for n in (n_inputs, n_outputs))
        hidden = np.tanh(inputs @ first.T + bias)
        back = slopes @ second * (1 - hidden**2)

        np.testing.assert_allclose(forward(network, inputs), hidden @ second.T + head_bias, atol=1e-5)
        backward(network, slopes, to_inputs=False)
        expected = (back.T @ inputs, back.sum(0), slopes.T @ hidden, slopes.sum(0))
        for ours, theirs in zip(weights.named_gradients.values(), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=3e-4)
        some = rng.integers(rows + 1)
        by_inputs = backward(network, slopes[:some], to_inputs=True)[:, :n_inputs]
        np.testing.assert_allclose(by_inputs, back[:some] @ first, atol=1e-4)
        # Anything in the padding would count towards the gradient's norm.
        assert np.count_nonzero(weights.gradients) == sum(
            map(np.count_nonzero, weights.named_gradients.values())
        )


def test_leaving_out_the_zeros_of_sparse_inputs_changes_no_bit():
    """A dense row with no gradient sends the same batch through the plain product."""
    rng = np.random.default_rng(0)
    network, weights = make_network([500, 70, 3], "tanh")
    for view in weights.named.values():
        view[...] = rng.standard_normal(view.shape)
    inputs, slopes = np.zeros((12, 500), np.float32), rng.standard_normal((12, 3), dtype=np.float32)
    inputs[np.arange(12)[:, None], rng.choice([0, 15, 16, 250, 499], (12, 2))] = rng.normal(size=(12, 2))
    inputs[10:], slopes[10:] = 1, 0
    results = []
    for rows in (12, 10):
        outputs = forward(network, inputs[:rows])[:10]
        backward(network, slopes[:rows], to_inputs=False)
        results.append(np.concatenate([outputs.ravel(), weights.gradients]))
    np.testing.assert_array_equal(*results)


def run_python(code, *, cwd=None, **env):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | env, cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_passes_match_numpy():
    check_passes_against_numpy()


@pytest.mark.parametrize(("features", "lanes"), [("+avx,+avx2,+fma", 8), ("+sse2", 4)])
def test_passes_match_numpy_with_narrower_vectors(tmp_path, features, lanes):
    from rldeck_engine.kernels.simd import LANES

    if lanes >= LANES:
        pytest.skip(f"{OPTIONAL} this processor's own vectors are no wider")
    code = (
        f"import runpy; runpy.run_path({__file__!r})['check_passes_against_numpy']()\n"
        "from rldeck_engine.kernels.simd import LANES; print(LANES)"
    )
    settings = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    assert run_python(code, **settings) == str(lanes)


def test_tanh_is_accurate_everywhere():
    network, weights = make_network([1, 1, 1], "tanh")
    weights.named["hidden.0.weight"][...] = weights.named["head.weight"][...] = 1
    sizes = np.concatenate([np.linspace(0, 12, 50_000), np.geomspace(1e-30, 1e38, 1000)])
    x = np.concatenate([sizes, -sizes]).astype(np.float32)[:, None]
    np.testing.assert_allclose(network.infer(x), np.tanh(x.astype(float)), rtol=5e-7, atol=0)


def test_moments_without_gradient_reach_zero_without_denormals():
    _, weights = make_network([1, 1], "relu")
    optimizer = FusedOptimizer(weights, OptimizerSettings())
    weights.gradients[0] = 1e-12
    for _ in range(400):
        optimizer.step(1e-3)
        weights.gradients[0] = 0
        mean = optimizer.moments["head.weight/exp_avg"].item()
        assert mean == 0 or mean > np.finfo(np.float32).tiny
    assert mean == 0


def make_learner(family, settings, action_space, activation="tanh"):
    architecture = Architecture(
        family=family,
        observation_space=BOX,
        action_space=action_space,
        actor_layers=(8,),
        critic_layers=(8,),
        activation=activation,
    )
    return Subject(architecture, settings, "fused")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_nan_reaches_actions_and_losses(activation):
    observations = np.array([[0.1, 0.2], [np.nan, 0.2]], np.float32)
    half, ones, indices = np.full((2, 2), 0.5, np.float32), np.ones(2, np.float32), np.zeros(2, np.int64)

    ppo = make_learner("actor_critic", settings_of("ppo"), spaces.Discrete(3), activation)
    for noise in (None, half[:, :1].copy()):
        assert (ppo.act(observations, noise) < 0).tolist() == [False, True]
    stats = ppo.update_ppo(
        Samples(observations, indices, ones, ones, ones, ones), np.array([[0, 1]]), 0.1, 0.2, 0.2
    )
    assert np.isnan([stats.policy_gradient_loss, stats.value_loss]).all()

    batches = Transitions(half[None], half[None], ones[None], observations[None], ones[None])
    dqn = make_learner("q_network", settings_of("dqn"), spaces.Discrete(3), activation)
    assert np.isnan(dqn.update_q(batches._replace(actions=indices[None]), 0.1).loss)
    td3 = make_learner("deterministic_actor", settings_of("td3"), BOX, activation)
    assert np.isnan(td3.update(batches, half[None], 0.1, 0).critic_loss)
    sac = make_learner("soft_actor", settings_of("sac"), BOX, activation)
    assert np.isnan(sac.act(observations, half)).any(axis=1).tolist() == [False, True]
    assert np.isnan(sac.update(batches, np.stack([half, half])[None], 0.1, 0).critic_loss)


def test_misuse_is_refused_instead_of_touching_other_memory():
    learner = make_learner("actor_critic", settings_of("ppo"), BOX)
    with pytest.raises(ValueError, match="not as wide"):
        learner.act(np.zeros((1, 300), np.float32), None)
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.deepcopy(learner.learner)


TRAIN_AND_COUNT = """
import hashlib, sys, psutil
from numba.core import event
import rldeck_engine

threads = psutil.Process().num_threads()
with event.install_recorder("numba:compile") as while_warming:
    rldeck_engine.warm_up()
assert "torch" not in sys.modules and psutil.Process().num_threads() <= threads

digest = hashlib.sha256()
short = {"learning_starts": 50, "batch_size": 16, "policy_kwargs": {"net_arch": [70]}}
compiled = []
for algo, env_id, hyperparams in [
    ("ppo", "CartPole-v1", {"n_steps": 64}),
    ("a2c", "Pendulum-v1", {"use_sde": True, "normalize": True, "n_envs": 2}),
    ("dqn", "CartPole-v1", short),
    ("sac", "Pendulum-v1", short),
    ("tqc", "Pendulum-v1", short | {"use_sde": True}),
    ("td3", "Pendulum-v1", short),
]:
    spec = {"algo": algo, "env_id": env_id, "preset": "defaults", "hyperparams": hyperparams}
    with event.install_recorder("numba:compile") as while_training:
        trainer = rldeck_engine.Trainer(spec | {"n_timesteps": 256, "n_final_episodes": 1})
        trainer.learn()
    assert trainer.compute == "fused"
    compiled += [algo] if while_training.buffer else []
    for values in trainer.learner.get_weights().values():
        digest.update(values.tobytes())
print(len(while_warming.buffer), ",".join(compiled) or "none", digest.hexdigest())
"""


@pytest.mark.slow
def test_a_second_start_compiles_nothing_and_gives_the_same_bits(tmp_path):
    first, second = (
        run_python(TRAIN_AND_COUNT, NUMBA_CACHE_DIR=str(tmp_path), OPENBLAS_NUM_THREADS="1").split()
        for _ in "12"
    )
    assert int(first[0]) > 0
    assert first[1] == "sac,td3"  # which the warm-up leaves to their first runs
    assert second == ["0", "none", first[2]]


@pytest.fixture
def package(tmp_path):
    """A kernel and its callee in two files, beside a copy of the module that compiles them."""
    folder = tmp_path / "toy"
    folder.mkdir()
    shutil.copy(jit.__file__, folder)
    (folder / "callee.py").write_text("from .jit import routine\n@routine\ndef inner():\n    return 1\n")
    (folder / "caller.py").write_text(
        "from .jit import kernel\nfrom .callee import inner\n@kernel\ndef outer():\n    return inner()\n"
    )
    return folder


def call_kernel(package: Path, user_cache: Path):
    """Its result, and how often it came from the cache."""
    code = "from toy.caller import outer; print(outer(), len(outer.stats.cache_hits))"
    settings = {"NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"}
    return run_python(
        code, cwd=package.parent, HOME=str(user_cache), XDG_CACHE_HOME=str(user_cache), **settings
    )


@pytest.mark.slow
def test_the_cache_notices_an_edit_to_a_callee(package, tmp_path):
    assert [call_kernel(package, tmp_path) for _ in "12"] == ["1 0", "1 1"]
    callee = package / "callee.py"
    callee.write_text(callee.read_text().replace("return 1", "return 2"))
    assert call_kernel(package, tmp_path) == "2 0"


@pytest.mark.slow
def test_kernels_run_where_the_package_cannot_be_written(package, tmp_path):
    blocked = package / "__pycache__"
    blocked.touch()  # a file in the folder's place stops root too, which permissions would not
    assert [call_kernel(package, tmp_path / "home") for _ in "12"] == ["1 0", "1 1"]
    assert call_kernel(package, blocked) == "1 0"
