"""For `dilution: included`: keeps growth from diluting what the model's own equations dilute already."""

from typing import Any

from libsbml import ASTNode

from sbmlabm.errors import ModelError
from sbmlabm.expressions.parse import parse
from sbmlabm.expressions.tree import num, substitute
from sbmlabm.sbml.dilution import DilutionTerms, Term
from sbmlabm.sbml.extending import promote_parameters
from sbmlabm.sbml.growing.request import ASSUMPTION, PARAMETER, REPLENISHING
from sbmlabm.sbml.growing.sizes import SizedModel
from sbmlabm.sbml.nodes import Node, formula, is_fixed, named, reads_concentration


def undo_dilution(cell: SizedModel) -> dict[str, Node]:
    """Takes the model's own dilution out of its jumps, and makes up for it in its ODEs.

    Gives for each reaction that diluted the rate at which it did at size 1.
    """
    growth, published, constants, keeping = cell.growth, cell.published, _constants(cell), []
    terms = DilutionTerms(cell.model, published, published.readings[ASTNode.getName(cell.rate)], constants)
    found: dict[str, Term | None] = {}
    free = published.variables.keys() - {*published.rate_rules, *published.algebraic_rules}
    for species in cell.species:
        name = species.getId()
        if is_fixed(species) or name not in free:
            continue
        reactions = [x for x, reaction in published.reactions.items() if name in reaction.changes]
        if any(map(growth.is_random, reactions)) or (not reactions and growth.is_random("")):
            found[name] = terms.find(name, [x for x in reactions if _may_dilute(cell, x)])
        else:
            keeping.append(species)
    if lacking := [published.label(name) for name, term in found.items() if term is None]:
        raise ModelError(
            f"`dilution: included` has to take each species' dilution out of the jumps, but no reaction "
            f"loses {', '.join(lacking[:8])}{' and others' * (len(lacking) > 8)} at the rate `{growth.rate}`. "
            "If the model leaves dilution out, write `dilution: added`. A gene can be a boundary species."
        )
    taken = {term.reaction: _take_out(cell, name, term) for name, term in found.items() if term}
    for name in dict.fromkeys(x for term in found.values() if term for x in term.relies_on):
        _assume(cell, name, constants[name])
    for species in keeping:
        _replenish(cell, species)
    return taken


def _may_dilute(cell: SizedModel, name: str) -> bool:
    """A shared species is changed by its reactions, even if the model holds it fixed."""
    reaction, growth = cell.published.reactions[name], cell.growth
    return name not in growth.bursts and {*reaction.reactants, *reaction.products}.isdisjoint(growth.shared)


def _constants(cell: SizedModel) -> dict[str, float]:
    """The values that the model's constants will have, where those are known."""
    published, defaults = cell.published, {name: num(x) for name, x in cell.growth.parameters.items()}
    given = {name: substitute(parse(text), defaults) for name, text in cell.growth.given.items()}
    given |= {PARAMETER + name: value for name, value in defaults.items()}
    given = {name: value for name, value in given.items() if name in published.readings}
    fixed = [name for name, x in published.variables.items() if x.kind != "species"]
    moving = {*published.rate_rules, *(name for event in published.events.values() for name in event.updates)}
    try:
        start = published.initial(given)
    except ModelError:  # a table or a sweep may give what is missing
        return {}
    return {name: start[name].value for name in fixed if name not in moving and start[name].op == "num"}


def _published_amount(cell: SizedModel, species: Any) -> Node:
    text = "x * volume" if reads_concentration(cell.model, species) else "x"
    return formula(text, x=named(species.getId()), volume=named(species.getCompartment()))


def _take_out(cell: SizedModel, species: str, term: Term) -> Node:
    """Gives the rate that the term had."""
    cell.model.getReaction(term.reaction).getKineticLaw().setMath(term.rest)
    amount = _published_amount(cell, cell.model.getSpecies(species))
    return formula(f"rate * amount / {-term.change!r}", rate=cell.rate, amount=amount)


def _assume(cell: SizedModel, constant: str, value: float) -> None:
    """A change to this constant would be lost with the term, so it is made an error."""
    name = promote_parameters(cell.model, constant)
    constraint = cell.model.createConstraint()
    constraint.setIdAttribute(ASSUMPTION + name.removeprefix(PARAMETER))
    constraint.setMath(formula(f"abs(x - {value!r}) <= {1e-9 * abs(value):.1e}", x=named(name)))
    constraint.setMessage(
        '<p xmlns="http://www.w3.org/1999/xhtml">With another value, what `growth` took out of the jumps is not '
        "the dilution. Write its `rate` in the ids that the dilution terms of the model read</p>"
    )


def _replenish(cell: SizedModel, species: Any) -> None:
    """Adds the reaction that makes up for what growth dilutes."""
    reaction, factor = cell.model.createReaction(), species.getConversionFactor() or cell.model.getConversionFactor()
    reaction.setId(REPLENISHING + species.getId())
    reaction.setReversible(False)
    product = reaction.createProduct()
    product.setSpecies(species.getId())
    product.setStoichiometry(1)
    product.setConstant(True)
    law = formula("rate * amount", rate=cell.rate, amount=_published_amount(cell, species))
    reaction.createKineticLaw().setMath(formula("law / factor", law=law, factor=named(factor)) if factor else law)
