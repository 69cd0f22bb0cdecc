"""Classic control, from its equations. Each rounds where Gymnasium does, so that steps agree to the bit."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from rldeck_engine.envs.compiled.twins.twin import Twin
from rldeck_engine.envs.spaces import Array

Numbers = tuple[float, ...]
_single = np.float32


def _box(*sizes: float) -> spaces.Box:
    high = np.array(sizes, np.float32)
    return spaces.Box(-high, high)


def _clip(value: Any, low: Any, high: Any) -> Any:
    return low if value < low else (high if value > high else value)


class Mechanism(Twin):
    """Its state is one vector, as Gymnasium's is."""

    reach: tuple[Numbers, Numbers]
    """The corners of the states that are tried, which take in every wall, limit and goal."""
    state: Array

    def scatter(self, original: Any, rng: Generator) -> dict[str, Any]:
        original.state = rng.uniform(*self.reach)
        return {"state": original.state.copy()}


class CartPole(Mechanism):
    """Barto, Sutton and Anderson (1983), without friction, in Euler steps of 0.02 s."""

    arguments = ("sutton_barto_reward",)
    reach = (-2.6, -3, -0.25, -3), (2.6, 3, 0.25, 3)

    def __init__(self, original: Any, sutton_barto_reward: bool = False) -> None:
        self.track, self.tilt = 2.4, 12 * 2 * math.pi / 360
        self.observation_space = _box(2 * self.track, math.inf, 2 * self.tilt, math.inf)
        self.action_space = spaces.Discrete(2)
        self.for_standing, self.for_falling = (0.0, -1.0) if sutton_barto_reward else (1.0, 1.0)
        self.state = np.zeros(4)

    def reset(self, rng: Generator) -> Array:
        for index in range(4):
            self.state[index] = rng.uniform(-0.05, 0.05)
        return self.state

    def step(self, action: int, rng: Generator) -> tuple[Array, float, bool]:
        state = self.state
        speed, angle, spin = state[1], state[2], state[3]
        gravity, pole, mass, half_length, dt = 9.8, 0.1, 1.1, 0.5, 0.02
        sin, cos, moment = math.sin(angle), math.cos(angle), pole * half_length
        push = ((10.0 if action == 1 else -10.0) + moment * (spin * spin) * sin) / mass
        turning = (gravity * sin - cos * push) / (half_length * (4 / 3 - pole * (cos * cos) / mass))
        state[0] += dt * speed
        state[1] += dt * (push - moment * turning * cos / mass)
        state[2] += dt * spin
        state[3] += dt * turning
        fell = abs(state[0]) > self.track or abs(state[2]) > self.tilt
        return state, self.for_falling if fell else self.for_standing, fell


class MountainCar(Mechanism):
    """Moore (1990), as in Sutton and Barto's example 10.1."""

    arguments = ("goal_velocity",)
    reach = (-1.2, -0.07), (0.6, 0.07)

    def __init__(self, original: Any, goal_velocity: float = 0.0) -> None:
        self.observation_space = spaces.Box(*np.array(self.reach, np.float32))
        self.action_space = spaces.Discrete(3)
        self.goal_velocity = float(goal_velocity)
        self.state = np.zeros(2)

    def scatter(self, original: Any, rng: Generator) -> dict[str, Any]:
        # A third of the tries begin beside the wall, and a third beside the goal.
        low, high = ((-1.2, -1.15), (0.4, 0.6), (-1.2, 0.6))[rng.integers(3)]
        original.state = np.array([rng.uniform(low, high), rng.uniform(-0.07, 0.07)], np.float32)
        if isinstance(self.action_space, spaces.Discrete):
            original.state = original.state.astype(np.float64)
        return {"state": original.state.astype(np.float64)}

    def reset(self, rng: Generator) -> Array:
        self.state[0], self.state[1] = rng.uniform(-0.6, -0.4), 0.0
        return self.state

    def step(self, action: Any, rng: Generator) -> tuple[Array, float, bool]:
        place = self.state[0]
        speed = _clip(self.state[1] + ((action - 1) * 0.001 - 0.0025 * math.cos(3 * place)), -0.07, 0.07)
        place = _clip(place + speed, -1.2, 0.6)
        if place == -1.2 and speed < 0:
            speed = 0.0
        self.state[0], self.state[1] = place, speed
        return self.state, -1.0, place >= 0.5 and speed >= self.goal_velocity


class ContinuousMountainCar(MountainCar):
    """Gymnasium keeps its state in float32, except between a reset and the first step."""

    def __init__(self, original: Any, goal_velocity: float = 0.0) -> None:
        super().__init__(original, goal_velocity)
        self.action_space = _box(1)

    def step(self, action: Array, rng: Generator) -> tuple[Array, float, bool]:
        place = self.state[0]
        phase = np.float64(_single(3 * place)) if np.float64(_single(place)) == place else 3 * place
        gain = _single(_clip(action[0], -1.0, 1.0)) * _single(0.0015) - _single(0.0025 * math.cos(phase))
        speed = _clip(_single(self.state[1]) + gain, _single(-0.07), _single(0.07))
        ahead = _clip(_single(place + speed), _single(-1.2), _single(0.6))
        if ahead == _single(-1.2) and speed < 0:
            speed = _single(0)
        self.state[0], self.state[1] = ahead, speed
        arrived = ahead >= _single(0.45) and speed >= _single(self.goal_velocity)
        return self.state, (100.0 if arrived else 0.0) - action[0] * action[0] * 0.1, arrived


class Pendulum(Mechanism):
    """A rod of 1 kg and 1 m, in semi-implicit Euler steps of 0.05 s. The angle is 0 at the top."""

    arguments = ("g",)
    reach = (-10, -8), (10, 8)

    def __init__(self, original: Any, g: float = 10.0) -> None:
        self.observation_space, self.action_space = _box(1, 1, 8), _box(2)
        self.gravity = float(g)
        self.state = np.zeros(2)

    def reset(self, rng: Generator) -> Numbers:
        self.state[0] = angle = rng.uniform(-math.pi, math.pi)
        self.state[1] = spin = rng.uniform(-1.0, 1.0)
        return math.cos(angle), math.sin(angle), spin

    def step(self, action: Array, rng: Generator) -> tuple[Numbers, float, bool]:
        angle, spin, torque = self.state[0], self.state[1], _single(_clip(action[0], -2.0, 2.0))
        off_top = (angle + math.pi) % (2 * math.pi) - math.pi
        cost = off_top * off_top + 0.1 * (spin * spin) + _single(0.001) * (torque * torque)
        turning = 3 * self.gravity / 2 * math.sin(angle) + np.float64(_single(3) * torque)
        self.state[1] = spin = _clip(spin + turning * 0.05, -8.0, 8.0)
        self.state[0] = angle = angle + spin * 0.05
        return (math.cos(angle), math.sin(angle), spin), -cost, False


def _acrobot_rates(at: Numbers, torque: float) -> Numbers:
    """Two links of 1 kg and 1 m, each with its centre halfway and a moment of inertia of 1."""
    upper, lower, upper_spin, lower_spin = at
    sin, cos = math.sin(lower), math.cos(lower)
    inertia, coupling = 0.25 + (1.25 + cos) + 1 + 1, 0.25 + 0.5 * cos + 1
    lower_weight = 0.5 * 9.8 * math.cos(upper + lower - math.pi / 2)
    upper_load = (
        -0.5 * (lower_spin * lower_spin) * sin
        - lower_spin * upper_spin * sin
        + 1.5 * 9.8 * math.cos(upper - math.pi / 2)
        + lower_weight
    )
    lower_turning = (
        torque + coupling / inertia * upper_load - 0.5 * (upper_spin * upper_spin) * sin - lower_weight
    ) / (1.25 - coupling * coupling / inertia)
    return upper_spin, lower_spin, -(coupling * lower_turning + upper_load) / inertia, lower_turning


def _moved(at: Numbers, rates: Numbers, by: float) -> Numbers:
    return at[0] + by * rates[0], at[1] + by * rates[1], at[2] + by * rates[2], at[3] + by * rates[3]


def _within_a_turn(angle: float) -> float:
    while abs(angle) > math.pi:
        angle -= math.copysign(2 * math.pi, angle)
    return angle


class Acrobot(Mechanism):
    """The equations of Sutton and Barto's first edition, in one Runge-Kutta step of 0.2 s."""

    reach = (-math.pi, -math.pi, -4 * math.pi, -9 * math.pi), (math.pi, math.pi, 4 * math.pi, 9 * math.pi)

    def __init__(self, original: Any) -> None:
        self.observation_space = _box(1, 1, 1, 1, 4 * math.pi, 9 * math.pi)
        self.action_space = spaces.Discrete(3)
        self.state = np.zeros(4)

    def observe(self) -> Numbers:
        upper, lower = self.state[0], self.state[1]
        return (
            math.cos(upper),
            math.sin(upper),
            math.cos(lower),
            math.sin(lower),
            self.state[2],
            self.state[3],
        )

    def reset(self, rng: Generator) -> Numbers:
        for index in range(4):
            self.state[index] = _single(rng.uniform(-0.1, 0.1))
        return self.observe()

    def step(self, action: int, rng: Generator) -> tuple[Numbers, float, bool]:
        state, torque, dt = self.state, action - 1.0, 0.2
        start = state[0], state[1], state[2], state[3]
        first = _acrobot_rates(start, torque)
        second = _acrobot_rates(_moved(start, first, dt / 2), torque)
        third = _acrobot_rates(_moved(start, second, dt / 2), torque)
        fourth = _acrobot_rates(_moved(start, third, dt), torque)
        end = _moved(start, _moved(_moved(_moved(first, second, 2.0), third, 2.0), fourth, 1.0), dt / 6)
        state[0], state[1] = _within_a_turn(end[0]), _within_a_turn(end[1])
        state[2], state[3] = (
            _clip(end[2], -4 * math.pi, 4 * math.pi),
            _clip(end[3], -9 * math.pi, 9 * math.pi),
        )
        is_up = -math.cos(state[0]) - math.cos(state[1] + state[0]) > 1
        return self.observe(), 0.0 if is_up else -1.0, is_up
