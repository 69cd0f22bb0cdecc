"""Other libraries, each run in a process of its own, so that it may live in another virtual environment.

A peer's module reads a resolved spec on its standard input and prints its result, both as JSON. It imports
nothing of rldeck.
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_ROOT = Path(__file__).parents[3]


def run_peer(
    module: str, request: Mapping[str, Any], python: str = sys.executable, *, one_thread: bool = True
) -> Any:
    """The peer inherits this process's cores. Without `one_thread` it chooses its own number."""
    env = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
    done = subprocess.run(
        [python, "-m", f"{__name__}.{module}"],
        input=json.dumps(request),
        capture_output=True,
        text=True,
        cwd=_ROOT,
        env=env | (ONE_THREAD if one_thread else {}) | {"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""},
    )
    if done.returncode:
        raise SystemExit(f"The peer {module} failed under {python}:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])
