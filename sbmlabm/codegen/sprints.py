"""The formulas and tables of a type's sprints, and of the slowing of its fast jumps."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.function import Function
from sbmlabm.codegen.lanes import fits_lanes
from sbmlabm.codegen.module import NativeModule, put
from sbmlabm.codegen.words import Pointer, T, argument
from sbmlabm.dynamics.leaps.covariance import MATRICES
from sbmlabm.dynamics.leaps.fast_jumps import SAMPLES
from sbmlabm.dynamics.leaps.sprinting import GROUP
from sbmlabm.dynamics.leaps.structs import Course, Entry, Leaps, Matrix
from sbmlabm.expressions.intervals import NONNEGATIVE, Range, Signs, greatest, least
from sbmlabm.expressions.tree import INF, NAN, Expr, Rewriter, fold, symbols_of, total, walk, where
from sbmlabm.native.agent_types import Stepper
from sbmlabm.plan.leaps import Flow
from sbmlabm.plan.slowing import directions_of, sensitive, slowable

_Y, _RATES, _WEIGHTS, _STEP = Pointer("y"), Pointer("rates"), Pointer("weights"), argument("step")
_HELD_DRIFT, _THINNED_DRIFT = 0.002, 0.02  # of a rate, and of a continuous variable
_FORCING_CHANGE = 0.05  # of a rate, in a leap
_CHEAPER_JUMP = 6  # how many plain jumps in lanes cost as much as one of a sprint


def put_matrix(module: NativeModule, matrix: Matrix, entries: Sequence[tuple[int, int, float]]) -> None:
    structs = module.structs(Entry, len(entries))
    for struct, (row, column, value) in zip(structs, entries, strict=True):
        put(struct, row=row, column=column, value=value)
    put(matrix, count=len(entries), entries=structs)


def _signs(code: TypeCode) -> Signs:
    """Jumps are thinned or slowed only while no variable of the sprint is negative."""
    names, proved = set(code.motion.leaping), code.plan.signs
    return Signs(lambda x: (x.op == "sym" and x.value in names) or proved.given_range(x) is NONNEGATIVE)


class _Builder:
    def __init__(self, code: TypeCode, leaps: Leaps, flows: Sequence[Flow]) -> None:
        self.code, self.module, self.struct, self.flows = code, code.module, leaps.sprints, flows
        self.places = {name: i for i, name in enumerate(code.motion.leaping)}
        self.given = {name: _Y[i] for name, i in self.places.items()}
        self.jumps, self.is_thinned = len(code.motion.jumps), code.motion.sprints_exactly
        self.counts = {name for flow in flows[: self.jumps] for name in flow.changes}
        self.signs = _signs(code) if self.is_thinned else code.plan.signs
        workspace = self.module.workspace
        self.course = workspace.struct(Course)
        self.lows, self.highs = workspace.floats(leaps.size), workspace.floats(leaps.size)
        self.fixed: dict[Expr, Expr] = {}  # the parts of rates that hold for a whole sprint, and their words

    def put_tables(self) -> None:
        struct, workspace, flows = self.struct, self.module.workspace, len(self.flows)
        put(struct, course=self.course, lows=self.lows, highs=self.highs, order=workspace.floats(self.jumps + GROUP))
        put(struct, drifted=workspace.floats(flows), allowed=workspace.floats(flows), are_thinned=self.is_thinned)
        drift = _HELD_DRIFT
        if self.is_thinned:  # a step of second order is to reach from one candidate to the next
            drift = min(_THINNED_DRIFT, 64 * math.sqrt(self.code.motion.settings.rtol))
        put(struct, drift=drift, of_forcing=drift / _FORCING_CHANGE, most_jumps=256 if self.is_thinned else 512)
        put(struct, only_slowed=self.code.motion.stepper is Stepper.JUMPS)

    def _point_rates(self, flows: Iterable[Flow], t: Expr = T, given: dict[str, Expr] | None = None) -> list[Expr]:
        """Many of them divide by a size or by a number, which need not be done at each jump."""
        size = self.code.motion.drift.keys()

        def by_inverse(x: Expr) -> Expr | None:
            if x.op != "div" or x.args[0].op == "num":
                return None
            divisor = x.args[1]
            return x.args[0] * (1 / divisor) if divisor.op == "num" or divisor.value in size else None

        lower, rewrite = self.code.reader.at(t, given or self.given), Rewriter(by_inverse)
        return [lower(rewrite(flow.rate)) for flow in flows]

    def _with_fixed_parts(self, formulas: Sequence[Expr]) -> list[Expr]:
        varying = symbols_of(self.given[name] for name in self.counts)
        for x in walk(*formulas, leaf=lambda x: x.symbols.isdisjoint(varying)):
            if x.args and x.symbols.isdisjoint(varying) and fits_lanes(x) and self.module.constant(x) is None:
                self.fixed[x] = self.module.workspace.floats(1).word(0)
        return list(map(Rewriter(lambda x: None, self.fixed), formulas))

    def _kept_rates(self) -> list[Expr]:
        """What `rates` holds: for a thinned jump its ceiling, and for a held one its rate times its weight."""
        if not self.is_thinned:
            rates = self._with_fixed_parts(self._point_rates(self.flows))
            return [x * _WEIGHTS[i] if i < self.jumps else x for i, x in enumerate(rates)]
        leap = self.code.view.leap
        ranges = {name: Range(y, y) if name in self.counts else leap.range(name) for name, y in self.given.items()}
        over = self.code.reader.over(*leap.sprint_times(), self.signs, ranges)
        ceilings = self._with_fixed_parts([over(flow.rate).hi for flow in self.flows[: self.jumps]])
        return [*ceilings, *self._point_rates(self.flows[self.jumps :])]

    def _thin(self, f: Function, index: int) -> None:
        (rate,) = self._point_rates([self.flows[index]])
        is_taken = rate > argument("chance") * _RATES[index]
        for _ in f.switch(is_taken, [0]):
            f.finish(where(rate >= 0, 0, NAN))
        f.store({self.course.field("made"): self.course.field("made") + 1})

    def _react(self, f: Function, changes: dict[str, float], rates: Sequence[Expr]) -> None:
        values = {self.places[name]: self.given[name] + step for name, step in changes.items()}
        stores = {_Y[i]: x for i, x in values.items()}
        for name, step in changes.items():
            i, (bounds, extreme) = self.places[name], (self.highs, greatest) if step > 0 else (self.lows, least)
            stores[bounds.word(i)] = extreme(bounds.word(i), values[i])
        f.store(stores)
        fresh = {i: rates[i] for i, x in enumerate(self.flows) if not x.rate.symbols.isdisjoint(changes)}
        jumps, signs = [i for i in fresh if i < self.jumps], self.signs
        valid = [fresh[i] >= 0 for i in jumps if not signs(self.flows[i].rate)]
        valid += [abs(x) < INF for i, x in fresh.items() if i >= self.jumps]
        result = f.remember(where(fold("and", valid, 1), total(fresh[i] - _RATES[i] for i in jumps), NAN))
        f.store({_RATES[i]: x for i, x in fresh.items()})
        f.finish(result)

    def define_jumps(self) -> None:
        rates = self._kept_rates()
        with self.module.define(self.struct, "prepare") as f:
            f.store({word: x for x, word in self.fixed.items()})
            f.write(_RATES, 0, rates)
        with self.module.define(self.struct, "react") as f:
            for index in f.switch(argument("jump"), range(self.jumps)):
                if self.is_thinned:
                    self._thin(f, index)
                self._react(f, self.flows[index].changes, rates)

    def define_glide(self) -> None:
        """By the midpoint rule. Euler's would be off by no more than the tolerance."""
        drifts, rtol = self.flows[self.jumps :], self.code.motion.settings.rtol
        last = {name: _RATES[i] for i, flow in enumerate(drifts, self.jumps) for name in flow.changes}
        middle = self.given | {name: self.given[name] + _STEP / 2 * rate for name, rate in last.items()}
        slopes = dict(zip(last, self._point_rates(drifts, T + _STEP / 2, middle), strict=True))
        good = [abs(slopes[name] - last[name]) * _STEP <= rtol * abs(self.given[name]) for name in last]
        with self.module.define(self.struct, "glide") as f:
            is_good = fold("and", good, 1)
            for case in f.switch(f.remember(is_good), [0, 1]):
                if case:
                    stores = {self.given[name]: self.given[name] + _STEP * slope for name, slope in slopes.items()}
                    f.store(stores | {last[name]: slope for name, slope in slopes.items()})
                f.finish(case)


def _put_slowing(code: TypeCode, leaps: Leaps, flows: Sequence[Flow], may_slow: Collection[bool]) -> None:
    module, struct, jumps = code.module, leaps.slowing, flows[: leaps.jumps]
    places = {name: i for i, name in enumerate(code.motion.leaping)}
    links = [
        (direction, places[name], index)
        for index, (jump, direction) in enumerate(zip(jumps, directions_of(jumps), strict=True))
        for name in jump.changes.keys() | (jump.rate.symbols & places.keys())
    ]
    put_matrix(module, struct.links, [(variable, index, direction) for direction, variable, index in sorted(links)])
    firsts = accumulate((len(jump.changes) for jump in jumps), initial=0)
    put(struct, may_slow=module.array(may_slow), first_changes=module.array(list(firsts), int))
    words = leaps.size + leaps.flows
    put(struct, **{name: module.workspace.floats(words) for name in ("is_fast", "is_moved", "mean", "parents")})
    cheaper = _CHEAPER_JUMP if leaps.sprints.only_slowed else 1
    put(struct, matrices=module.workspace.floats(MATRICES * leaps.size**2))
    put(struct, samples=module.workspace.floats(SAMPLES * leaps.size))
    put(struct, residual_noise=module.workspace.floats(leaps.size**2))
    names = sensitive(jumps, flows[leaps.jumps :], code.motion.watched, _signs(code))
    put(struct, is_sensitive=module.array([name in names for name in places]))
    review = leaps.size**2 * (20 + leaps.size)  # its cost, in jumps
    put(struct, shortest_pilot=512 + review, patience=32 * cheaper, least=2 * cheaper)


def define_sprints(code: TypeCode, leaps: Leaps, flows: Sequence[Flow]) -> None:
    motion = code.motion
    may_slow = slowable(flows[: leaps.jumps], flows[leaps.jumps :], motion.unwatched_counts, _signs(code))
    if motion.stepper is Stepper.JUMPS and not any(may_slow):
        return
    builder = _Builder(code, leaps, flows)
    builder.put_tables()
    builder.define_jumps()
    if motion.sprints_exactly and leaps.flows > leaps.jumps:
        builder.define_glide()
    if any(may_slow):
        _put_slowing(code, leaps, flows, may_slow)
