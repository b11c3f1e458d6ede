"""A map follows its options, or refuses them."""

import pytest

import sbmlabm

Figure = pytest.importorskip("matplotlib.figure").Figure


def draw(result, *color, **options):
    return result.plot.space(*color, ax=Figure().add_subplot(), **options)


@pytest.fixture(scope="module")
def medium():
    model = sbmlabm.Model(
        space={"lattice": "line", "size": 2},
        agents={"Medium": {"antimony": "species A = 1", "diffusion": {"A": 1e-9}}, "Cell": {}},
        initial=[{"type": "Medium", "sites": [0]}, {"type": "Medium", "sites": [1], "set": {"A": 10}}],
    )
    return model.simulate(until=1, workers=1)


def test_a_field_that_is_the_color_takes_its_scale(medium):
    from matplotlib import colormaps, colors

    assert draw(medium, "Medium.A").images[0].get_array()[0, 1].tolist() == [0, 0, 0, 1]
    pixels = draw(medium, "Medium.A", cmap="magma", norm=colors.LogNorm(1, 1000)).images[0].get_array()
    assert pixels[0, 1].tolist() == pytest.approx(colormaps["magma"](1 / 3))


@pytest.mark.parametrize("color", [None, "founder"])
@pytest.mark.parametrize("option", [{"cmap": "magma"}, {"norm": "log"}])
def test_a_scale_needs_a_value(medium, color, option):
    with pytest.raises(sbmlabm.Error, match="`color`"):
        draw(medium, color, **option)


@pytest.mark.parametrize(("periodic", "shown"), [(False, [1]), (True, [1, 2])])
def test_a_slice_reaches_round_a_periodic_box(periodic, shown):
    model = sbmlabm.Model(
        space={"position": [*"xyz"], "size": [10, 10, 10], "reach": 1, "periodic": periodic},
        agents={"Cell": {"traits": dict.fromkeys("xyz", 5)}},
        initial=[{"type": "Cell", "set": {"x": x, "z": z}} for x, z in [(1, 0.5), (2, 9.5), (3, 5)]],
    )
    ax = draw(model.simulate(until=1, workers=1), slice={"z": 0})
    assert ax.collections[0].get_offsets()[:, 0].tolist() == shown
