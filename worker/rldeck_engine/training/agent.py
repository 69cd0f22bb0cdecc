"""Everything that learns in a run: environments, algorithm and learner, and the files that hold them."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from rldeck.spec import Catalogue, Spec, resolve, with_plugin
from rldeck.spec.envpool import as_pool_played
from rldeck.spec.masking import with_masking
from rldeck.spec.submission import MAX_SEED
from rldeck.spec.threads import automatic_threads, leaves_threads_open
from rldeck_engine.algorithms import Algorithm, Setup
from rldeck_engine.algorithms.definition import architecture_of, definition_of, definitions, fitted
from rldeck_engine.buffers.replay import ReplayBuffer
from rldeck_engine.collect.collector import Budget
from rldeck_engine.collect.randomness import derive_seed
from rldeck_engine.envs import ObsPipeline, describe_space, make_vec_env
from rldeck_engine.envs.global_generators import (
    OwnGenerators,
    load_global_generators,
    save_global_generators,
    seed_global_generators,
)
from rldeck_engine.envs.spaces import State
from rldeck_engine.errors import CheckpointError, MismatchError
from rldeck_engine.formats.bundle import Bundle, Score, read_bundle
from rldeck_engine.formats.state_file import PathLike, read_replay_buffer, read_state, write_state
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.deferred import torch
from rldeck_engine.nets.families import build_learner
from rldeck_engine.nets.fitting import check_spaces
from rldeck_engine.nets.learner import Learner
from rldeck_engine.nets.threads import torch_threads
from rldeck_engine.training.parameters import HasParameters


class Agent(HasParameters):
    """The part of a `Trainer` that does not depend on its loop."""

    def __init__(self, spec: Spec | Mapping[str, Any], seed: int, writer: Any) -> None:
        finds_threads = not isinstance(spec, Spec) and leaves_threads_open(spec)
        if not isinstance(spec, Spec):
            spec = resolve(spec, Catalogue(allow_paths=True)).spec
        spec = with_plugin(spec)
        if spec.script:
            raise ValueError(f"{spec.algo} is a script, which a worker runs. Use `rldeck train` or a Client.")
        seed = operator.index(seed)  # neither `random`, Gymnasium nor JSON takes numpy's integers
        if not 0 <= seed <= MAX_SEED:
            raise ValueError(f"The seed must be from 0 to {MAX_SEED}, not {seed}")
        self.seed, self.writer = seed, writer
        self.notes: list[str] = []
        """What the user should know about this run, in sentences."""
        self.budget = Budget(spec.n_timesteps, spec.n_episodes)
        # Environment i takes this seed plus i. Neighbouring runs would share environments if it were `seed`.
        env_seed = derive_seed(seed, "training")
        self._generators = OwnGenerators(env_seed)
        with self._generators.in_place():
            self.env = make_vec_env(spec, env_seed)
        if self.env.not_compiled:
            self._note(f"The environment is stepped from Python, since {self.env.not_compiled}.")
        if spec.vec_env_type in ("auto", "compiled"):
            spec = spec.model_copy(update={"vec_env_type": "compiled" if self.env.is_compiled else "dummy"})
        self._chose_masking = spec.hyperparams.masking == "auto"
        spec = with_masking(spec, self.env.masks is not None)
        try:
            self.spec = fitted(spec, self.env.observation_space, self.env.action_space)
            self._build(architecture_of(self.spec, self.env.observation_space, self.env.action_space))
            if finds_threads and self.compute == "torch":
                seen = describe_space(self.env.observation_space)
                self._set_threads(automatic_threads(self.spec, seen, torch.get_num_threads()))
        except BaseException:
            self.env.close()
            raise

    def _build(self, architecture: Architecture) -> None:
        spec, hyperparams, definition = self.spec, self.spec.hyperparams, definition_of(self.spec.algo)
        self.architecture = architecture
        self.compute, self.compute_reason = definition.choose_compute(
            architecture, hyperparams, spec.compute, spec.device
        )
        if spec.compute == "fused" and self.compute != "fused":
            self._note(f"The spec asks for the fused learner, but torch is used: {self.compute_reason}.")
        if spec.threads > 1 and self.compute == "fused":
            self._note(f"The spec asks for {spec.threads} threads, but the fused learner uses one.")
        self._note_device()
        make = partial(
            build_learner, architecture, hyperparams, self.compute, device=spec.device, seed=self.seed
        )
        setup = Setup(hyperparams, self.env, architecture, self.budget, self.seed, make, self.writer)
        with self._generators.in_place():  # a plugin may draw from them
            self.algorithm: Algorithm = definition.implementation(self.compute)(setup)
            self.algorithm.check_built()

    def _note_device(self) -> None:
        if self.compute == "torch" and self.spec.device == "auto":
            from rldeck_engine.nets.torch.devices import fallback_note  # The fused learner loads no torch.

            if note := fallback_note():
                self._note(note)

    def _set_threads(self, threads: int) -> None:
        self.spec = self.spec.model_copy(update={"threads": threads})

    def _on_threads(self, count: int) -> AbstractContextManager[None]:
        return torch_threads(count) if self.compute == "torch" else nullcontext()

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    @property
    def learner(self) -> Learner:
        return self.algorithm.learner

    @property
    def step(self) -> int:
        """Environment steps so far, over all environments."""
        return self.budget.steps

    @property
    def episodes(self) -> int:
        return self.budget.episodes

    @property
    def has_replay_buffer(self) -> bool:
        return self.algorithm.buffer is not None

    def bundle(self, score: Score | None = None) -> Bundle:
        """The policy as it is now. Later training changes nothing in it."""
        weights = self.learner.get_weights()
        self.algorithm.check_weights(weights)
        pipeline = ObsPipeline.from_json(self.env.pipeline.to_json())
        pipeline.load_state_dict(self.env.pipeline.state_dict())
        return Bundle(
            spec=self.spec,
            architecture=self.architecture,
            weights=weights,
            pipeline=pipeline,
            step=self.step,
            episodes=self.episodes,
            seed=self.seed,
            compute=self.compute,
            exploration_rate=self.algorithm.exploration_rate,
            score=score,
        )

    def save_replay_buffer(self, path: PathLike) -> None:
        write_state(path, "replay buffer", self._replay_buffer().state_dict())

    def load_replay_buffer(self, path: PathLike) -> None:
        """Replace the stored transitions. The episodes that were in progress in them count as truncated."""
        buffer = self._replay_buffer()
        buffer.load_state_dict(read_replay_buffer(path))
        buffer.cut_episodes()

    def _replay_buffer(self) -> ReplayBuffer:
        if self.algorithm.buffer is None:
            raise MismatchError(f"{self.spec.algo.upper()} has no replay buffer: it is not off-policy.")
        return self.algorithm.buffer

    def _take_model(self, bundle: Bundle) -> None:
        """Take over a model's network, weights and normaliser."""
        spec, env = self.spec, self.env
        if not definition_of(spec.algo).takes(bundle.architecture):
            others = [found.name for found in definitions() if found.takes(bundle.architecture)]
            raise MismatchError(
                f"{spec.algo.upper()} cannot train on from a {bundle.spec.algo.upper()} model, whose "
                f"networks are of another kind. Use {' or '.join(others)}."
            )
        check_spaces(bundle.architecture, env.observation_space, env.action_space, spec.env_id)
        _check_normalization(bundle.pipeline, env.pipeline)
        architecture = replace(
            bundle.architecture, observation_space=env.observation_space, action_space=env.action_space
        )
        if architecture != self.architecture:
            self._note("The network is the trained model's, not the one that policy_kwargs describes.")
            self._build(architecture)
        ours = self.learner.get_weights()  # an entropy coefficient may be learned on one side only
        self.set_parameters({name: values for name, values in bundle.weights.items() if name in ours})
        if bundle.pipeline.normalizer is not None:
            env.pipeline.load_state_dict(bundle.pipeline.state_dict())

    def _start_from(
        self,
        model_path: PathLike,
        state_path: PathLike | None,
        replay_buffer_path: PathLike | None,
        reset_num_timesteps: bool,
    ) -> None:
        bundle = read_bundle(model_path)
        self._take_model(bundle)
        if state_path is not None:
            self._take_optimizer(
                read_state(state_path, "training state", only=("weights", "optimizer")), bundle
            )
        if replay_buffer_path is not None:
            self.load_replay_buffer(replay_buffer_path)
        elif self.spec.trained_agent and self.spec.trained_agent.replay_buffer:
            raise CheckpointError(
                "The trained agent has no replay buffer. Train it with save_replay_buffer: true, or set "
                "trained_agent.replay_buffer to false."
            )
        if not reset_num_timesteps:
            budget = self.budget
            budget.steps, budget.episodes = bundle.step, bundle.episodes
            budget.max_steps = self.spec.n_timesteps and self.spec.n_timesteps + bundle.step
            budget.max_episodes = self.spec.n_episodes and self.spec.n_episodes + bundle.episodes

    def _take_optimizer(self, state: State, bundle: Bundle) -> None:
        """Moments are worth having only for the very weights that they were gathered at."""
        ours, theirs = self.learner.get_optimizer_state(), state["optimizer"]
        if ours.keys() == theirs.keys() and all(
            np.array_equal(values, state["weights"].get(name)) for name, values in bundle.weights.items()
        ):
            self.learner.set_optimizer_state(theirs)

    def _identity(self) -> State:
        """What must be the same for a saved state to mean anything here."""
        spec = self.spec.model_dump(mode="json", include={"algo", "env_id", "env_kwargs", "hyperparams"})
        return {"seed": self.seed, **spec.pop("hyperparams"), **spec}

    def state_dict(self) -> State:
        weights = self.learner.get_weights()
        self.algorithm.check_weights(weights)
        budget, spec = self.budget, self.spec
        return {
            "identity": self._identity(),
            "compute": self.compute,
            "threads": spec.threads,
            "architecture": self.architecture.to_json(),
            "notes": self.notes,
            "steps": budget.steps,
            "episodes": budget.episodes,
            "steps_inherited": (budget.max_steps or 0) - (spec.n_timesteps or 0),
            "episodes_inherited": (budget.max_episodes or 0) - (spec.n_episodes or 0),
            "weights": weights,
            "optimizer": self.learner.get_optimizer_state(),
            "algorithm": self.algorithm.state_dict(),
            "replay_buffer": self._replay_buffer().state_dict() if self.has_replay_buffer else None,
            "env": self.env.state_dict(),
            "env_is_compiled": self.env.is_compiled,
            "global_generators": save_global_generators(),
        }

    def load_state_dict(self, state: State) -> None:
        identity = {"action_masking": False, **state["identity"]}  # release 0.1.0 never masked
        if self._chose_masking and identity["action_masking"] != self.spec.hyperparams.masking:
            self._use_env_of(with_masking(self.spec, identity["action_masking"]))
        if self.spec.vec_env_type == "envpool":  # restated as its stored spec is
            wrappers = self.spec.hyperparams.env_wrapper
            identity["env_kwargs"] = as_pool_played(identity["env_id"], identity["env_kwargs"], wrappers)
        for name, ours in self._identity().items():
            theirs = identity.get(name, ours)
            if theirs != ours:
                raise CheckpointError(
                    f"The state belongs to another run: its {name} is {theirs}, and this run's is {ours}. "
                    "Resume with the same spec and seed, or start from its model instead."
                )
        if self.has_replay_buffer and state["replay_buffer"] is None:
            raise CheckpointError(
                "The state was saved without its replay buffer, so it can only be started from."
            )
        architecture = Architecture.from_json(
            state["architecture"], self.env.observation_space, self.env.action_space
        )
        if state.get("env_is_compiled", False) != self.env.is_compiled:
            self._change_env_form()
        if architecture != self.architecture or self.algorithm.env is not self.env:
            self._build(architecture)
        self.notes[:] = state["notes"]
        self._note_device()
        if state["compute"] != self.compute:
            self._note(
                f"The run began on the {state['compute']} learner, and resumed on the {self.compute} one."
            )
        self._set_threads(state.get("threads", self.spec.threads))
        budget, spec = self.budget, self.spec
        budget.steps, budget.episodes = state["steps"], state["episodes"]
        budget.max_steps = spec.n_timesteps and spec.n_timesteps + state["steps_inherited"]
        budget.max_episodes = spec.n_episodes and spec.n_episodes + state["episodes_inherited"]
        self.set_parameters(state["weights"])
        self.learner.set_optimizer_state(state["optimizer"])
        self.algorithm.load_state_dict(state["algorithm"])
        if self.has_replay_buffer:
            self._replay_buffer().load_state_dict(state["replay_buffer"])
        if "global_generators" in state:
            load_global_generators(state["global_generators"])
        else:  # The run's own seed would serve its first draws all over again.
            seed_global_generators(derive_seed(self.seed, "resume", self.step))
        for note in self.env.load_state_dict(state["env"]):
            self._note(f"At step {self.step:,}: {note}")
            self.algorithm.restart_episodes()

    def _change_env_form(self) -> None:
        """A run goes on in the form of its environment that it began with, compiled or not."""
        kind = "dummy" if self.env.is_compiled else "compiled"
        self._use_env_of(self.spec.model_copy(update={"vec_env_type": kind}))
        if kind == "compiled" and not self.env.is_compiled:
            raise CheckpointError(
                f"The run began in a compiled environment, but {self.env.not_compiled}. Resume it with the "
                "packages that it began with, or start from its model instead."
            )

    def _use_env_of(self, spec: Spec) -> None:
        self.env.close()
        self.spec, self.env = spec, make_vec_env(spec, derive_seed(self.seed, "training"))

    def close(self) -> None:
        self.env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


def _check_normalization(trained: ObsPipeline, given: ObsPipeline) -> None:
    keys = _normalized_keys(trained)
    if keys != _normalized_keys(given):
        seen = "normalised observations" if keys else "raw observations"
    elif keys and trained.normalizes_frames != given.normalizes_frames:
        seen = f"frames that were normalised {'before' if trained.normalizes_frames else 'after'} stacking"
    else:
        return
    raise MismatchError(
        f"The model was trained on {seen}, and would not understand this spec's. "
        "Give hyperparams.normalize as its run did."
    )


def _normalized_keys(pipeline: ObsPipeline) -> set[str]:
    return set(pipeline.normalizer.obs_stats) if pipeline.normalizer else set()
