"""The plan's formulas as math for the model that roadrunner loads, and that model's math as the plan reads it."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from libsbml import ASTNode

from sbmlabm.expressions.tree import ONE, TIME, Expr, substitute, substitution, sym, walk
from sbmlabm.plan.processes import Jump
from sbmlabm.plan.signals import is_signal
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.roadrunner_engine.curves import without_curves
from sbmlabm.roadrunner_engine.editing import Editor
from sbmlabm.sbml.mathml import Translator
from sbmlabm.sbml.names import VALUE, value_of
from sbmlabm.sbml.nodes import (
    Node,
    formula,
    formulas,
    inlined,
    name_of,
    named,
    parts,
)
from sbmlabm.sbml.writing import write


class Formulas:
    """`share` puts in the values that all agents have, and `course` writes a medium's signal as a formula in time."""

    def __init__(
        self, type_plan: TypePlan, editor: Editor, share: Callable[[Expr], Expr], course: Callable[[Expr], Expr]
    ) -> None:
        self.type, self.equations, self.motion = type_plan.type, type_plan.type.equations, type_plan.motion
        self.editor, self.model, self.ids = editor, editor.model, dict(editor.ids)
        self.inputs: dict[str, Expr] = {}  # what each id is set to before a call; for a species, its amount
        self.share, self._course = share, course
        self._leaves: dict[Expr, str] = {}

    def own(self, x: Expr) -> Expr:
        """From the equations' terms to the plan's."""
        return self.share(self.type.in_counts(x))

    @cached_property
    def translate(self) -> Callable[[Node], Expr]:
        translator = Translator(self.model)
        local = {self.ids[name]: value_of(name) for name in self.equations.variables}
        return lambda math: translator(math, local)

    @cached_property
    def read(self) -> Callable[[Node], Expr]:
        """What the plan takes a part of the model's math for."""
        resolve = substitution({VALUE + name: self.own(value) for name, value in self.equations.readings.items()})
        return lambda math: resolve(self.translate(math))

    @cached_property
    def _known(self) -> dict[Expr, Node]:
        """The model's own math for each formula that the plan reads a part of it as."""
        readings, known = self.equations.readings, dict[Expr, Node]()
        for name in self.equations.variables:
            known.setdefault(self.own(readings[name]), named(self.ids[name]))
        for element in formulas(self.model):
            math = inlined(self.model, element.getMath())  # it owns its parts
            for node in parts(math):
                if name_of(node) not in self.equations.reactions:
                    known.setdefault(self.read(node), ASTNode.deepCopy(node))
        return {x: node for x, node in known.items() if x is not TIME and not (x.op == "num" and x.value in (0, 1, -1))}

    def leaf(self, x: Expr) -> Node:
        """A symbol that the model has no id for."""
        if x.op == "sym" and is_signal(x.value):
            # One that moves nothing has no course, and any value will do.
            return self.written(self._course(x) if x.value in self.motion.signals else ONE)
        if x.op == "sym" and x.value in self.type.own:
            return self._stored(x.value)
        if x not in self._leaves:
            self._leaves[x] = self.editor.add_parameter(self.editor.new_id("input"), constant=True)
            self.inputs[self._leaves[x]] = x
        return named(self._leaves[x])

    def _stored(self, name: str) -> Node:
        variable, value = self.type.own[name], named(self.ids[name])
        if variable.compartment and variable.bare_unit != variable.stored_unit:
            text = "x * size" if variable.reads_concentration else "x / size"
            value = formula(text, x=value, size=named(variable.compartment))
        if name in self.type.discrete:
            return formula("floor(x * size + 0.5)", x=value, size=self.written(self.type.size))
        return value

    def written(self, x: Expr, known: Mapping[Expr, Node] = {}) -> Node:
        x = without_curves(x, self.motion, known)
        nodes = walk(x, leaf=lambda y: y in known or y.op == "item")
        items = {y: self.leaf(y) for y in nodes if y.op == "item" and y not in known}
        return write(x, {**known, **items} if items else known, self.leaf)

    def propensity(self, jump: Jump) -> Node | None:
        """None if it is the reaction's law as it stands."""
        if (
            jump.backward
            or jump.propensity is not self.own(self.equations.reactions[jump.reaction].rate) * self.type.size
        ):
            return self.written(jump.propensity, self._known)
        if self.type.size.value == 1:
            return None
        law = self.model.getReaction(jump.reaction).getKineticLaw().getMath()
        return formula("law * size", law=law, size=self.written(self.type.size))

    def timer(self, name: str) -> Node:
        """A clock as a formula in time, so that it is held when time is."""
        rate, offset = substitute(self.motion.drift[name], self.motion.switches), sym("@offset")
        reading = substitute(self.own(self.equations.readings[name]), {name: offset + rate * TIME})
        known = {offset: self.leaf(sym(name) - rate * TIME), rate: self.written(rate, self._known)}
        return self.written(reading, known)

    def supplies(self) -> Iterator[tuple[str, Node]]:
        """The rates of the tallies of exchange with a medium."""
        if self.motion.tallies:
            known = self._known | {
                self.own(reaction.rate): named(name)
                for name, reaction in self.equations.reactions.items()
                if self.type.modes[name] != "gillespie" and self.own(reaction.rate).op != "num"
            }
            for name in self.motion.tallies:
                yield name, self.written(substitute(self.motion.drift[name], self.motion.switches), known)
