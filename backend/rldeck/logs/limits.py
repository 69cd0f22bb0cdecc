"""How much an import may hold, and the errors of reading one."""

from dataclasses import dataclass

from rldeck.media.items import MAX_TAG_LENGTH
from rldeck.text import storable

MIB = 2**20
GIB = 2**30


class LogError(ValueError):
    """A file cannot be read. The message names the cause, for the user; other files are not affected."""


class UploadError(Exception):
    """The upload as a whole is refused: it is past a limit, or holds nothing usable."""


@dataclass(frozen=True)
class Limits:
    unpacked_bytes: int = 16 * GIB
    members: int = 100_000
    runs: int = 10_000
    series: int = 1_000_000
    media_items: int = 10_000_000
    record_bytes: int = 64 * MIB
    tags_per_run: int = 10_000
    tag_length: int = MAX_TAG_LENGTH
    episodes_per_run: int = 5_000_000
    settings_bytes: int = MIB // 4
    arrays_bytes: int = 128 * MIB
    json_characters: int = 16 * MIB
    json_cells: int = 500_000_000

    def check_tags(self, count: int) -> None:
        if count > self.tags_per_run:
            raise LogError(f"it has more than {self.tags_per_run:,} tags, the limit for a run")

    def clean_tag(self, tag: str) -> str:
        if len(tag) > self.tag_length:
            raise LogError(f"the tag or name {tag[:40]!r}... is longer than {self.tag_length} characters")
        return storable(tag)


def describe_size(size: int) -> str:
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (1024, "KiB")):
        if size >= unit:
            return f"{size / unit:.4g} {name}"
    return f"{size} bytes"
