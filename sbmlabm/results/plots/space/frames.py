"""What a map shows at each of its times: the agents with their values, and a field."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from sbmlabm.errors import Error
from sbmlabm.results.lineage import snapshots
from sbmlabm.results.lineage.genealogy import genealogy_of
from sbmlabm.results.plots.samples import agents_at
from sbmlabm.results.result_tables import ResultTables
from sbmlabm.results.selection import Selection
from sbmlabm.results.tables import NotRecordedError, check_name, how_to_record

TYPE, FOUNDER = "type", "founder"
AXES = ("first", "second", "third")  # the columns for a position, whatever the model calls them
GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples spread ids evenly


def fields_of(result: ResultTables) -> list[str]:
    """Each species of a medium that diffuses or is shared, as `Type.id`."""
    types = result.manifest.model["agents"]
    diffusing = [f"{name}.{species}" for name, keys in types.items() for species in keys.get("diffusion") or ()]
    shared = [pool for keys in types.values() for pool in (keys.get("shares") or {}).values()]
    return list(dict.fromkeys([*diffusing, *shared]))


def media_of(result: ResultTables) -> set[str]:
    return {field.partition(".")[0] for field in fields_of(result)}


def type_and_entry(result: ResultTables, text: str) -> tuple[str | None, str]:
    owner, dot, entry = text.partition(".")
    return (owner, entry) if dot and owner in result.types else (None, text)


def field_values(result: ResultTables, field: str, moments: Iterable[Selection], sites: pd.Index) -> np.ndarray:
    """A row for each moment and a column for each site. NaN where the type has no agent."""
    owner, entry = type_and_entry(result, field)
    if owner is None:
        check_name(field.partition(".")[0], result.types, "agent type")
        raise Error(f"`field` takes a type and one of its values, as in 'Medium.A', but got {field!r}.")
    tables = (agents_at(result, owner, moment, [entry, "site"]) for moment in moments)
    return np.array([table.groupby("site")[entry].mean().reindex(sites) for table in tables], float)


def agents_in(
    result: ResultTables, types: list[str], color: str, moments: list[Selection]
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each `frame` and agent, with its `type`, its `value` and its place. Also the unrecorded types."""
    owner, entry = type_and_entry(result, color)
    place = dict(zip(result.position, AXES, strict=False)) or {"site": "site"}
    found, unrecorded, valued = [], [], color in (TYPE, FOUNDER)
    for name in types:
        tables = _tables(result, name, [*place], entry, moments)
        if tables is None:
            unrecorded += [name] * bool(moments[0].rows(result.counts)[name].any())
            continue
        has_value = owner in (None, name) and all(entry in table.columns for table in tables)
        valued |= has_value
        for frame, table in enumerate(tables):
            placed = table[["agent", *place]].rename(columns=place)
            found.append(placed.assign(frame=frame, type=name, value=table[entry] if has_value else np.nan))
    if unrecorded and not found:
        advice = how_to_record("states", unrecorded[0], "...")
        raise NotRecordedError(f"Where the agents were at this time was not recorded. {advice}")
    if not valued and found:
        agents_at(result, owner or found[0]["type"].get(0, types[0]), moments[0], [entry])  # says what to record
    empty = pd.DataFrame({name: np.zeros(0, int) for name in ("agent", *place.values(), "frame", "type", "value")})
    agents = pd.concat([table for table in found if len(table)] or [empty], ignore_index=True)
    return agents.assign(value=_founders(result, moments[0], agents)) if color == FOUNDER else agents, unrecorded


def _tables(
    result: ResultTables, name: str, place: list[str], entry: str, moments: list[Selection]
) -> list[pd.DataFrame] | None:
    with suppress(NotRecordedError):
        tables = [snapshots.snapshot(result, name, moment, only=list({*place, entry})) for moment in moments]
        if all({*place} <= {*table.columns} for table in tables):
            return tables
    return None


def _founders(result: ResultTables, selection: Selection, agents: pd.DataFrame) -> np.ndarray:
    genealogy = genealogy_of(result, selection)
    founders = genealogy.forest.path_sums(np.where(genealogy.parent < 0, genealogy.agents["agent"], 0))
    return founders[genealogy.rows(agents.assign(run=selection.number))]
