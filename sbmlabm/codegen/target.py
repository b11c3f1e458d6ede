"""What the writers of a model's functions share."""

from collections.abc import Sequence
from dataclasses import dataclass

from sbmlabm.codegen.function import word
from sbmlabm.codegen.image import Image
from sbmlabm.codegen.layout import Layout
from sbmlabm.codegen.polynomials import Polynomial
from sbmlabm.codegen.views import SLOPE, Reader, Signal, View
from sbmlabm.expressions.tree import Expr
from sbmlabm.native.memory import Struct
from sbmlabm.native.structs import Channel, Kind, Pool, Rule
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.model import Plan
from sbmlabm.plan.symbols import COLUMN, COUNT, FIRINGS, SETTINGS, parameter


class Target:
    def __init__(self, plan: Plan, pending: int) -> None:
        self.plan = plan
        self.image = Image([*map(parameter, plan.parameters), *SETTINGS])
        self.kinds: Sequence[Kind] = self.image.structs(Kind, len(plan.type_plans))
        self.rules: Sequence[Rule] = self.image.structs(Rule, len(plan.rules))
        self.channels: Sequence[Channel] = self.image.structs(Channel, len(plan.channels))
        self.pools: Sequence[Pool] = self.image.structs(Pool, len(plan.pools.all))
        self.layouts = {name: Layout(p, plan.spec.record.lineage, pending) for name, p in plan.type_plans.items()}
        self.at_setup: dict[Expr, Expr] = {}
        self._words = {COUNT + name: self.image.field(self.kind(name), "count") for name in plan.type_plans}
        self._words |= {FIRINGS + rule.name: self.image.field(self.rules[rule.index], "firings") for rule in plan.rules}
        self._signals: dict[str, Signal] = {}
        for pool, struct in zip(plan.pools.all, self.pools, strict=True):
            self._words |= {
                pool.name(what): self.image.field(struct, what) for what in ("response", "reference", "weight")
            }
            self._add_signal(pool.level, struct.level, self.image.field(struct, "present"))
            self._add_signal(pool.supply, struct.supply, None)

    def _add_signal(self, name: str, struct: Struct, present: Expr | None) -> None:
        start, inverse, *coefficients = (self.image.field(struct, field) for field in struct.__annotations__)
        course = Polynomial(start, inverse, coefficients)
        self._signals |= {name: Signal(course, present), SLOPE + name: Signal(course.slope())}

    def kind(self, name: str) -> Kind:
        return self.kinds[self.plan.type_plans[name].index]

    def shared_word(self, name: str) -> Expr | None:
        """Where a value is that belongs to no agent. A row of data, or an event's values, are passed as `out`."""
        for prefix in (COLUMN, "@value"):
            if name.startswith(prefix):
                return word("out", int(name.removeprefix(prefix)))
        return self._words.get(name)

    def views_of(self, rule: Interaction) -> list[View]:
        return [View(self.layouts[member.type.name], str(member.index)) for member in rule.members]

    def reader_of(self, rule: Interaction | None = None) -> Reader:
        return Reader(dict(enumerate(self.views_of(rule))) if rule else {}, self.shared_word, self._signals)

    def subject(self, name: str) -> "Subject":
        view = View(self.layouts[name])
        return Subject(self.image, self.kind(name), view, Reader({None: view}, self.shared_word, self._signals))


@dataclass
class Subject:
    """One type, for the functions that take one agent's cursor."""

    image: Image
    kind: Kind
    view: View
    reader: Reader

    def __post_init__(self) -> None:
        self.layout, self.motion = self.view.layout, self.view.motion
        self.type_plan, self.name = self.layout.type_plan, self.motion.type.name
