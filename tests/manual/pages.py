"""Reads the manual's pages, and does what their blocks say."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def page(name: str) -> str:
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(text: str, language: str) -> str:
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.M))


def with_commands(env: Mapping[str, str]) -> dict[str, str]:
    """As after activating the virtual environment."""
    return {**env, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def follow(text: str, folder: Path, env: Mapping[str, str]) -> str:
    """Runs the `sh` blocks and then the `python` ones, and gives what they printed."""
    shell = ["bash", "-euo", "pipefail", "-c", blocks(text, "sh")]
    printed = ""
    for command in (shell, [sys.executable, "-c", blocks(text, "python")]):
        done = subprocess.run(command, cwd=folder, env=with_commands(env), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
        printed += done.stdout
    return printed


def plugins_of(text: str) -> list[Path]:
    """Those that the page starts its server with, from the root of a clone."""
    (flags,) = re.findall(r"^\$ rldeck up (.*)", text, re.M)
    return [ROOT / path for path in re.findall(r"--plugin (\S+)", flags)]
