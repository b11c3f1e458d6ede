"""What a jump of a large network does to the counts and to the matrix of propensities.

Code of its own for each jump is the fastest. But where all reactions read a few species, as in a rule-based model, that
would grow as the square of their number. So other jumps follow tables, and share the code for each species' readers.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.function import Function
from sbmlabm.codegen.jumps import change_in_case, check_propensity, only_adds
from sbmlabm.codegen.words import CURSOR, Pointer, indexed
from sbmlabm.dynamics.steppers.jumps import Jumps
from sbmlabm.expressions.tree import Expr

PROPENSITIES, _COUNT = Pointer("propensities"), Pointer("count")
_MOST_OF_ONE, _MOST_IN_ALL = 32, 12_000  # propensities in the jumps' own code


class Updates:
    def __init__(self, code: TypeCode, rates: Sequence[Expr]) -> None:
        self._code, self._rates, self._jumps = code, rates, code.motion.jumps
        self._values = list(map(code.reader.at(), rates))
        self._readers: dict[str, list[int]] = defaultdict(list)
        for index, jump in enumerate(self._jumps):
            for name in jump.propensity.symbols:
                self._readers[name].append(index)

    def _refresh(self, f: Function, indices: Iterable[int]) -> None:
        for index in indices:
            check_propensity(f, self._code, self._jumps[index], self._rates[index], self._values[index])
            f.write(PROPENSITIES, index, [self._values[index]])

    def _with_own_code(self) -> set[int]:
        """The jumps that change the fewest propensities."""
        costs = [sum(len(self._readers[name]) for name in jump.changes) for jump in self._jumps]
        cheap = sorted((index for index, cost in enumerate(costs) if cost <= _MOST_OF_ONE), key=costs.__getitem__)
        spent = accumulate(costs[index] for index in cheap)
        return {index for index, so_far in zip(cheap, spent, strict=True) if so_far <= _MOST_IN_ALL}

    @contextmanager
    def _loop_over(self, f: Function, lists: Sequence[Collection[object]]) -> Iterator[Expr]:
        """Gives the places of the jump's own items, in all the lists joined. A path starts with the jump NONE."""
        ends, jump = self._code.module.array([0, 0, *accumulate(map(len, lists))], int), self._code.view.field("jump")
        with f.loop(f.entry(ends[1:], jump), f.entry(ends[2:], jump)) as place:
            yield place

    def _add_by_table(self, f: Function, indices: Collection[int]) -> None:
        module, offsets = self._code.module, self._code.layout.offsets
        changes = [jump.changes if index in indices else {} for index, jump in enumerate(self._jumps)]
        words = module.array([offsets[name] for own in changes for name in own], int)
        steps = module.array([step.value for own in changes for step in own.values()])
        with self._loop_over(f, changes) as place:
            f.point(_COUNT, CURSOR, f.entry(words, place))
            f.store({_COUNT[0]: _COUNT[0] + indexed(steps.ctypes.data, 0, place)})

    def _refresh_by_species(self, f: Function, indices: Collection[int]) -> None:
        changed = [
            [name for name in jump.changes if self._readers[name] and index in indices]
            for index, jump in enumerate(self._jumps)
        ]
        names = list(dict.fromkeys(name for own in changed for name in own))
        cases = {name: case for case, name in enumerate(names)}
        table = self._code.module.array([cases[name] for own in changed for name in own], int)
        with self._loop_over(f, changed) as place:
            for case in f.switch(f.entry(table, place), cases.values()):
                self._refresh(f, self._readers[names[case]])

    def define(self, struct: Jumps) -> None:
        code, jumps, everyone = self._code, self._jumps, range(len(self._jumps))
        own = self._with_own_code()
        shared = set(everyone) - own
        tabled = {index for index in shared if only_adds(code, jumps[index])}
        with code.module.define(struct, "fill") as f:
            self._refresh(f, everyone)
        with code.module.define(struct, "update") as f:
            for index in f.switch(code.view.field("jump"), (index for index in everyone if index not in tabled)):
                change_in_case(f, code, index)
                if index in own:
                    self._refresh(f, sorted({i for name in jumps[index].changes for i in self._readers[name]}))
            if tabled:
                self._add_by_table(f, tabled)
            if shared:
                self._refresh_by_species(f, shared)
