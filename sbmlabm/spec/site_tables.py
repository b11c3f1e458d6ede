"""Reads a space's edges and sites, from tables or from a networkx graph."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sbmlabm import limits
from sbmlabm.errors import ModelError
from sbmlabm.spec.faults import at_path
from sbmlabm.spec.labels import as_labels, mistyped_numbers, same_kind
from sbmlabm.spec.space import DIMENSIONS, Space
from sbmlabm.spec.tables import holds_row_numbers, numbers_in, read_labelled
from sbmlabm.spec.values import shown

_LABEL_COLUMNS = ("label", "site")


def read_space(space: Space) -> Space:
    """The same space with `network` as `source`, `target` and `weight`, and `sites` as `label` and the rest."""
    sites, network, directed = space.sites, space.network, space.directed
    if sites is not None and not isinstance(sites, int):
        with at_path("sites"):
            sites = read_labelled(_with_labels(sites), _site_table)
            if space.lattice:
                _check_lattice_sites(space, sites)
    if network is not None:
        with at_path("network"):
            if hasattr(network, "is_directed"):
                network, nodes, directed = _from_graph(network, directed)
                sites = nodes if sites is None else _with_nodes(sites, nodes)
            network = read_labelled(network, lambda frame, unit: _edge_table(frame, unit, sites, bool(directed)))
    return space.model_copy(update={"sites": sites, "network": network, "directed": directed})


def _with_labels(table: Any) -> Any:
    """A DataFrame's index of text holds the labels."""
    has_labels = isinstance(table, pd.DataFrame) and table.index.dtype.kind == "O" and "label" not in table
    return table.rename_axis("label").reset_index() if has_labels else table


def _named_columns(frame: pd.DataFrame) -> list[tuple[str, pd.Series]]:
    limits.TABLE_VALUES.check(frame.size)
    columns = [(str(label).strip(), cells) for label, cells in frame.items()]
    names = [name for name, _ in columns]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ModelError(f"There are two columns named {repeated[0]!r}.")
    return columns


def _is_text(cells: pd.Series) -> bool:
    has_numbers = pd.to_numeric(cells, "coerce").notna().any()
    return not (has_numbers or cells.astype(str).str.lower().isin(("true", "false")).any())


def _site_table(frame: pd.DataFrame, unit: str) -> pd.DataFrame:
    columns = dict(_named_columns(frame))
    if not (len(frame) and columns):
        raise ModelError("The table has no sites.")
    limits.SITES.check(len(frame))
    first, *others = columns
    key = next((name for name in _LABEL_COLUMNS if name in columns), first)
    if others and holds_row_numbers(first, columns[first]) and (key != first or _is_text(columns[others[0]])):
        key = others[0] if key == first else key
        del columns[first]
    labels = as_labels(columns.pop(key), f"Column {key!r}, {unit}")
    if (again := np.flatnonzero(pd.Index(labels).duplicated())).size:
        raise ModelError(
            f"{unit.title()} {frame.index[again[0]]}: the site {shown(labels.item(again[0]))} is listed twice "
            f"in the column {key!r}, which is taken for the labels."
        )
    if str(labels[-1]).lower() in ("total", "sum"):
        raise ModelError(f"{unit.title()} {frame.index[-1]} holds totals, and is no site. Remove it.")
    table = {"label": labels}
    for name, cells in columns.items():
        if name != "site":  # the numbers that a result has given to labels
            is_text = _is_text(cells)
            table[name] = (
                cells.fillna("").astype(str).to_numpy() if is_text else numbers_in(cells, f"Column {name!r}, {unit}")
            )
    return pd.DataFrame(table)


def _check_lattice_sites(space: Space, sites: pd.DataFrame) -> None:
    count = math.prod(space.size or ())
    if sites["label"].dtype.kind != "i" or not np.array_equal(np.sort(sites["label"]), np.arange(count)):
        raise ModelError(f"The first column must list the lattice's sites, which are numbered from 0 to {count - 1}.")
    for axis in "xyz"[: DIMENSIONS[space.lattice or ""]]:
        if axis in sites:
            raise ModelError(f"The lattice gives each site its {axis!r}. Remove that column, or rename it.")


def _edge_table(frame: pd.DataFrame, unit: str, sites: Any, directed: bool) -> pd.DataFrame:
    limits.EDGES.check(len(frame))
    columns = _named_columns(frame)
    if len(columns) > 2 and holds_row_numbers(*columns[0]):
        del columns[0]
    if len(columns) < 2 or "weight" in (name.lower() for name, _ in columns[:2]):
        found = shown([name for name, _ in columns])
        raise ModelError(f"The first two columns must be the ends of each edge. This table has {found}.")
    if directed and columns[0][0].lower() in ("to", "target"):
        raise ModelError(f"An edge goes from the first column to the second, and the first is {columns[0][0]!r}.")
    if not len(frame) and sites is None:
        raise ModelError("The table has no edges. For sites with no neighbours, use `sites`.")
    ends = same_kind(*(as_labels(cells, f"Column {name!r}, {unit}") for name, cells in columns[:2]))
    known = pd.Index(pd.unique(np.concatenate(ends)))
    if known.dtype.kind != "i":
        _check_header([name for name, _ in columns[:2]], ends, known, unit)
        for word in mistyped_numbers(known)[:1] if sites is None else ():
            row = frame.index[np.argmax((ends[0] == word) | (ends[1] == word))]
            raise ModelError(
                f"{unit.title()} {row}: {shown(word)} is no whole number, and most labels are. "
                "Mend it, or list all the labels in `sites`."
            )
    if sites is not None:
        listed = np.arange(sites) if isinstance(sites, int) else sites["label"].to_numpy()
        *ends, listed = same_kind(*ends, listed)
        known = pd.Index(listed)
    edges = pd.DataFrame({"source": ends[0], "target": ends[1], "weight": _weights(columns[2:], unit)}, frame.index)
    return _without_repeats(edges, known, unit, directed).reset_index(drop=True)


def _check_header(names: list[str], ends: list[np.ndarray], known: pd.Index, unit: str) -> None:
    """Among labels of text, a header looks like an edge."""
    if any(name in known for name in names):
        raise ModelError("The table starts with an edge, where a header such as `from, to` belongs.")
    first, rest = pd.Series([x[0] for x in ends]), pd.Series(np.concatenate([x[1:] for x in ends]))
    if unit == "line" and len(rest) > 2 and _is_text(first) and as_labels(rest, "").dtype.kind == "i":
        raise ModelError(f"{shown(list(first))} looks like a second header. Keep one, or start the other with `# `.")


def _weights(columns: list[tuple[str, pd.Series]], unit: str) -> np.ndarray | float:
    for name, cells in columns:
        if name.lower() == "weight":
            weights = numbers_in(cells, f"Column {name!r}, {unit}")
            if (bad := np.flatnonzero(weights < 0)).size:
                raise ModelError(
                    f"Column {name!r}, {unit} {cells.index[bad[0]]}: the weight {weights[bad[0]]:g} is negative."
                )
            return weights
    if unused := [name for name, cells in columns if not _is_text(cells)]:
        raise ModelError(f"The column {unused[0]!r} would have no effect. Name it `weight`, or remove it.")
    return 1.0


def _without_repeats(edges: pd.DataFrame, known: pd.Index, unit: str, directed: bool) -> pd.DataFrame:
    """Checks the edges, and keeps an undirected one that is listed both ways once."""

    def refuse(bad: Any, problem: str) -> None:
        for row in np.flatnonzero(bad)[:1]:
            source, target = (shown(edges[end].to_numpy().item(row)) for end in ("source", "target"))
            problem = problem.format(source=source, target=target)
            raise ModelError(f"{unit.title()} {edges.index[row]}: the edge from {source} to {target} {problem}.")

    source, target = known.get_indexer(edges["source"]), known.get_indexer(edges["target"])
    refuse(source < 0, "starts at {source}, which is missing from `sites`")
    refuse(target < 0, "ends at {target}, which is missing from `sites`")
    refuse(source == target, "is a loop. For agents at one site, use `where: here`")
    refuse(
        pd.Index(source * len(known) + target).duplicated(), "is repeated. List it once, with the sum of the weights"
    )
    if directed:
        return edges
    pairs = pd.DataFrame({"pair": np.minimum(source, target) * len(known) + np.maximum(source, target)})
    reverse = pairs.duplicated().to_numpy()
    if reverse.any():
        same = pairs.assign(weight=edges["weight"].to_numpy()).duplicated().to_numpy()
        refuse(reverse & ~same, "has another weight than its reverse. Is the network `directed`")
    return edges[~reverse]


def _from_graph(graph: Any, directed: bool | None) -> tuple[pd.DataFrame, pd.DataFrame, bool]:
    """Its edges, its nodes with the attributes that all of them have, and whether it is directed."""
    if directed not in (None, graph.is_directed()):
        method = "to_directed" if directed else "to_undirected"
        raise ModelError(f"The graph does not agree with `directed`. Leave that out, or use `graph.{method}()`.")
    limits.EDGES.check(graph.number_of_edges())
    edges = pd.DataFrame(list(graph.edges(data="weight", default=1.0)), columns=["(source)", "(target)", "weight"])
    edges.index += 1
    attributes = pd.DataFrame([values for _, values in graph.nodes(data=True)], range(len(graph))).dropna(axis=1)
    if "pos" in attributes and not {"x", "y", "z"} & set(attributes):
        attributes = attributes.join(pd.DataFrame([dict(zip("xyz", x, strict=False)) for x in attributes.pop("pos")]))
    plain = [name for name, x in attributes.items() if all(isinstance(value, Real | str | np.bool_) for value in x)]
    nodes = attributes[plain].rename(columns={name: f"({name})" for name in _LABEL_COLUMNS})
    nodes.insert(0, "label", pd.Series(list(graph), dtype=object))
    return edges, _site_table(nodes, "node"), graph.is_directed()


def _with_nodes(sites: Any, nodes: pd.DataFrame) -> pd.DataFrame:
    """Adds the attributes of a graph's nodes to the sites, which have to include them all."""
    table = pd.DataFrame({"label": np.arange(sites)}) if isinstance(sites, int) else sites
    listed, own = same_kind(table["label"].to_numpy(), nodes["label"].to_numpy())
    if (missing := np.flatnonzero(pd.Index(listed).get_indexer(own) < 0)).size:
        raise ModelError(f"The node {shown(own.item(missing[0]))} is missing from `sites`.")
    attributes = nodes.drop(columns=list(table), errors="ignore").set_axis(own).reindex(listed).dropna(axis=1)
    return table.join(attributes.reset_index(drop=True))
