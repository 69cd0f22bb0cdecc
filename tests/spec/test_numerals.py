"""A number that is typed with a comma, or with a point for thousands, is never taken for another."""

from argparse import ArgumentTypeError

import pytest

from rldeck.cli import values
from rldeck.spec import SpecError, parse_document
from rldeck.spec.values import read_whole


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("grid: {lr: [0,001, 0,01]}", "grid.lr"),
        ("lr: [lin_0,001]", "lr"),
        ("gamma: [0,9, 0,99]", "gamma"),
        ("env_kwargs: {g: 9,81}", "env_kwargs"),
        ("seeds: [1,000]", "seeds"),
        ("n_timesteps: 50.000", "n_timesteps"),
        ("hyperparams:\n  buffer_size: 100.000", "hyperparams.buffer_size"),
    ],
)
def test_a_document_with_an_ambiguous_number_is_refused(text, field):
    with pytest.raises(SpecError, match="is ambiguous") as refusal:
        parse_document(text.encode())
    assert refusal.value.errors[0].field == field


def test_lists_and_text_stay_as_they_are():
    text = "a: [400,300]\nb: [[64,64], [8,0,2]]\nc: {x: 1,y: ''}\ngamma: 1.000\nname: 0,001\nd: ['0,001']"
    assert parse_document(text.encode()) == {
        "a": [400, 300],
        "b": [[64, 64], [8, 0, 2]],
        "c": {"x": 1, "y": ""},
        "gamma": 1,
        "name": "0,001",
        "d": ["0,001"],
    }
    assert (values.seeds("42,123"), values.pair("size:[8,8]")) == ([42, 123], ("size", [8, 8]))


@pytest.mark.parametrize(
    ("read", "text", "advice"),
    [
        (read_whole, "50.000", "Write 50000 or 50"),
        (read_whole, "12,500", "12500, with no comma"),
        (values.count, "50.000", "Write 50000 or 50"),
        (values.seeds, "1,000", "Write 1000 or 1,0"),
        (values.pair, "g:9,81", r"Write 9.81 or \[9,81\]"),
        (values.pair, "learning_rate:0,001", "write 0.001"),
        (values.pair, "buffer_size:100.000", "Write 100000 or 100"),
    ],
)
def test_a_flag_or_a_field_says_what_to_write(read, text, advice):
    with pytest.raises((ValueError, ArgumentTypeError), match=advice):
        read(text)
