"""The agents that a run starts with."""

from collections.abc import Mapping, Sequence

import numpy as np

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import ONE, TIME, ZERO, Expr, apply, num, substitute, sym
from sbmlabm.plan.counts import nearest_whole
from sbmlabm.plan.geography import Geography
from sbmlabm.plan.scopes import Scope
from sbmlabm.plan.symbols import BORN, COLUMN, FOCUS, SITE, Check
from sbmlabm.plan.types import AgentType, State
from sbmlabm.plan.value_checks import check_values
from sbmlabm.sbml.assigning import refuse_two_spellings
from sbmlabm.spec.faults import at_path
from sbmlabm.spec.tables import read_table

_ADVICE = " If the model's amounts are not counts, give the type a `system_size`: molecules per unit of substance."


class Founders:
    """An entry of `initial`."""

    simulated: Expr | None = None  # how many of them a sample has
    sites: np.ndarray | None = None  # the indexes of those that each get `count` agents
    is_everywhere = False  # each site with room does

    def __init__(self, index: int, types: Mapping[str, AgentType], scope: Scope) -> None:
        entry = scope.spec.initial[index]
        self.type, self.where = types[entry.type], scope.spec.where("initial", index)
        self.data = np.empty((0, 0))
        given = self.type.resolve_set(entry.set, "initial", index, "set")
        with scope.spec.blame("initial", index):
            self.count = scope.resolve_start(
                entry.count, allow={"draw", "site"} if entry.sites is not None else {"draw"}
            )
            if entry.table is not None:
                given = self._from_table(read_table(entry.table))
            self.values = self.type.fresh(given)
            self.type.refuse_unknown_volumes(self.values)
            self.checks = self._place(scope.geography, entry.sites, given.get("site")) if scope.geography else []
            self.checks += [
                _is_a_number(f"{self.type.name}.{name}", self.values[self.type.variable(name)])
                for name in [*self.type.starts, *given]
            ]
            age = TIME - self.values[BORN]
            self.checks.append(Check(age >= 0, age, lambda age: f"The age is negative ({age:g})."))
            self.checks += check_values(self.type, self.values, self.values, f"{self.type.name}.", _ADVICE)
            for check in self.checks:
                if check.holds is ZERO and check.value.op == "num":
                    raise ModelError(check.message(check.value.value))
        self.checks = [check for check in self.checks if check.holds is not ONE]

    @property
    def count_check(self) -> Check:
        whole, is_whole = nearest_whole(self.count)
        message = "the count is {:.12g}, which is not a whole number of agents.".format
        return Check((whole >= 0) & is_whole, self.count, message)

    def _place(self, geography: Geography, sites: list[str] | str | None, given: Expr | None) -> list[Check]:
        if sites is None:
            site = geography.any_site(self.type.name)
            self.values = geography.placed(self.values, site)
            number = geography.number(site) if given is None else substitute(given, {SITE: site})
            return [geography.check(number, f"A {self.type.name}")]
        self.is_everywhere = sites == "all"
        with at_path("sites"):
            self.sites = None if self.is_everywhere else geography.sites.indexes(sites)
        self.values, self.count = geography.placed(self.values, sym(FOCUS)), substitute(self.count, {SITE: sym(FOCUS)})
        return []

    def _from_table(self, table: Mapping[str, np.ndarray]) -> dict[str, Expr]:
        columns = {}
        for heading, values in table.items():
            name = heading[1:-1] if heading in ("(run)", "(agent)") else heading
            # A final table also shows what rules determine, and that follows from the rest.
            derived = "agent" in table and name in self.type.readings and not self._is_assignable(name)
            if heading not in ("run", "agent") and not derived:
                columns[name] = values
        refuse_two_spellings(columns, self.type.variable)
        if self.type.position:
            self.type.position.refuse_outside(columns)
        rows = len(next(iter(table.values()), ()))
        self.count, self.data = num(rows), np.array([*columns.values()], float).reshape(len(columns), rows).T.copy()
        return {name: sym(f"{COLUMN}{i}") for i, name in enumerate(columns)}

    def typical_values(self) -> State:
        medians = {f"{COLUMN}{i}": num(np.median(abs(x))) for i, x in enumerate(self.data.T) if len(x)}
        return {name: substitute(value, medians) for name, value in self.values.items()}

    def _is_assignable(self, name: str) -> bool:
        try:
            self.type.variable(name)
        except ModelError:
            return False
        return True


def refuse_overfilling(founders: Sequence[Founders], geography: Geography, scope: Scope) -> None:
    """Finds what shows without running: too many exclusive agents, or two at one site."""
    room, taken = geography.sites.count, np.empty(0, np.int64)
    for index, entry in enumerate(founders):
        if entry.type.name not in geography.exclusive or entry.count.op != "num":
            continue
        count, listed = round(entry.count.value), np.empty(0, np.int64) if entry.sites is None else entry.sites
        taken, counts = np.unique(np.concatenate([taken, *[listed] * min(count, 2)]), return_counts=True)
        wanted = count * (room if entry.is_everywhere else 1 if entry.sites is None else len(listed))
        with scope.spec.blame("initial", index):
            for site in taken[counts > 1][:1]:
                raise ModelError(f"The site {geography.sites.name_of(site)} has room for only one exclusive agent.")
            if wanted > room:
                raise ModelError(f"These are {wanted:,} exclusive agents, and there are {room:,} sites with room left.")
        room -= wanted


def _is_a_number(label: str, value: Expr) -> Check:
    message = f"{label} would be not a number. Is a distribution's parameter out of range?"
    return Check(apply("eq", value, value), value, lambda _: message)
