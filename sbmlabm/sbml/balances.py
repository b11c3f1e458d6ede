"""Balances: fast reactions, and algebraic rules with no closed form, which hold at all times.

Each has a residual, which is the rate law or the rule, and a direction in which it moves the variables. Its *flux*
along that direction is what keeps the residual from changing as all else moves, so a solver follows it as a plain ODE.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

import numpy as np

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.expressions.calculus import Derivative
from sbmlabm.expressions.linear import solve
from sbmlabm.expressions.tree import ONE, ZERO, Expr, Rewriter, apply, substitution, sym, symbols_of, total, walk, where
from sbmlabm.sbml.equations import AlgebraicRule, Reaction

FLUX = "@flux:"  # before the name of a balance
_TRACE = 1e-8  # of all that a group moves
_FINITE_SPEED = 1e-9  # of the fast reactions' own; it shares a flux between those that are redundant


@dataclass(frozen=True)
class Balance:
    name: str  # of the reaction, or of the variable that the rule determines
    label: str
    residual: Expr
    changes: Mapping[str, Expr]
    is_reaction: bool


def balances_of(reactions: Mapping[str, Reaction], rules: Mapping[str, AlgebraicRule]) -> list[Balance]:
    fast = {name: reaction for name, reaction in reactions.items() if reaction.fast and reaction.changes}
    return [
        *(Balance(name, f"the fast reaction {name!r}", x.rate, x.changes, True) for name, x in fast.items()),
        *(Balance(name, x.label, x.residual, {name: ONE}, False) for name, x in rules.items()),
    ]


class Group:
    """Balances that have to be solved together."""

    def __init__(self, members: Sequence[Balance]) -> None:
        self.members = members = sorted(members, key=lambda balance: not balance.is_reaction)
        self.moved = list(dict.fromkeys(name for balance in members for name in balance.changes))
        self.formulas = [x for balance in members for x in (balance.residual, *balance.changes.values())]
        self.symbols = symbols_of(self.formulas).union(self.moved)
        self.label = members[0].label + f" with {len(members) - 1} more" * (len(members) > 1)
        # Reactions in a cycle go on running in a steady state. Only stoichiometries that are numbers show one.
        self.may_cycle = len(members) > 1 and any(x.op != "num" for one in members for x in one.changes.values())

    @cached_property
    def balances(self) -> list[Balance]:
        """The members, but a reaction that is a combination of earlier ones is added to the laws of those."""
        limits.BALANCES.check(len(self.members))
        if len(self.members) == 1 or self.may_cycle:
            return self.members
        kept, directions = list[Balance](), np.empty((len(self.moved), 0))
        for balance in self.members:
            own = np.array([balance.changes.get(name, ZERO).value for name in self.moved])
            weights = np.linalg.lstsq(directions, own, rcond=None)[0].round(12)
            if abs(directions @ weights - own).max() > 1e-9 * abs(own).max():
                kept, directions = [*kept, balance], np.column_stack([directions, own])
            else:
                terms = (float(weight) * balance.residual for weight in weights)
                kept = [replace(x, residual=x.residual + term) for x, term in zip(kept, terms, strict=True)]
        return kept

    @cached_property
    def slopes(self) -> list[list[Expr]]:
        """Of each residual, along each direction."""
        directions = [Derivative(balance.changes) for balance in self.balances]
        return [[along(balance.residual) for along in directions] for balance in self.balances]

    def _is_one_way(self, balance: Balance) -> bool:
        """Whether it runs until a reactant is used up."""
        parts = walk(balance.residual, leaf=lambda x: x.symbols.isdisjoint(self.moved))
        sums = [x for x in parts if x.op in ("add", "sub") and _meet(x.symbols, self.moved)]
        return balance.is_reaction and not any(map(_subtracts, walk(*sums)))

    @cached_property
    def used_up(self) -> frozenset[str]:
        """The variables of which the group may leave nothing."""
        changes = (item for x in filter(self._is_one_way, self.members) for item in x.changes.items())
        return frozenset(name for name, change in changes if any(map(_subtracts, walk(change))))

    @cached_property
    def competes(self) -> bool:
        """Whether the outcome may depend on the way there, as that of `A => B` beside `A => C` does."""
        return sum(map(self._is_one_way, self.balances)) > 1

    def _refuse_uneven_contest(self, velocities: Mapping[str, Expr]) -> None:
        """What is left of a reactant, times the change in its partner, would decide who gets a steady supply."""
        if all(velocities.get(name, ZERO) is ZERO for name in self.used_up):
            return
        for one, other in permutations(filter(self._is_one_way, self.balances), 2):
            read = one.residual.symbols.intersection(self.moved)
            for name in sorted(read & other.residual.symbols if len(read) > 1 else ()):
                if all(any(map(_subtracts, walk(x.changes.get(name, ZERO)))) for x in (one, other)):
                    raise ModelError(
                        f"Cannot share {name!r} between {one.label} and {other.label}, which both use it up while "
                        "other reactions go on. Make them ordinary reactions with large rate constants."
                    )

    def _disturbance(self, law: Expr, slope: Derivative) -> Expr:
        """Leaves out the change of a factor such as an enzyme. It multiplies 0, and would magnify the error in that."""
        if law.op in ("mul", "div") and law.args[1].symbols.isdisjoint(self.moved):
            inner = self._disturbance(law.args[0], slope)
            return inner * law.args[1] if law.op == "mul" else inner / law.args[1]
        if law.op == "mul" and law.args[0].symbols.isdisjoint(self.moved):
            return law.args[0] * self._disturbance(law.args[1], slope)
        if law.op == "if":
            return where(law.args[0], *(self._disturbance(arm, slope) for arm in law.args[1:]))
        return -self._disturbance(law.args[0], slope) if law.op == "neg" else slope(law)

    def fluxes(self, velocities: Mapping[str, Expr]) -> list[Expr]:
        """`velocities` are the derivatives that time and the variables have without the balances."""
        self._refuse_uneven_contest(velocities)
        slope, matrix, right = Derivative(velocities), [[-x for x in row] for row in self.slopes], []
        reactions = [i for i, balance in enumerate(self.balances) if balance.is_reaction]
        redundant = self.may_cycle or self.competes
        lag = _FINITE_SPEED * total(abs(self.slopes[i][i]) for i in reactions) if redundant else ZERO
        for i, balance in enumerate(self.balances):
            vanishes = balance.is_reaction and not self.may_cycle
            right.append(self._disturbance(balance.residual, slope) if vanishes else slope(balance.residual))
            matrix[i][i] += lag if balance.is_reaction else ZERO
            if vanishes and self._is_one_way(balance):  # one that speeds itself up, as `A + B => 2 B` can, stands still
                stable = self.slopes[i][i] <= 0
                matrix[i], right[i] = [where(stable, x, 0) for x in matrix[i]], where(stable, right[i], 0)
        return list(map(self._with_traces(), solve(matrix, right)))

    def _with_traces(self) -> Rewriter:
        """Once its reactants are used up, a reaction has no slopes, and its flux is a limit. A trace gives that."""
        trace = _TRACE * total(abs(sym(name)) for name in self.moved)
        return substitution({name: apply("max", sym(name), trace) for name in self.used_up})


def groups_of(balances: Iterable[Balance]) -> list[Group]:
    groups: list[Group] = []
    for balance in balances:
        own = Group([balance])
        joined = [x for x in groups if _meet(x.symbols, own.moved) or _meet(own.symbols, x.moved)]
        groups = [x for x in groups if x not in joined]
        groups.append(Group([*(other for group in joined for other in group.members), balance]))
    return groups


def _subtracts(x: Expr) -> bool:
    return x.op in ("sub", "neg") or (x.op == "num" and x.value < 0)


def _meet(names: frozenset[str], others: Collection[str]) -> bool:
    return not names.isdisjoint(others)
