"""Rates: their values, their bounds over a stretch of a segment, and the checks on them."""

from collections.abc import Callable, Sequence
from itertools import accumulate

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.function import Function, Message
from sbmlabm.codegen.module import put
from sbmlabm.codegen.operators import is_costly
from sbmlabm.codegen.words import END, Pointer, T
from sbmlabm.dynamics.thinning import FEW_CANDIDATES
from sbmlabm.expressions.calculus import Derivative, is_differentiable
from sbmlabm.expressions.factors import lift_gates
from sbmlabm.expressions.hazards import coarsely_bounded, write_out_for_bounds
from sbmlabm.expressions.intervals import Range, Signs, greatest, least
from sbmlabm.expressions.steps import is_smooth
from sbmlabm.expressions.tree import ZERO, Expr, Rewriter, fold, sym, symbols_of, total, truth, walk, where
from sbmlabm.native.agent_types import Intensity

# Gives the size of a rate's part at a site or for a pair, and whether the rate may be invalid, from its stand-ins.
Enclose = Callable[[dict[str, Range]], tuple[Expr, Expr]]


def prepared(rate: Expr, signs: Signs) -> Expr:
    """Hazards are written out, tests that signs decide are dropped, and a closed gate wins over all else."""

    def drop_decided(x: Expr) -> Expr | None:
        if x.op in ("lt", "max") and x.args[1] is ZERO and signs.valid(x.args[0]):
            return ZERO if x.op == "lt" else x.args[0]
        return None

    return lift_gates(Rewriter(drop_decided)(write_out_for_bounds(rate)))


def _rising(code: TypeCode, formulas: Sequence[Expr]) -> dict[str, Range]:
    """The closed forms that never fall, so that each end of their range takes only one value."""
    motion, first, last = code.motion, code.reader.at(T), code.reader.at(END)
    names = [] if motion.leaping else [name for name in symbols_of(formulas) if name in motion.flows]
    return {name: Range(first(sym(name)), last(sym(name))) for name in names if code.plan.signs(motion.drift[name])}


def enclosed(code: TypeCode, formulas: Sequence[Expr]) -> list[Range]:
    """Their ranges from T to END. Where one dips below zero but its slope keeps a sign, its ends decide."""
    motion, signs = code.motion, code.plan.signs
    over, ranges = code.reader.over(T, END, signs, _rising(code, formulas)), []
    slope = Derivative(motion.velocities)
    for x in formulas:
        ranges.append(over(x))
        closed = (x.symbols & motion.moving) <= motion.velocities.keys() and not motion.is_steady([x])
        if closed and not signs(x) and is_smooth(x, motion.moving) and is_differentiable(x):
            rise, lo = over(slope(x)), ranges[-1].lo
            ends = least(code.reader.at(T)(x), code.reader.at(END)(x))
            ranges[-1] = ranges[-1]._replace(lo=where(lo < 0, where((rise.lo > 0) | (rise.hi < 0), ends, lo), lo))
    return ranges


def bad_rate(what: str) -> Message:
    def message(rate: float, detail: float) -> str:
        return f"{what} is {f'negative ({rate:.6g})' if rate < 0 else 'infinite' if rate > 0 else 'not a number'}."

    return message


def require_rate(f: Function, rate: Expr, what: str) -> None:
    f.require(rate >= 0, rate, bad_rate(what))


def define_intensity(code: TypeCode, struct: Intensity, rates: Sequence[tuple[Expr, str]]) -> None:
    """Each rate comes with what to call it in a message."""
    if rates:
        define_rates(code, struct, rates)
        define_bound(code, struct, rates)


def define_rates(code: TypeCode, struct: Intensity, rates: Sequence[tuple[Expr, str]]) -> None:
    with code.module.define(struct, "rates") as f:
        now = code.reader.at()
        values = [now(prepared(rate, code.plan.signs)) for rate, _ in rates]
        f.compute(*values)
        for value, (_, what) in zip(values, rates, strict=True):
            require_rate(f, value, what)
        sums = list(accumulate(values))
        f.write(Pointer("sums"), 0, sums)
        f.finish(sums[-1])


def _has_floors(code: TypeCode, formulas: Sequence[Expr]) -> bool:
    """Whether a candidate below the least rates fires without a look at the rates.

    That pays only if they are costly. It needs bounds that are certain, and rates that are not roadrunner's.
    """
    motion = code.motion
    if motion.on_roadrunner or motion.noise or motion.leaping:
        return False
    return any(map(is_costly, walk(*map(code.reader.at(), formulas))))


def define_bound(code: TypeCode, struct: Intensity, rates: Sequence[tuple[Expr, str]]) -> None:
    module, signs = code.module, code.plan.signs
    formulas = [prepared(rate, signs) for rate, _ in rates]
    steady, floors = code.motion.is_steady(formulas), module.workspace.floats(len(rates))
    put(struct, count=len(rates), steady=steady, work=module.workspace.floats(len(rates) + 2), floors=floors)
    if steady:
        return
    with module.define(struct, "bound") as f:
        ranges = enclosed(code, [coarsely_bounded(x, signs) for x in formulas])
        doubts = [x.doubt | (ZERO if signs(rate) else x.lo < 0) for rate, x in zip(formulas, ranges, strict=True)]
        lowest, most, doubt = total(x.lo for x in ranges), total(x.hi for x in ranges), fold("or", doubts, 0)
        f.compute(most, doubt)
        if _has_floors(code, formulas):
            wanted = (most * (END - T) > FEW_CANDIDATES) & ~truth(doubt)
            sums = [where(wanted, x, 0) for x in accumulate(greatest(x.lo, ZERO) for x in ranges)]
            f.compute(*sums)
            f.write(floors.pointer, floors.offset, sums)
            lowest = sums[-1]
        f.write(Pointer("remarks"), 0, [lowest, doubt])
        f.finish(most)
