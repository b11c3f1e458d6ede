"""Exact stochastic simulation of populations of agents that each run an SBML model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sbmlabm.errors import Error, ModelError, SimulationError
from sbmlabm.version import VERSION

if TYPE_CHECKING:
    from sbmlabm.functions import copy, new, split
    from sbmlabm.model import Model, load, open
    from sbmlabm.results import Result
    from sbmlabm.spec import Agent, Interaction

__version__ = VERSION
__all__ = [
    "Agent",
    "Error",
    "Interaction",
    "Model",
    "ModelError",
    "Result",
    "SimulationError",
    "__version__",
    "copy",
    "load",
    "new",
    "open",
    "split",
]

# Imported on first use, so that reading a result or asking for --help does not load the engine.
_HOMES = {
    "Agent": "spec",
    "Interaction": "spec",
    "Model": "model",
    "Result": "results",
    "copy": "functions",
    "load": "model",
    "new": "functions",
    "open": "model",
    "split": "functions",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sbmlabm' has no attribute {name!r}")
    return getattr(import_module(f"sbmlabm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
