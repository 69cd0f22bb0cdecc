"""Carry on with what is paused, and follow it."""

import argparse

from rldeck.cli import actions

configure = actions.configure_restart


def run(args: argparse.Namespace) -> int:
    return actions.restart(args, "resume", ("paused",))
