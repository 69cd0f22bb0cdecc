"""The call of a compiled environment from a kernel.

It goes through an address, so one kernel serves every environment and is kept on disk like any other.
"""

from typing import Any

from numba import types

from rldeck_engine.kernels.jit import call_code, intrinsic, kernel

RUNNING, ENDED, LOG_FULL = range(3)
"""After a step: no episode has ended; some have; some have, and their log must be emptied before the next."""


@intrinsic
def step_copies(typing_context: Any, handle: Any) -> Any:
    """Step all copies of a `CompiledVecEnv`. Its `handle` points at the address of the code that does so."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = builder.load(builder.inttoptr(arguments[0], arguments[0].type.as_pointer()))
        return call_code(context, builder, code, [types.int64], arguments)

    return types.int64(types.int64), generate


@kernel
def step_from_python(handle: int) -> int:
    outcome: int = step_copies(handle)
    return outcome
