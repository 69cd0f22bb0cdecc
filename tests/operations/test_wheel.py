import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from numba.core.caching import UserProvidedCacheLocator

from tests.support import faults
from tests.support.server import Server

ROOT = Path(__file__).resolve().parents[2]


def lend_compiled_kernels(site):
    """Compiling them takes half a minute. numba takes the checkout's only for the very same source."""
    folder_for = UserProvidedCacheLocator.get_suitable_cache_subpath
    for package in (ROOT / "backend" / "rldeck", ROOT / "worker" / "rldeck_engine"):
        for file in package.rglob("__pycache__/**/*.nb[ci]"):
            place = str(file.relative_to(package.parent))
            source = place.partition("__pycache__")[0] + "any.py"
            copy = site / place.replace(folder_for(package.parent / source), folder_for(site / source))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, wheel], check=True)
    lend_compiled_kernels(site)
    # The checkout stays importable behind it, so the dashboard's file is marked to show whose is served.
    with (site / "rldeck" / "dashboard" / "index.html").open("a") as page:
        page.write("<!-- from the wheel -->")

    with Server(tmp_path / "data", env={"PYTHONPATH": str(site)}, cwd=tmp_path, fresh=True) as server:
        yield server


def test_a_wheel_runs_outside_the_checkout_with_its_dashboard(installed):
    installed.train()
    page = httpx.get(installed.url, trust_env=False).text
    assert "from the wheel" in page
    assets = re.findall(r'"\./(assets/[^"]+)"', page)
    assert assets
    assert all(httpx.get(f"{installed.url}/{asset}", trust_env=False).is_success for asset in assets)


@pytest.mark.skipif(not psutil.LINUX, reason="optional: reads a process's memory maps")
def test_the_api_exports_without_loading_numba(installed):
    installed.api.get(f"/experiments/{installed.train()['id']}/export?format=tensorboard").raise_for_status()
    (api,) = faults.parts(installed, "rldeck.server")
    assert not [area.path for area in api.memory_maps() if "llvmlite" in area.path]
