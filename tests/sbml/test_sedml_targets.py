"""A SED-ML change reaches the element that its path names, and no other with the same id."""

import zipfile

import antimony
import pytest

from sbmlabm.errors import ModelError
from sbmlabm.sbml import read_equations

K = "sbml:listOfParameters/sbml:parameter[@id='k']/@value"
MAIN = "/sbml:sbml/sbml:model"


@pytest.fixture
def start(tmp_path):
    def read(text, *changes):
        antimony.clearPreviousLoads()
        antimony.loadAntimonyString(text)
        listed = "".join(f'<changeAttribute target="{target}" newValue="{value}"/>' for target, value in changes)
        with zipfile.ZipFile(tmp_path / "a.omex", "w") as archive:
            archive.writestr("model.xml", antimony.getCompSBMLString())
            archive.writestr(
                "run.sedml",
                '<sedML xmlns="http://sed-ml.org/sed-ml/level1/version3"><listOfModels><model id="a" '
                f'source="model.xml"><listOfChanges>{listed}</listOfChanges></model></listOfModels></sedML>',
            )
        return {name: x.value for name, x in read_equations(tmp_path / "a.omex").initial({}).items()}

    return read


NESTED = "model part; k = 1; end; model *whole; A: part(); decay: X => ; k * X; X = 1; k = 2; end"


@pytest.mark.parametrize(
    "target",
    [
        f"/sbml:sbml/comp:listOfModelDefinitions/comp:modelDefinition[@id='part']/{K}",
        f"/sbml:sbml/comp:listOfModelDefinitions/comp:modelDefinition/{K}",
        f"{MAIN}/sbml:listOfReactions/sbml:reaction[@id='decay']/sbml:kineticLaw/{K}",
        f"{MAIN}/sbml:listOfReactions/sbml:reaction/sbml:kineticLaw/{K}",
    ],
)
def test_a_change_elsewhere_does_not_reach_the_main_model(start, target):
    with pytest.raises(ModelError, match="cannot be applied"):
        start(NESTED, (target, 5))


def test_the_main_model_can_be_named(start):
    values = start(NESTED, (f"{MAIN}[@id='whole']/{K}", 5))
    assert (values["k"], values["A__k"]) == (5, 1)


def test_the_last_change_holds_however_the_paths_are_spelt(start):
    assert start("k = 2", (f"{MAIN}/{K}", 3), (f"//{K}", 4), (f"{MAIN}/{K}", 5))["k"] == 5
