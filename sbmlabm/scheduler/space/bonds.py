"""Lists of bonds: the edges from a site with one type of exclusive agent to a site with another, or with none.

A bond is listed when it forms. One that breaks is only counted out, and stays listed until half of the list is broken.
So a change at a site goes through its edges once, and writes to nothing but the end of the list.
"""

from sbmlabm.native.basics import as_ints, reserve
from sbmlabm.native.memory import NONE, Ints
from sbmlabm.native.primitives import choose, inlined, native, prefetch
from sbmlabm.native.space import MARKS, VERSION_SHIFT, VERSIONS, Bonds, BondsState, Edges
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.space.graph import edges_of
from sbmlabm.scheduler.space.quantities import holder_of, site_row

SITES = (1 << VERSION_SHIFT) - 1  # in a word for the end of a bond
_MOST_BONDS, _SLACK, _AHEAD = 1 << 24, 32, 24
_PASSES = 4  # over all edges, that hubs may cost


@inlined
def ends_of(own: BondsState, place: int) -> Ints:
    return as_ints(own.listed.rows) + 2 * place


@inlined
def is_intact(run: Run, ends: Ints) -> bool:
    return ((holder_of(run, ends[0] & SITES) ^ ends[0]) | (holder_of(run, ends[1] & SITES) ^ ends[1])) <= SITES


@inlined
def fetch_sites(run: Run, ends: Ints) -> None:
    prefetch(site_row(run, ends[0] & SITES))
    prefetch(site_row(run, ends[1] & SITES))


@native
def _drop_broken(run: Run, own: BondsState) -> None:
    kept, count = 0, own.listed.count
    for place in range(count):
        fetch_sites(run, ends_of(own, min(place + _AHEAD, count - 1)))
        ends, target = ends_of(own, place), ends_of(own, kept)
        kept += int(is_intact(run, ends))
        target[0], target[1] = ends[0], ends[1]
    own.listed.count = kept


@inlined
def list_bonds(run: Run, own: BondsState, edges: Edges, site: int, side: int, formed: int, broken: int) -> None:
    """Lists the site's bonds to the mark `formed`, with itself on this side, and counts out those to `broken`."""
    space = run.program.space
    first, end = edges_of(space.graph, edges, site)
    if not reserve(run, own.listed, own.listed.count + end - first):
        return
    width, holders = run[space.state].sites.width, as_ints(run[space.state].sites.rows)
    own_end, ends, added, lost = holder_of(run, site) & ~SITES | site, ends_of(own, own.listed.count), 0, 0
    for edge in range(first, end):
        other = site + edges.steps[edge]
        holder = holders[other * width]
        ends[2 * added + side], ends[2 * added + 1 - side] = own_end, holder & ~SITES | other
        added, lost = added + int(holder & MARKS == formed), lost + int(holder & MARKS == broken)
    own.listed.count, own.intact = own.listed.count + added, own.intact + added - lost
    own.debt = max(own.debt + end - first - space.usual_degree, 0)


@inlined
def note_if_costly(run: Run, own: BondsState) -> None:
    """In memory, or in time since a hub keeps changing."""
    if own.intact > _MOST_BONDS or own.debt > _PASSES * run.program.space.edge_count:
        own.is_costly = run[run.program.space.state].has_costly_bonds = 1


@inlined
def _partner(mark: int, own_mark: int, other_mark: int, otherwise: int) -> int:
    return choose(mark == own_mark, other_mark, otherwise)


@native
def _follow_change(run: Run, bonds: Bonds, site: int, old: int, new: int, must_clear: bool) -> None:
    own, graph, first, second = run[bonds.state], run.program.space.graph, bonds.first_mark, bonds.second_mark
    formed, broken = _partner(new, first, second, NONE), _partner(old, first, second, NONE)
    if bonds.is_mutual:
        formed, broken = _partner(new, second, first, formed), _partner(old, second, first, broken)
        list_bonds(run, own, graph.neighbours, site, int(new == second), formed, broken)
    else:
        list_bonds(run, own, graph.neighbours, site, 0, formed, broken)
        formed, broken = _partner(new, second, first, NONE), _partner(old, second, first, NONE)
        list_bonds(run, own, graph.watchers, site, 1, formed, broken)
    if own.listed.count > 2 * own.intact + _SLACK or must_clear:
        _drop_broken(run, own)
    note_if_costly(run, own)
    run.state.stale = 1


@inlined
def follow_change(run: Run, bonds: Bonds, site: int, old: int, new: int) -> None:
    """The site's mark has just changed."""
    first, second = bonds.first_mark, bonds.second_mark
    is_half_round = (holder_of(run, site) >> VERSION_SHIFT) & (VERSIONS // 2 - 1) == 0  # or an old version would return
    if run[bonds.state].users and (is_half_round | (old == first) | (old == second) | (new == first) | (new == second)):
        _follow_change(run, bonds, site, old, new, is_half_round)
