"""The local aggregates that rates read, as ranges that hold for as long as the enclosures do.

Each reader has the sum of what the enclosures around its own may add, which is kept up as those change. Its features
are shown a wider range, so that they have to be bounded again only when the sum leaves that.
"""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import as_floats, copy, larger, smaller
from sbmlabm.native.continuum import CHECK, Around, Grid
from sbmlabm.native.memory import NEVER, NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.state import Agent
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.continuum.grids import found_of, search
from sbmlabm.scheduler.continuum.spots import box_of, charge, grid_at, placed, spot_of, unsettle

LEAST, MOST, SHOWN_LEAST, SHOWN_MOST, WORDS = range(5)


@inlined
def _sums(run: Run, around: Around, handle: int) -> Floats:
    return as_floats(spot_of(run, grid_at(run, around.readers), handle)) + around.at


@inlined
def _is_outside(sums: Floats) -> bool:
    return sums[LEAST] < sums[SHOWN_LEAST] or sums[MOST] > sums[SHOWN_MOST]


@inlined
def _share(run: Run, around: Around, source: int, farthest: float) -> tuple[float, float]:
    """The least and the most that a source adds."""
    least, most = 1.0, 1.0
    if around.term_at != NONE:
        term = box_of(spot_of(run, grid_at(run, around.sources), source)) + around.term_at
        least, most = term[0], term[1]
    if farthest <= run.program.continuum.limit:
        return least, most
    return smaller(least, 0.0), larger(most, 0.0)


@native
def tell_audience(run: Run, grid: Grid, handle: int, sign: float) -> None:
    """Adds the agent's enclosure to the sums around it, or takes it out."""
    for index in range(grid.audience_count):
        around = grid.audience[index]
        for i in range(search(run, grid_at(run, around.readers), box_of(spot_of(run, grid, handle)), NEVER)):
            reader = found_of(run)[i].handle
            if reader != handle or around.readers != around.sources:
                (least, most), sums = _share(run, around, handle, found_of(run)[i].farthest), _sums(run, around, reader)
                sums[LEAST], sums[MOST] = sums[LEAST] + sign * least, sums[MOST] + sign * most
                if _is_outside(sums):
                    unsettle(run, grid_at(run, around.readers), reader, CHECK)


@native
def has_left_range(run: Run, grid: Grid, handle: int) -> bool:
    left = False
    for index in range(grid.around_count):
        left = left or _is_outside(_sums(run, grid.arounds[index], handle))
    return left


@native
def _add_up(run: Run, around: Around, handle: int, blames: bool) -> None:
    """If it `blames`, it charges the reader for any doubt of who is near, and the source whose term is least known."""
    readers, sources, sums = grid_at(run, around.readers), grid_at(run, around.sources), _sums(run, around, handle)
    sums[LEAST], sums[MOST], in_doubt, vaguest, spread = 0.0, 0.0, False, NONE, 0.0
    for i in range(search(run, sources, box_of(spot_of(run, readers, handle)), NEVER)):
        source, farthest = found_of(run)[i].handle, found_of(run)[i].farthest
        if source != handle or around.readers != around.sources:
            least, most = _share(run, around, source, farthest)
            sums[LEAST], sums[MOST] = sums[LEAST] + least, sums[MOST] + most
            in_doubt = in_doubt or farthest > run.program.continuum.limit
            least, most = _share(run, around, source, 0.0)
            if most - least > spread:
                vaguest, spread = source, most - least
    if blames and in_doubt and readers.moves:
        charge(run, readers, handle, 1.0)
    if blames and vaguest != NONE:
        charge(run, sources, vaguest, 1.0)


@native
def recount(run: Run, grid: Grid, handle: int, closely: bool) -> bool:
    """Works the sums out anew, and shows them with room to change unless `closely`. Says whether that is news."""
    changed = False
    for index in range(grid.around_count):
        around = grid.arounds[index]
        _add_up(run, around, handle, closely)
        sums, slack = _sums(run, around, handle), 0.0 if closely else around.slack
        below, above = slack * abs(sums[LEAST]), slack * abs(sums[MOST])
        if around.term_at == NONE:
            below, above = float(int(below)), float(int(above))
        changed = changed or sums[SHOWN_LEAST] != sums[LEAST] - below or sums[SHOWN_MOST] != sums[MOST] + above
        sums[SHOWN_LEAST], sums[SHOWN_MOST] = sums[LEAST] - below, sums[MOST] + above
    return changed


@inlined
def narrow_ranges(run: Run, agent_type: AgentType, agent: Agent) -> bool:
    """For an agent whose bound has proved wasteful. Says whether its features have to be bounded again."""
    live = placed(run, agent_type).live
    return live != NONE and recount(run, grid_at(run, live), agent.handle, True)


@native
def show_ranges(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Puts the agent's ranges where its features read them."""
    live = placed(run, agent_type).live
    for index in range(0 if live == NONE or run.fault else grid_at(run, live).around_count):
        around = grid_at(run, live).arounds[index]
        copy(run[around.shown], _sums(run, around, agent.handle) + SHOWN_LEAST, 2)
