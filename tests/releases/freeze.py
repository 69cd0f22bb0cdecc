"""`python -m tests.releases.freeze`: has the product make this version's fixtures, once, at its release."""

import hashlib
import json
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import rldeck
from rldeck_engine import load_policy
from tests.releases import contents, contract
from tests.releases.frozen import HERE, backup_of, examples_of
from tests.support.server import RLDECK, Server


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    if "__pycache__" in member.name:
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def pack(folder: Path, names: list[str], target: Path) -> None:
    with tarfile.open(target, "x:xz") as archive:
        for name in names:
            archive.add(folder / name, name, filter=anonymous)


def forget_the_machine(data_dir: Path) -> None:
    with closing(sqlite3.connect(data_dir / "rldeck.db", isolation_level=None)) as database:
        database.executescript(
            "DELETE FROM worker_questions; DELETE FROM workers; DELETE FROM worker_catalogues; VACUUM"
        )


def plain_actions(model: Path) -> list[Any]:
    env, policy = gymnasium.make("CartPole-v1"), load_policy(model)
    observations = [(env.reset(seed=seed)[0] * 20).tolist() for seed in range(40)]
    return [[each, int(policy.predict(each))] for each in observations]


def masked_actions(model: Path) -> list[Any]:
    """As one episode, so that each action depends on the memory of all before it."""
    rng, policy = np.random.default_rng(0), load_policy(model)
    steps = [(rng.uniform(-9, 9, 2).tolist(), rng.permutation([1, 1, 0]).tolist()) for _ in range(40)]
    return [[each, mask, int(policy.predict(each, action_masks=mask))] for each, mask in steps]


def main() -> None:
    folder = HERE / rldeck.__version__

    def write(name: str, content: Any) -> None:
        (folder / name).write_text(json.dumps(content, separators=(",", ":")) + "\n")

    with tempfile.TemporaryDirectory() as scratch:
        plugin = shutil.copy(contents.PLUGIN, scratch)  # so that no path or commit of the checkout is stored
        with Server(Path(scratch, "data"), plugins=[plugin]) as server:

            def download(route: str) -> bytes:
                return server.api.get(route).raise_for_status().content

            stored = contents.fill(server)
            folder.mkdir()
            write("answers.json", {route: server.get(route) for route in stored.answers})
            write(
                "files.json", {route: hashlib.sha256(download(route)).hexdigest() for route in stored.files}
            )
            write("openapi.json", server.get("/openapi.json"))
            (folder / "model.zip").write_bytes(download(stored.plain_model))
            (folder / "masked-model.zip").write_bytes(download(stored.masked_model))
        forget_the_machine(server.data_dir)
        pack(server.data_dir, ["rldeck.db", "artifacts"], folder / "data.tar.xz")
        subprocess.run([*RLDECK, "backup", backup_of(folder), f"--data-dir={server.data_dir}"], check=True)

    pack(HERE.parents[1], ["examples"], examples_of(folder))
    write("actions.json", plain_actions(folder / "model.zip"))
    write("masked-actions.json", masked_actions(folder / "masked-model.zip"))
    write("names.json", {"command": contract.command_facts(), "python": contract.python_facts()})


if __name__ == "__main__":
    main()
