"""The tables and manifest of a result: all that its lineage tools, plots and exports read."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sbmlabm.results.continued import Joined
from sbmlabm.results.manifest import Manifest
from sbmlabm.results.storage.layout import SOURCE
from sbmlabm.results.tables import NotRecordedError, TableGroup, agent_keys

if TYPE_CHECKING:
    from sbmlabm.spec.sites import Sites


class ResultTables:
    def __init__(self, tables: Mapping[str, pd.DataFrame], manifest: Manifest) -> None:
        self.tables = tables
        self.manifest = manifest
        self.types: list[str] = list(manifest.model["agents"])
        self.interactions: list[str] = list(manifest.model.get("interactions", {}))
        self.states = TableGroup(tables, "states", self.types)
        self.final = TableGroup(tables, "final", self.types)
        self.trajectories = TableGroup(tables, "trajectories", self.types)
        self.events = TableGroup(tables, "events", self.interactions)
        self.cache: dict[str, Any] = {}  # indexes that tools have built from the tables

    @property
    def runs(self) -> pd.DataFrame:
        """A row per run: its seed and swept values, when it ended and why."""
        return self.tables["runs"]

    @property
    def counts(self) -> pd.DataFrame:
        """The number of agents of each type, and the recorded totals, at each recording time."""
        return self.tables["counts"]

    @property
    def position(self) -> list[str]:
        """The names of the coordinates, if the space is continuous."""
        return list(self.manifest.model.get("space", {}).get("position", ()))

    @cached_property
    def space(self) -> "Sites | None":
        """The model's sites, if it has any."""
        if "space" not in self.manifest.model or self.position:
            return None
        from sbmlabm.spec.sites import Sites
        from sbmlabm.spec.space import Space

        tables = {key: table.frame() for key, table in self.manifest.space_tables.items()}
        return Sites(Space(**self.manifest.model["space"] | tables))

    @cached_property
    def sites(self) -> pd.DataFrame:
        """A row per site: its number, and its coordinates, label and values where it has them."""
        if self.space is None:
            raise NotRecordedError("The model has no `space`, or a continuous one, so it has no sites.")
        return self.space.table()

    @cached_property
    def edges(self) -> pd.DataFrame:
        """A row per edge of the network: the numbers of its two sites, and its weight."""
        if self.space is None or self.space.kind != "network":
            raise NotRecordedError("The model's `space` is not a `network`, so it has no list of edges.")
        return self.space.edge_table()

    @cached_property
    def _joined(self) -> "ResultTables | None":
        if not (self.has_lineage and f"{SOURCE}agents" in self.tables):
            return None
        joined = Joined(self.tables, self.manifest)
        return ResultTables(joined.tables, joined.manifest)

    @property
    def whole(self) -> "ResultTables":
        """These tables, joined to those of the runs that they continue if both parts have kept the lineage."""
        return self._joined or self

    @property
    def has_lineage(self) -> bool:
        return "agents" in self.tables

    @cached_property
    def agents(self) -> pd.DataFrame:
        """Every agent that lived, in order of run and id."""
        if not self.has_lineage:
            raise NotRecordedError(
                "The lineage was not recorded. Add `lineage: true` to the model's `record` and simulate again."
            )
        agents = self.whole.tables["agents"]
        return agents.take(np.argsort(agent_keys(agents))).reset_index(drop=True)

    @property
    def failed(self) -> pd.DataFrame:
        """The rows of `runs` that ended with an error."""
        return self.runs[self.runs["stopped"] == "failed"]

    @property
    def missing(self) -> np.ndarray:
        """The numbers of the planned runs that are not here."""
        return np.setdiff1d(np.arange(self.manifest.runs_planned), self.runs["run"])

    @property
    def complete(self) -> bool:
        """Whether every planned run is here and none failed."""
        return self.failed.empty and len(self.runs) == self.manifest.runs_planned
