"""About how many jumps a run makes, from the rate equations of one founder, and which mode would make fewer."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sbmlabm.dynamics.leaps.linear import FEWEST_MOLECULES
from sbmlabm.expressions.functions import LOOKUPS, OPERATORS
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.tree import ZERO, Expr, num, substitution, total, walk
from sbmlabm.plan.explain.probing import first_states
from sbmlabm.plan.explain.wording import listed
from sbmlabm.plan.model import Plan
from sbmlabm.plan.sizes import typical_value
from sbmlabm.plan.symbols import NOW, PARAMETER
from sbmlabm.plan.type_plans import TypePlan

_MOST_OPERATIONS = 1_000_000  # after which the rates are taken to stay as they are
_SLOW_RUN, _BUSY_AGENT = 1e8, 1e5  # jumps: a few seconds' worth; and enough to be worth leaping over
_ABUNDANT = 5 * FEWEST_MOLECULES


class Effort(NamedTuple):
    """Expected firings in one agent, by jump."""

    firings: np.ndarray
    scarce: np.ndarray  # those while it changes a species that has few molecules and is used up


def _evaluator(formulas: Sequence[Expr], names: Sequence[str]) -> tuple[Callable[..., np.ndarray], int]:
    """A function of the values of these names, and its number of operations. What else they read is NaN."""
    order = list(walk(*formulas))
    fixed = {x: x.value if x.op == "num" else math.nan for x in order}
    places = {name: place for place, name in enumerate(names)}
    given = [(x, places[x.value]) for x in order if x.op == "sym" and x.value in places]
    steps = [x for x in order if x.op in OPERATORS or x.op in LOOKUPS]

    def evaluate(*point: float) -> np.ndarray:
        values = fixed | {x: float(point[index]) for x, index in given}
        for x in steps:
            arguments = [values[arg] for arg in x.args]
            values[x] = x.value.evaluate(x.op, *arguments) if x.op in LOOKUPS else OPERATORS[x.op](*arguments)
        return np.array([values[x] for x in formulas], float)

    return evaluate, len(order)


def effort_of(plan: Plan, type_plan: TypePlan) -> Effort | None:
    """None if the rates cannot be told without simulating. Events and interactions are left out."""
    motion, run, jumps = type_plan.motion, plan.spec.run, type_plan.motion.jumps
    if not jumps or run.until is None:
        return None
    typical = typical_value(plan.spec.parameters, num(run.start))
    start = {name: typical(x) for name, x in first_states(plan, type_plan.type)[0].items()}
    changing = set(motion.drift).union(*(jump.changes for jump in jumps))
    names = {name: row for row, name in enumerate(x for x in start if x in changing)}
    constants = {PARAMETER + name: num(x) for name, x in plan.spec.parameters.items()}
    put_in = substitution(constants | {name: x for name, x in start.items() if name not in names})
    in_time = substitution(motion.switches)
    drifts = [in_time(motion.drift.get(name, ZERO)) for name in names]
    evaluate, operations = _evaluator(
        [put_in(write_out(x)) for x in (*(j.propensity for j in jumps), *drifts)], [NOW, *names]
    )
    at_start = substitution(start)
    changes = np.zeros((len(names), len(jumps)))
    for column, jump in enumerate(jumps):
        for name in jump.changes.keys() & names.keys():
            changes[names[name], column] = typical(at_start(jump.changes[name])).value
    return _integrate(evaluate, operations, changes, np.array([start[x].value for x in names]), run.start, run.until)


def _integrate(
    evaluate: Callable[..., np.ndarray], operations: int, changes: np.ndarray, y: np.ndarray, start: float, until: float
) -> Effort | None:
    from scipy.integrate import LSODA  # slow to import

    count, is_changed, is_used_up = changes.shape[1], changes != 0, (changes < 0).any(axis=1)

    def slopes(t: float, y: np.ndarray) -> np.ndarray:
        values = evaluate(t, *y)
        return changes @ values[:count].clip(0) + values[count:]

    def rates(t: float, y: np.ndarray) -> np.ndarray:
        each = evaluate(t, *y)[:count].clip(0)
        return np.array([each, each * is_changed[(y < _ABUNDANT) & is_used_up].any(axis=0)])

    with warnings.catch_warnings(action="ignore"):
        if until <= start or not np.isfinite([*y, *slopes(start, y)]).all():
            return None
        solver = LSODA(slopes, start, y, until, rtol=1e-2, atol=1e-3, max_step=(until - start) / 20)
        sums, last = np.zeros((2, count)), rates(start, y)
        while solver.status == "running" and (solver.nfev + len(y)) * operations < _MOST_OPERATIONS:
            t = solver.t
            solver.step()
            earlier, last = last, rates(solver.t, solver.y)
            sums += (earlier + last) / 2 * (solver.t - t)
        sums += last * (until - solver.t)
    return Effort(*sums) if np.isfinite(sums).all() else None


def _founders(plan: Plan, type_plan: TypePlan) -> float:
    counts = total(entry.count for entry in plan.founders if entry.type is type_plan.type)
    return max(1, typical_value(plan.spec.parameters)(counts).value)


def describe_effort(plan: Plan, effort: Effort | None) -> str:
    if effort is None:
        return ""
    firings = float(f"{effort.firings.sum():.1g}")
    return f"about {firings:g} firings in an agent that lives until {plan.spec.run.until:g}, by its rate equations"


def effort_notes(plan: Plan, type_plan: TypePlan, effort: Effort | None) -> Iterator[str]:
    if effort is None or plan.stop_when is not None:  # which usually comes with an `until` that is never reached
        return
    jumps, modes, agents = type_plan.motion.jumps, type_plan.type.modes, _founders(plan, type_plan)
    exact = np.where([modes[jump.reaction] == "adaptive" for jump in jumps], effort.scarce, effort.firings)
    if exact.sum() < _BUSY_AGENT or agents * exact.sum() < _SLOW_RUN:
        return
    size = f"{type_plan.name} makes up to {agents * exact.sum():.1g} exact jumps in a run, which may take long."
    if effort.scarce.sum() < exact.sum() / 100:
        yield (
            f"{size} Nearly all involve very many molecules, so the mode `adaptive` would leap over them. "
            "If there should be fewer molecules, check `system_size`."
        )
    else:
        busiest = [jump.reaction for jump, firings in zip(jumps, exact, strict=True) if firings > exact.sum() / 20]
        yield (
            f"{size} Many change species of few molecules, which `adaptive` cannot leap, though it may slow them. If "
            "their noise does not matter, "
            f"make the busiest `reactions` `deterministic`: {listed(busiest) or 'none stands out'}."
        )
