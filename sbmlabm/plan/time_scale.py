"""A rough time scale of a model, in its own unit of time.

It only gives first guesses, which then adapt. One that is too short costs a few doublings at the start of a run, so
the shortest that can be found is taken.
"""

import math
import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.tree import ONE, TIME, ZERO, Expr, num, product, substitute, substitution, walk
from sbmlabm.plan.founders import Founders
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.processes import Processes
from sbmlabm.plan.sizes import typical_value
from sbmlabm.plan.symbols import COUNT, NOW, WEIGHT, of_member
from sbmlabm.plan.types import AgentType

_TIMES = [16.0**power for power in range(-12, 13)]
_MOST_PROBED = 20  # formulas of one type
Lower = Callable[[Expr], Expr]


def _number(x: Expr, t: float) -> float:
    value = substitute(x, {NOW: num(t)})
    return value.value if value.op == "num" else math.nan


def _time_to_gather(rate: Expr, amount: float = 1.0) -> float:
    if NOW not in rate.symbols:
        speed = abs(_number(rate, 0))
        return amount / speed if speed > 0 else math.inf
    return next((t for t in _TIMES if abs(_number(rate, t)) * t >= amount), math.inf)


def _times_of_turns(formulas: Iterable[Expr], lower: Lower) -> Iterator[float]:
    """When each comparison with the time first changes, and each wave or staircase in it has come round."""
    parts = [x for x in walk(*formulas) if NOW in x.symbols and x.op in ("lt", "le", "sin", "cos", "floor", "ceil")]
    for x in parts[:_MOST_PROBED]:
        probed = lower(x if x.boolean else x.args[0])
        first = _number(probed, _TIMES[0])
        yield next((t / 16 for t in _TIMES if abs(_number(probed, t) - first) >= 1), math.inf)


def _of_dynamics(processes: Processes, state: Mapping[str, Expr], lower: Lower) -> Iterator[float]:
    """The time in which a variable typically changes by its own size, or a jump happens."""
    sizes = {name: abs(_number(state.get(name, ZERO), 0)) for name in processes.drift}
    times = [_time_to_gather(substitute(lower(processes.drift[x]), {NOW: ZERO}), s) for x, s in sizes.items() if s > 0]
    times += [_time_to_gather(lower(jump.propensity)) for jump in processes.jumps[:_MOST_PROBED]]
    yield statistics.median_low([t for t in times if 0 < t < math.inf] or [math.inf])
    yield from _times_of_turns(processes.formulas(), lower)


def time_scale(
    types: Mapping[str, AgentType],
    processes: Mapping[str, Processes],
    founders: Sequence[Founders],
    rules: Sequence[Interaction],
    parameters: Mapping[str, float],
) -> float:
    typical, states, counts, times = typical_value(parameters), {}, {WEIGHT.value: ONE}, list[float]()

    def lowering(values: Mapping[str, Expr]) -> Lower:
        """Puts in numbers for all but the time."""
        put_in, at_any_time = substitution(values), typical_value(parameters, TIME)
        return lambda x: at_any_time(put_in(write_out(x)))

    for name, agent_type in types.items():
        own = [entry for entry in founders if entry.type is agent_type]
        states[name] = {x: typical(value) for x, value in (own[0].typical_values() if own else agent_type.base).items()}
        counts[COUNT + name] = num(max(1, sum(_number(typical(entry.count), 0) for entry in own)))
        times += _of_dynamics(processes[name], states[name], lowering(states[name]))
    for rule in rules:
        inputs = {of_member(m.index, x).value: value for m in rule.inputs for x, value in states[m.type.name].items()}
        lower, sizes = lowering(inputs | counts), sorted(counts[COUNT + m.type.name].value for m in rule.inputs)
        partners = [] if rule.spec.where else sizes[:-1]  # few are near
        if rule.rate is not None:  # as an agent of the most numerous input meets it
            times.append(_time_to_gather(lower(rule.rate) * product([ONE, *partners])))
        times += _times_of_turns(rule.trigger_formulas(), lower)
    return min((t for t in times if 0 < t < math.inf), default=1.0)
