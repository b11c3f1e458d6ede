"""A type's own model as roadrunner loads it: under its own ids, and changed only where it must be.

Events, and the jumps that the scheduler makes, are taken out. Laws, rules and functions stay roadrunner's to evaluate.
"""

from collections.abc import Callable, Mapping
from typing import Any

import libsbml
from libsbml import ASTNode

from sbmlabm.errors import ModelError
from sbmlabm.expressions.roots import is_root, radicands
from sbmlabm.expressions.tree import TIME, Expr, substitute, sym
from sbmlabm.plan.rebounds import redirected
from sbmlabm.plan.signals import is_signal
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.roadrunner_engine.conventions import Conventions
from sbmlabm.roadrunner_engine.editing import Editor
from sbmlabm.roadrunner_engine.formulas import Formulas
from sbmlabm.sbml.names import RATE
from sbmlabm.sbml.nodes import (
    Node,
    add_rule,
    applied,
    base_of,
    children,
    formula,
    formulas,
    inlined,
    named,
    names_in,
    parts,
    putting_in,
    references,
)

STOP = sym("@stop")  # the time up to which roadrunner is asked to go


class Document:
    """For CVODE, and for the values of propensities: the reactions that jump keep their laws, but change nothing."""

    def __init__(self, type_plan: TypePlan, share: Callable[[Expr], Expr], course: Callable[[Expr], Expr]) -> None:
        self.type_plan, self.type, self.equations = type_plan, type_plan.type, type_plan.type.equations
        self.motion = motion = type_plan.motion
        self.editor = editor = Editor(self.equations)
        self._math = Formulas(type_plan, editor, share, course)
        self.model, self.ids, self.inputs = editor.model, self._math.ids, self._math.inputs
        self.rounding_in_rates = 1e-9 / motion.settings.time_scale  # a propensity this far below zero is zero
        self._renamed: dict[str, Node] = {}  # ids that no longer hold what formulas mean by them
        self.jumping = {name for jump in motion.jumps for name in jump.changes if name in self.type.discrete}
        for unused in (self.model.getListOfEvents(), self.model.getListOfConstraints()):
            unused.clear()
        self._remove_initial_assignments()
        self._refuse_hidden_rates()
        # Formulas are written from the model as it is, before it changes.
        laws = [self._math.propensity(jump) for jump in motion.jumps]
        supplies = dict(self._math.supplies())
        self._guard_roots()
        self._heed_walls()
        timers = {name: self._math.timer(name) for name in motion.flows}
        self._declare_variables(timers)
        self.jump_ids = self._take_jumps(laws)
        self._add_supplies(supplies)
        if self._renamed:
            editor.rewrite(putting_in(self._renamed))
        self.specialise()
        editor.rewrite(Conventions(editor.add_function), functions=True)
        if not motion.reads_rates:
            editor.shorten_chains()
        self.text = editor.text()

    def specialise(self) -> None:
        """CVODE steps past the end and interpolates back. With time held there, it cannot step over a pulse."""
        if self.motion.switches:
            held = formula("min(time, stop)", stop=self._math.leaf(STOP))
            self.editor.rewrite(
                lambda x: ASTNode.deepCopy(held) if ASTNode.getType(x) == libsbml.AST_NAME_TIME else None
            )

    def _remove_initial_assignments(self) -> None:
        """An agent's state replaces them, but for constants that all agents have as the file makes them."""
        usual, assignments = self.equations.as_published(), self.model.getListOfInitialAssignments()
        untouched = {
            name
            for name, variable in self.equations.variables.items()
            if variable.kind == "parameter" and usual[name].op == "num" and self._math.own(sym(name)) is usual[name]
        }
        reads = {x.getSymbol(): names_in(x.getMath()) for x in assignments if x.isSetMath()}
        while changed := {name for name in untouched & reads.keys() if not reads[name] <= untouched}:
            untouched -= changed
        self._derived = untouched & reads.keys()
        for assignment in list(assignments):
            if assignment.getSymbol() not in self._derived:
                assignment.removeFromParentAndDelete()

    def _refuse_hidden_rates(self) -> None:
        """roadrunner would give 0 for the rate of what it does not move itself."""
        if not (self.jumping or self.type.shared or self.type.pools.all) or not self.motion.reads_rates:
            return
        supplied = {pool.species for pool in self.type.pools.all if pool.medium == self.type.name}
        for element in formulas(self.model):
            for name in sorted(self._math.translate(element.getMath()).symbols):
                moved = self._math.own(self.equations.readings.get(name.removeprefix(RATE), TIME)).symbols
                if name.startswith(RATE) and any(x in self.jumping or x in supplied or is_signal(x) for x in moved):
                    raise ModelError(
                        f"roadrunner cannot evaluate rateOf({name.removeprefix(RATE)}), which jumps or a medium "
                        "change. Use the engine `compiled`."
                    )

    def _guard_roots(self) -> None:
        """What CVODE has taken just below zero counts as zero under a root. A `piecewise` would restart it."""
        if not radicands(*self.motion.drift.values()):
            return
        editor, guard = self.editor, ""
        for element in formulas(self.model):
            math, tests = inlined(self.model, element.getMath()), []
            for node in parts(math):
                if (place := base_of(node)) is None or not is_root(power := self._math.read(node)):
                    continue
                if (base := self.motion.radicand(power.args[0])) is not power.args[0]:
                    tests.append((node, place, self._math.written(base < 0)))
            for node, place, is_negative in tests:
                guard = guard or editor.add_function("radicand", formula("lambda(x, kept, x * (x >= 0 || kept))"))
                ASTNode.replaceChild(node, place, applied(guard, children(node)[place], is_negative), True)
            if tests:
                element.setMath(math)

    def _heed_walls(self) -> None:
        """The walls of continuous space may reverse or stop a coordinate's equation."""
        for name in (name for name in redirected(self.type) if name in self.motion.solved):
            if name not in self.equations.rate_rules or self.type.own[name].kind != "parameter":
                raise ModelError(
                    f"roadrunner cannot keep {name!r} within the walls. Make it a parameter with a rate rule, "
                    "or use the engine `compiled`."
                )
            rate = substitute(self.motion.drift[name], self.motion.switches)
            self.model.getRateRuleByVariable(self.ids[name]).setMath(self._math.written(rate))

    def _add_supplies(self, rates: dict[str, Node]) -> None:
        editor = self.editor
        for name, rate in rates.items():
            self.ids[name] = editor.add_parameter(editor.new_id(name))
            self.inputs[self.ids[name]] = sym(name)
            add_rule(self.model, self.ids[name], rate, rate=True)
        for pool in self.type.pools.all:
            if (supply := rates.get(pool.name("received"))) is not None:
                factor = self.model.getSpecies(pool.species).getConversionFactor() or self.model.getConversionFactor()
                supply = formula("supply / factor", supply=supply, factor=named(factor)) if factor else supply
                editor.add_change(editor.add_reaction("supply", supply), pool.species, 1)

    def _declare_variables(self, timers: Mapping[str, Node]) -> None:
        """Makes each stored value one that roadrunner can be given, and leaves it only those that it is to move."""
        editor, ambiguous = self.editor, any(rule.isAlgebraic() for rule in self.model.getListOfRules())
        for reaction in self.model.getListOfReactions():
            for species in {x.getSpecies(): x for x in references(reaction) if x.isSetId()}:
                editor.stoichiometry_to_parameters(reaction, species)
        for name, variable in self.equations.variables.items():
            held = self._math.share(sym(name)) if name in self.type.discrete else self._math.own(sym(name))
            is_driven = name in timers or (held is not sym(name) and not self.motion.is_steady([held]))
            if variable.kind == "species" and (is_driven or variable.stores_concentration):
                editor.species_to_parameter(name)
            if is_driven:
                self.model.removeRuleByVariable(self.ids[name])
                self._drive(
                    self.ids[name],
                    timers.get(name) or self._math.written(self._math.own(self.equations.readings[name])),
                )
            elif name not in self._derived:
                if variable.stores_concentration and not variable.reads_concentration:
                    self.ids[name] = editor.add_parameter(editor.new_id(name))
                    self._drive(
                        name, formula("x * size", x=named(self.ids[name]), size=named(variable.compartment or ""))
                    )
                self._declare_input(name, held, ambiguous)

    def _drive(self, name: str, math: Node) -> None:
        (self.model.getParameter(name) or self.model.getCompartment(name)).setConstant(False)
        add_rule(self.model, name, math)

    def _declare_input(self, name: str, held: Expr, ambiguous: bool) -> None:
        """`ambiguous`: algebraic rules could take any variable that is not constant for their own."""
        key, model = self.ids[name], self.model
        self.inputs[key] = held
        element = model.getParameter(key) or model.getSpecies(key) or model.getCompartment(key)
        if species := model.getSpecies(key):
            species.setInitialAmount(0)
            if not self.moves(name) and (self.motion.solved or species.getConstant()):
                species.setBoundaryCondition(True)
        self.editor.give_some_value(key)
        if name in self.motion.solved or (ambiguous and not self.moves(name)):
            element.setConstant(name not in self.motion.solved)
        if name in self.type.discrete and self.type.size.value != 1:
            self._renamed[name] = formula("count / size", count=named(name), size=self._math.written(self.type.size))

    def moves(self, name: str) -> bool:
        """Whether roadrunner changes this variable."""
        return name in self.motion.solved

    def _take_jumps(self, laws: list[Node | None]) -> list[str]:
        """Gives each jump a reaction whose rate is its propensity."""
        editor, ids = self.editor, []
        read = set[str]().union(*(names_in(x.getMath()) for x in formulas(self.model))) if any(laws) else set()
        for jump, law in zip(self.motion.jumps, laws, strict=True):
            reaction = self.model.getReaction(jump.reaction)
            if law is not None and jump.backward:
                reaction = editor.add_reaction(f"{jump.reaction}_backward", law)
            elif law is not None:
                if jump.reaction in read:
                    self._renamed[jump.reaction] = named(original := editor.add_parameter(editor.new_id(jump.reaction)))
                    add_rule(self.model, original, reaction.getKineticLaw().getMath())
                reaction.getKineticLaw().setMath(law)
            ids.append(str(reaction.getId()))
        for name, mode in self.type.modes.items():
            if mode == "gillespie":
                self.detach(self.model.getReaction(name))
        return ids

    def detach(self, reaction: Any) -> None:
        """Leaves a reaction that jumps only the species that roadrunner is to change by it."""
        for reference in references(reaction):
            self.editor.drop(reference)
