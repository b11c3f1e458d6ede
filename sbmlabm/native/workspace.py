"""A thread's workspace: scratch, the rows on their way out, and what the caller asks for. None of it is saved."""

from enum import IntEnum
from typing import TYPE_CHECKING, TypeVar

from sbmlabm.native.continuing import Starts
from sbmlabm.native.memory import Address, Array, Floats, InState, Ints, InWorkspace, Ref, Struct, generated
from sbmlabm.native.program import Effect, Party, Program, Timetable
from sbmlabm.native.state import Agent, Buffer, State, Stream

T = TypeVar("T")
MOST_ABREAST = 64  # runs


class Fault(IntEnum):
    """Faults that the scheduler and the steppers find. Positive codes belong to a model's own checks."""

    STOPPED = -1
    NO_MEMORY = -2
    TOO_MANY_AGENTS = -3
    ENDLESS_INSTANT = -4
    ENDLESS_EVENTS = -5
    TOO_MANY_PENDING = -6
    SOLVER_STALLED = -7
    UNBOUNDED_JUMPS = -8
    UNBOUNDED_TRIGGER = -9
    UNBOUNDED_CHANNEL = -10
    BOUND_EXCEEDED = -11
    TOO_MANY_TUPLES = -12
    NO_PARTNER = -13
    BOUND_BROKEN = -14
    CRAWLING = -15
    NOT_ONE_MEDIUM = -16
    WEIGHT_OVERFLOW = -17
    PAST_NOT_KEPT = -30
    NO_BALANCE = -31
    SITE_TAKEN = -50
    NOT_PLACED = -51
    SLIDING = -52


class Waiting(IntEnum):
    """Where a run that is made abreast of others has got to."""

    NOT = 0
    TO_RUN_AHEAD = 1
    TO_CATCH_UP = 2
    FINISHED = 3
    GIVEN_UP = 4


class BitGenerator(Struct):
    """NumPy's `bitgen_t`."""

    state: Ref[Stream]
    next_uint64: int
    next_uint32: int
    next_double: int
    next_raw: int


class Participant(Struct):
    """The agent that stands for a member of the rule at hand."""

    slot: int
    agent: Ref[Agent]
    id: float  # only if the firing is recorded
    site: int  # that it is leaving, if the rule moves agents


class Batch(Struct):
    """The runs that one call is to make."""

    count: int
    finished: int
    numbers: Ints
    seeds: Ints
    parameters: Floats  # a row for each run
    start: float
    starts: Starts
    records_start: int  # whether or not it is one of the recording times, since continued runs each have their own
    resuming: int  # the state is that of the next run, part of the way through
    max_agents: int
    memory_limit: int  # on agents


class Leg(Struct):
    """What a thread keeps while it follows its part of a run's families: see `scheduler.families`."""

    cohort: int  # how many agents it takes at a time; 0 in the run itself
    is_last: int  # so its agents are recorded as the run leaves them, and need not be kept
    is_apart: int  # its agents are out of their queues: see `scheduler.apart`
    survivors: int
    journal: Buffer
    round: int
    round_at: float
    ids: Floats  # the true ones of its newborns


class Teamwork(Struct):
    """How threads share work on a population: see `scheduler.teams`."""

    worthwhile: int  # the least work that is shared out
    is_member: int  # this is the workspace of one of those threads
    memo_from: int  # where the room begins that they have in the memo of ODE steps
    memo_each: int  # words of it for each agent

    @generated
    def share(self, type_index: int, task: int, first: int, work: int) -> None:
        """Python has the task done for the slots from `first` on. It is missing if there is only one thread."""


class Abreast(Struct):
    """Small runs that are made side by side: see `scheduler.abreast`."""

    is_member: int  # this is the workspace of one of them
    waiting: int
    served_at: float  # the time to which lanes have just brought its agents
    is_turned_away: int  # so the next agent that has to run ahead does so alone
    # The rest is the batch's.
    members: Ints  # the addresses of their workspaces
    first: int  # the positions in the batch of their runs
    end: int
    is_wanted: int
    is_varied: int  # their parameters differ
    gathered: Buffer  # where each agent that is being stepped is from
    tables: Array[InWorkspace[Buffer]]  # the rows on their way out
    table_count: int

    @generated
    def offer(self, work: int) -> None:
        """Python makes the members, if runs of this much work gain from them. It is missing if none can."""


class Run(Struct):
    """The head of a workspace, through which native code reaches everything. The `InWorkspace` places follow it."""

    program: Ref[Program]
    state: Ref[State]
    fault: int
    fault_value: float
    fault_detail: float
    fault_bound: float
    fault_time: float
    fault_type: int
    fault_agent: float
    stopped: int  # from outside, so that the fault is not one to defer
    work: int  # until the next poll
    worked: int  # by then
    crawl: int  # segments in a row that took next to no time
    pause_wanted: int
    pausable: int  # the state is whole between any two segments
    paused: int
    recording: int  # a table is in the middle of one time's rows, or a formula is gathering neighbours
    put_off: int  # a poll came meanwhile
    in_firing: int
    without_jumps: int  # a signal is being foreseen

    until: float  # it says where to stop, and must have no effect on what happens before
    next_at: float
    next_recording: float
    recordings: Timetable
    batch: Batch
    legs_from: int  # as in the program, until legs have been tried
    leg: Leg
    team: Teamwork
    abreast: Abreast

    likely_channel: int  # of the next candidate
    participants: Array[Participant]
    party: Party
    effects: Array[Effect]
    firing_stream: Stream
    tallies: Floats
    spare: Floats
    due: Buffer  # the agents whose conditions change at this instant
    chosen: Buffer  # those that an `at` has chosen
    had_chance: int  # that round could have fired for someone
    generator: BitGenerator
    binomial_cache: Floats
    hazards: Floats  # that `gamma_hazard_bound` remembers

    counts: Buffer
    lineage: Buffer
    runs: Buffer

    @generated
    def poll(self, run: Address) -> None:
        """Lets Python show progress, take rows away, and ask for a pause or a stop."""

    @generated
    def report_fault(self, run: Address) -> None:
        """Lets Python put a fault into words."""

    if TYPE_CHECKING:

        def __getitem__(self, place: InState[T] | InWorkspace[T]) -> T: ...
