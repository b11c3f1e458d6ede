"""The temporal interaction graph of one run: firings, joined by the stretches of agents' lives between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sbmlabm.results.extras import require
from sbmlabm.results.lineage.genealogy import Genealogy, Names, Pieces, checked_names
from sbmlabm.results.lineage.paths import Paths, recorded_paths

if TYPE_CHECKING:
    import networkx


def shown_parts(genealogy: Genealogy, skip: Names) -> pd.DataFrame:
    """Skipping an interaction keeps the births and ends that it caused, since edges need their ends."""
    parts, skipped = genealogy.parts, checked_names(skip, genealogy.result.interactions, "interaction")
    return parts[~(parts["interaction"].isin(skipped) & parts["input"] & parts["output"])]


def stretches(genealogy: Genealogy, skip: Names) -> pd.DataFrame:
    parts = shown_parts(genealogy, skip)
    pieces = Pieces(genealogy, parts[parts["input"] & parts["output"]])
    agents = genealogy.agents[["run", "agent", "type"]].take(pieces.row).reset_index(drop=True)
    return agents.assign(
        start=pieces.start,
        end=pieces.end,
        source=np.where(pieces.is_first, genealogy.birth_firing[pieces.row], pieces.cut),
        target=np.where(pieces.is_last, genealogy.end_firing[pieces.row], np.roll(pieces.cut, -1)),
    )


def _firings(genealogy: Genealogy, shown: np.ndarray) -> Iterator[tuple[int, dict[str, Any]]]:
    for interaction in genealogy.result.interactions:
        events = genealogy.events(interaction)
        events = events[events["firing"].isin(shown)].drop(columns="run").set_index("firing")
        for firing, values in events.rename(columns={"interaction": "(interaction)"}).to_dict("index").items():
            yield firing, {"interaction": interaction, **values}


Cut = tuple[float, int] | None  # the time and number of a firing that an agent lived through


def _trajectory(
    paths_of: Callable[[str], Paths], agent_type: str, key: int, opening: Cut, closing: Cut
) -> pd.DataFrame:
    """From the state after the stretch's first firing to the state before its last."""
    paths, keys = paths_of(agent_type), np.array([key])
    start, stop = paths.span(keys)
    if opening:
        start = paths.cut(keys, *(np.array([value]) for value in opening))[1]
    if closing:
        stop = paths.cut(keys, *(np.array([value]) for value in closing))[0]
    return paths.table.iloc[start[0] : stop[0]].reset_index(drop=True)


def _last_places(genealogy: Genealogy) -> dict[int, dict[str, float]]:
    result = genealogy.result
    place = result.position or ["site"] * (result.space is not None)
    tables = [genealogy.selection.rows(table) for table in result.final.values() if place and place[0] in table]
    return {agent: own for table in tables for agent, own in table.set_index("agent")[place].to_dict("index").items()}


def interaction_graph(genealogy: Genealogy, skip: Names) -> networkx.MultiDiGraph:
    graph = require("networkx").MultiDiGraph(run=genealogy.selection.number)
    edges = stretches(genealogy, skip)
    graph.add_nodes_from(_firings(genealogy, np.union1d(edges["source"], edges["target"])))
    last_sites = _last_places(genealogy)
    paths_of = cache(partial(recorded_paths, genealogy.result, selection=genealogy.selection))
    edges = edges.assign(
        key=genealogy.keys[genealogy.rows(edges)],
        first=~edges["agent"].duplicated(),
        last=~edges["agent"].duplicated(keep="last"),
    )
    for _, agent, agent_type, start, end, source, target, key, first, last in edges.itertuples(index=False, name=None):
        cuts = None if first else (start, source), None if last else (end, target)
        if source < 0:
            graph.add_node(source := f"start:{agent}", interaction="(start)", time=start)
        if target < 0:
            graph.add_node(target := f"end:{agent}", interaction="(end)", time=end, **last_sites.get(agent, {}))
        trajectory = partial(_trajectory, paths_of, agent_type, key, *cuts)
        graph.add_edge(source, target, agent, agent=agent, type=agent_type, start=start, end=end, trajectory=trajectory)
    return graph
