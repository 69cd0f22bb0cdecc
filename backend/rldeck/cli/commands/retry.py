"""Carry on with failed or cancelled runs from their last state, and follow them."""

import argparse

from rldeck.cli import steering

configure = steering.configure_restart


def run(args: argparse.Namespace) -> int:
    return steering.restart(args, "retry", ("failed", "cancelled"))
