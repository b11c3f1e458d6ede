"""Formulas as numbers, for judging what a model means. Nothing that is simulated depends on these."""

import math
import zlib
from collections.abc import Mapping

from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.tree import Expr, Rewriter, num, substitute
from sbmlabm.plan.model import Plan
from sbmlabm.plan.symbols import NOW, PARAMETER
from sbmlabm.plan.types import AgentType, State


def _number(x: Expr) -> float:
    return x.value if x.op == "num" else math.nan


def at_start(plan: Plan, x: Expr, state: Mapping[str, Expr]) -> float:
    """With the model's own parameters. NaN if it depends on a table, or on a draw that is not uniform."""
    x = Rewriter(lambda y: num(0.5) if y.op == "draw" and y.value[0] == "uniform" else None)(substitute(x, state))
    values = {PARAMETER + name: num(value) for name, value in plan.spec.parameters.items()}
    return _number(substitute(x, values | {NOW: num(plan.spec.run.start)}))


def first_states(plan: Plan, agent_type: AgentType) -> list[State]:
    return [entry.values for entry in plan.founders if entry.type is agent_type] or [agent_type.base]


def somewhere(x: Expr) -> float:
    """At a fixed point with nothing special about it, where formulas that differ will not happen to agree."""
    point = {name: num(1 + zlib.crc32(name.encode()) / 2**32) for name in x.symbols}
    return _number(substitute(write_out(x), point | {NOW: num(math.e)}))


def agree(a: Expr, b: Expr) -> bool:
    return somewhere(a) != 0 and math.isclose(somewhere(a), somewhere(b), rel_tol=1e-9)
