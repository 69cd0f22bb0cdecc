"""Why code cannot be compiled, in a few lines that name the user's own."""

import linecache
import re
from types import CodeType
from typing import Self

from rldeck_engine.envs.base import EnvError

_NOISE = re.compile(r"\x1b\[\d+m|Failed in nopython mode pipeline \(.*\)|- Resolution failure for literal.*")
_DETAILS = re.compile(
    r'There are \d+ candidate|During: |File "|\.? Raised from |- Resolution failure|, defined at '
)


class CompileError(EnvError):
    """An environment has code that cannot be compiled."""

    @classmethod
    def at(cls, code: CodeType, line: int, reason: str) -> Self:
        source = linecache.getline(code.co_filename, line).strip()
        return cls(
            f"{code.co_qualname} cannot be compiled ({code.co_filename} line {line}): {reason.strip()}"
            + (f"\n    {source}" if source else "")
        )

    @classmethod
    def from_numba(cls, code: CodeType, error: Exception) -> Self:
        """Its messages run to pages, of which the first sentences say what is wrong."""
        text = _NOISE.sub("", str(error))
        place = getattr(error, "loc", None)
        named = re.search(rf'{re.escape(code.co_filename.rpartition("/")[2])}", line (\d+)', text)
        line = int(named[1]) if named else code.co_firstlineno
        if place is not None and place.filename == code.co_filename:
            line = place.line
        reason = " ".join(_DETAILS.split(text)[0].split())
        reason = re.sub(r"No implementation of function .*? found for signature: >>>", "numba has no", reason)
        return cls.at(code, line, re.sub(r"Record\(.*?;\d+;False\)", "self", reason)[:400])
