"""The calls into Antimony and libsbml that can take long, each made in a process of its own.

Neither library can be interrupted, and a crash of either would take the user's session with it. Antimony's state is
global too, and the user may have modules of their own in it. This file imports little, since that process loads it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from sbmlabm.errors import ModelError
from sbmlabm.process import Process, WorkerLost

T = TypeVar("T")
OUTSIDE = "__main"  # Antimony's module for the statements that are in no other
_ALL_SYMBOLS, _SUBMODELS, _UNITS = 0, 19, 22  # of Antimony's `return_type`
_KNOWN_CRASH = "Antimony does so on some constraints that are not one plain comparison: split those."


def apart(function: Callable[..., T], *arguments: Any) -> T:
    """Calls one of this file's functions in a new process."""
    process = Process()
    try:
        answer: T = process.call(function, *arguments)
    except WorkerLost as error:
        raise ModelError(f"Antimony or libsbml crashed on this model ({error}). {_KNOWN_CRASH}") from None
    finally:
        process.kill()
    return answer


class Translation(NamedTuple):
    sbml: str = ""
    error: str = ""
    module: str = OUTSIDE  # the one that was translated, or that `strays` would have hidden
    strays: tuple[str, ...] = ()  # ids outside all modules, which cannot be one model with `module`


def translate_antimony(text: str) -> Translation:
    import antimony

    if antimony.loadAntimonyString(text + "\n") < 0:
        return Translation(error=antimony.getLastError())
    module, named = antimony.getMainModuleName(), [name for name in antimony.getModuleNames() if name != OUTSIDE]
    if module == OUTSIDE and named and not antimony.getSymbolNamesOfType(OUTSIDE, _SUBMODELS):
        module = named[-1]
    units = antimony.getSymbolNamesOfType(OUTSIDE, _UNITS)
    outside = [name for name in antimony.getSymbolNamesOfType(OUTSIDE, _ALL_SYMBOLS) if name not in units]
    sbml = antimony.getSBMLString(module)
    return Translation(sbml, "" if sbml else antimony.getLastError(), module, () if module == OUTSIDE else (*outside,))


def reserved_in_antimony(names: set[str]) -> set[str]:
    import antimony

    return {name for name in names if antimony.loadAntimonyString(f"{name} = 1\n") < 0}


def flatten_submodels(sbml: str, location: str) -> str:
    """External models are looked for beside `location`."""
    import libsbml

    document = libsbml.readSBMLFromString(sbml)
    document.setLocationURI(location)
    options = libsbml.ConversionProperties()
    options.addOption("flatten comp", True)
    options.addOption("performValidation", False)
    options.addOption("leavePorts", False)
    if document.convert(options) != libsbml.LIBSBML_OPERATION_SUCCESS:
        from sbmlabm.sbml.documents import raise_errors

        raise_errors(document)
        raise ModelError("The submodels of the SBML document cannot be joined into one model.")
    return str(libsbml.writeSBMLToString(document))
