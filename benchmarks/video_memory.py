"""Peak memory of a long video against a short one: python -m benchmarks.video_memory"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from rldeck.spec import resolve
from rldeck_engine.rendering import render_video

STEPS = {"mp4": (200, 10_000), "gif": (200, 2_000)}


def measure(video_format: str, steps: int) -> tuple[int, float, float, float]:
    """Frames, the file's megabytes, the process's peak megabytes, and CPU seconds."""
    spec = resolve({"algo": "ppo", "env_id": "Pendulum-v1"}).spec
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"video.{video_format}")
        began = time.process_time()
        video = render_video(spec, path, steps=steps, overlay=True)
        seconds, size = time.process_time() - began, path.stat().st_size
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return video.frames, size / 1e6, peak / 1e6, seconds


def main() -> None:
    print("| format | frames | file, MB | peak memory, MB | against the short one | frames per CPU second |")
    print("| --- | --- | --- | --- | --- | --- |")
    # A process's peak never falls, so each video gets a new one.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for video_format, lengths in STEPS.items():
            results = [pool.submit(measure, video_format, steps).result() for steps in lengths]
            for frames, size, peak, seconds in results:
                ratio, rate = peak / results[0][2], frames / seconds
                print(f"| {video_format} | {frames:,} | {size:.1f} | {peak:.0f} | {ratio:.2f} | {rate:.0f} |")


if __name__ == "__main__":
    main()
