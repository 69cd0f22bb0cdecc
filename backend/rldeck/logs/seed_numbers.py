"""Whether the numbers in folders' names are seeds, where no settings say."""

import re
from collections.abc import Iterable
from typing import NamedTuple

NAMED_SEED = re.compile(r"(?:^|[ _,.-]+)seed[ _=-]?(\d+)(?!\d)", re.IGNORECASE)
_SETTING = re.compile(
    r"(n_|num_)?(lr|learning_rate|batch|bs|gamma|discount|tau|alpha|beta|lambda|lam|gae_lambda|eps|epsilon"
    r"|clip|clip_range|ent|entropy|ent_coef|buffer|hidden|units|layers|width|depth|size|dim|steps|timesteps"
    r"|epochs|envs|workers|horizon|dropout|noise|sigma|demos|expert_demos)(_size)?",
    re.IGNORECASE,
)
_COUNTED = re.compile(
    r"a2c|acer|acktr|ars|crossq|ddpg|(qr)?dqn|her|(maskable|recurrent)?ppo([12]|_lstm)?|sac|td3|tqc|trpo"
    r"|.+-v\d+",
    re.IGNORECASE,
)
"""SB3 and RL Zoo count the trainings of an algorithm or an environment, however many there have been."""


class Number(NamedTuple):
    stem: str
    value: int
    is_bare: bool
    """Whether it is a folder of its own, as in `ppo/42`, and not the end of one, as in `PPO_2`."""


def names_a_setting(number: Number) -> bool:
    return bool(_SETTING.fullmatch(number.stem.replace("-", "_")))


def look_like_seeds(numbers: list[Number], earlier: Iterable[int]) -> bool:
    """Of numbers with one stem. `earlier` are those of the same stem in earlier uploads."""
    values = {number.value for number in numbers}
    with_earlier = values | set(earlier)
    if numbers[0].is_bare:
        are_sizes = all(value >= 8 and value.bit_count() == 1 for value in with_earlier)
        return len(with_earlier) == 1 or not are_sizes
    is_counted = bool(_COUNTED.fullmatch(numbers[0].stem))
    return is_counted or _count_up(with_earlier) or (len(values) > 1 and _count_up(values))


def _count_up(values: set[int]) -> bool:
    low, high = min(values), max(values)
    return high < 2 * len(values) or (low < 10 and high - low < len(values))
