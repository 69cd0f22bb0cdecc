"""Media as the real writers log them, and shorthands for reading them back."""

import io
import struct
import zlib

import numpy as np
from PIL import Image, ImageSequence
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.histogram.summary_v2 import histogram_pb
from tensorboard.plugins.image.metadata import create_summary_metadata
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.util.tensor_util import make_tensor_proto

from tests.logs.files import EVENTS, record, summary

STEPS = (10, 20, 30)
TAGS = {"frame": "image", "note": "text", "rollout": "video", "weights": "histogram"}
EVERY_KIND = [{"tag": tag, "kind": kind, "count": len(STEPS)} for tag, kind in TAGS.items()]
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def frame(shade):
    """Channels first, 6 high and 8 wide, all of the colour (shade, 0, 255)."""
    return np.broadcast_to(np.array([shade, 0, 255], np.uint8)[:, None, None], (3, 6, 8)).copy()


def clip(step):
    return np.stack([frame(step), frame(200)])[None]


def values(step):
    return np.linspace(0, step, 1001)


def log_every_kind(writer):
    for step in STEPS:
        writer.add_image("frame", frame(step), step)
        writer.add_video("rollout", clip(step), step)
        writer.add_histogram("weights", values(step), step)
        writer.add_text("note", f"**step** {step} é", step)


def with_torch(folder):
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(folder) as writer:
        log_every_kind(writer)


def with_tensorboardx(folder):
    from tensorboardX import SummaryWriter

    with SummaryWriter(str(folder)) as writer:
        log_every_kind(writer)


def as_tensorflow_2(folder):
    """With the code that TensorBoard has for it. TensorFlow itself is too heavy for the suite."""
    events = [
        summary(step, value)
        for step in STEPS
        for value in (
            tensor_of_pictures("frame", png(step)),
            tensor_of_pictures("rollout", encoded(clip(step)[0], "GIF")),
            *histogram_pb("weights", values(step)).value,
            *text_pb("note", f"**step** {step} é").value,
        )
    ]
    folder.mkdir(parents=True)
    (folder / f"{EVENTS}.v2").write_bytes(b"".join(map(record, events)))


WRITERS = {"torch": with_torch, "tensorboardX": with_tensorboardx, "tensorflow": as_tensorflow_2}


def tensor_of_pictures(tag, *pictures):
    tensor = make_tensor_proto(np.array([b"8", b"6", *pictures], object))
    return Summary.Value(tag=tag, tensor=tensor, metadata=create_summary_metadata(None, None))


def encoded(frames, format):
    first, *later = (Image.fromarray(each.transpose(1, 2, 0)) for each in frames)
    first.save(file := io.BytesIO(), format, **({"save_all": True, "append_images": later} if later else {}))
    return file.getvalue()


def png(shade):
    return encoded([frame(shade)], "PNG")


def png_that_claims(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + png(0)[24:29]
    return png(0)[:12] + header + struct.pack(">I", zlib.crc32(header)) + png(0)[33:]


def picture(step, content, tag="frame"):
    return record(summary(step, Summary.Value(tag=tag, image=Summary.Image(encoded_image_string=content))))


def pictures(steps, tag="frame", shift=0):
    """Records of images whose shades are their steps, plus `shift`."""
    return b"".join(picture(step, png(step + shift), tag) for step in steps)


def frames_of(content):
    return [np.array(each.convert("RGB")) for each in ImageSequence.Iterator(Image.open(io.BytesIO(content)))]


def shades_of(content):
    return [int(each[0, 0, 0]) for each in frames_of(content)]


def items(server, run_id, tag, kind):
    """Each item's step and answer."""
    listed = server.get(f"/runs/{run_id}/media/items", tag=tag, kind=kind)
    answers = [
        server.api.get(f"/runs/{run_id}/media/items/{each}").raise_for_status() for each in listed["id"]
    ]
    return list(zip(listed["step"], answers, strict=True))


def shades(server, run_id, tag="frame"):
    return [(step, *shades_of(answer.content)) for step, answer in items(server, run_id, tag, "image")]


def assert_every_kind(server, run_id):
    assert server.get(f"/runs/{run_id}/media") == {"items": EVERY_KIND}
    assert shades(server, run_id) == [(step, step) for step in STEPS]
    for index, step in enumerate(STEPS):
        video, histogram, text = (
            items(server, run_id, tag, TAGS[tag])[index][1] for tag in ("rollout", "weights", "note")
        )
        assert video.headers["content-type"] == "image/gif"
        assert np.allclose(shades_of(video.content), [step, 200], atol=1)
        bins = histogram.json()
        assert (bins["edges"][0], bins["edges"][-1], sum(bins["counts"])) == (0, step, 1001)
        assert (text.text, text.headers["content-type"]) == (
            f"**step** {step} é",
            "text/plain; charset=utf-8",
        )
    spread = server.get(f"/runs/{run_id}/media/distribution", tag="weights")
    assert spread["step"] == list(STEPS)
    assert np.allclose(spread["quantiles"], np.outer(spread["levels"], STEPS), atol=0.05)
