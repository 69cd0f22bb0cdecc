"""Trains with Stable-Baselines3, and shows the curves live in rldeck.

Start `rldeck up`, then run `python examples/sb3_writer.py`.
"""

import argparse
from numbers import Real
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Figure, Image, KVWriter, Logger, Video

import rldeck


class RldeckOutput(KVWriter):
    """Hands what SB3 records to an rldeck Writer. It can stand beside SB3's other output formats."""

    def __init__(self, writer: rldeck.Writer) -> None:
        self._writer = writer

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0
    ) -> None:
        for tag, value in key_values.items():
            if "tensorboard" not in key_excluded[tag]:
                self._add(tag, value, step)

    def _add(self, tag: str, value: object, step: int) -> None:
        match value:
            case Real():
                self._writer.add_scalar(tag, value, step)
            case str():
                self._writer.add_text(tag, value, step)
            case np.ndarray() | torch.Tensor():
                self._writer.add_histogram(tag, value, step)
            case Image():
                self._writer.add_image(tag, value.image, step, dataformats=value.dataformats)
            case Figure():
                self._writer.add_figure(tag, value.figure, step, value.close)
            case Video():
                self._writer.add_video(tag, value.frames, step, value.fps)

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
