"""Where a tissue keeps its sites and agents, and the polynomials that it keeps of them."""

from typing import Any

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.basics import INF, after, as_floats, as_ints, copy, fill, reserve, row_at, smaller
from sbmlabm.native.lanes import aligned, copy_many, words_to_line
from sbmlabm.native.memory import LANES, NONE, Floats, Lanes
from sbmlabm.native.primitives import inlined, less, load, native, reinterpreter, select, spread, store
from sbmlabm.native.state import Agent, Buffer
from sbmlabm.native.tissue import CONSTANTS, HANDLES, OWED, POWERS, SUMS, Block, Layer, Patch, Tile, TissueState
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.trees import clear_queue

_TOLERANCE_IN_RTOL, _COARSEST = 100, 1e-2
FLOOR = 1e-4  # of the greatest value: below it the tolerance is absolute
MARGIN = 1e-13  # of a piece's largest value: it stays this far above zero, which rounding cannot undo
TINY = 1e-200
_FIRST_STEP = 1e-2  # of the model's time scale
_FIRST_PATIENCE = 3.0
_as_tile, as_block, _as_patch = reinterpreter(Tile), reinterpreter(Block), reinterpreter(Patch)


@inlined
def tolerance(run: Run) -> float:
    return smaller(_TOLERANCE_IN_RTOL * run.program.rtol, _COARSEST)


@inlined
def tissue_state(run: Run) -> TissueState:
    return run[run.program.tissue.state]


@inlined
def layer_of(run: Run, index: int) -> Layer:
    return run.program.tissue.layers[index]


@inlined
def may_wait(run: Run, agent_type: AgentType) -> bool:
    """Whether the type's agents can be left without their pieces until they are read."""
    return run.program.tissue.is_used != 0 and layer_of(run, agent_type.index).is_plain != 0


@inlined
def tile_at(run: Run, index: int) -> Tile:
    return _as_tile(row_at(tissue_state(run).tiles, index))


@inlined
def tile_of(run: Run, site: int) -> Tile:
    return tile_at(run, site // LANES)


@inlined
def bit_of(site: int) -> int:
    return 1 << site % LANES


@inlined
def block_at(run: Run, place: int) -> Block:
    """It holds only until another is added."""
    return as_block(tissue_state(run).blocks.rows + place)


@inlined
def patch_at(run: Run, index: int) -> Patch:
    return _as_patch(row_at(tissue_state(run).patches, index))


@inlined
def site_of_agent(run: Run, agent_type: AgentType, agent: Agent) -> int:
    return int(as_floats(agent)[run.program.space.types[agent_type.index].site_at])


@inlined
def place_of(run: Run, layer: Layer, handle: int) -> int:
    """Of its block; NONE while it is moving."""
    return as_ints(run[layer.state].places.rows)[handle]


@inlined
def constants_of(block: Block) -> Floats:
    return as_floats(block) + CONSTANTS


@inlined
def piece_of(layer: Layer, block: Block, variable: int) -> Floats:
    """Its value at the start. Each further power is `layer.size * LANES` words on."""
    return constants_of(block) + (layer.constant_count + variable) * LANES


@inlined
def owed_to(tile: Tile, index: int) -> Floats:
    """What agents on their own have sent to a store, beyond their forecasts."""
    return as_floats(tile) + (OWED + index * LANES)


@inlined
def around(run: Run, index: int) -> Floats:
    return aligned(run[run.program.tissue.around]) + index * LANES


@inlined
def inflow_around(run: Run, index: int) -> Floats:
    return around(run, SUMS + run.program.tissue.sum_count + index)


@inlined
def term_around(run: Run, index: int) -> Floats:
    return inflow_around(run, run.program.tissue.store_count + index)


@inlined
def clear_lanes(first: Floats, count: int) -> None:
    for i in range(count):
        store(first + i * LANES, spread(0.0))


@inlined
def store_in(mask: int, place: Floats, values: Lanes) -> None:
    store(place, select(mask, values, load(place)))


@inlined
def set_times(run: Run, t: Lanes) -> Floats:
    store(run[run.program.tissue.times], t)
    return run[run.program.tissue.times]


@inlined
def value_of(piece: Floats, stride: int, share: Lanes) -> Lanes:
    """With the same rounding as a cursor's."""
    change = load(piece + 3 * stride) + share * load(piece + 4 * stride)
    change = load(piece + stride) + share * (load(piece + 2 * stride) + share * change)
    return select(less(0.0, share), load(piece) + share * change, load(piece))


@inlined
def shifted(c0: float, c1: float, c2: float, c3: float, c4: float, s: float) -> Any:
    """The coefficients of a polynomial about s."""
    return (
        c0 + s * (c1 + s * (c2 + s * (c3 + s * c4))),
        c1 + s * (2 * c2 + s * (3 * c3 + s * 4 * c4)),
        c2 + s * (3 * c3 + s * 6 * c4),
        c3 + s * 4 * c4,
        c4,
    )


@inlined
def words_of(layer: Layer) -> int:
    return CONSTANTS + (layer.constant_count + POWERS * layer.size) * LANES


@native
def add_block(run: Run, index: int, tile: int) -> int:
    """Gives its place, or NONE if memory has run out."""
    blocks, layer, last = tissue_state(run).blocks, layer_of(run, index), tile_at(run, tile).first
    place, words = blocks.count, words_of(layer)
    if not reserve(run, blocks, place + words):
        return NONE
    blocks.count += words
    clear_lanes(blocks.rows + place, words // LANES)
    block = block_at(run, place)
    block.next, block.type, block.tile = last, index, tile
    if last == NONE or not layer.is_medium:
        tile_at(run, tile).first = place
        return place
    while block_at(run, last).next != NONE:
        last = block_at(run, last).next
    block_at(run, last).next, block.next = place, NONE
    return place


@native
def sort_blocks(run: Run, scratch: Buffer) -> None:
    """Once enough are new, puts them in the order in which each step goes through them, and drops the empty ones."""
    own, words = tissue_state(run), tissue_state(run).blocks.count
    if 8 * (words - own.sorted_words) <= words:
        return
    if not (reserve(run, scratch, words + LANES) and reserve(run, own.blocks, words + LANES)):
        return
    first = end = words_to_line(own.blocks.rows)
    clear_lanes(scratch.rows, 1)
    for index in range(run.program.tissue.tile_count):
        tile, last = tile_at(run, index), NONE
        place, tile.first = tile.first, NONE
        while place != NONE:
            block = block_at(run, place)
            layer, place = layer_of(run, block.type), block.next
            if not block.taken:
                continue
            copy_many(scratch.rows + end, as_floats(block), words_of(layer))
            for lane in range(LANES):
                if block.taken >> lane & 1:
                    as_ints(run[layer.state].places.rows)[as_ints(block)[HANDLES + lane]] = end
            if last == NONE:
                tile.first = end
            else:
                as_block(scratch.rows + last).next = end
            as_block(scratch.rows + end).next, last, end = NONE, end, end + words_of(layer)
    own.blocks.count = own.sorted_words = end - first + LANES  # what comes next must not depend on an address
    fill(scratch.rows + end, 0.0, LANES - first)
    copy(own.blocks.rows, scratch.rows, own.blocks.count)
    own.is_rearranged = 1


@native
def set_horizons(run: Run, end: float) -> None:
    """Courses hold no longer. A type that takes part in exchange steps has the horizon of those."""
    for index in range(run.program.type_count):
        if layer_of(run, index).course_count and not run.program.types[index].coupled.role:
            run[run.program.types[index].population].horizon = after(end)


@native
def reset_tissue(run: Run) -> None:
    """Agents start on a step of no length."""
    tissue, own, now = run.program.tissue, tissue_state(run), run.state.now
    if not reserve(run, own.tiles, tissue.tile_count):
        return
    own.tiles.count, own.blocks.count, own.patches.count, own.sorted_words = tissue.tile_count, 0, 0, 0
    own.step, own.start, own.end, own.inverse, own.stalls, own.is_handing = 0, now, now, 0.0, 0, 0
    own.window, own.fired_at, pace = _FIRST_STEP * run.program.time_scale, -INF, own.pace
    own.between_samples, own.shown, own.is_rearranged, own.is_seamless, own.has_current = INF, NONE, 1, 0, 0
    pace.start, pace.length, pace.size, pace.most = now, 0.0, own.window, INF
    pace.is_stiff, pace.credit, pace.patience = 0, 0.0, _FIRST_PATIENCE
    clear_queue(run, own.queue)
    set_horizons(run, now)
    fill(run[tissue.scales], 0.0, tissue.term_count)
    for index in range(tissue.tile_count):
        tile_at(run, index).first, tile_at(run, index).step = NONE, NONE
        clear_lanes(owed_to(tile_at(run, index), 0), tissue.store_count)
    for index in range(run.program.type_count):
        layer = layer_of(run, index)
        if layer.is_used:
            run[run.program.types[index].population].in_tissue, run[layer.state].places.count = 1, 0
            clear_queue(run, run[layer.state].queue)
            fill(run[layer.greatest], 0.0, layer.size)
