"""What `dynamics.balances` needs of a type's fast reactions and implicit algebraic rules."""

import math

from sbmlabm.codegen.context import VALUES, TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.words import Pointer, T
from sbmlabm.dynamics.balances import PARTS
from sbmlabm.expressions.tree import ZERO, sym, symbols_of
from sbmlabm.native.balances import BalanceGroup
from sbmlabm.sbml.balances import Group

_LONGEST_STEP, _LONGEST_IN_CYCLE = 1e12, 1e5  # a step magnifies the rounding in a flux that goes round a cycle
_SLACK, _LEFT_OVER = 1e-12, 1e-6
_SHORT_MOVE = 5e-5  # it is also about the error in the shares of competing reactions, unless those are linear


def _define_group(code: TypeCode, struct: BalanceGroup, group: Group) -> None:
    module, now, size = code.module, code.reader.at(), len(group.balances)
    trial = {name: Pointer("y")[i] for i, name in enumerate(group.moved)}
    slopes = [x for row in group.slopes for x in row]
    changes = [balance.changes.get(name, ZERO) for name in group.moved for balance in group.balances]
    curved = group.competes and not symbols_of(slopes).isdisjoint(group.moved)
    put(struct, size=size, moved=len(group.moved), reactions=sum(balance.is_reaction for balance in group.balances))
    put(struct, is_species=module.array(list(map(code.motion.type.is_species, group.moved)), int))
    put(struct, slack=module.array([_LEFT_OVER if x in group.used_up else _SLACK for x in group.moved]))
    put(struct, longest_step=(_LONGEST_IN_CYCLE if group.may_cycle else _LONGEST_STEP) if struct.reactions else 1)
    put(struct, longest_move=_SHORT_MOVE if curved else math.inf)
    put(struct, work=module.workspace.floats(PARTS * (size + len(slopes) + len(changes))))
    with module.define(struct, "read") as f:
        f.write(VALUES, 0, [now(sym(name)) for name in group.moved])
    with module.define(struct, "linearise") as f:
        residuals = [balance.residual for balance in group.balances]
        f.write(VALUES, 0, map(code.reader.at(given=trial), [*residuals, *slopes, *changes]))
    with module.define(struct, "write", cold=True) as f:
        f.store(code.view.settled(T, now, set(trial)) | {code.view.stored(name): x for name, x in trial.items()})


def define_balances(code: TypeCode) -> None:
    groups = code.motion.balances
    structs = code.module.structs(BalanceGroup, len(groups))
    for struct, group in zip(structs, groups, strict=True):
        _define_group(code, struct, group)
    put(code.struct, balances=structs, balance_count=len(groups))
