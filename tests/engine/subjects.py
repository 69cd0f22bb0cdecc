"""An algorithm with no real environment, whose updates take a test's batches and random numbers."""

from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from rldeck.spec import Hyperparams, Schedule
from rldeck.spec.policies import OptimizerKwargs
from rldeck_engine.algorithms import Setup
from rldeck_engine.algorithms.definition import definition_of
from rldeck_engine.collect.collector import Budget
from rldeck_engine.envs import VecEnv
from rldeck_engine.nets.families import build_learner


class StillEnv(VecEnv):
    """It has spaces, and is never played."""

    reset = step = infos = compute_reward = state_dict = load_state_dict = close = None

    def __init__(self, observation_space, action_space):
        super().__init__(1, observation_space, action_space)


class Settings(NamedTuple):
    algo: str
    hyperparams: Hyperparams


def settings_of(algo, optimizer=None, **changes):
    """`optimizer` has `name` and torch's arguments. Nothing is validated, so limits can be infinite."""
    kind = definition_of(algo).hyperparams
    hyperparams = kind.model_validate({"buffer_size": 1} if kind.replay else {"n_steps": 1})
    if optimizer is not None:
        arguments = OptimizerKwargs(**{key: value for key, value in optimizer.items() if key != "name"})
        chosen = {"optimizer_class": optimizer.get("name", "adam"), "optimizer_kwargs": arguments}
        changes["policy_kwargs"] = hyperparams.policy_kwargs.model_copy(update=chosen)
    return Settings(algo, hyperparams.model_copy(update=changes))


class Subject:
    """Also stands for the algorithm's learner."""

    def __init__(self, architecture, settings, compute, seed=0, device="cpu"):
        algo, hyperparams = settings
        env = StillEnv(architecture.observation_space, architecture.action_space)
        make = partial(build_learner, architecture, hyperparams, compute, device=device, seed=seed)
        setup = Setup(hyperparams, env, architecture, Budget(1, None), seed, make)
        self.algorithm = definition_of(algo).implementation(compute)(setup)
        self.learner = self.algorithm.learner

    def __getattr__(self, name):
        return getattr(vars(self)["learner"], name)

    def update_ppo(self, samples, orders, learning_rate, clip_range, clip_range_vf):
        ppo = self.algorithm
        ranges = {"clip_range": clip_range, "clip_range_vf": clip_range_vf}
        ppo.hyperparams = ppo.hyperparams.model_copy(
            update={name: value and Schedule.constant(value) for name, value in ranges.items()}
        )
        ppo.learning_rate, ppo.n_updates = learning_rate, 0
        with self.learner.training():
            return _numbers(ppo.optimize(samples, orders) | {"epochs": ppo.n_updates})

    def update_a2c(self, samples, learning_rate):
        self.algorithm.learning_rate = learning_rate
        rollout = SimpleNamespace(estimate_advantages=lambda gamma, gae_lambda: (samples, 0.0))
        with self.learner.training():
            return _numbers(self.algorithm.update(rollout))

    def update_q(self, batches, learning_rate):
        """Under prioritised replay `td_errors` are what it tells the buffer, and else what its loss saw."""
        dqn, told, seen = self.algorithm, [], []

        def td_losses(values, targets):
            seen.append((values - targets).numpy(force=True))
            return type(dqn).td_losses(dqn, values, targets)

        dqn.td_losses, dqn.collector.reprioritize = td_losses, told.append
        stats = self.update(batches, (), learning_rate)
        errors = (seen or dqn._errors) if batches.weights is None else told
        stats.td_errors = np.array(errors).reshape(batches.rewards.shape)
        return stats

    def update(self, batches, noise, learning_rate, steps_done=0):
        """`noise` has what each gradient step draws."""
        algorithm, draws = self.algorithm, iter(noise)

        def standard_normal(shape, dtype):
            drawn = noise if self.algorithm.networks is None else next(draws)  # kernels take all at once
            assert (drawn.shape, drawn.dtype) == (tuple(shape), dtype)
            return drawn

        algorithm.rng = SimpleNamespace(standard_normal=standard_normal)
        algorithm.learning_rate = learning_rate
        algorithm.n_updates = algorithm.gradient_step = steps_done
        return _numbers({"actor_loss": None, "ent_coef_loss": None} | algorithm.learn(batches))

    def update_target(self, tau):
        self.algorithm.target.update(tau)


def _numbers(stats):
    return SimpleNamespace(
        **{name: value.item() if hasattr(value, "item") else value for name, value in stats.items()}
    )
