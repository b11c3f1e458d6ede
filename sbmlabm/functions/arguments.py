"""Fills a function's parameters by their names."""

import ctypes
import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.curves import Curve
from sbmlabm.expressions.tree import num
from sbmlabm.functions.agents import UnknownName, view_of
from sbmlabm.functions.calls import Call
from sbmlabm.functions.space import local_count, spatial_functions
from sbmlabm.native.memory import WORD

Getter = Callable[[], Any]
_GATHERING = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Parameters(Mapping[str, float]):
    """The top-level parameters of the present run, by item or attribute."""

    def __init__(self, where: str, getters: Mapping[str, Getter]) -> None:
        self._where, self._getters = where, getters

    def __getitem__(self, name: str) -> float:
        if name not in self._getters:
            raise _UnknownParameter(f"{self._where}: There is no parameter {name!r}.{suggestion(str(name), self)}")
        return self._getters[name]()

    def __getattr__(self, name: str) -> float:
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._getters)

    def __len__(self) -> int:
        return len(self._getters)


class _UnknownParameter(UnknownName, KeyError):
    __str__ = Exception.__str__


def _counter(call: Call) -> Callable[..., float]:
    types, sample = call.model.types, call.model.plan.sample

    def count(name: str, **where: Any) -> float:
        if name not in types:
            raise ModelError(f"{call.where}: There is no type {name!r}.{suggestion(str(name), types)}")
        if where:
            return local_count(call, name, **where)
        simulated = types[name].population.struct_in(call.live_run()).count
        return simulated * call.sample_weight() if sample and name in sample.types else simulated

    return count


def _value_of(curve: Curve, x: float) -> float:
    return float(curve(num(x)).value)


def _parameter(call: Call, index: int) -> float:
    return ctypes.c_double.from_address(call.module.parameters.address_in(call.live_run()) + WORD * index).value


class Arguments:
    """As in a formula, an agent's name wins over a parameter's, and that over a built-in one."""

    def __init__(self, call: Call, function: Callable[..., Any], rng: Getter | None = None) -> None:
        self.call, self.function, self.in_kernel = call, function, rng is not None
        named = call.model.plan.spec.parameters
        values = {name: partial(_parameter, call, call.model.plan.parameters.index(name)) for name in named}
        self.agents = [member for member in call.rule.members if self.in_kernel or not member.born]
        self.fixed = {"count": _counter(call), "parameters": Parameters(call.where, values)}
        self.fixed |= {name: partial(_value_of, curve) for name, curve in call.model.plan.scope.curves.items()}
        if call.model.plan.spec.space:
            self.fixed |= spatial_functions(call, can_draw=self.in_kernel)
        self.fixed = {name: value for name, value in self.fixed.items() if name not in values}
        self.fixed |= {member.name: view_of(call, member) for member in self.agents}
        self.time: Getter = partial(getattr, call, "time")
        self.live: dict[str, Getter] = {"time": self.time, **({"rng": rng} if rng else {}), **values}
        with call.rule.blame(*call.path):
            self.positional, self.keywords = self._sources()

    @property
    def reads_time(self) -> bool:
        return "time" in self._signature() and "time" not in self.fixed and self.live["time"] is self.time

    def _signature(self) -> Mapping[str, inspect.Parameter]:
        bound = self.function.keywords if isinstance(self.function, partial) else ()
        return {name: p for name, p in inspect.signature(self.function).parameters.items() if name not in bound}

    def _sources(self) -> tuple[list[str], list[str]]:
        positional, keywords, signature = list[str](), list[str](), self._signature()
        for name, wanted in signature.items():
            if wanted.kind is wanted.VAR_KEYWORD:
                keywords += [member.name for member in self.agents if member.name not in signature]
            if wanted.kind in _GATHERING:
                continue
            if isinstance(wanted.default, str) and wanted.default in self.call.rule.formulas_asked_for:
                self.fixed.pop(name, None)
                self.live[name] = self.call.aggregate(wanted.default)
            elif name not in self.fixed and name not in self.live:
                self.fixed[name] = self._default(wanted)
            (keywords if wanted.kind is wanted.KEYWORD_ONLY else positional).append(name)
        return positional, keywords

    def _default(self, wanted: inspect.Parameter) -> Any:
        name = wanted.name
        if any(member.name == name for member in self.call.rule.members):
            raise ModelError(f"{name!r} is born in this interaction, so it has no state before it.")
        if wanted.default is not wanted.empty:
            return wanted.default
        if name == "rng":
            raise ModelError("Only `do` gets `rng`: a rate may not be random. Draw into a trait instead.")
        raise ModelError(
            f"The function has the parameter {name!r}, which is neither an agent of the rule, a top-level parameter, "
            f"a curve, `time`, `count`, `parameters` nor, in `do`, `rng`.{suggestion(name, [*self.fixed, *self.live])}"
        )

    def applied(self) -> Getter:
        """The function, taking its arguments as they are at each call."""
        names, function = [*self.positional, *self.keywords], self.function
        values = [self.fixed.get(name) for name in names]
        live = [(place, self.live[name]) for place, name in enumerate(names) if name not in self.fixed]
        keywords, first = self.keywords, len(self.positional)

        def apply() -> Any:
            for place, get in live:
                values[place] = get()
            if keywords:
                return function(*values[:first], **dict(zip(keywords, values[first:], strict=True)))
            return function(*values)

        return apply
