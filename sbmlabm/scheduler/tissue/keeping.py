"""Keeps the step that a group has taken."""

from sbmlabm.native.basics import as_floats
from sbmlabm.native.lanes import ALL, larger
from sbmlabm.native.memory import LANES, Floats, Lanes
from sbmlabm.native.primitives import absolute, at_most, inlined, load, native, select, spread, store
from sbmlabm.native.tissue import INVERSES, POWERS, STARTS
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tissue.amounts import conserve_fields, mend_pieces
from sbmlabm.scheduler.tissue.courses import fit
from sbmlabm.scheduler.tissue.groups import (
    CREDIT,
    ERRORS,
    STAGES,
    START,
    by_site,
    entry_at,
    greatest_of,
    group_of,
    of_store,
    of_term,
    part_at,
    vector,
)
from sbmlabm.scheduler.tissue.tiles import block_at, layer_of, owed_to, piece_of, store_in, tile_at


@inlined
def keep_piece(piece: Floats, words: int, mask: int, start: Lanes, powers: Floats, stride: int) -> None:
    """The powers are so many `words` apart in the block, and a `stride` in the group's vectors."""
    for power in range(POWERS):
        store_in(mask, piece + power * words, load(powers + (power - 1) * stride) if power else start)


@native
def keep_pieces(run: Run, first: int, end: int) -> None:
    """Of these parts."""
    group = group_of(run)
    starts, stages, stride = vector(group, START), vector(group, STAGES), group.width + LANES
    for place in range(first, end):
        part = part_at(group, place)
        layer, at, mask = layer_of(run, part.type), part.at, part.mask if group.is_patch else ALL
        piece, words = piece_of(layer, block_at(run, part.block), 0), layer.size * LANES
        for i in range(0, words, LANES):
            keep_piece(piece + i, words, mask, load(starts + (at + i)), stages + (at + i), stride)


@native
def keep_step(run: Run, end: float, is_stiff: bool) -> None:
    """Mends and keeps its pieces, unless the attempt has, and brings the scales and the tiles up to date."""
    tissue, group, now, errors = run.program.tissue, group_of(run), run.state.now, by_site(run, ERRORS)
    is_patch = group.is_patch
    if not group.is_kept:
        mend_pieces(run, end - now, 0, group.parts.count)
    if tissue.has_fields and (group.leaks or is_stiff or is_patch):
        conserve_fields(run, end - now)
        group.is_kept = 0
    if not group.is_kept:
        keep_pieces(run, 0, group.parts.count)
    for term in range(tissue.term_count):
        peak, values = spread(run[tissue.scales][term]), of_term(run, term)
        for index in range(group.entries.count):
            at = entry_at(group, index).tile * LANES
            is_sound = entry_at(group, index).mask & at_most(load(errors + at), 1.0)
            peak = larger(select(is_sound, absolute(load(values + at)), 0.0), peak)
        run[tissue.scales][term] = greatest_of(peak)
    for index in range(group.entries.count if is_patch or tissue.store_count else 0):
        entry = entry_at(group, index)
        tile = tile_at(run, entry.tile)
        for which in range(tissue.store_count if entry.mask else 0):
            store(
                owed_to(tile, which),
                load(owed_to(tile, which)) - load(of_store(run, which, CREDIT) + entry.tile * LANES),
            )
        if is_patch and entry.mask:
            store_in(entry.mask, as_floats(tile) + STARTS, spread(now))
            store_in(entry.mask, as_floats(tile) + INVERSES, spread(1 / (end - now)))
            tile.changed &= ~entry.mask
            fit(run, tile, entry.mask)
