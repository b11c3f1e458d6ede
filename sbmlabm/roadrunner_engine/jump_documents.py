"""A type's own model as roadrunner's Gillespie integrator gets it."""

from functools import cached_property
from typing import Any

import libsbml
from libsbml import ASTNode

from sbmlabm.expressions.tree import ZERO, walk
from sbmlabm.plan.processes import Jump, consumed
from sbmlabm.roadrunner_engine.documents import Document
from sbmlabm.sbml.nodes import formula, named, names_in, references, rewritten


class JumpDocument(Document):
    """For the Gillespie integrator, which gets the jumps and nothing continuous.

    It does not say which reaction fired, and cannot be told to stop after so many. So each jump adds its number, from
    1, to a counter. One more reaction, the brake, has the rate NaN once that passes the budget, which stops them all.
    NaN also stops it at a negative count and at a negative or infinite rate, which it would pass over.
    """

    def moves(self, name: str) -> bool:
        return name in self.jumping

    def _is_plain(self, jump: Jump) -> bool:
        """Whether the file's stoichiometry serves. This integrator ignores conversion factors and rules for it."""
        reaction = self.model.getReaction(jump.reaction)
        species = [self.model.getSpecies(reference.getSpecies()) for reference in references(reaction)]
        converted = self.model.isSetConversionFactor() or any(x.isSetConversionFactor() for x in species)
        return not (jump.backward or converted or any(reference.isSetId() for reference in references(reaction)))

    def _is_sound(self, jump: Jump) -> bool:
        """Whether its rate is surely finite and not negative."""
        is_polynomial = all(x.op in ("add", "mul", "sym", "num") for x in walk(jump.propensity))
        return is_polynomial and self.type_plan.signs.valid(jump.propensity)

    @cached_property
    def may_run_out(self) -> dict[str, list[Jump]]:
        """The species that jumps could take more of than there is, with those jumps."""
        unsure = [jump for jump in self.motion.jumps if consumed(jump, self.type.discrete) is None]
        takers = {name: [x for x in unsure if x.changes.get(name, ZERO).value < 0] for name in sorted(self.jumping)}
        return {name: jumps for name, jumps in takers.items() if jumps}

    def detach(self, reaction: Any) -> None:
        """Comes later, since reactions that do not jump go too."""

    def _stop_unread_clocks(self) -> None:
        """With `time` in any rule, the integrator takes the propensities to move, and is a thousand times slower."""
        model = self.model
        rules = {rule.getVariable(): rule for rule in model.getListOfRules()}
        read = [compartment.getId() for compartment in model.getListOfCompartments()]
        for reaction in model.getListOfReactions():
            read += [*names_in(reaction.getKineticLaw().getMath()), *(x.getId() for x in references(reaction))]
        for name in read:
            if (rule := rules.pop(name, None)) is not None:
                read += names_in(rule.getMath())
        for rule in rules.values():
            rule.setMath(
                rewritten(
                    rule.getMath(), lambda x: formula("0") if ASTNode.getType(x) == libsbml.AST_NAME_TIME else None
                )
            )

    def specialise(self) -> None:
        editor, model = self.editor, self.model
        for rule in list(model.getListOfRules()):
            if rule.isRate():
                rule.removeFromParentAndDelete()
        self.counter, self.budget = editor.add_counter("fired"), editor.add_parameter(editor.new_id("budget"))
        self.inputs[self.counter] = ZERO
        checked = editor.add_function(
            "checked", formula(f"lambda(x, max(x, 0) + 0 * sqrt(x + {self.rounding_in_rates:.3g}))")
        )
        for index, (jump, name) in enumerate(zip(self.motion.jumps, self.jump_ids, strict=True)):
            reaction = model.getReaction(name)
            if not self._is_plain(jump):
                super().detach(reaction)
                for species in self.jumping.intersection(jump.changes):
                    editor.add_change(reaction, species, jump.changes[species].value)
            editor.add_change(reaction, self.counter, index + 1)
            if not self._is_sound(jump):
                reaction.getKineticLaw().setMath(formula(f"{checked}(law)", law=reaction.getKineticLaw().getMath()))
        for reaction in list(model.getListOfReactions()):
            if reaction.getId() not in self.jump_ids:
                editor.reaction_to_parameter(reaction)
        self._stop_unread_clocks()
        test = formula("sqrt(budget - fired)", budget=named(self.budget), fired=named(self.counter))
        for name in self.may_run_out:
            test = formula("test + sqrt(count)", test=test, count=named(name))
        editor.add_reaction("brake", formula("0 * test", test=test))
