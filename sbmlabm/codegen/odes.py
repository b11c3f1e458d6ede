"""The derivatives of a type's solved variables, and their Jacobian, which is only compiled once it is needed."""

import ctypes
from collections.abc import Callable

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.sparse import plan_factorisation, write_factorisation, write_solution
from sbmlabm.codegen.views import SLOPE
from sbmlabm.codegen.words import END, Pointer, T
from sbmlabm.dynamics.runge_kutta.stages import VECTORS
from sbmlabm.dynamics.runge_kutta.structs import Linearisation, Ode, StiffWork
from sbmlabm.expressions.calculus import Derivative
from sbmlabm.expressions.roots import rooted
from sbmlabm.expressions.roughness import Roughness
from sbmlabm.expressions.tree import ONE, ZERO, Expr, sym, walk
from sbmlabm.native.callbacks import once
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import LANES

_UPDATES_PER_OPERATION = 4  # of a factorisation, that take as long as an operation does in all of a step's derivatives
_MOST_COMPILED_STEPS = 1200  # beyond this, compiling takes longer than most runs gain


def guarded_rates(code: TypeCode) -> list[Expr]:
    motion = code.motion
    return list(map(rooted(motion.radicand), (motion.drift[name] for name in motion.solved)))


def _linearise(code: TypeCode, rates: list[Expr], at_trial: Callable[[Expr], Expr]) -> int:
    module, struct, motion = code.module, code.module.struct(Linearisation), code.motion
    slopes: dict[tuple[int, int], Expr] = {}
    for column, name in enumerate(motion.solved):
        slope = Derivative({name: ONE})
        slopes |= {(row, column): slope(rate) for row, rate in enumerate(rates) if name in rate.symbols}
    slopes = {place: value for place, value in slopes.items() if value is not ZERO}
    plan = plan_factorisation(len(rates), slopes)
    in_time = Derivative(motion.velocities | {name: sym(SLOPE + name) for name in motion.signals})
    with module.define(struct, "jacobian") as f:
        for place, value in slopes.items():
            f.write(Pointer("matrix"), plan.entries[place], [at_trial(value)])
        for row, rate in enumerate(rates, len(plan.entries)):
            f.write(Pointer("matrix"), row, [] if in_time(rate) is ZERO else [at_trial(in_time(rate))])
    if len(plan.entries) + len(plan.updates) <= _MOST_COMPILED_STEPS:
        with module.define(struct.lu, "factorise") as f:
            write_factorisation(f, plan)
    if len(plan.entries) <= _MOST_COMPILED_STEPS:
        with module.define(struct.lu, "solve") as f:
            write_solution(f, plan)
    put(struct, cost=max(1, len(plan.updates) / (_UPDATES_PER_OPERATION * sum(1 for _ in walk(*rates)))))
    put(struct.lu, entries=len(plan.entries), lower_count=len(plan.lower), upper_count=len(plan.upper))
    put(struct.lu, **{name: module.array(getattr(plan, name), int) for name in ("pivots", "updates", "lower", "upper")})
    put(struct.lu, diagonal=module.array([plan.entries[i, i] for i in range(len(rates))], int))
    module.compile()
    return ctypes.addressof(struct)


def _set_tolerances(code: TypeCode, struct: Ode) -> None:
    module, motion = code.module, code.motion
    scales = [motion.scales[name] for name in motion.solved]
    places = {name: i for i, name in enumerate(motion.solved)} | {None: NONE}
    put(
        struct, scales=module.array([*map(motion.tolerance_scale, motion.solved), *[1] * (struct.stride - len(scales))])
    )
    put(struct, sizes=module.array([(1 / x.typical, x.least * x.fed, x.least * x.depth, x.most) for x in scales]))
    put(struct, shrinking=not motion.settings.atol_is_stated and any(scale.depth < 1 for scale in scales))
    put(struct, links=module.array([[places[name] for name in link] for link in motion.feeding], int))
    put(struct, link_count=len(motion.feeding))


def _define_roughness(code: TypeCode, struct: Ode) -> None:
    motion = code.motion
    roughness = Roughness(code.reader.over(T, END, code.plan.signs), motion.moving, motion.expected_signs)
    bounds = [roughness(motion.drift[name]) for name in motion.solved]
    if any(bound is not ZERO for bound in bounds):
        with code.module.define(struct, "roughness") as f:
            f.write(Pointer("bounds"), 0, bounds)


def define_ode(code: TypeCode) -> Ode:
    module, struct, solved, rates = code.module, code.module.struct(Ode), code.motion.solved, guarded_rates(code)
    stride = -(-len(solved) // LANES) * LANES
    put(struct, size=len(solved), stride=stride)
    _set_tolerances(code, struct)
    _define_roughness(code, struct)
    put(struct, vectors=module.workspace.floats(VECTORS * stride), stiff_work=module.workspace.struct(StiffWork))
    at_trial = code.reader.at(given={name: Pointer("y")[i] for i, name in enumerate(solved)})
    with module.define(struct, "derivatives") as f:
        f.write(Pointer("slopes"), 0, map(at_trial, rates))
    module.callback(struct, "linearise", once(lambda: _linearise(code, rates, at_trial)))
    return struct
