"""The tables that a run's end leaves for continuing, and the same as native code starts a run from them."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from sbmlabm.codegen.program import CompiledModel
from sbmlabm.codegen.words import Place
from sbmlabm.native.continuing import TIME
from sbmlabm.native.memory import NONE
from sbmlabm.native.state import Quartic
from sbmlabm.plan.survivors import hidden_entries
from sbmlabm.simulation.starts import Starts
from sbmlabm.simulation.tables import FLOAT, INT, Columns, Outlet

# An entry is known by its place among its run's rows. Its course is a polynomial in `(time - origin) * inverse`.
HISTORY_COLUMNS = {"run": INT, "previous": INT, "start": FLOAT, "sharpness": INT} | dict.fromkeys(Quartic.layout, FLOAT)
_BETWEEN_PARTS = 0xD1342543DE82EF95  # any large odd number


def _types_of_tables(model: CompiledModel) -> Iterator[tuple[str, Columns]]:
    spec, keys = model.plan.spec, {"run": INT, "agent": INT}
    for name, code in model.types.items():
        yield f"hidden/{name}", keys | dict.fromkeys(hidden_entries(code.plan), FLOAT)
        values = {f"value{i}": FLOAT for i in range(code.struct.events.entry_width - 2)}
        events = pd.CategoricalDtype(list(code.plan.type.equations.events))
        yield f"pending/{name}", {**keys, "time": FLOAT, "event": events, **values}
    counters: Columns = {"run": INT, "next_agent": INT, "firings": INT}
    for name, rule in zip(spec.interactions, model.plan.rules, strict=False):
        counters |= {f"firings:{name}": INT} | ({} if rule.spec.at is None else {f"last_at:{name}": FLOAT})
        counters |= {f"holds:{name}": FLOAT} if rule.is_population_condition else {}
    yield "counters", counters
    yield "history", HISTORY_COLUMNS
    most = max((len(rule.inputs) for rule in model.plan.rules if rule.fires_in_rounds), default=0)
    inputs = {f"input{i}": INT for i in range(most)}
    yield "waiting", {"run": INT, "interaction": pd.CategoricalDtype(list(spec.interactions)), **inputs}


def end_outlets(model: CompiledModel) -> list[Outlet]:
    kept = ((name, types) for name, types in _types_of_tables(model) if name in model.tables)
    return [Outlet(name, model.tables[name], types) for name, types in kept]


def seeds_of_part(seeds: np.ndarray, starts: Starts) -> np.ndarray:
    return seeds ^ np.uint64(starts.part * _BETWEEN_PARTS % 2**64)


def _with_width(values: np.ndarray, width: int, filler: float) -> np.ndarray:
    return np.pad(values[:, :width], ((0, 0), (0, max(width - values.shape[1], 0))), constant_values=filler)


def lay_out(
    model: CompiledModel, starts: Starts, runs: np.ndarray, chosen_width: int, timetables: Mapping[Place, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The `heads` and `rows` of `native.continuing.Starts`."""
    sources, blocks = runs // starts.branches - starts.first, list[np.ndarray]()

    def add(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Gives the word at which each run's rows begin."""
        blocks.append(values.ravel())
        return sum(map(len, blocks[:-1])) + offsets[sources] * values.shape[1]

    waiting, offsets = starts.waiting
    counts = np.diff(offsets)[sources]
    rules = np.where(counts, np.append(waiting[:, 0], NONE)[offsets[sources]], NONE)
    for index, place in enumerate(model.timetables):
        if place in timetables:  # the rest of a round whose time is gone would take the place of the next round
            rules[(rules == index) & ~np.isin(starts.heads[sources, TIME], timetables[place])] = NONE
    heads = [starts.heads[sources], rules, add(_with_width(waiting[:, 1:], chosen_width, NONE), offsets), counts]
    heads += [add(*starts.history), np.diff(starts.history.offsets)[sources]]
    heads.append(starts.rules[sources].reshape(len(runs), -1))
    for name, code in model.types.items():
        places = np.zeros((len(runs), 3))
        if name in starts.agents:
            places[:, 0], places[:, 1] = np.diff(starts.agents[name].offsets)[sources], add(*starts.agents[name])
        if name in starts.pending:
            entries, offsets = starts.pending[name]
            places[:, 2] = add(_with_width(entries, code.struct.events.entry_width, 0), offsets)
        heads.append(places)
    return np.ascontiguousarray(np.column_stack(heads), FLOAT), np.concatenate([*blocks, np.zeros(1)])
