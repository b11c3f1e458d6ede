import csv
import io
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from Bio import Phylo

import sbmlabm
from sbmlabm.results import IncompleteWarning


def test_newick_has_a_tree_per_founder_with_true_times(expression, tmp_path):
    expression.to_newick(tmp_path / "tree.nwk", run=1)
    trees = list(Phylo.parse(tmp_path / "tree.nwk", "newick"))
    agents = expression.agents.query("run == 1").set_index("agent")
    depths = {clade.name: depth for tree in trees for clade, depth in tree.depths().items()}
    assert len(trees) == 2
    assert depths == pytest.approx({f"Cell_{agent}": end for agent, end in agents["ended"].fillna(2).items()})
    mothers = {child.name: clade.name for tree in trees for clade in tree.find_clades() for child in clade}
    assert mothers == {f"Cell_{agent}": f"Cell_{parent}" for agent, parent in agents["parent"].items() if parent >= 0}


def test_newick_branches_at_each_bud(budding):
    tree = Phylo.read(io.StringIO(budding.to_newick(exclude="Env")), "newick")
    depths = tree.depths()
    assert [depths[leaf] for leaf in tree.get_terminals()] == pytest.approx([3.5] * 5)
    for bud in budding.agents.query("parent >= 0").itertuples():
        assert depths[tree.common_ancestor(f"Yeast_{bud.agent}", f"Yeast_{bud.parent}")] == pytest.approx(bud.born)


def test_graphml(expression, tmp_path):
    expression.to_graphml(tmp_path / "graph.graphml", run=0)
    read, graph = nx.read_graphml(tmp_path / "graph.graphml"), expression.lineage.graph(run=0)
    assert dict(read.nodes(data=True)) == {str(node): data for node, data in graph.nodes(data=True)}
    assert set(read.edges(data="agent")) == {(str(a), str(b), agent) for a, b, agent in graph.edges(data="agent")}
    ids = [edge.get("id") for edge in ElementTree.parse(tmp_path / "graph.graphml").iterfind(".//{*}edge")]
    assert len(set(ids)) == len(graph.edges)


@pytest.mark.extras
@pytest.mark.parametrize("time", [None, [0.5, 1.25]])
def test_anndata(simulate, tmp_path, time):
    anndata = pytest.importorskip("anndata")
    result = simulate("expression", sweep={"speed": [1, 2]})
    result.to_anndata("Cell", time).write_h5ad(tmp_path / "cells.h5ad")
    cells = anndata.read_h5ad(tmp_path / "cells.h5ad")
    expected = pd.concat([result.lineage.snapshot("Cell", moment) for moment in time or [None]])
    assert cells.obs_names.is_unique
    assert cells.to_df()[["P", "s"]].to_numpy().tolist() == expected[["P", "s"]].to_numpy().tolist()
    assert cells.obs["speed"].tolist() == (expected["run"] + 1).tolist()


def test_csv_keeps_every_digit(expression, tmp_path):
    assert len(expression.to_csv(tmp_path)) == len(set(expression.tables) - {"counters"})
    read = np.loadtxt(tmp_path / "states_Cell.csv", delimiter=",", skiprows=1)
    assert np.array_equal(read, expression.states["Cell"])
    assert pd.read_csv(tmp_path / "agents.csv")["type"].tolist() == expression.agents["type"].tolist()
    with pytest.raises(sbmlabm.Error, match="overwrite=True"):
        expression.to_csv(tmp_path)


def test_no_text_in_csv_is_a_formula(simulate, partly_failed, tmp_path):
    simulate("sizer", record={"states": {"Cell": ["-s", "+s"]}}).to_csv(tmp_path / "signs")
    header, first, *_ = csv.reader((tmp_path / "signs/states_Cell.csv").read_text().splitlines())
    assert (header[3:], first[3:]) == (["'-s", "'+s"], ["-1", "1"])
    runs = partly_failed.runs.assign(error=["=1+1", " @x", None, None])
    with pytest.warns(IncompleteWarning):
        sbmlabm.Result({"runs": runs}, partly_failed.manifest).to_csv(tmp_path / "errors")
    assert pd.read_csv(tmp_path / "errors/runs.csv")["error"][:2].tolist() == ["'=1+1", "' @x"]


def test_csv_names_differ_where_case_is_ignored(simulate, tmp_path):
    result = simulate("{agents: {Cell: {}, cell: {}}, initial: [{type: Cell}, {type: cell, count: 2}]}", until=1)
    paths = result.to_csv(tmp_path)
    assert len({path.name.lower() for path in paths}) == len(paths)
    assert [len(pd.read_csv(path)) for path in paths if path.name.startswith("final")] == [1, 2]


def test_graphml_spells_infinities_as_its_schema_does(expression, tmp_path):
    events = expression.events["division"].assign(up=float("inf"), down=-float("inf"), neither=float("nan"))
    sbmlabm.Result({**expression.tables, "events/division": events}, expression.manifest).to_graphml(
        tmp_path / "g", run=0
    )
    text = (tmp_path / "g").read_text()
    assert all(f">{word}<" in text for word in ("INF", "-INF", "NaN"))
    assert nx.read_graphml(tmp_path / "g").nodes["0"]["down"] == -float("inf")


def test_newick_branches_at_each_clone(simulate):
    model = """
        agents: {Cell: {}}
        interactions:
          division: {rule: Cell(m) -> Cell(a) + Cell(b), rate: 4 * (time < 1)}
          death: {rule: Cell ->, rate: 2 * (time > 1)}
        sample: {of: [Cell], size: 20}
        initial: [{type: Cell, count: 20}]
        record: {lineage: true}
    """
    result = simulate(model, until=2.5)
    trees, agents = list(Phylo.parse(io.StringIO(result.to_newick()), "newick")), result.agents.set_index("agent")
    depths = {clade.name: depth for tree in trees for clade, depth in tree.depths().items() if clade.name}
    assert (agents["born_by"] == "sample").any()
    assert depths == pytest.approx({f"Cell_{agent}": end for agent, end in agents["ended"].fillna(2.5).items()})
