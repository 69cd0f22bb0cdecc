"""Small helpers for text that every layer needs."""

import io
import math
import re
import tokenize
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext
from pathlib import Path


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rounded(value: float, spec: str) -> str:
    """As `format`, but as the dashboard rounds: the number as it is written, with ties away from zero."""
    if not math.isfinite(value):
        return format(value, spec)
    with localcontext(rounding=ROUND_HALF_UP):
        text = format(Decimal(str(value)), spec)
    # A decimal keeps zeros that a float drops.
    return format(float(text), spec) if spec.endswith("g") else text


def listed(items: Sequence[object], most: int = 4) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def storable(text: str) -> str:
    """Without NULs and lone surrogates, which databases refuse."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def as_on_screen(output: str) -> str:
    """A program's output without its colours, and with each progress bar as it was last drawn."""
    plain = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output)
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in plain.split("\n"))


def file_name(*parts: object, suffix: str) -> str:
    """A name that is safe in a header, a shell and any file system, from users' text."""
    words = (re.sub(r"[^A-Za-z0-9._]+", "-", str(part)).strip("-.")[:80] for part in parts)
    return ("-".join(word for word in words if word) or "rldeck") + suffix


def write_source(file: Path, text: str) -> None:
    """In the encoding that the source declares, by which Python will read it. Its folder is made."""
    file.parent.mkdir(parents=True, exist_ok=True)
    encoding, _ = tokenize.detect_encoding(io.BytesIO(text.encode()).readline)
    file.write_text(text, encoding)
