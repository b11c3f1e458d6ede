"""Growth rates, with and without what was diluted away."""

import numpy as np
import pytest

import sbmlabm

DIVISION = {"rule": "Cell(m) -> Cell(a) + Cell(b)", "when": "m.age >= 1"}


def culture(**keys):
    rules = {"division": DIVISION, "passage": {"rule": "Cell ->", "at": {"every": 2, "start": 0.5}, "probability": 0.7}}
    keys = {"record": {"every": 1, "events": {"passage": []}}} | keys
    initial = [{"type": "Cell", "count": 200}, {"type": "Flask"}]
    model = sbmlabm.Model(agents={"Cell": {}, "Flask": {}}, interactions=rules, initial=initial, **keys)
    return model.simulate(until=8, seed=1, replicates=3, workers=1, progress=False)


@pytest.mark.parametrize("sample", [None, {"of": "Cell", "size": 100}])
def test_dilutions_are_corrected_for(sample):
    result = culture(sample=sample)
    assert result.growth_rate(dilutions="passage").to_dict() == pytest.approx(dict.fromkeys(range(3), np.log(2)))
    sizes = result.counts.pivot(index="run", columns="time", values="Cell")
    assert result.growth_rate().tolist() == pytest.approx((np.log(sizes[8] / sizes[4]) / 4).tolist())
    assert result.growth_rate("Cell", 0.5).tolist() == pytest.approx((np.log(sizes[8] / sizes[1]) / 7).tolist())
    assert result.growth_rate("Flask").tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("options", "record", "message"),
    [
        ({"types": "Cel"}, {}, "no agent type 'Cel'"),
        ({"since": 8}, {}, "fewer than two recording times"),
        ({"dilutions": "passage"}, {}, "events: {passage"),
        ({"dilutions": "passage"}, {"lineage": True}, "events: {passage"),
        ({"dilutions": "passage", "types": "Flask"}, {"lineage": True}, "removes no Flask"),
    ],
)
def test_misuse_is_named(options, record, message):
    with pytest.raises(sbmlabm.Error, match=message):
        culture(record=record).growth_rate(**options)
