"""Media and `add_hparams`, as the reader finds them and the writer gives them back."""

import io
import math
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.histogram.summary_v2 import histogram_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.util.tensor_util import make_ndarray
from tensorboardX import SummaryWriter
from tensorboardX.summary import histogram

from rldeck.features.media.markdown import to_html
from rldeck.logs.events import reader
from rldeck.logs.writer import RunData, write_runs
from rldeck.media.histograms import Histogram
from rldeck.media.items import Item
from rldeck_engine import MemoryWriter
from tests.logs.files import EVENTS, ramp, read, record, session_start, summary
from tests.media import samples
from tests.media.samples import SVG, picture, pictures, png, png_that_claims, tensor_of_pictures


def test_tensorboard_opens_exported_media_and_an_import_gives_the_same_items(tmp_path):
    samples.log_every_kind(writer := MemoryWriter())
    writer.add_histogram("diverged", [math.nan], 1)
    logged = [*writer.media, *(Item("pair", "image", 5, 9.0, png(shade)) for shade in (1, 2))]
    export = b"".join(write_runs([RunData("a", 0, {}, 1.7e9, [], logged)], "tensorboard"))
    zipfile.ZipFile(io.BytesIO(export)).extractall(tmp_path)

    events = EventAccumulator(str(tmp_path / "a" / "0"), tensor_size_guidance={}).Reload()

    def last(tag):
        return make_ndarray(events.Tensors(tag)[-1].tensor_proto)

    assert {name: set(events.PluginTagToContent(name)) for name in events.ActivePlugins()} == {
        "images": {"frame", "rollout", "pair"},
        "histograms": {"weights", "diverged"},
        "text": {"note/text_summary"},
    }
    assert [each.step for each in events.Tensors("frame")] == list(samples.STEPS)
    assert last("pair").tolist() == [b"8", b"6", png(1), png(2)]
    assert samples.shades_of(last("rollout")[2]) == [30, 200]
    assert last("note/text_summary")[0].decode() == "**step** 30 é"
    assert (last("weights")[0, 0], last("weights")[-1, 1], last("weights")[:, 2].sum()) == (0, 30, 1001)
    assert read(tmp_path).runs[0].media == logged


def test_items_keep_the_files_order_wherever_a_block_ends(tmp_path, monkeypatch):
    content = b"".join(pictures([step], tag) + ramp([step]) for step in range(9) for tag in "ba")
    whole = read(tmp_path, {EVENTS: content}).runs[0].media
    monkeypatch.setattr(reader, "_BLOCK_BYTES", 301)
    assert read(tmp_path).runs[0].media == whole
    assert [(item.step, item.tag) for item in whole] == [(step, tag) for step in range(9) for tag in "ba"]


def test_what_is_no_picture_costs_only_itself(tmp_path):
    batch = record(summary(3, tensor_of_pictures("batch", png(1), SVG, png(2))))
    logs = read(tmp_path, {EVENTS: picture(1, png_that_claims(6000, 6000)) + pictures([2]) + batch})
    assert [item.content for item in logs.runs[0].media] == [png(2), png(1), png(2)]
    assert logs.skipped == {"media that are damaged or past a limit": 2}
    assert ["33,554,432 pixels" in logs.warnings[0], "not a PNG" in logs.warnings[1]] == [True, True]


def test_a_session_start_drops_the_items_from_its_step_on(tmp_path):
    logs = read(tmp_path, {EVENTS: pictures([1, 2, 3]) + record(session_start(2)) + pictures([2], shift=100)})
    assert [item.content for item in logs.runs[0].media] == [png(1), png(102)]
    assert "2 earlier media items" in logs.warnings[0]


def test_a_tensor_of_strings_is_a_table_and_one_value_is_a_histogram(tmp_path):
    values = [*text_pb("table", [["a|b", "*c*"], ["d\ne", ""]]).value, *histogram_pb("same", [3.0] * 4).value]
    table, same = read(tmp_path, {EVENTS: record(summary(1, *values))}).runs[0].media
    cells = [line for line in to_html(table.content.decode()).splitlines() if line.startswith("<td>")]
    assert cells == ["<td>a|b</td>", "<td><em>c</em></td>", "<td>d e</td>", "<td></td>"]
    assert Histogram.decode(same.content)[:3] == ([3, 3], [4], 4)


def test_values_outside_a_histograms_bins_do_not_widen_them(tmp_path):
    with SummaryWriter(str(tmp_path)) as writer:
        writer.add_histogram("clipped", np.array([-9, 0.5, 1.5, 9]), bins=[0, 1, 2])
        writer.add_histogram("diverged", np.array([math.nan, 0.5]), bins=[0, 1, 2])
    found = [Histogram.decode(item.content)[:3] for item in read(tmp_path).runs[0].media]
    assert found == [([0, 1, 2], [1, 1], 4), ([0, 1], [1], 2)]


SUMMARIES = [
    summary(1, value).SerializeToString()
    for value in (
        *histogram_pb("h", [1.0, 2.0], buckets=2).value,
        *text_pb("t", [["a", "b"]]).value,
        tensor_of_pictures("p", png(1), samples.encoded(samples.clip(1)[0], "GIF")),
    )
] + [b"\x2a" + bytes([len(old := histogram("o", np.arange(3), 2).SerializeToString())]) + old]


@given(st.sampled_from(SUMMARIES), st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=4))
def test_a_malformed_item_with_a_right_checksum_costs_only_itself(tmp_path_factory, whole, edits):
    payload = bytearray(whole)
    for at, byte in edits:
        payload[at % len(payload)] = byte
    (run,) = read(
        tmp_path_factory.mktemp("odd"), {EVENTS: record(bytes(payload)) + pictures([5], "kept")}
    ).runs
    assert run.media[-1].tag == "kept"
    assert b"".join(write_runs([RunData("a", 0, {}, 0.0, [], run.media)], "tensorboard"))


@pytest.mark.parametrize("name", [None, "final", "."])
def test_what_add_hparams_wrote_belongs_to_its_run(tmp_path, name):
    from torch.utils.tensorboard import SummaryWriter

    for seed in (0, 1):
        with SummaryWriter(tmp_path / "ppo" / f"seed_{seed}") as writer:
            for step in (1, 2):
                writer.add_scalar("r", step, step)
            writer.add_hparams({"lr": 0.5, "optimizer": "adam"}, {"score": seed, "r": -1}, run_name=name)
    logs = read(tmp_path)
    assert [(run.experiment, run.seed, run.hyperparams, run.points) for run in logs.runs] == [
        (
            "ppo",
            seed,
            {"lr": 0.5, "optimizer": "adam"},
            {"r": [(1, 1), (2, 2)], "score": [(0, seed)], "hparam/r": [(0, -1)]},
        )
        for seed in (0, 1)
    ]
    assert logs.warnings == []


def test_calls_that_agree_are_one_run_and_a_sweep_is_a_run_each(tmp_path):
    with SummaryWriter(str(tmp_path / "epochs")) as one, SummaryWriter(str(tmp_path / "sweep")) as many:
        for number in (1, 2):
            one.add_hparams({"lr": 1, f"key{number}": 2}, {"score": number}, global_step=number)
            many.add_hparams({"lr": number}, {"score": number})
    assert {run.experiment: (run.hyperparams, run.points["score"]) for run in read(tmp_path).runs} == {
        "epochs": ({"lr": 1, "key1": 2, "key2": 2}, [(1, 1), (2, 2)]),
        "sweep lr=1": ({"lr": 1}, [(0, 1)]),
        "sweep lr=2": ({"lr": 2}, [(0, 2)]),
    }


def test_a_writer_that_only_names_its_calls_is_no_run(tmp_path):
    with SummaryWriter(str(tmp_path / "sweep")) as writer:
        for lr, name in enumerate(("one", "two")):
            writer.add_hparams({"lr": lr}, {"score": lr}, name)
    found = [(run.experiment, run.hyperparams) for run in read(tmp_path).runs]
    assert found == [("sweep/one", {"lr": 0}), ("sweep/two", {"lr": 1})]


def test_each_training_of_a_folder_gets_its_own_hparams(tmp_path):
    from torch.utils.tensorboard import SummaryWriter

    for lr in (1, 2):
        with SummaryWriter(tmp_path / "run") as writer:
            for step in (1, 2):
                writer.add_scalar("r", lr, step)
            writer.add_hparams({"lr": lr}, {"score": lr})
    assert [
        (run.hyperparams["lr"], run.points["r"][0], run.points["score"]) for run in read(tmp_path).runs
    ] == [(lr, (1, lr), [(0, lr)]) for lr in (1, 2)]
