import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.compat.proto.summary_pb2 import Summary, SummaryMetadata
from tensorboard.compat.proto.tensor_pb2 import TensorProto
from tensorboard.util.tensor_util import make_tensor_proto

from rldeck.logs.events import reader
from rldeck.logs.limits import Limits, UploadError
from tests.logs.files import EVENTS, LATER_EVENTS, ramp, read, record, scalar, session_start, summary

SCALARS = SummaryMetadata(plugin_data=SummaryMetadata.PluginData(plugin_name="scalars"))


def steps_of(run, tag="r"):
    return [step for step, _ in run.points[tag]]


def test_what_torch_writes(tmp_path):
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(tmp_path / "CartPole-v1__ppo__7__1700000000") as writer:
        writer.add_text("hyperparameters", "|param|value|\n|-|-|\n|lr|0.00025|\n|cuda|True|\n|name|a|b|")
        for step in (-1, 0, 2**62):
            writer.add_scalar("old", 0.5, step, walltime=12.5)
            writer.add_scalar("new", 0.1, step, new_style=True, double_precision=True)
        writer.add_histogram("weights", np.arange(9), 0)
        writer.add_image("frame", np.zeros((3, 4, 4)), 0)
        writer.add_text("note", "1.5", 0)
    logs = read(tmp_path)
    (run,) = logs.runs
    assert run.points == {tag: [(-1, v), (0, v), (2**62, v)] for tag, v in [("old", 0.5), ("new", 0.1)]}
    assert set(run.arrays["old"]["wall_time"]) == {12.5}
    assert run.hyperparams == {"lr": 0.00025, "cuda": True, "name": "a|b"}
    assert (run.experiment, run.seed, run.env_id) == ("CartPole-v1__ppo", 7, "CartPole-v1")
    assert run.event_parts[0].media.tags == {"hyperparameters", "weights", "frame", "note"}
    assert logs.skipped == {}
    assert logs.warnings == []


@pytest.mark.parametrize(
    ("tensor", "value"),
    [
        *[(make_tensor_proto(np.array(3, kind)), 3) for kind in ("f4", "f8", "i1", "u1", "i2", "i4", "i8")],
        (make_tensor_proto(np.array([[3]], "f4")), 3),
        (make_tensor_proto(np.array(True)), 1),
        (TensorProto(dtype="DT_HALF", half_val=[0x4200]), 3),
        (TensorProto(dtype="DT_BFLOAT16", tensor_content=b"\x40\x40"), 3),
        (TensorProto(dtype="DT_INT32", tensor_content=struct.pack("<i", -3)), -3),
        (make_tensor_proto(np.array([3, 4], "f4")), None),
        (TensorProto(dtype="DT_FLOAT", float_val=[3, 4]), None),
        (make_tensor_proto("3"), None),
    ],
)
def test_a_scalar_is_a_numeric_tensor_of_one_element(tmp_path, tensor, value):
    content = ramp([1]) + record(summary(1, Summary.Value(tag="t", tensor=tensor, metadata=SCALARS)))
    assert read(tmp_path, {EVENTS: content}).runs[0].points.get("t") == (value and [(1, value)])


def test_metadata_holds_for_the_later_files_of_a_run(tmp_path):
    def tensor(tag, step, metadata=None):
        return record(summary(step, Summary.Value(tag=tag, tensor=make_tensor_proto(1.0), metadata=metadata)))

    logs = read(
        tmp_path, {EVENTS: tensor("t", 1, SCALARS), LATER_EVENTS: tensor("t", 2) + tensor("other", 2)}
    )
    assert logs.runs[0].points == {"t": [(1, 1), (2, 1)]}
    assert logs.skipped == {"other summaries": 1}


def test_steps_may_repeat_and_go_back_within_a_file(tmp_path):
    assert steps_of(read(tmp_path, {EVENTS: ramp([5, 6, 6, 2, 3])}).runs[0]) == [5, 6, 6, 2, 3]


def test_a_session_start_removes_later_steps_of_every_tag_and_file(tmp_path):
    later = ramp([7, 8]) + record(session_start(4)) + ramp([4], shift=100)
    logs = read(tmp_path, {EVENTS: ramp(range(1, 7)) + ramp(range(1, 7), "loss"), LATER_EVENTS: later})
    assert logs.runs[0].points == {"r": [(1, 1), (2, 2), (3, 3), (4, 104)], "loss": [(1, 1), (2, 2), (3, 3)]}
    assert ["2 earlier points" in logs.warnings[0], "6 points" in logs.warnings[1]] == [True, True]


def test_a_resumed_file_replaces_the_overlap_tag_by_tag(tmp_path):
    earlier = ramp([0], "hp_metric") + ramp(range(1, 6)) + ramp(range(1, 6), "loss")
    later = ramp([0], "hp_metric") + ramp([3, 4], shift=100)
    # By name, 999 would come after 1000.
    (run,) = read(tmp_path, {"events.out.tfevents.999.b": earlier, "events.out.tfevents.1000.a": later}).runs
    assert run.points["r"] == [(1, 1), (2, 2), (3, 103), (4, 104)]
    assert steps_of(run, "loss") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("first_step", [0, 17, 23])
def test_a_file_that_starts_again_is_another_run(tmp_path, first_step):
    files = {f"run/{EVENTS}": ramp([17, 5000, 9000]), f"run/{LATER_EVENTS}": ramp([first_step, 4000])}
    runs = read(tmp_path, files).runs
    assert [steps_of(run) for run in runs] == [[17, 5000, 9000], [first_step, 4000]]
    assert [(run.source, run.experiment, run.seed) for run in runs] == [("run", "run", 0), ("run", "run", 1)]


@pytest.mark.parametrize(("first_step", "sizes"), [(2, [48, 1]), (24, [48, 1]), (25, [25])])
@pytest.mark.parametrize("says_so", [False, True])
def test_a_file_that_would_replace_more_than_half_is_another_run(tmp_path, first_step, sizes, says_so):
    later = record(session_start(first_step)) * says_so + ramp([first_step])
    runs = read(tmp_path, {EVENTS: ramp(range(1, 49)), LATER_EVENTS: later}).runs
    assert [len(run.points["r"]) for run in runs] == sizes


def test_records_that_straddle_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_BLOCK_BYTES", 101)
    monkeypatch.setattr(reader, "_BLOCK_ROWS", 3)
    pairs = [
        summary(step, *(Summary.Value(tag=tag, simple_value=step) for tag in "ab")) for step in range(50)
    ]
    logs = read(tmp_path, {EVENTS: b"".join(map(record, pairs)) + ramp(range(9), "long" * 100)})
    assert [steps_of(logs.runs[0], tag) for tag in "ab"] == [list(range(50))] * 2
    assert len(logs.runs[0].points["long" * 100]) == 9
    assert logs.warnings == []


def test_an_oversized_record_costs_only_itself(tmp_path):
    image = summary(2, Summary.Value(tag="i", image=Summary.Image(encoded_image_string=bytes(5000))))
    logs = read(tmp_path, {EVENTS: ramp([1]) + record(image) + ramp([3])}, limits=Limits(record_bytes=1024))
    assert steps_of(logs.runs[0]) == [1, 3]
    assert logs.warnings == [f"{EVENTS}: skipped 1 record larger than 1 KiB"]


def test_a_file_with_too_many_tags_does_not_cost_the_others(tmp_path):
    many = b"".join(ramp([1], f"tag{number}") for number in range(4))
    logs = read(tmp_path, {f"a/{EVENTS}": many, f"b/{EVENTS}": ramp([1])}, limits=Limits(tags_per_run=3))
    assert [run.source for run in logs.runs] == ["b"]
    assert "more than 3 tags" in logs.warnings[0]


def test_text_under_an_event_files_name(tmp_path):
    with pytest.raises(UploadError, match="not an event file"):
        read(tmp_path, {EVENTS: "version https://git-lfs.github.com/spec/v1\n"})


RECORDS = [record(scalar("r", step, step)) for step in range(1, 21)]
SIZE = len(RECORDS[0])


@given(st.integers(SIZE, 20 * SIZE))
def test_a_cut_file_keeps_every_whole_record(tmp_path_factory, size):
    logs = read(tmp_path_factory.mktemp("cut"), {EVENTS: b"".join(RECORDS)[:size]})
    assert steps_of(logs.runs[0]) == list(range(1, size // SIZE + 1))
    assert len(logs.warnings) == (size % SIZE != 0)


@given(
    st.dictionaries(
        st.integers(0, 19),
        st.tuples(st.integers(0, SIZE - 1), st.integers(0, 3), st.binary(max_size=60)),
        max_size=5,
    )
)
def test_bytes_changed_lost_or_added_cost_only_their_record(tmp_path_factory, edits):
    records = list(RECORDS)
    for index, (at, lost, added) in edits.items():
        records[index] = records[index][:at] + added + records[index][at + lost :]
    content = b"".join(records)
    logs = read(tmp_path_factory.mktemp("altered"), {EVENTS: content})
    assert logs.runs[0].points["r"] == [(n, n) for n, whole in enumerate(RECORDS, 1) if whole in content]
    assert bool(logs.warnings) == (records != RECORDS)


@given(st.lists(st.tuples(st.integers(0, 45), st.integers(0, 255)), max_size=4), st.integers(0, 46))
def test_a_malformed_message_with_a_right_checksum_costs_only_itself(tmp_path_factory, edits, size):
    value = Summary.Value(tag="t", tensor=make_tensor_proto(1.0), metadata=SCALARS)
    payload = bytearray(summary(5, value).SerializeToString().ljust(46, b"\0"))
    for at, byte in edits:
        payload[at] = byte
    logs = read(
        tmp_path_factory.mktemp("odd"),
        {EVENTS: ramp([1], "kept") + record(bytes(payload[:size])) + ramp([2], "kept")},
    )
    assert steps_of(logs.runs[0], "kept") == [1, 2]
