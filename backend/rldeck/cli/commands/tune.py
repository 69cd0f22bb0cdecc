"""Search for hyperparameters, and confirm the best on new seeds.

  rldeck tune --algo ppo --env CartPole-v1 -n 20000 --n-trials 40

--seeds is the number of runs in each trial, and --seed seeds the search.
"""

import argparse

from rldeck.cli import spec_flags


def configure(parser: argparse.ArgumentParser) -> None:
    spec_flags.add_all(parser, tuning=True)


def run(args: argparse.Namespace) -> int:
    from rldeck.cli.training import start

    return start(args)
