"""Draws an entry of a matrix of weights in memory: a column and then a row, by vector instructions with no branch."""

from collections.abc import Sequence

from sbmlabm.codegen.function import Function
from sbmlabm.codegen.words import Pointer
from sbmlabm.expressions.tree import Expr

# Running sums are not added up in one order, so the last that has any weight may round to just below the total.
_SHORT_OF_ONE = 1 - 2.0**-48


class PickingFunction(Function):
    def _shuffle(self, vector: str, size: int, places: Sequence[int]) -> str:
        """The place `size` holds 0."""
        kind, mask = f"<{size} x double>", ", ".join(f"i32 {place}" for place in places)
        return self._emit(f"shufflevector {kind} {vector}, {kind} zeroinitializer, <{len(places)} x i32> <{mask}>")

    def _draw_place(self, weights: str, size: int, chance: Expr) -> tuple[str, str]:
        """Gives the place, which is 0 if there is no weight, and the total."""
        kind, sums, shift = f"<{size} x double>", weights, 1
        while shift < size:
            earlier = self._shuffle(sums, size, [i - shift if i >= shift else size for i in range(size)])
            sums, shift = self._emit(f"fadd {kind} {sums}, {earlier}"), 2 * shift
        total = self._emit(f"extractelement {kind} {sums}, i32 {size - 1}")
        position = self._emit(f"fmul double {total}, {self._number(self.remember(chance * _SHORT_OF_ONE))}")
        everywhere = self._shuffle(
            self._emit(f"insertelement {kind} poison, double {position}, i32 0"), size, [0] * size
        )
        reached = self._emit(f"fcmp oge {kind} {sums}, {everywhere}")
        weighty = self._emit(f"fcmp ogt {kind} {weights}, zeroinitializer")
        found = self._emit(f"bitcast <{size} x i1> {self._emit(f'and <{size} x i1> {reached}, {weighty}')} to i{size}")
        first = self._emit(f"call i{size} @llvm.cttz.i{size}(i{size} {found}, i1 false)")
        place = self._emit(f"{'zext' if size < 64 else 'trunc' if size > 64 else 'bitcast'} i{size} {first} to i64")
        return self._emit(f"select i1 {self._emit(f'icmp eq i64 {place}, {size}')}, i64 0, i64 {place}"), total

    def pick(self, base: Pointer, rows: int, columns: int, chances: Sequence[Expr]) -> tuple[Expr, Expr]:
        """Gives the entry's index and the total weight. The `chances` are two uniform variates."""
        kind = f"<{columns} x double>"
        parts = [self._emit(f"load {kind}, ptr {self._address(base, row * columns)}, align 8") for row in range(rows)]
        while len(parts) > 1:
            parts = [*parts[2:], self._emit(f"fadd {kind} {parts[0]}, {parts[1]}")]
        column, total = self._draw_place(parts[0], columns, chances[0])
        top, size, weights = self._address(base, column), 8 * -(-rows // 8), "zeroinitializer"
        for row in range(rows):
            address = self._emit(f"getelementptr inbounds double, ptr {top}, i64 {row * columns}")
            weight = self._emit(f"load double, ptr {address}")
            weights = self._emit(f"insertelement <{size} x double> {weights}, double {weight}, i32 {row}")
        start = self._emit(f"mul i64 {self._draw_place(weights, size, chances[1])[0]}, {columns}")
        index = self._emit(f"add i64 {start}, {column}")
        return self._whole(index), self._named(total)
