"""Signals whose true value is a formula in one agent, their source: reading them, and looking along its path."""

from sbmlabm.dynamics.path import copy_cursor, cross, restart
from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, after, as_floats, before, defer_fault, exists, larger, smaller
from sbmlabm.native.coupling import MEAN, PROBES, READINGS, VALUE, Movement, Role, Signal
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Agent, Cursor
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of, seek, trail_of
from sbmlabm.scheduler.signals import (
    TINY,
    coupling_state,
    fit_course,
    has_halted,
    has_jumped,
    has_strayed,
    resolution,
    signal_state,
)

MOST_SEGMENTS = 4096  # of one agent in one exchange step, so that no future is followed far beyond need
_CHECKS = 8  # in a step, besides those at the ends of the source's segments
_OVERRUN = 1e-3  # of a step that is foreseen to end at an event, which the real path may put a little later


@inlined
def first_trail(run: Run, type_index: int) -> Cursor:
    """The trail of the first agent of a type, which for a source is its only one."""
    agent_type = run.program.types[type_index]
    return trail_of(agent_type, agent_at(run, agent_type, 0))


@native
def read_signals(run: Run) -> Floats:
    """The readings of each signal, now. Kernels and records then find the values in `present`."""
    coupling = run.program.coupling
    readings = run[coupling.readings]
    for index in range(run.program.type_count):
        source = run.program.types[index]
        if exists(source.coupled.signals) and count_of(run, source):
            source.coupled.signals(run, seek(run, source, agent_at(run, source, 0)), run.state.now, readings)
    for index in range(coupling.signal_count):
        signal_state(run, index).present = readings[READINGS * index + VALUE]
    return readings


@native
def start_copy(run: Run, agent_type: AgentType, agent: Agent) -> Cursor:
    """The scout, on a new path from the agent's stored values."""
    cursor = copy_cursor(run, agent_type, run[agent_type.scout], trail_of(agent_type, agent))
    if agent_type.stepper:
        restart(run, agent_type, cursor, agent.stream, run.state.now)
    return cursor


@inlined
def _is_from(signal: Signal, source: AgentType) -> bool:
    return signal.is_followed != 0 and signal.source == source.index


@inlined
def _needs_course(run: Run, signal: Signal, source: AgentType) -> bool:
    return _is_from(signal, source) and run[signal.state].movement != Movement.RESTS.value


@native
def _is_over(run: Run, source: AgentType, cursor: Cursor, t: float, fitted: bool) -> bool:
    """Whether the step has to end by t. Until the courses are fitted, only a signal that halts ends it."""
    coupling = run.program.coupling
    source.coupled.signals(run, cursor, t, run[coupling.readings])
    for index in range(coupling.signal_count):
        signal, reading = signal_state(run, index), run[coupling.readings] + READINGS * index
        if _is_from(coupling.signals[index], source) and (
            has_strayed(run, signal, reading, t) if fitted else has_halted(signal, reading)
        ):
            return True
    return False


@native
def _bisect(run: Run, source: AgentType, cursor: Cursor, good: float, bad: float, fitted: bool) -> float:
    """The first float at which the step is over, within one segment."""
    finest = 1e-9 * resolution(run)
    while after(good) < bad and bad - good > finest:
        middle = good + (bad - good) / 2
        if _is_over(run, source, cursor, middle, fitted):
            bad = middle
        else:
            good = middle
    return bad


@native
def _search_segment(run: Run, source: AgentType, cursor: Cursor, t: float, last: float) -> float:
    """The first time from t to `last` at which a signal has strayed. Infinite if there is none."""
    if _is_over(run, source, cursor, t, True):
        return t
    spacing = (coupling_state(run).step_end - run.state.now) / _CHECKS
    while t < last:
        later = smaller(larger(t + spacing, after(t)), last)
        if _is_over(run, source, cursor, later, True):
            return _bisect(run, source, cursor, t, later, True)
        t = later
    return INF


@native
def _cross_smoothly(run: Run, source: AgentType, cursor: Cursor) -> bool:
    """Moves on to the next segment. Says whether neither the state nor a signal jumps between the two."""
    coupling, t = run.program.coupling, cursor.end
    readings = run[coupling.readings]
    earlier = readings + READINGS * coupling.signal_count
    source.coupled.signals(run, cursor, before(t), earlier)
    if cross(run, source, cursor) or run.fault:
        return False
    source.coupled.signals(run, cursor, t, readings)
    for index in range(coupling.signal_count):
        at = READINGS * index
        if _is_from(coupling.signals[index], source) and has_jumped(earlier[at + VALUE], readings + at, t):
            return False
    return True


@native
def find_stray(run: Run, source: AgentType) -> float:
    """Follows a source's path to its next event or to where a signal strays, or else to the step's end. Gives the time.

    That depends on nothing after it, so discarding the path there biases nothing.
    """
    cursor, t, end = seek(run, source, agent_at(run, source, 0)), run.state.now, coupling_state(run).step_end
    if run.fault:
        return t
    for segment in range(MOST_SEGMENTS):
        last = smaller(before(cursor.end), end) if source.stepper else end
        found = _search_segment(run, source, cursor, t, last) if t <= last else INF
        if found < INF or last == end:
            return smaller(found, end)
        if segment == 0:
            cursor = copy_cursor(run, source, run[source.scout], cursor)
        t, at_random = cursor.end, cursor.jump != NONE
        if not (_cross_smoothly(run, source, cursor) or at_random) or run.fault:
            defer_fault(run)
            break
    return t


@native
def _probe(run: Run, source: AgentType, cursor: Cursor, out: Floats) -> float:
    """Writes the readings at `PROBES`. Gives the step's end, or the earlier time up to which the signals are smooth."""
    now, end, stride = run.state.now, coupling_state(run).step_end, READINGS * run.program.coupling.signal_count
    t, last, probe = now, larger(before(end), now), 0
    for _ in range(MOST_SEGMENTS):
        if run.fault:
            break
        while probe < len(PROBES):
            at = last if probe == len(PROBES) - 1 else now + PROBES[probe] * (last - now)
            if at >= cursor.end:
                break
            source.coupled.signals(run, cursor, at, out + stride * probe)
            probe += 1
        reached = smaller(before(cursor.end), last)
        if t < reached and _is_over(run, source, cursor, reached, False):
            return _bisect(run, source, cursor, t, reached, False)
        if last < cursor.end:
            return end
        t = cursor.end
        if not _cross_smoothly(run, source, cursor):
            break
    return t


@native
def _scout(run: Run, source: AgentType, out: Floats) -> float:
    """Probes the path that a source would take if it made no jump, since readers must not see its jumps coming."""
    run.without_jumps = 1
    end = _probe(run, source, start_copy(run, source, agent_at(run, source, 0)), out)
    run.without_jumps = 0
    defer_fault(run)
    return larger(end, after(run.state.now))


@native
def _start_means(run: Run, length: float) -> None:
    """A source solves for each mean from a baseline, which makes it just as accurate as the signal has to be."""
    for index in range(run.program.coupling.signal_count):
        signal, state = run.program.coupling.signals[index], signal_state(run, index)
        if signal.mean_at != NONE:
            state.weight, state.baseline = 1 / larger(length, TINY), abs(state.present) + state.floor
            as_floats(first_trail(run, signal.source))[signal.mean_at] = state.baseline


@native
def _fit_courses(run: Run, source: AgentType, length: float) -> tuple[float, float]:
    """Gives the time up to which the source's signals are smooth, and the worst error of their courses."""
    coupling, end = run.program.coupling, coupling_state(run).step_end
    work, stride, needed, worst = run[coupling.work], READINGS * coupling.signal_count, False, 0.0
    for index in range(coupling.signal_count):
        needed = needed or _needs_course(run, coupling.signals[index], source)
    smooth_until = _scout(run, source, work) if needed else end
    for index in range(coupling.signal_count):
        if _needs_course(run, coupling.signals[index], source) and smooth_until == end:
            signal, probes = signal_state(run, index), work + READINGS * index
            probes[4 * stride + MEAN] -= signal.baseline
            worst = larger(worst, fit_course(run, signal, probes, stride, length))
    return smooth_until, worst


@native
def foresee_signals(run: Run) -> None:
    """Gives each moving signal its course, and shortens the step until they all fit."""
    coupling, now, overrun = coupling_state(run), run.state.now, 0.0
    while not run.fault:
        end, length, worst = coupling.step_end, larger(before(coupling.step_end), after(now)) - now, 0.0
        _start_means(run, length)
        for index in range(run.program.type_count):
            source = run.program.types[index]
            if source.coupled.role == Role.SOURCE.value:
                run[source.population].horizon = after(coupling.step_end)
                smooth_until, error = _fit_courses(run, source, length)
                end, worst = smaller(end, smooth_until), larger(worst, error)
        if end < coupling.step_end:
            coupling.step_end, overrun = end, larger(_OVERRUN * (end - now), resolution(run))
        elif worst <= 1 or length <= resolution(run):
            coupling.step_end += overrun
            return
        else:
            coupling.step_end, overrun = now + length / 2, 0.0
