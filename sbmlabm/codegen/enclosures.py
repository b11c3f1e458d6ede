"""The formulas of a type in continuous space: where an agent is, where it may be, and what it adds to aggregates."""

import math
from collections.abc import Sequence

from sbmlabm.codegen.conditions import define_changes
from sbmlabm.codegen.context import ModelCode
from sbmlabm.codegen.features import without_nan
from sbmlabm.codegen.module import put
from sbmlabm.codegen.rates import prepared
from sbmlabm.codegen.views import View
from sbmlabm.codegen.words import END, Place, Pointer, T
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.intervals import Range, greatest, least
from sbmlabm.expressions.tree import INF, TIME, ZERO, Expr, apply, fold, substitute, sym, symbols_of, total
from sbmlabm.native.continuum import PACE, POWERS, Crossing, Gathering, Grid, Placed
from sbmlabm.native.memory import NONE
from sbmlabm.plan.contacts import Contacts
from sbmlabm.plan.continuum import FURTHEST, NearTotal, Use
from sbmlabm.plan.courses import SINCE
from sbmlabm.plan.symbols import NOW, as_member, is_parameter

_MOST_SEGMENTS = 64
_NOISE = 1e-10  # of a solved variable's typical size, below which no course follows it
_ROUNDING = 1e-11
_RANGES = Pointer("ranges")


class EnclosureWriter:
    """`bridges` is where the scheduler leaves the ranges of those that move an agent."""

    def __init__(self, model: ModelCode, contacts: Contacts, name: str, bridges: Place) -> None:
        self._model, self._module, self._contacts, self._bridges = model, model.module, contacts, bridges
        self._code, self._own = model.types[name], contacts.inhabitants[name]
        self._axes = [self._in_rows(x) for x in self._code.motion.type.unfolded]
        self._ranged, self._held = ([x for x in self._own.terms if x.use is use] for use in (Use.RATE, Use.STORED))

    def _in_rows(self, x: Expr) -> Expr:
        return write_out(self._model.plan.share(self._code.name, x))

    def _terms(self, totals: Sequence[NearTotal]) -> list[Expr]:
        return [self._code.motion.snapped(self._in_rows(self._contacts.term_of(x))) for x in totals]

    def place_of(self, total: NearTotal) -> int:
        """Of its term in an enclosure."""
        terms = [*self._ranged, *self._held]
        return 2 * (len(self._axes) + terms.index(total)) if total in terms else NONE

    def _diffusions(self, processes: Sequence[int], names: Sequence[str]) -> dict[str, Range]:
        """Their ranges, from what the scheduler has found of the bridges. That is far closer than their law tells."""
        view = self._code.view
        bridges, scale = view.bridges.over(T, END), apply("sqrt", view.field("step_end") - view.field("step_start"))
        for place, process in enumerate(processes):
            ends = (scale * self._bridges.word(2 * place + end) for end in (0, 1))
            bridges[list(bridges)[process]] = Range(*ends)
        smooth = self._code.reader.without_bridges.over(T, END, None, bridges)
        ranges = {name: smooth(view.bridges.paths[name])._replace(doubt=ZERO) for name in names}
        return {
            x: view.leap.choose_range(x, view.leap.range(x), y) if x in view.leaping else y for x, y in ranges.items()
        }

    def _define_enclosing(self, grid: Grid, formulas: Sequence[Expr]) -> None:
        code, rough = self._code, sorted(symbols_of(self._axes) & self._code.motion.diffusing)
        processes = [index for index, process in enumerate(code.motion.noise) if not process.keys().isdisjoint(rough)]
        put(grid, processes=self._module.array(processes, int), process_count=len(processes))
        over = code.reader.over(T, END, code.plan.signs, self._diffusions(processes, rough) if rough else None)
        with self._module.define(grid, "enclose") as f:
            stores: dict[Expr, Expr] = {}
            for index, formula in enumerate(formulas):
                low, high = _RANGES[2 * index], _RANGES[2 * index + 1]
                ends = without_nan(over(prepared(formula, code.plan.signs)))
                stores |= {low: least(low, ends.lo), high: greatest(high, ends.hi)}
            f.store(stores)

    def define(self, grid: Grid, is_live: bool) -> None:
        motion, name = self._code.motion, self._code.name
        formulas, held = [*self._axes, *self._terms(self._ranged * is_live)], self._terms(self._held * is_live)
        read = {x for x in symbols_of(formulas) if x != NOW and not is_parameter(x)}
        moved = {x for event in motion.events.values() for x in event.updates} & symbols_of(self._axes)
        put(grid, moves=self._contacts.moves(name), expires=self._contacts.changes(name, formulas))
        put(grid, follows=motion.follows_path(read), teleports=bool(moved), most_segments=_MOST_SEGMENTS)
        put(grid, is_in_path=bool(grid.follows) and not held and read <= motion.involved)
        put(grid, range_count=len(formulas), width=2 * (len(formulas) + len(held)))
        grid.expires |= grid.moves
        self._define_enclosing(grid, formulas)
        if held:
            with self._module.define(grid, "hold") as f:
                f.write(_RANGES, 0, [x for x in map(self._code.reader.without_bridges.at(), held) for _ in range(2)])
        if is_live and self._own.stored:
            self._define_stored(grid)

    def define_pin(self, grid: Grid) -> None:
        now, formulas = self._code.as_stored(), [*self._axes, *self._terms([*self._ranged, *self._held])]
        with self._module.define(grid, "pin") as f:
            f.write(_RANGES, 0, [x for x in map(now, formulas) for _ in range(2)])
            f.store({self._code.view.stored(name): now(self._in_rows(x)) for name, x in self._own.memories.items()})

    def define_courses(self, grid: Grid) -> None:
        code, values = self._code, list[Expr]()
        for term in self._terms(self._own.courses):
            noise = {
                x: _NOISE * code.motion.scales[x].typical for x in sorted(term.symbols & code.motion.scales.keys())
            }
            values += [term, total(abs(substitute(term, {x: sym(x) + error}) - term) for x, error in noise.items())]
        for field, now in (("sample", code.reader.at()), ("first_sample", code.as_stored())):
            with self._module.define(grid, field) as f:
                f.write(Pointer("values"), 0, list(map(now, values)))

    def _is_outdated(self, name: str, truth: Expr) -> Expr:
        wanted = self._own.stored[name]
        if wanted.use is not Use.COURSE:
            return apply("ne", sym(name), truth)
        gone, names = TIME - sym(SINCE), {x: name for name, x in self._own.stored.items()}
        if wanted.power == PACE:  # it is asked again when the shortest course ends, at the latest
            return (sym(name) > 0) & (sym(name) * (gone + 1 / truth) > FURTHEST / 2)
        shown = size = ZERO  # its coefficient about the present
        for power in reversed(range(wanted.power, POWERS)):
            coefficient = math.comb(power, wanted.power) * sym(names[wanted._replace(power=power)])
            shown, size = coefficient + gone * shown, abs(coefficient) + gone * size
        return abs(shown - truth) > _ROUNDING * size

    def _define_stored(self, grid: Grid) -> None:
        code, now = self._code, self._code.as_stored()
        values = {name: self._in_rows(x) for name, x in self._contacts.stored_values(code.name).items()}
        with self._module.define(grid, "look_around") as f:
            f.store({code.view.stored(name): now(x) for name, x in values.items()})
        with self._module.define(grid, "is_outdated") as f:
            f.finish(code.reader.at()(fold("or", [self._is_outdated(x, values[x]) for x in self._own.stored], 0)))

    def define_term(self, struct: Gathering, total: NearTotal) -> None:
        with self._module.define(struct, "term") as f:
            f.finish(self._code.reader.at()(self._terms([total])[0]))

    def define_locating(self, struct: Placed) -> None:
        code = self._code
        position = [self._in_rows(x) for x in code.motion.type.coordinates]
        put(struct, follows=code.motion.follows_path(symbols_of(position)))
        with self._module.define(struct, "locate") as f:
            values = list(map(code.reader.at(), position))
            size = total(map(abs, values))
            f.require(size < INF, size, lambda x, _: f"A coordinate of {code.name} is {x:g}.")
            f.write(Pointer("point"), 0, [word for x in values for word in (x, ZERO)])


def define_crossing(model: ModelCode, struct: Crossing, types: Sequence[str], threshold: Place) -> None:
    continuum, positions = model.plan.scope.continuum, []
    assert continuum
    for index, name in enumerate(types):
        positions.append([as_member(index, model.plan.share(name, x)) for x in model.plan.types[name].coordinates])
    gap = write_out(continuum.squared_distance(*positions)) - threshold.word(0)
    views: dict[int | None, View] = {
        index: View(model.types[name].layout, Pointer("cursor", index)) for index, name in enumerate(types)
    }
    changed = threshold.word(1) * gap > 0
    define_changes(model.module, struct, model.reader_for(views), None, changed, [abs(gap)], True)
