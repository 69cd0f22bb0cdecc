"""Stop experiments, runs or studies, so that they can be resumed exactly."""

import argparse

from rldeck.cli import actions

configure = actions.configure_stop


def run(args: argparse.Namespace) -> int:
    return actions.stop(args, "pause", "paused")
