"""What walls would leave wrong is refused, and its near relations run."""

import pytest

import sbmlabm


def final(antimony, until, **space):
    model = sbmlabm.Model(
        space={"position": ["x"], "size": [10], **space},
        agents={"Cell": {"antimony": antimony}},
        initial=[{"type": "Cell"}],
    )
    return model.simulate(until=until, workers=1).final["Cell"]


@pytest.mark.parametrize("velocity", ["1", "1 + 0.1 * x"])
def test_the_rate_of_a_redirected_coordinate_is_refused(velocity):
    with pytest.raises(sbmlabm.ModelError, match=r"rateOf\(x\)"):
        final(f"x' = {velocity}; x = 0; y' = rateOf(x); y = 0", 15)


def test_the_rate_of_a_coordinate_shows_a_turned_velocity():
    assert final("x' = v; v = 1; x = 0; speed := rateOf(x); at time > 12: y = speed; y = 0", 15)["y"].item() == -1


@pytest.mark.parametrize("volume", ["c = 1; c' = -c", "c := exp(-time)", "c = 1; at time > 0.5: c = 0.1"])
@pytest.mark.parametrize("periodic", [False, True])
def test_a_coordinate_that_its_volume_alone_moves_is_refused(volume, periodic):
    with pytest.raises(sbmlabm.ModelError, match="volume that changes"):
        final(f"compartment c; {volume}; species x in c = 5", 1, periodic=periodic)


def test_a_coordinate_with_reactions_and_a_moving_volume_is_wrapped_but_not_reflected():
    cell = "compartment c = 1; c' = -c; species x in c = 5; => x; 1e-12"
    assert final(cell, 1, periodic=True)["x"].item() == pytest.approx(0, abs=1e-4)
    with pytest.raises(sbmlabm.ModelError, match="volume that changes"):
        final(cell, 1)
