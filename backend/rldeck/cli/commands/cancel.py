"""Stop experiments, runs or studies until a retry. Curves and models are kept."""

import argparse

from rldeck.cli import actions

configure = actions.configure_stop


def run(args: argparse.Namespace) -> int:
    return actions.stop(args, "cancel", "cancelled")
