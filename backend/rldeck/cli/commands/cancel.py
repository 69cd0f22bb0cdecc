"""Stop experiments, runs or studies for good. Curves and models are kept."""

import argparse

from rldeck.cli import steering

configure = steering.configure_stop


def run(args: argparse.Namespace) -> int:
    return steering.stop(args, "cancel", "cancelled")
