"""The structs of continuous space: its parts of the program, and of the state. See `scheduler.continuum`."""

from sbmlabm.native.agent_types import AgentType, Condition
from sbmlabm.native.memory import Address, Array, Constant, Floats, InState, Ints, InWorkspace, Ref, Struct, generated
from sbmlabm.native.space import Bins
from sbmlabm.native.state import Buffer, Cursor, Tree

LEVELS = 60  # the tiles of level k are 2^k reaches wide
POWERS = 4  # of a course
PACE = POWERS  # in place of a power: the greatest pace of the courses in a sum
PRECISION = 1e-12  # of a coordinate: how far past the reach a pair is taken to have crossed it

# What is still to be done for an agent before time goes on.
REFRESH, RECOUNT, CHECK, SEARCH, RELIST, IN_HAND = (1 << bit for bit in range(6))


class Spot(Struct):
    """What a grid knows of one agent. Its *enclosure* follows, and then what the grid has an offset for.

    An enclosure is a centre and a half-width for each axis, and then the least and greatest value of each term.
    """

    since: float
    end: float  # it holds until just before
    window: float
    waste: float  # that its width has caused since then, in rejected candidates
    bucket: int  # NONE unless it is in the grid
    place: int
    level: int
    duties: int
    grazes: int  # crossings in a row that came before it had moved by more than rounding


class Courses(Struct):
    """Those of one agent. The coefficients of each follow, in the time since `since`."""

    since: float
    due: float
    window: float
    pace: float  # the inverse of the time that they were fitted over; 0 if they hold still


class Bucket(Struct):
    """The agents of the tiles that share a hash. An entry is a handle and a box."""

    count: int
    block: int
    size: int  # of its block; 0 if it has none
    mark: int  # of the last search that came to it


class Level(Struct):
    count: int
    widest: float  # half-width, since it was last empty


class Tiling(Constant):
    """Of one axis at one level."""

    per_length: float
    count: int  # 0 unless it is periodic


class Found(Struct):
    """An agent that may be within reach of a box, with the squares of the least and the greatest distance."""

    handle: int
    nearest: float
    farthest: float


class GridState(Struct):
    spots: Buffer  # by handle
    stamps: Buffer  # by handle: when its pairs were listed, or NEVER if they are still to be
    buckets: Buffer
    queue: Tree  # of the ends of enclosures
    courses: Tree  # of the ends of courses
    count: int
    base: int  # the finest level in use
    levels: int  # a bit for each that has agents
    mark: int
    tiles_seen: int  # by searches of the base level, as is the next
    entries_seen: int
    window: float  # what newborns start with
    changes: int  # of the base level
    has_groups: int  # some pair names one of its buckets
    lost_groups: int  # those pairs are out of date
    is_built: int
    asked_at: float
    questions: int  # at that time
    in_rounds: int  # most agents ask at once, so an enclosure need not last


class Pair(Struct):
    """Two agents that may be within reach. The owner is the one that listed it."""

    owner: int  # a handle, and a bit for its side
    target: int  # the partner's handle, or below 0 a bucket and how many agents it had
    stamp: int
    bound: float  # for each partner and order


class PairState(Bins):
    count: int
    kept: int  # by the last sweep
    misses: int  # draws of pairs that were not current, since then
    lightest: float  # the least weight that a pair is given
    crowd: int  # a bucket with more agents is listed as a group
    debt: int  # rejections that listing them singly would have saved


class Side(Constant):
    """The pairs of a channel that the agents of one grid own. `own` and `other` are the ranges of their features."""

    channel: int
    grid: int
    partners: int  # their grid. If it is the same, each pair stands for both its orders.
    input: int  # that the owner is
    varies: int  # a pair's bound may be below the ceiling

    @generated
    def ceiling(self, run: Address, t: float, own: Floats, remarks: Floats) -> float:
        """A bound for any partner. Writes whether the rate may be invalid."""

    @generated
    def bound(
        self, run: Address, t: float, own: Floats, other: Floats, nearest: float, farthest: float, remarks: Floats
    ) -> float:
        """The same for one partner, between these distances."""


class Pairs(Constant):
    """A channel's bound as a sum over the pairs that may be within reach."""

    state: InState[PairState]
    sides: Array[Side]
    side_count: int
    reads_distance: int
    distance: InWorkspace[Floats]


class Around(Constant):
    """A local aggregate that a rate reads. A reader's spot has its range, and then the range that the rate is shown."""

    readers: int  # their grid
    sources: int
    term_at: int  # in a source's enclosure; NONE for a count
    at: int
    slack: float  # by what share the shown range is wider
    shown: InWorkspace[Floats]  # where features read that


class Gathering(Constant):
    """A local count or sum in a formula."""

    grid: int
    held_at: int  # in an enclosure, if the term is read from there
    course: int  # NONE unless it is the sum of this one's coefficients of a power
    power: int
    is_stored: int  # so it is read where a pair is at the very reach, which no narrower enclosure would decide

    @generated
    def term(self, run: Address, cursor: Cursor, t: float) -> float: ...


class Crossing(Condition):
    """That two agents have come within reach, or left it. In place of a cursor it takes the addresses of two."""

    partners: int  # their grid
    scout: InWorkspace[Cursor]  # for a partner


class Grid(Constant):
    """The enclosures of one type's agents, by where they are."""

    index: int
    type: Ref[AgentType]
    state: InState[GridState]
    levels: InState[Array[Level]]
    is_live: int  # triggers depend on it. Any other is brought up to date only when it is asked.
    moves: int  # its agents do, between firings
    expires: int  # they do, or their terms change
    follows: int  # that depends on their paths
    is_in_path: int  # nothing else, so a write that keeps the path keeps the enclosure
    teleports: int  # events move them
    most_segments: int
    processes: Ints  # the Wiener processes that move them
    process_count: int
    range_count: int  # of axes and terms, but for the held ones
    width: int  # of an enclosure
    features_at: int  # in a spot; NONE unless the bounds of pairs read them
    duties: int  # that follow from a new enclosure
    partners: Ints  # the grids that its enclosures search
    partner_count: int
    is_scanned: int  # agent by agent, and never in groups, so that enclosures have to stay small
    is_listed: int  # a listing takes its tuples from it
    channels: Ints  # of pairs, in each of which it has a side
    side_count: int
    arounds: Array[Around]  # that its agents read
    around_count: int
    audience: Array[Around]  # that they add to
    audience_count: int
    watchers: Ints  # the grids of the agents that store an aggregate of these
    watcher_count: int
    crossings: Array[Crossing]
    crossing_count: int
    refresh: int  # the rule that brings an agent's stored aggregates up to date; NONE if it has none
    course_count: int
    courses_at: int  # in a spot
    samples: InWorkspace[Floats]  # room for as many as a course has coefficients

    @generated
    def sample(self, run: Address, cursor: Cursor, t: float, values: Floats) -> None:
        """Writes the term of each course, and the error that is negligible however small the term is."""

    @generated
    def first_sample(self, run: Address, cursor: Cursor, t: float, values: Floats) -> None:
        """The same for a newborn whose path has not started."""

    @generated
    def enclose(self, run: Address, cursor: Cursor, t: float, end: float, ranges: Floats) -> None:
        """Widens the ranges of the axes and terms to hold from t to `end`. The walls have not folded the axes."""

    @generated
    def hold(self, run: Address, cursor: Cursor, t: float, ranges: Floats) -> None:
        """Writes the terms that others store sums of, as they are at t."""

    @generated
    def pin(self, run: Address, cursor: Cursor, t: float, ranges: Floats) -> None:
        """Writes a whole enclosure for the present, of a newborn whose path has not started."""

    @generated
    def look_around(self, run: Address, cursor: Cursor, t: float) -> None:
        """Gives such a newborn its stored aggregates."""

    @generated
    def is_outdated(self, run: Address, cursor: Cursor, t: float) -> bool:
        """Whether one of those is no longer true."""


class Placed(Constant):
    """One agent type."""

    live: int  # its grids, or NONE
    quiet: int
    follows: int  # its position depends on its path

    @generated
    def locate(self, run: Address, cursor: Cursor, t: float, point: Floats) -> None:
        """Writes its position, as a box with no width."""


class ContinuumState(Struct):
    unsettled: Buffer  # (grid, handle) of the agents that have duties
    stamp: int


class Continuum(Constant):
    dimensions: int
    grid_count: int  # 0 if nothing looks for agents by where they are
    live_count: int  # these come first
    grids: Array[Grid]
    types: Array[Placed]
    gatherings: Array[Gathering]
    state: InState[ContinuumState]
    reach: float
    limit: float  # the square of the greatest distance that counts as within it
    lengths: Floats  # of the box; 0 if there is none
    periods: Floats  # infinite unless it is periodic
    tilings: Array[Tiling]  # by level and axis
    widest: float  # in tiles: the half-width up to which searching for an enclosure's partners is cheap
    has_stored: int
    is_counted: int  # by a Python rate, which is then asked again after each change
    enclosure: InWorkspace[Floats]
    points: InWorkspace[Floats]  # two, of three axes each
    bridges: InWorkspace[Floats]  # the range of each process's bridge
    nodes: InWorkspace[Floats]
    visits: InWorkspace[Buffer]  # the buckets of a search
    found: InWorkspace[Buffer]
    groups: InWorkspace[Buffer]  # the buckets that it has not looked into
    tuples: InWorkspace[Buffer]
    pair: InWorkspace[Array[Floats]]
    threshold: InWorkspace[Floats]  # of a crossing: the square of the distance, and 1 or -1 for the way
    remarks: InWorkspace[Floats]
