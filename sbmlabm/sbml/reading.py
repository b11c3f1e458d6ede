"""From what the user gives to equations."""

from collections.abc import Iterable
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

from sbmlabm.errors import ModelError
from sbmlabm.sbml.annotations import keep_fast
from sbmlabm.sbml.antimony_text import antimony_sbml
from sbmlabm.sbml.assembling import assemble
from sbmlabm.sbml.documents import parse, to_latest_level, written
from sbmlabm.sbml.elements import inside, read_elements
from sbmlabm.sbml.equations import Equations
from sbmlabm.sbml.extending import extend_model
from sbmlabm.sbml.files import Folder
from sbmlabm.sbml.growing import Growth, add_growth
from sbmlabm.sbml.removing import remove_elements
from sbmlabm.sbml.sources import is_path, model_sbml


def read_equations(
    model: Any = None,
    antimony: str | None = None,
    extend: str | None = None,
    remove: Iterable[str] = (),
    folder: Path | None = None,
    growth: Growth | None = None,
) -> Equations:
    """The equations of a model, which is a file, SBML text, a libsbml document or a roadrunner object.

    Files that a text refers to are looked for in `folder`, by default the working directory.
    """
    if model is not None and antimony is not None:
        raise ModelError("Give either `model` or `antimony`, not both. `extend` adds Antimony text to a model.")
    base, removed = Folder(folder or Path()), tuple(remove)
    if model is None and antimony is None and not (extend or removed or growth):
        return Equations()
    sbml = antimony_sbml(antimony or "", base) if model is None else model_sbml(model, base)
    with inside(Path(model).name) if is_path(model) else nullcontext():
        return _equations(_edited(sbml, extend, removed, base, growth) if extend or removed or growth else sbml)


def _edited(sbml: str, extend: str | None, removed: tuple[str, ...], folder: Folder, growth: Growth | None) -> str:
    document = parse(sbml)
    for reaction in document.getModel().getListOfReactions():
        keep_fast(reaction)
    to_latest_level(document, "`extend`, `remove` and `growth` need")
    remove_elements(document.getModel(), removed)
    if extend:
        with inside("`extend`"):
            extend_model(document, extend, folder, removed)
    if growth:
        with inside("`growth`"):
            add_growth(document.getModel(), growth)
    return written(document)


@lru_cache(maxsize=32)
def _equations(sbml: str) -> Equations:
    document = parse(sbml, prose=False)  # it owns the model, so it has to outlive the reading
    return assemble(read_elements(document.getModel()), sbml)
