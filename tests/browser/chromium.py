"""The built dashboard in a real Chromium, for the tests and the benchmarks."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from playwright.sync_api import Browser, sync_playwright

FRONTEND = Path(__file__).resolve().parents[2] / "frontend"
CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")
# The same engine without a window around it, which opens a page at a fraction of the cost.
HEADLESS_SHELL = "chromium-headless-shell"
_BUILT = FRONTEND / "dist" / "index.html"
_PACKAGES = FRONTEND / "node_modules"
# Chromium would load its address bar's pop-ups in each new window, which takes a second of CPU.
_BARE_WINDOWS = "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup"


def install_packages(npm: str) -> None:
    if not _PACKAGES.is_dir():
        subprocess.run([npm, "ci", "--ignore-scripts"], cwd=FRONTEND, check=True)


def build_dashboard(npm: str) -> None:
    """Builds `frontend/dist`, unless it is newer than all that it is made from."""
    install_packages(npm)
    with FileLock(_PACKAGES / ".build.lock"):
        sources = [*FRONTEND.glob("*.*"), *FRONTEND.glob("public/*"), *FRONTEND.glob("src/**/*.*")]
        if not _BUILT.exists() or max(path.stat().st_mtime for path in sources) > _BUILT.stat().st_mtime:
            subprocess.run(
                [npm, "run", "--silent", "build"], cwd=FRONTEND, check=True, stdout=subprocess.DEVNULL
            )


def find_and_build(*preferred: str) -> str:
    """For benchmarks and scripts, which cannot skip: Chromium's path, once the dashboard is built."""
    chromium = next(filter(None, map(shutil.which, (*preferred, *CHROMIUM_NAMES))), None)
    npm = shutil.which("npm")
    if chromium is None or npm is None:
        sys.exit("This needs chromium and npm.")
    build_dashboard(npm)
    return chromium


@contextmanager
def launch(chromium: str) -> Iterator[Browser]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=[_BARE_WINDOWS]) as browser,
    ):
        yield browser
