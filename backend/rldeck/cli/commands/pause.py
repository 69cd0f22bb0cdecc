"""Stop experiments, runs or studies, so that they can be resumed exactly."""

import argparse

from rldeck.cli import steering

configure = steering.configure_stop


def run(args: argparse.Namespace) -> int:
    return steering.stop(args, "pause", "paused")
