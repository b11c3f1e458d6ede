"""Maps and films of space, read back pixel by pixel, and sites in the exports."""

import io
import re
from base64 import b64decode

import matplotlib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import LogNorm, to_rgb
from PIL import Image

import sbmlabm

HEXAGONS = {"lattice": "hexagonal", "size": [6, 4], "spacing": 2}
EMPTY = (0.95, 0.95, 0.95)
GROWTH = {"rule": "Cell(m) -> m + Cell(b)", "rate": "vacancies(m) > 0", "do": "b = copy(m, site=random_vacancy(m))"}


def colony(space, sites=(0, 9), until=1.5, **record):
    model = sbmlabm.Model(
        space=space | {"exclusive": ["Cell"]},
        agents={"Cell": {"traits": {"home": "site"}}, "Virus": {}},
        interactions={"growth": GROWTH},
        initial=[{"type": "Cell", "sites": list(sites)}],
        record={"every": 0.5, "lineage": True, "states": {"Cell": ["home"]}} | record,
    )
    return model.simulate(until=until, seed=1)


@pytest.fixture(scope="module")
def sheet():
    return colony(HEXAGONS)


def colors_at(ax, points):
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3] / 255
    x, y = ax.transData.transform(np.asarray(points, float)).astype(int).T
    return pixels[y, x]


def assert_shown(ax, points, occupied):
    wanted = np.where(np.asarray(occupied)[:, None], to_rgb("C0"), EMPTY)
    assert 0 < sum(occupied) < len(wanted)
    assert colors_at(ax, points) == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize(
    "space", [HEXAGONS, {"lattice": "square", "size": [7, 3], "spacing": 0.1}, {"lattice": "line", "size": [12]}]
)
def test_each_cell_colours_its_site(space):
    result = colony(space)
    for time, table in ((None, result.final["Cell"]), (0.5, result.states["Cell"].query("time == 0.5"))):
        points = result.sites.reindex(columns=["x", "y"], fill_value=0)
        assert_shown(result.plot.space(time=time), points, result.sites["site"].isin(table["site"]))


def test_hexagons_are_regular_and_share_their_sides(sheet):
    ax = sheet.plot.space()
    corners = np.array([path.vertices[:6] for path in ax.collections[0].get_paths()])
    assert ax.get_aspect() == 1
    assert np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2) == pytest.approx(2 / 3**0.5)
    touching = (np.linalg.norm(corners[8, :, None, None] - corners, axis=3) < 1e-9).sum(axis=(0, 2))
    assert sorted(touching[touching > 0]) == [2] * 6 + [6]


@pytest.mark.parametrize(("layer", "across", "index"), [(None, "z", 1), ({"x": 1}, "x", 1), ({"y": 0}, "y", 0)])
def test_a_slice_of_a_cube(layer, across, index):
    result = colony({"lattice": "cubic", "size": [5, 4, 3]}, sites=(1, 26, 38), until=0.5)
    sites = result.sites[result.sites[across] == index]
    points = sites[[axis for axis in "xyz" if axis != across]]
    assert_shown(result.plot.space(slice=layer), points, sites["site"].isin(result.final["Cell"]["site"]))


def test_colours_by_value_and_by_founder(sheet):
    cells = sheet.final["Cell"].merge(sheet.sites)
    shown = colors_at(sheet.plot.space("Cell.home"), cells[["x", "y"]])
    assert shown == pytest.approx(matplotlib.colormaps["viridis"](cells["home"] / 9)[:, :3], abs=0.01)
    families = pd.Series(map(tuple, colors_at(sheet.plot.space("founder"), cells[["x", "y"]])))
    assert families.nunique() == 2 and (families.groupby(cells["home"]).nunique() == 1).all()
    on_log_scale = colors_at(sheet.plot.space("home", norm=LogNorm(1, 9)), cells.query("home == 0")[["x", "y"]])
    assert on_log_scale == pytest.approx(0.72, abs=0.01)


def test_a_network_at_given_places_and_at_its_own():
    graph = nx.relabel_nodes(nx.cycle_graph(12), lambda node: f"n{node}")
    result, positions = colony({"network": graph}, sites=["n0"]), nx.circular_layout(graph)
    occupied = result.sites["site"].isin(result.final["Cell"]["site"])
    ax = result.plot.space(positions=positions)
    assert_shown(ax, [positions[label] for label in result.sites["label"]], occupied)
    assert len(ax.lines[0].get_xdata()) == 3 * 12


@pytest.mark.parametrize("side", [4, 25])
def test_a_layout_keeps_neighbours_close(side):
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side))
    graph.add_nodes_from([9000, 9001])
    ax = colony({"network": graph}, until=0.1).plot.space()
    places = np.asarray(ax.collections[0].get_offsets())
    edges = np.linalg.norm(np.subtract(*places[np.array(graph.edges).T]), axis=1)
    assert edges.mean() < 2.5 / side * np.linalg.norm(places[:-2] - places[:-2, None], axis=2).mean()
    assert len(np.unique(places, axis=0)) == len(places)


def test_the_agents_of_a_well_lie_apart_inside_it():
    initial = [{"type": "A", "sites": [4], "count": 30}, {"type": "B", "sites": [4, 5], "count": 2}]
    result = sbmlabm.Model(space={"sites": 6}, agents={"A": {}, "B": {}}, initial=initial).simulate(until=1)
    wells, dots = (np.asarray(shapes.get_offsets()) for shapes in result.plot.space().collections)
    distances = np.linalg.norm(dots[:, None] - wells, axis=2)
    assert np.bincount(distances.argmin(axis=1)).tolist() == [0, 0, 0, 0, 32, 2]
    assert distances.min(axis=1).max() < 0.46
    assert np.sort(np.linalg.norm(dots[:, None] - dots, axis=2))[:, 1].min() > 0.09
    assert len(result.plot.space(exclude="A").collections[1].get_offsets()) == 4


def test_a_field_lies_beneath_the_agents():
    agents = {"Cell": {}, "Medium": {"traits": {"A": "site.x"}}}
    initial = [{"type": "Medium", "sites": "all"}, {"type": "Cell", "sites": [7]}]
    result = sbmlabm.Model(space={"lattice": "square", "size": [5, 3]}, agents=agents, initial=initial).simulate(
        until=1
    )
    ax, points = result.plot.space(field="Medium.A"), result.sites[["x", "y"]]
    assert colors_at(ax, points + 0.4) == pytest.approx(matplotlib.colormaps["Greys"](points["x"] / 4)[:, :3], abs=0.01)
    assert colors_at(ax, [[2, 1]])[0] == pytest.approx(to_rgb("C0"), abs=0.01)


def test_a_film_has_the_recording_times_and_plays_in_a_notebook(sheet, tmp_path):
    film = sheet.plot.animate(fps=5)
    gif = Image.open(film.save(tmp_path / "film.gif"))
    assert (film.times, gif.info["duration"]) == ([0, 0.5, 1, 1.5], 200)
    areas = []
    for frame in range(gif.n_frames):
        gif.seek(frame)
        areas.append((np.abs(np.asarray(gif.convert("RGB")) / 255 - to_rgb("C0")).max(axis=2) < 0.02).sum())
    counts = sheet.counts["Cell"].to_numpy()
    assert np.array(areas) / areas[-1] == pytest.approx(counts / counts[-1], abs=0.02)
    shown = re.fullmatch(r'<img .*base64,(.*)">', sheet.plot.animate("home", [0, 1])._repr_html_())[1]
    assert Image.open(io.BytesIO(b64decode(shown))).n_frames == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("space", [HEXAGONS, {"sites": 1}, {"network": nx.path_graph(2)}])
@pytest.mark.parametrize("color", [None, "founder", "age"])
def test_an_empty_space(space, color):
    result = sbmlabm.Model(space=space, agents={"Cell": {}}, record={"lineage": True}).simulate(until=1)
    result.plot.space(color).figure.canvas.draw()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"color": "hom"}, "Did you mean 'home'"),
        ({"time": 0.7}, "states"),
        ({"slice": {"z": 0}}, "cubic"),
        ({"positions": {}}, "coordinates of its own"),
        ({"field": "Cell"}, "as in 'Medium.A'"),
        ({"field": "Cell.B"}, "'B' of 'Cell' was not recorded"),
        ({"exclude": "Cel"}, "no agent type"),
    ],
)
def test_a_map_that_cannot_be_drawn_is_refused(sheet, options, words):
    with pytest.raises(sbmlabm.Error, match=words):
        sheet.plot.space(**options)


def test_a_model_without_space_has_no_map(sizer):
    with pytest.raises(sbmlabm.Error, match="no `space`"):
        sizer.plot.animate()


def test_the_report_of_a_stored_result_has_maps(sheet, tmp_path):
    sheet.save(tmp_path / "result")
    captions = re.findall('alt="(.*?)"', sbmlabm.open(tmp_path / "result").report(tmp_path / "page").read_text())
    assert {"Types", "Founders", "Cell.home"} <= set(captions)
    assert "Cell.site" not in captions


def test_sites_are_in_csv_files_and_graphml(tmp_path):
    result = colony({"network": nx.Graph([("=a", "b"), ("b", "c")])}, sites=["b"])
    result.to_csv(tmp_path)
    assert pd.read_csv(tmp_path / "sites.csv")["label"].tolist() == ["'=a", "b", "c"]
    assert len(pd.read_csv(tmp_path / "edges.csv")) == 2
    result.to_graphml(tmp_path / "graph")
    sites = {f"end:{agent}": site for agent, site in result.final["Cell"][["agent", "site"]].to_numpy()}
    assert nx.get_node_attributes(nx.read_graphml(tmp_path / "graph"), "site") == sites


@pytest.mark.extras
def test_anndata_has_spatial_coordinates(sheet):
    pytest.importorskip("anndata")
    cells, table = sheet.to_anndata("Cell"), sheet.final["Cell"].merge(sheet.sites)
    assert list(cells.obs["site"]) == list(table["site"]) and "site" not in cells.var_names
    assert cells.obsm["spatial"] == pytest.approx(table[["x", "y"]].to_numpy())


def scattered(axes, **space):
    places = pd.DataFrame({"x": [1, 8], "y": [2, 5], "z": [1, 9]})[[*axes]].assign(w=[0, 1])
    return sbmlabm.Model(
        space={"position": [*axes], "reach": 1, **space},
        agents={"Cell": {"traits": dict.fromkeys([*axes, "w"], 0)}},
        interactions={"step": {"rule": "Cell -> Cell", "at": [0.7], "do": "Cell.x += 1"}},
        initial=[{"type": "Cell", "table": places}],
        record={"every": 0.5, "lineage": True, "states": {"Cell": ["w"]}},
    ).simulate(until=1)


def test_agents_in_continuous_space_are_dots_at_their_positions(tmp_path):
    def dots(result, *arguments, **options):
        return result.plot.space(*arguments, **options).collections[0].get_offsets().tolist()

    plane, cube = scattered("xy", size=[10, 6]), scattered("xyz")
    assert dots(plane, "w", 0.5) == [[1, 2], [8, 5]] and plane.plot.space().get_ylim() == (0, 6)
    assert [x for x, _ in dots(scattered("x"), "founder")] == [2, 9]
    assert dots(cube, "x") == [[2, 2], [9, 5]] and dots(cube, slice={"y": 4.5}) == [[9, 9]]
    assert Image.open(plane.plot.animate().save(tmp_path / "film.gif")).n_frames == 3
    with pytest.raises(sbmlabm.Error, match="three dimensions"):
        plane.plot.space(slice={"x": 1})


def test_exports_have_the_positions(tmp_path):
    result = scattered("xy")
    result.to_graphml(tmp_path / "run.graphml")
    assert {9} <= {x for _, x in nx.read_graphml(tmp_path / "run.graphml").nodes(data="x")}
    pytest.importorskip("anndata")
    assert result.to_anndata("Cell").obsm["spatial"].tolist() == [[2, 2], [9, 5]]
