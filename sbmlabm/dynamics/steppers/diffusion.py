"""Diffusions. A step's size is chosen before its noise is drawn, so the choice cannot bias the path.

Within a step a variable is a parabola plus Brownian bridges, which the step's key decides.
"""

from sbmlabm.dynamics.pieces import holds_still, move_start, shortest_step, start_still
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import exists, larger, smaller, spend
from sbmlabm.native.memory import Address, Constant, generated
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

_MOST_GROWTH, _MOST_GROWTH_NEAR_THRESHOLDS, _GOOD_ENOUGH = 3.0, 2.0, 0.8
_LONGEST = 1 / 64  # of the time so far; only the bridge's resolution limits a step that is exact
_EARLIEST = 1e-7  # of the time scale


class Diffusion(Constant):
    """`guess` is a rough time scale for an agent that has no past to take one from."""

    @generated
    def propose(self, run: Address, cursor: Cursor, t: float, guess: float) -> float:
        """The size of the next step, from the rates at its start. It may be infinite."""

    @generated
    def judge(self, run: Address, cursor: Cursor, t: float, h: float, guess: float) -> float:
        """By what factor a step of size h could change and be accurate."""

    @generated
    def set_finest(self, run: Address, cursor: Cursor, t: float, h: float, guess: float) -> None:
        """Sets the finest step at each threshold that the agent is new to or has just crossed. h is accurate."""

    @generated
    def clear_step(self, run: Address, cursor: Cursor, t: float, h: float) -> float:
        """At least h if a step of that size keeps clear of all thresholds, or else a shorter one to try."""

    @generated
    def step(self, run: Address, cursor: Cursor, t: float, end: float, guess: float) -> None:
        """Draws the next piece."""


class DiffusionCursor(Cursor):
    step_size: float  # to try next; 0 if unknown
    ramp: float  # the longest step that is short beside the time in which its variables have spread
    key: float  # of the step's bridges; 0 if it has none


_as_diffusion, _as_diffusion_cursor = reinterpreter(Diffusion), reinterpreter(DiffusionCursor)


@native
def start(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    start_still(agent_type, cursor, t)
    _as_diffusion_cursor(cursor).key = 0.0


@inlined
def _shortest(run: Run, t: float) -> float:
    return 8 * shortest_step(run, t)


@inlined
def _guess(run: Run, t: float) -> float:
    """The model's time scale may be far too long, so early in a run the time so far stands in for it."""
    return larger(smaller(t - run.state.start, run.program.time_scale), _EARLIEST * run.program.time_scale)


@inlined
def _accurate_step(run: Run, diffusion: Diffusion, cursor: DiffusionCursor, t: float, room: float) -> float:
    """0 if the equations are no numbers however short the step."""
    guess, shortest = _guess(run, t), _shortest(run, t)
    wanted = larger(run.program.time_scale, _LONGEST * (t - run.state.start))
    wanted = smaller(diffusion.propose(run, cursor, t, guess), wanted)
    if cursor.step_size > 0:
        wanted = smaller(wanted, cursor.step_size)
    wanted = larger(wanted, shortest)
    factor = diffusion.judge(run, cursor, t, smaller(wanted, room), guess)
    while not factor > _GOOD_ENOUGH and wanted > shortest:
        wanted = larger(smaller(wanted, room) * larger(factor, 0.1), shortest)
        factor = diffusion.judge(run, cursor, t, wanted, guess)
        spend(run, 1)
    cursor.step_size = wanted * smaller(factor, _MOST_GROWTH)
    return wanted if factor > 0 else 0.0


@inlined
def _stated_step(run: Run, diffusion: Diffusion, cursor: Cursor, t: float, room: float) -> float:
    """It is cut short only where the equations end, and to 0 at that very time."""
    wanted, shortest = smaller(run.program.sde_step, room), _shortest(run, t)
    while not diffusion.judge(run, cursor, t, wanted, _guess(run, t)) > 0:
        if wanted <= shortest:
            return 0.0
        wanted = larger(wanted / 2, shortest)
    return wanted


@inlined
def _step_clear_of_thresholds(run: Run, diffusion: Diffusion, cursor: Cursor, t: float, wanted: float) -> float:
    diffusion.set_finest(run, cursor, t, wanted, _guess(run, t))
    tried = smaller(wanted, _MOST_GROWTH_NEAR_THRESHOLDS / cursor.step_inverse)
    while True:
        clear = smaller(diffusion.clear_step(run, cursor, t, tried), wanted)
        if not _shortest(run, t) < clear < tried:
            return clear
        tried = clear


@native
def _take_step(run: Run, diffusion: Diffusion, cursor: DiffusionCursor, t: float, limit: float) -> None:
    if run.program.sde_step:
        wanted = _stated_step(run, diffusion, cursor, t, limit - t)
    else:
        wanted = _accurate_step(run, diffusion, cursor, t, limit - t)
    if wanted == 0 and cursor.step_inverse:
        # The equations end here, and so may the run. If it goes on, the next step raises the fault.
        cursor.step_end, cursor.step_inverse = smaller(t + _shortest(run, t), limit), 0.0
        return
    if exists(diffusion.clear_step):
        wanted = _step_clear_of_thresholds(run, diffusion, cursor, t, wanted)
    wanted = larger(wanted, _shortest(run, t))
    diffusion.step(run, cursor, t, limit if t + 1.01 * wanted >= limit else t + wanted, _guess(run, t))


@inlined
def step(run: Run, agent_type: AgentType, cursor: Cursor, t: float, limit: float) -> float:
    if cursor.step_end <= t:
        move_start(agent_type, cursor, t)
        if not holds_still(run, cursor, t, limit):
            _take_step(run, _as_diffusion(agent_type.stepper_struct), _as_diffusion_cursor(cursor), t, limit)
    return smaller(cursor.step_end, limit)
