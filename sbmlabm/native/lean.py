"""The lean engine: the main loop compiled a second time, for programs whose agents are well mixed and need no solver.

Their firings take so little time that asking after each feature they lack would be much of it. So these fields are
read as no greater than is given here, and LLVM drops what then cannot happen. A program runs on the lean engine only
if that is true of it, so the results are the same.
"""

import ctypes
from collections.abc import Iterable
from functools import cache
from typing import Any

from sbmlabm.native.agent_types import AgentType, Events, Reactions, Stepper, Switches, Trajectories
from sbmlabm.native.aggregates import Aggregation
from sbmlabm.native.continuum import Continuum
from sbmlabm.native.coupling import Coupled, Coupling
from sbmlabm.native.delays import Delays
from sbmlabm.native.memory import is_struct
from sbmlabm.native.program import Program, Rule, Sample
from sbmlabm.native.space import Graph, Space
from sbmlabm.native.tissue import Tissue

FLAG, PREFIX = "is_lean", "lean_"
ENTRIES = ("run_batch", "follow_families")
# Only these modules are compiled again. For all else the lean engine calls the full one.
MODULES = (
    *(f"scheduler.{name}" for name in ("agents", "apart", "batches", "families", "firing", "indexes", "instants")),
    *(f"scheduler.{name}" for name in ("lookahead", "population", "queues", "recording", "runs", "tuples", "windows")),
    "scheduler.stages",
    "dynamics.path",
)


def _absent(*fields: str) -> dict[str, int]:
    return dict.fromkeys(fields, 0)


GREATEST: dict[Any, dict[str, int]] = {
    AgentType: {"stepper": Stepper.JUMPS.value, **_absent("leaps", "balance_count")},
    Aggregation: _absent("is_used", "feedback_count"),
    Continuum: _absent("grid_count", "live_count", "has_stored"),
    Coupled: _absent("role", "signals", "volumes"),
    Coupling: _absent("signal_count", "pool_count"),
    Delays: _absent("count", "still"),
    Events: _absent("count", "delayed"),
    Graph: _absent("count"),
    Program: _absent("stop_sums_inputs"),
    Reactions: _absent("replayed"),
    Rule: _absent("step_count", "reads_signals", "writes_source", "shuffled", "where", "moves")
    | _absent("kernel_sums_inputs", "trigger_sums_inputs"),
    Sample: _absent("size"),
    Space: _absent("has_columns", "has_doubts", "is_listed"),
    Switches: _absent("margin"),
    Tissue: _absent("is_used"),
    Trajectories: _absent("write"),
}


@cache
def _limits(struct: Any) -> list[tuple[int, int]]:
    """The offset and the greatest value of each such field, also within its parts."""
    limits = [(getattr(struct, name).offset, most) for name, most in GREATEST.get(struct, {}).items()]
    for name, part in struct.layout.items():
        if is_struct(part):
            limits += [(getattr(struct, name).offset + offset, most) for offset, most in _limits(part)]
    return limits


def is_lean(parts: Iterable[Any]) -> bool:
    """`parts` are all the arrays of a program."""
    return all(
        ctypes.c_uint64.from_buffer(struct, offset).value <= most
        for part in parts
        if is_struct(getattr(part, "_type_", None))
        for offset, most in _limits(part._type_)
        for struct in part
    )
