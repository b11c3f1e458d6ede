"""Jump networks so large that their propensities are kept in a matrix, and only those that change are worked out."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.function import Function
from sbmlabm.codegen.jumps import change_by_case, check_propensity, define_small_network, finish_pick, propensity_of
from sbmlabm.codegen.module import put
from sbmlabm.codegen.picking import PickingFunction
from sbmlabm.codegen.words import Pointer, argument
from sbmlabm.dynamics.steppers.jumps import TURNS, Jumps
from sbmlabm.expressions.tree import Expr
from sbmlabm.native.memory import LANES

_FEW = 32  # up to this many propensities, computing them all is faster than finding out which have changed
_PROPENSITIES = Pointer("propensities")


def _define_updates(code: TypeCode, struct: Jumps, rates: Sequence[Expr]) -> None:
    jumps, module = code.motion.jumps, code.module
    values, readers = list(map(code.reader.at(), rates)), defaultdict(list)
    for index, jump in enumerate(jumps):
        for name in jump.propensity.symbols:
            readers[name].append(index)

    def refresh(f: Function, indices: Iterable[int]) -> None:
        for index in sorted(indices):
            check_propensity(f, code, jumps[index], rates[index], values[index])
            f.write(_PROPENSITIES, index, [values[index]])

    with module.define(struct, "fill") as f:
        refresh(f, range(len(jumps)))
    with module.define(struct, "update") as f:
        change_by_case(f, code, lambda jump: refresh(f, {i for name in jump.changes for i in readers[name]}))


def _define_large_network(code: TypeCode, struct: Jumps, rates: Sequence[Expr]) -> None:
    workspace, columns = code.module.workspace, LANES * math.ceil(math.sqrt(len(rates)) / LANES)
    rows = math.ceil(len(rates) / columns)
    put(struct, propensities=workspace.floats((1 + TURNS) * rows * columns + LANES), matrix_size=rows * columns)
    put(struct, filled_for=workspace.floats(2), turns=workspace.floats(TURNS))
    _define_updates(code, struct, rates)
    with code.module.define(struct, "pick", writer=PickingFunction) as f:
        assert isinstance(f, PickingFunction)
        finish_pick(f, code, *f.pick(_PROPENSITIES, rows, columns, [argument("chance"), argument("second_chance")]))


def define_jumps(code: TypeCode) -> Jumps:
    """For a network of any size."""
    struct, rates = code.module.struct(Jumps), [propensity_of(code, jump) for jump in code.motion.jumps]
    (define_small_network if len(rates) <= _FEW else _define_large_network)(code, struct, rates)
    return struct
