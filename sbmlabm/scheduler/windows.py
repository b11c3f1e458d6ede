"""Each agent's bounds on its parts of shared rates, held for a window of its path."""

from sbmlabm.dynamics.path import copy_cursor, cross
from sbmlabm.native.agent_types import UNBOUNDED, AgentType, Combine
from sbmlabm.native.basics import (
    INF,
    after,
    as_floats,
    before,
    copy,
    defer_fault,
    elapsed,
    larger,
    next_row,
    smaller,
    span,
)
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import inlined, native, prefetch
from sbmlabm.native.state import Agent
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import FITS_IN_CACHE, agent_at, note_of, require_handles, seek, trail_of
from sbmlabm.scheduler.continuum.ranges import narrow_ranges, show_ranges
from sbmlabm.scheduler.continuum.spots import is_placed, note_features
from sbmlabm.scheduler.queues import has_windows, requeue
from sbmlabm.scheduler.space.occupants import update_columns
from sbmlabm.scheduler.trees import column_value, empty_node, fetch_way, leaf, make_leaf, node, propagate

# Shares of the time so far: the shortest windows that are tried for a finite bound, for a sign, and for a sign that
# has long been in doubt.
SHORTEST, SHORTEST_FOR_SIGN, COARSEST_FOR_SIGN = 1e-13, 1e-6, 1e-3
_MOST_SEGMENTS, _MOST_DOUBTS = 64, 256


@inlined
def shortest_window(run: Run) -> float:
    return SHORTEST * elapsed(run, run.state.now)


@inlined
def within_reason(run: Run, window: float) -> float:
    return larger(smaller(window, span(run, run.state.now)), shortest_window(run))


@inlined
def end_of_window(run: Run, window: float, limit: float) -> float:
    """At least one float from now, however short the window."""
    return smaller(larger(run.state.now + window, after(run.state.now)), limit)


@native
def is_worth_halving(run: Run, amiss: float, window: float, shortest_for_sign: float) -> bool:
    return amiss > 0 and window > elapsed(run, run.state.now) * (SHORTEST if amiss == UNBOUNDED else shortest_for_sign)


@native
def outdate_tuples(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Tells the listings that the bounds of this agent's tuples no longer hold."""
    entry = next_row(run, run.state.changed)
    entry[0], entry[1] = agent_type.index, agent.handle
    run.state.changed.count += 1
    run.state.stale = 1


@native
def survey(run: Run, agent_type: AgentType, agent: Agent, ranges: Floats, end: float, most: int) -> tuple[float, float]:
    """Encloses the features from now until before `end`, or over `most` segments. Gives how far, and what is amiss."""
    features, t, amiss = agent_type.features, run.state.now, 0.0
    for i in range(features.count):
        ranges[2 * i], ranges[2 * i + 1] = INF, -INF
    if is_placed(run, agent_type):
        show_ranges(run, agent_type, agent)
    if not features.follows:
        return end, features.enclose(run, trail_of(agent_type, agent), t, before(end), ranges)
    cursor = seek(run, agent_type, agent)
    for done in range(most):
        if run.fault:
            break
        amiss = larger(amiss, features.enclose(run, cursor, t, larger(t, before(smaller(cursor.end, end))), ranges))
        t = smaller(cursor.end, end)
        if t >= end or done == most - 1:
            break
        if done == 0:
            cursor = copy_cursor(run, agent_type, run[agent_type.scout], cursor)
        cross(run, agent_type, cursor)
        if run.fault:
            defer_fault(run)
            break
    return t, amiss


@native
def set_bounds(run: Run, agent_type: AgentType, handle: int, values: Floats) -> None:
    tree = run[agent_type.population].bounds
    if make_leaf(run, tree, handle):
        copy(leaf(tree, handle), values, tree.nodes.width)
        propagate(tree, agent_type.features.columns, handle)
        copy(run[agent_type.features.totals], node(tree, 1), tree.nodes.width)
        run.state.stale = 1


@inlined
def _set_ranges(run: Run, agent_type: AgentType, handle: int, ranges: Floats) -> None:
    features, tree = agent_type.features, run[agent_type.population].bounds
    values = ranges + 2 * features.count
    copy(values, empty_node(tree), tree.nodes.width)
    for i in range(tree.nodes.width):
        if features.columns[i].combine != Combine.PAIRS.value:
            values[i] = column_value(features.columns[i], ranges)
    set_bounds(run, agent_type, handle, values)


@inlined
def fetch_window(run: Run, agent_type: AgentType, handle: int) -> None:
    """Starts fetching all that a new window changes, so that the waits for memory overlap."""
    population = run[agent_type.population]
    if population.count > FITS_IN_CACHE:
        prefetch(as_floats(note_of(run, agent_type, handle)))
        fetch_way(population.bounds, handle)
        fetch_way(population.queue, handle)


@native
def renew(run: Run, agent_type: AgentType, agent: Agent, window: float, doubts: int) -> None:
    """Gives the agent a new window, of about this length. Its path stays as it is."""
    features, population, expires = agent_type.features, run[agent_type.population], has_windows(run, agent_type)
    fetch_window(run, agent_type, agent.handle)
    ranges, window = run[features.work], within_reason(run, window)
    shortest_for_sign = SHORTEST_FOR_SIGN if doubts < _MOST_DOUBTS else COARSEST_FOR_SIGN
    while True:
        end = end_of_window(run, window, population.horizon)
        end, amiss = survey(run, agent_type, agent, ranges, end, 1 if features.each_segment else _MOST_SEGMENTS)
        if (
            run.fault
            or features.each_segment
            or not (expires and is_worth_halving(run, amiss, window, shortest_for_sign))
        ):
            break
        window = smaller(window, end - run.state.now) / 2
    if expires:
        note = note_of(run, agent_type, agent.handle)
        note.window_end, note.window, note.doubts, population.window = end, window, doubts + 1 if amiss else 0, window
    _set_ranges(run, agent_type, agent.handle, ranges)
    if run.program.space.has_columns:
        update_columns(run, agent_type, agent, ranges)
    if is_placed(run, agent_type):
        note_features(run, agent_type, agent, ranges)
    if features.each_segment or (population.listed and amiss):  # a listing tries the rate wherever it is in doubt
        outdate_tuples(run, agent_type, agent)


@native
def tighten(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Halves the agent's window, and narrows the ranges of the local aggregates that it reads."""
    is_narrowed = is_placed(run, agent_type) and narrow_ranges(run, agent_type, agent)
    if has_windows(run, agent_type):
        note = note_of(run, agent_type, agent.handle)
        renew(run, agent_type, agent, smaller(note.window, 2 * (note.window_end - run.state.now)) / 2, note.doubts)
        requeue(run, agent_type, agent)
    elif is_narrowed:
        renew(run, agent_type, agent, INF, doubts=0)


@native
def track(run: Run, agent_type: AgentType) -> None:
    """Gives up the bounds for all time, and bounds each agent by itself."""
    population = run[agent_type.population]
    if not require_handles(run, agent_type):
        return
    population.tracked, population.window = 1, INF
    population.queued = int(agent_type.watched != 0 or has_windows(run, agent_type))
    for slot in range(population.count):
        renew(run, agent_type, agent_at(run, agent_type, slot), population.window, doubts=0)
        if population.queued:
            requeue(run, agent_type, agent_at(run, agent_type, slot))
    run.state.stale = 1
