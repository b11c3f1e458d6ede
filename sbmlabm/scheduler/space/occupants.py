"""Which agents are at a site, and what each adds to its quantities."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import as_floats, as_ints, exists, fail, larger, smaller
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.random import below, rounded_length, uniform
from sbmlabm.native.space import HANDLE_SHIFT, IN_ROOMS, LEAVING, MARKS, VACANT, VERSION_SHIFT, VERSIONS, Residents
from sbmlabm.native.state import Agent, Stream
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, blame, seek, slot_of, trail_of
from sbmlabm.scheduler.space.bonds import follow_change
from sbmlabm.scheduler.space.crowds import crowd_handles, crowd_tree, join_crowd, leave_crowd, set_crowd_columns
from sbmlabm.scheduler.space.quantities import announce, holder_of, set_value, site_row, value_at
from sbmlabm.scheduler.space.rooms import has_room, note_room
from sbmlabm.scheduler.tissue.agents import join_tissue, show_newborn
from sbmlabm.scheduler.trees import column_value, draw_handle, leaf, neutral

_HANDLES = (1 << (VERSION_SHIFT - HANDLE_SHIFT)) - 1


@inlined
def residents_of(run: Run, agent_type: AgentType) -> Residents:
    return run.program.space.types[agent_type.index]


@inlined
def site_of(run: Run, agent_type: AgentType, agent: Agent) -> int:
    return int(as_floats(agent)[residents_of(run, agent_type).site_at])


@inlined
def count_at(run: Run, agent_type: AgentType, site: int) -> int:
    return int(value_at(run, residents_of(run, agent_type).count, site))


@inlined
def handle_in(holder: int) -> int:
    return holder >> HANDLE_SHIFT & _HANDLES


@inlined
def handle_at(run: Run, agent_type: AgentType, site: int, place: int) -> int:
    residents = residents_of(run, agent_type)
    if residents.is_exclusive:
        return handle_in(holder_of(run, site))
    return crowd_handles(run, residents, site)[place]


@inlined
def occupant(run: Run, agent_type: AgentType, site: int, place: int) -> int:
    """The slot of one of the type's agents at the site."""
    return slot_of(run, agent_type, handle_at(run, agent_type, site, place))


@inlined
def picked_place(count: int, pick: float) -> int:
    """In a crowd, by a uniform variate. It may be past the end."""
    return int(pick * rounded_length(count))


@native
def _draw_by_column(
    run: Run, residents: Residents, site: int, column: int, place: int, stream: Stream
) -> tuple[int, float]:
    """The uniform place is kept by its share of the greatest value so far, which spares the tree and keeps the law."""
    tree = crowd_tree(run, residents, site)
    extremes = run[residents.extremes] + 2 * residents.columns[column].feature
    if not uniform(stream) * larger(extremes[1], -extremes[0]) < leaf(tree, place)[column]:
        place = draw_handle(tree, column, 1, stream)
    return place, leaf(tree, place)[column]


@inlined
def draw_occupant(
    run: Run, agent_type: AgentType, site: int, column: int, pick: float, stream: Stream
) -> tuple[int, float]:
    """A slot, uniformly or by a column of sums, and that agent's value in the column. `pick` is a uniform variate."""
    residents, share = residents_of(run, agent_type), 1.0
    count = 1 if residents.is_exclusive else count_at(run, agent_type, site)
    if count == 1:
        share = 1.0 if column == NONE else value_at(run, residents.quantities[column], site)
        return occupant(run, agent_type, site, 0), share
    place = picked_place(count, pick)
    if place >= count:
        place = below(stream, count)
    if column != NONE:
        place, share = _draw_by_column(run, residents, site, column, place, stream)
    return occupant(run, agent_type, site, place), share


@native
def _set_columns(run: Run, residents: Residents, site: int, handle: int, values: Floats) -> None:
    if residents.is_exclusive:
        for column in range(residents.width):
            set_value(run, residents.quantities[column], site, values[column])
    else:
        set_crowd_columns(run, residents, site, handle, values)


@inlined
def _blank_columns(run: Run, residents: Residents) -> Floats:
    values = run[run.program.space.values]
    for column in range(residents.width):
        values[column] = neutral(residents.columns[column].combine)
    return values


@inlined
def _widen_extremes(run: Run, extremes: Floats, ranges: Floats, features: int) -> None:
    for low in range(0, 2 * features, 2):
        if ranges[low] < extremes[low] or ranges[low + 1] > extremes[low + 1]:
            extremes[low], extremes[low + 1] = (
                smaller(ranges[low], extremes[low]),
                larger(ranges[low + 1], extremes[low + 1]),
            )
            run.state.stale = 1


@native
def update_columns(run: Run, agent_type: AgentType, agent: Agent, ranges: Floats) -> None:
    """Gives the agent's site the new ranges of its features, and its terms as they are now."""
    residents = residents_of(run, agent_type)
    if residents.has_extremes:
        _widen_extremes(run, run[residents.extremes], ranges, agent_type.features.count)
    is_needed = exists(residents.terms) or (residents.width != 0 and run[run.program.space.state].weighed != 0)
    if run.fault or not is_needed:
        return
    cursor = seek(run, agent_type, agent) if residents.terms_follow else trail_of(agent_type, agent)
    values = run[run.program.space.values]
    for index in range(residents.feature_columns):
        values[index] = column_value(residents.columns[index], ranges)
    if exists(residents.terms) and not run.fault:
        residents.terms(run, cursor, run.state.now, values + residents.feature_columns)
    if run.fault:
        blame(run, agent_type, agent, run.state.now)
    else:
        _set_columns(run, residents, site_of(run, agent_type, agent), agent.handle, values)


@inlined
def _announce_mark(run: Run, mark: int, site: int, value: float) -> None:
    space = run.program.space
    announce(run, space.vacancy if mark == VACANT else space.types[mark - 1].count, site, value, value > 0)


@inlined
def _set_holder(run: Run, site: int, mark: int, handle: int) -> None:
    space, old = run.program.space, holder_of(run, site)
    version = ((old >> VERSION_SHIFT) + int(mark != old & MARKS)) & (VERSIONS - 1)
    as_ints(site_row(run, site))[0] = version << VERSION_SHIFT | handle << HANDLE_SHIFT | (old & IN_ROOMS) | mark
    if mark != old & MARKS:
        run[space.state].offered_at = NONE
        for index in range(space.bonds_count):
            follow_change(run, space.bonds[index], site, old & MARKS, mark)
        _announce_mark(run, old & MARKS, site, 0.0)
        _announce_mark(run, mark, site, 1.0)


@inlined
def enter(run: Run, agent_type: AgentType, agent: Agent, is_newborn: bool) -> None:
    """Puts the agent at the site that its row names."""
    residents, site = residents_of(run, agent_type), site_of(run, agent_type, agent)
    if not residents.is_exclusive:
        join_crowd(run, residents, site, agent.handle)
    elif has_room(run, site) or holder_of(run, site) & LEAVING:
        _set_holder(run, site, agent_type.index + 1, agent.handle)
    else:
        fail(run, Fault.SITE_TAKEN.value, site, NONE)
    if is_newborn and run[agent_type.population].in_tissue and not run.fault:
        join_tissue(run, agent_type, agent, True)
    if is_newborn and exists(residents.terms) and not run.fault:
        values = _blank_columns(run, residents)
        residents.first_terms(run, trail_of(agent_type, agent), run.state.now, values + residents.feature_columns)
        if not run.fault:
            _set_columns(run, residents, site, agent.handle, values)


@inlined
def start_leaving(run: Run, agent_type: AgentType, site: int, handle: int) -> None:
    residents = residents_of(run, agent_type)
    if not residents.is_exclusive:
        leave_crowd(run, residents, site, handle)
        return
    as_ints(site_row(run, site))[0] |= LEAVING  # its firing may give the site to another, so it is not vacant yet
    if residents.width:
        _set_columns(run, residents, site, handle, _blank_columns(run, residents))


@inlined
def finish_leaving(run: Run, site: int) -> None:
    if holder_of(run, site) & LEAVING:
        _set_holder(run, site, VACANT, 0)
        note_room(run, site)


@inlined
def look_around(run: Run, agent_type: AgentType, agent: Agent) -> None:
    """Gives a newborn its stored aggregates and its courses, before its path starts."""
    residents = residents_of(run, agent_type)
    if residents.refresh != NONE:
        residents.look_around(run, trail_of(agent_type, agent), run.state.now)
    if run[agent_type.population].in_tissue:
        show_newborn(run, agent_type, agent)


@inlined
def site_of_slot(run: Run, agent_type: AgentType, slot: int) -> int:
    return site_of(run, agent_type, agent_at(run, agent_type, slot))
