"""The tables that native code fills, as named and typed columns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sbmlabm.codegen.program import Program
from sbmlabm.expressions.tree import Expr
from sbmlabm.native.heap import floats_at
from sbmlabm.native.structs import Table
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.model import Plan
from sbmlabm.plan.symbols import GENERATION
from sbmlabm.plan.type_plans import TypePlan

Columns = dict[str, Any]
INT, FLOAT = np.dtype(np.int64), np.dtype(np.float64)
_KEYS = {"run": INT, "time": FLOAT, "agent": INT}
_LEFT_OUT = ""
_ROWS_PER_BLOCK = 4096


@dataclass
class Outlet:
    name: str
    table: Table
    types: Columns  # of a row's words
    by_agent: bool = False

    @property
    def columns(self) -> Columns:
        return {name: kind for name, kind in self.types.items() if name != _LEFT_OUT}

    def rows(self) -> np.ndarray:
        return floats_at(self.table.rows, self.table.count * self.table.width).reshape(-1, self.table.width)

    def convert(self, rows: np.ndarray) -> Columns:
        """Copies, since the rows' memory is used again."""
        order = _order_by_agent(rows, list(self.types).index("agent")) if self.by_agent else None
        columns = [np.empty(len(rows), INT if kind is not FLOAT else FLOAT) for kind in self.types.values()]
        for start in range(0, len(rows), _ROWS_PER_BLOCK):  # a block stays in the cache while it is taken apart
            part = slice(start, start + _ROWS_PER_BLOCK)
            block = rows[part] if order is None else rows.take(order[part], axis=0)
            for index, column in enumerate(columns):
                column[part] = block[:, index]
        named = zip(self.types.items(), columns, strict=True)
        return {name: _typed(column, kind) for (name, kind), column in named if name != _LEFT_OUT}


def _typed(column: np.ndarray, kind: Any) -> Any:
    return pd.Categorical.from_codes(column, dtype=kind) if isinstance(kind, pd.CategoricalDtype) else column


def _order_by_agent(rows: np.ndarray, agent: int) -> np.ndarray | None:
    """Within each stretch of rows that agree in the columns before `agent`."""
    same = np.logical_and.reduce([rows[1:, i] == rows[:-1, i] for i in range(agent)])
    ids = rows[:, agent].astype(INT)
    if not (same & (ids[1:] < ids[:-1])).any():
        return None
    ids[1:] += np.cumsum(~same) * (ids.max() + 1)
    return np.argsort(ids)


def _entry_types(type_plan: TypePlan, entries: Mapping[str, Expr]) -> Columns:
    """An entry that names a count is a whole number."""
    kind = type_plan.type
    counts = {GENERATION, *(() if kind.spec.system_size else kind.discrete)}
    return {text: INT if x.op == "sym" and x.value in counts else FLOAT for text, x in entries.items()}


def _event_types(rule: Interaction, lineage: bool) -> Columns:
    types: Columns = {"run": INT, "time": FLOAT, "firing" if lineage else _LEFT_OUT: INT}
    return types | {member.name: INT for member in rule.members} | dict.fromkeys(rule.entries, FLOAT)


def outlets(plan: Plan, program: Program) -> Iterator[Outlet]:
    sim, type_plans = program.image.sim, plan.type_plans.values()
    totals = {f"{type_plan.name}.{text}": FLOAT for type_plan in type_plans for text in type_plan.totals}
    yield Outlet("counts", sim.counts, {"run": INT, "time": FLOAT, **dict.fromkeys(plan.type_plans, INT), **totals})
    for type_plan, kind in zip(type_plans, program.kinds, strict=True):
        name = type_plan.name
        if kind.states.width:
            yield Outlet(f"states/{name}", kind.states, {**_KEYS, **_entry_types(type_plan, type_plan.states)}, True)
        if type_plan.final is not None:
            types = {"run": INT, "agent": INT, **_entry_types(type_plan, type_plan.final)}
            yield Outlet(f"final/{name}", kind.final, types, True)
        if kind.trajectories.width:
            types = _entry_types(type_plan, type_plan.trajectories)
            yield Outlet(f"trajectories/{name}", kind.trajectories, {**_KEYS, **types})
    for rule, struct in zip(plan.rules, program.rules, strict=True):
        if struct.table.width:
            yield Outlet(f"events/{rule.name}", struct.table, _event_types(rule, plan.spec.record.lineage))
    if sim.lineage.width:
        names, causes = pd.CategoricalDtype(list(plan.type_plans)), pd.CategoricalDtype(list(plan.spec.interactions))
        identity = {"run": INT, "agent": INT, "type": names, "parent": INT, "generation": INT}
        yield Outlet(
            "agents", sim.lineage, {**identity, "born": FLOAT, "ended": FLOAT, "born_by": causes, "ended_by": causes}
        )
