"""Trains with Stable-Baselines3, and shows the curves live in rldeck.

Start `rldeck up`, then run `python examples/sb3_writer.py`.
"""

import argparse
from numbers import Real
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.logger import KVWriter, Logger

import rldeck


class RldeckOutput(KVWriter):
    """Hands SB3's numbers to an rldeck Writer. It can stand beside SB3's other output formats."""

    def __init__(self, writer: rldeck.Writer) -> None:
        self._writer = writer

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0
    ) -> None:
        for tag, value in key_values.items():
            if isinstance(value, Real) and "tensorboard" not in key_excluded[tag]:
                self._writer.add_scalar(tag, value, step)

    def close(self) -> None:
        self._writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    config = {"algo": "ppo", "env_id": "CartPole-v1", "n_steps": 512}
    with rldeck.Writer("sb3-ppo", seed=args.seed, config=config) as writer:
        model = PPO("MlpPolicy", "CartPole-v1", n_steps=512, seed=args.seed)
        model.set_logger(Logger(folder=None, output_formats=[RldeckOutput(writer)]))
        model.learn(args.steps)


if __name__ == "__main__":
    main()
