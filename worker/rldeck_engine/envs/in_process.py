"""Environments stepped one after another in this process: the fastest choice unless a step is slow."""

from collections.abc import Sequence
from typing import Any

from gymnasium import spaces

from rldeck.spec.info_metrics import InfoMetrics
from rldeck_engine.envs.draw_watch import DrawWatch
from rldeck_engine.envs.global_generators import load_global_generators, save_global_generators
from rldeck_engine.envs.goals import goal_rewards
from rldeck_engine.envs.info_metrics import InfoMeter
from rldeck_engine.envs.masks import UNMASKED, Masking
from rldeck_engine.envs.slot import Slot
from rldeck_engine.envs.source import SourceVecEnv
from rldeck_engine.envs.spaces import Array, Env, State
from rldeck_engine.envs.traits import Traits, traits_of


class InProcessVecEnv(SourceVecEnv):
    def __init__(
        self,
        envs: Sequence[Env],
        seed: int = 0,
        info_metrics: InfoMetrics = "auto",
        masking: Masking = UNMASKED,
    ) -> None:
        super().__init__(len(envs), envs[0].observation_space, envs[0].action_space, seed, masking)
        watch = DrawWatch()
        self._slots = [
            Slot(env, index, self, watch, InfoMeter(info_metrics)) for index, env in enumerate(envs)
        ]
        self._plain_ints = isinstance(self.action_space, spaces.Discrete) and self.pipeline.actions.identity
        self._convert = self.pipeline.actions
        # Storing a number through a memoryview takes half of numpy's time.
        self._rewards: Any = self.rewards.data
        self._terminated: Any = self.terminated.data
        self._truncated: Any = self.truncated.data
        self._flagged: list[int] = []
        self.only_instance = envs[0] if len(envs) == 1 else None

    def step(self, actions: Array) -> bool:
        # A step of CartPole takes a few microseconds, so every call and attribute in this loop shows.
        flagged = self._flagged
        while flagged:
            index = flagged.pop()
            self._terminated[index] = self._truncated[index] = False
        chosen = actions.tolist() if self._plain_ints else self._convert(actions)
        for slot in self._slots:
            index = slot.index
            action = chosen[index]
            slot.actions.append(action)
            obs, reward, terminated, truncated, slot.info = slot.step(action)
            self._rewards[index] = reward = float(reward)
            slot.reward += reward
            slot.steps_to_check -= 1
            if terminated or truncated or (not slot.steps_to_check and slot.reached_time_limit()):
                (self._terminated if terminated else self._truncated)[index] = True
                flagged.append(index)
                slot.finish(obs)
            else:
                slot.obs[...] = obs
        return bool(flagged)

    def _reset(self, seed: int | None) -> None:
        for slot in self._slots:
            slot.start(None if seed is None else seed + slot.index)

    def gives_masks(self) -> bool:
        return self._slots[0].gives_masks()

    def infos(self) -> list[dict[str, Any]]:
        return [slot.info for slot in self._slots]

    def returns_so_far(self) -> list[float]:
        return [slot.return_so_far for slot in self._slots]

    def traits(self) -> Traits:
        return traits_of(self._slots[0].env)

    def compute_reward(
        self, achieved_goals: Array, desired_goals: Array, infos: Sequence[bytes] | None = None
    ) -> Array:
        return goal_rewards(self._slots[0].env, achieved_goals, desired_goals, infos)

    def state_dict(self) -> State:
        shared = {"generators": save_global_generators()}
        return {"shared": shared, **{str(slot.index): slot.state_dict() for slot in self._slots}}

    def _restore(self, state: State) -> list[int]:
        shared = state.get("shared") or {"generators": save_global_generators()}
        lost = [slot for slot in self._slots if not slot.restore(state[str(slot.index)])]
        load_global_generators(shared["generators"])
        for slot in lost:
            slot.start()
        return [slot.index for slot in lost]

    def close(self) -> None:
        for slot in self._slots:
            slot.env.close()
