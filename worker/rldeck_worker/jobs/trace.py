"""Makes one episode of an evaluation into a table."""

from dataclasses import replace
from typing import Any

from rldeck.errors import UserError
from rldeck.features.checkpoints.episodes import table
from rldeck.features.checkpoints.episodes.orders import Traced, TraceOrder
from rldeck.features.checkpoints.episodes.table import Block
from rldeck.spec import Spec, load_spec
from rldeck.spec.code import environment_names, load_code
from rldeck.store.tables import Run
from rldeck.text import listed
from rldeck_engine import Policy
from rldeck_engine.envs import EnvError
from rldeck_engine.envs.recording import Recording
from rldeck_engine.errors import BundleError, MismatchError
from rldeck_engine.formats.bundle import Bundle
from rldeck_engine.plugins import PluginError
from rldeck_engine.traces.replaying import TraceError, check_size, evaluate_again, play_instead, replay
from rldeck_engine.traces.trace import Part, Trace, trace_of
from rldeck_worker.evaluations import read_recording, spec_for, store_recording
from rldeck_worker.kept_models import read_kept_model
from rldeck_worker.running_job import RunningJob


def run(job: RunningJob) -> dict[str, Any]:
    order = TraceOrder.model_validate(job.payload)
    spec, bundle = spec_for(job, order), None
    if order.key and job.artifacts.exists(order.key):
        bundle = read_kept_model(job, order.key)
        spec = bundle.spec.model_copy(update={"eval_env_kwargs": order.env_kwargs})
        bundle = replace(bundle, spec=spec)
    stored = read_recording(job, order) if order.recording else None
    if stored and order.position >= len(stored.cuts):
        stored = None
    try:
        recording, position, origin = _in_full(job, order, spec, bundle, stored)
        trace = trace_of(spec, recording, position, bundle)
    except (BundleError, EnvError, MismatchError, PluginError, TraceError) as error:
        raise UserError(str(error)) from error
    if order.key and bundle is None:
        trace.notes.append("Its checkpoint is no longer kept, so what the agent expected is not known.")
    if "value" in trace.series:
        trace.notes += _other_conditions(job, order)

    traits, path = recording.traits, job.scratch / "episode.parquet"
    about = order.model_dump(include={"evaluation_id", "index", "checkpoint", "checkpoint_step"})
    about |= {"run_id": job.run_id, "origin": origin}
    about |= {"renders": traits.renders, "single_instance": traits.single_instance}
    table.write(path, _blocks(trace), trace.info, about | _described(trace))
    # Its videos, and other checkpoints, start from the actions that lead up to it.
    if stored and order.recording and order.scored:
        key, position = order.recording, order.position
    else:
        key = store_recording(job, replace(recording, episodes={}))
    file = job.artifacts.put(path, job.key(path.name))
    return Traced(
        file=file,
        recording=key,
        position=position,
        length=len(trace.action.values),
        renders=traits.renders,
        fps=trace.fps,
    ).model_dump()


def _in_full(
    job: RunningJob, order: TraceOrder, spec: Spec, bundle: Bundle | None, stored: Recording | None
) -> tuple[Recording, int, str]:
    """A recording that has the episode's steps, its position there, and where they are from."""
    position, scored = order.position, order.scored
    if scored and stored and position in stored.episodes:
        check_size(stored, len(stored.episodes[position].actions))
        return stored, position, "recorded"
    if not (scored and stored):
        if bundle is None:
            raise TraceError("It would have to be played, and its model is no longer kept.")
        if scored is None:
            assert stored is not None
            return play_instead(Policy(bundle), stored, position, order.deterministic, job.pulse), 0, "played"
        stored = evaluate_again(
            Policy(bundle), scored.episodes, scored.seed, order.deterministic, scored.outcomes, job.pulse
        )
    return replay(spec, stored, position, job.pulse), 0, "replayed"


def _other_conditions(job: RunningJob, order: TraceOrder) -> list[str]:
    """A critic that has learned other rewards would seem to be wrong about these."""
    with job.database.read() as session:
        experiment = session.get_one(Run, job.run_id).experiment
    spec, own = load_spec(experiment.spec or {}), load_code(experiment.code)
    trained, played = spec.env_kwargs, order.env_kwargs
    arguments = [name for name in trained | played if trained.get(name, ...) != played.get(name, ...)]
    files = order.code.changed_since(own.only(environment_names(spec))) if order.code and own else []
    others = [f"another version of {name}" for name in files] + [f"another `{name}`" for name in arguments]
    note = f"“{experiment.name}” was trained with {listed(others)}, so its critic may expect other rewards."
    return [note] if others else []


def _blocks(trace: Trace) -> list[Block]:
    choices = [choice.name for choice in trace.choices]
    return [
        *(
            Block(table.observation_name(part.key), part.values[:-1], part.names)
            for part in trace.observations
        ),
        Block("action", trace.action.values, trace.action.names),
        *(Block(name, values, choices if values.ndim > 1 else ()) for name, values in trace.series.items()),
    ]


def _described(trace: Trace) -> dict[str, Any]:
    last = {
        part.key: None if part.kind == "picture" else part.values[-1].tolist() for part in trace.observations
    }
    return {
        "return_": trace.total,
        "final_observation": last[""] if [*last] == [""] else last,
        "observation_parts": [_part_view(part) for part in trace.observations],
        "action_part": _part_view(trace.action),
        "choices": [choice._asdict() for choice in trace.choices],
        **{name: getattr(trace, name) for name in ("gamma", "fps", "notes")},
    }


def _part_view(part: Part) -> dict[str, Any]:
    return {
        "key": part.key,
        "shape": part.values.shape[1:],
        "kind": part.kind,
        "names": part.names,
        "given": True,
    }
