"""Where the fixtures of each release are."""

import json
import tarfile
from pathlib import Path

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/openapi.json"))


def read(release, name):
    return json.loads((release / name).read_text())


def backup_of(release):
    return HERE / "backups" / f"{release.name}.tar.gz"


def examples_of(release):
    return HERE / "examples" / f"{release.name}.tar.xz"


def unpack(archive, folder):
    with tarfile.open(archive) as opened:
        opened.extractall(folder, filter="data")
    return folder
