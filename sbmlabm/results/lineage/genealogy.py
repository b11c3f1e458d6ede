"""Who descends from whom, and who took part in which firing, in some runs. Agents are rows of one table."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.lineage_columns import litter_size
from sbmlabm.results.continued import EARLIER
from sbmlabm.results.lineage.forest import Forest
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection
from sbmlabm.results.tables import agent_keys, check_name, ranges
from sbmlabm.spec.rules import parse_rule

Names = str | Iterable[str]


def checked_names(names: Names, declared: list[str], thing: str) -> list[str]:
    """The name of an interaction also stands for what earlier parts of a continued run had under it."""
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        check_name(name, declared, thing)
    return listed + [name for name in declared if name not in listed and name.partition(EARLIER)[0] in listed]


def members(result: ResultTables, interaction: str) -> tuple[dict[str, str], dict[str, str]]:
    """The inputs and the outputs of an interaction's rule, as {name: type}."""
    rule = parse_rule(result.manifest.model["interactions"][interaction]["rule"])
    return {one.name: one.type for one in rule.inputs}, {one.name: one.type for one in rule.outputs}


def one_row_each(events: pd.DataFrame, name: str) -> pd.DataFrame:
    """The events with a row for each agent that a name stood for, which with `offspring` is any number."""
    if litter_size(name) not in events:
        return events
    sizes = events[litter_size(name)].to_numpy()
    rows = events.take(np.repeat(np.arange(len(events)), sizes))
    return rows.assign(**{name: ranges(events[name].to_numpy(), sizes)})


class Genealogy:
    """An agent whose parent is of an excluded type counts as a founder."""

    def __init__(
        self, result: ResultTables, selection: Selection, exclude: Names = (), agents: pd.DataFrame | None = None
    ) -> None:
        """`agents` are some rows of `result.agents`, by default all of these runs."""
        self.result, self.selection = result.whole, selection
        agents = selection.rows(result.agents) if agents is None else agents
        excluded = checked_names(exclude, result.types, "agent type")
        self.agents = agents[~agents["type"].isin(excluded)].reset_index(drop=True)
        self.keys = pd.Index(agent_keys(self.agents))
        self.born = self.agents["born"].to_numpy()
        self.living = self.agents["ended"].isna().to_numpy()
        run_ends = self.agents["run"].map(selection.runs.set_index("run")["end_time"])
        self.last_seen = np.where(self.living, run_ends.to_numpy(float), self.agents["ended"])

    def __len__(self) -> int:
        return len(self.agents)

    def rows(self, table: pd.DataFrame, column: str = "agent") -> np.ndarray:
        """The row of each agent in a column of ids, or -1."""
        return self.keys.get_indexer(agent_keys(table, column))

    def row(self, agent: int) -> int:
        found = np.flatnonzero(self.agents["agent"].to_numpy() == agent)
        if not len(found):
            raise Error(f"Run {self.selection.number} has no agent {agent!r}. Its agents are in `result.agents`.")
        return int(found[0])

    def events(self, interaction: str) -> pd.DataFrame:
        return self.selection.rows(self.result.events[interaction])

    @cached_property
    def parent(self) -> np.ndarray:
        return self.rows(self.agents, "parent")

    @cached_property
    def forest(self) -> Forest:
        return Forest(self.parent)

    @cached_property
    def succeeds_parent(self) -> np.ndarray:
        """Whether an agent was born as its parent ended, rather than from a parent that lived on."""
        at_once = (self.parent >= 0) & (self.agents["ended"].to_numpy()[self.parent] == self.born)
        return at_once & (self.end_firing[self.parent] == self.birth_firing)

    def of_survivors(self, types: Names) -> "Genealogy":
        """Only the living agents of these types and their ancestors."""
        chosen = self.agents["type"].isin(checked_names(types, self.result.types, "agent type")).to_numpy()
        kept = self.forest.subtree_sums((self.living & chosen).astype(int)) > 0
        return Genealogy(self.result, self.selection, agents=self.agents[kept])

    def unrelated_types(self) -> list[str]:
        """The types that are in no family, such as an environment, unless all are so."""
        children, agent_types = self.parent >= 0, self.agents["type"]
        related = {*agent_types[children].unique(), *agent_types.take(self.parent[children]).unique()}
        return [agent_type for agent_type in self.result.types if related and agent_type not in related]

    @cached_property
    def parts(self) -> pd.DataFrame:
        """A row per firing and agent in it: `row`, `firing`, `time`, `interaction`, `input`, `output`."""
        dtypes = {"row": int, "firing": int, "time": float, "interaction": int, "input": bool, "output": bool}
        found = [pd.DataFrame(columns=list(dtypes)).astype(dtypes)]
        for code, interaction in enumerate(self.result.interactions):
            events = self.events(interaction)
            inputs, outputs = members(self.result, interaction)
            for name in inputs | outputs:
                role = {"interaction": code, "input": name in inputs, "output": name in outputs}
                each = one_row_each(events, name)
                found.append(each[["firing", "time"]].assign(row=self.rows(each, name), **role))
        parts = pd.concat(found, ignore_index=True)
        parts["interaction"] = pd.Categorical.from_codes(parts["interaction"], self.result.interactions)
        return parts[parts["row"] >= 0]

    def firing_of(self, parts: pd.DataFrame) -> np.ndarray:
        """For each agent, the firing of its one row among `parts`, or -1."""
        firings = np.full(len(self), -1)
        firings[parts["row"]] = parts["firing"]
        return firings

    @cached_property
    def birth_firing(self) -> np.ndarray:
        return self.firing_of(self.parts[~self.parts["input"]])

    @cached_property
    def end_firing(self) -> np.ndarray:
        return self.firing_of(self.parts[~self.parts["output"]])


def genealogy_of(result: ResultTables, selection: Selection) -> Genealogy:
    """The genealogy of these runs. The last one is kept, since queries tend to come in series."""
    last = result.cache.get("genealogy")
    if last is None or not np.array_equal(last.selection.runs["run"], selection.runs["run"]):
        last = result.cache["genealogy"] = Genealogy(result, selection)
    return last


class Pieces:
    """Agents' lives, cut at some firings that they lived through. Pieces are in order of agent, then of time."""

    def __init__(self, genealogy: Genealogy, cuts: pd.DataFrame) -> None:
        """`cuts` has the columns `row`, `firing` and `time`."""
        agents = np.arange(len(genealogy))
        rows = np.concatenate([agents, cuts["row"].to_numpy(np.int64)])
        firings = np.concatenate([np.full_like(agents, -1), cuts["firing"].to_numpy(np.int64)])
        self._last_cut = firings.max(initial=-1)
        self._keys, order = np.unique(self._key(rows, firings), return_index=True)
        self.row = rows[order]
        self.cut = firings[order]  # the firing that opens the piece, or -1 for an agent's first
        self.start = np.concatenate([genealogy.born, cuts["time"].to_numpy(float)])[order]
        self.is_first = self.cut < 0
        self.is_last = np.roll(self.is_first, -1)
        self.end = np.where(self.is_last, genealogy.last_seen[self.row], np.roll(self.start, -1))
        self.first = np.flatnonzero(self.is_first)  # of each agent

    def __len__(self) -> int:
        return len(self.row)

    def _key(self, rows: np.ndarray, firings: np.ndarray) -> np.ndarray:
        return rows * (self._last_cut + 2) + np.minimum(firings, self._last_cut) + 1

    def before(self, rows: np.ndarray, firings: np.ndarray) -> np.ndarray:
        """The piece in which each agent entered a firing."""
        return np.searchsorted(self._keys, self._key(rows, firings - 1), side="right") - 1
