"""Inputs made with TensorBoard's own messages and framing, and shorthands for reading them."""

import io
import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from rldeck.logs.paths import local_files
from rldeck.logs.reader import read_logs
from tests.support.skipping import OPTIONAL, SAMPLES, require_samples

EVENTS = "events.out.tfevents.1700000000.host.1.0"
LATER_EVENTS = "events.out.tfevents.1700001000.host.2.0"


def sample_cases():
    cases = [path.with_name(path.name.split(".")[0]) for path in sorted(SAMPLES.glob("*/*.expected.json"))]
    absent = pytest.param(
        None, marks=pytest.mark.skip(reason=f"{OPTIONAL} needs the folder ../shared/samples")
    )
    return [pytest.param(case, id=case.name) for case in cases] or [absent]


def sample(name):
    return require_samples() / name


def expected_of(case):
    return json.loads(case.with_name(f"{case.name}.expected.json").read_text())


def assert_series_as_expected(steps, values, expected):
    values = np.array(values, float)
    assert (len(steps), steps[0], steps[-1]) == (
        expected["count"],
        expected["first_step"],
        expected["last_step"],
    )
    ends = [float(expected["first_value"]), float(expected["last_value"])]
    assert values[[0, -1]] == pytest.approx(ends, nan_ok=True)
    assert math.fsum(values[np.isfinite(values)]) == pytest.approx(expected["sum"])
    assert (~np.isfinite(values)).sum() == expected["nonfinite"]
    assert len(steps) - len(set(steps)) == expected["duplicate_steps"]


def scalar(tag, step, value):
    return summary(step, Summary.Value(tag=tag, simple_value=value))


def summary(step, *values):
    return Event(wall_time=1700000000 + step % 1000, step=step, summary=Summary(value=values))


def session_start(step):
    return Event(wall_time=1700000000, step=step, session_log=SessionLog(status=SessionLog.START))


def record(event):
    buffer = io.BytesIO()
    RecordWriter(buffer).write(event if isinstance(event, bytes) else event.SerializeToString())
    return buffer.getvalue()


def ramp(steps, tag="r", shift=0):
    """Records whose values are their steps, plus `shift`."""
    return b"".join(record(scalar(tag, step, step + shift)) for step in steps)


def saved(save, **arguments):
    buffer = io.BytesIO()
    save(buffer, **arguments)
    return buffer.getvalue()


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def read(root, files=None, **options):
    """The runs with their points loaded: `run.points[tag]` is a list of (step, value)."""
    with read_logs(local_files(write(root, files or {})), **options) as logs:
        for run in logs.runs:
            run.arrays = {tag: series.load() for tag, series in run.series.items()}
            run.points = {tag: array[["step", "value"]].tolist() for tag, array in run.arrays.items()}
            run.media = [item for part in run.event_parts for item in part.media.items() if item]
        return SimpleNamespace(runs=logs.runs, **vars(logs.report))
