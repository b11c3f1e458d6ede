"""The state of a fresh agent."""

import warnings
from collections.abc import Callable, Mapping

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.expressions.newton import root
from sbmlabm.expressions.tree import NAN, ONE, ZERO, Expr, redraw, substitute, substitution, sym, symbols_of
from sbmlabm.sbml.assigning import assignable
from sbmlabm.sbml.balances import FLUX
from sbmlabm.sbml.delays import before_start
from sbmlabm.sbml.elements import Elements, inside
from sbmlabm.sbml.equations import Equations, Variable, converted
from sbmlabm.sbml.names import value_of
from sbmlabm.sbml.resolving import Meanings, Resolver

USUAL = sym("@usual")  # in a given value: what the id would otherwise start from
_MISSING, _UNSOLVED = "@missing ", "@unsolved:"
# Published models rely on these, which are what roadrunner assumes.
_ASSUMED = {"species": ZERO, "compartment": ONE}


def initial_state(elements: Elements, equations: Equations, given: Mapping[str, Expr]) -> dict[str, Expr]:
    """Given values first, then initial assignments, then the model's own values. Each call draws anew."""
    starts = {name: _start(elements, name) for name in equations.variables}
    for spelling, value in given.items():
        name, unit = assignable(equations, spelling)
        (usual, usual_unit), variable = starts[name], equations.variables[name]
        if variable.compartment is not None:
            units = usual_unit or variable.bare_unit, unit or variable.bare_unit
            usual = converted(usual, *units, value_of(variable.compartment))
        starts[name] = substitute(value, {USUAL.value: usual}), unit

    def in_unit(name: str, stored: bool) -> Expr:
        (value, unit), variable = starts[name], equations.variables[name]
        if variable.compartment is None:
            return value
        wanted = variable.stored_unit if stored else variable.bare_unit
        return converted(value, unit or variable.bare_unit, wanted, value_of(variable.compartment))

    def read(name: str) -> Expr:
        return sym(_UNSOLVED + name) if name in elements.implicit_rules else in_unit(name, stored=False)

    resolve = Meanings(elements, read).resolver()
    state = {}
    for name in equations.variables:
        with inside(f"the initial value of {name!r}"):
            state[name] = resolve(in_unit(name, stored=True))
            _refuse_fluxes(state[name])
    if roots := _roots(elements, state, resolve, lambda name: in_unit(name, stored=False)):
        starts |= {name: (value, None) for name, value in roots.items()}
        state |= {name: resolve(in_unit(name, stored=True)) for name in roots}
        solved = substitution({_UNSOLVED + name: value for name, value in roots.items()})
        state = {name: solved(value) for name, value in state.items()}
    if elements.has_delays:
        state = {name: before_start(value) for name, value in state.items()}
    return _without_missing(equations, state)


def own_start(elements: Elements, name: str, variable: Variable) -> Expr | None:
    """The initial value that the model gives a stored variable, in the ids that this reads."""
    value, unit = _start(elements, name)
    if value is sym(_MISSING + name):
        return None
    return converted(value, unit or variable.bare_unit, variable.stored_unit, value_of(variable.compartment or ""))


def _refuse_fluxes(value: Expr) -> None:
    if names := sorted(x.removeprefix(FLUX) for x in value.symbols if x.startswith(FLUX)):
        raise ModelError(
            f"It depends on the rate of {names[0]!r}, a fast reaction or an algebraic rule with no closed form, which "
            "is known only once all initial values are. Give it a value, or assign it in an event at the start."
        )


def _roots(
    elements: Elements, state: Mapping[str, Expr], resolve: Resolver, guess: Callable[[str], Expr]
) -> dict[str, Expr]:
    """The variables of rules with no closed form that initial values read. Those rules may read such values in turn."""
    residuals: dict[str, Expr] = {}
    read = symbols_of(state.values()) if elements.implicit_rules else frozenset()
    while fresh := [name for name in elements.implicit_rules if _UNSOLVED + name in read and name not in residuals]:
        residuals |= {name: before_start(resolve(elements.implicit_rules[name].residual)) for name in fresh}
        read = symbols_of(residuals.values())
    if not residuals:
        return {}
    limits.RULES_AT_START.check(len(residuals))
    as_one = substitution({_UNSOLVED + name: ONE for name in elements.implicit_rules})
    found = root(list(residuals.values()), {_UNSOLVED + name: as_one(resolve(guess(name))) for name in residuals})
    roots = {name: found[_UNSOLVED + name] for name in residuals}
    for name, value in roots.items():
        with inside(elements.implicit_rules[name].label):
            _refuse_fluxes(value)
            if value is NAN:
                raise ModelError(f"No solution was found at the start. If there is one, `set` {name!r} near it.")
    return roots


def _start(elements: Elements, name: str) -> tuple[Expr, str | None]:
    """The model's own initial value, and its unit if that is not the bare id's."""
    if name in elements.initial_assignments:
        return redraw(elements.initial_assignments[name]), None
    for unit in ("amount", "concentration"):
        if f"{name}.{unit}" in elements.values:
            return elements.values[f"{name}.{unit}"], unit
    return elements.values.get(name, ONE if name in elements.implicit_rules else sym(_MISSING + name)), None


def _without_missing(equations: Equations, state: dict[str, Expr]) -> dict[str, Expr]:
    """A parameter without a value is refused if anything depends on it, and is otherwise NaN."""
    lacking = {
        name: [x.removeprefix(_MISSING) for x in value.symbols if x.startswith(_MISSING)]
        for name, value in state.items()
    }
    if not any(lacking.values()):
        return state
    used = read_later(equations)
    needed = sorted({x for name, missing in lacking.items() for x in missing if name in used or x != name})
    kinds = {name: variable.kind for name, variable in equations.variables.items()}
    if refused := [name for name in needed if kinds[name] not in _ASSUMED]:
        names = ", ".join(map(repr, refused))
        raise ModelError(f"The model needs a value for {names}, but gives none. Give one in the model, or with `set`.")
    if needed:
        assumed = ", ".join(f"{name} = {_ASSUMED[kinds[name]].value:g}" for name in needed)
        warnings.warn(f"The model lacks initial values, so it starts from {assumed}. `set` gives others.", stacklevel=1)
    fill = substitution({_MISSING + name: _ASSUMED.get(kind, NAN) for name, kind in kinds.items()})
    return {name: fill(value) for name, value in state.items()}


def read_later(equations: Equations) -> set[str]:
    """The stored values that the dynamics or a rule read or move."""
    formulas = [*equations.rate_rules.values(), *(rule.residual for rule in equations.algebraic_rules.values())]
    formulas += [
        x for name, x in equations.readings.items() if name not in equations.variables and _bare(name, equations)
    ]
    formulas += [constraint.condition for constraint in equations.constraints.values()]
    names = set(equations.rate_rules)
    for reaction in equations.reactions.values():
        formulas += reaction.changes.values()
        names.update(reaction.changes)
    for event in equations.events.values():
        formulas += [*event.formulas, *event.updates.values()]
    return names.union(*(formula.symbols for formula in formulas))


def _bare(name: str, equations: Equations) -> bool:
    return "." not in name and name not in equations.aliases
