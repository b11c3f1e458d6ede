"""An SBML model as plain equations: what the rest of the package knows of it.

Every formula is in the *stored* values, `sym(id)` for each key of `Equations.variables`, and `TIME`. Assignment
rules, most algebraic rules, function definitions, reaction ids and `rateOf` are already written out in them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from sbmlabm.expressions.tree import Expr, sym


@dataclass(frozen=True)
class Variable:
    """A stored value. For a species it is the amount, unless `stores_concentration`."""

    kind: Literal["species", "compartment", "parameter", "stoichiometry"]
    constant: bool = False
    boundary: bool = False
    compartment: str | None = None
    reads_concentration: bool = False  # the bare id means a concentration in the model's formulas
    stores_concentration: bool = False  # it keeps its concentration while the compartment grows
    highest_level: float | None = None  # in a logical model

    @property
    def is_level(self) -> bool:
        """A logical model's: it is whole, moves only in jumps, and is copied by division."""
        return self.highest_level is not None

    @property
    def bare_unit(self) -> str:
        return "concentration" if self.reads_concentration else "amount"

    @property
    def stored_unit(self) -> str:
        return "concentration" if self.stores_concentration else "amount"


def converted(value: Expr, unit: str, wanted: str, size: Expr) -> Expr:
    """An amount as a concentration in a compartment of this size, or the reverse."""
    return value if unit == wanted else value * size if wanted == "amount" else value / size


@dataclass(frozen=True)
class Reaction:
    rate: Expr  # extent per time
    changes: Mapping[str, Expr]  # net change of each stored amount per unit of extent
    reversible: bool
    reactants: tuple[str, ...]
    products: tuple[str, ...]
    fast: bool = False  # it is always at equilibrium, so its rate says only where that is


@dataclass(frozen=True)
class AlgebraicRule:
    """One that cannot be solved in closed form."""

    label: str
    residual: Expr


@dataclass(frozen=True)
class Event:
    trigger: Expr
    initial_value: bool
    persistent: bool
    values_from_trigger_time: bool
    delay: Expr | None
    priority: Expr | None
    values: tuple[Expr, ...]  # the right-hand sides
    updates: Mapping[str, Expr]  # new stored values, in `event_value(i)` and the stored values before execution
    failure: str = ""  # if it has one, executing it ends the run with this message

    @property
    def formulas(self) -> list[Expr]:
        """Those that the model writes, of which `updates` are none."""
        return [x for x in (self.trigger, self.delay, self.priority, *self.values) if x is not None]


@dataclass(frozen=True)
class Constraint:
    condition: Expr
    text: str  # its formula, and its message if it has one


def event_value(index: int) -> Expr:
    return sym(f"@value{index}")


@dataclass(frozen=True)
class Equations:
    variables: Mapping[str, Variable] = field(default_factory=dict)
    # What every name that users can write reads as: each id, `X.amount` and `X.concentration` for each species,
    # and `reaction.parameter` for each local parameter, which is also its key in `variables`.
    readings: Mapping[str, Expr] = field(default_factory=dict)
    rate_rules: Mapping[str, Expr] = field(default_factory=dict)  # derivatives of stored values
    reactions: Mapping[str, Reaction] = field(default_factory=dict)
    algebraic_rules: Mapping[str, AlgebraicRule] = field(default_factory=dict)  # by the variable that each determines
    events: Mapping[str, Event] = field(default_factory=dict)
    constraints: Mapping[str, Constraint] = field(default_factory=dict)
    # Every stored value of a fresh agent, given values for some names of `readings` that belong to variables.
    # The results are in `TIME`, draws and whatever the given values are in; never in the stored symbols.
    initial: Callable[[Mapping[str, Expr]], dict[str, Expr]] = lambda given: {}
    lacking: frozenset[str] = frozenset()  # the variables that the model gives no initial value
    initial_assignments: Mapping[str, Expr] = field(default_factory=dict)  # each gives what the bare id reads as
    delays: tuple[Expr, ...] = ()  # what each `delay()` is written out as: see `expressions.delays`
    sbml: str = ""  # one self-contained document, after flattening, `extend` and `remove`
    aliases: Mapping[str, str] = field(default_factory=dict)  # `R1_k` for `R1.k`; these are in `readings` too
    names: Mapping[str, str] = field(default_factory=dict)  # by id, the SBML names that say more than their ids

    def as_published(self, given: Mapping[str, Expr] = {}) -> dict[str, Expr]:
        """As `initial`, with a symbol for each value that is lacking. A user may yet give those."""
        return self.initial({name: sym(f"@lacking:{name}") for name in self.lacking} | dict(given))

    def label(self, name: str) -> str:
        """An id, with its SBML name if it has one: `species_2 (glucose)`."""
        return f"{name} ({self.names[name]})" if name in self.names else name
