"""The state at any time of a leap or a sprint, as a pure function of its start and its key."""

from sbmlabm.dynamics.leaps.linear import assemble, partition
from sbmlabm.dynamics.leaps.scheme import leap_to
from sbmlabm.dynamics.leaps.sprinting import sprint_to
from sbmlabm.dynamics.leaps.structs import ENDS, HIGHS, LOWS, Leap, Leaps, leap_of, leaps_of, row_of
from sbmlabm.native.basics import copy
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run


@native
def _work_out(run: Run, leaps: Leaps, cursor: Cursor, leap: Leap, t: float, y: Floats) -> None:
    work, is_within = leaps.work, t > leap.start
    leaps.load(run, cursor, leap.start, run[work.start])
    if is_within and leap.jumps:
        sprint_to(run, leaps, cursor, leap, t, y)
    elif is_within:
        leaps.linearise(run, cursor, leap.start + leap.size / 2, run[work.start], run[work.rates], run[work.slopes])
        partition(run, leaps, run[work.start], leap.size)
        assemble(run, leaps)
        leap_to(run, leaps, cursor, leap, t, y)
    for i in range(leaps.size):
        is_within = is_within and row_of(leaps, leap, LOWS)[i] <= y[i] <= row_of(leaps, leap, HIGHS)[i]
    if not is_within:  # one reading in a million strays, and rates rely on the bounds
        copy(y, run[work.start], leaps.size)


@inlined
def mark_as_read(run: Run, leaps: Leaps, key: float, t: float) -> None:
    """Makes the values in `read` those of that leap at t."""
    read_for = run[leaps.work.read] + leaps.size
    read_for[0], read_for[1], read_for[2] = key, t, run.state.number


@native
def leap_value(run: Run, cursor: Cursor, type_index: float, key: float, t: float, variable: float) -> float:
    """One variable at a time of the cursor's leap, for generated code."""
    agent_type = run.program.types[int(type_index)]
    leaps, leap = leaps_of(agent_type), leap_of(agent_type, cursor)
    y = run[leaps.work.read]
    read_for = y + leaps.size
    if read_for[0] != key or read_for[1] != t or read_for[2] != run.state.number:
        if t >= leap.end:
            return row_of(leaps, leap, ENDS)[int(variable)]
        _work_out(run, leaps, cursor, leap, t, y)
        mark_as_read(run, leaps, key, t)
    return y[int(variable)]
