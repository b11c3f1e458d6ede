"""The quantities of sites: reading them over neighbours, and noting whom a change concerns.

A hub keeps a tree over its edges, so that it need not go through its neighbours. And it shows their bounds a range in
place of each of its own quantities, so that they need not be weighed again while it stays within that.
"""

from sbmlabm.native.agent_types import Combine
from sbmlabm.native.basics import INF, as_ints, larger, next_row, reserve, row_at, smaller
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.random import uniform
from sbmlabm.native.space import BESIDE_HUB, CHANNELS_SHIFT, DEBT, MARKS, SHOWN, Quantity, Reading
from sbmlabm.native.state import Buffer, Stream, Tree
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.space.graph import edges_of, weight_of
from sbmlabm.scheduler.trees import draw_handle, neutral, node, set_in_column

IS_NEAR = 1 << (CHANNELS_SHIFT - 1)  # in an unweighed site's word: the change was at a neighbour


@inlined
def site_row(run: Run, site: int) -> Floats:
    return row_at(run[run.program.space.state].sites, site)


@inlined
def holder_of(run: Run, site: int) -> int:
    """The word that tells of its exclusive agent."""
    return as_ints(site_row(run, site))[0]


@inlined
def value_at(run: Run, quantity: Quantity, site: int) -> float:
    if quantity.mark == NONE:
        return site_row(run, site)[quantity.at]
    return 1.0 if holder_of(run, site) & MARKS == quantity.mark else 0.0


@inlined
def _combined(combine: int, a: float, b: float) -> float:
    return a + b if combine == Combine.SUM.value else larger(a, b) if combine == Combine.MAX.value else smaller(a, b)


@inlined
def as_tree(run: Run, nodes: Floats, leaves: int, width: int) -> Tree:
    """It holds until the next call."""
    tree = run[run.program.space.tree]
    tree.nodes.rows, tree.nodes.width, tree.leaves = nodes, width, leaves
    return tree


@inlined
def _hub_of(run: Run, site: int) -> int:
    return max(run.program.space.hubs.of_site[site], NONE) if run.program.space.hubs.count else NONE


@inlined
def _hub_words(run: Run, hub: int) -> Floats:
    return run[run.program.space.state].hubs.rows + run.program.space.hubs.starts[hub]


@inlined
def _shown(run: Run, hub: int, quantity: Quantity) -> Floats:
    return _hub_words(run, hub) + (SHOWN + 2 * quantity.column)


@inlined
def hub_tree(run: Run, hub: int) -> Tree:
    hubs = run.program.space.hubs
    return as_tree(run, _hub_words(run, hub) + (SHOWN + 2 * hubs.quantities), hubs.leaves[hub], hubs.width)


@inlined
def _hub_column(run: Run, reading: Reading) -> int:
    return reading.quantity.column + reading.weighted * run.program.space.hubs.quantities


@inlined
def _share(run: Run, reading: Reading, edge: int, value: float) -> float:
    return value * run.program.space.graph.weights[edge] if reading.weighted else value


@inlined
def _count_marks(run: Run, quantity: Quantity, site: int, first: int, end: int) -> float:
    """The commonest reading, in a loop with no branch."""
    steps, row, found = run.program.space.graph.neighbours.steps, as_ints(site_row(run, site)), 0
    width = run[run.program.space.state].sites.width
    for edge in range(first, end):
        found += int(row[steps[edge] * width] & MARKS == quantity.mark)
    return float(found)


@native
def read(run: Run, reading: Reading, site: int) -> float:
    quantity, graph = reading.quantity, run.program.space.graph
    if not reading.is_near:
        return value_at(run, quantity, site)
    if _hub_of(run, site) != NONE:
        return node(hub_tree(run, _hub_of(run, site)), 1)[_hub_column(run, reading)]
    first, end = edges_of(graph, graph.neighbours, site)
    if quantity.mark != NONE and not reading.weighted:
        return _count_marks(run, quantity, site, first, end)
    total = neutral(quantity.combine)
    for edge in range(first, end):
        value = value_at(run, quantity, site + graph.neighbours.steps[edge])
        total = _combined(quantity.combine, total, _share(run, reading, edge, value))
    return total


@native
def _range_beside_hubs(run: Run, reading: Reading, site: int) -> tuple[float, float]:
    quantity, graph = reading.quantity, run.program.space.graph
    first, end = edges_of(graph, graph.neighbours, site)
    least = most = neutral(quantity.combine)
    for edge in range(first, end):
        other = site + graph.neighbours.steps[edge]
        low = high = value_at(run, quantity, other)
        if _hub_of(run, other) != NONE:
            shown = _shown(run, _hub_of(run, other), quantity)
            low, high = shown[0], shown[1]
        least = _combined(quantity.combine, least, _share(run, reading, edge, low))
        most = _combined(quantity.combine, most, _share(run, reading, edge, high))
    return least, most


@inlined
def _is_beside_hubs(run: Run, site: int) -> bool:
    return run.program.space.hubs.count != 0 and run.program.space.hubs.of_site[site] == BESIDE_HUB


@inlined
def read_range(run: Run, reading: Reading, site: int) -> tuple[float, float]:
    """The site is noted as unweighed before the reading leaves this range in a way that matters."""
    if reading.is_near and _is_beside_hubs(run, site):
        return _range_beside_hubs(run, reading, site)
    value = read(run, reading, site)
    return value, value


@native
def narrow_hubs(run: Run, reading: Reading, site: int, patience: int) -> bool:
    """Has the hubs beside a site show their true values, once rejections have cost as much as widening them will."""
    graph, narrowed = run.program.space.graph, False
    if not (reading.is_near and _is_beside_hubs(run, site)):
        return False
    first, end = edges_of(graph, graph.neighbours, site)
    for edge in range(first, end):
        other = site + graph.neighbours.steps[edge]
        hub = _hub_of(run, other)
        if hub == NONE:
            continue
        words, shown, value = (
            _hub_words(run, hub),
            _shown(run, hub, reading.quantity),
            value_at(run, reading.quantity, other),
        )
        if shown[0] < shown[1]:
            words[DEBT] += 1
            if words[DEBT] > patience * (graph.watchers.first[other + 1] - graph.watchers.first[other]):
                shown[0], shown[1], words[DEBT], narrowed = value, value, 0.0, True
    return narrowed


@native
def draw_site(run: Run, reading: Reading, site: int, total: float, stream: Stream) -> int:
    """One of the sites that a reading adds up, by its share of `total`. That is the reading, and is above 0."""
    graph = run.program.space.graph
    if not reading.is_near:
        return site
    first, end = edges_of(graph, graph.neighbours, site)
    if _hub_of(run, site) != NONE:
        edge = draw_handle(hub_tree(run, _hub_of(run, site)), _hub_column(run, reading), 1, stream)
        return site + graph.neighbours.steps[first + edge]
    position, passed, chosen = uniform(stream) * total, 0.0, first
    for edge in range(first, end - 1):
        passed += _share(run, reading, edge, value_at(run, reading.quantity, site + graph.neighbours.steps[edge]))
        chosen += int(passed < position)
    return site + graph.neighbours.steps[chosen]


@inlined
def note_site(run: Run, sites: Buffer, site: int) -> None:
    as_ints(next_row(run, sites))[0] = site
    sites.count += 1


@native
def _note_watchers(run: Run, sites: Buffer, site: int, flags: int) -> None:
    graph = run.program.space.graph
    first, end = edges_of(graph, graph.watchers, site)
    if reserve(run, sites, sites.count + end - first):
        noted = as_ints(sites.rows) + (sites.count - first)
        sites.count += end - first
        for edge in range(first, end):
            noted[edge] = flags + site + graph.watchers.steps[edge]


@native
def _tell_hubs(run: Run, quantity: Quantity, site: int, value: float, channels: int) -> None:
    """Updates the tree of each hub of which the site is a neighbour."""
    hubs, graph, state = run.program.space.hubs, run.program.space.graph, run[run.program.space.state]
    for link in range(hubs.beside[site], hubs.beside[site + 1]):
        hub, edge = hubs.links[2 * link], hubs.links[2 * link + 1]
        tree = hub_tree(run, hub)
        set_in_column(tree, quantity.column, quantity.combine, edge, value)
        if hubs.width > hubs.quantities:
            weight = weight_of(graph, graph.neighbours.first[hubs.sites[hub]] + edge)
            set_in_column(tree, quantity.column + hubs.quantities, quantity.combine, edge, value * weight)
        if channels:
            note_site(run, state.unweighed, channels << CHANNELS_SHIFT | IS_NEAR | hubs.sites[hub])


@native
def _widen(run: Run, hub: int, quantity: Quantity, value: float) -> bool:
    """Makes the range that a hub shows hold the value, with room to spare. Says whether it had to."""
    shown = _shown(run, hub, quantity)
    if shown[0] <= value <= shown[1]:
        return False
    room = abs(value) / 2 if quantity.mark == NONE and abs(value) < INF else 0.0
    shown[0] = value - room if value < shown[0] else shown[0]
    shown[1] = value + room if value > shown[1] else shown[1]
    return True


@native
def _announce(run: Run, quantity: Quantity, site: int, value: float, higher: bool) -> None:
    state = run[run.program.space.state]
    if quantity.weighs_here & state.weighed:
        note_site(run, state.unweighed, (quantity.weighs_here & state.weighed) << CHANNELS_SHIFT | site)
    if quantity.is_stored_here & state.is_read:
        note_site(run, state.outdated, site)
    if quantity.column == NONE:
        return
    channels = state.weighed & (quantity.weighs_near_if_higher if higher else quantity.weighs_near_if_lower)
    if run.program.space.hubs.count:
        _tell_hubs(run, quantity, site, value, channels)
        if _hub_of(run, site) != NONE and not _widen(run, _hub_of(run, site), quantity, value):
            channels = 0
    if channels:
        _note_watchers(run, state.unweighed, site, channels << CHANNELS_SHIFT | IS_NEAR)
    if quantity.is_stored_near & state.is_read:
        _note_watchers(run, state.outdated, site, 0)


@inlined
def announce(run: Run, quantity: Quantity, site: int, value: float, higher: bool) -> None:
    """The quantity has just changed to this value."""
    if quantity.is_passed_on | (quantity.weighs & run[run.program.space.state].weighed):
        _announce(run, quantity, site, value, higher)


@inlined
def set_value(run: Run, quantity: Quantity, site: int, value: float) -> None:
    old = site_row(run, site)[quantity.at]
    if value != old:
        site_row(run, site)[quantity.at] = value
        announce(run, quantity, site, value, value > old)
