"""A result that continues another. It holds what it needs of that source once, in tables named `source/...`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sbmlabm.lineage_columns import HIDDEN
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.storage.columns import LazyTables
from sbmlabm.results.storage.layout import SOURCE
from sbmlabm.results.tables import agent_keys, ranges
from sbmlabm.spec.kernels import Origin, parse_kernel

Tables = Mapping[str, pd.DataFrame]
END_STATE = ("hidden", "pending", "history", "waiting", "counters")  # what continuing needs besides `final`
EARLIER = " (earlier)"  # ends the name of a source's interaction, if the continuation has another of that name
_OVER_TIME = ("counts", "states", "trajectories")
_FIRST_TIME = f"{HIDDEN}first time"  # in the joined table of runs


def _group(table: str) -> str:
    return table.partition("/")[0]


def is_record(table: str) -> bool:
    """As opposed to a table that is kept only for continuing."""
    return _group(table) not in END_STATE and not table.startswith(SOURCE)


def tables_to_keep(source: Tables, lineage: bool) -> dict[str, pd.DataFrame]:
    """Enough to make the continuation again and, if both keep the lineage, to trace it back."""
    groups = ["runs", "final", "weights", *END_STATE]
    if lineage and "agents" in source:
        groups += ["agents", "events", *_OVER_TIME]
    return {SOURCE + table: source[table] for table in source if _group(table) in groups}


def kept_tables(tables: Tables) -> Tables:
    names = [table.removeprefix(SOURCE) for table in tables if table.startswith(SOURCE)]
    return LazyTables(names, lambda table: tables[SOURCE + table])


def first_times(tables: Tables, manifest: Manifest) -> pd.Series:
    """By run, the time from which these tables cover it."""
    runs = tables["runs"].set_index("run")
    if manifest.continuation:
        return runs.get(_FIRST_TIME, runs["start_time"])
    return pd.Series(manifest.model["run"].get("start", 0), runs.index, float)


class Joined:
    """The lineage and records of both parts, as if each run had been unbroken."""

    def __init__(self, tables: Tables, manifest: Manifest) -> None:
        assert manifest.continuation and manifest.continuation.source
        self._own, self._source, earlier = tables, kept_tables(tables), manifest.continuation.source
        self._names, self._first_times = _names_in_whole(earlier, manifest), first_times(self._source, earlier)
        self._events = {f"events/{new}": f"events/{old}" for old, new in self._names.items()}
        interactions = {self._names[name]: rule for name, rule in earlier.model["interactions"].items()}
        functions = {_kernel(new): "" for old, new in self._names.items() if _kernel(old) in earlier.functions}
        model = manifest.model | {"interactions": interactions | manifest.model["interactions"]}
        continuation = manifest.continuation.model_copy(update={"source": None})
        changes = {"model": model, "functions": functions | manifest.functions, "continuation": continuation}
        self.manifest = manifest.model_copy(update=changes)
        # A recording time at which some type has no states would look like one at which it had no agents.
        stated = [name for name in earlier.model["agents"] if f"states/{name}" in tables]
        self._has_states = all(f"states/{name}" in self._source for name in stated)
        own = [table for table in tables if not table.startswith(SOURCE)]
        self.tables = LazyTables([*own, *self._events], self._make)

    def _make(self, table: str) -> pd.DataFrame:
        if table == "agents":
            return self._agents()
        if table in self._events:
            earlier = self._earlier(self._events[table])
            return _one_after_another(earlier, self._own[table]) if table in self._own else earlier
        own = self._own[table]
        if table == "runs":
            return own.assign(**{_FIRST_TIME: own["source_run"].map(self._first_times)})
        if _group(table) not in (*_OVER_TIME, "weights") or table not in self._source:
            return own
        earlier = self._earlier(table)
        if _group(table) in ("counts", "states"):
            moments = pd.MultiIndex.from_frame(self._own["counts"][["run", "time"]])
            earlier = earlier[~pd.MultiIndex.from_frame(earlier[["run", "time"]]).isin(moments) & self._has_states]
        return _one_after_another(earlier.filter(own.columns), own)

    def _earlier(self, table: str) -> pd.DataFrame:
        """The rows of each run's source, under the run's own number."""
        frame, runs = self._source[table], self._own["runs"]
        first, stop = (np.searchsorted(frame["run"], runs["source_run"], side) for side in ("left", "right"))
        lengths = stop - first
        rows = frame.take(ranges(first, lengths))
        return rows.assign(run=np.repeat(runs["run"].to_numpy(), lengths)).reset_index(drop=True)

    def _agents(self) -> pd.DataFrame:
        earlier, own = self._earlier("agents"), self._own["agents"].copy()
        earlier["type"] = earlier["type"].cat.set_categories(own["type"].cat.categories)
        for column in ("born_by", "ended_by"):
            causes = earlier[column].cat.rename_categories(self._names)
            names = list(dict.fromkeys([*causes.cat.categories, *own[column].cat.categories]))
            earlier[column], own[column] = causes.cat.set_categories(names), own[column].cat.set_categories(names)
        rows = pd.Index(agent_keys(earlier)).get_indexer(agent_keys(own))
        survived = rows >= 0
        for column in ("ended", "ended_by"):
            earlier.loc[rows[survived], column] = own.loc[survived, column].array
        return _one_after_another(earlier, own[~survived])


def _kernel(interaction: str) -> str:
    return f"interactions.{interaction}.do"


def _names_in_whole(earlier: Manifest, later: Manifest) -> dict[str, str]:
    """The source's interactions keep their names, unless the continuation has given one to something else."""

    def form(manifest: Manifest, name: str) -> list[object]:
        """All that the lineage tools read of it."""
        keys, is_function = manifest.model["interactions"][name], _kernel(name) in manifest.functions
        statements = () if is_function else parse_kernel(keys.get("do", ""))
        origins = [(x.kind, x.targets, x.source) for x in statements if isinstance(x, Origin) and x.source]
        return ["".join(keys["rule"].split()), is_function, origins, {*(keys.get("offspring") or ())}]

    names = {name: name for name in earlier.model["interactions"]}
    for name in names:
        if name in later.model["interactions"] and form(earlier, name) != form(later, name):
            while names[name] in names:
                names[name] += EARLIER
    return names


def _one_after_another(earlier: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    lacking = [name for name in own if name.startswith(HIDDEN) and name not in earlier]  # as format 1 does
    return pd.concat([earlier, own.drop(columns=lacking)], ignore_index=True).sort_values(
        "run", kind="stable", ignore_index=True
    )
