"""Which sites are in which patch. Within a step of the whole tissue, patches only grow and merge."""

from sbmlabm.native.basics import INF, as_floats, as_ints, copy, reserve, smaller
from sbmlabm.native.memory import LANES, NONE, Ints
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.tissue import NEXT_SITES, PATCHES, Pace
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.space.graph import edges_of
from sbmlabm.scheduler.tissue.courses import patch_of, shown_tile
from sbmlabm.scheduler.tissue.tiles import bit_of, patch_at, tile_of, tissue_state
from sbmlabm.scheduler.trees import set_due

_PACE_WORDS = Pace.words()


@inlined
def _word_of(run: Run, site: int, first: int) -> Ints:
    return as_ints(tile_of(run, site)) + (first + site % LANES)


@inlined
def next_site(run: Run, site: int) -> int:
    """In its patch."""
    return _word_of(run, site, NEXT_SITES)[0]


@inlined
def end_at(run: Run, site: int) -> float:
    """Of the site's present step."""
    index = patch_of(run, site)
    return tissue_state(run).end if index == NONE else smaller(patch_at(run, index).end, tissue_state(run).end)


@inlined
def set_end(run: Run, index: int, end: float) -> None:
    patch_at(run, index).end = end
    set_due(run, tissue_state(run).queue, index, end)


@native
def _take_in(run: Run, index: int, site: int) -> None:
    """With all of the patch that it is in."""
    patch, other, last = patch_at(run, index), patch_of(run, site), site
    if other == NONE:
        shown_tile(run, site // LANES).patched |= bit_of(site)
        _word_of(run, site, NEXT_SITES)[0] = NONE
    else:
        site, last = patch_at(run, other).first, patch_at(run, other).last
        patch.pace.size = smaller(patch.pace.size, patch_at(run, other).pace.size)
        set_end(run, other, INF)
    if patch.first == NONE:
        patch.first = site
    else:
        _word_of(run, patch.last, NEXT_SITES)[0] = site
    patch.last = last
    while site != NONE:
        _word_of(run, site, PATCHES)[0], site = index, next_site(run, site)


@native
def grow(run: Run, index: int, rings: int) -> bool:
    """Takes in the watchers of its open sites, and so many rings beyond them. Says whether there were any."""
    graph, patch = run.program.space.graph, patch_at(run, index)
    site, old_last, ring = patch.first, patch.last, 0
    ring_last = patch.last
    while site != NONE and run.program.tissue.has_edges:
        if 0 < ring <= rings:
            tile_of(run, site).opened |= bit_of(site)
        if tile_of(run, site).opened & bit_of(site):
            first, end = edges_of(graph, graph.watchers, site)
            for edge in range(first, end):
                if patch_of(run, site + graph.watchers.steps[edge]) != index:
                    _take_in(run, index, site + graph.watchers.steps[edge])
        if site == ring_last:
            ring, ring_last = ring + 1, patch.last
        site = next_site(run, site)
    return patch.last != old_last


@native
def disturb(run: Run, site: int) -> None:
    """Has the site solved anew before time goes on. It comes before its blocks are changed."""
    own, tile, now = tissue_state(run), shown_tile(run, site // LANES), run.state.now
    tile.changed, tile.unfitted = tile.changed | bit_of(site), tile.unfitted | bit_of(site)
    tile.opened |= bit_of(site)
    run[run.program.aggregation.state].due, own.is_seamless = now, 0
    if own.end <= now:
        return
    index = patch_of(run, site)
    if index == NONE:
        index = own.patches.count
        if not reserve(run, own.patches, index + 1):
            return
        own.patches.count += 1
        patch = patch_at(run, index)
        copy(as_floats(patch.pace), as_floats(own.pace), _PACE_WORDS)
        patch.first, patch.pace.length, patch.pace.size = NONE, 0.0, own.pace.length
        patch.pace.credit *= patch.pace.is_stiff
        _take_in(run, index, site)
    set_end(run, index, now)
