"""Rejax's PPO, which compiles the whole training loop together with gymnax's copy of the environment."""

import json
import sys
import time
from importlib import import_module
from importlib.metadata import version


def main() -> None:
    jax, rejax = import_module("jax"), import_module("rejax")
    spec = json.load(sys.stdin)["spec"]
    hyperparams, policy = spec["hyperparams"], spec["hyperparams"]["policy_kwargs"]
    rollout = hyperparams["n_envs"] * hyperparams["n_steps"]
    algorithm = rejax.PPO.create(
        env=spec["env_id"],
        agent_kwargs={"activation": policy["activation_fn"], "hidden_layer_sizes": policy["net_arch"]},
        total_timesteps=spec["n_timesteps"],
        eval_freq=spec["n_timesteps"],
        skip_initial_evaluation=True,
        num_envs=hyperparams["n_envs"],
        num_steps=hyperparams["n_steps"],
        num_minibatches=rollout // hyperparams["batch_size"],
        num_epochs=hyperparams["n_epochs"],
        clip_eps=hyperparams["clip_range"],
        **{
            name: hyperparams[name]
            for name in ("learning_rate", "gamma", "gae_lambda", "max_grad_norm", "ent_coef", "vf_coef")
        },
    ).replace(eval_callback=lambda *_: ())
    key = jax.random.PRNGKey(0)

    started = time.perf_counter()
    train = jax.jit(algorithm.train).lower(key).compile()
    compiled = time.perf_counter()
    state, _ = jax.block_until_ready(train(key))
    times = {"compilation": compiled - started, "seconds": time.perf_counter() - compiled}
    versions = {name: version(name) for name in ("rejax", "jax")}
    print(json.dumps(times | {"steps": int(state.global_step), "versions": versions}))


if __name__ == "__main__":
    main()
