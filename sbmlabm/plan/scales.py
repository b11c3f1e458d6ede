"""The typical sizes of a type's variables, which absolute tolerances are shares of."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from sbmlabm.expressions.tree import NAN, ONE, ZERO, Expr, Rewriter, num, substitution
from sbmlabm.plan.symbols import NOW, PARAMETER
from sbmlabm.plan.types import AgentType, State
from sbmlabm.sbml.equations import Variable

_TYPICAL: dict[str, Callable[..., Expr]] = {
    "uniform": lambda: num(0.5),
    "normal": lambda: num(0.5),
    "exponential": lambda: ONE,
    "gamma": lambda shape: shape,
    "beta": lambda a, b: a / (a + b),
    "binomial": lambda n, p: n * p,
    "poisson": lambda mean: mean,
}


def typical_value(parameters: Mapping[str, float], time: Expr = ZERO) -> Rewriter:
    """Puts in the parameters, and a typical value for each draw."""

    def rule(x: Expr) -> Expr | None:
        if x.op == "sym":
            return time if x.value == NOW else num(parameters.get(x.value.removeprefix(PARAMETER), math.nan))
        return _TYPICAL[x.value[0]](*x.args) if x.op == "draw" else NAN if x.op == "hazard" else None

    return Rewriter(rule)


def _positive(x: Expr) -> float | None:
    return abs(x.value) if x.op == "num" and 0 < abs(x.value) < math.inf else None


class Scale(NamedTuple):
    typical: float  # the least size that it is given; if none, the least of its volume, its rates and the others' sizes
    stated: float  # its initial size, or else its volume: what roadrunner multiplies an `atol` by


def _least(values: Iterable[Expr]) -> float:
    return min((size for x in values if (size := _positive(x))), default=math.inf)


def scales_of(
    agent_type: AgentType, drift: Mapping[str, Expr], variables: Collection[str], later: Iterable[State]
) -> dict[str, Scale]:
    """`later` are values that founders, kernels and events put in place of the initial ones."""
    typical = typical_value(agent_type.scope.spec.parameters)
    start = {name: typical(value) for name, value in agent_type.base.items()}
    at_start = substitution(start)
    changes = ({name: typical(at_start(x)) for name, x in state.items()} for state in later)
    states = [start, *(start | change for change in changes if any(x is not start.get(n) for n, x in change.items()))]
    sizes = {name: _least(state.get(name, ZERO) for state in states) for name in variables}
    smallest, readers, scales = min(*sizes.values(), math.inf), [at_start, *map(substitution, states[1:])], {}
    for name, size in sizes.items():
        variable = agent_type.own.get(name, Variable("parameter"))
        in_volume = variable.compartment and not variable.stores_concentration
        volume = _positive(typical(at_start(agent_type.readings[variable.compartment or ""]))) if in_volume else None
        initial = _positive(start.get(name, ZERO))
        if initial is None:
            size = min(smallest, volume or 1, _least(typical(read(drift.get(name, ZERO))) for read in readers))
        scales[name] = Scale(size, initial or volume or 1)
    return scales


def typical_size(agent_type: AgentType, x: Expr, scales: Mapping[str, Scale]) -> float:
    values = agent_type.base | {name: num(scale.typical) for name, scale in scales.items()}
    return _positive(typical_value(agent_type.scope.spec.parameters)(substitution(values)(x))) or 0.0
