"""One step inside a loop: acting, stepping the environments, normalising and checking."""

from typing import NamedTuple

from rldeck_engine.arrays import Array, Floats, Indices, Masks
from rldeck_engine.envs.kernels import scale_obs, scale_rewards
from rldeck_engine.kernels.categorical import choose
from rldeck_engine.kernels.compiled_envs import LOG_FULL, RUNNING, step_copies
from rldeck_engine.kernels.gaussian import draw
from rldeck_engine.kernels.jit import routine, variable
from rldeck_engine.kernels.records import CATEGORICAL, Boxed, Layers
from rldeck_engine.kernels.stepping import both_finite, fit_to_bounds, none_negative

NOT_FINITE, NO_ACTION = LOG_FULL + 1, LOG_FULL + 2
"""Further outcomes: the step gave NaN or infinity; it was not taken, since the policy gave them."""


class Seen(NamedTuple):
    """A row for each observation. Of `raw` and `labels`, the one that does not apply has no columns."""

    raw: Floats
    labels: Indices
    inputs: Floats
    """As the network takes them: normalised or one-hot, and otherwise `raw` itself."""


class Encoding(NamedTuple):
    """How observations and rewards reach the learner. Statistics that are not in use are empty."""

    sizes: Indices
    """How many values each label has."""
    obs_stats: Array
    return_stats: Array
    epsilon: float
    clip_obs: float
    clip_reward: float


class Batch(NamedTuple):
    """The arrays of a compiled `VecEnv`. Of `choices` and `controls`, one has no columns."""

    handle: int
    now: Seen
    final: Seen
    encoding: Encoding
    training: bool
    gamma: float
    returns: Array
    raw_rewards: Floats
    rewards: Floats
    terminated: Array
    truncated: Array
    masks: Masks
    """Like `final_masks`, it has no columns where the batch keeps none."""
    final_masks: Masks
    choices: Indices
    controls: Floats
    """The policy's continuous actions, which `fitted` holds in the environment's bounds."""
    fitted: Floats
    low: Floats
    high: Floats
    squashed: bool


@routine
def encode(seen: Seen, encoding: Encoding, update: bool) -> None:
    """Write the inputs. With `update`, the observations enter the statistics first."""
    if len(encoding.obs_stats):
        scale_obs(encoding.obs_stats, seen.raw, seen.inputs, encoding.epsilon, encoding.clip_obs, update)
    first = 0
    for part in range(len(encoding.sizes)):
        size = encoding.sizes[part]
        for row in range(len(seen.labels)):
            label = seen.labels[row, part]
            if not 0 <= label < size:
                raise ValueError("The environment gave an observation outside its observation space")
            for value in range(size):
                seen.inputs[row, first + value] = value == label
        first += size


@routine
def act(batch: Batch, actor: Layers, distribution: Boxed, noise: Floats) -> None:
    """The policy's actions; its most likely ones if `noise` has no rows."""
    if distribution[0].kind == CATEGORICAL:
        choose(actor, distribution, batch.now.inputs, noise, batch.masks, batch.choices)
    else:
        draw(actor, distribution, batch.now.inputs, noise, batch.controls)


@routine
def step(batch: Batch) -> int:
    """What `Collector.step` does, down to the environments. Returns the outcome."""
    fits = fit_to_bounds(batch.controls, batch.low, batch.high, batch.squashed, batch.fitted)
    if not (fits and none_negative(batch.choices)):
        return NO_ACTION
    outcome: int = step_copies(batch.handle)
    encoding = batch.encoding
    encode(batch.now, encoding, batch.training)
    if len(encoding.return_stats):
        scale_rewards(
            encoding.return_stats, batch.returns, batch.raw_rewards, batch.rewards, batch.gamma,
            encoding.epsilon, encoding.clip_reward,
        )  # fmt: skip
    if outcome != RUNNING:
        encode(batch.final, encoding, variable(False))
        for env in range(len(batch.returns)):
            if has_ended(batch, env):
                batch.returns[env, 0] = 0
        if not both_finite(batch.final.raw, batch.raw_rewards):
            return NOT_FINITE
    return outcome if both_finite(batch.now.raw, batch.raw_rewards) else NOT_FINITE


@routine
def has_ended(batch: Batch, env: int) -> bool:
    return bool(batch.terminated[env] or batch.truncated[env])


@routine
def must_return(outcome: int, each_episode: bool) -> bool:
    """Whether Python has to see this step before the next is taken."""
    return outcome >= LOG_FULL or (each_episode and outcome != RUNNING)


@routine
def copy_row(target: Array, target_row: int, source: Array, source_row: int) -> None:
    for column in range(source.shape[1]):
        target[target_row, column] = source[source_row, column]
