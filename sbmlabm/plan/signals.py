"""Signals: values that agents read and others change, and the names by which formulas refer to them."""

from dataclasses import dataclass

from sbmlabm.expressions.margins import gross
from sbmlabm.expressions.tree import ZERO, Expr
from sbmlabm.plan.symbols import STORED

SIGNAL, SUPPLY = "@signal:", "@supply:"
SLOPE = "@slope:"  # before a signal: its derivative in time


@dataclass(frozen=True)
class Signal:
    """A reading of the one agent of the type `source`, or that reading's derivative in time."""

    source: str
    reading: str
    is_rate: bool = False

    @property
    def label(self) -> str:
        return f"rateOf({self.source}.{self.reading})" if self.is_rate else f"{self.source}.{self.reading}"

    @property
    def name(self) -> str:
        return SIGNAL + self.label

    @property
    def mean(self) -> str:
        """The source's variable that becomes the signal's mean over an exchange step."""
        return f"@mean:{self.label}"

    @property
    def weight(self) -> str:
        """One over the length of that step."""
        return f"@weight:{self.label}"

    def floor(self, formula: Expr) -> Expr:
        """The size that its tolerance is a share of when it is near zero. A rate is a difference of larger terms."""
        return gross(formula) if self.is_rate else ZERO


def is_signal(name: str) -> bool:
    """Whether the scheduler gives this as a polynomial in time, as it also does the supply of a pool."""
    return name.startswith((SIGNAL, SUPPLY))


def is_from_others(name: str) -> bool:
    """A signal, or what an agent stores of its surroundings."""
    return is_signal(name) or name.startswith(STORED)
