"""Many small growing arrays in one buffer, so that the state holds no address. A block of size k has 2^k words."""

from sbmlabm.native.basics import as_ints, reserve
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.space import BLOCK_SIZES
from sbmlabm.native.workspace import Run


@inlined
def words_of(run: Run, block: int) -> Floats:
    """They move whenever a block is taken."""
    return run[run.program.space.state].blocks.rows + block


@native
def empty_blocks(run: Run) -> None:
    run[run.program.space.state].blocks.count = 0
    for size in range(BLOCK_SIZES):
        run[run.program.space.free_blocks][size] = NONE


@native
def take_block(run: Run, size: int) -> int:
    """NONE if memory has run out."""
    blocks, free = run[run.program.space.state].blocks, run[run.program.space.free_blocks]
    block = free[size]
    if block != NONE:
        free[size] = as_ints(words_of(run, block))[0]
    elif reserve(run, blocks, blocks.count + (1 << size)):
        block = blocks.count
        blocks.count += 1 << size
    return block


@inlined
def release_block(run: Run, block: int, size: int) -> None:
    free = run[run.program.space.free_blocks]
    as_ints(words_of(run, block))[0], free[size] = free[size], block
