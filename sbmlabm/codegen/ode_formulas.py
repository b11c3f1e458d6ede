"""A type's derivatives, their roughness and their Jacobian, as formulas in the words of the functions that hold them.

Each is worked out once, and written both for one agent and for lanes.
"""

from collections.abc import Iterable
from functools import cached_property

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.function import Function
from sbmlabm.codegen.operators import ELEMENTARY, is_costly
from sbmlabm.codegen.polynomials import Polynomial
from sbmlabm.codegen.sparse import Factorisation, plan_factorisation
from sbmlabm.codegen.words import CURSOR, RUN, Pointer
from sbmlabm.expressions.calculus import Derivative, gradients
from sbmlabm.expressions.intervals import Range
from sbmlabm.expressions.roots import rooted
from sbmlabm.expressions.roughness import Roughness
from sbmlabm.expressions.steps import is_step
from sbmlabm.expressions.tree import ONE, ZERO, Expr, Rewriter, node, sym, symbols_of, walk
from sbmlabm.native.memory import LANES
from sbmlabm.plan.signals import SLOPE

_TIMES, _Y = Pointer("times"), Pointer("y")
_RANGES, _RANGE, _PIECE = Pointer("ranges"), Pointer("range"), Pointer("piece")
_OWN = {name: own for own, name in ELEMENTARY.items()}
_UPDATES_PER_OPERATION = 4  # of a factorisation, that take as long as an operation does in all of a step's derivatives


def _own_function(x: Expr) -> Expr | None:
    is_constant = all(isinstance(name, str) for name in x.symbols)  # it reads parameters, and no word
    return node(_OWN[x.op], x.args) if x.op in _OWN and is_costly(x) and not is_constant else None


def with_own_functions(formulas: list[Expr], in_steps_too: bool) -> list[Expr]:
    """Inside a step, as in `10^k >= 100`, the last bit may matter, and the C library is more often exact."""
    parts = list(walk(*formulas))
    if not any(x.op in _OWN for x in parts):
        return formulas
    kept = {} if in_steps_too else {x: x for x in parts if is_step(x)}
    return list(map(Rewriter(_own_function, kept), formulas))


class OdeFormulas:
    def __init__(self, code: TypeCode) -> None:
        self._code, self._motion = code, (motion := code.motion)
        self._rates = list(map(rooted(motion.radicand), (motion.drift[name] for name in motion.solved)))
        self._at_trial = code.reader.at(_TIMES[0], {name: _Y[i] for i, name in enumerate(motion.solved)})
        self.derivatives = self._lowered(self._rates)
        ranges = {name: Range(_RANGES[i], _RANGES[len(motion.solved) + i]) for i, name in enumerate(motion.solved)}
        over = code.reader.over(_TIMES[0], _TIMES[1], code.plan.signs, ranges)
        roughness = Roughness(over, motion.moving, motion.expected_signs)
        bounds = [roughness(motion.drift[name]) for name in motion.solved]
        self.roughness = with_own_functions(bounds, True) if any(x is not ZERO for x in bounds) else []
        read = symbols_of(self.roughness)
        self._enclosed = [i for i, x in enumerate(ranges.values()) if x.lo.value in read or x.hi.value in read]
        self._ranges = code.module.workspace.floats(2 * len(ranges) * LANES * bool(self._enclosed))

    def write_roughness(self, f: Function, lanes: int) -> None:
        """The ranges of the variables come from one loop, since each takes fifty instructions."""
        if self._enclosed:
            first, size = self._code.view.polynomial(self._motion.solved[0]), len(self._motion.solved)
            piece = Polynomial(ZERO, ONE, [_PIECE[x.value.offset] for x in first.coefficients])
            ends = piece.over(f.remember(first.share(_TIMES[0])), f.remember(first.share(_TIMES[1])))
            offsets = self._code.module.array([i * lanes for i in self._enclosed], int)
            f.point(_RANGES, RUN, self._ranges.offset)
            with f.loop(0, len(offsets)) as turn:
                f.point(_PIECE, CURSOR, offset := f.entry(offsets, turn))
                f.point(_RANGE, _RANGES, offset)
                f.store({_RANGE[0]: ends.lo, _RANGE[size]: ends.hi})
        f.write(Pointer("bounds"), 0, self.roughness)

    def _lowered(self, formulas: Iterable[Expr]) -> list[Expr]:
        return with_own_functions(list(map(self._at_trial, formulas)), False)

    @cached_property
    def jacobian(self) -> dict[tuple[int, int], Expr]:
        """The entries that are not zero. One more column holds the derivatives in time."""
        motion, slopes = self._motion, dict[tuple[int, int], Expr]()
        in_time = Derivative(motion.velocities | {name: sym(SLOPE + name) for name in motion.signals})
        columns = {name: column for column, name in enumerate(motion.solved)}
        for row, gradient in enumerate(gradients(self._rates, columns)):
            slopes |= {(row, columns[name]): slope for name, slope in gradient.items()}
            slopes[row, len(columns)] = in_time(self._rates[row])
        by_column = sorted(slopes, key=lambda place: place[::-1])  # which keeps what entries share close together
        slopes = {place: slopes[place] for place in by_column if slopes[place] is not ZERO}
        return dict(zip(slopes, self._lowered(slopes.values()), strict=True))

    @cached_property
    def factorisation(self) -> Factorisation:
        size = len(self._rates)
        return plan_factorisation(size, (place for place in self.jacobian if place[1] < size))

    @cached_property
    def stiff_cost(self) -> float:
        """Of a stiff step, against one whose linear algebra is free."""
        operations = sum(1 for _ in walk(*self._rates))
        return max(1, self.factorisation.updates / (_UPDATES_PER_OPERATION * operations))
