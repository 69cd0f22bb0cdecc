"""What this machine can train, and on what. It is found out in other processes, and remembered on disk."""

import contextlib
import ctypes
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
from rldeck_engine.plugins import PluginError, loaded_plugins, plugin_file

logger = logging.getLogger(__name__)

_PROBE_SECONDS = 600
_NO_PACKAGE = ("ImportError", "ModuleNotFoundError", "DependencyNotInstalled")
_GYMNASIUM = ["classic_control", "toy_text", "box2d", "mujoco", "other"]
_PACKAGED = {
    "atari": "ale_py",
    "highway": "highway_env",
    "minigrid": "minigrid",
    "pybullet": "pybullet_envs_gymnasium",
}
_DISTRIBUTIONS = (
    "ale-py box2d box2d-py envpool gymnasium highway-env imageio jax minigrid mujoco numpy pybullet "
    "pybullet-envs-gymnasium pygame pygame-ce"
)


class _ProbeError(RuntimeError):
    pass


def build_catalogue(
    plugins: Sequence[str] | None = None, *, allow_paths: bool = False, cache_dir: Path | None = None
) -> Catalogue:
    """Describe this machine with the given plugins, by default those loaded in this process.

    Raises `PluginError` if a plugin does not load.
    """
    cache_dir = cache_dir or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rldeck"
    plugins = loaded_plugins() if plugins is None else list(plugins)
    versions = [_versions(_DISTRIBUTIONS.split()), _own_sources()]
    groups = [_GYMNASIUM, *([name] for name, module in _PACKAGED.items() if importlib.util.find_spec(module))]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        parts = list(pool.map(lambda group: _optional("families", [group], versions, cache_dir), groups))
    if plugins:
        known = sorted(env_id for part in parts for env_id in part.environments)
        # A plugin's algorithm is described by what it inherits, too.
        parents = _digest(Path(rldeck.spec.__file__).parent.rglob("*.py"))
        fingerprint = [versions, parents, _installed(), [_plugin_sources(name) for name in plugins]]
        try:
            parts.append(_cached("plugins", [plugins, known], fingerprint, cache_dir))
        except _ProbeError as error:
            raise PluginError(str(error)) from None
    if _may_have_accelerator():
        parts.append(_optional("devices", [], None, cache_dir))
    writes_onnx = importlib.util.find_spec("onnxscript") is not None
    return merge_catalogues(parts).model_copy(
        update={"memory": _memory(), "allow_paths": allow_paths, "writes_onnx": writes_onnx}
    )


def _optional(probe: str, arguments: list[Any], fingerprint: object, cache_dir: Path) -> Catalogue:
    """One broken package must not keep a worker from training on the others."""
    try:
        return _cached(probe, arguments, fingerprint, cache_dir) if fingerprint else _run(probe, arguments)
    except _ProbeError as error:
        logger.warning("Left out of the catalogue: %s %s. %s", probe, arguments, error)
        return Catalogue()


def _cached(probe: str, arguments: list[Any], fingerprint: object, cache_dir: Path) -> Catalogue:
    key = hashlib.sha256(json.dumps([probe, arguments, fingerprint, sys.version]).encode()).hexdigest()
    file = cache_dir / f"catalogue-{key[:24]}.json"
    with contextlib.suppress(OSError, ValueError):
        return Catalogue.model_validate_json(file.read_bytes())
    catalogue = _run(probe, arguments)
    # What a plugin's environment lacked, such as a data file, may be there at the next start.
    # A missing package is different, since installing it changes the fingerprint.
    failures = [
        *catalogue.unavailable.values(),
        *(each.default_failure for each in catalogue.environments.values()),
    ]
    if probe != "plugins" or all(why.startswith(_NO_PACKAGE) for why in failures if why):
        with contextlib.suppress(OSError):
            cache_dir.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(f".{os.getpid()}")
            draft.touch(mode=0o600)
            draft.write_text(catalogue.model_dump_json(), encoding="utf-8")
            draft.replace(file)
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


def _installed() -> list[str]:
    """Every installed distribution with its version, since a plugin may use any of them."""
    return sorted(entry.name for folder in sys.path for entry in Path(folder).glob("*.dist-info"))


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        with contextlib.suppress(OSError):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _own_sources() -> str:
    here = Path(__file__).parent
    return _digest([*here.glob("*.py"), *here.with_name("envs").glob("*.py")])


def _plugin_sources(name: str) -> str:
    """A digest of a plugin's package, or of its file and the neighbours that it can import."""
    file = plugin_file(name)
    if file is None:
        found = importlib.util.find_spec(name.partition(".")[0]) if name.partition(".")[0] else None
        if found is None:
            return ""
        if found.submodule_search_locations:
            return _digest(
                file for folder in found.submodule_search_locations for file in Path(folder).rglob("*.py")
            )
        file = Path(found.origin or "")
    return _digest(file.parent.rglob("*.py") if file.name == "__init__.py" else file.parent.glob("*.py"))


def _may_have_accelerator() -> bool:
    """Asking torch takes seconds, which a machine with no GPU driver is spared."""
    if sys.platform != "linux" or Path("/dev/kfd").exists():
        return True
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _memory() -> int:
    """The machine's memory, or the container's share of it."""
    limits = [psutil.virtual_memory().total]
    for file in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)
