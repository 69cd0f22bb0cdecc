"""How two versions of some code differ."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import unified_diff

from rldeck.schemas.answers.code import Change, FileChange
from rldeck.spec.code import Code

# As `diff` has them: `str.splitlines` also splits at form feeds.
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def short(digest: str) -> str:
    return digest[:7]


def data_of(code: Code) -> dict[str, str]:
    """With the files that its source only names, since it may read them late in an episode."""
    return {path: digest for each in code.plugins for path, digest in (each.named_files | each.data).items()}


def differing(versions: Sequence[Mapping[str, str]]) -> list[str]:
    """The names that some of them lack, or give another value."""
    names = {name for version in versions for name in version}
    return sorted(name for name in names if len({version.get(name) for version in versions}) > 1)


def value_changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[Change]:
    return [
        Change(name=name, before=before.get(name), after=after.get(name))
        for name in differing([before, after])
    ]


def file_changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[FileChange]:
    return [_file_change(path, before.get(path), after.get(path)) for path in differing([before, after])]


def _file_change(path: str, before: str | None, after: str | None) -> FileChange:
    lines = list(_diff(path, before, after))
    marks = [line[0] for line in lines[2:]]
    return FileChange(
        path=path,
        status="added" if before is None else "removed" if after is None else "changed",
        added=marks.count("+"),
        removed=marks.count("-"),
        diff="".join(lines),
    )


def _diff(path: str, before: str | None, after: str | None) -> Iterator[str]:
    names = "/dev/null" if before is None else f"a/{path}", "/dev/null" if after is None else f"b/{path}"
    for line in unified_diff(_LINE.findall(before or ""), _LINE.findall(after or ""), *names):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
