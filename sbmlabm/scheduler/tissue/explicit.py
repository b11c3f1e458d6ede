"""A group's step by an explicit pair.

Each stage follows the one before through the bands of tiles, as closely as the edges allow, so that a large tissue is
brought into the cache once in a step. The same sweep measures the errors and keeps the pieces. If nothing has happened
since the last step, it also loads the values, and has the slopes at which that ended as its first stage.
"""

from sbmlabm.dynamics.runge_kutta.stages import mix, set_dense_output
from sbmlabm.native.lanes import ALL, larger
from sbmlabm.native.memory import LANES
from sbmlabm.native.primitives import inlined, load, native, prefetch, spread, sqrt, store
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.tissue.amounts import may_dip, mend_pieces
from sbmlabm.scheduler.tissue.errors import has_zeros, measure, set_floors, weigh, weigh_stores, weight_of, worse
from sbmlabm.scheduler.tissue.groups import (
    ERRORS,
    STAGES,
    START,
    TRIAL,
    WEIGHTS,
    by_site,
    clear_peaks,
    entry_after,
    entry_at,
    greatest_of,
    group_of,
    load_ends,
    part_after,
    part_at,
    peaks_of,
    raise_peak,
    vector,
    words_before,
)
from sbmlabm.scheduler.tissue.keeping import keep_piece, keep_pieces
from sbmlabm.scheduler.tissue.rates import count_rates, find_band_rates, find_band_terms
from sbmlabm.scheduler.tissue.tiles import TINY, as_block, layer_of, piece_of, tissue_state, words_of
from sbmlabm.scheduler.tissue.tsitouras import A2, A3, A4, A5, A6, A7, DENSE, ERROR, NODES

_STAGE_COUNT = len(NODES)
_FITS_IN_CACHE = 1000  # tiles
_LAST_GAP = tuple(a - b for a, b in zip(A7, (*A6, 0.0), strict=True))
_ERROR = STAGES + 4  # takes a stage's place, once the pieces are made
_VALUE_GAP, _SLOPE_GAP = STAGES + _STAGE_COUNT, STAGES + _STAGE_COUNT + 1


@inlined
def _first_found(run: Run) -> int:
    """The first stage that has to be worked out. The ranges of the sums need all of them."""
    return int(not (group_of(run).is_loaded or run.program.tissue.has_roughness))


@inlined
def _mix_trial(run: Run, h: float, row: tuple[float, ...], low: int, high: int) -> None:
    group = group_of(run)
    stages, trial, y, stride = vector(group, STAGES), vector(group, TRIAL), vector(group, START), group.width + LANES
    slopes = stages + len(row) * stride
    for i in range(low, high, LANES):
        prefetch(slopes + i)  # this stage's, which are written next
        store(trial + i, load(y + i) + h * mix(stages + i, stride, row))


@inlined
def _set_trial(run: Run, h: float, stage: int, low: int, high: int) -> None:
    if stage == 1:
        _mix_trial(run, h, A2, low, high)
    elif stage == 2:
        _mix_trial(run, h, A3, low, high)
    elif stage == 3:
        _mix_trial(run, h, A4, low, high)
    elif stage == 4:
        _mix_trial(run, h, A5, low, high)
    elif stage == 5:
        _mix_trial(run, h, A6, low, high)
    elif stage == 6:
        _mix_trial(run, h, A7, low, high)


@inlined
def _note_gaps(run: Run, low: int, high: int) -> None:
    """Between the last two stages, which are at one time."""
    group = group_of(run)
    stages, stride = vector(group, STAGES), group.width + LANES
    for i in range(low, high, LANES):
        store(vector(group, _VALUE_GAP) + i, mix(stages + i, stride, _LAST_GAP))
        store(vector(group, _SLOPE_GAP) + i, load(stages + (6 * stride + i)) - load(stages + (5 * stride + i)))


@native
def _close_band(run: Run, h: float, first: int, count: int) -> float:
    """Makes its pieces and measures their errors, of which it gives the worst. If the group `is_kept`, it keeps them.

    That overwrites the last step's before this one is known to stand, but a new attempt needs only their ends.
    """
    group, errors, blocks = group_of(run), by_site(run, ERRORS), tissue_state(run).blocks.rows
    y, stages, weights = vector(group, START), vector(group, STAGES), vector(group, WEIGHTS)
    stride = group.width + LANES
    band, parts, keeps, worst, dips = entry_at(group, first), part_at(group, 0), group.is_kept, spread(0.0), 0
    for index in range(count):
        entry, here = entry_after(band, index), spread(0.0)
        for place in range(entry.first, entry.end):
            part = part_after(parts, place)
            layer, part.doubts, first_at = layer_of(run, part.type), 0, part.at
            piece, peaks = piece_of(layer, as_block(blocks + part.block), 0), peaks_of(run, layer)
            for i in range(layer.size):
                at = first_at + i * LANES
                old, error, change = load(y + at), h * mix(stages + at, stride, ERROR), h * mix(stages + at, stride, A7)
                weight = weight_of(run, layer, i, old, change)
                here = worse(here, error, weight)
                set_dense_output(stages + at, stages + at, stride, spread(h), change, DENSE)
                store(weights + at, weight)
                if keeps:
                    dips |= may_dip(old, stages + at, stride) * layer.variables[i].stays_positive
                    keep_piece(piece + i * LANES, layer.size * LANES, ALL, old, stages + at, stride)
                    raise_peak(peaks + i * LANES, old + change)
                else:
                    store(vector(group, TRIAL) + at, change)
                    store(vector(group, _ERROR) + at, error)
        store(errors + entry.tile * LANES, here)
        worst = larger(here, worst)
    end = entry_after(band, count - 1).end
    weigh_stores(run, band.first, end)
    if keeps and (dips or run.program.tissue.has_roughness):
        mend_pieces(run, h, band.first, end)
        keep_pieces(run, band.first, end if group.is_lifted else band.first)
    return greatest_of(worst)


@native
def _advance(run: Run, h: float, wants_stiffness: bool, stage: int, first: int, count: int) -> float:
    """Ends the stage before in one band, and begins this one. They use different copies of the terms."""
    group, t = group_of(run), run.state.now
    first_part, end = entry_at(group, first).first, entry_at(group, first + count - 1).end
    low, high, first_found = words_before(group, first_part), words_before(group, end), _first_found(run)
    if stage == 0 and not group.is_loaded:
        load_ends(run, first_part, end)
    if stage > first_found:
        y, slopes = vector(group, TRIAL if stage > 1 else START), vector(group, STAGES + stage - 1)
        find_band_rates(run, t + NODES[stage - 1] * h, y, slopes, first, count, (stage - 1) & 1)
    if stage == _STAGE_COUNT:
        _note_gaps(run, low, high if wants_stiffness else low)
        return _close_band(run, h, first, count)
    if stage >= first_found:
        _set_trial(run, h, stage, low, high)
        find_band_terms(run, t + NODES[stage] * h, vector(group, TRIAL if stage else START), first, count, stage & 1)
    return 0.0


@native
def _fetch(run: Run, first: int, end: int, one: int, other: int) -> None:
    """The blocks of these entries, and their parts of two vectors. Bands are too short for the processor to foresee."""
    group, blocks = group_of(run), tissue_state(run).blocks.rows
    if 0 <= first < min(end, group.entries.count):
        for place in range(entry_at(group, first).first, entry_at(group, min(end, group.entries.count) - 1).end):
            part = part_at(group, place)
            layer = layer_of(run, part.type)
            for word in range(part.block, part.block + words_of(layer), LANES):
                prefetch(blocks + word)
            for at in range(part.at, part.at + layer.size * LANES, LANES):
                prefetch(vector(group, one) + at)
                prefetch(vector(group, other) + at)


@native
def attempt_explicit(run: Run, h: float, wants_stiffness: bool) -> float:
    """Gives the worst error."""
    group, band, worst, are_floors_known = group_of(run), run.program.tissue.band, 0.0, not has_zeros(run)
    count, group.is_kept = group.entries.count, int(are_floors_known and not group.is_patch)
    lag = count if group.is_patch else min((group.reach + LANES - 1) // LANES, count)
    clear_peaks(run)
    set_floors(run, h)
    for front in range(0, count + _STAGE_COUNT * lag, band):
        for stage in range(_STAGE_COUNT + 1):
            if count > _FITS_IN_CACHE:  # a slice of the next band to open and to close, so that work goes on meanwhile
                low = front + band + band * stage // (_STAGE_COUNT + 1)
                high = front + band + band * (stage + 1) // (_STAGE_COUNT + 1)
                _fetch(run, low, high, START, STAGES)
                _fetch(run, low - _STAGE_COUNT * lag, high - _STAGE_COUNT * lag, WEIGHTS, START)
            first, end = max(front - stage * lag, 0), min(front - stage * lag + band, count)
            if first < end:
                worst = max(_advance(run, h, wants_stiffness, stage, first, end - first), worst)
    group.is_loaded = 1
    count_rates(run, _STAGE_COUNT)
    if not are_floors_known:
        weigh(run, vector(group, TRIAL), h)
        return measure(run, vector(group, _ERROR), 1.0, False)
    for index in range(run.program.type_count if group.is_kept else 0):
        layer = layer_of(run, index)
        for i in range(layer.size):
            run[layer.next_sizes][i] = layer.variables[i].kept * greatest_of(load(peaks_of(run, layer) + i * LANES))
    return worst


@native
def stiffness(run: Run) -> float:
    """The step's length times the fastest rate of relaxation, as for one agent."""
    group, slopes, values = group_of(run), spread(0.0), spread(0.0)
    for i in range(0, group.width, LANES):
        weight = load(vector(group, WEIGHTS) + i)
        slope, value = weight * load(vector(group, _SLOPE_GAP) + i), weight * load(vector(group, _VALUE_GAP) + i)
        slopes, values = slopes + slope * slope, values + value * value
    return sqrt(greatest_of(slopes) / (greatest_of(values) + TINY))
