"""Skips for what a machine lacks. Under CI `tests/conftest.py` makes them failures."""

import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "samples"
OPTIONAL = "optional:"  # starts the reason of a skip that CI allows


def require_program(*names: str) -> str:
    """The path of the first of these programs that is on the PATH."""
    for name in names:
        if path := shutil.which(name):
            return path
    pytest.skip(f"needs the program {names[0]}")


def require_rl_zoo() -> Path:
    """Its package's folder. It is installed without its dependencies, so it cannot be imported."""
    package = find_spec("rl_zoo3") or pytest.skip("needs the package rl-zoo3")
    return Path(package.origin).parent


def require_samples() -> Path:
    """Real logs and models, which are not ours to publish."""
    if not SAMPLES.is_dir():
        pytest.skip(f"{OPTIONAL} needs the folder ../shared/samples")
    return SAMPLES
