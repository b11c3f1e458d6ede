"""The next time at which a type's equations switch. Agents that come to the same switch share the search from it."""

from sbmlabm.dynamics.search import first_change
from sbmlabm.native.agent_types import Switches
from sbmlabm.native.basics import after, before, smaller, span
from sbmlabm.native.primitives import bits, inlined, native, wrapping_product
from sbmlabm.native.state import Cursor
from sbmlabm.native.workspace import Run

_FROM, _TO, _SETUP, _FOUND, _WIDTH = range(5)  # of an entry in the memo
_PLACE_BITS, _SCATTER = 12, 0x2545F4914F6CDD1D
MEMO_WORDS = _WIDTH << _PLACE_BITS


@inlined
def _search(run: Run, switches: Switches, cursor: Cursor, t: float, end: float) -> float:
    return smaller(first_change(run, switches, cursor, after(t), before(end)), end)


@native
def _search_once(run: Run, switches: Switches, cursor: Cursor, t: float, end: float) -> float:
    """An entry holds just what a search would give, so it does not matter which are kept."""
    place = (wrapping_product(bits(t), _SCATTER) >> (64 - _PLACE_BITS)) & ((1 << _PLACE_BITS) - 1)
    entry, setup = run[switches.memo] + _WIDTH * place, run[switches.setups][0]
    if not (entry[_FROM] == t and entry[_TO] == end and entry[_SETUP] == setup):
        entry[_FOUND] = _search(run, switches, cursor, t, end)
        entry[_FROM], entry[_TO], entry[_SETUP] = t, end, 0.0 if run.fault else setup
    return entry[_FOUND]


@native
def next_switch(run: Run, switches: Switches, cursor: Cursor, t: float, limit: float) -> float:
    if cursor.switch_due <= t:
        switches.update(run, cursor, t)
        end = smaller(limit, t + span(run, t))
        if switches.are_common:
            cursor.switch_due = _search_once(run, switches, cursor, t, end)
        else:
            cursor.switch_due = _search(run, switches, cursor, t, end)
    return cursor.switch_due
