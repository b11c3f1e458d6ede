"""Fills in a tissue's structs. Each type's equations are written in lanes, and linearised only once they are stiff."""

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

from sbmlabm.codegen.context import ModelCode, TypeCode
from sbmlabm.codegen.diffusions.equations import Equations
from sbmlabm.codegen.diffusions.step_sizes import StepSizes
from sbmlabm.codegen.lanes import LanesFunction
from sbmlabm.codegen.module import put
from sbmlabm.codegen.ode_formulas import with_own_functions
from sbmlabm.codegen.sparse import define_lu, plan_factorisation
from sbmlabm.codegen.words import Place, Pointer, argument
from sbmlabm.dynamics.runge_kutta.structs import SparseLU
from sbmlabm.expressions.calculus import gradients
from sbmlabm.expressions.intervals import Range, Signs, least
from sbmlabm.expressions.roughness import Roughness
from sbmlabm.expressions.tree import (
    INF,
    ONE,
    TIME,
    ZERO,
    Expr,
    Rewriter,
    apply,
    rebuild,
    substitute,
    sym,
    symbols_of,
    walk,
    where,
)
from sbmlabm.native import tissue as structs
from sbmlabm.native.callbacks import once
from sbmlabm.native.memory import LANES, NONE
from sbmlabm.native.tissue import BAND, ERROR_BINS, LIVE, OWED, POWERS, SUMS
from sbmlabm.plan.courses import SINCE, Store
from sbmlabm.plan.surroundings import Surroundings
from sbmlabm.plan.symbols import is_local_count
from sbmlabm.plan.tissue import Layer, Tissue, seen
from sbmlabm.scheduler.tissue import stencil

_CONSTANTS, _TIMES, _Y, _AROUND, _RANGES, _OUT = map(Pointer, ("constants", "times", "y", "around", "ranges", "out"))
_PART = Pointer("parts")
_IS_LIVE = _AROUND[LIVE] > 0
_DEPTH_OF_A_DROPLET = 1e-9
_VARIABLES_IN_A_BAND, _SHORTEST_BAND = 64, 8
# Nanoseconds that it takes to hand a step to an agent that is watched, on its own, or on roadrunner.
_WATCHED, _OWN, _ON_ROADRUNNER = 120, 1000, 200_000


class _Equations:
    """A layer's formulas, in which all that lanes cannot work out is among the constants."""

    def __init__(self, code: TypeCode, layer: Layer, tissue: Tissue, window: Expr) -> None:
        self._code, self._layer, self._window = code, layer, window
        self.lanes = {course: SUMS + place for place, course in enumerate([*tissue.sums, *tissue.stores])}
        self._sums, self._first_term = list(tissue.sums), SUMS + len(self.lanes)
        self._inflows = {store: self.lanes[course] for course, store in tissue.stores.items()}
        self.constants: list[Expr] = []  # in the bare variables of the type
        parts = walk(*layer.rates.values(), *layer.terms.values(), leaf=self._is_held)
        self._held = {x: self._hold(x) for x in parts if self._is_held(x)}
        put_in = Rewriter(lambda _: None, self._held)
        self.rates = {name: put_in(rate) for name, rate in layer.rates.items()}
        self.terms = {self._first_term + place: put_in(term) for place, term in layer.terms.items()}
        self.given = {name: _Y[i] for i, name in enumerate(self.rates)}
        self.given |= {seen(course).value: _AROUND[lane] for course, lane in self.lanes.items()}
        self._words = {f"@held:{i}": _CONSTANTS[i] for i in range(len(self.constants))}

    def _is_held(self, x: Expr) -> bool:
        is_variable = x.op == "sym" and x.value in self._code.layout.offsets
        return x.op in ("past", "site") or (is_variable and x.value not in self._layer.rates)

    def _constant(self, value: Expr) -> Expr:
        self.constants.append(value)
        return sym(f"@held:{len(self.constants) - 1}")

    def _hold(self, x: Expr) -> Expr:
        """The past is known for as long as its lag, and is foreseen as a cubic."""
        if x.op != "past":
            return self._constant(x)
        value, history, time, lag = x.args
        third = least(self._window, lag) / 3
        v0, v1, v2, v3 = (rebuild(x, (value, history, time + k * third, lag)) for k in range(4))
        u = (TIME - self._constant(TIME)) * self._constant(where(third > 0, 1 / third, 0))
        c0, c1, c2, c3 = map(self._constant, (v0, v1 - v0, (v2 - 2 * v1 + v0) / 2, (v3 - 3 * (v2 - v1) - v0) / 6))
        return c0 + u * (c1 + (u - 1) * (c2 + (u - 2) * c3))

    def lowered(self, formulas: Sequence[Expr]) -> list[Expr]:
        now = self._code.reader.at(_TIMES[0], self.given | self._words)
        return with_own_functions(list(map(now, formulas)), False)

    @cached_property
    def sent(self) -> dict[int, Expr]:
        """By lane of `around`."""
        flows: dict[int, Expr] = {}
        for name, store in self._layer.tallies.items():
            if store.medium != self._code.name:
                flows[self._inflows[store]] = flows.get(self._inflows[store], ZERO) + self.rates[name]
        return flows

    @cached_property
    def _without_kinks(self) -> Rewriter:
        """A cell sees a level below zero as zero, which hides nothing and is no reason to take it for still."""
        levels = {apply("max", seen(course), 0): seen(course) for course in self._sums}
        return Rewriter(lambda _: None, levels)

    def roughness(self, nonnegative: set[Expr]) -> list[Expr]:
        """`nonnegative` are the sums that are expected never to be below zero."""
        motion, names = self._code.motion, [*self.rates, *(seen(course).value for course in self._sums)]
        ranges = {name: Range(_RANGES[2 * i], _RANGES[2 * i + 1]) for i, name in enumerate(names)}
        ranges |= {name: Range(word, word) for name, word in self._words.items()}
        ranges |= {seen(course).value: Range(ZERO, ZERO) for course in self.lanes.keys() - self._sums}
        written = {held: x for x, held in self._held.items()}

        def is_expected(x: Expr) -> bool:
            if x.op == "div" and x.args[0] in nonnegative and x.args[1] in written:  # a mean
                return is_local_count(str(written[x.args[1]].value))
            return x in nonnegative or (x.op == "sym" and motion.expected_signs(written.get(x, x)))

        over = self._code.reader.over(_TIMES[0], _TIMES[1], None, ranges)
        roughness = Roughness(over, {*motion.moving, *names}, Signs(is_expected))
        bounds = [roughness(self._without_kinks(rate)) for rate in self.rates.values()]
        return with_own_functions(bounds, True) if any(x is not ZERO for x in bounds) else []

    def linearise(self, is_medium: bool) -> int:
        module, adds = self._code.module, self.terms if is_medium else self.sent
        formulas, size = list(map(self._without_kinks, [*self.rates.values(), *adds.values()])), len(self.rates)
        reads = {seen(x).value: lane for x, lane in self.lanes.items() if seen(x).value in symbols_of(formulas)}
        columns = {name: column for column, name in enumerate([*self.rates, *reads])}
        rows, count = [*range(size), *range(len(columns), len(columns) + len(adds))], len(columns) + len(adds)
        slopes = {
            (row, columns[name]): slope
            for row, gradient in zip(rows, gradients(formulas, columns), strict=True)
            for name, slope in gradient.items()
            if slope is not ZERO
        }
        plan, struct, lu = plan_factorisation(count, slopes), module.struct(structs.Linear), module.struct(SparseLU)
        entries = {place: ONE if place[0] == place[1] else ZERO for place in plan.entries}
        for (row, column), slope in zip(slopes, self.lowered(list(slopes.values())), strict=True):
            finite = where(_IS_LIVE & (abs(slope) < INF), slope, 0)  # as it is not for sqrt(x) at 0
            entries[row, column] -= finite * (_TIMES[1] if row < size else ONE)
        with module.define(struct, "matrix", writer=LanesFunction) as f:
            f.write(_OUT, 0, entries.values())
        define_lu(module, lu, plan, LanesFunction)
        put(struct, lu=lu, size=count, reads=module.array(list(reads.values()), int), read_count=len(reads))
        put(struct, adds=module.array(list(adds), int), add_count=len(adds))
        module.compile()
        return ctypes.addressof(struct)


def _adding(places: Sequence[Expr], values: Sequence[Expr]) -> dict[Expr, Expr]:
    return {place: where(_IS_LIVE, place + x, place) for place, x in zip(places, values, strict=True)}


def _of_part(f: LanesFunction, name: str) -> Expr:
    return f.index_at(_PART, structs.Part.word(name))


@contextmanager
def _for_parts(code: TypeCode, struct: structs.Layer, field: str) -> Iterator[LanesFunction]:
    """What is written inside runs for each of the type's parts, with its constants, its values and its mask."""
    with code.module.define(struct, field, writer=LanesFunction) as f, f.loop(0, argument("count")) as turn:
        assert isinstance(f, LanesFunction)
        f.point(_PART, _PART, turn, structs.Part.words())
        for _ in f.switch(_of_part(f, "type"), [code.plan.index]):
            f.point(_CONSTANTS, _CONSTANTS, _of_part(f, "block"))
            f.point(_Y, _Y, _of_part(f, "at"))
            f.decide(_IS_LIVE, _of_part(f, "mask"))
            yield f


def _define_equations(code: TypeCode, layer: Layer, equations: _Equations, struct: structs.Layer) -> None:
    module, reader = code.module, code.reader
    values = [*(ZERO if x in layer.gauges else sym(x) for x in layer.rates), *equations.constants]
    for field, now in (("first_values", code.as_stored()), ("values", reader.at())):
        with module.define(struct, field) as f:
            f.write(Pointer("values"), 0, map(now, [*values, *layer.terms.values()]))
    tissue, terms = module.program.tissue, equations.lowered(list(equations.terms.values()))
    with module.define(struct, "add_terms", writer=LanesFunction) as f:
        f.store(_adding([_AROUND[lane] for lane in equations.terms], terms))
    with _for_parts(code, struct, "add_band_terms") as f:
        f.point(_OUT, _OUT, _of_part(f, "tile"), LANES)
        f.store(_adding([_OUT[place * tissue.site_words // LANES] for place in layer.terms], terms))
    with _for_parts(code, struct, "derivatives") as f:
        f.point(_OUT, _OUT, _of_part(f, "at"))
        f.point(_AROUND, _AROUND, argument("first"), -tissue.around_words)
        f.point(_AROUND, _AROUND, _of_part(f, "entry"), tissue.around_words)
        f.write(_OUT, 0, [where(_IS_LIVE, x, 0) for x in equations.lowered(list(equations.rates.values()))])
        f.store(_adding([_AROUND[lane] for lane in equations.sent], equations.lowered(list(equations.sent.values()))))
    if layer.sampled:
        with module.define(struct, "relaxation_time") as f:
            f.finish(StepSizes(Equations(code)).relaxation_time())
    module.callback(struct, "linearise", once(lambda: equations.linearise(bool(struct.is_medium))))


def _define_variables(code: TypeCode, layer: Layer, fields: Mapping[Store, Expr], struct: structs.Layer) -> None:
    motion, variables = code.motion, code.module.structs(structs.LayerVariable, len(layer.rates))
    for name, variable in zip(layer.rates, variables, strict=True):
        store, scale, is_count = Store(code.name, name), motion.scales.get(name), name in motion.tallies
        put(variable, weight=not is_count, kept=not is_count and name not in layer.gauges, depth=1, scale=INF.value)
        put(variable, gauges=layer.gauges.get(name, NONE), is_field=store in fields)
        put(variable, has_floor=substitute(layer.rates[name], {name: ZERO}) is not ZERO)
        if store in layer.tallies.values():
            put(variable, depth=1 if store in fields else _DEPTH_OF_A_DROPLET, stays_positive=True)
        elif scale and variable.kept:
            put(variable, depth=scale.depth, stays_positive=motion.expected_signs(sym(name)), scale=scale.least)
            put(variable, noise=motion.settings.atol * scale.least * scale.is_noisy)

    def message(value: float, index: float) -> str:
        name = list(layer.rates)[int(index)]
        what = f"{name!r} is {value:.6g}, and" if name[0] != "@" else "what it passes to others"
        return f"The solver cannot go on with {code.name}: {what} blows up or has a derivative that is not a number."

    put(struct, size=len(variables), variables=variables, fault=code.module.fault_code(message))


def _define_layer(model: ModelCode, surroundings: Surroundings, name: str, window: Expr, struct: structs.Layer) -> None:
    tissue, module, code = surroundings.tissue, model.module, model.types[name]
    layer, motion, rule = tissue.layers[name], code.motion, surroundings.residents[name].following
    equations, state = _Equations(code, layer, tissue, window), module.state.struct(structs.LayerState)
    module.state.set_width(state.part("places"), 1)
    module.state.set_width(state.part("queue").part("nodes"), 2)
    _define_variables(code, layer, surroundings.media.fields, struct)
    _define_equations(code, layer, equations, struct)
    signs = [model.types[owner].motion.expected_signs(term) for owner, term in tissue.terms]
    bounds = equations.roughness({seen(course) for course, (term, _) in tissue.sums.items() if signs[term]})
    if layer.adopts and bounds:
        with module.define(struct, "roughness", writer=LanesFunction) as f:
            f.write(_OUT, 0, bounds)
        put(module.program.tissue, has_roughness=True)
    tallies, stores = module.structs(structs.Tally, len(layer.tallies)), list(tissue.stores.values())
    for tally, (variable, store) in zip(tallies, layer.tallies.items(), strict=True):
        put(tally, variable=list(layer.rates).index(variable), store=stores.index(store))
        put(tally, sign=1 if store.medium == name else -1)
    put(struct, is_used=True, state=state, tallies=tallies, tally_count=len(tallies))
    put(struct, terms=module.array(list(layer.terms), int), term_count=len(layer.terms))
    put(struct, courses=module.array([equations.lanes[course] for course in layer.courses], int))
    put(struct, course_count=len(layer.courses), courses_at=code.layout.offsets.get(SINCE, NONE))
    put(struct, adopts=layer.adopts, is_plain=layer.is_plain, rule=NONE if rule is None else rule.index)
    put(struct, is_watched=bool(code.plan.thinned or code.plan.watches or not layer.is_plain))
    put(struct, is_rough=bool(motion.noise or motion.leaping), constant_count=len(equations.constants))
    handing = _WATCHED * struct.is_watched if layer.is_plain else _ON_ROADRUNNER if motion.on_roadrunner else _OWN
    put(struct, handing=handing, cost=6 + 3 * struct.size + sum(1 for _ in walk(*equations.rates.values())) / 3)
    words = (3 * struct.size + 2 * len(equations.lanes) + len(tissue.terms) + 1) * LANES + struct.constant_count
    put(struct, sizes=module.state.floats(struct.size), greatest=module.state.floats(struct.size))
    put(struct, floors=module.workspace.floats(3 * struct.size), work=module.workspace.floats(words))
    put(struct, next_sizes=module.state.floats(struct.size), peaks=module.workspace.floats((struct.size + 1) * LANES))
    put(struct, linearised=module.workspace.struct(structs.LayerWork))


def _define_stores(model: ModelCode, surroundings: Surroundings, struct: structs.Tissue) -> None:
    module, tissue, fields = model.module, surroundings.tissue, surroundings.media.fields
    stores = module.structs(structs.SiteStore, len(tissue.stores))
    for store, own in zip(tissue.stores.values(), stores, strict=True):
        code, layer = model.types[store.medium], tissue.layers[store.medium]
        received = next(name for name, other in layer.tallies.items() if other == store)
        put(own, medium=code.plan.index, term=tissue.amounts[store])
        put(own, amount=list(layer.rates).index(store.species), received=list(layer.rates).index(received))
        if store in fields:
            rate, what = code.reader.at()(fields[store]), model.plan.spec.where("agents", code.name, "diffusion")
            with module.define(own, "hop_rate") as f:
                f.require((rate >= 0) & (rate < INF), rate, lambda *_, x=what: f"{x}: it is negative or not finite.")
                f.finish(rate)
    terms, sums = module.structs(structs.Term, len(tissue.terms)), module.structs(structs.Sum, len(tissue.sums))
    for place, term in enumerate(terms):
        field = [i for i, store in enumerate(tissue.amounts) if store in fields and tissue.amounts[store] == place]
        is_droplet = place in tissue.amounts.values() and not field
        put(term, is_read_near=(place, True) in tissue.sums.values(), field=field[0] if field else NONE)
        put(term, is_sampled=place in tissue.sampled, depth=_DEPTH_OF_A_DROPLET if is_droplet else 1)
    for (place, is_near), total in zip(tissue.sums.values(), sums, strict=True):
        put(total, term=place, is_near=is_near)
    put(struct, stores=stores, store_count=len(stores), terms=terms, term_count=len(terms), has_fields=bool(fields))
    put(struct, sums=sums, sum_count=len(sums), reads_neighbours=any(x.is_near for x in sums))
    put(struct, has_edges=struct.has_fields or struct.reads_neighbours)


def _lay_out(model: ModelCode, struct: structs.Tissue, state: Place) -> None:
    module, group = model.module, model.module.workspace.struct(structs.Group)
    put(struct, balances_at=OWED + struct.store_count * LANES)
    put(struct, shown_at=struct.balances_at + struct.store_count * (POWERS - 1) * LANES)
    put(struct, fresh_at=struct.shown_at + struct.term_count * POWERS * LANES)
    tile = struct.fresh_at + struct.term_count * POWERS * LANES
    for name, width in {"tiles": tile, "blocks": 1, "patches": structs.Patch.words()}.items():
        module.state.set_width(state.part(name), width)
    module.state.set_width(state.part("queue").part("nodes"), 2)
    widths = dict.fromkeys(("vectors", "matrices", "by_site", "stencil_ends"), 1) | {"stencil": stencil.WIDTH}
    for name, width in (widths | {"entries": structs.TileEntry.words(), "parts": structs.Part.words()}).items():
        module.workspace.set_width(group.part(name), width)
    floats, courses = module.workspace.floats, struct.sum_count + struct.store_count
    put(struct, state=state, group=group, scales=module.state.floats(struct.term_count), bins=floats(ERROR_BINS))
    put(struct, around=floats(struct.band * struct.around_words + LANES), times=floats(2 * LANES))
    put(struct, hop_rates=floats(struct.store_count), handed=floats(1 + POWERS * courses + struct.store_count))


def _size_bands(model: ModelCode, tissue: Tissue, struct: structs.Tissue) -> None:
    tiles = -(-model.module.program.space.graph.count // LANES)
    variables = sum(len(layer.rates) for layer in tissue.layers.values())
    put(struct, tile_count=tiles, site_words=(tiles + 1) * LANES)
    put(struct, band=max(min(_VARIABLES_IN_A_BAND // max(variables, 1), BAND), _SHORTEST_BAND))
    put(struct, around_words=(SUMS + len(tissue.sums) + len(tissue.stores) + len(tissue.terms)) * LANES)


def define_tissue(model: ModelCode, surroundings: Surroundings) -> None:
    module, struct = model.module, model.module.program.tissue
    layers = module.structs(structs.Layer, len(model.types))
    for name, layer in zip(model.types, layers, strict=True):
        put(layer, is_medium=name in model.plan.pools.at_sites)
    put(struct, layers=layers, is_used=bool(surroundings.tissue.layers))
    if not struct.is_used:
        return
    state = module.state.struct(structs.TissueState)
    _size_bands(model, surroundings.tissue, struct)
    for name in surroundings.tissue.layers:
        _define_layer(model, surroundings, name, state.field("window"), layers[model.types[name].plan.index])
    _define_stores(model, surroundings, struct)
    _lay_out(model, struct, state)
    solved = sorted((i for i, layer in enumerate(layers) if layer.size), key=lambda i: layers[i].is_medium)
    put(struct, solved=module.array(solved, int), solved_count=len(solved))
