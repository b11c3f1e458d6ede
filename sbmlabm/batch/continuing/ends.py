"""Reads the states in which a result's runs ended from its tables."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from sbmlabm.batch.continuing.differences import has_same_trigger
from sbmlabm.errors import Error
from sbmlabm.expressions.delays import HISTORY
from sbmlabm.expressions.parse import parse
from sbmlabm.expressions.tree import walk
from sbmlabm.lineage_columns import WEIGHT
from sbmlabm.native.continuing import COLUMNS_AT
from sbmlabm.plan.positions import direction_of
from sbmlabm.plan.survivors import Summary
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.tables import agent_keys, columns_by_id
from sbmlabm.sbml import Equations
from sbmlabm.simulation.continuing import HISTORY_COLUMNS
from sbmlabm.simulation.starts import Rows, Starts
from sbmlabm.spec import ModelSpec
from sbmlabm.spec.rules import parse_rule

_SAMPLED = 1000  # a median of this many is typical enough
_OLD = "The source has format 1, which lacks {}. Run it again with this version."


def summary(values: np.ndarray) -> Summary:
    if not len(values):
        return 0.0, 0.0, 0.0
    return float(values.min()), float(np.median(values[:: 1 + len(values) // _SAMPLED])), float(values.max())


class Ends:
    """`runs` are the rows of the source's table of runs that go on, and `spec` is the continuation's."""

    def __init__(
        self, source: ResultTables, runs: pd.DataFrame, spec: ModelSpec, equations: Mapping[str, Equations]
    ) -> None:
        self._source, self._runs, self._spec, self._equations = source, runs, spec, equations
        self.has_hidden = "counters" in source.tables
        self.columns: dict[str, dict[str, Summary]] = {}
        self._agents, self._pending = dict[str, Rows](), dict[str, Rows]()
        for name in source.types:
            self._read_type(name)
        self.counts = {name: summary(np.diff(rows.offsets)) for name, rows in self._agents.items()}

    def starts(self, part: int, branches: int) -> Starts:
        times = self._runs["end_time"].to_numpy(float)
        counters = self._table("counters") if self.has_hidden else self._counters_of_format_1()
        heads = np.column_stack([times, counters["next_agent"], counters["firings"], self._weights()])
        rules = np.zeros((len(times), len(self._spec.interactions), 3))
        for index, name in enumerate(self._spec.interactions):
            rules[:, index, 0] = counters.get(f"firings:{name}", 0)
            rules[:, index, 1] = np.maximum(counters.get(f"last_at:{name}", -np.inf), np.nextafter(times, -np.inf))
            if has_same_trigger(self._spec, name, self._source.manifest):
                rules[:, index, 2] = counters.get(f"holds:{name}", 0)
        waiting = self._waiting()
        cut_short = np.flatnonzero(np.diff(waiting.offsets))
        rounds = waiting.values[waiting.offsets[cut_short], 0].astype(int)
        rules[cut_short, rounds, 1] = np.nextafter(times[cut_short], -np.inf)
        return Starts(part, branches, heads, rules, self._agents, self._pending, waiting, self._history())

    def _history(self) -> Rows:
        """Native code follows the numbers of entries, so each is checked."""
        columns = list(HISTORY_COLUMNS)[1:]
        if "history" not in self._source.tables:
            return Rows(np.empty((0, len(columns))), np.zeros(len(self._runs) + 1, int))
        table = self._table("history")
        rows = self._rows(table, (table[column].to_numpy() for column in columns))
        sizes = np.diff(rows.offsets)
        whole = table["previous"].between(-1, np.arange(len(table)) - np.repeat(rows.offsets[:-1], sizes) - 1).all()
        for name, agents in self._agents.items():
            for place, column in enumerate(self.columns[name], COLUMNS_AT):
                if column.startswith(HISTORY):
                    newest = agents.values[:, place]
                    whole &= ((newest >= -1) & (newest < np.repeat(sizes, np.diff(agents.offsets)))).all()
        if not whole:
            raise Error("The source's `history` table lacks entries that it was recorded with.")
        return rows

    def _weights(self) -> np.ndarray:
        if not self._source.manifest.sampled:
            return np.ones(len(self._runs))
        return self._table("weights").groupby("run")[WEIGHT].last().to_numpy()

    def _table(self, name: str) -> pd.DataFrame:
        table = self._source.tables[name]
        kept = table["run"].isin(self._runs["run"])
        return table if kept.all() else table[kept]

    def _rows(self, table: pd.DataFrame, columns: Iterable[np.ndarray]) -> Rows:
        offsets = np.append(np.searchsorted(table["run"], self._runs["run"]), len(table))
        return Rows(np.column_stack(list(columns)).astype(float, copy=False), offsets)

    def _kept_by_space(self) -> list[str]:
        space = self._spec.space
        return [] if space is None else list(map(direction_of, space.position)) if space.position else ["site"]

    def _read_type(self, name: str) -> None:
        final, equations = self._table(f"final/{name}"), self._equations[name]
        keys = agent_keys(final)
        if (np.diff(keys) <= 0).any():
            raise Error(f"The source's `final` table of {name} is not in order of run and agent, as it was recorded.")
        stored = {*equations.variables, *self._spec.agents[name].traits}
        stored |= {"age", "generation", *self._kept_by_space()} - equations.readings.keys()
        inputs = [*self._spec.agents[name].inputs, *self._source.manifest.model["agents"][name].get("inputs", ())]
        stored -= {equations.aliases.get(key, key) for key in inputs}
        labels = ["run", "agent", *[WEIGHT] * bool(self._source.manifest.sampled)]
        headings = columns_by_id(final, labels)
        columns = {own: final[heading].to_numpy() for own, heading in headings.items() if own in stored}
        if f"hidden/{name}" in self._source.tables:
            hidden = self._table(f"hidden/{name}")
            rows = self._places(keys, hidden, name)
            for column in hidden.columns.drop(["run", "agent"]):
                columns[f"@{column}"] = np.zeros(len(final))
                columns[f"@{column}"][rows] = hidden[column]
        self.columns[name] = {column: summary(values) for column, values in columns.items()}
        waits = self._read_pending(name, keys)
        self._agents[name] = self._rows(final, [final["agent"], waits, *columns.values()])

    def _places(self, keys: np.ndarray, table: pd.DataFrame, name: str) -> np.ndarray:
        wanted = agent_keys(table)
        rows = np.searchsorted(keys, wanted)
        if not np.array_equal(np.append(keys, -1)[rows], wanted):
            raise Error(f"The source's `final` table of {name} lacks agents that it was recorded with.")
        return rows

    def _read_pending(self, name: str, keys: np.ndarray) -> np.ndarray:
        """Keeps the delayed events that are on their way. Returns how many each agent has."""
        events = self._equations[name].events
        delayed = [event for event in events if events[event].delay is not None]
        if not delayed or not len(keys):
            return np.zeros(len(keys))
        if not self.has_hidden:
            raise Error(_OLD.format(f"what is pending of the delayed event {delayed[0]!r} of {name}"))
        pending = self._table(f"pending/{name}")
        pending = pending.take(np.argsort(agent_keys(pending), kind="stable"))
        for event in self._hooked(self._source.manifest.model["interactions"].values(), name) & {*pending["event"]}:
            if event not in self._hooked(map(vars, self._spec.interactions.values()), name):
                raise Error(f"The event {event!r} of {name} is pending, and the interaction that it fires is gone.")
        codes = pending["event"].cat.set_categories(list(events)).cat.codes
        values = [pending[column] for column in pending.columns if column.startswith("value")]
        self._pending[name] = self._rows(pending, [pending["time"], codes, *values])
        return np.bincount(self._places(keys, pending, name), minlength=len(keys))

    @staticmethod
    def _hooked(interactions: Iterable[Mapping], agent_type: str) -> set[str]:
        hooked = set()
        for keys in interactions:
            owner, _, event = (keys.get("event") or "").partition(".")
            if any((one.name, one.type) == (owner, agent_type) for one in parse_rule(keys["rule"]).inputs):
                hooked.add(event)
        return hooked

    def _waiting(self) -> Rows:
        """The firings of an `at` that the end of a run came between, if the interaction is still the same."""
        if "waiting" not in self._source.tables:
            return Rows(np.empty((0, 2)), np.zeros(len(self._runs) + 1, int))
        before, places = self._source.manifest.model["interactions"], {}
        for index, (name, rule) in enumerate(self._spec.interactions.items()):
            old = before.get(name, {})
            same = (
                old.get("probability") == rule.probability
                and parse_rule(old["rule"]).inputs == parse_rule(rule.rule).inputs
            )
            if same and rule.rate is None and rule.event is None and old.get("when") == rule.when:
                places[name] = index
        waiting = self._table("waiting")
        waiting = waiting[waiting["interaction"].isin(places)]
        columns = [waiting["interaction"].astype(object).map(places).to_numpy(float)]
        for column in waiting.columns.drop(["run", "interaction"]):
            columns += [waiting[column].to_numpy(), self._places_in_type(waiting, column)]
        return self._rows(waiting, columns)

    def _places_in_type(self, table: pd.DataFrame, column: str) -> np.ndarray:
        """How many agents of its run and type come before each, which is the handle that it will get."""
        places = np.zeros(len(table))
        if table.empty:
            return places
        for name in self._source.types:
            final = self._table(f"final/{name}")
            rows = pd.Index(agent_keys(final)).get_indexer(agent_keys(table, column))
            places = np.where(rows >= 0, rows - np.searchsorted(final["run"], table["run"]), places)
        return places

    def _counters_of_format_1(self) -> pd.DataFrame:
        source, runs = self._source, self._runs.set_index("run")
        with_ids = [table for table in source.tables if table.startswith(("agents", "final/", "states/"))]
        ids = pd.concat([source.tables[table][["run", "agent"]] for table in with_ids])
        counters = pd.DataFrame({"next_agent": ids.groupby("run")["agent"].max() + 1}).reindex(runs.index, fill_value=0)
        for name in source.events:
            counters[f"firings:{name}"] = source.events[name].groupby("run").size().reindex(runs.index, fill_value=0)
        counters["firings"] = counters.filter(like="firings:").sum(axis=1)
        for x in walk(parse(self._spec.run.stop_when or "0")):
            if x.op == "firings" and x.value in source.interactions and x.value not in source.events:
                raise Error(_OLD.format(f"the number of firings of {x.value!r}, which `stop_when` reads"))
        return counters.assign(**{f"last_at:{name}": runs["end_time"] for name in source.interactions})
