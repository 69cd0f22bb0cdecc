"""Reading a JSON or YAML document as people save it."""

import json
import re
from typing import Any

import yaml
from yaml.reader import ReaderError

from rldeck.decoding import READABLE, decode
from rldeck.spec.errors import FieldError, SpecError, show
from rldeck.spec.yaml_loader import MAX_DOCUMENT_DEPTH, MAX_DOCUMENT_VALUES, DumpLoader, Loader

MAX_DOCUMENT_BYTES = 256 * 1024
_FENCED = re.compile(r"```[a-z]*(\s.*)```", re.DOTALL)


def document_text(raw: bytes) -> str:
    try:
        return decode(raw)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise _refusal(f"The text on line {line} is not {READABLE}. Save the file as UTF-8.") from None


def parse_document(raw: bytes, *, python_tags: bool = False) -> dict[str, Any]:
    """The mapping that `raw` holds. Raises `SpecError`, naming the line where there is one.

    With `python_tags`, what `yaml.dump` writes for an OrderedDict, a tuple or a class is read as plain data.
    """
    if len(raw) > MAX_DOCUMENT_BYTES:
        raise _refusal(f"The document is larger than the limit of {MAX_DOCUMENT_BYTES // 1024} KiB.")
    text = document_text(raw)
    if fenced := _FENCED.fullmatch(text.strip()):  # pasted from a page; the lines keep their numbers
        text = fenced[1]
    document = _read_json(text)
    if document is None:
        document = _read_yaml(text, DumpLoader if python_tags else Loader)
    if document is None:
        raise _refusal("The document is empty.")
    if not isinstance(document, dict):
        raise _refusal(f"The document must be a mapping of keys to values, not {show(document)}.")
    return document


def _refusal(message: str) -> SpecError:
    return SpecError([FieldError("", message)])


def _read_json(text: str) -> Any:
    """The document, or None to leave it to the YAML reader, which knows the line of a duplicate key."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            raise ValueError
        return mapping

    try:
        document = json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        if re.match(r'\s*\{\s*"', text):  # meant as JSON; YAML would take a missing value for null
            place = f"line {error.lineno}, column {error.colno}"
            raise _refusal(f"Cannot read the JSON at {place}: {error.msg}.") from None
        return None
    except (ValueError, RecursionError):
        return None
    level, count = [document], 0
    for _ in range(MAX_DOCUMENT_DEPTH):
        count += len(level)
        lists = (
            value.values() if isinstance(value, dict) else value
            for value in level
            if isinstance(value, dict | list)
        )
        level = [item for items in lists for item in items]
    return None if level or count > MAX_DOCUMENT_VALUES else document


def _read_yaml(text: str, loader: type[Loader]) -> Any:
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # as copied from a web page
    if text.lstrip().startswith("{"):
        text = text.replace("\t", " ")  # JSON may be indented with tabs, and YAML may not
    try:
        documents = [found for found in yaml.load_all(text, loader) if found is not None]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        problem = (error.problem or "")[:200]
        if problem.startswith(r"found character '\t'"):
            problem = "a tab is not allowed here in YAML; use spaces"
        if error.context and error.context_mark and mark and error.context_mark.line != mark.line:
            problem += f" ({error.context} from line {error.context_mark.line + 1})"
        raise _refusal(f"Cannot read the document{place}: {problem}.") from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise _refusal(f"Cannot read the document at line {line}: it holds a control character.") from None
    except SpecError:
        raise
    except (ValueError, OverflowError):
        raise _refusal("Cannot read the document: it holds an escape that is no Unicode character.") from None
    if len(documents) > 1:
        raise _refusal(f"The file holds {len(documents)} documents, separated by ---. Give one.")
    return documents[0] if documents else None
