"""Writes a function that does the same arithmetic for several agents at once, with the same results to the bit.

Word k of each array that it is given is a vector of one value for each agent. It has no branches, calls or checks.
"""

import re

from sbmlabm.codegen.function import Function, Value
from sbmlabm.codegen.operators import COSTLY, instruction, is_multiplied_out
from sbmlabm.codegen.words import RUN, STATE, Word
from sbmlabm.expressions.functions import OPERATORS
from sbmlabm.expressions.tree import Expr, Operand, num, walk
from sbmlabm.native.primitives import LANES

_VECTOR = f"<{LANES} x double>"
_LITERAL = re.compile(r"(?<![\w.])(0x[0-9a-f]{16}|\d\.0|true)")


def fits_lanes(x: Expr) -> bool:
    def fits(y: Expr) -> bool:
        if y.op == "pow":
            return y.args[1].op == "num" and is_multiplied_out(y.args[1].value)
        return y.op in ("num", "sym") or (y.op in OPERATORS and y.op not in COSTLY)

    return all(map(fits, walk(x)))


def _widened(text: str) -> str:
    text = _LITERAL.sub(lambda found: f"splat ({'I1' if found[0] == 'true' else 'DOUBLE'} {found[0]})", text)
    text = text.replace("double", _VECTOR).replace("i1 ", f"<{LANES} x i1> ").replace(".f64", f".v{LANES}f64")
    return text.replace("DOUBLE", "double").replace("I1", "i1")


DECLARATIONS = "\n".join(
    f"declare {_VECTOR} @llvm.{name}.v{LANES}f64({_VECTOR})" for name in ("fabs", "sqrt", "floor", "ceil")
)


class LanesFunction(Function):
    def _emit(self, text: str) -> str:
        return super()._emit(_widened(text) + ", align 8" * text.startswith("load"))

    def _store(self, typed: str, address: str) -> None:
        self.lines.append(f"store {_widened(typed)}, ptr {address}, align 8")

    def _load(self, place: Word) -> Value:
        if place.pointer not in (RUN, STATE):
            return super()._load(place)
        emit = super()._emit
        address = emit(f"getelementptr double, ptr {self._pointer(place.pointer)}, i64 {place.offset}")
        one = emit(f"load double, ptr {address}")
        first = emit(f"insertelement {_VECTOR} poison, double {one}, i32 0")
        return Value(emit(f"shufflevector {_VECTOR} {first}, {_VECTOR} poison, <{LANES} x i32> zeroinitializer"))

    def finish(self, result: Operand = 0) -> None:
        """With the greatest of the lanes."""
        x = num(result)
        self.compute(x)
        emit = super()._emit
        parts = [emit(f"extractelement {_VECTOR} {self._number(x)}, i32 {lane}") for lane in range(LANES)]
        while len(parts) > 1:
            parts = [*parts[2:], instruction(emit, "max", parts[:2])]
        self.lines.append(f"ret double {parts[0]}")
        self._open = False
