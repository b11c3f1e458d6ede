"""The agents of one type at one site, if there can be several: a block of handles and a tree of their columns."""

from sbmlabm.native.basics import as_ints, copy, reserve
from sbmlabm.native.memory import NONE, Floats, Ints
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.space import Residents
from sbmlabm.native.state import Tree
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.space.blocks import release_block, take_block, words_of
from sbmlabm.scheduler.space.quantities import as_tree, set_value, site_row
from sbmlabm.scheduler.trees import leaf, neutral, node, propagate, set_in_column

_DEPTH_BITS = 6  # a site's word for a crowd is its block, and then the depth of its tree


@inlined
def _crowd(run: Run, residents: Residents, site: int) -> tuple[int, int]:
    word = as_ints(site_row(run, site))[residents.crowd_at]
    return word >> _DEPTH_BITS, word & ((1 << _DEPTH_BITS) - 1)


@inlined
def _block_size(residents: Residents, depth: int) -> int:
    size = 0
    while 1 << size < 1 + 2 * residents.width:
        size += 1
    return depth + size


@inlined
def crowd_handles(run: Run, residents: Residents, site: int) -> Ints:
    return as_ints(words_of(run, _crowd(run, residents, site)[0]))


@inlined
def crowd_tree(run: Run, residents: Residents, site: int) -> Tree:
    block, depth = _crowd(run, residents, site)
    return as_tree(run, words_of(run, block + (1 << depth)), 1 << depth, residents.width)


@inlined
def _places(run: Run, residents: Residents) -> Ints:
    return as_ints(run[residents.places].rows)


@native
def _move_to_block(run: Run, residents: Residents, site: int, count: int, depth: int) -> bool:
    """Gives the crowd a block with 2^depth places. Says whether there was memory for it."""
    (old, old_depth), width = _crowd(run, residents, site), residents.width
    block = take_block(run, _block_size(residents, depth))
    if block == NONE:
        return False
    as_ints(site_row(run, site))[residents.crowd_at] = block << _DEPTH_BITS | depth
    tree = crowd_tree(run, residents, site)
    for index in range(2 << depth):
        for column in range(width):
            node(tree, index)[column] = neutral(residents.columns[column].combine)
    if count:
        copy(words_of(run, block), words_of(run, old), count)
        copy(leaf(tree, 0), words_of(run, old + (1 << old_depth) * (1 + width)), count * width)
        release_block(run, old, _block_size(residents, old_depth))
    if width:
        for place in range(0, count, 2):
            propagate(tree, residents.columns, place)
    return True


@inlined
def _show_totals(run: Run, residents: Residents, site: int, tree: Tree) -> None:
    root = node(tree, 1)
    for column in range(residents.width):
        set_value(run, residents.quantities[column], site, root[column])


@native
def _set_leaf(tree: Tree, residents: Residents, place: int, values: Floats) -> None:
    for column in range(residents.width):
        if leaf(tree, place)[column] != values[column]:
            set_in_column(tree, column, residents.columns[column].combine, place, values[column])


@native
def set_crowd_columns(run: Run, residents: Residents, site: int, handle: int, values: Floats) -> None:
    tree, place = crowd_tree(run, residents, site), _places(run, residents)[handle]
    _set_leaf(tree, residents, place, values)
    _show_totals(run, residents, site, tree)


@native
def join_crowd(run: Run, residents: Residents, site: int, handle: int) -> None:
    count, depth = int(site_row(run, site)[residents.count.at]), _crowd(run, residents, site)[1]
    places = run[residents.places]
    if not reserve(run, places, handle + 1):
        return
    is_full = count == 0 or count == 1 << depth
    if is_full and not _move_to_block(run, residents, site, count, depth + 1 if count else 0):
        return
    places.count = max(places.count, handle + 1)
    crowd_handles(run, residents, site)[count], _places(run, residents)[handle] = handle, count
    set_value(run, residents.count, site, count + 1.0)


@native
def leave_crowd(run: Run, residents: Residents, site: int, handle: int) -> None:
    """The last of the crowd takes the place."""
    last, (block, depth) = int(site_row(run, site)[residents.count.at]) - 1, _crowd(run, residents, site)
    handles, place = crowd_handles(run, residents, site), _places(run, residents)[handle]
    handles[place], _places(run, residents)[handles[last]] = handles[last], place
    if residents.width:
        tree = crowd_tree(run, residents, site)
        _set_leaf(tree, residents, place, leaf(tree, last))
        _set_leaf(tree, residents, last, node(tree, 0))
        _show_totals(run, residents, site, tree)
    set_value(run, residents.count, site, float(last))
    if last == 0:
        release_block(run, block, _block_size(residents, depth))
    elif 8 * last <= 1 << depth:
        _move_to_block(run, residents, site, last, depth - 2)
