"""Follows the tutorial, and finds the verdicts that it shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.manual.test_examples import ROOT, blocks
from tests.support.api import plain_environment
from tests.support.server import Server

PAGE = ROOT / "docs" / "tutorial.md"


def verdicts(text):
    """Without their figures, which depend on the processor."""
    return re.findall(r"^No verdict.*|^“.*” is better than “.*”", text, re.M)


def test_two_rewards_get_the_verdicts_that_the_page_shows(tmp_path):
    shutil.copytree(ROOT / "examples" / "inventory", tmp_path / "examples" / "inventory")
    server = Server(tmp_path / "data", plugins=["inventory.py"], cwd=tmp_path / "shop")

    def follow(text, folder, env):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command = ["bash", "-euo", "pipefail", "-c", blocks(text, "sh")]
        done = subprocess.run(command, cwd=folder, env=env | {"PATH": path}, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
        return done.stdout

    before, after = PAGE.read_text(encoding="utf-8").split("$ rldeck up --plugin inventory.py\n")
    assert "No faults, and 0 warnings." in follow(before, tmp_path, plain_environment())
    with server:
        printed = follow(after, tmp_path / "shop", server.client_env)

    assert len(verdicts(after)) == 3
    assert verdicts(printed) == verdicts(after)
    for metric in ("fill_rate", "profit"):
        shown, found = (float(re.search(rf"^{metric}: (.*)", each, re.M)[1]) for each in (after, printed))
        assert found == pytest.approx(shown, rel=0.05)
