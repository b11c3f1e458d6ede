"""Draws a site with room for an exclusive agent, in a time that does not grow as the space fills up."""

from sbmlabm.native.basics import NAN, as_ints, reserve
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.random import below
from sbmlabm.native.space import IN_ROOMS, MARKS, VACANT
from sbmlabm.native.state import Stream
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import count_of
from sbmlabm.scheduler.space.quantities import holder_of, note_site, site_row

_MOST_TRIES = 16  # on average, beyond which the vacant sites are listed


@inlined
def has_room(run: Run, site: int) -> bool:
    return holder_of(run, site) & MARKS == VACANT


@inlined
def empty_rooms(run: Run) -> None:
    """Makes room for the first list, since a kernel is to move no memory of the state."""
    state = run[run.program.space.state]
    state.rooms.count = state.has_rooms = 0
    reserve(run, state.rooms, run.program.space.has_exclusive * run.program.space.graph.count // _MOST_TRIES)


@inlined
def note_room(run: Run, site: int) -> None:
    state = run[run.program.space.state]
    if state.has_rooms and not holder_of(run, site) & IN_ROOMS:
        as_ints(site_row(run, site))[0] |= IN_ROOMS
        note_site(run, state.rooms, site)


@inlined
def _is_drawn(run: Run, site: int) -> bool:
    drawn, found = run[run.program.space.drawn], False
    for index in range(drawn.count):
        found = found or as_ints(drawn.rows)[index] == site
    return found


@inlined
def _try_site(run: Run, stream: Stream) -> int:
    """Each vacant one is as likely. A listed site that has been taken leaves the list."""
    state = run[run.program.space.state]
    if not state.has_rooms:
        return below(stream, run.program.space.graph.count)
    rooms, place = as_ints(state.rooms.rows), below(stream, state.rooms.count)
    site = rooms[place]
    if not has_room(run, site):
        as_ints(site_row(run, site))[0] &= ~IN_ROOMS
        state.rooms.count -= 1
        rooms[place] = rooms[state.rooms.count]
    return site


@native
def draw_room(run: Run, stream: Stream) -> float:
    """Any site that has room, and that this firing has not drawn yet."""
    space, state = run.program.space, run[run.program.space.state]
    vacant = space.graph.count
    for index in range(run.program.type_count):
        vacant -= space.types[index].is_exclusive * count_of(run, run.program.types[index])
    if vacant * _MOST_TRIES < space.graph.count and not state.has_rooms:
        state.has_rooms = 1
        for site in range(space.graph.count):
            if has_room(run, site):
                note_room(run, site)
    if vacant <= run[space.drawn].count or run.stopped:
        return NAN
    site = _try_site(run, stream)
    while not has_room(run, site) or _is_drawn(run, site):
        site = _try_site(run, stream)
    note_site(run, run[space.drawn], site)
    return float(site)
