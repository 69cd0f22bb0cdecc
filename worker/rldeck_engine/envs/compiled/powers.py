"""`2 ** -1` is 0.5 in Python and 0 in numba. Compiled code checks each power, and raises there instead."""

import operator
from typing import Any

from numba import types
from numba.core import compiler_machinery, ir
from numba.core.ir_utils import build_definitions
from numba.extending import overload

from rldeck_engine.envs.base import EnvError


def _check(base: Any, exponent: Any) -> None:
    raise NotImplementedError


@overload(_check, strict=False)  # type: ignore[untyped-decorator]
def _choose_check(base: Any, exponent: Any) -> Any:
    if not (isinstance(base, types.Integer | types.Boolean) and isinstance(exponent, types.Integer)):
        return lambda base, exponent: None

    def of_whole_numbers(base: int, exponent: int) -> None:
        if exponent < 0:
            raise EnvError("An int to a negative power is no int. Make the base a float, as in 2.0 ** -n.")

    return of_whole_numbers


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class CheckPowers(compiler_machinery.FunctionPass):  # type: ignore[misc]
    _name = "rldeck_check_powers"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        for block in blocks.values():
            block.body = [each for statement in block.body for each in _checked(statement, block.scope)]
        state.func_ir._definitions = build_definitions(blocks)
        return True


def _checked(statement: Any, scope: Any) -> list[Any]:
    power, place = getattr(statement, "value", None), statement.loc
    is_operation = isinstance(power, ir.Expr) and power.op in ("binop", "inplace_binop")
    if power is None or not is_operation or power.fn not in (operator.pow, operator.ipow):
        return [statement]
    function, unused = scope.make_temp(place), scope.make_temp(place)
    return [
        ir.Assign(ir.Global("_check", _check, place), function, place),
        ir.Assign(ir.Expr.call(function, [power.lhs, power.rhs], (), place), unused, place),
        statement,
    ]
