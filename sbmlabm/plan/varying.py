"""Differences between fresh agents: the factors of `vary`, and starting values that read traits."""

from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.tree import Expr, substitute, sym
from sbmlabm.sbml import Equations, growing

_TRAIT = "@trait:"


def trait_value(name: str) -> Expr:
    """How `set` and `vary` name the value that the same agent gets for a trait."""
    return sym(_TRAIT + name)


class TraitNames:
    """A top-level parameter keeps its name, as in `traits: {r: r}`."""

    def __init__(self, traits: Iterable[str], parameters: Collection[str]) -> None:
        self._traits = [name for name in traits if name not in parameters]

    def read(self, name: str) -> Expr | None:
        return trait_value(name) if name in self._traits else None

    def known(self) -> Iterable[str]:
        return self._traits

    def hint(self, name: str) -> str:
        return ""


def ids_to_vary(key: str, equations: Equations, traits: Iterable[str], from_outside: Collection[str]) -> list[str]:
    """The ids that a key of `vary` stands for. A pattern leaves out logical levels, and what follows from others."""
    if set(key).isdisjoint("*?["):
        return [key]
    determined = {*equations.initial_assignments, *equations.rate_rules, *from_outside}
    determined |= {name for name, x in equations.variables.items() if x.is_level or name.startswith(growing.PARAMETER)}
    free = [name for name in (*equations.variables, *traits) if name not in determined]
    # The local parameter `R1.k` is also `R1_k`, and its own id is `k`.
    spellings = {name: (name, name.replace(".", "_"), name.rpartition(".")[2]) for name in free}
    if found := [name for name in free if any(fnmatchcase(x, key) for x in spellings[name])]:
        return found
    raise ModelError(f"{key!r} matches no id that is free of rules and initial assignments.{suggestion(key, free)}")


def with_traits_read(values: Mapping[str, Expr], traits: Collection[str]) -> dict[str, Expr]:
    """Puts each trait's value into the values that read it, so that they all share its draws."""
    reads = {name: [x for x in traits if trait_value(x).value in values[name].symbols] for name in traits}
    try:
        order = list(TopologicalSorter(reads).static_order())
    except CycleError as error:
        raise ModelError(f"The starting value of the trait {error.args[1][0]!r} depends on itself.") from None
    known: dict[str, Expr] = {}
    for name in order:
        known[trait_value(name).value] = substitute(values[name], known)
    return {name: substitute(value, known) for name, value in values.items()}
