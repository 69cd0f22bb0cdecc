"""The commit that a plugin's files come from."""

import subprocess

from rldeck_engine.code.sources import Sources

_SECONDS = 5


def git_state(sources: Sources) -> tuple[str | None, bool | None]:
    """The commit, and whether these files differ from it. Both are None outside a repository."""
    if not sources.files or (found := _git(sources, "rev-parse", "--show-toplevel", "HEAD")) is None:
        return None, None
    top, commit = found.splitlines()
    inside = [str(path) for path in sources.paths if path.is_relative_to(top)]
    changes = _git(sources, "status", "--porcelain", "--untracked-files=all", "--ignored", "--", *inside)
    return commit, changes != "" or len(inside) < len(sources.files)


def _git(sources: Sources, *arguments: str) -> str | None:
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", "--literal-pathspecs", *arguments],
            cwd=(sources.place.folder / sources.place.entry).parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
