"""The program's part for a type whose model has `delay()`."""

from sbmlabm.native.memory import Address, Array, Constant, Floats, Ints, InWorkspace, generated
from sbmlabm.native.state import Cursor

FOR_EVER = 1e300  # a time at which a history is in the newest entry that it is given


class Delayed(Constant):
    """A variable that has a history."""

    newest_at: int  # in the cursor
    is_rough: int  # it diffuses or leaps, so a change of slope is nothing special


class Lag(Constant):
    """One way of reading a history."""

    newest_at: int
    # In the cursor: the newest entry that the segment's own rates can reach. NONE if they do not read it, or if both
    # the lag and its variable move, so that no entry can be ruled out.
    reach_at: int
    window_at: int  # the start of that entry and then its end, if an event waits for the lag to leave it; else NONE
    drives: int  # a segment has to end at each break that it comes to
    moves: int  # within a segment
    advances: int  # it moves with the time alone, and the time that it reads never turns back
    of_moving: int  # its variable moves
    of_rough: int


class Delays(Constant):
    count: int  # of variables
    still: int  # the first so many change only between segments
    variables: Array[Delayed]
    lag_count: int
    lags: Array[Lag]
    due_at: int  # in the cursor: when its lags have to be looked at again
    reference_count: int
    references: Ints  # all the words of a cursor that hold the number of an entry
    work: InWorkspace[Floats]
    echo: InWorkspace[Floats]  # the sharpness that the pieces which start now get from a break in the past

    @generated
    def values(self, run: Address, cursor: Cursor, t: float, values: Floats) -> None:
        """Writes the value of each variable."""

    @generated
    def courses(self, run: Address, cursor: Cursor, values: Floats) -> None:
        """Writes a `Quartic` for each variable that moves."""

    @generated
    def measure(self, run: Address, cursor: Cursor, t: float, values: Floats) -> None:
        """Writes each lag, and the speed of the time that it reads."""

    @generated
    def settle(self, run: Address, cursor: Cursor, t: float) -> None:
        """Lets the type's own rates change at t."""

    @generated
    def longest(self, run: Address, cursor: Cursor) -> float:
        """The furthest that the agent, or any that descends from it, can ever read back."""
