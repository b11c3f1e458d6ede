"""A run's state: all that decides its future. It holds no address but those of its buffers, so it can be saved."""

from enum import IntEnum

from sbmlabm.native.memory import Floats, Struct

CHANGE = -2  # in place of a rule: a `when` condition changes


class Ending(IntEnum):
    RUNNING = 0
    UNTIL = 1
    STOP_WHEN = 2
    MAX_AGENTS = 3
    FAILED = 4


class Stream(Struct):
    """The state of a SplitMix64 generator."""

    counter: int


class Buffer(Struct):
    """Rows of one width, in memory that grows. They may move whenever it does."""

    rows: Floats
    count: int
    capacity: int
    width: int


class Tree(Struct):
    """A complete binary tree over the handles of a type. The root is node 1, and handle i is node `leaves + i`."""

    nodes: Buffer
    leaves: int
    depth: int


class Agent(Struct):
    """The head of an agent's row. A type keeps only as many of these fields as it uses."""

    id: float
    handle: int  # names it in every index for as long as it lives, wherever its row moves
    stream: Stream
    clock_due: float  # the first of the triggers that are drawn by inversion
    clock_rule: int
    watch_due: float  # the first of those that are searched for along the path
    watch_rule: int  # NONE if it is only due to look further
    watch_stream: Stream  # apart from its own, so that how far it has looked leaves no trace
    stride: float  # how far a first bound on its rates should reach
    reach: int  # how many segments to run ahead


class Ancestry(Struct):
    parent: float
    born: float
    born_by: float


class Cursor(Struct):
    """A place on an agent's path: one segment, and all that is needed to make the next.

    A type keeps only as many of these fields as it uses. Its stepper's own follow, and then its variables.
    """

    origin: float  # when the closed forms that no jump affects had their stored values
    anchor: float  # the same for the other closed forms
    start: float
    end: float
    stream: Stream
    jump: int  # which one happens at `end`
    stride: float  # how far the last bound on the propensities reached
    switch_due: float
    pending: int  # which list of delayed events is its own
    step_start: float  # of the piece, the polynomial that gives the solved variables
    step_end: float
    step_inverse: float  # of its length; 0 if the values hold still, as they do once they have been written to


class Quartic(Struct):
    """In `(t - origin) * inverse`."""

    origin: float
    inverse: float
    c0: float
    c1: float
    c2: float
    c3: float
    c4: float


class HistoryEntry(Struct):
    """What a delayed variable did from `start` until the next entry of the same history: see `native.history`."""

    previous: float
    start: float
    sharpness: float  # of a break at the start: 3 if the value jumps, 2 if the slope does, 1 if the curvature, else 0
    course: Quartic
    skip: float
    depth: float  # how many come before it
    next: float  # the first entry that was added after it, if any
    line: float  # the earliest entry that leads to it by `next`
    found: float  # by the last search from it or from the one before: only a guess for the next


class Note(Struct):
    """What only some indexes keep of an agent. It is apart from the row, so that rows stay small."""

    window_end: float
    window: float
    doubts: int  # windows in a row in which a sign stayed in doubt
    stamp: int  # when it last changed, for the listings


class Population(Struct):
    """The agents of one type. The living fill the first `count` rows, and the rows after them hold the free handles."""

    count: int
    rows: Buffer
    has_handles: int  # from when something first refers to its agents, since keeping them up costs time
    slots: Buffer  # by handle: which row it has
    notes: Buffer  # by handle
    pending: Buffer  # lists of delayed events
    horizon: float  # no path goes further, since the signals that it reads end there
    picks: Stream  # of the variates that pick its agents uniformly
    pick: float  # the next of those
    reach: int  # what newborns start with
    queued: int  # it has private triggers, or windows that expire
    queue: Tree
    tracked: int  # each agent has its own bounds on its features, in `bounds`
    bounds: Tree
    window: float  # what newborns start with
    listed: int  # a listing has tuples of it
    in_tissue: int
    is_placed: int  # a grid of continuous space keeps its agents
    is_summed: int  # its agents publish terms of aggregates


class RuleState(Struct):
    firings: int
    last_at: float  # the last time of `at` that is dealt with
    holds: float  # its population condition did when it was last looked at
    idle_at: int  # the firings of the run when it last had nobody to act on


class ProductState(Struct):
    credit: int  # rises with each acceptance and falls with each rejection
    debt: int  # rejections that tracking its inputs would have saved
    misses: int  # rejections in a row


class ListingState(Struct):
    total: float
    tuples: Buffer  # (running sum, bound, stamp, handles)
    live_size: int
    misses: int
    outdated: int
    suspect_at: float  # when a declared bound is foreseen to fail, if its agents are still there
    resolution: float  # the shortest window that is tried for a sign, as a share of the time so far
    unresolved: int


class ChannelState(Struct):
    sampler: int
    window: float
    window_end: float
    product: ProductState
    listing: ListingState


class State(Struct):
    """The head of the state's block. What the program has an `InState` for follows it."""

    now: float
    start: float
    stream: Stream  # for what concerns no single agent
    number: float  # of the run, as in the tables
    ending: int  # RUNNING unless the model itself has ended the run
    living: int
    weight: float  # how many real agents a sampled one stands for
    next_id: float
    firings: int
    last_rule: int
    waiting_rule: int  # the `at` whose round was cut short by the end of the run that this one continues
    recorded: float  # the last time that was
    candidate: float  # the channels' next
    total: float  # of their bounds
    choice: float  # the uniform variate that will choose its channel
    stale: int  # those bounds may have changed
    next_expiry: float  # of a channel's window
    recounted: int  # since the listings were last brought up to date
    changed: Buffer  # (type, handle), likewise
    listings: int  # some channel has one
    stamp: int
    history: Buffer  # the entries of all agents' histories
    history_kept: int  # when they were last sifted
