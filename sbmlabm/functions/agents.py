"""Agents as a user's function sees them."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from sbmlabm.errors import ModelError
from sbmlabm.functions.calls import Call
from sbmlabm.plan.kernels import Member


class UnknownName(ModelError, AttributeError):
    """Also an AttributeError, so that `hasattr` and `getattr` with a default work."""


class AgentView:
    """`agent.X` and `agent["X"]` are its values. All else is on its class, so that no id of a model is hidden."""

    __slots__ = ()
    call: ClassVar[Call]
    member: ClassVar[Member]


class Site(int):
    """A site's number, whose attributes are its values."""

    value_of: Callable[[int, str], float]

    def __getattr__(self, name: str) -> float:
        return self.value_of(self, name)


def as_number(value: Any) -> float | None:
    """None unless it is one real number or truth value, of Python or NumPy."""
    if isinstance(value, float | int):
        return float(value)
    if not hasattr(type(value), "__float__") or np.ndim(value) or np.asarray(value).dtype.kind not in "biufO":
        return None
    return float(value)


def view_of(call: Call, member: Member) -> AgentView:
    index, readings, read, write = member.index, member.type.readings, call.read, call.write
    geography = call.model.plan.scope.geography

    def unknown(name: Any) -> UnknownName:
        return UnknownName(f"{call.where}: {member.type.lacks(str(name))}")

    def value_of_site(number: int, name: str) -> float:
        """By its number, since the agent may have moved on."""
        if geography is None or f"site.{name}" not in readings:
            raise unknown(f"site.{name}")
        return geography.sites.value_at(number, name)

    def get(view: AgentView, name: str) -> Any:
        if name == "site" and geography:
            site = Site(read(index, name))
            site.value_of = value_of_site
            return site
        if name in readings:
            return read(index, name)
        if name == "__class__":
            return type(view)
        if name == "roadrunner":
            return call.roadrunner_of(member)
        raise unknown(name)

    def set_(view: AgentView, name: str, value: Any) -> None:
        if name not in readings:
            raise unknown(name)
        write(index, name, value)

    methods = {"__getattribute__": get, "__getitem__": get, "__setattr__": set_, "__setitem__": set_}
    methods |= {"__contains__": lambda _, name: name in readings, "__dir__": lambda _: readings}
    methods |= {"__repr__": lambda _: f"{member.type.name}({member.name})"}
    return type(member.type.name, (AgentView,), {**methods, "__slots__": (), "call": call, "member": member})()
