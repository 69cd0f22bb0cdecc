"""From an environment's class to machine code, which is kept on disk under the digest of all that made it."""

import functools
import hashlib
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from gymnasium import spaces
from numba import types
from numba.core import compiler, compiler_machinery, errors, ir, typed_passes, untyped_passes
from numba.core.ir_utils import get_definition, guard

from rldeck_engine.envs.compiled import driver
from rldeck_engine.envs.compiled.base import STEP_RETURNS, CompiledEnv, action_dtype
from rldeck_engine.envs.compiled.freezing import Freezer
from rldeck_engine.envs.compiled.layout import Layout
from rldeck_engine.envs.compiled.powers import CheckPowers
from rldeck_engine.envs.compiled.refusal import CompileError
from rldeck_engine.envs.compiled.self_type import SelfType, make_self_type
from rldeck_engine.envs.spaces import Array
from rldeck_engine.kernels.jit import cache_folder

_ARGUMENTS = {"reset": ("self", "rng"), "step": ("self", "action", "rng"), "action_masks": ("self",)}
_NUMBERS = (types.Boolean, types.Integer, types.Float)
"""Each can hold those before it."""


@dataclass(frozen=True)
class Program:
    address: int
    """Of the machine code of `driver.advance`."""
    dispatcher: Any
    """Keeps that code in memory."""


_programs: dict[str, Program] = {}


def compile_env(model: CompiledEnv, layout: Layout, obs: Array) -> Program:
    """`obs` is a batch of its observations. Raises `CompileError`."""
    freezer = Freezer(functools.partial(numba.njit, **_OPTIONS))
    methods = _freeze_methods(freezer, layout)
    constants = {
        "OBS_TYPE": obs.dtype.type,
        "OBS_SHAPE": obs.shape[1:],
        "GIVEN_TYPE": np.float32 if isinstance(model.action_space, spaces.Box) else np.int64,
        "ACTION_TYPE": action_dtype(model.action_space),
        "ACTION_SHAPE": model.action_space.shape,
        "IS_DISCRETE": isinstance(model.action_space, spaces.Discrete),
        "HAS_MASKS": "action_masks" in methods,
    }
    freezer.note(_tools(), layout.describe(), constants)
    digest = freezer.seal()
    if digest not in _programs:
        bound = constants | {name: methods.get(name) for name in _ARGUMENTS}
        _programs[digest] = _build(
            digest, bound | {"SELF": make_self_type(digest, layout, methods, _OPTIONS)}
        )
    return _programs[digest]


def _freeze_methods(freezer: Freezer, layout: Layout) -> dict[str, Any]:
    """Those that the engine calls, and those that these mention."""
    methods: dict[str, Any] = {}
    while wanted := sorted((freezer.names | _ARGUMENTS.keys()) & layout.others.keys() - methods.keys()):
        for name in wanted:
            member = layout.others[name]
            function = member.fget if isinstance(member, property) else member
            freezer.note(name, type(member).__name__)
            methods[name] = freezer.function(function) if isinstance(function, FunctionType) else None
            if name in _ARGUMENTS and isinstance(member, FunctionType):
                _check_arguments(name, member)
                methods[name].py_func.role = name
    return {name: method for name, method in methods.items() if method is not None}


def _check_arguments(name: str, method: FunctionType) -> None:
    code, expected = method.__code__, _ARGUMENTS[name]
    if not code.co_argcount - len(method.__defaults__ or ()) <= len(expected) <= code.co_argcount:
        raise CompileError.at(code, code.co_firstlineno, f"It must take ({', '.join(expected)}).")


@functools.cache
def _tools() -> tuple[str, ...]:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return sys.version, numba.__version__, np.__version__, hashlib.sha256(sources).hexdigest()


def _build(digest: str, bound: dict[str, Any]) -> Program:
    advance = FunctionType(driver.advance.__code__, vars(driver) | bound)
    advance.__qualname__ = f"advance_{digest}"  # which names its file in the cache
    folder, previous = cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        dispatcher: Any = numba.njit(cache=folder is not None, no_cfunc_wrapper=True)(advance)
    finally:
        numba.config.CACHE_DIR = previous
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Cannot cache compiled function")  # a global of over 1 MB
        dispatcher.compile((types.int64,))
    result = dispatcher.overloads[(types.int64,)]
    return Program(result.library.get_pointer_to_function(result.fndesc.llvm_func_name), dispatcher)


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _Rules(compiler_machinery.AnalysisPass):  # type: ignore[misc]
    """Refuses what numba would compile, but to something else than Python does."""

    _name = "rldeck_environment_rules"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_id.func
        code = function.__code__
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.SetAttr):
                if fault := _assignment_fault(state, statement):
                    raise CompileError.at(code, statement.loc.line, fault)
        if fault := _answer_fault(getattr(function, "role", None), state.return_type):
            raise CompileError.at(code, code.co_firstlineno, fault)
        return False


def _rank(kind: Any) -> int | None:
    return next((rank for rank, number in enumerate(_NUMBERS) if isinstance(kind, number)), None)


def _assignment_fault(state: Any, statement: Any) -> str | None:
    owner, name = state.typemap[statement.target.name], statement.attr
    if not isinstance(owner, SelfType):
        return None
    held, given = _rank(owner.typeof(name)), _rank(state.typemap[statement.value.name])
    if held is None:
        source = guard(get_definition, state.func_ir, statement.value)
        if getattr(source, "op", None) == "inplace_binop":  # as in `self.place += move`
            changed = guard(get_definition, state.func_ir, source.lhs)
            if getattr(changed, "op", None) == "getattr" and changed.attr == name:
                return None
        return f"self.{name} is an array, which cannot be replaced. Fill it instead: self.{name}[:] = ..."
    if given is not None and given > held:
        was, becomes, start = (
            ("a bool", "an int")[held],
            ("an int", "a float")[given - 1],
            (0, 0.0)[given - 1],
        )
        return (
            f"__init__ makes self.{name} {was}, which cannot hold {becomes}. Start it as one, like {start}."
        )
    return None


def _is_numbers(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return len(kind) > 0 and all(isinstance(item, _NUMBERS) for item in kind)
    return isinstance(kind.dtype if isinstance(kind, types.Array | types.List) else kind, _NUMBERS)


def _answer_fault(role: str | None, answer: Any) -> str | None:
    numbers = "a number, a tuple of numbers or an array"
    if role in ("reset", "action_masks") and not _is_numbers(answer):
        what = "the observation alone" if role == "reset" else "a truth value for each action"
        return f"It must return {what}, as {numbers}, and it returns {answer}."
    if role == "step" and not (
        isinstance(answer, types.BaseTuple)
        and len(answer) in (3, 4)
        and _is_numbers(answer[0])
        and isinstance(answer[1], _NUMBERS)
        and all(isinstance(flag, types.Boolean) for flag in list(answer)[2:])
    ):
        return f"It must return {STEP_RETURNS}, with {numbers} first and bools last, and it returns {answer}."
    return None


class _Compiler(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(CheckPowers, untyped_passes.InlineClosureLikes)
        passes.add_pass_after(_Rules, typed_passes.NopythonTypeInference)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: FunctionType) -> Any:
        """numba lets an error that is not its own through, so the innermost function's is the one seen."""
        try:
            return super().compile_extra(function)
        except (CompileError, errors.ForceLiteralArg):
            raise
        except Exception as error:
            raise CompileError.from_numba(function.__code__, error) from None


# An index out of bounds and a division by zero raise, as they do in Python.
_OPTIONS: dict[str, Any] = {
    "boundscheck": True,
    "error_model": "python",
    "pipeline_class": _Compiler,
    **driver.INNER,
}
