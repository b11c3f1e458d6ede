"""Jump networks so large that their propensities are kept in a matrix, and only those that change are worked out."""

import math
from collections.abc import Sequence

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.jump_updates import PROPENSITIES, Updates
from sbmlabm.codegen.jumps import define_small_network, finish_pick, propensity_of
from sbmlabm.codegen.module import put
from sbmlabm.codegen.picking import PickingFunction
from sbmlabm.codegen.words import argument
from sbmlabm.dynamics.steppers.jumps import TURNS, Jumps
from sbmlabm.expressions.tree import Expr
from sbmlabm.native.memory import LANES

_FEW = 32  # up to this many propensities, computing them all is faster than finding out which have changed


def _define_large_network(code: TypeCode, struct: Jumps, rates: Sequence[Expr]) -> None:
    workspace, columns = code.module.workspace, LANES * math.ceil(math.sqrt(len(rates)) / LANES)
    rows = math.ceil(len(rates) / columns)
    put(struct, propensities=workspace.floats((1 + TURNS) * rows * columns + LANES), matrix_size=rows * columns)
    put(struct, filled_for=workspace.floats(2), turns=workspace.floats(TURNS))
    Updates(code, rates).define(struct)
    with code.module.define(struct, "pick", writer=PickingFunction) as f:
        assert isinstance(f, PickingFunction)
        finish_pick(f, code, *f.pick(PROPENSITIES, rows, columns, [argument("chance"), argument("second_chance")]))


def define_jumps(code: TypeCode) -> Jumps:
    """For a network of any size."""
    struct, rates = code.module.struct(Jumps), [propensity_of(code, jump) for jump in code.motion.jumps]
    (define_small_network if len(rates) <= _FEW else _define_large_network)(code, struct, rates)
    return struct
