"""`new`, `copy` and `split` for Python kernels. They mean what they mean in a text kernel."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from sbmlabm.errors import ModelError
from sbmlabm.functions.agents import AgentView
from sbmlabm.functions.kernels import KernelCall
from sbmlabm.functions.steps import argument
from sbmlabm.plan.kernels import Kernel
from sbmlabm.spec.kernels import Origin

_FORMS = {
    "new": "new(a, id=value, ...)",
    "copy": "copy(source, into=a, id=value, ...)",
    "split": "split(source, share, into=(a, b), id=value, ...)",
}


def new(newborn: Any, /, **values: float) -> None:
    """Starts a newborn as a fresh agent, with these values in place of the model's own."""
    _originate("new", None, (newborn,), values)


def copy(source: Any, /, *, into: Any = None, **values: float) -> None:
    """Starts the newborn `into` with the source's values, and then assigns these."""
    _originate("copy", source, (into,), values)


def split(
    source: Any,
    share: float,
    /,
    *,
    into: Sequence[Any] = (),
    divide: Iterable[str] = (),
    keep: Iterable[str] = (),
    species: Literal["amounts", "concentrations"] | None = None,
    **values: float,
) -> None:
    """Shares the source between two agents, and then assigns these values to both.

    Args:
        share: The first agent's share; the second gets the rest.
        into: The two agents. A persisting source may be one of them, and None discards a share.
        divide: Ids to share in proportion, besides species and growing compartments.
        keep: Species whose amount is copied to both.
        species: Whether a concentration in an undivided compartment is shared (`amounts`) or copied.
    """
    targets = tuple(into) if isinstance(into, tuple | list) else (into,)
    _originate("split", source, targets, values, (share,), _ids(divide), _ids(keep), species)


def _ids(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _call_of(kind: str, source: Any, targets: Sequence[Any]) -> KernelCall:
    present = [target for target in targets if target is not None]
    agents = present if kind == "new" else [source, *present]
    calls = {type(agent).call if isinstance(agent, AgentView) else None for agent in agents}
    call = calls.pop() if len(calls) == 1 else None
    if not isinstance(call, KernelCall) or not present or len(targets) != 1 + (kind == "split"):
        raise ModelError(f"`{kind}` is written `{_FORMS[kind]}`, with the agents that a `do` function is given.")
    return call


def _originate(
    kind: Literal["new", "copy", "split"],
    source: Any,
    targets: Sequence[Any],
    values: Mapping[str, Any],
    share: Sequence[Any] = (),
    divide: tuple[str, ...] = (),
    keep: tuple[str, ...] = (),
    species: Any = None,
) -> None:
    call = _call_of(kind, source, targets)
    origin, *names = ("_" if agent is None else type(agent).member.name for agent in (source, *targets))
    numbers = [call.number(value, name) for name, value in values.items()]
    numbers += [call.number(value, "The share") for value in share]

    def statement(kernel: Kernel) -> None:
        given = {name: argument(place) for place, name in enumerate(values)}
        portion = argument(len(values)) if share else None
        kernel.run(
            Origin(0, kind, tuple(names), None if source is None else origin, portion, divide, keep, species, given)
        )

    call.perform((kind, origin, *names, tuple(values), divide, keep, species), statement, numbers)
