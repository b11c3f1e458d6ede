"""Immutable expression trees. Equal trees are one object, so `is` compares them and work on them is shared."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from operator import is_
from typing import Any
from weakref import WeakValueDictionary, ref

from sbmlabm.expressions.functions import COMPARISONS, LOGIC, LOOKUPS, OPERATORS


class Expr:
    """A node. `op` is a key of `OPERATORS`, or one of these, which carry a `value`:

    - `num`, `sym`: a number; a name.
    - `draw`: a random variate, as `(primitive, serial)`. One node is one variate, wherever it is used.
    - `hazard`: the named distribution's hazard, with arguments `(x, *parameters)`.
    - `count`, `firings`: of the named type or interaction. `before`: its argument before a firing.
    - `aggregate`: a sum, a mean or a local count, as parsed.
    - `spatial`: a function of agents' sites, as parsed. `site`: one that the engine works out.
    - `call`: of the named curve, as parsed. The `LOOKUPS`: in a curve, or in one of its columns.
    - `native`, `load`: in generated code, a word or register; a word at a computed index.
    """

    __slots__ = ("__weakref__", "args", "op", "random", "symbols", "value")
    op: str
    args: tuple[Expr, ...]
    value: Any
    symbols: frozenset[str]
    random: bool

    def __add__(self, other: Operand) -> Expr:
        return apply("add", self, other)

    def __radd__(self, other: Operand) -> Expr:
        return apply("add", other, self)

    def __sub__(self, other: Operand) -> Expr:
        return apply("sub", self, other)

    def __rsub__(self, other: Operand) -> Expr:
        return apply("sub", other, self)

    def __mul__(self, other: Operand) -> Expr:
        return apply("mul", self, other)

    def __rmul__(self, other: Operand) -> Expr:
        return apply("mul", other, self)

    def __truediv__(self, other: Operand) -> Expr:
        return apply("div", self, other)

    def __rtruediv__(self, other: Operand) -> Expr:
        return apply("div", other, self)

    def __pow__(self, other: Operand) -> Expr:
        return apply("pow", self, other)

    def __neg__(self) -> Expr:
        return apply("neg", self)

    def __abs__(self) -> Expr:
        return apply("abs", self)

    def __lt__(self, other: Operand) -> Expr:
        return apply("lt", self, other)

    def __le__(self, other: Operand) -> Expr:
        return apply("le", self, other)

    def __gt__(self, other: Operand) -> Expr:
        return apply("lt", other, self)

    def __ge__(self, other: Operand) -> Expr:
        return apply("le", other, self)

    def __and__(self, other: Operand) -> Expr:
        return apply("and", self, other)

    def __or__(self, other: Operand) -> Expr:
        return apply("or", self, other)

    def __invert__(self) -> Expr:
        return apply("not", self)

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value until it is evaluated")

    def __repr__(self) -> str:
        if self.op in ("num", "sym", "native"):
            return str(self.value)
        label = self.op if self.value is None else f"{self.op}[{self.value}]"
        return f"{label}({', '.join(map(repr, self.args))})"

    @property
    def boolean(self) -> bool:
        return self.op in COMPARISONS or self.op in LOGIC


Operand = Expr | float

# The keys hold no node, and a dead node's entry stays until the next sweep. That is far quicker than a callback each.
_nodes: dict[tuple[Any, ...], ref[Expr]] = {}
_LEAST_SWEPT = _sweep_at = 50_000
_interning = threading.Lock()
_serials = itertools.count()
_NO_SYMBOLS: frozenset[str] = frozenset()
_large_sets, _SHARED_FROM = WeakValueDictionary[int, frozenset[str]](), 128


def _sweep() -> None:
    global _nodes, _sweep_at
    _nodes = {key: entry for key, entry in _nodes.items() if entry() is not None}
    _sweep_at = max(3 * len(_nodes), _LEAST_SWEPT)


def _union(a: frozenset[str], b: frozenset[str]) -> frozenset[str]:
    """Large sets that are equal are shared, since all that reads a network's hub reads most of the network."""
    both = a | b
    if len(both) < _SHARED_FROM:
        return both
    with _interning:
        known = _large_sets.setdefault(hash(both), both)
    return known if known == both else both


def node(op: str, args: tuple[Expr, ...] = (), value: Any = None) -> Expr:
    """The node exactly as given, with no simplification."""
    key: tuple[Any, ...]
    if len(args) == 2:
        key = (op, value, id(args[0]), id(args[1]))
    else:
        key = (op, value, *map(id, args)) if args else (op, value.hex() if op == "num" else value)
    if (entry := _nodes.get(key)) and (found := entry()) is not None:
        return found
    new = Expr()
    new.op, new.args, new.value = op, args, value
    symbols, random = frozenset((value,)) if op in ("sym", "native") else _NO_SYMBOLS, op == "draw"
    for arg in args:
        random, more = random or arg.random, arg.symbols
        if not more <= symbols:
            symbols = more if symbols <= more else _union(symbols, more)
    new.symbols, new.random = symbols, random
    with _interning:
        if (entry := _nodes.get(key)) and (found := entry()) is not None:
            return found
        _nodes[key] = ref(new)
        if len(_nodes) > _sweep_at:
            _sweep()
    return new


def num(value: Operand) -> Expr:
    return value if isinstance(value, Expr) else node("num", (), float(value) + 0.0)


def sym(name: str) -> Expr:
    return node("sym", (), name)


ZERO, ONE, INF, NAN = num(0), num(1), num(float("inf")), num(float("nan"))
_MINUS_ONE = num(-1)
# No id can start with @, so names of our own never collide with a model's.
TIME = sym("@time")


def draw(primitive: str, *parameters: Operand) -> Expr:
    """A new variate: `uniform`, `normal` and `exponential` (standard, no parameters), `gamma` (shape), `beta` (a, b),
    `binomial` (n, p) or `poisson` (mean). It is NaN if a parameter is out of range. Clocks also use `gamma_beyond`."""
    return node("draw", tuple(map(num, parameters)), (primitive, next(_serials)))


def apply(op: str, *operands: Operand) -> Expr:
    """An operator on its operands, with numbers folded and identities dropped."""
    args: Any = operands
    for x in operands:
        if type(x) is not Expr:
            args = tuple(map(num, operands))
            break
    if args[0].op == "num" and args[-1].op == "num" and all(arg.op == "num" for arg in args):
        return num(OPERATORS[op](*[arg.value for arg in args]))
    rule = _IDENTITIES.get(op)
    simpler = rule(*args) if rule else None
    return node(op, args) if simpler is None else simpler


def look_up(op: str, table: Any, *operands: Operand) -> Expr:
    """One of the `LOOKUPS`, with numbers folded."""
    args = tuple(map(num, operands))
    if all(arg.op == "num" for arg in args):
        return num(table.evaluate(op, *(arg.value for arg in args)))
    return node(op, args, table)


def truth(x: Expr) -> Expr:
    return x if x.boolean else apply("ne", x, ZERO)


def where(condition: Operand, yes: Operand, no: Operand) -> Expr:
    return apply("if", condition, yes, no)


def _add(a: Expr, b: Expr) -> Expr | None:
    if a is ZERO or b is ZERO:
        return b if a is ZERO else a
    return a - b.args[0] if b.op == "neg" else None


def _sub(a: Expr, b: Expr) -> Expr | None:
    return a if b is ZERO else -b if a is ZERO else ZERO if a is b else None


def _mul(a: Expr, b: Expr) -> Expr | None:
    for first, second in ((a, b), (b, a)):
        if first is ZERO or first is ONE:
            return ZERO if first is ZERO else second
        if first is _MINUS_ONE:
            return -second
        if second.op == "div" and second.args[1] is first:  # a concentration times its volume
            return second.args[0]
    return None


def _div(a: Expr, b: Expr) -> Expr | None:
    if b is ONE or a is ZERO:
        return a
    if a.op == "mul" and b in a.args:  # an amount over its volume
        return a.args[1] if a.args[0] is b else a.args[0]
    return None


def _junction(absorbing: bool) -> Callable[[Expr, Expr], Expr | None]:
    def simplify(a: Expr, b: Expr) -> Expr | None:
        for first, second in ((a, b), (b, a)):
            if first.op == "num":
                return num(absorbing) if bool(first.value) == absorbing else truth(second)
        return truth(a) if a is b else None

    return simplify


def _if(condition: Expr, yes: Expr, no: Expr) -> Expr | None:
    if condition.op == "num":
        return yes if condition.value else no
    return yes if yes is no else None


_IDENTITIES: dict[str, Callable[..., Expr | None]] = {
    "add": _add,
    "sub": _sub,
    "mul": _mul,
    "gated": lambda a, b: a * b if any(x.op == "num" and abs(x.value) < INF.value for x in (a, b)) else None,
    "div": _div,
    "neg": lambda a: a.args[0] if a.op == "neg" else None,
    "pow": lambda a, b: a if b is ONE else ONE if b is ZERO else None,
    "min": lambda a, b: a if a is b or b is INF else b if a is INF else None,
    "max": lambda a, b: a if a is b else None,
    "and": _junction(absorbing=False),
    "or": _junction(absorbing=True),
    "not": lambda a: truth(a.args[0]) if a.op == "not" else None,
    "if": _if,
}


def fold(op: str, terms: Iterable[Operand], empty: Operand) -> Expr:
    """Joins terms pairwise, so that a long sum is a shallow tree."""
    level = list(map(num, terms))
    while len(level) > 1:
        level = [apply(op, *level[i : i + 2]) if i + 1 < len(level) else level[i] for i in range(0, len(level), 2)]
    return level[0] if level else num(empty)


def total(terms: Iterable[Operand]) -> Expr:
    return fold("add", terms, ZERO)


def product(factors: Iterable[Operand]) -> Expr:
    return fold("mul", factors, ONE)


def walk(*roots: Expr, skip: Container[Expr] = (), leaf: Callable[[Expr], bool] | None = None) -> Iterator[Expr]:
    """Each distinct node once, after its arguments. Passes over `skip`, and does not go below a `leaf`."""
    seen: set[Expr] = set()
    stack: list[Any] = list(roots[::-1])  # a None lies on each node whose arguments are being walked
    while stack:
        current = stack.pop()
        if current is None:
            yield stack.pop()
        elif current not in seen and current not in skip:
            seen.add(current)
            if current.args and not (leaf and leaf(current)):
                stack += (current, None, *current.args[::-1])
            else:
                yield current


def rebuild(old: Expr, args: Sequence[Expr]) -> Expr:
    if all(map(is_, args, old.args)):
        return old
    if old.op in OPERATORS:
        return apply(old.op, *args)
    if old.op == "past" and (args[1].op == "num" or args[3] is ZERO):  # see `delays`: no history yet, or no lag
        return args[0]
    return look_up(old.op, old.value, *args) if old.op in LOOKUPS else node(old.op, tuple(args), old.value)


class Rewriter:
    """Rewrites trees from the leaves up, and remembers what it has done.

    `rule` sees each node after its arguments were rewritten, and returns a replacement or None.
    The parts in `replace` are swapped whole.
    """

    def __init__(self, rule: Callable[[Expr], Expr | None], replace: Mapping[Expr, Expr] | None = None) -> None:
        self._rule = rule
        self._done = dict(replace or {})

    def __call__(self, root: Expr) -> Expr:
        done = self._done
        if root not in done:
            for old in walk(root, skip=done):
                new = rebuild(old, [done[arg] for arg in old.args]) if old.args else old
                # A node that simplified into one of its own parts has been through the rule already.
                replacement = self._rule(new) if new.op == old.op or new.op == "num" else None
                done[old] = new if replacement is None else replacement
        return done[root]


def substitution(values: Mapping[str, Expr]) -> Rewriter:
    """Replaces symbols, all at once."""
    return Rewriter(lambda x: values.get(x.value) if x.op == "sym" else None)


def substitute(root: Expr, values: Mapping[str, Expr]) -> Expr:
    return root if values.keys().isdisjoint(root.symbols) else substitution(values)(root)


def replace_parts(root: Expr, parts: Mapping[Expr, Expr]) -> Expr:
    return Rewriter(lambda x: None, parts)(root)


def symbols_of(roots: Iterable[Expr]) -> frozenset[str]:
    return _NO_SYMBOLS.union(*(root.symbols for root in roots))


def redraw(root: Expr) -> Expr:
    """The same formula with new, independent variates."""
    if not root.random:
        return root
    return Rewriter(lambda x: draw(x.value[0], *x.args) if x.op == "draw" else None)(root)


def draws_in(*roots: Expr, skip: Container[Expr] = ()) -> list[Expr]:
    """Each variate once, after those among its parameters."""
    return [x for x in walk(*roots, skip=skip, leaf=lambda x: not x.random) if x.op == "draw"]
