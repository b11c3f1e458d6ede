"""The structs of a tissue: all that moves continuously between sites. See `scheduler.tissue`."""

from sbmlabm.native.memory import (
    Address,
    Array,
    Constant,
    Floats,
    InState,
    Ints,
    InWorkspace,
    Ref,
    Struct,
    generated,
)
from sbmlabm.native.state import Buffer, Cursor, Tree

POWERS = 5  # of a piece or a course
BAND = 32  # the most tiles that are worked on together
# Each has lanes in `Tissue.around`: 1 where there is an agent, the sums, the inflows of the stores, the terms.
LIVE, SUMS = 0, 1
# Words of a tile, each the first of its lanes: a site's patch, the next site of that, its step, and what it is owed.
PATCHES, NEXT_SITES, STARTS, INVERSES, OWED = 8, 16, 24, 32, 40
HANDLES, CONSTANTS = 8, 16  # the same for a block, whose pieces follow its constants
ERROR_BINS = 64


class Tile(Struct):
    """LANES successive sites. A mask has a bit for each."""

    first: int  # of its blocks, among which those of media come last
    step: int  # the one that all but `first` and what is owed are of
    patched: int
    opened: int  # the sites whose watchers have to be in the same patch
    changed: int  # those whose agents have been changed at this instant
    unfitted: int  # since their courses were last fitted


class Block(Struct):
    """Agents of one type, with at most one for each site of a tile."""

    next: int
    type: int
    tile: int
    taken: int
    own: int  # their own steppers make their paths, for which the block has a forecast
    current: int  # their cursors are up to date


class Pace(Struct):
    """How the whole tissue, or a patch, chooses its steps."""

    start: float  # of the last step
    length: float
    size: float  # that the error allows next
    most: float  # that is likely to be used before something cuts it short
    is_stiff: int
    stable: float  # how long the explicit steps were
    credit: float  # in explicit steps: what implicit ones have saved, or how long it is since they were tried
    patience: float


class Patch(Struct):
    """Sites that go at their own pace until the whole tissue's step ends."""

    first: int
    last: int
    end: float
    pace: Pace


class LayerVariable(Constant):
    weight: float  # 0 if its error does not count
    kept: float  # 0 if it starts each step from nothing
    gauges: int  # the term that it is the integral of, or NONE
    depth: float  # the share of its absolute tolerance that holds while it falls
    has_floor: float  # 0 if it can only grow from itself, so that its tolerance is relative however small it is
    scale: float  # what the plan takes its size to be
    noise: float  # what rounding errors in its rate may add up to
    stays_positive: int
    is_field: int


class Tally(Constant):
    """A variable that counts what a cell has sent to a store, or what a medium has received."""

    variable: int
    store: int
    sign: float  # 1 for the medium


class Term(Constant):
    """What the agents of one type at a site add up to."""

    is_read_near: int
    is_sampled: int  # noise moves it, so readers learn of it at each step, and see its drift in between
    field: int  # the store that it is the amount of, if that diffuses; else NONE
    depth: float  # that of the store, if it is an amount: cells would take up whatever they are shown of it


class Sum(Constant):
    term: int
    is_near: int


class SiteStore(Constant):
    """A species of a medium at every site, which cells or diffusion move continuously."""

    medium: int
    amount: int  # these two are variables of that type
    received: int
    term: int

    @generated
    def hop_rate(self, run: Address, t: float) -> float:
        """For each unit of the amount and of an edge's weight. It is missing unless the store is a field."""


class Linear(Constant):
    """A type's equations, linearised. The unknowns are its variables, what it reads of `around`, and what it adds."""

    lu: Address
    size: int
    reads: Ints
    read_count: int
    adds: Ints
    add_count: int

    @generated
    def matrix(self, run: Address, constants: Floats, times: Floats, y: Floats, around: Floats, out: Floats) -> None:
        """Writes I - h J in LU order, where h is the second of `times`."""


class LayerState(Struct):
    places: Buffer  # by handle: its block
    queue: Tree  # when each agent that is on its own strays from its forecast, or has to be looked at further


class LayerWork(Struct):
    linear: Ref[Linear]  # none until it is needed


class Layer(Constant):
    """One type's part in the tissue. Its equations are in lanes."""

    is_used: int
    is_medium: int  # each site has one of its agents
    state: InState[LayerState]
    size: int
    variables: Array[LayerVariable]
    constant_count: int
    tallies: Array[Tally]
    tally_count: int
    terms: Ints
    term_count: int
    courses: Ints  # the lanes of `around` that its agents store as polynomials
    course_count: int
    courses_at: int  # in a cursor: their origin, and then their coefficients

    adopts: int  # its stepper takes the tissue's pieces for its own
    is_plain: int  # and nothing in its model ends one early
    is_watched: int  # by a condition or a rate, which must see no gap between two courses
    is_rough: int  # its paths are random within a segment
    rule: int  # that gives an agent its new courses if it does not adopt; NONE if it has none
    cost: float  # in nanoseconds, roughly: of a block's derivatives
    handing: float  # and of handing an agent a step
    fault: int  # its code for a variable that cannot be solved for

    sizes: InState[Floats]  # by variable: the greatest among the agents
    greatest: InState[Floats]  # and the greatest that this has been
    next_sizes: InState[Floats]  # the same as `sizes`, at the end of the whole tissue's explicit step
    floors: InWorkspace[Floats]
    peaks: InWorkspace[Floats]  # by variable, in lanes
    linearised: InWorkspace[LayerWork]
    work: InWorkspace[Floats]

    @generated
    def values(self, run: Address, cursor: Cursor, t: float, values: Floats) -> None:
        """Writes one agent's variables, constants and terms."""

    @generated
    def first_values(self, run: Address, cursor: Cursor, t: float, values: Floats) -> None:
        """The same for a newborn whose path has not started."""

    @generated
    def relaxation_time(self, run: Address, cursor: Cursor, t: float, guess: float) -> float:
        """Of a diffusion. It is missing unless the type has a sampled term."""

    @generated
    def add_terms(self, run: Address, constants: Floats, times: Floats, y: Floats, around: Floats) -> None: ...

    @generated
    def add_band_terms(
        self, run: Address, parts: Address, count: int, constants: Floats, times: Floats, y: Floats, out: Floats
    ) -> None:
        """For those of the parts that are the type's, to arrays by site. `constants` are those of a block at 0."""

    @generated
    def derivatives(
        self, run: Address, parts: Address, count: int, constants: Floats, times: Floats, y: Floats, out: Floats,
        around: Floats, first: int,
    ) -> None:  # fmt: skip
        """Likewise, and adds what is sent to the inflows. `around` has lanes for each entry from the `first` on."""

    @generated
    def roughness(self, run: Address, constants: Floats, times: Floats, ranges: Floats, out: Floats) -> None:
        """As `Ode.roughness`, from the two ends of each variable and then of each sum."""

    @generated
    def linearise(self) -> int:
        """Python gives the address of the `Linear`."""


class TissueState(Struct):
    tiles: Buffer
    blocks: Buffer
    sorted_words: int  # of the blocks, when they were last put in the order of their tiles
    patches: Buffer
    queue: Tree  # of the patches
    step: int
    shown: int  # the last step that any tile is of
    is_rearranged: int  # agents have come, gone or gone on their own since all the parts were listed
    is_seamless: int  # the pieces are as an explicit step has left them, so they end in the next one's first stage
    has_current: int  # some block may have a bit in `current`
    start: float
    end: float
    inverse: float  # of the step's length
    window: float  # how long the next step may be
    between_samples: float  # the longest that sampled terms allow
    pace: Pace
    budget: float  # the work that patches may still do, before a new step for all is cheaper
    stalls: int  # steps in a row that could not be taken
    fired_at: float  # when an agent was last written to
    is_handing: int


class TileEntry(Struct):
    """A tile in the group that is being solved. Its mask is 0 if it only borders on that."""

    tile: int
    mask: int
    first: int  # of its parts
    end: int


class Part(Struct):
    """A block in that group."""

    block: int
    entry: int
    tile: int
    type: int
    mask: int
    at: int  # in the group's vectors
    matrix_at: int
    doubts: int  # the agents whose pieces may be wrong


class Group(Struct):
    entries: Buffer
    parts: Buffer
    vectors: Buffer
    matrices: Buffer
    by_site: Buffer
    stencil: Buffer  # see `scheduler.tissue.stencil`
    stencil_ends: Buffer
    degree: float  # the most that the weights of a site's edges add up to
    reach: int  # the most by which the numbers of two neighbours differ
    width: int  # of a vector
    is_patch: int
    has_all: int  # its entries and parts are those that were last listed for the whole tissue
    is_rising: int  # a variable has just left zero in the first of its agents
    is_loaded: int  # its vectors have its first values
    is_kept: int  # its pieces are mended, and in the blocks
    is_lifted: int  # one of them has been raised to zero
    leaks: int  # that of a field has
    has_doubts: int
    worst: float  # of its errors
    cost: float  # of its derivatives
    handing: float
    spent: float


class Tissue(Constant):
    is_used: int
    state: InState[TissueState]
    layers: Array[Layer]  # by type
    solved: Ints  # the types that have variables, with media last
    solved_count: int
    terms: Array[Term]
    term_count: int
    sums: Array[Sum]
    sum_count: int
    stores: Array[SiteStore]
    store_count: int
    has_fields: int
    reads_neighbours: int
    has_edges: int  # that, or it has fields
    has_roughness: int
    tile_count: int
    band: int  # tiles whose stages fit in the fastest cache
    around_words: int  # of each tile in a band
    site_words: int  # from one array by site to the next
    # Words of a tile: the balance of each store in the whole tissue's step, each term's course in it, and in its patch.
    balances_at: int
    shown_at: int
    fresh_at: int

    scales: InState[Floats]  # by term: the greatest that it has been
    group: InWorkspace[Group]
    hop_rates: InWorkspace[Floats]  # by store
    around: InWorkspace[Floats]
    times: InWorkspace[Floats]
    handed: InWorkspace[Floats]  # an agent's new courses, and then a medium's amounts
    bins: InWorkspace[Floats]
