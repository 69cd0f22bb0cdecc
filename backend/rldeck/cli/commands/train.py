"""Train an agent on one seed or many, and show its progress and its score.

rldeck train --algo ppo --env CartPole-v1 -n 50000 --seeds 5
rldeck train experiment.yaml -params learning_rate:1e-3
rldeck train grid.yaml --dry-run
"""

import argparse

from rldeck.cli import spec_flags


def configure(parser: argparse.ArgumentParser) -> None:
    spec_flags.add_all(parser, tuning=False)


def run(args: argparse.Namespace) -> int:
    from rldeck.cli.training import start

    return start(args)
