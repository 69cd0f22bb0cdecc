"""The scratch folder may hold a user's own files, and those of other workers."""

import os
import subprocess
import sys

from rldeck.server.routing.multipart import receiving_folder
from rldeck_worker.scratch import own_scratch

DYING_WORKER = """
import os, pathlib, sys
from rldeck_worker.scratch import own_scratch
with own_scratch(pathlib.Path(sys.argv[1]), "dead") as folder:
    (folder / "left").touch()
    os._exit(0)
"""


def test_a_worker_clears_up_after_the_dead_and_leaves_the_living_and_the_user_alone(tmp_path):
    (tmp_path / "poetry").mkdir()
    theirs = [tmp_path / "poetry.lock", tmp_path / "poetry" / "notes.txt"]
    for file in theirs:
        file.write_text("mine")
    with own_scratch(tmp_path, "alive") as alive:
        subprocess.run([sys.executable, "-c", DYING_WORKER, tmp_path], check=True)
        assert list(tmp_path.glob("*dead/left"))
        with own_scratch(tmp_path, "poetry"):
            assert alive.is_dir()
    assert not list(tmp_path.glob("*dead*"))
    assert [file.read_text() for file in theirs] == ["mine", "mine"]


def test_an_abandoned_upload_is_removed_and_a_users_old_folder_is_not(tmp_path):
    (tmp_path / "holiday").mkdir()
    with receiving_folder(tmp_path):
        for folder in tmp_path.iterdir():
            os.utime(folder, (0, 0))
        receiving_folder(tmp_path).cleanup()
        assert [folder.name for folder in tmp_path.iterdir()] == ["holiday"]
