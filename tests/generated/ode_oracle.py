"""Solves a network's ODEs by SciPy's LSODA, in short steps that end at every switch."""

import ast
import random
import warnings

import numpy as np
from generated.networks import FUNCTIONS, as_python
from generated.variants import TIMES, UNTIL, Undecided
from scipy.integrate import LSODA

MOST_STEPS, MOST_SWITCHES = 20_000, 200


def decided_solution(network, tolerance):
    """Gives the values at TIMES and the error that each may have.

    The model is solved again with its numbers moved by a hundredth of the tolerance, either way. If that uses up half
    of the tolerance, as chaos or a grazed threshold does, no solver can be held to it.
    """
    values, peaks = solve(network)
    allowed = tolerance * (abs(values) + peaks / 100) + 1e-25  # above the solver's own `atol`
    for nudge in (tolerance / 100, -tolerance / 100):
        if (abs(solve(network, nudge, atol=1e-40)[0] - values) > allowed / 2).any():
            raise Undecided("it is ill-conditioned")
    return values, allowed


class _Switches(ast.NodeTransformer):
    """Replaces each comparison by a truth value that is held through a step."""

    def __init__(self, landmarks):
        self.conditions = [as_python(landmark) for landmark in landmarks]

    def visit_Compare(self, node):
        self.conditions.append(ast.unparse(node))
        return ast.parse(f"held[{len(self.conditions) - 1}]", mode="eval").body

    def hold(self, formula):
        return ast.unparse(self.visit(ast.parse(as_python(formula))))


def solve(network, nudge=0.0, atol=1e-30):
    """Gives the values at TIMES, and the greatest size of each variable."""
    names, stream = list(network.start), random.Random(0)

    def nudged(values):
        return {name: value * (1 + nudge * stream.uniform(-1, 1)) for name, value in values.items()}

    scope, switches = FUNCTIONS | nudged(network.values()), _Switches(network.landmarks)
    floors = np.array([0 if name.isupper() else -np.inf for name in names])

    def function(formulas):
        compiled = eval(f"lambda time, held, {', '.join(names)}: [{', '.join(formulas)}]", scope)
        return lambda time, y, held=None: compiled(time, held, *np.maximum(y, floors).tolist())

    rates = function([switches.hold(_derivative(network, name)) for name in names])
    triggers = function([switches.hold(event.trigger) for event in network.events])
    assigned = function([as_python(event.value) for event in network.events])
    delays = [eval(event.delay or "0", scope) for event in network.events]
    conditions = function(switches.conditions)

    time, y = 0.0, np.array(list(nudged(network.start).values()))
    were_true, pending, rows, steps = [True] * len(delays), [], {}, []
    for _ in range(MOST_SWITCHES):
        steps.append(y)
        held = conditions(time, y)
        are_true = triggers(time, y, held)
        for index, event in enumerate(network.events):
            if are_true[index] and not were_true[index]:
                pending.append((time + delays[index], names.index(event.target), assigned(time, y)[index]))
        were_true, pending = are_true, sorted(pending)
        if pending and pending[0][0] <= time:
            _, target, value = pending.pop(0)
            if pending and pending[0][0] <= time:
                raise Undecided("two events coincide")
            y = np.where(np.arange(len(y)) == target, value, y)
            continue
        if time in TIMES:
            rows[time] = y
        if time == UNTIL:
            return np.array(list(rows.values())), np.abs(steps).max(axis=0)
        end = min(stop for stop in (*TIMES, *(due for due, _, _ in pending)) if stop > time)
        time, y = _advance(rates, conditions, time, y, end, atol, steps)
    raise Undecided("it chatters")


def _derivative(network, name):
    terms = [f"{n} * ({reaction.law})" for reaction in network.reactions for n in reaction.change([name]) if n]
    if network.growth and name.isupper():
        terms.append(f"-{network.growth} * {name}")
    return " + ".join([network.rules.get(name, "0"), *terms])


def _advance(rates, conditions, time, y, end, atol, steps):
    """Solves to `end`, or to the first time at which a condition changes. Adds each step's values to `steps`."""
    held = conditions(time, y)

    def rising(t, x):
        return [rate > 0 for rate in rates(t, x, held)]

    options = {"rtol": 1e-10, "atol": atol, "first_step": min(1e-12, end - time), "max_step": UNTIL / 200}
    solver, rises = LSODA(lambda t, x: rates(t, x, held), time, y, end, **options), rising(time, y)
    while solver.status == "running":
        with warnings.catch_warnings(action="ignore"):  # LSODA warns before it fails
            solver.step()
        if solver.status == "failed" or len(steps) > MOST_STEPS or not abs(solver.y).max() < 1e15:
            raise Undecided("it blows up, or is too hard")
        rose, rises, looks = rises, rising(solver.t, solver.y), [(solver.t, solver.y)]
        if rises != rose:  # a variable can cross a threshold and return within the step, so look where it turns
            looks.insert(0, _first_change(rising, rose, solver, solver.t, halvings=10))
        for t, x in looks:
            if conditions(t, x) != held:
                return _first_change(conditions, held, solver, t, halvings=60)
        steps.append(solver.y)
    return end, solver.y


def _first_change(function, value, solver, after, halvings):
    """The time and values at which `function` leaves `value`, in the solver's last step."""
    path, before = solver.dense_output(), solver.t_old
    for _ in range(halvings):
        middle = (before + after) / 2
        before, after = (middle, after) if function(middle, path(middle)) == value else (before, middle)
    return after, path(after)
