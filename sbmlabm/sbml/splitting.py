"""A net rate law as a forward and a backward rate."""

import zlib
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from sbmlabm.expressions.orders import order
from sbmlabm.expressions.tree import ONE, ZERO, Expr, Rewriter, num, product, sym, total, where
from sbmlabm.sbml.equations import Equations, Reaction

Pair = tuple[Expr, Expr]
Powers = dict[Expr, float]
_DEEPEST = 50  # differences nested deeper than this are not looked for
# Rules that use each other twice make a short law enormous. What lies beyond these is taken as it stands.
_MOST_FACTORS, _MOST_STEPS = 200, 2000
_COUNTS = np.arange(7)  # enough for a term such as `X * (X - 1) * ...`


def directions(
    equations: Equations, reaction_id: str, constants: Mapping[str, Expr] | None = None, molecule: float = 1
) -> tuple[Expr, Expr | None]:
    """The forward and backward rates, or the rate and None if the reaction runs as one jump.

    A reversible reaction runs as two if its law is a difference whose subtracted term vanishes without the products.
    For an irreversible one, the other term must also need a reactant that the subtracted term does not.
    The values of `constants`, and the amount of one `molecule`, tell `X * (X - molecule)` from such a difference.
    """
    reaction = equations.reactions[reaction_id]
    splitter = _Splitter(equations, reaction, constants or {}, molecule)
    pair = splitter.split(reaction.rate, ONE, 0)
    if pair is None or not (reaction.reversible or splitter.is_reverse(*pair)):
        return reaction.rate, None
    return pair


def _net(reaction: Reaction, side: Collection[str], other_side: Collection[str], sign: int) -> list[str]:
    """The species of which one side has more than the other."""
    gains = {name: sign * change.value for name, change in reaction.changes.items() if change.op == "num"}
    return [name for name in side if name not in other_side or gains.get(name, 0) > 0]


def _powers(formula: Expr) -> tuple[int, Powers]:
    """A product as its sign and the exponent of each factor."""
    sign, powers, stack = 1, Powers(), [(formula, 1.0)]
    opened = 0
    while stack:
        x, exponent = stack.pop()
        opened += 1
        if opened > _MOST_FACTORS:
            powers[x] = powers.get(x, 0) + exponent
        elif x.op in ("mul", "div"):
            stack += [(x.args[1], exponent if x.op == "mul" else -exponent), (x.args[0], exponent)]
        elif x.op == "pow" and x.args[1].op == "num" and x.args[1].value % 1 == 0:
            stack.append((x.args[0], exponent * x.args[1].value))
        elif x.op == "neg" or (x.op == "num" and x.value < 0):
            sign *= -1 if exponent % 2 else 1
            stack.append((-x, exponent))
        else:
            powers[x] = powers.get(x, 0) + exponent
    return sign, powers


def _product(powers: Powers) -> Expr:
    above = product(x**exponent for x, exponent in powers.items() if exponent > 0)
    return above / product(x**-exponent for x, exponent in powers.items() if exponent < 0)


def _cancelled(formula: Expr) -> Expr:
    """Without factors that cancel, so that `S * (P / S)` has a value where `S` is zero."""
    sign, powers = _powers(formula)
    return sign * _product(powers)


def _value(formula: Expr, given: Mapping[Expr, Expr]) -> float:
    """Where all that is not given has values that are nothing special."""
    value = Rewriter(lambda x: num(1 + zlib.crc32(x.value.encode()) / 2**32) if x.op == "sym" else None, given)(formula)
    return value.value if value.op == "num" else np.nan


def _is_difference(formula: Expr) -> bool:
    return formula.op in ("add", "sub") or (formula.op == "neg" and formula.args[0].op in ("add", "sub"))


class _Splitter:
    """Throughout, `outer` is what the formula at hand is multiplied by in the whole law."""

    def __init__(
        self, equations: Equations, reaction: Reaction, constants: Mapping[str, Expr], molecule: float
    ) -> None:
        self._equations, self._reaction, self._molecule = equations, reaction, molecule
        self._constants = {sym(name): x for name, x in constants.items() if x.op == "num" and x.value > 0}
        self._made = _net(reaction, reaction.products, reaction.reactants, 1)
        self._used = _net(reaction, reaction.reactants, reaction.products, -1)
        self._zeroings: dict[str, Rewriter] = {}
        self._steps = 0

    def _needs(self, term: Expr, species: str) -> bool:
        """Whether the term is 0 when there is none of the species."""
        if species not in self._zeroings:
            forms = {self._equations.readings[f"{species}.{unit}"] for unit in ("amount", "concentration")}
            self._zeroings[species] = Rewriter(
                lambda x: ZERO if x in forms or (x.op == "pow" and x.args[0] is ZERO) else None
            )
        return self._zeroings[species](term) is ZERO

    def _by_count(self, formula: Expr, species: str) -> Iterator[np.ndarray]:
        """Its signs at 0, 1, 2, ... molecules: as its numbers are written, and in the model's own units."""
        size = self._equations.readings[self._equations.variables[species].compartment or ""]
        for given, molecule in (({size: ONE}, 1.0), (self._constants, self._molecule)):
            exact, nearby = (
                np.array([_value(formula, given | {sym(species): num(n * molecule)}) for n in _COUNTS + offset])
                for offset in (0, 0.5)
            )
            yield np.where(abs(exact) <= 1e-9 * abs(nearby), 0, np.sign(exact))

    def _counts_combinations(self, difference: Expr, outer: Expr) -> bool:
        """As `X - 1` does in `k * X * (X - 1)`, which is a propensity already."""
        for species in difference.symbols.intersection(self._reaction.reactants):
            if not self._needs(outer * difference, species):
                continue
            for own, whole in zip(*(self._by_count(x, species) for x in (difference, outer * difference)), strict=True):
                fewest = np.argmax(whole != 0)
                if 0 in own[1:fewest] and own[fewest] > 0:
                    return True
        return False

    def _is_fraction(self, factor: Expr) -> bool:
        """As `1 - mutation` is, or a value with an id of its own, unless it reads what the reaction changes."""
        if not factor.symbols.isdisjoint([*self._made, *self._used]):
            return False
        named = self._equations.readings.values()
        if factor in named:
            return True
        while factor.op == "sub":
            factor, part = factor.args
            if part not in named and any(f"{name}.amount" in self._equations.readings for name in part.symbols):
                return False
        return factor is ONE

    def _can_undo(self, rate: Expr, species: str) -> bool:
        """Whether a backward jump at this rate never takes more of a product than there is."""
        taken = self._reaction.changes[species]
        if not self._needs(rate, species):
            return False
        if taken.op != "num" or taken.value <= 1:
            return True
        too_few = slice(round(taken.value))
        return (order(rate, species) >= taken) is ONE or any(
            not x[too_few].any() for x in self._by_count(rate, species)
        )

    def _is_backward(self, term: Expr, outer: Expr) -> bool:
        if any(self._needs(term, name) for name in self._made if name not in self._reaction.reactants):
            return True
        rate = _cancelled(outer * term)
        return all(self._can_undo(rate, name) for name in self._made if name in self._reaction.changes)

    def is_reverse(self, forward: Expr, backward: Expr) -> bool:
        """Whether the subtracted term is the reverse reaction, as in `A - B`, and not a cap, as in `A * (10 - B)`."""
        return any(self._needs(backward, name) for name in self._made) and any(
            self._needs(forward, name) and not self._needs(backward, name) for name in self._used
        )

    def split(self, formula: Expr, outer: Expr, depth: int) -> Pair | None:
        """The outermost difference wins: `k * (total - P) * S - r * P` has `r * P` as its backward rate."""
        self._steps += 1
        if depth > _DEEPEST or self._steps > _MOST_STEPS:
            return None
        if formula.op == "if":
            return self._branches(formula, outer, depth)
        if _is_difference(formula):
            pair = self._sum(formula, outer, depth)
            return None if pair is None or self._counts_combinations(formula, outer) else pair
        return self._factors(formula, outer, depth) if formula.op in ("mul", "div", "neg") else None

    def _branches(self, formula: Expr, outer: Expr, depth: int) -> Pair | None:
        condition, yes, no = formula.args
        first, second = self.split(yes, outer, depth + 1), self.split(no, outer, depth + 1)
        if first is None and second is None:
            return None
        first, second = first or (yes, ZERO), second or (no, ZERO)
        return where(condition, first[0], second[0]), where(condition, first[1], second[1])

    def _sum(self, formula: Expr, outer: Expr, depth: int) -> Pair | None:
        forward, backward, stack = [], [], [(formula, 1)]
        while stack:
            x, sign = stack.pop()
            self._steps += 1
            own_sign = 1 if x.op in ("add", "sub") else _powers(x)[0]
            if sign * own_sign < 0 and x is not formula and self._is_backward(x, outer):
                backward.append(-sign * x if own_sign > 0 else _cancelled(-sign * x))
            elif x.op in ("add", "sub") and self._steps <= _MOST_STEPS:
                stack += [(x.args[1], sign if x.op == "add" else -sign), (x.args[0], sign)]
            elif x.op == "neg":
                stack.append((x.args[0], -sign))
            else:
                forward.append(sign * x)
        if forward and not backward:
            pairs = [self.split(term, outer, depth + 1) or (term, ZERO) for term in forward]
            forward, backward = [pair[0] for pair in pairs], [pair[1] for pair in pairs if pair[1] is not ZERO]
        return (total(forward), total(backward)) if forward and backward else None

    def _factors(self, formula: Expr, outer: Expr, depth: int) -> Pair | None:
        sign, powers = _powers(formula)
        factors = [x for x, exponent in powers.items() if exponent == 1 and x.op in ("add", "sub", "if")]
        # Of two differences, the one with a reactant in it is the driving force, and the other a limit on it.
        factors.sort(key=lambda x: (x.symbols.isdisjoint(self._reaction.reactants), x.symbols.isdisjoint(self._made)))
        for factor in factors:
            rest = _product({x: exponent for x, exponent in powers.items() if x is not factor})
            if not self._is_fraction(factor) and (pair := self.split(sign * factor, outer * rest, depth + 1)):
                return _cancelled(rest * pair[0]), _cancelled(rest * pair[1])
        return None
