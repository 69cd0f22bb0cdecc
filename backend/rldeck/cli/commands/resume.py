"""Carry on with what is paused, and follow it."""

import argparse

from rldeck.cli import steering

configure = steering.configure_restart


def run(args: argparse.Namespace) -> int:
    return steering.restart(args, "resume", ("paused",))
