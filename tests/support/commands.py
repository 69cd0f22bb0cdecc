"""`rldeck`, run in this process, which spares the second that a new one takes to load."""

import io
import os
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

from rldeck.cli.main import main
from tests.support.api import plain_environment


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run_command(*arguments: object, **settings: str) -> Outcome:
    """Not for `up`, `api` and `worker`, which take their process over."""
    with (
        mock.patch.dict(os.environ, plain_environment() | settings, clear=True),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
    ):
        status = main(list(map(str, arguments)))
    return Outcome(status, out.getvalue(), err.getvalue())
