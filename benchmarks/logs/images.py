"""Importing many images: the job's memory should not grow with their number."""

import io
from pathlib import Path

import numpy as np
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event

from benchmarks.logs.importing import measure_import
from rldeck.logs.events.framing import frame
from tests.support.server import Server

_SIDE = 128
_DIFFERENT = 100


def report(server: Server, folder: Path, count: int) -> None:
    pictures = [_noise(seed) for seed in range(_DIFFERENT)]
    print("| images | event file, MB | seconds | CPU seconds | job's memory, MB |")
    print("| --- | --- | --- | --- | --- |")
    for images in (count // 10, count):
        file = _write(folder / f"images-{images}", pictures, images)
        run, cost, memory = measure_import(server, file)
        assert run.media == images
        size = file.stat().st_size / 1e6
        print(f"| {images:,} | {size:.0f} | {cost.wall:.1f} | {cost.cpu:.1f} | {memory:.0f} |", flush=True)
    print()


def _noise(seed: int) -> bytes:
    """Which does not compress."""
    pixels = np.random.default_rng(seed).integers(0, 256, (_SIDE, _SIDE, 3), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _write(folder: Path, pictures: list[bytes], count: int) -> Path:
    """As torch logs them. TensorBoard's checksums would take minutes, so the records are framed by rldeck."""
    folder.mkdir()
    with (file := folder / "events.out.tfevents.1700000000.benchmark").open("wb") as stream:
        for step in range(count):
            event = Event(wall_time=1.7e9 + step, step=step)
            image = event.summary.value.add(tag="frame").image
            image.width = image.height = _SIDE
            image.encoded_image_string = pictures[step % len(pictures)]
            stream.write(frame(event.SerializeToString()))
    return file
