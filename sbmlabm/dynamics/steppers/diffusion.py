"""Diffusions. A step's size is chosen before its noise is drawn, so the choice cannot bias the path."""

from sbmlabm.dynamics.pieces import holds_still, move_start, shortest_step, start_still
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import larger, smaller, span, spend
from sbmlabm.native.memory import Address, Constant, generated
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.random import spawn
from sbmlabm.native.state import Cursor, Stream
from sbmlabm.native.workspace import Run

_MOST_GROWTH, _GOOD_ENOUGH = 3.0, 0.8


class Diffusion(Constant):
    @generated
    def propose(self, run: Address, cursor: Cursor, t: float, span: float) -> float:
        """The size of the next step."""

    @generated
    def judge(self, run: Address, cursor: Cursor, t: float, h: float) -> float:
        """By what factor a step of size h could change, for its drift to be accurate."""

    @generated
    def step(self, run: Address, cursor: Cursor, t: float, end: float, span: float) -> None:
        """Draws the next piece, which ends no later than `end`."""

    @generated
    def bridge(self, run: Address, cursor: Cursor, t: float, stream: Stream) -> None:
        """Draws the departure from the straight line at t."""


class DiffusionCursor(Cursor):
    step_size: float  # to try next; 0 if unknown
    bridged: float  # the last time at which it was read
    bridge_stream: Stream


_as_diffusion, _as_diffusion_cursor = reinterpreter(Diffusion), reinterpreter(DiffusionCursor)


@native
def start(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    start_still(agent_type, cursor, t)
    _as_diffusion_cursor(cursor).bridged = t


@native
def _take_step(run: Run, diffusion: Diffusion, cursor: DiffusionCursor, t: float, limit: float) -> None:
    wanted, shortest = run.program.sde_step, 8 * shortest_step(run, t)
    if not wanted:
        wanted = diffusion.propose(run, cursor, t, span(run, t))
        wanted = smaller(wanted, cursor.step_size) if cursor.step_size > 0 else wanted
        factor = diffusion.judge(run, cursor, t, smaller(wanted, limit - t))
        while not factor > _GOOD_ENOUGH and wanted > shortest:
            wanted = smaller(wanted, limit - t) * larger(factor, 0.1)
            factor = diffusion.judge(run, cursor, t, wanted)
            spend(run, 1)
        cursor.step_size = larger(wanted, shortest) * smaller(factor, _MOST_GROWTH)
    wanted = larger(wanted, shortest)
    spawn(cursor.bridge_stream, cursor.stream)
    diffusion.step(run, cursor, t, limit if t + 1.01 * wanted >= limit else t + wanted, span(run, t))


@inlined
def step(run: Run, agent_type: AgentType, cursor: Cursor, t: float, limit: float) -> float:
    if cursor.step_end <= t:
        move_start(agent_type, cursor, t)
        if not holds_still(run, cursor, t, limit):
            _take_step(run, _as_diffusion(agent_type.stepper_struct), _as_diffusion_cursor(cursor), t, limit)
    return smaller(cursor.step_end, limit)


@inlined
def draw_bridge(run: Run, agent_type: AgentType, cursor: Cursor, t: float) -> None:
    _as_diffusion(agent_type.stepper_struct).bridge(run, cursor, t, _as_diffusion_cursor(cursor).bridge_stream)
