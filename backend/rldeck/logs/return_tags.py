"""The tags under which RL libraries log the episode return."""

import re
from collections.abc import Iterable

KNOWN_RETURN_TAGS = (
    "rollout/ep_rew_mean",  # Stable-Baselines3, and rldeck itself
    "charts/episodic_return",  # CleanRL
    "ray/tune/episode_reward_mean",  # RLlib
    "env_runners/episode_return_mean",  # before its event files' tag, which they log against iterations
    "ray/tune/env_runners/episode_return_mean",
    "Environment/Cumulative Reward",  # ML-Agents
    "rewards/step",  # rl_games
    "Reward / Total reward (mean)",  # skrl
    "test/reward",  # Tianshou
    "test/returns_stat/mean",
    "train/reward",
    "train/returns_stat/mean",
    "training/returns_stat/mean",
    "episode_reward",  # Stable Baselines 2
    "episode_rewards",  # rlberry
    "episode_reward_mean",
    "EpRewMean",  # OpenAI Baselines
    "eprewmean",
    "ep_reward_mean",
    "ep_rewmean",
    "mean 100 episode reward",
    "AverageEpRet",  # Spinning Up
    "eval/mean_reward",
)
_LIKELY = re.compile(r"reward|return|score", re.IGNORECASE)
_UNLIKELY = re.compile(r"(?<![a-z])(std|var|min|max|loss|len|length|scale|norm)(?![a-z])", re.IGNORECASE)


def guess_return_tag(tags: Iterable[str]) -> str | None:
    """A known tag, else one with a prefix before it, else the shortest that reads like a return."""
    candidates = sorted(tags, key=lambda tag: (len(tag), tag))
    exact = (known for known in KNOWN_RETURN_TAGS if known in candidates)
    prefixed = (tag for known in KNOWN_RETURN_TAGS for tag in candidates if tag.endswith(f"/{known}"))
    likely = (tag for tag in candidates if _LIKELY.search(tag) and not _UNLIKELY.search(tag))
    return next(exact, None) or next(prefixed, None) or next(likely, None)
