"""The code that an experiment is pinned to, and how it differs from another's."""

from typing import Literal

from pydantic import Field

from rldeck.schemas.base import Open, View


class PluginView(View):
    name: str
    location: str = Field(description="Its path or module, on the worker that it was taken from.")
    digest: str
    registers: list[str] = Field(description="Such as `env:Shop-v0` and `algo:reinforce`.")
    git_commit: str | None
    git_dirty: bool | None = Field(description="Whether its files differed from that commit's.")
    changed_since: bool = Field(description="Whether the workers now have another version of it.")


class FileChange(View):
    path: str
    status: Open[Literal["added", "removed", "changed"]]
    added: int = Field(description="Lines.")
    removed: int
    diff: str = Field(description="In the unified format.")


class Change(View):
    name: str
    before: str | None = Field(description="In the experiment that `against` names; null if it has none.")
    after: str | None


class CodeDifference(View):
    """What turns the code of `against` into this experiment's."""

    against: str
    digest: str | None = Field(description="Of that experiment's code.")
    git_commit: str | None
    files: list[FileChange]
    data: list[Change]
    packages: list[Change]


class PinnedCode(View):
    experiment_id: str
    recorded: bool = Field(
        description="False where it was not trained here, is not pinned yet, or began to train before it was."
    )
    digest: str | None = Field(description="Null where it is pinned to no plugin.")
    git_commit: str | None
    git_dirty: bool | None
    plugins: list[PluginView]
    files: dict[str, str] = Field(description="Each source file's text, by its path.")
    data: dict[str, str] = Field(description="The SHA-256 of each data file that it reads or names.")
    packages: dict[str, str] = Field(description="The versions of the installed packages that it imports.")
    difference: CodeDifference | None = Field(description="Where `against` was given.")
