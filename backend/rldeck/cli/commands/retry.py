"""Carry on with failed or cancelled runs from their last state, and follow them."""

import argparse

from rldeck.cli import actions

configure = actions.configure_restart


def run(args: argparse.Namespace) -> int:
    return actions.restart(args, "retry", ("failed", "cancelled"))
