"""A model's program: its generated functions, layouts and constants. No run writes to it, so runs can share it."""

from enum import IntEnum

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.aggregates import Aggregation
from sbmlabm.native.continuing import Continuity
from sbmlabm.native.continuum import Continuum, Pairs
from sbmlabm.native.coupling import Coupling
from sbmlabm.native.memory import Address, Array, Constant, Floats, InState, Ints, InWorkspace, Ref, Struct, generated
from sbmlabm.native.space import Local, Reading, Space
from sbmlabm.native.state import Buffer, ChannelState, Cursor, RuleState, Stream
from sbmlabm.native.tissue import Tissue

Party = Array[Floats]  # the cursors of a rule's members, as generated code takes them


class Timing(IntEnum):
    RATE = 0
    WHEN = 1
    AT = 2
    POPULATION = 3  # a `when` that reads aggregates and no input


class Sampler(IntEnum):
    """What finds a channel's firings: see `scheduler.samplers`."""

    UNIFORM = 0
    PRODUCT = 1
    LISTING = 2
    LOCAL = 3
    BONDS = 4
    PAIRS = 5


class Bound(IntEnum):
    """What bounds each listed tuple's rate."""

    ENCLOSED = 0
    NOW = 1
    SAMPLED = 2
    STATED = 3
    LAST = 4


class Member(Constant):
    """A name in a rule, and what is known of it before the kernel runs."""

    type: Ref[AgentType]
    rank: int  # how many members of its type come before it
    removed: int
    may_change: int  # it is removed, or the kernel may write to it
    is_read: int  # the kernel needs its path up to the present
    is_watched: int  # the rate or the probability does
    replaces: int  # the removed input whose row a newborn takes
    replaced: int  # a newborn takes this input's row
    offset: int  # of a newborn's row past the living


class Effect(Constant):
    """What a kernel has done to a member."""

    written: int
    keeps_path: int  # it has changed nothing that the agent's dynamics read or change
    retimed: int  # it has changed what the agent's inverted triggers depend on
    parent: int
    inherits: int  # a newborn takes over its parent's delayed events


class Timetable(Struct):
    """The times of something in one call of `advance`, ended by infinity."""

    times: Floats
    next: int


class Rule(Constant):
    """An interaction. Its inputs are its first members."""

    index: int
    cause: int  # what the lineage says of its births and removals
    state: InState[RuleState]
    first_step: int  # of the rules that make its `offspring`: a preparation, and then a birth for each litter
    step_count: int
    times: InWorkspace[Floats]  # of a birth: how often the preparation wants it
    inputs: int
    size: int
    members: Array[Member]
    effects: Array[Effect]  # a Python kernel gives others at each firing
    growth: int
    recounts: int
    repeats: int  # two inputs have one type
    reads_signals: int
    reads_courses: int  # in its kernel, which has to see what earlier firings at the same instant have done
    kernel_sums_inputs: int  # likewise, though to show those firings may cost a visit to every reader
    trigger_sums_inputs: int  # the same for its `when`, `probability` or `pick`
    writes_source: int  # of a signal that agents follow
    timing: int
    shuffled: int  # agents that are due together fire in random order, since one may take what the next needs
    persists: int  # a population condition goes on acting while it holds
    owner: int  # the input that a private trigger belongs to
    weighs_partners: int  # the probability reads other inputs than the owner
    where: int
    partners: Array[Reading]  # by input, how many there are to draw from; only with `where` and no rate
    moves: int  # it may change who is at a site
    timetable: InWorkspace[Timetable]
    recorded: int
    table: InWorkspace[Buffer]

    @generated
    def kernel(self, run: Address, party: Party, t: float, stream: Stream, entries: Floats) -> None:
        """Writes the outputs' cursors and the recorded entries. It reads all before it writes."""

    @generated
    def probability(self, run: Address, party: Party, t: float, stream: Stream) -> float: ...

    @generated
    def pick(self, run: Address, t: float, stream: Stream) -> float: ...


class Product(Constant):
    """A channel's bound as a product of sums over agents."""

    columns: Ints  # by input: the column that it is drawn by, or NONE if uniformly
    featured: Ints  # by input: whether it has any part in the bound
    pair: int  # the column of pair sums that draws the inputs `first` and `second`
    first: int
    second: int

    @generated
    def unit(self, run: Address, t: float) -> float:
        """The bound of a tuple, but for its agents' own columns."""

    @generated
    def enclose_time(self, run: Address, t: float, end: float) -> None:
        """Stores the ranges of the parts in time alone. It is missing if there are none."""


class Listing(Constant):
    """A channel's bound as a sum over tuples."""

    bound: int
    samples: int  # how many future times a declared bound looks at
    lookahead: float  # how long it holds; NaN if the user has not said
    reads_counts: int
    surveys: InWorkspace[Buffer]  # by slot and input: a cursor for each sample, or else the ranges of features

    @generated
    def stated(self, run: Address, party: Party, t: float) -> float:
        """The bound that the user gives."""

    @generated
    def enclose(self, run: Address, party: Party, t: float, end: float, remarks: Floats) -> float:
        """A bound, for a party that holds the ranges of features. Writes whether the rate may be invalid."""


class Channel(Constant):
    """One term of a rate that is sampled for the population as a whole."""

    rule: Ref[Rule]
    state: InState[ChannelState]
    sampler: int  # the one that it starts with
    reads_totals: int
    product: Product
    listing: Listing
    local: Local
    pairs: Pairs

    @generated
    def rate(self, run: Address, party: Party, t: float) -> float: ...


class Founders(Constant):
    """An entry of `initial`."""

    type: Ref[AgentType]
    data: Floats
    data_rows: int  # a sample may have only some of them
    data_width: int
    sites: Ints  # each gets `count` agents
    site_count: int  # NONE if there is no such list
    is_everywhere: int  # each site with room does

    @generated
    def count(self, run: Address, t: float, stream: Stream) -> float: ...

    @generated
    def create(self, run: Address, cursor: Cursor, t: float, stream: Stream, columns: Floats) -> None:
        """`columns` is the agent's row of `data`."""


class Sample(Constant):
    size: int  # 0 if all agents are simulated
    type_count: int
    removals: Array[Rule]  # by sampled type, as is the next
    clonings: Array[Rule]
    weights: InWorkspace[Buffer]

    @generated
    def share_out(self, run: Address, t: float, stream: Stream) -> float:
        """Works out how many agents each entry of `initial` gets, and gives the first weight."""


class Program(Constant):
    types: Array[AgentType]
    type_count: int
    rules: Array[Rule]
    rule_count: int
    channels: Array[Channel]
    channel_count: int
    founders: Array[Founders]
    founder_count: int
    space: Space
    continuum: Continuum
    continuity: Continuity
    sample: Sample
    coupling: Coupling
    aggregation: Aggregation
    tissue: Tissue
    weights: InState[Floats]  # the running sums of the channels' bounds
    parameters: InState[Floats]
    parameter_count: int
    constants: Array[InWorkspace[Floats]]  # the parameters, then what `setup` works out: a word, then one for each lane
    constant_count: int
    counts_width: int
    legs_from: int  # with this many agents and firings so far, the run pauses for `simulation.legs`
    is_lean: int  # see `lean`
    has_queues: int
    has_lineage: int
    stop_sums_inputs: int  # so `should_stop` has to wait until agents have seen a firing
    rtol: float
    atol: float
    sde_step: float  # 0 unless the user states it
    time_scale: float  # rough, so only for first guesses

    @generated
    def setup(self, run: Address) -> None:
        """Works out all that depends on the parameters alone, into the workspace."""

    @generated
    def weigh(self, run: Address, t: float, sums: Floats) -> float:
        """Writes the running sums of the channels' bounds, and gives the total."""

    @generated
    def should_stop(self, run: Address, t: float) -> bool: ...
