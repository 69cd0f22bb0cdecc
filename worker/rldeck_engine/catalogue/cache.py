"""What a start has found out, kept on the disk for the next."""

import contextlib
import os
import threading
from pathlib import Path

from pydantic import BaseModel


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rldeck"


def remember(file: Path, found: BaseModel) -> None:
    """A folder that cannot be written costs only time."""
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        draft.touch(mode=0o600)
        draft.write_text(found.model_dump_json(), encoding="utf-8")
        draft.replace(file)
