"""Taking products and sums apart."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sbmlabm.expressions.tree import ZERO, Expr, Rewriter, num, product, truth, walk, where


class Factor(NamedTuple):
    base: Expr
    divides: bool


def factors(root: Expr, opens: Callable[[Expr], bool] = lambda x: True) -> list[Factor]:
    """The factors of a product, looking only inside the parts that `opens`."""
    found, stack = [], [Factor(root, False)]
    while stack:
        x, divides = stack.pop()
        if not x.args or not opens(x):
            found.append(Factor(x, divides))
        elif x.op in ("mul", "div"):
            stack += [Factor(x.args[1], divides != (x.op == "div")), Factor(x.args[0], divides)]
        elif x.op == "neg":
            stack += [Factor(x.args[0], divides), Factor(num(-1), False)]
        elif x.op == "and" and not divides:
            stack += [Factor(truth(arg), False) for arg in x.args[::-1]]
        elif x.op == "if" and ZERO in x.args[1:] and not divides:
            condition, yes, no = x.args
            gate, value = (truth(condition), yes) if no is ZERO else (~condition, no)
            stack += [Factor(value, False), Factor(gate, False)]
        else:
            found.append(Factor(x, divides))
    return found


def multiply(parts: Iterable[Factor]) -> Expr:
    parts = list(parts)
    above = product(part.base for part in parts if not part.divides)
    return above / product(part.base for part in parts if part.divides)


def terms(root: Expr, opens: Callable[[Expr], bool], most: int) -> list[Expr]:
    """Multiplies out the sums that `opens`, unless that gives more than `most` terms."""
    done, stack = [], [root]
    while stack:
        x = stack.pop()
        parts = factors(x, opens)
        index = next((i for i, p in enumerate(parts) if p.base.op == "add" and not p.divides and opens(p.base)), None)
        if index is None:
            done.append(x)
        else:
            addends = parts[index].base.args[::-1]
            stack += [multiply([*parts[:index], Factor(a, False), *parts[index + 1 :]]) for a in addends]
        if len(done) + len(stack) > most:
            return [root]
    return done


def tested_for_zero(test: Expr) -> str | None:
    """The symbol, if the test gives one answer for all its values from 1 on."""
    if test.op == "not":
        return tested_for_zero(test.args[0])
    if test.op not in ("lt", "le", "eq", "ne") or {x.op for x in test.args} != {"sym", "num"}:
        return None
    symbol, limit = test.args if test.args[0].op == "sym" else test.args[::-1]
    excludes_one = test.op == ("lt" if symbol is test.args[0] else "le")
    return symbol.value if limit.value < 1 or (limit.value == 1 and excludes_one) else None


def _lift_gate(x: Expr) -> Expr | None:
    if x.op in ("mul", "div"):
        for i in range(2 if x.op == "mul" else 1):
            gate, other = x.args[i], x.args[1 - i]
            if gate.boolean:
                return where(gate, other if x.op == "mul" else 1 / other, 0)
            if gate.op == "if" and gate.args[2] is ZERO:
                inner = gate.args[1] * other if x.op == "mul" else gate.args[1] / other
                lifted = _lift_gate(inner)
                return where(gate.args[0], inner if lifted is None else lifted, 0)
    return None


def lift_gates(root: Expr) -> Expr:
    """Makes a false condition in a product win over whatever it multiplies, even infinity, and spares that work."""
    return Rewriter(_lift_gate)(root)


def largest_parts(roots: Iterable[Expr], wanted: Callable[[Expr], bool]) -> list[Expr]:
    """The wanted parts that are not inside another wanted part."""
    return [x for x in walk(*roots, leaf=wanted) if wanted(x)]
