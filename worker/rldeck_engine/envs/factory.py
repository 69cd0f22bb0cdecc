"""From a spec to its environments."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from rldeck.spec import Spec
from rldeck_engine.envs.base import EnvError, VecEnv
from rldeck_engine.envs.compiled.choice import NotCompiledError, compiled_model, has_compiled_form
from rldeck_engine.envs.global_generators import OwnGenerators, seed_global_generators
from rldeck_engine.envs.in_process import InProcessVecEnv
from rldeck_engine.envs.masked_play import offering_masks
from rldeck_engine.envs.masks import Masking
from rldeck_engine.envs.normalizer import Normalizer, NormalizerConfig
from rldeck_engine.envs.pipeline import ObsPipeline
from rldeck_engine.envs.pools import make_pool
from rldeck_engine.envs.processed import apply_pipeline
from rldeck_engine.envs.recipe import EnvRecipe
from rldeck_engine.envs.source import SourceVecEnv
from rldeck_engine.envs.spaces import Env
from rldeck_engine.envs.subproc import SubprocVecEnv
from rldeck_engine.envs.vectorised import VectorAdapter


def make_env(spec: Spec, env_kwargs: Mapping[str, Any] | None = None) -> Env:
    """One Gymnasium environment with the spec's wrappers, whose observations a policy's `predict` takes."""
    recipe = EnvRecipe.of(spec, spec.env_kwargs if env_kwargs is None else env_kwargs)
    return offering_masks(recipe.make(), spec)


def make_vec_env(
    spec: Spec,
    seed: int,
    *,
    evaluation: bool = False,
    normalizer: Normalizer | None = None,
    n_envs: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    instance: Env | None = None,
    periodic: bool = False,
) -> VecEnv:
    """The spec's environments for training, or for evaluation.

    Evaluation takes the spec's `n_eval_envs` and `eval_env_kwargs`, and leaves rewards raw. It reads the
    given `normalizer` without changing it, so it follows the training environment's statistics as they move.
    Only a `periodic` one, which is part of a training, may play in the compiled form.

    With an `instance` that has the spec's wrappers already, the batch is of that one, and nothing is made.
    """
    if n_envs is None:
        n_envs = spec.n_eval_envs if evaluation else spec.hyperparams.n_envs
    if env_kwargs is None:
        env_kwargs = spec.evaluation_env_kwargs if evaluation else spec.env_kwargs
    if not evaluation:
        seed_global_generators(seed)
    masking = Masking(spec.hyperparams.masking, of_final_obs=spec.hyperparams.replay and not evaluation)
    try:
        recipe = EnvRecipe.of(spec, env_kwargs, must_end=evaluation)
        # A constructor may draw too, and a score must not depend on what was drawn before.
        with OwnGenerators().in_place() if evaluation else nullcontext():
            compiled, obstacle = None, None
            if instance is None and (periodic or not evaluation):
                compiled, obstacle = _try_compiled(spec, recipe, n_envs, seed, masking)
            source = compiled or _make_source(spec, recipe, n_envs, seed, masking, evaluation, instance)
    except ValueError as error:
        raise EnvError(f"{spec.env_id} cannot be used: {error}") from error
    try:
        pipeline = _make_pipeline(spec, source, normalizer, evaluation)
    except ValueError as error:
        source.close()
        raise EnvError(f"{spec.env_id} cannot be used: {error}") from error
    try:
        with OwnGenerators(seed).in_place() if evaluation else nullcontext():
            source.look_for_masks()
    except BaseException:
        source.close()
        raise
    env = apply_pipeline(source, pipeline, training=not evaluation)
    env.is_compiled, env.not_compiled = compiled is not None, obstacle
    return env


def _try_compiled(
    spec: Spec, recipe: EnvRecipe, n_envs: int, seed: int, masking: Masking
) -> tuple[SourceVecEnv | None, str | None]:
    """The compiled batch, or else why there is none, if that is worth saying."""
    kind = spec.vec_env_type
    # A submission's `auto` is stored as `dummy` where something stands in the way, so that is explained too.
    if kind != "compiled" and not (kind in ("auto", "dummy") and has_compiled_form(recipe.registration)):
        return None, None
    try:
        model = compiled_model(recipe)
    except NotCompiledError as obstacle:
        return None, str(obstacle)
    if kind == "dummy":
        return None, None
    from rldeck_engine.envs.compiled.vec_env import CompiledVecEnv  # Importing numba takes a while.

    return CompiledVecEnv(model, n_envs, seed, recipe.step_limit, spec.info_metrics, masking), None


def _make_source(
    spec: Spec,
    recipe: EnvRecipe,
    n_envs: int,
    seed: int,
    masking: Masking,
    evaluation: bool,
    instance: Env | None,
) -> SourceVecEnv:
    kind = spec.vec_env_type
    # A score is measured on the id's plain form if it has one, since that is where a model is used.
    if evaluation and (n_envs == 1 or kind != "subproc"):
        kind = "dummy"
    if instance is not None:
        return InProcessVecEnv([instance], seed, spec.info_metrics, masking)
    if kind == "native" or recipe.registration.entry_point is None:
        return VectorAdapter(recipe.make_vector(n_envs), n_envs, seed, spec.info_metrics, masking)
    if kind == "envpool":
        if masking.wanted is True:
            raise ValueError("EnvPool gives no action masks. Use another vec_env_type.")
        return make_pool(recipe, n_envs, seed, spec.info_metrics)
    if kind == "subproc":
        return SubprocVecEnv(recipe.make, n_envs, seed, spec.info_metrics, masking)
    return InProcessVecEnv(recipe.make_copies(n_envs), seed, spec.info_metrics, masking)


def _make_pipeline(
    spec: Spec, source: SourceVecEnv, normalizer: Normalizer | None, evaluation: bool
) -> ObsPipeline:
    hyperparams = spec.hyperparams
    config = None
    if hyperparams.normalize is not None and not evaluation:
        config = NormalizerConfig(
            **{**hyperparams.normalize.model_dump(), "gamma": hyperparams.normalization_gamma}
        )
    pipeline = ObsPipeline(
        source.pipeline.input_space, source.pipeline.actions.source, hyperparams.frame_stack, config
    )
    if normalizer is not None:
        pipeline.follow(normalizer)
    return pipeline
