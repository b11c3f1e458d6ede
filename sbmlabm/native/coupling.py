"""The structs of signals, pools and exchange steps: their parts of the program, and of the state."""

from enum import IntEnum

from sbmlabm.native.memory import Address, Array, Constant, Floats, InState, Ints, InWorkspace, Struct, generated
from sbmlabm.native.state import Cursor

READINGS, FLOWS = 4, 3
VALUE, SLOPE, FLOOR, MEAN = range(READINGS)  # a reading: what a source says of one signal at one time
FLOW, RESPONSE, GROSS_FLOW = range(FLOWS)  # what cells say of one pool; the response is the flow's slope in the level
PROBES = (0.0, 0.25, 0.5, 0.75, 1.0)  # the shares of a step at which a course is fitted
SAMPLES = 6  # times in a step at which the surpluses are looked at


class Role(IntEnum):
    """A type's part in the exchange steps."""

    APART = 0
    READER = 1
    SOURCE = 2


class Movement(IntEnum):
    """What a signal does in one exchange step."""

    RESTS = 0
    CREEPS = 1  # by less than its tolerance
    MOVES = 2


class Cubic(Struct):
    """In `(t - start) * inverse`."""

    start: float
    inverse: float
    c0: float
    c1: float
    c2: float
    c3: float


class SignalState(Struct):
    course: Cubic  # what readers see along their paths
    present: float  # its true value when it was last read, for kernels and records
    movement: int
    crept: int  # only rounding errors ended its last rest
    seen: float  # where the last course left off
    peak: float  # since it last fell in a jump
    floor: float  # its tolerance is a share of its size plus this
    lag: float  # how late readers may see it
    weight: float  # one over the step's length, by which the source solves for its mean
    baseline: float  # what that mean starts from


class Signal(Constant):
    """A value that agents read and others change."""

    state: InState[SignalState]
    source: int  # the index of the type whose one agent has the true value
    is_followed: int  # it is read along paths, and not only by kernels and records
    mean_at: int  # in the source's cursor; NONE unless it is followed and can move continuously


class PoolState(Struct):
    supply: Cubic  # the medium receives `supply + response * (its level - reference)`
    response: float
    reference: float
    is_idle: int  # no cell moved it as the step began
    volume: float  # its amount for each unit of its level
    baseline: float  # what the tallies start from
    carried: float  # what the surplus is, besides the living agents' tallies
    credited: float  # in this step
    credited_at: float
    expected: float  # the surplus at the step's end
    uncredited: float  # its stored amount, while a record shows another
    # As they were at the step's start, for the next forecast.
    flow: float
    seen: float
    slope: float
    curve: float


class Pool(Constant):
    """A species of a medium that cells move continuously."""

    state: InState[PoolState]
    medium: int  # the index of its type
    amount_at: int  # in the medium's cursor
    level: InState[SignalState]
    has_rate: int  # a model reads its `rateOf`
    rate: InState[SignalState]


class CouplingState(Struct):
    due: float  # when `attend_coupling` is next needed
    steps: int  # so far
    step_start: float
    step_end: float
    step_length: float  # that is tried; a step may end sooner
    horizon: float  # no reader's path goes further
    tolerance: float
    shaken: int  # for how many more steps a random firing is felt
    disturbed: int  # a kernel has written to a source since its path was checked
    caught_up: float  # the instant, if any, up to which all paths have been followed
    inspected_until: float
    foreseen_error: float  # of the surpluses there, in tolerances


class Coupling(Constant):
    state: InState[CouplingState]
    signals: Array[Signal]
    signal_count: int
    pools: Array[Pool]
    pool_count: int
    is_recorded: int
    credited_in: InState[Ints]  # by rule: the last step in which its medium was credited for it
    readings: InWorkspace[Floats]  # by signal, and then room for as many again
    times: InWorkspace[Floats]  # of the samples
    work: InWorkspace[Floats]


class Coupled(Constant):
    """What exchange steps need of one type."""

    role: int
    is_single: int  # it has to have exactly one agent

    @generated
    def signals(self, run: Address, cursor: Cursor, t: float, readings: Floats) -> None:
        """Writes the readings of the signals whose source it is."""

    @generated
    def balance(self, run: Address, cursor: Cursor, t: float, sums: Floats) -> None:
        """Adds, by pool, what a cell has sent, or less what a medium has received."""

    @generated
    def balances(self, run: Address, cursor: Cursor, times: Floats, sums: Floats) -> None:
        """The same by sample and pool, at `SAMPLES` times within one segment."""

    @generated
    def flows(self, run: Address, cursor: Cursor, t: float, sums: Floats) -> None:
        """Adds, by pool, a cell's `FLOW`, `RESPONSE` and `GROSS_FLOW`."""

    @generated
    def volumes(self, run: Address, cursor: Cursor, t: float, sums: Floats) -> None:
        """Adds, by pool, a medium's amount for each unit of the level."""

    @generated
    def rebase(self, run: Address, cursor: Cursor, t: float, baselines: Floats) -> None:
        """Stores the values at t, and starts the tallies of exchange at the baselines."""
