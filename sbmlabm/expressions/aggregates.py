"""Counts, sums and means over agents, as they are written."""

from typing import NamedTuple

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import ONE, Expr, node, sym, walk

FORMS = {
    "count": "`count(Cell)`, `count(Cell, here=cell)` or `count(Cell, near=cell)`",
    "sum": "`sum(Cell.x)`, `sum(Cell.x, here=cell)` or `sum(Cell.x, near=cell)`",
    "mean": "`mean(Cell.x)`, `mean(Cell.x, here=cell)` or `mean(Cell.x, near=cell)`",
}


class Aggregate(NamedTuple):
    """The value of an `aggregate` node. With `where`, the node's argument is the site of the agent that it is about."""

    function: str
    type: str
    term: Expr  # its names are as written, such as `Cell.x`
    where: str | None


def aggregate(function: str, argument: Expr, where: str | None, around: str | None) -> Expr:
    if function == "count":
        if argument.op != "sym":
            raise ModelError(f"`count` takes one bare name, as in {FORMS['count']}.")
        if where is None:
            return node("count", (), argument.value)
        agent_type, term = argument.value, ONE
    else:
        agent_type, term = _type_in(function, argument), argument
    return node("aggregate", (sym(f"{around}.site"),) if where else (), Aggregate(function, agent_type, term, where))


def _type_in(function: str, term: Expr) -> str:
    if term.random or any(x.op in ("aggregate", "spatial", "count", "firings", "before") for x in walk(term)):
        raise ModelError(
            f"Inside `{function}` there can be no draw, no other aggregate, no function of agents and no `before`."
        )
    named = sorted({name.partition(".")[0] for name in term.symbols if "." in name})
    if len(named) != 1:
        found = f" This has {' and '.join(map(repr, named))}." if named else ""
        raise ModelError(f"`{function}` goes over the agents of one type, as in {FORMS[function]}.{found}")
    return named[0]
