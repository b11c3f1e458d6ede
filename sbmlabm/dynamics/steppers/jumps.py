"""Jumps whose propensities hold still in between, by Gillespie's direct method."""

from sbmlabm.dynamics.progress import note_progress
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, NAN, exists, fail, spend
from sbmlabm.native.lanes import aligned
from sbmlabm.native.memory import NONE, Address, Constant, Floats, Ints, InWorkspace, generated
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.random import exponential, uniform
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Fault, Run

# Of `variates`. A lane's deadline is the step at which its agent may leap.
LANE_WAIT, LANE_CHANCE, LANE_SOUND, LANE_SLOT, LANE_STREAM, LANE_DEADLINE, LANE_WORDS = range(7)
TURNS = 4  # agents with a large network that jump in turn


class Jumps(Constant):
    propensities: InWorkspace[Floats]  # of a large network: a matrix, and one more for each turn
    matrix_size: int
    turns: InWorkspace[Ints]  # the slots of their agents
    filled_for: InWorkspace[Ints]  # the stream of the cursor whose propensities those are, and its run
    lanes: InWorkspace[Floats]

    @generated
    def react(self, run: Address, cursor: Cursor, t: float, chance: float) -> float:
        """Does the cursor's jump, picks the next by the uniform `chance`, and gives the total propensity."""

    @generated
    def fill(self, run: Address, cursor: Cursor, t: float, propensities: Floats) -> None:
        """A large network has this, `update` and `pick` in place of `react`."""

    @generated
    def update(self, run: Address, cursor: Cursor, t: float, propensities: Floats) -> None:
        """Does the cursor's jump, and works out the propensities that it changes."""

    @generated
    def pick(self, run: Address, cursor: Cursor, chance: float, second_chance: float, propensities: Floats) -> float:
        """Picks the next jump, and gives the total propensity."""

    @generated
    def react_in_lanes(self, run: Address, cursor: Floats, variates: Floats) -> float:
        """A whole step of several agents, whose words are interleaved. Gives the latest of their next times."""


as_jumps = reinterpreter(Jumps)


@inlined
def matrix_of(run: Run, jumps: Jumps, index: int) -> Floats:
    return aligned(run[jumps.propensities]) + index * jumps.matrix_size


@inlined
def _take_up(run: Run, jumps: Jumps, cursor: Cursor) -> None:
    owner = run[jumps.filled_for]
    if exists(jumps.fill) and (owner[0] != cursor.stream.counter or owner[1] != run.state.number):
        jumps.fill(run, cursor, cursor.end, matrix_of(run, jumps, 0))


@inlined
def _put_down(run: Run, jumps: Jumps, cursor: Cursor) -> None:
    if exists(jumps.fill):
        run[jumps.filled_for][0], run[jumps.filled_for][1] = cursor.stream.counter, int(run.state.number)


@inlined
def _next_time(run: Run, t: float, wait: float, total: float) -> float:
    if total == INF:
        fail(run, Fault.UNBOUNDED_JUMPS.value, INF, NONE)
    end = t + wait / abs(total)
    if end == t:
        note_progress(run, t, end)
    return end


@inlined
def pick_next(run: Run, jumps: Jumps, cursor: Cursor, t: float, matrix: Floats) -> float:
    """Of a large network. Gives its time."""
    wait, chance, second_chance = exponential(cursor.stream), uniform(cursor.stream), uniform(cursor.stream)
    return _next_time(run, t, wait, jumps.pick(run, cursor, chance, second_chance, matrix))


@inlined
def _jump(run: Run, jumps: Jumps, cursor: Cursor, t: float) -> float:
    if exists(jumps.fill):
        jumps.update(run, cursor, t, matrix_of(run, jumps, 0))
        return NAN if run.fault else pick_next(run, jumps, cursor, t, matrix_of(run, jumps, 0))
    wait, chance = exponential(cursor.stream), uniform(cursor.stream)
    return _next_time(run, t, wait, jumps.react(run, cursor, t, chance))


@inlined
def step(run: Run, agent_type: AgentType, cursor: Cursor, t: float, limit: float) -> float:
    jumps = as_jumps(agent_type.stepper_struct)
    _take_up(run, jumps, cursor)
    end = _jump(run, jumps, cursor, t)
    _put_down(run, jumps, cursor)
    return end


@native
def advance(run: Run, agent_type: AgentType, cursor: Cursor, t: float, allowed: int) -> int:
    """Makes no more jumps than are allowed, and says how many still are."""
    jumps = as_jumps(agent_type.stepper_struct)
    _take_up(run, jumps, cursor)
    while cursor.end <= t and allowed and not (run.fault | run.paused):
        start = cursor.start = cursor.end
        allowed -= 1
        cursor.end = _jump(run, jumps, cursor, start)
        spend(run, 1)
    _put_down(run, jumps, cursor)
    return allowed
