"""What this machine can train, and on what. It is found out in other processes, and remembered on disk."""

import contextlib
import hashlib
import importlib.metadata
import importlib.util
import json
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil

import rldeck.spec
from rldeck.spec import Catalogue, merge_catalogues
from rldeck.spec.environments import REGISTERING_MODULES
from rldeck_engine.catalogue.cache import default_folder, remember
from rldeck_engine.catalogue.plugin_set import PluginSet
from rldeck_engine.code.places import installed
from rldeck_engine.drivers import has_nvidia_driver

logger = logging.getLogger(__name__)

_CGROUP = Path("/sys/fs/cgroup")
_PROBE_SECONDS = 600
_GYMNASIUM = ["classic_control", "toy_text", "box2d", "mujoco", "other"]
_DISTRIBUTIONS = (
    "ale-py box2d box2d-py envpool gymnasium highway-env imageio jax minigrid mujoco numpy pybullet "
    "pybullet-envs-gymnasium pygame pygame-ce"
)


class _ProbeError(RuntimeError):
    pass


def open_plugins(
    names: Sequence[str],
    scratch: Path,
    *,
    allow_paths: bool = False,
    guest: bool = False,
    cache_dir: Path | None = None,
) -> PluginSet:
    """The plugins, on top of all else that this machine has. `scratch` is for their copies."""
    cache_dir = cache_dir or default_folder()
    versions = [_versions(_DISTRIBUTIONS.split()), _own_sources()]
    packaged = [[name] for name, module in REGISTERING_MODULES.items() if importlib.util.find_spec(module)]
    groups: list[Sequence[str]] = [_GYMNASIUM, *packaged]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        parts = list(pool.map(lambda group: _optional("families", [group], versions, cache_dir), groups))
    if _may_have_accelerator():
        parts.append(_optional("devices", [], None, cache_dir))
        for device, reason in parts[-1].unusable_devices.items():
            logger.warning("%s is not used, since %s", device, reason)
    writes_onnx = importlib.util.find_spec("onnxscript") is not None
    stock = merge_catalogues(parts).model_copy(
        update={"memory": _memory(), "cores": (usable_cores(),)}
        | {"allow_paths": allow_paths, "writes_onnx": writes_onnx, "guest": guest}
    )
    # A plugin may use any package, and its algorithm is described by what it inherits, too.
    around = [installed(), _digest(Path(rldeck.spec.__file__).parent.rglob("*.py"))] if names else []
    return PluginSet(names, stock, scratch, cache_dir, _key(versions, around))


def _key(*parts: object) -> str:
    return hashlib.sha256(json.dumps([*parts, sys.version]).encode()).hexdigest()


def _optional(probe: str, arguments: list[Any], fingerprint: object, cache_dir: Path) -> Catalogue:
    """One broken package must not keep a worker from training on the others."""
    try:
        return _cached(probe, arguments, fingerprint, cache_dir) if fingerprint else _run(probe, arguments)
    except _ProbeError as error:
        logger.warning("Left out of the catalogue: %s %s. %s", probe, arguments, error)
        return Catalogue()


def _cached(probe: str, arguments: list[Any], fingerprint: object, cache_dir: Path) -> Catalogue:
    file = cache_dir / f"catalogue-{_key(probe, arguments, fingerprint)[:24]}.json"
    with contextlib.suppress(OSError, ValueError):
        return Catalogue.model_validate_json(file.read_bytes())
    catalogue = _run(probe, arguments)
    remember(file, catalogue)
    return catalogue


def _run(probe: str, arguments: list[Any]) -> Catalogue:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "catalogue.json"
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", "rldeck_engine.catalogue.probe"],
                input=json.dumps({"probe": probe, "arguments": arguments, "output": str(output)}),
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_PROBE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise _ProbeError(f"Trying out the {probe} took more than {_PROBE_SECONDS} s") from None
        if output.exists():
            return Catalogue.model_validate_json(output.read_bytes())
    if done.returncode == 1:
        raise _ProbeError(done.stderr.strip()[-2000:])
    raise _ProbeError(f"Trying out the {probe} ended the process with code {done.returncode}")


def _versions(distributions: Iterable[str]) -> dict[str, str]:
    found = {}
    for name in distributions:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        with contextlib.suppress(OSError):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _own_sources() -> str:
    here = Path(__file__).parent
    return _digest([*here.glob("*.py"), *here.with_name("envs").rglob("*.py")])


def _may_have_accelerator() -> bool:
    """Asking torch takes seconds, which a machine with no GPU driver is spared."""
    return sys.platform != "linux" or Path("/dev/kfd").exists() or has_nvidia_driver()


def usable_cores() -> int:
    """The cores that this process may run on, or the container's share of their time."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with contextlib.suppress(OSError, ValueError):  # "max" is no limit, and nor is -1
            quota, period = map(int, " ".join((_CGROUP / name).read_text() for name in names).split())
            limits += [max(quota // period, 1)] if quota > 0 else []
    return min(limits)


def _memory() -> int:
    """The machine's memory, or the container's share of it."""
    limits = [psutil.virtual_memory().total]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int((_CGROUP / name).read_text()))
    return min(limits)
