import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rldeck.spec import MAX_DOCUMENT_BYTES, SpecError, parse_document
from rldeck.spec.documents import document_text

YAML = "name: Größe\nn_timesteps: 1_000_000\nhyperparams:\n  learning_rate: 3e-4\n  buffer_size: 1e6\n"
DATA = {"name": "Größe", "n_timesteps": 10**6, "hyperparams": {"learning_rate": 3e-4, "buffer_size": 10**6}}
ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
CHAIN = "a0: &a0 [1]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text", [YAML, f"---\n{YAML}---\n", json.dumps(DATA, indent="\t", ensure_ascii=False)]
)
def test_files_as_people_save_them(text, newline, encoding):
    assert parse_document(text.replace("\n", newline).encode(encoding)) == DATA


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff"), max_size=30),
    st.sampled_from(["", "# coding: cp1252\n", '<meta charset="windows-1252">']),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_is_never_taken_for_another_encoding(text, declaration, encoding):
    assert document_text((declaration + text).encode(encoding)) == declaration + text


def test_text_copied_from_a_page():
    assert parse_document(f"```yaml\n{YAML}```\n".replace(" ", "\xa0").encode()) == DATA


def test_yaml_holds_no_surprises():
    text = b"{name: 2024-05-01, time: 1:30, seed: 010, on: yes, 7: ~, rate: lin_3e-4}"
    expected = {"name": "2024-05-01", "time": "1:30", "seed": 10, "on": True, "7": None, "rate": "lin_3e-4"}
    assert parse_document(text) == expected


def test_merges_may_override():
    text = b"base: &base {a: 1, b: !!float 1e3}\nentry:\n  <<: *base\n  a: 2\n"
    assert parse_document(text)["entry"] == {"a": 2, "b": 1000}


@pytest.mark.parametrize(
    ("raw", "words"),
    [
        (b"", "empty"),
        (b"- ppo\n", "must be a mapping"),
        (b"a:\n  b: 1\n  c: 2\n  b: 3\n", "a.b: Duplicate key 'b' on line 4; it was given on line 2."),
        (b'{\n\t"a": 1,\n\t"a": 2\n}', "a: Duplicate key 'a' on line 3"),
        (b'{\n"a": 1,\n"b": }', "JSON at line 3"),
        (b"a: 1\nb: c: d\n", "at line 2"),
        (b"a:\n\tb: 1\n", "at line 2, column 1: a tab"),
        (b"a: 1\nb: \x01\n", "at line 2"),
        (b"a: 1\nb: \x81\x8d\n", "line 2 is not UTF-8"),
        (b"a: 1\n---\nb: 2\n", "2 documents"),
        (b"a: !!python/name:math.pi ''", "is not allowed"),
        (b"a: !!int x", "is no int"),
        (b"a: &a [*a]", "refers to itself"),
        (b"[a]: 1", "a key must be text"),
        pytest.param(ALIASES.encode(), "more than 20,000 values", id="aliases"),
        pytest.param(CHAIN.encode(), "more than 32 deep", id="chain"),
        pytest.param(b"a: " + b"[" * 100_000, "more than 32 deep", id="deep-yaml"),
        pytest.param(b'{"a": ' + b"[" * 50 + b"]" * 50 + b"}", "more than 32 deep", id="deep-json"),
        pytest.param(b'{"a": ' + b"9" * 5000 + b"}", "is no int", id="digits"),
        pytest.param(b"#" * (MAX_DOCUMENT_BYTES + 1), "256 KiB", id="large"),
    ],
)
def test_a_faulty_document_names_the_cause(raw, words):
    with pytest.raises(SpecError) as caught:
        parse_document(raw)
    assert words in str(caught.value)


PIECES = [
    "a",
    ": ",
    "\n",
    "  ",
    "- ",
    "[",
    "]",
    "{",
    "}",
    ", ",
    "&x ",
    "*x",
    "<<",
    '"',
    "1",
    "e",
    "_",
    ".",
    "? ",
]
PIECES += ["!!float ", "!!bool ", "!!map ", "!!str ", "\\U", "\\ud800", "FFFFFFFF", "---", "%YAML ", "\ufeff"]


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["", "a: "]), st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_text_gives_plain_data_or_a_sendable_error(start, pieces):
    try:
        outcome = json.dumps(parse_document((start + "".join(pieces)).encode()))
    except SpecError as error:
        outcome = str(error)
    assert outcome.encode()
