"""The parts of a formula that change in steps: conditions and staircases."""

from collections.abc import Collection, Iterable

from sbmlabm.expressions.factors import largest_parts
from sbmlabm.expressions.functions import COMPARISONS, STAIRS
from sbmlabm.expressions.tree import Expr, apply, symbols_of, walk


def is_step(x: Expr) -> bool:
    return x.boolean or x.op in STAIRS


def is_simple_step(x: Expr) -> bool:
    """One that is not joined from others by `and`, `or` or `not`."""
    return x.op in COMPARISONS or x.op in STAIRS


def is_smooth(x: Expr, moving: Collection[str]) -> bool:
    """Whether it has no steps as the moving symbols change."""
    tests = (y if is_step(y) else y.args[0] for y in walk(x) if is_step(y) or y.op == "if")
    return all(test.symbols.isdisjoint(moving) for test in tests)


def read_smoothly(x: Expr) -> frozenset[str]:
    """The symbols that it reads other than through a step."""
    return symbols_of(y for y in walk(x, leaf=is_step) if y.op == "sym")


def steps_on(formulas: Iterable[Expr], names: Collection[str]) -> list[Expr]:
    """The largest steps in the formulas that read these symbols."""
    return [x for x in largest_parts(formulas, is_step) if not x.symbols.isdisjoint(names)]


def turning_true(x: Expr, names: Collection[str]) -> list[Expr]:
    """Conditions of which one turns true at each step that these symbols cause in the formula."""
    steps = [y for y in walk(x) if is_simple_step(y) and not y.symbols.isdisjoint(names)]
    tests = [y if y.boolean else y > 2 * apply("floor", y / 2) for y in steps]
    return [side for test in tests for side in (test, ~test)]
