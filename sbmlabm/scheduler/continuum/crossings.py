"""The instants at which two agents come within reach or leave it, for the aggregates that agents store.

An agent's window ends at its first crossing. Renewing it then has all around it look again, so no pair needs a
memory. A pair crosses when it is a little past the reach, or rounding errors could make it cross back.
"""

from sbmlabm.dynamics.path import copy_cursor, cross
from sbmlabm.dynamics.search import first_change
from sbmlabm.native.basics import INF, after, as_cursor, as_floats, before, defer_fault, fail, larger, smaller
from sbmlabm.native.continuum import PRECISION, Crossing, Grid, Spot
from sbmlabm.native.memory import NEVER, Floats
from sbmlabm.native.primitives import inlined, native, sqrt
from sbmlabm.native.state import Agent, Cursor
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import blame, trail_of
from sbmlabm.scheduler.continuum.grids import found_of, search
from sbmlabm.scheduler.continuum.spots import agent_of, box_of, distances, grid_at, half_width, locate, placed, spot_of
from sbmlabm.scheduler.trees import set_due

_MOST_GRAZES, _GRAZE = 10_000, 100 * PRECISION


@inlined
def _end_of(run: Run, grid: Grid, cursor: Cursor) -> float:
    return cursor.end if placed(run, grid.type).follows else INF


@native
def _segment_at(run: Run, grid: Grid, cursor: Cursor, scout: Cursor, t: float) -> Cursor:
    """The cursor, or else the scout on the next segment if that starts at t."""
    if _end_of(run, grid, cursor) > t:
        return cursor
    cross(run, grid.type, copy_cursor(run, grid.type, scout, cursor))
    return scout


@inlined
def _size(run: Run, box: Floats) -> float:
    """That rounding errors in a distance from here are a share of."""
    continuum, size = run.program.continuum, run.program.continuum.reach
    for axis in range(continuum.dimensions):
        size += abs(box[2 * axis]) + continuum.lengths[axis]
    return size


@inlined
def _aim(run: Run, grid: Grid, agent: Agent, partners: Grid, partner: Agent) -> None:
    """Says which way the pair would cross, and where."""
    continuum, point = run.program.continuum, locate(run, grid.type, agent, 0)
    is_within = distances(run, point, locate(run, partners.type, partner, 1))[0] <= continuum.limit
    way, size, threshold = 1.0 if is_within else -1.0, _size(run, point), run[continuum.threshold]
    distance = larger(sqrt(continuum.limit) + way * PRECISION * size, continuum.reach / 2)
    threshold[0], threshold[1] = distance * distance, way


@native
def _first_crossing(run: Run, grid: Grid, agent: Agent, crossing: Crossing, partner: Agent, end: float) -> float:
    """Infinite if there is none before `end`."""
    partners, pair, t = grid_at(run, crossing.partners), run[run.program.continuum.pair], run.state.now
    _aim(run, grid, agent, partners, partner)
    own, other = trail_of(grid.type, agent), trail_of(partners.type, partner)
    while t < end and not run.fault:
        own = _segment_at(run, grid, own, run[grid.type.scout], t)
        other = _segment_at(run, partners, other, run[crossing.scout], t)
        if run.fault:
            defer_fault(run)
            return t
        last = smaller(end, smaller(_end_of(run, grid, own), _end_of(run, partners, other)))
        pair[0], pair[1] = as_floats(own), as_floats(other)
        change = first_change(run, crossing, as_cursor(pair), t, before(last))
        if change < INF:
            return larger(change, after(run.state.now))
        t = last
    return INF


@inlined
def _speed(run: Run, spot: Spot) -> float:
    return half_width(run, box_of(spot)) / spot.window


@native
def end_at_crossing(run: Run, grid: Grid, handle: int) -> None:
    """Shortens the agent's window to its first crossing with any partner, for as long as both enclosures hold."""
    spot, agent, travel = spot_of(run, grid, handle), agent_of(run, grid, handle), INF
    for index in range(grid.crossing_count):
        crossing, partners = grid.crossings[index], grid_at(run, grid.crossings[index].partners)
        for i in range(search(run, partners, box_of(spot), NEVER)):
            other = found_of(run)[i].handle
            is_itself = other == handle and partners.index == grid.index
            if found_of(run)[i].farthest > run.program.continuum.limit and not is_itself and not run.fault:
                end = smaller(spot.end, spot_of(run, partners, other).end)
                change = _first_crossing(run, grid, agent, crossing, agent_of(run, partners, other), end)
                if change < spot.end:
                    spot.end = change
                    set_due(run, run[grid.state].queue, handle, change)
                    travel = (_speed(run, spot) + _speed(run, spot_of(run, partners, other))) * (change - run.state.now)
    if travel < INF:
        spot.grazes = spot.grazes + 1 if travel < _GRAZE * _size(run, box_of(spot)) else 0
    if spot.grazes > _MOST_GRAZES:
        fail(run, Fault.SLIDING.value, 0.0, 0.0)
        blame(run, grid.type, agent, run.state.now)
