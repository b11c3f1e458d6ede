"""Writes a function that does the same arithmetic for several agents at once, with the same results to the bit.

Word k of each array that it is given is a vector of one value for each agent. It has no branches or checks.
"""

from collections.abc import Callable, Sequence

from sbmlabm.codegen.curves import SEARCHES, search_call
from sbmlabm.codegen.function import Function, Value
from sbmlabm.codegen.operators import ELEMENTARY, IN_LANES, instruction
from sbmlabm.codegen.words import RUN, STATE, Pointer, Word
from sbmlabm.expressions.functions import LOOKUPS, OPERATORS
from sbmlabm.expressions.tree import Expr, Operand, num, walk
from sbmlabm.native.memory import LANES

_FITTING = frozenset({"num", "sym", "native", *OPERATORS, *LOOKUPS, *ELEMENTARY})
_VECTOR = IN_LANES.number


def fits_lanes(*formulas: Expr) -> bool:
    return all(x.op in _FITTING for x in walk(*formulas))


class LanesFunction(Function):
    types = IN_LANES

    def index_at(self, pointer: Pointer, offset: int) -> Expr:
        """An integer that is one for all lanes."""
        address = self._emit(f"getelementptr i64, ptr {self._pointer(pointer)}, i64 {offset}")
        return self._whole(self._emit(f"load i64, ptr {address}"))

    def decide(self, condition: Expr, mask: Expr) -> None:
        """From here on the condition holds in the lanes whose bits are set in this index."""
        bits = self._emit(f"trunc i64 {self._integer(mask)} to i{LANES}")
        self._values[condition] = Value(self._emit(f"bitcast i{LANES} {bits} to {self.types.truth}"), True)

    def _branches(self, x: Expr) -> bool:
        return False

    def _lane_by_lane(self, x: Expr, operate: Callable[[Sequence[str]], str]) -> Value:
        """For what has no vector form."""
        args, result = [self._number(arg) for arg in x.args], "poison"
        for lane in range(LANES):
            one = operate([self._emit(f"extractelement {_VECTOR} {arg}, i32 {lane}") for arg in args])
            result = self._emit(f"insertelement {_VECTOR} {result}, double {one}, i32 {lane}")
        return Value(result)

    def _load_one(self, base: Pointer | int, offset: int | str) -> str:
        address = self._emit(f"getelementptr double, ptr {self._pointer(base)}, i64 {offset}")
        return self._emit(f"load double, ptr {address}")

    def _operate(self, x: Expr) -> Value:
        if self._is_held(x):
            return super()._operate(x)
        if x.op == "load":  # from a table in the program

            def load(args: Sequence[str]) -> str:
                index = self._emit(f"fptosi double {args[0]} to i64")
                return self._load_one(x.value[0], self._emit(f"add i64 {index}, {x.value[1]}"))

            return self._lane_by_lane(x, load)
        if x.op in SEARCHES:
            return self._lane_by_lane(x, lambda args: self._emit(search_call(x, args)))
        if self._is_costly(x) and x.op not in ELEMENTARY:
            return self._lane_by_lane(x, lambda args: instruction(self._emit, x.op, args))
        return super()._operate(x)

    def _load(self, place: Word) -> Value:
        if place.pointer not in (RUN, STATE):
            return super()._load(place)
        if place in self._context.in_lanes:
            address = self._emit(f"getelementptr double, ptr {self._pointer(RUN)}, i64 {self._context.in_lanes[place]}")
            return Value(self._emit(f"load {_VECTOR}, ptr {address}, align 8"))
        one = self._load_one(place.pointer, place.offset)
        if place.integer:
            one = self._emit(f"sitofp i64 {self._emit(f'bitcast double {one} to i64')} to double")
        first = self._emit(f"insertelement {_VECTOR} poison, double {one}, i32 0")
        return Value(self._emit(f"shufflevector {_VECTOR} {first}, {_VECTOR} poison, <{LANES} x i32> zeroinitializer"))

    def finish(self, result: Operand = 0) -> None:
        """With the greatest of the lanes, if it has a result."""
        if self._signature.result is None:
            super().finish()
            return
        x = num(result)
        self.compute(x)
        parts = [self._emit(f"extractelement {_VECTOR} {self._number(x)}, i32 {lane}") for lane in range(LANES)]
        while len(parts) > 1:
            parts = [*parts[2:], instruction(self._emit, "max", parts[:2])]
        self.lines.append(f"ret double {parts[0]}")
        self._open = False
