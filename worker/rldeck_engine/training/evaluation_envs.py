"""Where a training's evaluations play: in environments of their own, or else in the one that it has."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from rldeck.spec import Spec
from rldeck_engine.envs import EnvError, VecEnv, make_vec_env
from rldeck_engine.envs.lending import Loan
from rldeck_engine.envs.recipe import ConstructorError, allows_one_instance


class EvaluationEnvs:
    """One batch for each set of arguments, made when it is first asked for."""

    def __init__(self, spec: Spec, seed: int, training: VecEnv, note: Callable[[str], None]) -> None:
        self._spec, self._seed, self._training, self._note = spec, seed, training, note
        self._made: dict[str, tuple[VecEnv, Loan | None]] = {}
        self.loan: Loan | None = None
        """Of the training's instance, once an evaluation has needed it."""

    def get(self, env_kwargs: Mapping[str, Any] | None, periodic: bool) -> tuple[VecEnv, Loan | None]:
        """`env_kwargs` are laid over the spec's. With a loan, the batch plays only while that is `lent`.

        A `periodic` evaluation plays in the compiled form if the training does.
        """
        compiled = periodic and self._training.is_compiled
        kwargs = {**self._spec.evaluation_env_kwargs, **(env_kwargs or {})}
        key = json.dumps([kwargs, compiled], sort_keys=True, default=repr)
        if key not in self._made:
            self._made[key] = self._make(kwargs, compiled)
        return self._made[key]

    def _make(self, kwargs: dict[str, Any], compiled: bool) -> tuple[VecEnv, Loan | None]:
        spec, training = self._spec, self._training
        if training.only_instance is not None and allows_one_instance(training.only_instance):
            return self._borrow(kwargs)
        try:
            env = make_vec_env(
                spec,
                self._seed,
                evaluation=True,
                normalizer=training.normalizer,
                env_kwargs=kwargs,
                periodic=compiled,
            )
        except ConstructorError as refusal:
            try:
                borrowed = self._borrow(kwargs)
            except EnvError as obstacle:
                raise EnvError(f"For an evaluation, {refusal}\n{obstacle}") from refusal.__cause__
            self._note(f"Evaluations play on the training's own instance. As a second one, {refusal}")
            return borrowed
        return env, None

    def _borrow(self, kwargs: dict[str, Any]) -> tuple[VecEnv, Loan]:
        instance = self._training.only_instance
        if instance is None:
            raise EnvError(
                "If it allows only one instance, set n_envs to 1 and vec_env_type to dummy, so that "
                "evaluations can play on the training's."
            )
        loan = self.loan or Loan(self._training, instance)
        env = loan.evaluation_env(self._spec, self._seed, kwargs)
        self.loan = loan
        return env, loan

    def close(self) -> None:
        while self._made:
            env, loan = self._made.popitem()[1]
            if loan is None:
                env.close()
