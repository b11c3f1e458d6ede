"""The sites of a channel, in `bins` by their bounds."""

from sbmlabm.native.basics import as_floats, as_ints, fill, reserve
from sbmlabm.native.memory import NONE, Ints
from sbmlabm.native.primitives import inlined, native, prefetch
from sbmlabm.native.space import Local
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.samplers import bins
from sbmlabm.scheduler.space.blocks import words_of

_RANK_BITS = 12  # A site's word is its place in its bin, and then the bin's rank.


@inlined
def _entry(run: Run, local: Local, site: int) -> Ints:
    return as_ints(run[local.state].entries.rows) + site


@inlined
def _rank_of(run: Run, local: Local, site: int) -> int:
    return _entry(run, local, site)[0] & ((1 << _RANK_BITS) - 1)


@inlined
def bound_of(run: Run, local: Local, site: int) -> float:
    return bins.value_of(_rank_of(run, local, site))


@inlined
def empty_sites(run: Run, local: Local) -> None:
    own, sites = run[local.state], run.program.space.graph.count
    bins.empty_bins(run, own)
    if reserve(run, own.entries, sites):
        own.entries.count = sites
        fill(own.entries.rows, 0.0, sites)


@inlined
def _take_out(run: Run, local: Local, site: int) -> None:
    own, word = run[local.state], _entry(run, local, site)[0]
    old = bins.bin_at(own, bins.find_bin(own, _rank_of(run, local, site)))
    sites = as_ints(words_of(run, old.block))
    old.count -= 1
    sites[word >> _RANK_BITS] = sites[old.count]
    _entry(run, local, sites[old.count])[0] = word
    _entry(run, local, site)[0] = 0
    bins.close_if_empty(run, own, old)


@inlined
def _put_in(run: Run, local: Local, site: int, rank: int) -> None:
    index = bins.bin_with_room(run, run[local.state], rank, 1)
    if index != NONE:
        new = bins.bin_at(run[local.state], index)
        as_ints(words_of(run, new.block))[new.count] = site
        _entry(run, local, site)[0] = new.count << _RANK_BITS | rank
        new.count += 1


@native
def set_bound(run: Run, local: Local, site: int, bound: float) -> bool:
    """Says whether the site has changed bins."""
    rank, old = bins.rank_for(bound), _rank_of(run, local, site)
    if rank == old:
        return False
    if old:
        _take_out(run, local, site)
    if rank:
        _put_in(run, local, site, rank)
    bins.add_up(run, run[local.state])
    return True


@inlined
def foreseen_site(run: Run, local: Local, ahead: int) -> int:
    """The likely one of the candidate that is this many ahead. It fetches what the next call will read."""
    drawn, place = bins.foreseen_place(run[local.state], ahead + 1)
    prefetch(words_of(run, drawn.block) + place)
    drawn, place = bins.foreseen_place(run[local.state], ahead)
    site = as_ints(words_of(run, drawn.block))[place]
    prefetch(as_floats(_entry(run, local, site)))
    return site


@inlined
def draw_binned_site(run: Run, local: Local) -> int:
    drawn, place = bins.draw_place(run, run[local.state])
    return as_ints(words_of(run, drawn.block))[place]
