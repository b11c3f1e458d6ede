"""The tables that native code fills, as named and typed columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sbmlabm.codegen.program import CompiledModel
from sbmlabm.codegen.words import Place
from sbmlabm.expressions.tree import Expr
from sbmlabm.lineage_columns import AT_FIRING, SAMPLE, WEIGHT
from sbmlabm.native.state import Buffer, Ending
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.model import Plan
from sbmlabm.plan.symbols import GENERATION
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.simulation.memory import rows_of
from sbmlabm.simulation.rows import gather, order_of
from sbmlabm.simulation.threads import Threads

Columns = dict[str, Any]
INT, FLOAT = np.dtype(np.int64), np.dtype(np.float64)
ENDINGS = pd.CategoricalDtype([ending.name.lower() for ending in Ending if ending])
RUN_COLUMNS = {"run": INT, "seed": INT, "end_time": FLOAT, "stopped": ENDINGS, "error": np.dtype(object)}
_KEYS = {"run": INT, "time": FLOAT, "agent": INT}
_LEFT_OUT = ""


@dataclass
class Outlet:
    name: str
    place: Place
    types: Columns  # of a row's words

    @property
    def columns(self) -> Columns:
        return {name: dtype for name, dtype in self.types.items() if name != _LEFT_OUT}

    def convert(self, table: Buffer, threads: Threads) -> Columns:
        """Copies, since the rows' memory is used again. No table shows the order in which agents are kept."""
        rows, kind, order = rows_of(table), self.name.partition("/")[0], None
        if kind in ("states", "final", "hidden", "agents"):
            agent = list(self.types).index("agent")
            same = np.logical_and.reduce([rows[1:, i] == rows[:-1, i] for i in range(agent)])
            if kind == "agents":  # the others are in the order of their ends
                same &= np.isnan(rows[:-1, list(self.types).index("ended")])
            order = _order_within_stretches(rows[:, agent].astype(INT), same, threads)
        return self.columns_of([rows], order, threads)

    def columns_of(self, pieces: Sequence[np.ndarray], order: np.ndarray | None, threads: Threads) -> Columns:
        words = {
            i: FLOAT if dtype is FLOAT else INT for i, (x, dtype) in enumerate(self.types.items()) if x != _LEFT_OUT
        }
        named = zip(self.columns.items(), gather(pieces, words, order, threads), strict=True)
        return {name: _typed(column, dtype) for (name, dtype), column in named}


def _typed(column: np.ndarray, dtype: Any) -> Any:
    return pd.Categorical.from_codes(column, dtype=dtype) if isinstance(dtype, pd.CategoricalDtype) else column


def _order_within_stretches(ids: np.ndarray, same: np.ndarray, threads: Threads) -> np.ndarray | None:
    """`same` says of each row but the first whether it is in the stretch of the one before."""
    if not (same & (ids[1:] < ids[:-1])).any():
        return None
    if not same.all():
        ids[1:] += np.cumsum(~same) * (ids.max() + 1)
    return order_of(ids, threads)


def _entry_types(type_plan: TypePlan, entries: Mapping[str, Expr]) -> Columns:
    """An entry that names a count is a whole number."""
    agent_type = type_plan.type
    counts = {GENERATION, *(() if agent_type.spec.system_size else agent_type.discrete)}
    site = agent_type.readings["site"] if agent_type.scope.geography else None
    return {text: INT if x is site or (x.op == "sym" and x.value in counts) else FLOAT for text, x in entries.items()}


def _event_types(rule: Interaction, lineage: bool) -> Columns:
    types: Columns = {"run": INT, "time": FLOAT, "firing" if lineage else _LEFT_OUT: INT}
    return (
        types
        | {member.name: INT for member in rule.members}
        | {text: INT if text in rule.whole_entries else FLOAT for text in rule.entries}
    )


def _types_of_tables(plan: Plan) -> Iterator[tuple[str, Columns]]:
    totals = {f"{name}.{text}": FLOAT for name, type_plan in plan.type_plans.items() for text in type_plan.totals}
    sampled = plan.sample.types if plan.sample else []
    counts = {name: FLOAT if name in sampled else INT for name in plan.types}
    yield "counts", {"run": INT, "time": FLOAT, **counts, **totals, **({WEIGHT: FLOAT} if sampled else {})}
    yield "weights", {"run": INT, "time": FLOAT, WEIGHT: FLOAT}
    marks = {AT_FIRING: INT} if plan.spec.record.lineage else {}
    for name, type_plan in plan.type_plans.items():
        yield f"states/{name}", {**_KEYS, **_entry_types(type_plan, type_plan.states)}
        yield f"final/{name}", {"run": INT, "agent": INT, **_entry_types(type_plan, type_plan.final or {})}
        yield f"trajectories/{name}", {**_KEYS, **_entry_types(type_plan, type_plan.trajectories), **marks}
    for rule in plan.rules:
        yield f"events/{rule.name}", _event_types(rule, plan.spec.record.lineage)
    names, causes = (
        pd.CategoricalDtype(list(plan.types)),
        pd.CategoricalDtype([*plan.spec.interactions, *[SAMPLE] * bool(sampled)]),
    )
    identity = {"run": INT, "agent": INT, "type": names, "parent": INT, "generation": INT}
    yield "agents", {**identity, "born": FLOAT, "ended": FLOAT, "born_by": causes, "ended_by": causes}


def outlets(model: CompiledModel) -> Iterator[Outlet]:
    for name, types in _types_of_tables(model.plan):
        if name in model.tables:
            yield Outlet(name, model.tables[name], types)
