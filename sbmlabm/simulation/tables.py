"""The tables that native code fills, as named and typed columns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sbmlabm.codegen.program import CompiledModel
from sbmlabm.codegen.words import Place
from sbmlabm.expressions.tree import Expr
from sbmlabm.lineage_columns import AT_FIRING
from sbmlabm.native.heap import floats_at
from sbmlabm.native.state import Buffer, Ending
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.model import Plan
from sbmlabm.plan.symbols import GENERATION
from sbmlabm.plan.type_plans import TypePlan

Columns = dict[str, Any]
INT, FLOAT = np.dtype(np.int64), np.dtype(np.float64)
ENDINGS = pd.CategoricalDtype([ending.name.lower() for ending in Ending if ending])
RUN_COLUMNS = {"run": INT, "seed": INT, "end_time": FLOAT, "stopped": ENDINGS, "error": np.dtype(object)}
_KEYS = {"run": INT, "time": FLOAT, "agent": INT}
_LEFT_OUT = ""
_ROWS_PER_BLOCK = 4096


@dataclass
class Outlet:
    name: str
    place: Place
    types: Columns  # of a row's words
    by_agent: bool = False

    @property
    def columns(self) -> Columns:
        return {name: dtype for name, dtype in self.types.items() if name != _LEFT_OUT}

    def convert(self, table: Buffer) -> Columns:
        """Copies, since the rows' memory is used again."""
        rows = floats_at(table.rows, table.count * table.width).reshape(-1, table.width)
        order = _order_by_agent(rows, list(self.types).index("agent")) if self.by_agent else None
        columns = [np.empty(len(rows), INT if dtype is not FLOAT else FLOAT) for dtype in self.types.values()]
        for start in range(0, len(rows), _ROWS_PER_BLOCK):  # a block stays in the cache while it is taken apart
            part = slice(start, start + _ROWS_PER_BLOCK)
            block = rows[part] if order is None else rows.take(order[part], axis=0)
            for index, column in enumerate(columns):
                column[part] = block[:, index]
        named = zip(self.types.items(), columns, strict=True)
        return {name: _typed(column, dtype) for (name, dtype), column in named if name != _LEFT_OUT}


def _typed(column: np.ndarray, dtype: Any) -> Any:
    return pd.Categorical.from_codes(column, dtype=dtype) if isinstance(dtype, pd.CategoricalDtype) else column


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
    agent_type = type_plan.type
    counts = {GENERATION, *(() if agent_type.spec.system_size else agent_type.discrete)}
    return {text: INT if x.op == "sym" and x.value in counts else FLOAT for text, x in entries.items()}


def _event_types(rule: Interaction, lineage: bool) -> Columns:
    types: Columns = {"run": INT, "time": FLOAT, "firing" if lineage else _LEFT_OUT: INT}
    return types | {member.name: INT for member in rule.members} | dict.fromkeys(rule.entries, FLOAT)


def _types_of_tables(plan: Plan) -> Iterator[tuple[str, Columns]]:
    totals = {f"{name}.{text}": FLOAT for name, type_plan in plan.type_plans.items() for text in type_plan.totals}
    yield "counts", {"run": INT, "time": FLOAT, **dict.fromkeys(plan.types, INT), **totals}
    marks = {AT_FIRING: INT} if plan.spec.record.lineage else {}
    for name, type_plan in plan.type_plans.items():
        yield f"states/{name}", {**_KEYS, **_entry_types(type_plan, type_plan.states)}
        yield f"final/{name}", {"run": INT, "agent": INT, **_entry_types(type_plan, type_plan.final or {})}
        yield f"trajectories/{name}", {**_KEYS, **_entry_types(type_plan, type_plan.trajectories), **marks}
    for rule in plan.rules:
        yield f"events/{rule.name}", _event_types(rule, plan.spec.record.lineage)
    names, causes = pd.CategoricalDtype(list(plan.types)), pd.CategoricalDtype(list(plan.spec.interactions))
    identity = {"run": INT, "agent": INT, "type": names, "parent": INT, "generation": INT}
    yield "agents", {**identity, "born": FLOAT, "ended": FLOAT, "born_by": causes, "ended_by": causes}


def outlets(model: CompiledModel) -> Iterator[Outlet]:
    for name, types in _types_of_tables(model.plan):
        if name in model.tables:
            yield Outlet(name, model.tables[name], types, by_agent=name.startswith(("states/", "final/")))
