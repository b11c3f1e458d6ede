"""Trees over the handles of a type: a tournament of due times, and sums and extremes of bounds.

A leaf's way to the root is known in advance, so the memory on it is fetched at once, which a heap cannot do.
Nodes are always recomputed from their children, so rounding errors never build up.
"""

from sbmlabm.native.agent_types import Column, Combine
from sbmlabm.native.basics import INF, as_ints, copy, fetch_words, larger, reserve, row_at, smaller
from sbmlabm.native.memory import Array, Floats
from sbmlabm.native.primitives import bits, choose, from_bits, inlined, native, prefetch
from sbmlabm.native.random import uniform
from sbmlabm.native.state import Stream, Tree
from sbmlabm.native.workspace import Run

_RUNNER_UP_LEVELS, _CACHED_NODES, _CACHED_WORDS = 10, 2048, 8192


@inlined
def node(tree: Tree, index: int) -> Floats:
    return row_at(tree.nodes, index)


@inlined
def leaf(tree: Tree, handle: int) -> Floats:
    return node(tree, tree.leaves + handle)


@inlined
def empty_node(tree: Tree) -> Floats:
    """Node 0 is not part of the tree, and holds what an unused one does."""
    return tree.nodes.rows


@inlined
def fetch_way(tree: Tree, handle: int) -> None:
    """From a leaf up to where the nodes stay in the cache, each with its sibling."""
    index, words = (tree.leaves + handle) >> 1, 2 * tree.nodes.width
    while index * words > _CACHED_WORDS:
        fetch_words(node(tree, 2 * index), words)
        index >>= 1


@inlined
def make_empty(tree: Tree) -> None:
    tree.leaves, tree.depth, tree.nodes.count = 1, 0, 2
    copy(node(tree, 1), empty_node(tree), tree.nodes.width)


@inlined
def neutral(combine: int) -> float:
    """What a column holds where there is no agent."""
    return -INF if combine == Combine.MAX.value else INF if combine == Combine.MIN.value else 0.0


@inlined
def column_value(column: Column, ranges: Floats) -> float:
    """What it holds for an agent whose features have these ranges. Not for a column of pairs."""
    least, most = ranges[2 * column.feature], ranges[2 * column.feature + 1]
    if column.combine == Combine.SUM.value:
        return larger(most, -least)
    return most if column.combine == Combine.MAX.value else least


@native
def clear_queue(run: Run, queue: Tree) -> None:
    if reserve(run, queue.nodes, 2):
        empty_node(queue)[0], empty_node(queue)[1] = INF, 0.0
        make_empty(queue)


@native
def clear_bounds(run: Run, tree: Tree, columns: Array[Column]) -> None:
    if reserve(run, tree.nodes, 2):
        for i in range(tree.nodes.width):
            empty_node(tree)[i] = neutral(columns[i].combine)
        make_empty(tree)


@native
def _double(run: Run, tree: Tree) -> bool:
    """Makes the tree the left half of one with twice the leaves. Says whether there was memory for that."""
    if not reserve(run, tree.nodes, 4 * tree.leaves):
        return False
    level, width = tree.leaves, tree.nodes.width
    while level:
        copy(node(tree, 2 * level), node(tree, level), level * width)
        for index in range(3 * level, 4 * level):
            copy(node(tree, index), empty_node(tree), width)
        level //= 2
    tree.leaves, tree.depth, tree.nodes.count = 2 * tree.leaves, tree.depth + 1, 4 * tree.leaves
    return True


@inlined
def make_leaf(run: Run, tree: Tree, handle: int) -> bool:
    while handle >= tree.leaves:
        if not _double(run, tree):
            return False
    return True


@inlined
def _ordered(word: int) -> int:
    """Maps the bits of floats to integers in the same order, and back."""
    return word ^ ((word >> 63) & 0x7FFFFFFFFFFFFFFF)


@native
def set_due(run: Run, queue: Tree, handle: int, due: float) -> None:
    """A queue's node is a time, as an ordered integer, and the handle that it belongs to.

    The lower handle wins a tie. Which was set last would depend on how far agents have looked ahead, and so on `until`.
    """
    if not make_leaf(run, queue, handle):
        return
    nodes, index, key = as_ints(queue.nodes.rows), queue.leaves + handle, _ordered(bits(due))
    while True:
        nodes[2 * index], nodes[2 * index + 1] = key, handle
        if index == 1:
            return
        rival, rival_handle = nodes[2 * (index ^ 1)], nodes[2 * (index ^ 1) + 1]
        loses = rival - (index & 1) < key
        key, handle = choose(loses, rival, key), choose(loses, rival_handle, handle)
        index >>= 1


@native
def size_queue(run: Run, queue: Tree, handles: int) -> bool:
    """For `set_leaf` and then `fill_queue`, which make a whole queue anew. Says whether there was memory."""
    queue.leaves, queue.depth = 1, 0
    while queue.leaves < handles:
        queue.leaves, queue.depth = 2 * queue.leaves, queue.depth + 1
    queue.nodes.count = 2 * queue.leaves
    return reserve(run, queue.nodes, queue.nodes.count)


@inlined
def set_leaf(queue: Tree, handle: int, due: float) -> None:
    entry = as_ints(leaf(queue, handle))
    entry[0], entry[1] = _ordered(bits(due)), handle


@native
def fill_queue(queue: Tree, handles: int) -> None:
    nodes = as_ints(queue.nodes.rows)
    for handle in range(handles, queue.leaves):
        set_leaf(queue, handle, INF)
    for index in range(queue.leaves - 1, 0, -1):
        winner = 4 * index + 2 * int(nodes[4 * index + 2] < nodes[4 * index])
        nodes[2 * index], nodes[2 * index + 1] = nodes[winner], nodes[winner + 1]


@inlined
def due_at(queue: Tree, index: int) -> float:
    return from_bits(_ordered(as_ints(queue.nodes.rows)[2 * index]))


@inlined
def first_due(queue: Tree) -> float:
    return due_at(queue, 1)


@inlined
def first_handle(queue: Tree) -> int:
    return as_ints(queue.nodes.rows)[3]


@inlined
def fetch_runner_up(queue: Tree) -> int:
    """The handle that is likely to be first next, whose way to the root is then fetched. The queue has many leaves."""
    nodes, index, key, handle = as_ints(queue.nodes.rows), queue.leaves + first_handle(queue), 0x7FFFFFFFFFFFFFFF, 0
    for level in range(1, _RUNNER_UP_LEVELS):
        rival = 2 * ((index >> (queue.depth - level)) ^ 1)
        key, handle = min(nodes[rival], key), choose(nodes[rival] < key, nodes[rival + 1], handle)
    fetch_way(queue, handle)
    return handle


@native
def set_in_column(tree: Tree, column: int, combine: int, handle: int, value: float) -> None:
    """Of sums or extremes. The value is carried up, so no level waits for a store."""
    nodes, width, index = tree.nodes.rows + column, tree.nodes.width, tree.leaves + handle
    nodes[index * width] = value
    while index > 1:
        other = nodes[(index ^ 1) * width]
        if combine == Combine.SUM.value:
            value += other
        else:
            value = larger(value, other) if combine == Combine.MAX.value else smaller(value, other)
        index >>= 1
        nodes[index * width] = value


@native
def propagate(tree: Tree, columns: Array[Column], handle: int) -> None:
    """A column of pairs comes after the two that it is made of."""
    for i in range(tree.nodes.width):
        column, index = columns[i], (tree.leaves + handle) >> 1
        if column.combine != Combine.PAIRS.value:
            set_in_column(tree, i, column.combine, handle, leaf(tree, handle)[i])
            continue
        while index:
            left, right = node(tree, 2 * index), node(tree, 2 * index + 1)
            across = left[column.left] * right[column.right] + right[column.left] * left[column.right]
            node(tree, index)[i] = left[i] + right[i] + across
            index >>= 1


@native
def draw_handle(tree: Tree, column: int, index: int, stream: Stream) -> int:
    """A handle below a node, with a chance in proportion to its value in a column of sums."""
    position = uniform(stream) * node(tree, index)[column]
    while index < tree.leaves:
        if _CACHED_NODES <= 8 * index <= tree.leaves * 2:
            prefetch(node(tree, 8 * index))
            prefetch(node(tree, 8 * index + 4))
            prefetch(node(tree, 8 * index + 7))
        left, right = node(tree, 2 * index)[column], node(tree, 2 * index + 1)[column]
        goes_right = int(position > left) & int(right > 0)
        position -= left * goes_right
        index = 2 * index + goes_right
    return index - tree.leaves


@native
def draw_pair(tree: Tree, columns: Array[Column], pairs: int, stream: Stream) -> tuple[int, int]:
    """Two different handles, with a chance in proportion to the product of their values in two columns."""
    first, second, index = columns[pairs].left, columns[pairs].right, 1
    while True:
        left, right = node(tree, 2 * index), node(tree, 2 * index + 1)
        within, forwards = left[pairs] + right[pairs], left[first] * right[second]
        position = uniform(stream) * (within + forwards + right[first] * left[second])
        if position >= within:
            side = int(position > within + forwards or forwards == 0)
            one = draw_handle(tree, first, 2 * index + side, stream)
            return one, draw_handle(tree, second, 2 * index + 1 - side, stream)
        index = 2 * index + int(position >= left[pairs])
