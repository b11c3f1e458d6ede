"""Restores fast reactions and implicit algebraic rules after a jump, or once a solver's errors have added up.

Fast reactions run in a time of their own, by linearly implicit Euler steps that lengthen into Newton's method
(pseudo-transient continuation: Kelley and Keyes 1998). So they come to the equilibrium that they would run to, and not
just to any root. Rules take damped Newton steps, with the monotonicity test of Deuflhard (2004).
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.balances import BalanceGroup
from sbmlabm.native.basics import INF, copy, fail, larger, smaller, spend
from sbmlabm.native.dense import factorise, solve
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Fault, Run

PARTS = 9
_Y, _TRIAL, _MOVE, _ERROR, _FLUX, _LINEAR, _TRIAL_LINEAR, _FACTORS, _PIVOTS = range(PARTS)
_SHORTEST_STEP = 1e-30
_SMALL, _NOISE, _NOTHING = 1e-6, 1e-14, 1e-20  # shares of the largest variable
_MOST_STEPS, _MOST_NUDGES, _CALM_STEPS = 300_000, 8, 40
_CONTRACTION, _CALM = 0.3, 1e-9


@inlined
def _words(group: BalanceGroup) -> int:
    return group.size * (1 + group.size + group.moved)


@inlined
def _part(run: Run, group: BalanceGroup, part: int) -> Floats:
    return run[group.work] + part * _words(group)


@native
def _largest(group: BalanceGroup, values: Floats, least: float) -> float:
    for i in range(group.moved):
        least = larger(abs(values[i]), least)
    return least


@native
def _factorise(run: Run, group: BalanceGroup, length: float, scale: float) -> None:
    """A step is kept short beside the growth of a reaction that speeds itself up, or it would run backwards."""
    size, residuals, matrix = group.size, _part(run, group, _LINEAR), _part(run, group, _FACTORS)
    slopes, fastest, growth = residuals + size, 0.0, 1e-300
    for i in range(group.reactions):
        fastest = larger(abs(slopes[i * size + i]) + abs(residuals[i]) / (scale if scale > 0 else 1.0), fastest)
        growth = larger(2 * slopes[i * size + i], growth)
    for i in range(size * size):
        matrix[i] = -slopes[i]
    for i in range(group.reactions):
        matrix[i * size + i] += larger(fastest / length, growth)
    factorise(matrix, _part(run, group, _PIVOTS), size)


@native
def _respond(run: Run, group: BalanceGroup, move: Floats) -> None:
    """Turns the residuals in `_FLUX` into the fluxes that undo them, and writes how those move the variables."""
    size, fluxes = group.size, _part(run, group, _FLUX)
    solve(_part(run, group, _FACTORS), _part(run, group, _PIVOTS), fluxes, size)
    changes = _part(run, group, _LINEAR) + size * (1 + size)
    for i in range(group.moved):
        move[i] = 0.0
        for j in range(size):
            move[i] += changes[i * size + j] * fluxes[j]


@native
def _propose(run: Run, group: BalanceGroup, length: float, scale: float) -> None:
    residuals, fluxes, y = _part(run, group, _LINEAR), _part(run, group, _FLUX), _part(run, group, _Y)
    move, trial = _part(run, group, _MOVE), _part(run, group, _TRIAL)
    _factorise(run, group, length, scale)
    for i in range(group.size):
        fluxes[i] = residuals[i] * (1.0 if i < group.reactions else smaller(length, 1.0))
    _respond(run, group, move)
    for i in range(group.moved):
        trial[i] = y[i] + move[i]
        if group.is_species[i] and y[i] >= 0 > trial[i] >= -_NOISE * scale:
            trial[i] = 0.0


@native
def _relative(run: Run, group: BalanceGroup, part: int, floor: float) -> float:
    """The largest of a part's entries beside their variables. Infinite if one is not a number."""
    y, trial, values, worst = _part(run, group, _Y), _part(run, group, _TRIAL), _part(run, group, part), 0.0
    for i in range(group.moved):
        share = abs(values[i]) / (larger(abs(y[i]), abs(trial[i])) + floor) if values[i] else 0.0
        worst = larger(share, worst) if share < INF else INF
    return worst


@native
def _is_sound(run: Run, group: BalanceGroup, cursor: Cursor, t: float, scale: float) -> bool:
    """Whether the residuals at the trial are about what their slopes foretold, and no species has passed zero."""
    size, y, trial, fluxes = group.size, _part(run, group, _Y), _part(run, group, _TRIAL), _part(run, group, _FLUX)
    here, there, misses = _part(run, group, _LINEAR), _part(run, group, _TRIAL_LINEAR), _part(run, group, _ERROR)
    for i in range(group.moved):
        if group.is_species[i] and y[i] > _NOISE * scale and trial[i] < 0:
            return False
    group.linearise(run, cursor, t, trial, there)
    for i in range(size):
        misses[i] = there[i] - here[i]
        for j in range(size):
            misses[i] -= here[size + i * size + j] * fluxes[j]
    copy(fluxes, misses, size)
    _respond(run, group, misses)
    floor = _SMALL * _largest(group, trial, scale)
    return _relative(run, group, _ERROR, floor) <= _CONTRACTION * _relative(run, group, _MOVE, floor) + _CALM


@native
def _nudge(run: Run, group: BalanceGroup, cursor: Cursor, t: float, nudges: int) -> None:
    """For a first guess, such as 0, at which a rule has no slope or no value."""
    y = _part(run, group, _Y)
    for i in range(group.moved):
        if group.reactions == 0:
            y[i] += (0.1 + 0.01 * i) * nudges * (abs(y[i]) if y[i] else 1.0)
    group.linearise(run, cursor, t, y, _part(run, group, _LINEAR))


@native
def _converge(run: Run, group: BalanceGroup, cursor: Cursor, t: float, scale: float) -> bool:
    y, longest = _part(run, group, _Y), group.longest_step
    length, nudges, calm = longest, 0, 0
    for _ in range(_MOST_STEPS):
        spend(run, 1 + group.size**2)
        if run.fault or length < _SHORTEST_STEP or nudges > _MOST_NUDGES:
            return False
        _propose(run, group, length, scale)
        move, stride = _relative(run, group, _MOVE, _SMALL * scale), _largest(group, _part(run, group, _MOVE), 0.0)
        if move == INF:
            nudges += 1
            _nudge(run, group, cursor, t, nudges)
        elif stride > group.longest_move * scale > 0 or not _is_sound(run, group, cursor, t, scale):
            length /= 4
        else:
            is_exact = length == longest and _relative(run, group, _MOVE, 0.0) <= _NOISE * 10
            copy(y, _part(run, group, _TRIAL), group.moved)
            copy(_part(run, group, _LINEAR), _part(run, group, _TRIAL_LINEAR), _words(group))
            calm, scale = calm + 1 if length == longest and move <= _CALM else 0, _largest(group, y, scale)
            if is_exact or calm == _CALM_STEPS:
                for i in range(group.moved):
                    y[i] = y[i] if is_exact or abs(y[i]) > _NOTHING * scale else 0.0
                return True
            length = smaller(length * smaller(0.9 * group.longest_move * scale / stride, 4.0), longest)
    return False


@inlined
def _is_near(run: Run, group: BalanceGroup, scale: float) -> bool:
    """A small error stays, since moving a variable back over a threshold would let it fire a second time."""
    y, move, is_near = _part(run, group, _Y), _part(run, group, _MOVE), True
    for i in range(group.moved):
        is_near = is_near and abs(move[i]) <= 10 * run.program.rtol * abs(y[i]) + group.slack[i] * scale
    return is_near


@native
def _restore(run: Run, group: BalanceGroup, cursor: Cursor, t: float, index: int) -> bool:
    y = _part(run, group, _Y)
    group.read(run, cursor, t, y)
    group.linearise(run, cursor, t, y, _part(run, group, _LINEAR))
    scale = _largest(group, y, 0.0)
    _propose(run, group, group.longest_step, scale)
    if _is_near(run, group, scale):
        return False
    if _converge(run, group, cursor, t, scale):
        group.write(run, cursor, t, y)
    else:
        fail(run, Fault.NO_BALANCE.value, 0.0, index)
    return True


@native
def restore_balances(run: Run, agent_type: AgentType, cursor: Cursor, t: float, with_reactions: bool) -> bool:
    """Says whether any variable has changed."""
    changed = False
    for index in range(agent_type.balance_count):
        if (with_reactions or not agent_type.balances[index].reactions) and not run.fault:
            changed = _restore(run, agent_type.balances[index], cursor, t, index) or changed
    return changed
