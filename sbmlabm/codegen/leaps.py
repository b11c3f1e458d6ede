"""The tables and formulas of a type's leaps."""

from collections.abc import Callable, Iterator

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.module import put
from sbmlabm.codegen.sparse import define_lu, plan_factorisation
from sbmlabm.codegen.sprints import define_sprints, put_matrix
from sbmlabm.codegen.words import END, Pointer, T
from sbmlabm.dynamics.leaps.structs import Leaps, Variable, Work
from sbmlabm.expressions.calculus import derivative
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.intervals import Range, greatest, least
from sbmlabm.expressions.steps import steps_on
from sbmlabm.expressions.tree import INF, ZERO, Expr, apply, fold, sym, total, walk, where
from sbmlabm.native.agent_types import Stepper
from sbmlabm.native.memory import NONE
from sbmlabm.plan.leaps import flows_of

_Y = Pointer("y")
_MOST_MOLECULES = 9e15
_NEGLIGIBLE = 1e-10  # of a continuous variable's typical size
_FORCING_CHANGE, _FORCED_FIRINGS, _FORCED_DRIFT = 0.05, 0.02, 1e-4  # of a formula; and what is negligible in a step
_LOOSEST_BOUND, _FEW_CANDIDATES = 30, 4  # on an interaction's rate, over its value; and in a leap
_IN_LANES = 0.6  # of the cost of a plain jump: between one agent's and that of many at once
_STEPS_BEFORE_SPRINT = 16
_STIFF_STEP = 30  # times of fastest relaxation, from which a diffusion leaps


class _Builder:
    def __init__(self, code: TypeCode) -> None:
        self.code, self.module, self.motion, self.struct = code, code.module, code.motion, code.module.struct(Leaps)
        motion = code.motion
        self.places = {name: i for i, name in enumerate(motion.leaping)}
        self.flows = flows_of(
            motion.jumps,
            ((x, motion.drift[x]) for x in self.places if x in motion.drift),
            motion.type,
            motion.sprints_exactly,
        )
        self.noise = [(name, k, size) for k, process in enumerate(motion.noise) for name, size in process.items()]
        self.slopes = [
            (index, name, slope)
            for index, flow in enumerate(self.flows)
            for name in sorted(flow.rate.symbols & self.places.keys())
            if flow.changes and (name in motion.drift or not motion.sprints_exactly)
            if (slope := derivative(flow.rate, name)) is not ZERO
        ]
        self.given = {name: _Y[i] for name, i in self.places.items()}
        self.in_time = motion.moving - self.places.keys()

    def _scale(self, name: str) -> float:
        return self.motion.scales[name].typical if name in self.motion.scales else 0.0

    def put_tables(self) -> None:
        struct, places, flows = self.struct, self.places, self.flows
        variables = self.module.structs(Variable, len(places))
        for variable, name in zip(variables, places, strict=True):
            is_count = name in self.motion.type.discrete
            steps = [0.0, *(flow.changes.get(name, 0.0) for flow in flows[: len(self.motion.jumps)])]
            put(variable, fall=-min(steps), rise=max(steps))
            put(variable, is_count=is_count, floor=1e-6 if is_count else _NEGLIGIBLE * self._scale(name))
        put(struct, size=len(places), jumps=len(self.motion.jumps), flows=len(flows), processes=len(self.motion.noise))
        put(struct, variables=variables, may_leap=self.module.array([bool(flow.changes) for flow in flows]))
        changes = [(places[x], index, n) for index, flow in enumerate(flows) for x, n in flow.changes.items()]
        put_matrix(self.module, struct.changes, changes)
        put_matrix(self.module, struct.noise, [(places[name], process, 0) for name, process, _ in self.noise])
        put_matrix(self.module, struct.slopes, [(index, places[name], 0) for index, name, _ in self.slopes])
        entries = 0 if self.motion.sprints_exactly else self._put_jacobian()
        columns = len(flows) + len(self.motion.noise)
        words = max(len(places) + 3, columns, len(self.slopes), len(self.noise), entries)
        put(struct.work, **{name: self.module.workspace.floats(words) for name in Work.layout})

    def _put_jacobian(self) -> int:
        """Gives the words that its factors need."""
        struct, places, flows = self.struct, self.places, self.flows
        terms = [
            ((places[changed], places[name]), slope, amount)
            for slope, (index, name, _) in enumerate(self.slopes)
            for changed, amount in flows[index].changes.items()
        ]
        plan = plan_factorisation(len(places), (place for place, _, _ in terms))
        define_lu(self.module, struct.lu, plan)
        put_matrix(self.module, struct.terms, [(plan.entries[place], slope, amount) for place, slope, amount in terms])
        put_matrix(self.module, struct.couplings, [(i, j, plan.entries.get((j, i), NONE)) for i, j in plan.entries])
        return plan.words

    def put_costs(self) -> None:
        """From counts of operations, fitted to timings."""
        struct, formulas = self.struct, sum(1 for _ in walk(*(flow.rate for flow in self.flows)))
        columns = len(self.motion.jumps) + len(self.motion.noise)
        stage = 60 + 12 * (struct.flows + struct.processes) + struct.terms.count + 3 * struct.lu.entries + formulas
        leap = 200 + 4 * stage + columns * (struct.lu.entries + 2 * struct.size) / 2
        own = (7 + min(formulas, 400) / 8) * (_IN_LANES if self.motion.stepper is Stepper.JUMPS else 8)
        put(struct, cost=leap / own, stage_cost=stage / own, patience=int(leap / own) + 1)
        if self.motion.stepper is Stepper.DIFFUSION:
            put(struct, relaxation_cost=(leap + 4 * stage) / own / _STIFF_STEP, patience=256)
        if self.motion.sprints_exactly:
            put(struct, patience=_STEPS_BEFORE_SPRINT)

    def define_formulas(self) -> None:
        code, struct, define = self.code, self.struct, self.module.define
        at_y, view = code.reader.at(given=self.given), code.between_leaps.view
        with define(struct, "load") as f:
            f.write(_Y, 0, map(code.between_leaps.reader.at(), map(sym, self.places)))
        with define(struct, "save") as f:
            most = greatest(ZERO, *(y for name, y in self.given.items() if name in self.motion.type.discrete))
            what = f"A count of {code.name} has passed {_MOST_MOLECULES:g}, beyond which floats skip whole numbers."
            f.require(most <= _MOST_MOLECULES, most, lambda *_: f"{what} Does it grow without end?")
            f.store(view.holding(T, self.given))
        with define(struct, "rates") as f:
            f.write(Pointer("rates"), 0, (at_y(flow.rate) for flow in self.flows))
        with define(struct, "linearise") as f:
            f.write(Pointer("rates"), 0, (at_y(flow.rate) for flow in self.flows))
            f.write(Pointer("slopes"), 0, (at_y(slope) for _, _, slope in self.slopes))
        if self.noise:
            with define(struct, "noise_sizes") as f:
                f.write(Pointer("sizes"), 0, (at_y(size) for _, _, size in self.noise))

    def _forced(self) -> Iterator[tuple[Expr, Expr]]:
        """The formulas that a leap takes at one time, each with a change that would not matter."""
        for index, flow in enumerate(self.flows):
            if flow.changes and index < len(self.motion.jumps):
                yield flow.rate, _FORCED_FIRINGS / (END - T)
            elif flow.changes:
                (name,) = flow.changes
                yield flow.rate, (_FORCED_DRIFT * abs(self.given[name]) + _NEGLIGIBLE * self._scale(name)) / (END - T)
        yield from ((size, ZERO) for _, _, size in self.noise)

    def _over_time_alone(self) -> Callable[[Expr], Range]:
        return self.code.reader.over(T, END, None, {name: Range(y, y) for name, y in self.given.items()})

    def define_forcing(self) -> None:
        over = self._over_time_alone()
        factors = []
        for formula, negligible in self._forced():
            if not formula.symbols.isdisjoint(self.in_time):
                x = over(formula)
                factors.append(where(x.hi <= x.lo, INF, (_FORCING_CHANGE * x.magnitude + negligible) / (x.hi - x.lo)))
        if factors:
            put(self.struct, is_forced=True)
            with self.module.define(self.struct, "forcing") as f:
                f.finish(where(total(factors) >= 0, least(*factors), 0))

    def _steps(self) -> list[Expr]:
        formulas = [*(flow.rate for flow in self.flows if flow.changes), *(size for _, _, size in self.noise)]
        walls = [wall.room(sym(wall.name)) > 0 for wall in self.motion.walls]
        return steps_on(map(write_out, [*formulas, *self.motion.conditions, *walls]), self.places)

    def _loose_bounds(self, over: Callable[[Expr], Range]) -> Iterator[Expr]:
        still = self._over_time_alone()
        for rate, is_whole in self.motion.steep_rates.items():
            most, usual = over(rate).hi, still(rate).hi
            matters = most * (END - T) > _FEW_CANDIDATES if is_whole else usual > 0
            yield matters & (most > _LOOSEST_BOUND * usual)

    def define_enclosure(self) -> None:
        code = self.code
        over = code.reader.over(T, END, code.plan.signs, {x: code.view.leap.range(x) for x in self.places})
        if not self.motion.sprints_exactly:
            with self.module.define(self.struct, "enclose") as f:
                f.write(
                    Pointer("ceilings"), 0, (greatest(over(x.rate).hi, ZERO) for x in self.flows[: self.struct.jumps])
                )
                f.finish(fold("or", list(self._loose_bounds(over)), 0))
        with self.module.define(self.struct, "is_decided") as f:
            f.finish(fold("and", [apply("eq", x.lo, x.hi) for x in map(over, self._steps())], 1))


def define_leaps(code: TypeCode) -> None:
    if not code.motion.leaping:
        return
    builder = _Builder(code)
    builder.put_tables()
    builder.put_costs()
    builder.define_formulas()
    builder.define_forcing()
    builder.define_enclosure()
    if code.motion.sprints:
        define_sprints(code, builder.struct, builder.flows)
    put(code.struct, leaps=builder.struct)
