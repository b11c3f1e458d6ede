"""What a program needs to record how a run ends, and to start a run from such a record."""

from sbmlabm.native.agent_types import Record
from sbmlabm.native.memory import Address, Array, Constant, Floats, Ints, InWorkspace, Struct, generated
from sbmlabm.native.state import Buffer, Cursor, HistoryEntry, Stream

# A run's row of `Starts.heads`. After these come two words for each interaction, and three for each type.
TIME, NEXT_ID, FIRINGS, WEIGHT = range(4)
WAITING_RULE, WAITING_AT, WAITING_COUNT, HISTORY_AT, HISTORY_COUNT, HEAD_WORDS = range(4, 10)
HISTORY_WORDS = HistoryEntry.word("skip")  # of an entry, that are stored
ID, PENDING_COUNT, COLUMNS_AT = range(3)  # an agent's row in `Starts.rows`


class TypeContinuity(Constant):
    hidden: Record  # what `final` lacks. A row of zeros is left out
    pending: InWorkspace[Buffer]
    value_counts: Ints  # by event: how many of its values are fixed when it is triggered
    columns: int  # of a survivor

    @generated
    def create(self, run: Address, cursor: Cursor, t: float, stream: Stream, columns: Floats) -> None:
        """Gives a survivor its state. It is missing if the type has none."""


class Continuity(Constant):
    is_recorded: int
    types: Array[TypeContinuity]
    interactions: int  # the first rules; exchanges with a medium come after them
    counters: InWorkspace[Buffer]
    waiting: InWorkspace[Buffer]
    history: InWorkspace[Buffer]


class Starts(Struct):
    """What the runs of a batch go on from. `heads` is missing if they start from `initial`."""

    heads: Floats
    head_width: int
    rows: Floats  # agents, delayed events, histories and waiting firings; a head says at which words a run's begin
