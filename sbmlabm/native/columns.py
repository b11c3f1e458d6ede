"""Turns recorded rows into the columns of a table, for `simulation.rows`."""

from sbmlabm.native.basics import as_ints, exists
from sbmlabm.native.memory import Array, Floats, Ints, Struct
from sbmlabm.native.primitives import inlined, native, prefetch

BLOCK = 64  # rows, which are fetched together and stay in the cache


class Target(Struct):
    position: int  # of its word in a row
    column: Floats
    is_whole: int


class ColumnTask(Struct):
    pieces: Array[Floats]
    starts: Ints  # the number of each one's first row
    piece_count: int
    width: int
    order: Ints  # the row for each place; missing if they are in order
    targets: Array[Target]
    target_count: int


@inlined
def piece_of(starts: Ints, piece_count: int, index: int) -> int:
    piece = 0
    for later in range(1, piece_count):
        piece += int(starts[later] <= index)
    return piece


@native
def gather_columns(task: ColumnTask, first: int, last: int, rows: Array[Floats]) -> int:
    """Fills the places from `first` to before `last`. `rows` has room for a block."""
    for start in range(first, last, BLOCK):
        count = min(BLOCK, last - start)
        for i in range(count):
            index = task.order[start + i] if exists(task.order) else start + i
            piece = piece_of(task.starts, task.piece_count, index)
            rows[i] = task.pieces[piece] + (index - task.starts[piece]) * task.width
            prefetch(rows[i])
            prefetch(rows[i] + (task.width - 1))
        for target in range(task.target_count):
            word, column = task.targets[target].position, task.targets[target].column + start
            if task.targets[target].is_whole:
                for i in range(count):
                    as_ints(column)[i] = int(rows[i][word])
            else:
                for i in range(count):
                    column[i] = rows[i][word]
    return 0
