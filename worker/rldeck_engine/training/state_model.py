"""The model inside a training state, for a run that stopped between two kept checkpoints."""

from contextlib import closing

from rldeck.spec import Spec, with_plugin
from rldeck.spec.masking import with_masking
from rldeck_engine.algorithms.definition import fitted
from rldeck_engine.envs import make_vec_env
from rldeck_engine.formats.bundle import Bundle
from rldeck_engine.formats.state_file import PathLike, read_state
from rldeck_engine.nets.architecture import Architecture

_OF_THE_MODEL = ("identity", "architecture", "compute", "steps", "episodes", "weights", "env")


def read_model_in_state(path: PathLike, spec: Spec) -> Bundle:
    """`spec` is that of the run that saved the state.

    A state holds no spaces, so one environment is made for them. That seeds the global generators: call
    this before making a trainer.
    """
    spec = with_plugin(spec)
    state = read_state(path, "training state", only=_OF_THE_MODEL)
    seed = state["identity"]["seed"]
    spec = with_masking(spec, state["identity"].get("action_masking", False))
    with closing(make_vec_env(spec, seed, n_envs=1)) as env:
        pipeline, spaces = env.pipeline, (env.observation_space, env.action_space)
    pipeline.load_state_dict(state["env"].get("pipeline", {}))
    return Bundle(
        spec=fitted(spec, *spaces),
        architecture=Architecture.from_json(state["architecture"], *spaces),
        weights=state["weights"],
        pipeline=pipeline,
        step=state["steps"],
        episodes=state["episodes"],
        seed=seed,
        compute=state["compute"],
    )
