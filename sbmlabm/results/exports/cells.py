"""Agents as the observations of an AnnData object."""

import json
from typing import Any

import pandas as pd

from sbmlabm.lineage_columns import WEIGHT
from sbmlabm.results.extras import require
from sbmlabm.results.lineage import snapshots
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection
from sbmlabm.results.tables import ROW_LABELS, entries


def to_anndata(result: ResultTables, agent_type: str, selection: Selection, times: list[float | None]) -> Any:
    anndata = require("anndata")
    moments = [snapshots.snapshot(result, agent_type, snapshots.reaching(result, selection, time)) for time in times]
    cells = pd.concat(moments, ignore_index=True).drop_duplicates(list(ROW_LABELS))
    own = ["age", "generation", "interpolated", *["site"] * (result.space is not None)]
    notes = [name for name in (*own, *[WEIGHT] * bool(result.manifest.sampled)) if name in cells.columns]
    values = [name for name in entries(cells) if name not in notes]
    obs = cells[[*ROW_LABELS, *notes]].join(
        selection.runs.set_index("run")[selection.swept], on="run", rsuffix="_swept"
    )
    if "interpolated" in notes:
        obs["interpolated"] = obs["interpolated"].eq(True)
    if result.has_lineage:
        ancestry = result.agents.set_index(["run", "agent"])[["parent", "generation", "born"]]
        obs = obs.drop(columns="generation", errors="ignore").join(ancestry, on=["run", "agent"], rsuffix="_lineage")
    placed = result.space is not None and "site" in cells.columns
    places = result.sites.set_index("site").reindex(cells["site"]) if placed else pd.DataFrame()
    if "label" in places.columns:
        obs["site_label"] = pd.Categorical(places["label"])
    spatial = places.filter(["x", "y", "z"]).to_numpy(float)
    if result.position and {*result.position} <= {*cells.columns}:
        spatial = cells[result.position].to_numpy(float)
    names = obs["run"].astype(str) + "-" + obs["agent"].astype(str)
    obs.index = pd.Index(names + "@" + obs["time"].astype(str) if len(times) > 1 else names, dtype=object)
    origin = {"type": agent_type, "seed": result.manifest.seed, "model": json.dumps(result.manifest.model)}
    return anndata.AnnData(
        X=cells[values].to_numpy(float),
        obs=obs,
        obsm={"spatial": spatial} if spatial.shape[1] else None,
        var=pd.DataFrame(index=pd.Index(values, dtype=object)),
        uns={"sbmlabm": origin | {"complete": result.complete}},
    )
