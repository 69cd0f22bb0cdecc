"""A whole import (upload, checksums, storing) against TensorBoard's leanest readers only reading."""

import io
import subprocess
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import tensorboard_data_server
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from benchmarks.logs.timing import Cost, measure
from rldeck import Client
from rldeck.schemas.answers.transfer import ImportedRunView
from tests.support.server import Server

MILLION = 1_000_000
_BLOCK_EVENTS = 50_000
_TAGS = ("rollout/ep_rew_mean", "rollout/ep_len_mean", "train/approx_kl", "train/value_loss", "time/fps")


def report(server: Server, folder: Path) -> None:
    block = _block()
    small, large = (_write(folder, block, millions * MILLION) for millions in (1, 10))
    python, rust = measure(partial(_read_in_python, small)), _read_in_rust(small)
    ours, memory = _import(server, small, MILLION)
    tenfold, tenfold_memory = _import(server, large, 10 * MILLION)
    print("| reader | events | seconds | CPU seconds | job's memory, MB |\n| --- | --- | --- | --- | --- |")
    for name, peer in (("LegacyEventFileLoader", python), ("its data server in Rust", rust)):
        print(f"| TensorBoard, {name} | 1,000,000 | {peer.wall:.2f} | {peer.cpu:.2f} | |")
    print(f"| rldeck | 1,000,000 | {ours.wall:.2f} | {ours.cpu:.2f} | {memory:.0f} |")
    print(f"| rldeck | 10,000,000 | {tenfold.wall:.1f} | {tenfold.cpu:.1f} | {tenfold_memory:.0f} |")
    print()
    for name, peer in (("leanest reader in Python", python), ("data server", rust)):
        ratio = f"{peer.wall / ours.wall:.2g} times as fast"
        print(f"{ratio} as TensorBoard's {name} ({peer.cpu / ours.cpu:.2g} by CPU time).")
    print(f"Ten times the events take {tenfold.wall / ours.wall:.1f} times as long.\n", flush=True)


def _block() -> bytes:
    """A scalar a record, as SB3 logs them. TensorBoard's writer is slow, so files repeat this block."""
    stream = io.BytesIO()
    writer = RecordWriter(stream)
    for index, value in enumerate(np.random.default_rng(0).normal(size=_BLOCK_EVENTS)):
        event = Event(wall_time=1.7e9 + index, step=2048 * (index // len(_TAGS)))
        event.summary.value.append(Summary.Value(tag=_TAGS[index % len(_TAGS)], simple_value=value))
        writer.write(event.SerializeToString())
    return stream.getvalue()


def _write(folder: Path, block: bytes, events: int) -> Path:
    file = folder / str(events) / "events.out.tfevents.1700000000.benchmark"
    file.parent.mkdir()
    with file.open("wb") as stream:
        stream.writelines([block] * (events // _BLOCK_EVENTS))
    return file


def _read_in_python(file: Path) -> None:
    """With the leanest loader that parses events. It keeps none."""
    assert sum(len(event.summary.value) for event in LegacyEventFileLoader(str(file)).Load()) == MILLION


def _read_in_rust(file: Path) -> Cost:
    """With the server that `tensorboard` starts, told to verify checksums and to sample nothing."""
    options = ["--checksum", "--samples-per-plugin=scalars=all", "--reload=once", "--port=0", "--verbose"]
    command = [
        tensorboard_data_server.server_binary(),
        f"--logdir={file.parent}",
        "--die-after-stdin",
        *options,
    ]
    began = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        assert any("Finished load cycle" in line for line in server.stderr or ())
        wall, times = time.perf_counter() - began, psutil.Process(server.pid).cpu_times()
        server.terminate()
    return Cost(wall, times.user + times.system)


def _import(server: Server, file: Path, events: int) -> tuple[Cost, float]:
    run, cost, memory = measure_import(server, file)
    assert run.points == events
    return cost, memory


def measure_import(server: Server, file: Path) -> tuple[ImportedRunView, Cost, float]:
    """Also gives the job's peak in megabytes, without what it shares with the process it forked from."""
    resident, done, peaks = set(server.processes()), threading.Event(), [0]
    runs: list[ImportedRunView] = []

    def watch() -> None:
        jobs: set[psutil.Process] = set()
        while not done.wait(0.1):
            jobs = jobs or set(server.processes()) - resident
            with suppress(psutil.Error):
                peaks.extend(job.memory_full_info().uss for job in jobs)

    def work() -> None:
        with Client(server.url, server.token) as client:
            runs.extend(client.import_logs(file, project=file.parent.name).runs)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        cost = measure(work, server.process.pid)
        return runs[0], cost, max(peaks) / 1e6
    finally:
        done.set()
        watcher.join()
