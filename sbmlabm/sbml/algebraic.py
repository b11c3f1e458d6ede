"""Which variable each algebraic rule determines, and the formula for it if there is one."""

from dataclasses import replace

from sbmlabm.errors import ModelError
from sbmlabm.expressions.calculus import derivative
from sbmlabm.expressions.tree import ZERO, Expr, substitute
from sbmlabm.sbml.elements import Elements
from sbmlabm.sbml.equations import AlgebraicRule
from sbmlabm.sbml.isolating import isolate
from sbmlabm.sbml.names import VALUE, mentioned, value_of
from sbmlabm.sbml.resolving import Resolver, determined


def with_solved_rules(elements: Elements) -> Elements:
    if not elements.algebraic_rules:
        return elements
    write_out = Resolver(lambda symbol: determined(elements, symbol.removeprefix(VALUE)))
    rules = {label: write_out(formula) for label, formula in elements.algebraic_rules.items()}
    owners = _owners(elements, rules)
    solutions, left = _eliminate(elements, rules, set(owners), len(owners))
    for label, rule in left.items():
        slopes = (derivative(rule, VALUE + name) for name in owners.keys() - solutions.keys())
        if all(slope is ZERO for slope in slopes):
            raise ModelError(f"In {label}: It determines no one value, or only repeats or contradicts other rules.")
    if left:  # the others stay as they are written, since substitution can add poles and lose the guesses
        solutions, left = _eliminate(elements, rules, set(owners), 1)
    implicit = {name: AlgebraicRule(label, left[label]) for name, label in owners.items() if label in left}
    return replace(elements, assignment_rules=elements.assignment_rules | solutions, implicit_rules=implicit)


def _eliminate(
    elements: Elements, rules: dict[str, Expr], unknowns: set[str], most: int
) -> tuple[dict[str, Expr], dict[str, Expr]]:
    """Solves rules with at most so many unknowns, while any can be. Gives the solutions and the other rules."""
    solutions: dict[str, Expr] = {}
    while found := _next_solution(elements, rules, unknowns, most):
        label, name, solutions[name] = found
        unknowns.remove(name)
        rules = {other: substitute(x, {VALUE + name: solutions[name]}) for other, x in rules.items() if other != label}
    return solutions, rules


def _next_solution(
    elements: Elements, rules: dict[str, Expr], unknowns: set[str], most: int
) -> tuple[str, str, Expr] | None:
    """One step of elimination, from the rule with the fewest unknowns that can be solved."""
    present = {label: [name for name in mentioned(rule) if name in unknowns] for label, rule in rules.items()}
    for label in sorted(rules, key=lambda label: len(present[label])):
        for name in present[label] if len(present[label]) <= most else ():
            positive = elements.quantities[name].kind in ("species", "compartment")
            if (solution := isolate(rules[label], value_of(name), positive)) is not None:
                return label, name, solution
    return None


def _owners(elements: Elements, rules: dict[str, Expr]) -> dict[str, str]:
    """The variables that the rules determine, among those that nothing else changes, each with its rule."""
    changed = set(elements.rate_rules).union(
        *(reaction.changes for reaction in elements.reactions.values()), *elements.event_targets.values()
    )
    free = {name for name, quantity in elements.quantities.items() if not quantity.constant and name not in changed}
    candidates = {label: [name for name in mentioned(rule) if name in free] for label, rule in rules.items()}
    valued = {name.partition(".")[0] for name in (*elements.values, *elements.initial_assignments)}
    without_value = {label: [name for name in names if name not in valued] for label, names in candidates.items()}
    owners: dict[str, str] = {}
    # A variable stays matched once it is, so those that have no value of their own get the first turn.
    waiting = [label for label in rules if not _match(label, without_value, owners, set())]
    for label in waiting:
        if not _match(label, candidates, owners, set()):
            raise ModelError(f"In {label}: Every variable in it is constant or determined by something else.")
    for label, names in candidates.items():
        spare = [name for name in names if name not in owners]
        rivals = [name for name in names if owners.get(name) == label and (name in valued or set(spare) - valued)]
        if spare and rivals:
            raise ModelError(f"In {label}: It could determine {rivals[0]!r} or {spare[0]!r}. Make one constant.")
    return owners


def _match(label: str, candidates: dict[str, list[str]], owners: dict[str, str], tried: set[str]) -> bool:
    """Finds the rule a variable, moving other rules to other variables if need be (an augmenting path)."""
    for name in sorted(candidates[label], key=lambda name: name in owners):
        if name not in tried:
            tried.add(name)
            if name not in owners or _match(owners[name], candidates, owners, tried):
                owners[name] = label
                return True
    return False
