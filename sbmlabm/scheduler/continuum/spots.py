"""What a grid keeps of each agent, and the notes that are left there for later."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import as_floats, as_ints, copy, fill, larger, next_row, reserve, row_at, smaller
from sbmlabm.native.continuum import RELIST, Grid, Placed, Spot
from sbmlabm.native.memory import NEVER, NONE, Floats, Ints
from sbmlabm.native.primitives import inlined, native, reinterpreter
from sbmlabm.native.state import Agent
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, seek, slot_of, trail_of
from sbmlabm.scheduler.trees import set_due

PATIENCE = 3.0  # the waste that costs about as much as a new enclosure
POINT_WORDS = 6
_SPOT_WORDS = Spot.words()
_as_spot = reinterpreter(Spot)


@inlined
def grid_at(run: Run, index: int) -> Grid:
    return run.program.continuum.grids[index]


@inlined
def placed(run: Run, agent_type: AgentType) -> Placed:
    return run.program.continuum.types[agent_type.index]


@inlined
def is_placed(run: Run, agent_type: AgentType) -> bool:
    """Whether a grid has to be told of its agents."""
    return run.program.continuum.grid_count != 0 and run[agent_type.population].is_placed != 0


@inlined
def spot_of(run: Run, grid: Grid, handle: int) -> Spot:
    return _as_spot(row_at(run[grid.state].spots, handle))


@inlined
def stamps_of(run: Run, grid: Grid) -> Ints:
    return as_ints(run[grid.state].stamps.rows)


@inlined
def box_of(spot: Spot) -> Floats:
    """Its enclosure, which begins with a box."""
    return as_floats(spot) + _SPOT_WORDS


@inlined
def agent_of(run: Run, grid: Grid, handle: int) -> Agent:
    return agent_at(run, grid.type, slot_of(run, grid.type, handle))


@inlined
def half_width(run: Run, box: Floats) -> float:
    widest = 0.0
    for axis in range(run.program.continuum.dimensions):
        widest = larger(box[2 * axis + 1], widest)
    return widest


@inlined
def distances(run: Run, box: Floats, other: Floats) -> tuple[float, float]:
    """The squares of the least and the greatest between two boxes."""
    continuum, nearest, farthest = run.program.continuum, 0.0, 0.0
    for axis in range(continuum.dimensions):
        gap, spread = abs(box[2 * axis] - other[2 * axis]), box[2 * axis + 1] + other[2 * axis + 1]
        gap = smaller(gap, continuum.periods[axis] - gap)
        least = larger(gap - spread, 0.0)
        nearest, farthest = nearest + least * least, farthest + (gap + spread) * (gap + spread)
    return nearest, farthest


@native
def locate(run: Run, agent_type: AgentType, agent: Agent, index: int) -> Floats:
    """Where the agent is now, in that one of the workspace's points."""
    own, point = placed(run, agent_type), run[run.program.continuum.points] + POINT_WORDS * index
    own.locate(run, seek(run, agent_type, agent) if own.follows else trail_of(agent_type, agent), run.state.now, point)
    return point


@native
def make_spot(run: Run, grid: Grid, handle: int) -> bool:
    """Says whether there was memory for it."""
    state = run[grid.state]
    if not (reserve(run, state.spots, handle + 1) and reserve(run, state.stamps, handle + 1)):
        return False
    while state.spots.count <= handle:
        spot = spot_of(run, grid, state.spots.count)
        fill(as_floats(spot), 0.0, state.spots.width)
        spot.bucket, stamps_of(run, grid)[state.spots.count] = NONE, NEVER
        state.stamps.count = state.spots.count = state.spots.count + 1
    return True


@native
def unsettle(run: Run, grid: Grid, handle: int, duties: int) -> None:
    spot, unsettled = spot_of(run, grid, handle), run[run.program.continuum.state].unsettled
    if duties and not spot.duties:
        entry = as_ints(next_row(run, unsettled))
        entry[0], entry[1] = grid.index, handle
        unsettled.count += 1
    spot.duties |= duties
    if duties & RELIST:  # so no pair with it is current
        stamps_of(run, grid)[handle] = NEVER


@inlined
def charge(run: Run, grid: Grid, handle: int, waste: float) -> None:
    """Puts wasted work down to an enclosure, and ends its window if that has been enough."""
    spot = spot_of(run, grid, handle)
    spot.waste += waste
    if spot.waste >= PATIENCE and grid.expires:
        set_due(run, run[grid.state].queue, handle, run.state.now)


@native
def note_features(run: Run, agent_type: AgentType, agent: Agent, ranges: Floats) -> None:
    """The agent has these ranges of its features from now on."""
    index = placed(run, agent_type).live
    if index == NONE or grid_at(run, index).features_at == NONE or run.fault:
        return
    grid, words, same = grid_at(run, index), 2 * agent_type.features.count, True
    kept = as_floats(spot_of(run, grid, agent.handle)) + grid.features_at
    for i in range(words):
        same = same and kept[i] == ranges[i]
    if not same:
        copy(kept, ranges, words)
        unsettle(run, grid, agent.handle, RELIST)
