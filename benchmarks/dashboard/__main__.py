"""The dashboard's figures: python -m benchmarks.dashboard [first-point live inspector list memory]"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.dashboard import inspector, latency, listing, memory
from tests.browser.chromium import find_and_build, launch
from tests.support.server import Server

PARTS = ("first-point", "live", "inspector", "list", "memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}. By default, all.")
    parser.add_argument("--minutes", type=float, default=2, help="How long the hour of `memory` may take.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"There is no part {unknown.pop()!r}.")
    parts = options.parts or PARTS
    chromium = find_and_build()

    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder, "data"), plugins=[inspector.PLUGIN] if "inspector" in parts else []) as server,
        launch(chromium) as browser,
    ):
        if set(parts) != {"memory"}:
            print("| seconds | median | slowest | measured | target |\n| --- | --- | --- | --- | --- |")
        # The example is offered only on an empty list, so the order is fixed.
        if "first-point" in parts:
            latency.first_point(browser, server)
        if "live" in parts:
            latency.trained_points(browser, server)
            latency.posted_points(browser, server)
        if "inspector" in parts:
            inspector.opening(browser, server)
        if "list" in parts:
            listing.opening(browser, server)
        if "memory" in parts:
            memory.an_hour(browser, server, options.minutes * 60)


if __name__ == "__main__":
    main()
