"""The structs of a space of sites: its parts of the program, and of the state. See `scheduler.space`."""

from enum import IntEnum

from sbmlabm.native.agent_types import Column
from sbmlabm.native.memory import Address, Array, Constant, Floats, InState, Ints, InWorkspace, Ref, Struct, generated
from sbmlabm.native.state import Buffer, Cursor, Stream, Tree

# The first word of a site's row tells of its exclusive agent. From the lowest bit, it has the mark of its type, which
# is the index plus 1, two flags, its handle, and a version that rises whenever the mark changes.
VACANT, MARKS, LEAVING, IN_ROOMS = 0, (1 << 12) - 1, 1 << 12, 1 << 13
HANDLE_SHIFT, VERSION_SHIFT, VERSIONS = 14, 41, 1 << 22
BLOCK_SIZES, FORESEEN, NEXT_SITES = 48, 16, 4
CHANNELS_SHIFT, CHANNEL_BITS = 32, 30  # an unweighed site comes with a bit for each channel that it concerns
SIGN_UNSETTLED, INVALID = 1.0, 2.0  # what a part of a rate can be, besides never negative
BESIDE_HUB = -2
DEBT, SHOWN = 0, 1  # in a hub's words, which go on with the two ends of each shown range and then with its tree


class Where(IntEnum):
    """Where a rule's other inputs are, as seen from its first."""

    ANYWHERE = 0
    HERE = 1
    NEAR = 2


class Edges(Constant):
    """Each site's edges are those from `first[pattern]` to before `first[pattern + 1]`.

    On a network each site is its own pattern. On a lattice, the sites that touch the same walls have one.
    """

    first: Ints
    steps: Ints  # by edge: the other end, less the site. They rise within a pattern.


class Graph(Constant):
    count: int  # of sites; 0 without a space
    nx: int  # 0 unless it is a lattice
    ny: int
    nz: int
    per_row: float  # 1 / nx
    per_layer: float  # 1 / ny
    staggered: int  # odd rows are shifted
    neighbours: Edges
    watchers: Edges  # the sites of which it is a neighbour
    weights: Floats  # by edge; missing if all are 1
    running_weights: Floats  # within each site's edges
    numbers: Floats  # of the sites, as users know them; missing if they are the indexes


class Hubs(Constant):
    """The sites with so many edges that a firing must not go through them all."""

    count: int
    of_site: Ints  # for any other, BESIDE_HUB if it has one as a neighbour and else NONE
    sites: Ints
    starts: Ints  # by hub, and one more: where its words are in `SpaceState.hubs`
    blank: Floats  # those words while all sites are empty
    leaves: Ints  # of its tree, which has a leaf for each of its edges
    beside: Ints  # by site, and one more: where the hubs that it is a neighbour of start in `links`
    links: Ints  # a hub and which of its edges, in turn
    quantities: int  # how many are read near
    width: int  # a column for each of those, and as many again if edges have weights


class Quantity(Constant):
    """A number that each site has: how many agents of a type it holds, or a sum or extreme over them."""

    at: int  # in a site's row
    mark: int  # unless NONE, it is 1 while that word has this mark and else 0
    combine: int
    column: int  # in the hubs' trees; NONE unless it is read near
    # The bits of the channels whose bounds a change of it outdates.
    weighs_here: int
    weighs_near_if_higher: int
    weighs_near_if_lower: int
    weighs: int  # any of those
    is_passed_on: int  # to agents that store it, or to hubs
    is_stored_here: int
    is_stored_near: int


class Reading(Constant):
    """A quantity at a site, or over its neighbours."""

    quantity: Ref[Quantity]
    is_near: int
    weighted: int  # each neighbour counts by the weight of its edge


class Aggregate(Constant):
    """A local count or sum in a formula. It is a reading, unless it has a `term` to gather from the agents."""

    reading: Reading
    type: int

    @generated
    def term(self, run: Address, cursor: Cursor, t: float) -> float: ...


class Residents(Constant):
    """What sites know of the agents of one type."""

    site_at: int  # in a row
    is_indexed: int
    is_exclusive: int
    count: Ref[Quantity]
    crowd_at: int  # in a site's row, unless it is exclusive
    places: InState[Buffer]  # by handle: its place in its crowd
    width: int  # how many columns sites keep: those of features, and then the terms of aggregates
    feature_columns: int
    columns: Array[Column]
    quantities: Array[Quantity]  # by column
    extremes: InState[Floats]  # the least and the greatest that each feature has been, if `has_extremes`
    has_extremes: int
    terms_follow: int  # they depend on the path
    refresh: int  # the rule that brings an agent's stored aggregates up to date; NONE if it has none

    @generated
    def first_terms(self, run: Address, cursor: Cursor, t: float, terms: Floats) -> None:
        """As `terms`, for a newborn whose path has not started."""

    @generated
    def terms(self, run: Address, cursor: Cursor, t: float, terms: Floats) -> None:
        """Writes what the agent adds to each aggregate."""

    @generated
    def look_around(self, run: Address, cursor: Cursor, t: float) -> None:
        """Gives a newborn its stored aggregates."""

    @generated
    def is_outdated(self, run: Address, cursor: Cursor, t: float) -> bool:
        """Whether one of those is no longer true."""


class Bin(Struct):
    """The items whose bounds round up to one value."""

    rank: int
    count: int
    size: int  # of its block
    block: int
    passed: float  # the sum of the bounds in it and in those before it


class Bins(Struct):
    total: float
    stream: Stream  # draws the items, so that the next ones can be foreseen and fetched
    bins: Buffer


class LocalState(Bins):
    debt: int  # the rejections of bonds that have not been borne
    entries: Buffer  # by site: its place in its bin, and the bin's rank


class BondsState(Struct):
    users: int  # the channels that draw from the list, which is kept up while there are any
    intact: int
    listed: Buffer  # each end's version and site. A bond is broken once a version has changed.
    stream: Stream
    turn: int  # in `foreseen`
    debt: int  # the edges that hubs have had to go through
    is_costly: int


class Bonds(Constant):
    """The edges that lead from a site with one mark to a site with another."""

    state: InState[BondsState]
    foreseen: InState[Floats]  # the uniform variates of the next draws
    first_mark: int
    second_mark: int
    is_mutual: int  # the marks differ and every edge goes both ways


class Bonded(Constant):
    """A channel's bound as a multiple of the number of some bonds."""

    bonds: Ref[Bonds]  # missing if it needs no neighbour, so that each agent counts as one
    side: int  # the end of a bond that has the first input
    reading: Reading  # how many bonds a site has
    is_exact: int  # the bound is the rate
    borne: int  # as many rejections as cost what weighing sites does in a firing

    @generated
    def bound(self, run: Address, t: float) -> float:
        """For one bond."""


class Local(Constant):
    """A channel's bound as a sum over the sites of its first input."""

    state: InState[LocalState]
    bit: int
    bonded: Bonded
    readings: Array[Reading]
    reading_count: int
    drawn_by: Array[Reading]  # by input
    counts: Array[Reading]  # by input; missing if the rate is proved to be valid
    columns: Ints  # by input: the column of its type's residents that it is drawn by, or NONE if uniformly
    ranges: InWorkspace[Floats]
    next_sites: InWorkspace[Ints]  # that the next candidates are likely to have

    @generated
    def weigh(self, run: Address, t: float, ranges: Floats, remarks: Floats) -> float:
        """A site's bound, from the ends of each reading there. Writes whether the rate may be invalid."""

    @generated
    def doubt(self, run: Address, t: float) -> float:
        """About the part that all sites share, over the window. It is missing if that part cannot become invalid."""


class SpaceState(Struct):
    sites: Buffer
    blocks: Buffer  # of crowds and bins
    hubs: Buffer
    unweighed: Buffer  # the sites whose bounds may be too low
    outdated: Buffer  # those whose agents' stored aggregates may be wrong
    weighed: int  # the bits of the channels that have bounds by site
    rooms: Buffer  # all vacant sites and some that were, from when they are too few to be hit on
    has_rooms: int
    has_costly_bonds: int
    offered_at: int  # a site, or NONE, for which a bond has drawn the vacancy that a kernel may ask for
    offered: int
    is_read: int  # the agents have their stored aggregates


class Space(Constant):
    state: InState[SpaceState]
    free_blocks: InState[Ints]  # by size, the first of a chain
    graph: Graph
    hubs: Hubs
    blank: Floats  # the row of an empty site
    has_exclusive: int
    has_columns: int
    has_doubts: int  # some channel has a `Local.doubt`
    bonds: Array[Bonds]
    bonds_count: int
    usual_degree: int  # no site but a hub has more edges
    edge_count: int  # of a network
    is_listed: int  # a rate that is listed may read the sites in ways that its tuples are not told of
    types: Array[Residents]
    vacancy: Ref[Quantity]
    aggregates: Array[Aggregate]
    focus: InWorkspace[Floats]  # the site that founders are made at, or whose tuples are bounded
    drawn: InWorkspace[Buffer]  # the sites with room that this firing has drawn
    tuples: InWorkspace[Buffer]
    values: InWorkspace[Floats]  # one agent's columns
    tree: InWorkspace[Tree]  # a view of a crowd's or a hub's tree
