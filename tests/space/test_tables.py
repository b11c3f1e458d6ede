"""Edges and sites from files, DataFrames and graphs, and in results."""

import pickle

import networkx
import pandas as pd
import pytest
from space.placing import model, run, sites_of

import sbmlabm

EDGES = [("Ann Lee", "Bo", 1.5), ("Bo", "NA", 0.25)]


def labelled_edges(result):
    labels = result.sites.set_index("site").get("label", result.sites["site"].set_axis(result.sites["site"]))
    return [(labels[a], labels[b], weight) for a, b, weight in result.edges.itertuples(index=False)]


@pytest.mark.parametrize(
    "content",
    [
        b"from,to,weight\nAnn Lee,Bo,1.5\nBo,NA,0.25\n",
        b'"","from","to","weight"\r\n"1","Ann Lee","Bo",1.5\r\n"2","Bo","NA",0.25\r\n',
        b"Contacts\n\nfrom;to;Weight\nAnn Lee;Bo;1,5\n\nBo;NA;0,25\n;;\n",
        b"from,to,weight,note\nAnn Lee,Bo,1.5,x\nBo,Ann Lee,1.5,y\n Bo , NA ,0.25,z\n",
        "from,to,weight\nAnn\N{NO-BREAK SPACE}Lee,Bo,1.5\nBo,NA,0.25\n".encode(),
        "from\tto\tweight\nAnn Lee\tBo\t1.5\nBo\tNA\t0.25\n".encode("utf-16"),
    ],
)
def test_edges_are_read_as_people_save_them(content, tmp_path):
    (tmp_path / "edges.csv").write_bytes(content)
    assert labelled_edges(run({"network": tmp_path / "edges.csv"})) == EDGES


def test_other_files_and_graphs_give_the_same(tmp_path):
    frame, graph = pd.DataFrame(EDGES, columns=["from", "to", "weight"]), networkx.Graph()
    graph.add_weighted_edges_from(EDGES)
    frame.to_excel(tmp_path / "edges.xlsx", index=False)
    frame.to_parquet(tmp_path / "edges.parquet")
    for network in (frame, graph, tmp_path / "edges.xlsx", tmp_path / "edges.parquet"):
        assert labelled_edges(run({"network": network})) == EDGES


def test_a_graph_brings_its_direction_and_its_attributes():
    graph = networkx.DiGraph([((0, 0), (0, 1))])
    graph.add_node("alone")
    networkx.set_node_attributes(graph, {node: {"risk": i, "pos": (i, 2), "kind": "x"} for i, node in enumerate(graph)})
    record = {"times": [1], "states": {"A": ["degree(self)", "site.risk", "site.y"]}}
    result = run({"network": graph}, initial={"A": ["(0, 1)", (0, 0), "alone"]}, record=record)
    assert result.states["A"].iloc[:, 3:].to_numpy().tolist() == [[1, 0, 1, 2], [0, 1, 0, 2], [2, 0, 2, 2]]


@pytest.mark.parametrize(("labels", "numbers"), [([30, -4, 10**12], [30, -4, 10**12]), (["b", 1, "007"], [2, 1, 3])])
def test_a_whole_label_is_its_sites_number(labels, numbers, tmp_path):
    space = {"network": pd.DataFrame({"from": labels[:2], "to": labels[1:]})}
    result = run(space, initial=[{"type": "A", "table": pd.DataFrame({"site": labels})}])
    assert list(result.final["A"]["site"]) == numbers
    result.save(tmp_path / "result")
    again = sbmlabm.load(tmp_path / "result").simulate(initial=[{"type": "A", "table": result.final["A"][["site"]]}])
    assert list(again.final["A"]["site"]) == numbers
    pd.testing.assert_frame_equal(sbmlabm.open(tmp_path / "result").sites, result.sites)


def test_a_folder_has_its_space_as_tables(tmp_path):
    edges = pd.DataFrame(EDGES, columns=["source", "target", "weight"])
    first, options = model({"network": edges}), {"out": tmp_path, "workers": 1, "progress": False}
    first.simulate(**options)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "space/network.parquet"), edges)
    assert "Ann Lee" not in (tmp_path / "manifest.json").read_text()
    sbmlabm.open(tmp_path).save(tmp_path, overwrite=True)
    pickled = pickle.dumps(sbmlabm.open(tmp_path))

    edges.assign(weight=2.0).to_parquet(tmp_path / "space/network.parquet")
    with pytest.raises(sbmlabm.Error, match=r"network\.parquet is missing or damaged"):
        _ = sbmlabm.open(tmp_path).edges
    with pytest.raises(sbmlabm.Error, match="Cannot resume"):
        model({"network": edges.assign(weight=2.0)}).simulate(**options, resume=True)
    first.simulate(**options, resume=True)
    assert labelled_edges(sbmlabm.open(tmp_path)) == EDGES

    model({"sites": 2}).simulate(**options, overwrite=True)
    assert not (tmp_path / "space").exists() and labelled_edges(pickle.loads(pickled)) == EDGES


def test_a_continuation_on_a_network_is_made_again_from_its_folder(tmp_path):
    hop = {"hop": {"rule": "A -> A", "rate": 3, "do": "A.site = random_neighbour(A)"}}
    walk = model({"network": pd.DataFrame(EDGES, columns=["from", "to", "weight"])}, "A", hop, {"A": "all"}, record={})
    later = walk.simulate(continue_from=walk.simulate(), until=2, out=tmp_path / "later")
    again = sbmlabm.load(tmp_path / "later").simulate(out=tmp_path / "again")
    pd.testing.assert_frame_equal(again.final["A"], later.final["A"])
    assert labelled_edges(again) == EDGES and again.manifest.space_tables == later.manifest.space_tables


def test_a_users_own_table_is_not_overwritten(tmp_path):
    (tmp_path / "space").mkdir()
    pd.DataFrame(EDGES, columns=["from", "to", "weight"]).to_parquet(tmp_path / "space/network.parquet")
    with pytest.raises(sbmlabm.Error, match="is in the way"):
        model({"network": tmp_path / "space/network.parquet"}).simulate(out=tmp_path, overwrite=True)


def test_a_model_file_finds_its_tables_beside_it(tmp_path):
    (tmp_path / "edges.csv").write_text("from,to\nx,y\n")
    (tmp_path / "sites.csv").write_text("name,area,ward\nz,3,north\ny,2,south\nx,1,north\n")
    (tmp_path / "cells.csv").write_text("site\nx\nz\n")
    text = "space: {network: edges.csv, sites: sites.csv}\nagents: {A: {}}\ninitial: [{type: A, table: cells.csv}]\n"
    (tmp_path / "model.yaml").write_text(text)
    result = sbmlabm.load(tmp_path / "model.yaml").simulate(until=1)
    assert sites_of(result) == [0, 2]
    assert result.sites.iloc[2].to_dict() == {"site": 2, "label": "x", "area": 1, "ward": "north"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to,weight\na,b,-1\n", "line 2: the weight -1 is negative"),
        ("from,to,weight\na,b,\nb,c,1\n", "line 2: expected a finite number"),
        ("from,to\na,b\nc,\n", "line 3: the label of a site is missing"),
        ("from,to\n1,2\n3,NA\n4,NA\n", r"line 3: the label of a site is missing \('NA'\)"),
        ("from,to\na,b\nc,#REF!\n", "line 3: the label of a site is missing"),
        ("from,to\na,b\nb,d\n", "Line 3.*'d', which is missing from `sites`"),
        ("from,to\na,b\na,b\n", "Line 3.*is repeated"),
        ("from,to\na,a\n", "is a loop"),
        ("from,to,weight\na,b,1\nb,a,2\n", "another weight than its reverse"),
        ("from,to,strength\na,b,1\n", "'strength' would have no effect"),
        ("a,b\nb,c\n", "starts with an edge"),
        ("from\na\n", "first two columns"),
    ],
)
def test_faults_in_edges_are_named(text, message, tmp_path):
    (tmp_path / "edges.csv").write_text(text)
    with pytest.raises(sbmlabm.ModelError, match=f"edges.csv: .*{message}"):
        model({"network": tmp_path / "edges.csv", "sites": pd.DataFrame({"label": list("abc")})})


@pytest.mark.parametrize("label", ["1O", "2.5", "4'", "1 2"])
def test_a_mistyped_number_is_no_site_unless_it_is_listed(label, tmp_path):
    (tmp_path / "edges.csv").write_text(f"from,to\n1,2\n2,3\n3,{label}\n3,4\n")
    with pytest.raises(sbmlabm.ModelError, match=r"Line 4: .* is no whole number"):
        model({"network": tmp_path / "edges.csv"})
    listed = pd.DataFrame({"label": [1, 2, 3, 4, label]})
    assert labelled_edges(run({"network": tmp_path / "edges.csv", "sites": listed}))[2] == ("3", label, 1)


@pytest.mark.parametrize("label", ["hub", "007"])
def test_a_name_among_numbers_is_a_site(label):
    assert len(run({"network": pd.DataFrame({"from": [label] * 9, "to": range(1, 10)})}).sites) == 10


def test_swapped_ends_and_a_row_of_totals_are_refused():
    with pytest.raises(sbmlabm.ModelError, match="the first is 'to'"):
        model({"network": pd.DataFrame({"to": [1], "from": [2]}), "directed": True})
    with pytest.raises(sbmlabm.ModelError, match="holds totals"):
        model({"sites": pd.DataFrame({"well": ["a", "Total"], "area": [2, 2]})})
