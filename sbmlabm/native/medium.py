"""The structs of shared species: their parts of the program, and of the state."""

from enum import IntEnum

from sbmlabm.native.memory import Address, Array, Constant, Floats, InState, InWorkspace, Struct, generated
from sbmlabm.native.state import Cursor

READINGS = 4  # that `Exchange.levels` gives of each pool
SAMPLES = 6  # times in a medium's window at which its error is looked at


class Role(IntEnum):
    """In continuous exchange through a medium."""

    APART = 0
    CELL = 1
    MEDIUM = 2


class Signal(Struct):
    """A cubic in `(t - start) * inverse`."""

    start: float
    inverse: float
    c0: float
    c1: float
    c2: float
    c3: float


class PoolState(Struct):
    present: float  # its level, for kernels and records
    level: Signal
    supply: Signal  # the medium receives `supply + response * (its level - reference)`
    response: float
    reference: float
    weight: float  # one over the window, so that its exposure is its mean level, and solved as accurately
    carried: float  # what the departed have sent, less the surplus that has been credited
    expected: float  # the surplus at the window's end
    uncredited: float
    baseline: float
    received: float
    peak: float
    peak_level: float
    # As they were at the window's start.
    amount: float
    flow: float
    seen: float
    slope: float
    curve: float


class MediumState(Struct):
    due: float
    disturbed: int  # a medium may have left the course that cells see
    shaken: int  # for how many more windows a cell's last random firing is felt
    tolerance: float
    window: float
    window_start: float
    window_end: float
    horizon: float
    looked_from: float
    foreseen_error: float


class Pool(Constant):
    """A species that cells share with a medium."""

    state: InState[PoolState]
    medium: int  # the index of its type
    amount_at: int  # in the medium's cursor; NONE unless continuous reactions of cells move it
    exposure_at: int  # NONE unless cells see it as a signal
    scale: float
    level_scale: float


class Medium(Constant):
    state: InState[MediumState]
    pools: Array[Pool]
    count: int
    is_recorded: int
    coupled: int  # there are windows
    levels: InWorkspace[Floats]
    work: InWorkspace[Floats]


class Exchange(Constant):
    """A type's part in the media."""

    role: int

    @generated
    def balance(self, run: Address, cursor: Cursor, t: float, sums: Floats) -> None:
        """Adds, by pool, what a cell has sent, or less what a medium has received."""

    @generated
    def flows(self, run: Address, cursor: Cursor, t: float, sums: Floats) -> None:
        """Adds, by pool, a cell's flow and its derivative in the level."""

    @generated
    def levels(self, run: Address, cursor: Cursor, t: float, readings: Floats) -> None:
        """Of a medium, by pool: its level, amount, exposure, and what it received."""

    @generated
    def rebase(self, run: Address, cursor: Cursor, t: float, baselines: Floats) -> None:
        """Stores the values at t, and starts the tallies of exchange at the baselines."""
