"""One process per environment, for steps that are slow enough to pay for the messages."""

import contextlib
import multiprocessing
import random
import signal
import time
import traceback
from collections.abc import Callable, Collection, Sequence
from multiprocessing.connection import Connection
from multiprocessing.util import Finalize
from typing import Any

import cloudpickle

from rldeck.spec.info_metrics import InfoMetrics
from rldeck_engine.arrays import Masks
from rldeck_engine.code.data import NotPinned
from rldeck_engine.code.running import Pinned, pinned_here
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.global_generators import seed_global_generators
from rldeck_engine.envs.in_process import InProcessVecEnv
from rldeck_engine.envs.infos import LeftOutError
from rldeck_engine.envs.masks import UNMASKED, Masking
from rldeck_engine.envs.source import SourceVecEnv
from rldeck_engine.envs.spaces import Array, Env, Obs, State, copy_obs, rows_of
from rldeck_engine.envs.traits import Traits
from rldeck_engine.plugins import load_plugins, loaded_plugins

_CLOSE_SECONDS = 3.0


class SubprocVecEnv(SourceVecEnv):
    """Gives the same results as `InProcessVecEnv`, and takes the same saved state."""

    def __init__(
        self,
        make: Callable[[], Env],
        n_envs: int,
        seed: int = 0,
        info_metrics: InfoMetrics = "auto",
        masking: Masking = UNMASKED,
    ) -> None:
        self._children: list[_Child] = []
        # Also runs on garbage collection, and at exit before multiprocessing waits for its children.
        self._stop = Finalize(self, _stop_all, (self._children,), exitpriority=0)
        try:
            self._children.extend(_Child(index, make, info_metrics, masking) for index in range(n_envs))
            observation_space, action_space = self._gather()[0]
            super().__init__(n_envs, observation_space, action_space, seed, masking)
        except BaseException:
            self.close()
            raise
        self._rows = [rows_of(self.obs, slice(i, i + 1)) for i in range(n_envs)]
        self._final_rows = [rows_of(self.final_obs, slice(i, i + 1)) for i in range(n_envs)]

    def _gather(self) -> list[Any]:
        return [child.receive() for child in self._children]

    def _ask_all(self, request: str, argument: Callable[[int], Any] = lambda _: None) -> list[Any]:
        for child in self._children:
            child.send(request, argument(child.index))
        return self._gather()

    def step(self, actions: Array) -> bool:
        ended = False
        for i, result in enumerate(self._ask_all("step", lambda i: actions[i : i + 1])):
            obs, masks, self.rewards[i], self.terminated[i], self.truncated[i], ending = result
            self._show(i, obs, masks)
            if ending is not None:
                ended = True
                final_obs, final_masks, self.final_returns[i], episodes = ending
                copy_obs(self._final_rows[i], final_obs)
                if self.final_masks is not None:
                    self.final_masks[i] = final_masks[0]
                self.episodes.extend(episode._replace(env=i) for episode in episodes)
        return ended

    def _show(self, index: int, obs: Obs, masks: Masks | None) -> None:
        copy_obs(self._rows[index], obs)
        if self.masks is not None:
            if masks is None:
                raise EnvError(f"Environment {index} gives no action masks, and others do.")
            self.masks[index] = masks[0]

    def _show_first(self, results: list[Any]) -> None:
        self.settle_masking(any(masks is not None for _, masks, *_ in results))
        for i, (obs, masks, *_) in enumerate(results):
            self._show(i, obs, masks)

    def _reset(self, seed: int | None) -> None:
        self._show_first(self._ask_all("reset", lambda i: None if seed is None else seed + i))

    def gives_masks(self) -> bool:
        return any(self._ask_all("gives_masks"))

    def infos(self) -> list[dict[str, Any]]:
        return self._ask_all("info")

    def packed_infos(self, needed: Collection[str]) -> list[bytes]:
        return self._ask_all("packed_info", lambda _: needed)

    def returns_so_far(self) -> list[float]:
        return self._ask_all("return")

    def traits(self) -> Traits:
        traits: Traits = self._ask_all("traits")[0]
        return traits

    def compute_reward(
        self, achieved_goals: Array, desired_goals: Array, infos: Sequence[bytes] | None = None
    ) -> Array:
        self._children[0].send("compute_reward", (achieved_goals, desired_goals, infos))
        rewards: Array | LeftOutError = self._children[0].receive()
        if isinstance(rewards, LeftOutError):
            raise rewards
        return rewards

    def state_dict(self) -> State:
        return {str(i): state for i, state in enumerate(self._ask_all("save"))}

    def _restore(self, state: State) -> list[int]:
        results = self._ask_all("restore", lambda i: state[str(i)])
        self._show_first(results)
        return [i for i, (*_, restarted) in enumerate(results) if restarted]

    def close(self) -> None:
        self._stop()


class _Child:
    def __init__(
        self, index: int, make: Callable[[], Env], info_metrics: InfoMetrics, masking: Masking
    ) -> None:
        self.index = index
        # A fork would copy the locks of this process's threads in whatever state they are in.
        context = multiprocessing.get_context("spawn")
        self.connection, far_end = context.Pipe()
        arguments = (
            far_end,
            pinned_here() or loaded_plugins(),
            cloudpickle.dumps(make),
            random.getrandbits(32),
            info_metrics,
            masking,
        )
        self.process = context.Process(target=_serve, args=arguments, name=f"env-{index}")
        self.process.start()
        far_end.close()

    def send(self, request: str, argument: Any) -> None:
        try:
            self.connection.send((request, argument))
        except OSError:
            raise self._death() from None

    def receive(self) -> Any:
        try:
            # The pipe alone is not enough: a process that the environment forked may hold it open.
            while not self.connection.poll(0.5):
                if not self.process.is_alive():
                    raise self._death()
            succeeded, result = self.connection.recv()
        except (EOFError, OSError):
            raise self._death() from None
        if not succeeded:
            summary, trace = result
            error = EnvError(f"Environment {self.index} raised {summary}")
            error.add_note(f"\nIn its process:\n{trace}")
            raise error
        return result

    def _death(self) -> EnvError:
        self.process.join(1)
        code = self.process.exitcode
        if code is not None and code < 0:
            hint = ", as happens when memory runs out" if -code == signal.SIGKILL else ""
            return EnvError(
                f"The process of environment {self.index} was killed by {signal.Signals(-code).name}{hint}"
            )
        return EnvError(f"The process of environment {self.index} ended with exit code {code}")


def _stop_all(children: list[_Child]) -> None:
    for child in children:
        child.connection.close()
    deadline = time.monotonic() + _CLOSE_SECONDS
    for child in children:
        child.process.join(max(0.0, deadline - time.monotonic()))
        if child.process.is_alive():
            child.process.kill()
            child.process.join()


def _serve(
    connection: Connection,
    plugins: Pinned | list[str],
    pickled_make: bytes,
    seed: int,
    info_metrics: InfoMetrics,
    masking: Masking,
) -> None:
    """Answer requests until the parent closes the pipe, or dies."""
    # These signals reach the whole process group, and the parent still needs this state for its checkpoint.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        if isinstance(plugins, Pinned):
            plugins.load()
        else:
            load_plugins(plugins)
        make = cloudpickle.loads(pickled_make)
        seed_global_generators(seed)  # A constructor may draw too.
        with InProcessVecEnv([make()], info_metrics=info_metrics, masking=masking) as env:
            connection.send((True, (env.pipeline.input_space, env.pipeline.actions.source)))
            while request := _next_request(connection):
                connection.send((True, _answer(env, *request)))
    except (Exception, NotPinned) as error:
        with contextlib.suppress(OSError):
            connection.send((False, (f"{type(error).__name__}: {error}", traceback.format_exc())))


def _next_request(connection: Connection) -> tuple[str, Any] | None:
    try:
        request: tuple[str, Any] = connection.recv()
    except (EOFError, OSError):
        return None
    return request


def _answer(env: InProcessVecEnv, request: str, argument: Any) -> Any:
    match request:
        case "step":
            ending = None
            if env.step(argument):
                ending = env.final_obs, env.final_masks, float(env.final_returns[0]), env.pop_episodes()
            flags = bool(env.terminated[0]), bool(env.truncated[0])
            return env.obs, env.masks, float(env.rewards[0]), *flags, ending
        case "reset":
            if argument is not None:
                seed_global_generators(argument)
            return env.reset(argument), env.masks
        case "info":
            return env.infos()[0]
        case "packed_info":
            return env.packed_infos(argument)[0]
        case "return":
            return env.returns_so_far()[0]
        case "gives_masks":
            return env.gives_masks()
        case "traits":
            return env.traits()
        case "compute_reward":
            try:
                return env.compute_reward(*argument)
            except LeftOutError as error:  # The parent can mend this, so the process lives on.
                return error
        case "save":
            state = env.state_dict()
            return state["0"] | {"shared": state["shared"]}
        case "restore":
            env.load_state_dict({"0": argument, "shared": argument.get("shared")})
            return env.obs, env.masks, bool(env.restarted)
    raise ValueError(f"Unknown request {request!r}")
