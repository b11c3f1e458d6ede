"""Random draws: the csymbols of the `distrib` package, and function definitions annotated as distributions."""

from collections.abc import Sequence

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.distributions import DISTRIBUTIONS, parameter_names
from sbmlabm.expressions.tree import ZERO, Expr
from sbmlabm.expressions.truncation import truncated

DISTRIB = (
    *("normal", "uniform", "bernoulli", "binomial", "cauchy", "chisquare"),
    *("exponential", "gamma", "laplace", "lognormal", "poisson", "rayleigh"),
)
_CENTRED_BY_DEFAULT = ("cauchy", "laplace")


def variate(name: str, arguments: Sequence[Expr]) -> Expr:
    """A new variate. Two arguments beyond the distribution's own are the bounds that truncate it."""
    if name in _CENTRED_BY_DEFAULT and len(arguments) == 1:
        return DISTRIBUTIONS[name](ZERO, *arguments)
    count = len(parameter_names(name))
    if len(arguments) not in (count, count + 2):
        raise ModelError(f"{name} takes {count} arguments, or {count + 2} with bounds, but has {len(arguments)}.")
    if len(arguments) == count:
        return DISTRIBUTIONS[name](*arguments)
    return truncated(name, arguments[:count], *arguments[count:])


def annotated_distribution(definition: str) -> str:
    """The distribution at an address of UncertML or Wikipedia."""
    name = definition.rstrip("/").rpartition("/")[2].lower().removesuffix("_distribution")
    name = name.replace("-", "").replace("_", "").removeprefix("truncated").removesuffix("(continuous)")
    name = {"chisquared": "chisquare", "gaussian": "normal", "uniformdistribution": "uniform"}.get(name, name)
    if name not in DISTRIB:
        raise ModelError(f"The distribution {definition!r} is not supported.{suggestion(name, DISTRIB)}")
    return name
