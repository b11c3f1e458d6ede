"""Ends a run in which a changing variable is NaN or infinite.

Values are checked when they are stored. A closed form can go wrong later, and then stays so, which is found when it is
read, when its agent is removed, or at the end. Solvers check their own steps, and counts are checked as counts.
"""

from collections.abc import Callable, Collection, Mapping

from sbmlabm.codegen.function import Function
from sbmlabm.codegen.views import View
from sbmlabm.expressions.intervals import greatest
from sbmlabm.expressions.tree import INF, Expr, sym, total, where


def _is_checked(view: View, name: str) -> bool:
    agent_type = view.motion.type
    return name in agent_type.changing and name not in agent_type.discrete and name in view.layout.offsets


def require_finite(f: Function, view: View, values: Mapping[str, Expr]) -> None:
    """One test serves for all the variables, and which one it is is only worked out if that fails."""
    sizes = {name: abs(value) for name, value in values.items() if _is_checked(view, name)}
    names, type_name = list(sizes), view.motion.type.name

    def message(size: float, index: float) -> str:
        what = "infinite. Does it overflow" if size > 0 else "not a number. Is a root or logarithm taken of a negative"
        return f"{type_name}.{names[int(index)]} is {what}, or is there a division by zero?"

    size = total(sizes.values())
    f.require(size < INF, size, message, greatest(*(where(x < INF, 0, i) for i, x in enumerate(sizes.values()))))


def unsolved(view: View, names: Collection[str]) -> list[str]:
    """Those of these variables that may have stopped being finite since they were stored."""
    solved = set(view.motion.solved)
    return [name for name in view.layout.offsets if name in names and name not in solved and _is_checked(view, name)]


def require_still_finite(f: Function, view: View, names: Collection[str], now: Callable[[Expr], Expr]) -> None:
    require_finite(f, view, {name: now(sym(name)) for name in unsolved(view, names)})
