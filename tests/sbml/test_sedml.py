"""What an archive's SED-ML changes in its model."""

import zipfile

import pytest

from sbmlabm.errors import ModelError
from sbmlabm.sbml import read_equations

FORMATS = "http://identifiers.org/combine.specifications/"
MANIFEST = f"""<omexManifest xmlns="{FORMATS}omex-manifest">
<content location="my model.xml" format="{FORMATS}sbml"/>
<content location="runs/run.sedml" format="{FORMATS}sed-ml" master="true"/></omexManifest>"""
PARAMETER = "/sbml:sbml/sbml:model/sbml:listOfParameters/sbml:parameter[@id='k']"
SPECIES = "/sbml:sbml/sbml:model/sbml:listOfSpecies/sbml:species[@id=&quot;X&quot;]"
LOCAL = "//sbml:reaction[@id='decay']/sbml:kineticLaw/sbml:listOfLocalParameters/sbml:localParameter[@id='k']/@value"


def change(target, value):
    return f'<changeAttribute target="{target}" newValue="{value}"/>'


def model(name, *changes, source="../my%20model.xml"):
    return f'<model id="{name}" source="{source}"><listOfChanges>{"".join(changes)}</listOfChanges></model>'


@pytest.fixture
def start(tmp_path, document):
    def read(models, runs, more_tasks=""):
        edited = document("compartment V = 2; species X in V = 10; decay: X => ; k * X; k = 2")
        local = edited.getModel().getReaction(0).getKineticLaw().createLocalParameter()
        local.setId("k")
        local.setValue(3)
        tasks = "".join(f'<task id="run_{name}" modelReference="{name}"/>' for name in runs) + more_tasks
        with zipfile.ZipFile(tmp_path / "a.omex", "w") as archive:
            archive.writestr("manifest.xml", MANIFEST)
            archive.writestr("my model.xml", edited.toSBML())
            archive.writestr(
                "runs/run.sedml",
                f'<sedML xmlns="http://sed-ml.org/sed-ml/level1/version3"><listOfModels>{models}</listOfModels>'
                f"<listOfTasks>{tasks}</listOfTasks></sedML>",
            )
        return {name: x.value for name, x in read_equations(tmp_path / "a.omex").initial({}).items()}

    return read


def test_new_values_are_applied_in_order(start):
    base = model("a", change(f"{PARAMETER}/@value", 5), change(SPECIES, 4))
    derived = model("b", change(f"{PARAMETER}/@value", "7e-1"), change(LOCAL, 9), source="#a")
    assert start(base + derived, "b") == {"V": 2, "X": 8, "k": 0.7, "decay.k": 9}
    assert start(base + derived, "a") == {"V": 2, "X": 8, "k": 5, "decay.k": 3}
    assert start(model("a", change(f"{SPECIES}/@initialAmount", 3), source="urn:miriam:biomodels.db:1"), "a")["X"] == 3
    assert start(model("a") + model("b", source="a"), "ab") == {"V": 2, "X": 20, "k": 2, "decay.k": 3}


SCAN = (
    f'<repeatedTask><listOfChanges><setValue modelReference="a" target="{PARAMETER}"/></listOfChanges></repeatedTask>'
)
REFUSED = {
    "'a' in run.sedml and 'b' in run.sedml": (model("a") + model("b", change(PARAMETER, 1), source="a"), "ab"),
    "removeXML": (model("a", f'<removeXML target="{PARAMETER}"/>'), "a"),
    "setValue": (model("a"), "a", SCAN),
    "@constant": (model("a", change(f"{PARAMETER}/@constant", "false")), "a"),
    "'missing'": (model("a", change(PARAMETER.replace("'k'", "'missing'"), 1)), "a"),
}


@pytest.mark.parametrize("words", REFUSED)
def test_other_changes_are_refused_by_name(start, words):
    with pytest.raises(ModelError, match=f"a.omex.*{words}.*`set`"):
        start(*REFUSED[words])
