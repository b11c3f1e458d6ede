"""What the names in a user's expression mean, and which of them are allowed where."""

import math
from collections.abc import Callable, Collection, Iterable
from typing import Protocol

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.aggregates import Aggregate
from sbmlabm.expressions.curves import Curve, called
from sbmlabm.expressions.distributions import keeping_nan
from sbmlabm.expressions.parse import parse
from sbmlabm.expressions.tree import ONE, TIME, Expr, Rewriter, num, redraw, substitute, sym, walk
from sbmlabm.plan.continuum import Continuum
from sbmlabm.plan.feedback import Feedbacks
from sbmlabm.plan.geography import Geography
from sbmlabm.plan.signals import is_signal
from sbmlabm.plan.symbols import AGGREGATE, FIRINGS, PARAMETER, WEIGHT, count_of, is_parameter, parameter
from sbmlabm.spec import ModelSpec

BEFORE = "@before:"
_BUILT_IN = {
    "pi": math.pi,
    "exponentiale": math.e,
    "avogadro": 6.02214179e23,
    **dict.fromkeys(("true", "True"), 1.0),
    **dict.fromkeys(("false", "False"), 0.0),
    **dict.fromkeys(("inf", "INF", "infinity"), math.inf),
}
_REFUSALS = {
    "draw": "A distribution on its own draws a value, which is not allowed here: {}. Draw it into a trait instead.",
    "count": "`count({})` cannot be used here.",
    "aggregate": "`{0.function}` cannot be used here.",
    "firings": "`firings({})` can only be used in `stop_when`.",
    "before": "`before` can only be used in a kernel and in `record.events`.",
}


class Names(Protocol):
    """The agents' values that an expression can read."""

    def read(self, name: str) -> Expr | None: ...
    def known(self) -> Iterable[str]: ...
    def hint(self, name: str) -> str: ...


class NoNames:
    def read(self, name: str) -> Expr | None:
        return None

    def known(self) -> Iterable[str]:
        return ()

    def hint(self, name: str) -> str:
        return ""


class Scope:
    """The names of a whole model. It notes which parameters and curves are used."""

    def __init__(self, spec: ModelSpec) -> None:
        self.spec = spec
        self.curves = {
            name: Curve(name, curve.frame["x"], curve.frame["y"], curve.between == "steps")
            for name, curve in spec.curves.items()
        }
        self.aggregates: dict[Aggregate, Expr] = {}  # the symbol for each sum and mean over a whole type
        self.terms: dict[str, Expr] = {}  # by the name of that symbol, in an agent's bare variables
        self.each_agent: dict[str, Names] = {}  # by type, once all are known
        self.single_agents: set[str] = set()  # the types whose one agent an input reads
        self.feedbacks = Feedbacks()
        self.geography = Geography(spec) if spec.space and not spec.space.position else None
        self.continuum = Continuum(spec.space) if spec.space and spec.space.position else None
        self.used: set[str] = set()
        self.read_while_running: set[str] = set()  # by anything but a starting value

    def weight(self, agent_type: str) -> Expr:
        """How many real agents one of this type stands for."""
        return WEIGHT if self.spec.sample and agent_type in self.spec.sample.of else ONE

    def resolve(self, written: str | Expr, names: Names | None = None, allow: Collection[str] = ()) -> Expr:
        """`allow` holds any of `time`, `draw`, `count`, `firings`, `before`, `local` and a bare `site`."""
        value = self.resolve_start(written, names, allow)
        self.read_while_running.update(name.removeprefix(PARAMETER) for name in filter(is_parameter, value.symbols))
        return value

    def resolve_start(self, written: str | Expr, names: Names | None = None, allow: Collection[str] = ()) -> Expr:
        """The same for a starting value, which something else may replace."""
        tree = redraw(parse(written) if isinstance(written, str) else written)
        for x in walk(tree):
            if _is_local(x):
                self._require_space(x, allow)
            elif x.op in _REFUSALS and ("count" if x.op == "aggregate" else x.op) not in allow:
                raise ModelError(_REFUSALS[x.op].format(repr(written) if x.op == "draw" else x.value))
        sites = (
            {sym(name): x for name, x in self.geography.readings.items()} if self.geography and "site" in allow else {}
        )
        tree, continuum = Rewriter(_mark_before)(tree), self.continuum
        nearby = {x: continuum.resolved(x, names) for x in walk(tree) if _is_local(x)} if continuum else {}
        return keeping_nan(Rewriter(self._rule(names or NoNames(), "time" in allow), sites | nearby)(tree))

    def local_term(self, agent_type: str, written: Expr) -> Expr:
        """What each agent of the type adds to a local aggregate, in its bare variables."""
        term = self.resolve(written, self.each_agent[agent_type], ("time",))
        if any(map(is_signal, term.symbols)):
            raise ModelError("A local aggregate cannot read what a medium or another type gives. Take that outside it.")
        return term

    def _require_space(self, x: Expr, allow: Collection[str]) -> None:
        what = f"`{x.value}`" if x.op == "spatial" else f"`{x.value.function}` with `{x.value.where}`"
        if self.spec.space is None:
            raise ModelError(f"{what} needs a `space`, and the model has none.")
        if "local" not in allow:
            raise ModelError(f"{what} cannot be used here.")
        if x.op == "aggregate":
            _one_of(x.value.type, self.spec.agents, "type")

    def aggregate(self, written: Aggregate) -> Expr:
        _one_of(written.type, self.spec.agents, "type")
        symbol = self.aggregates.setdefault(written, sym(f"{AGGREGATE}{len(self.aggregates)}"))
        if self.each_agent:
            self.terms[symbol.value] = self.resolve(written.term, self.each_agent[written.type], ("time",))
        return symbol * self.weight(written.type) if written.function == "sum" else symbol

    def _rule(self, names: Names, timed: bool) -> Callable[[Expr], Expr | None]:
        def rule(x: Expr) -> Expr | None:
            if x.op == "sym":
                return self._name(x.value, names, timed)
            if x.op == "call":
                self.used.add(x.value)
                return called(x, self.curves)
            if x.op == "aggregate" and not x.value.where:
                return self.aggregate(x.value)
            if x.op == "spatial" and self.geography:
                return self.geography.function(x.value, x.args)
            if x.op == "aggregate" and x.value.where and self.geography:
                return self.geography.aggregate(x.value, x.args[0])
            if x.op == "count":
                return count_of(_one_of(x.value, self.spec.agents, "type")) * self.weight(x.value)
            if x.op == "firings":
                return sym(FIRINGS + _one_of(x.value, self.spec.interactions, "interaction"))
            return None

        return rule

    def _name(self, marked: str, names: Names, timed: bool) -> Expr:
        if (value := names.read(marked)) is not None:
            return value
        name = marked.replace(BEFORE, "")
        if name in self.spec.parameters:
            self.used.add(name)
            return parameter(name)
        if name == "time" and timed:
            return TIME
        if name in _BUILT_IN:
            return num(_BUILT_IN[name])
        if name in self.curves:
            raise ModelError(f"{name!r} is a curve, so it needs an argument, as in `{name}(time)`.")
        if name == "time":
            raise ModelError("`time` cannot be used here.")
        near = names.hint(name) or suggestion(name, [*names.known(), *self.spec.parameters, *["time"] * timed])
        raise ModelError(f"Unknown name {name!r}.{near}")


def _is_local(x: Expr) -> bool:
    return x.op == "spatial" or (x.op == "aggregate" and x.value.where is not None)


def _mark_before(x: Expr) -> Expr | None:
    if x.op != "before":
        return None
    return substitute(x.args[0], {name: sym(BEFORE + name) for name in x.args[0].symbols})


def _one_of(name: str, known: Collection[str], what: str) -> str:
    if name not in known:
        raise ModelError(f"There is no {what} {name!r}.{suggestion(name, known)}")
    return name
