"""Measures imports, logging and charts on a server of its own: python -m benchmarks.logs --mlflow PROGRAM"""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.logs import charting, images, importing, posting
from tests.support.server import Server

_PARTS = ("import", "images", "log", "chart")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlflow", default="mlflow", help="the `mlflow` program, from a venv of its own")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--images", type=int, default=10_000, help="how many to import")
    args = parser.parse_args()
    mlflow = shutil.which(args.mlflow) or ""
    if "log" in args.only and not mlflow:
        parser.error(
            f"there is no program {args.mlflow}. Install mlflow in a venv, and name it with --mlflow"
        )
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "data")) as server:
        if "import" in args.only:
            importing.report(server, Path(folder))
        if "images" in args.only:
            images.report(server, Path(folder), args.images)
        if "log" in args.only:
            posting.report(server, Path(folder), str(Path(mlflow).absolute()))
        if "chart" in args.only:
            charting.report(server)


if __name__ == "__main__":
    main()
