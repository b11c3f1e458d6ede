"""What the writers of a model's functions share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from sbmlabm.codegen.layout import Layout
from sbmlabm.codegen.module import NativeModule
from sbmlabm.codegen.polynomials import Polynomial
from sbmlabm.codegen.totals import NodeLayout, RootReader
from sbmlabm.codegen.views import Reader, Signal, View
from sbmlabm.codegen.words import Place, Pointer
from sbmlabm.expressions.intervals import Range
from sbmlabm.expressions.tree import Expr, Rewriter
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.aggregates import FeedbackState
from sbmlabm.native.coupling import PoolState, SignalState
from sbmlabm.native.program import Rule, Timetable
from sbmlabm.native.state import Population, RuleState
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.model import Plan
from sbmlabm.plan.signals import SLOPE
from sbmlabm.plan.symbols import COLUMN, COUNT, FIRINGS, FOCUS, NEXT_ID, NOTE, WEIGHT, parameter

COLUMNS, VALUES = Pointer("columns"), Pointer("values")


@dataclass
class TypeCode:
    """One agent type, for the functions that take one agent's cursor."""

    module: NativeModule
    struct: AgentType
    population: Place
    view: View
    reader: Reader

    def __post_init__(self) -> None:
        self.layout, self.motion = self.view.layout, self.view.motion
        self.plan, self.name = self.layout.type_plan, self.motion.type.name
        self.survivors = self.module.workspace.buffer(self.layout.width)

    def as_stored(self) -> Rewriter:
        """Reads a newborn whose path has not started."""
        return self.reader.at(given={name: self.view.stored(name) for name in self.layout.offsets})

    @cached_property
    def between_leaps(self) -> "TypeCode":
        """For the type's own stepper and for conditions, to which counts hold still."""
        if not self.view.leaping:
            return self
        view = View(self.layout, between_leaps=True)
        return replace(self, view=view, reader=self.reader.with_view(view))


class _Range(NamedTuple):
    """A value of which only the two ends in this place are known."""

    place: Place

    def at(self, t: Expr) -> Expr:
        return self.place.word(0)

    def over(self, a: Expr, b: Expr) -> Range:
        return Range(self.place.word(0), self.place.word(1))


class ModelCode:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.module = module = NativeModule([*map(parameter, plan.parameters)])
        self.type_structs = module.structs(AgentType, len(plan.types))
        self.rules = module.structs(Rule, len(plan.rules))
        self.rule_states = [module.state.struct(RuleState) for _ in plan.rules]
        self.timetables = [module.workspace.struct(Timetable) for _ in plan.rules]
        self.signal_states = {signal: module.state.struct(SignalState) for signal in plan.pools.signals}
        self.pool_states = {pool: module.state.struct(PoolState) for pool in plan.pools.all}
        self.tables: dict[str, Place] = {}  # the buffers of records, by the names of their tables
        self.at_setup: dict[Expr, Expr] = {}
        self._words = {FIRINGS + rule.name: self.rule_states[rule.index].field("firings") for rule in plan.rules}
        self._words |= {WEIGHT.value: module.state.head.field("weight"), NEXT_ID: module.state.head.field("next_id")}
        self._notes: dict[str, Place] = {}
        self.focus = module.workspace.floats(1)
        self._words[FOCUS] = self.focus.word(0)
        self._signals: dict[str, Signal] = {}
        for signal, state in self.signal_states.items():
            self._words[signal.weight] = state.field("weight")
            self._add_signal(signal.name, state.part("course"), state.field("present"))
        for pool, state in self.pool_states.items():
            self._words |= {pool.name(what): state.field(what) for what in ("response", "reference")}
            self._add_signal(pool.supply, state.part("supply"), None)
        self._lay_out_aggregates()
        inhabitants = plan.contacts.inhabitants.values() if plan.contacts else ()
        self.ranges = {name: module.workspace.floats(2) for own in inhabitants for name in own.ranges}
        self._signals |= {name: Signal(_Range(place)) for name, place in self.ranges.items()}
        self.types: dict[str, TypeCode] = {}
        for (name, type_plan), struct in zip(plan.type_plans.items(), self.type_structs, strict=True):
            view, population = View(Layout(type_plan, plan.spec.record.lineage)), module.state.struct(Population)
            self._words[COUNT + name] = population.field("count")
            reader = Reader({None: view}, self._shared_word, self._signals)
            self.types[name] = TypeCode(module, struct, population, view, reader)

    def _lay_out_aggregates(self) -> None:
        state, aggregates = self.module.state, self.plan.aggregates
        layouts = {name: NodeLayout(totals) for name, totals in aggregates.totals.items()}
        self.roots = {name: state.floats(layout.width) for name, layout in layouts.items()}
        for name, total in aggregates.all.items():
            self._signals[name] = Signal(RootReader(self.roots[total.type], layouts[total.type], total))
        self.feedback_states = {name: state.struct(FeedbackState) for name in aggregates.feedbacks}
        for name, place in self.feedback_states.items():
            self._add_signal(name, place.part("course"), None)
        steps = dict.fromkeys(name for totals in aggregates.totals.values() for name in totals.steps)
        self.held = {name: self.module.workspace.floats(1).word(0) for name in steps}
        self._words |= self.held

    def _add_signal(self, name: str, place: Place, present: Expr | None) -> None:
        start, inverse, *coefficients = map(place.field, place.struct.layout)
        course = Polynomial(start, inverse, coefficients)
        self._signals |= {name: Signal(course, present), SLOPE + name: Signal(course.slope())}

    def _shared_word(self, name: str) -> Expr | None:
        """Where a value is that belongs to no agent."""
        for prefix, pointer in ((COLUMN, COLUMNS), ("@value", VALUES)):
            if name.startswith(prefix):
                return pointer[int(name.removeprefix(prefix))]
        return self.note(name).word(0) if name.startswith(NOTE) else self._words.get(name)

    def note(self, name: str) -> Place:
        if name not in self._notes:
            self._notes[name] = self.module.workspace.floats(1)
        return self._notes[name]

    def views_of(self, rule: Interaction) -> list[View]:
        return [View(self.types[member.type.name].layout, Pointer("party", member.index)) for member in rule.members]

    def reader_of(self, rule: Interaction | None = None) -> Reader:
        return self.reader_for(dict(enumerate(self.views_of(rule))) if rule else {})

    def reader_for(self, views: dict[int | None, View]) -> Reader:
        return Reader(views, self._shared_word, self._signals)
