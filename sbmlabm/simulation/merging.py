"""Joins the parts of a leg, to the same agents and tables as if they had all been in one queue."""

import ctypes
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sbmlabm.codegen.module import put
from sbmlabm.codegen.program import CompiledModel
from sbmlabm.native.memory import WORD
from sbmlabm.native.state import Buffer
from sbmlabm.native.workspace import Run
from sbmlabm.plan.fates import Fate
from sbmlabm.scheduler.journal import AGENT, RULE, TIME, TURN
from sbmlabm.simulation.engine import call, check_bounds_of
from sbmlabm.simulation.memory import RunMemory, free_buffers, rows_of
from sbmlabm.simulation.rows import gather, order_of, sort_by, starts_of, take
from sbmlabm.simulation.tables import FLOAT, Columns, Outlet
from sbmlabm.simulation.threads import Threads


class _Order(NamedTuple):
    rows: np.ndarray
    ranks: np.ndarray | None = None  # of their firings among all, if there is a lineage: the journal then has every one


class Merger:
    """`order` lists the parts' journals, end to end, in the order of the run."""

    def __init__(self, model: CompiledModel, whole: RunMemory, parts: Sequence[RunMemory], threads: Threads) -> None:
        self._model, self._whole, self._parts, self._threads = model, whole, parts, threads
        self._journals = [rows_of(part.run.leg.journal) for part in parts]
        self._starts = starts_of(self._journals)
        self._ids = [np.empty(int(part.state.next_id - whole.state.next_id)) for part in parts]
        for part, ids in zip(parts, self._ids, strict=True):
            put(part.run.leg, ids=ids)
        times = [journal[:, TIME] for journal in self._journals]
        self.order, tied = sort_by(times, whole.state.now, parts[0].run.until, threads)
        self._number_newborns()
        self._settle_ties(tied)

    def _column(self, pieces: Sequence[np.ndarray], word: int) -> np.ndarray:
        return gather(pieces, {word: FLOAT}, None, self._threads)[0]

    def _number_newborns(self) -> None:
        parts = np.array([ctypes.addressof(part.run) for part in self._parts])
        arguments = (parts.ctypes.data, len(parts), self._starts.ctypes.data, self.order.ctypes.data)
        call("families.number_newborns", self._whole.run, *arguments)

    def _settle_ties(self, places: np.ndarray) -> None:
        """They go by their agents' ids, which hang on earlier ties. Each pass gets one more generation right."""
        while len(places):
            tied = self.order[places]
            rows, owners = take(self._journals, tied), np.searchsorted(self._starts, tied, "right") - 1
            for index, part in enumerate(self._parts):
                agents = rows[owners == index, AGENT]
                self._renumber(part.run, agents[:, None], 0)
                rows[owners == index, AGENT] = agents
            self.order[places] = tied[np.lexsort((rows[:, AGENT], rows[:, TURN], rows[:, TIME]))]
            if (self.order[places] == tied).all():
                return
            self._number_newborns()

    def _renumber(self, part: Run, rows: np.ndarray, column: int) -> None:
        call("families.renumber", part, self._whole.run, rows.ctypes.data + WORD * column, len(rows), rows.shape[1])

    def tables(self, outlets: Sequence[Outlet]) -> Iterator[tuple[str, Columns]]:
        """All but the counts. They have to be taken before `settle`.

        Memory is given back as soon as it can be, since the system is slow to supply any that is new to it.
        """
        buffers = {x.name: [x.place.struct_in(part.run) for part in self._parts] for x in outlets if x.name != "counts"}
        filled = [x for x in outlets if any(buffer.count for buffer in buffers.get(x.name, ()))]
        orders = {x.name: self._order_of_table(x, list(map(rows_of, buffers[x.name]))) for x in filled}
        self._journals.clear()
        self._free([part.run.leg.journal for part in self._parts])
        for outlet in filled:
            order, ranks = orders.pop(outlet.name)
            columns = outlet.columns_of(list(map(rows_of, buffers[outlet.name])), order, self._threads)
            self._free(buffers[outlet.name])
            if ranks is not None:
                columns["firing"] = self._whole.state.firings + ranks
            yield outlet.name, columns

    def _free(self, buffers: list[Buffer]) -> None:
        self._threads.each(free_buffers, [[buffer] for buffer in buffers])

    def _order_of_table(self, outlet: Outlet, pieces: list[np.ndarray]) -> _Order:
        """It also gives the rows their true ids."""
        names, (kind, _, name) = list(outlet.types), outlet.name.partition("/")
        rules = [rule for rule in self._model.plan.rules if rule.name == name and kind == "events"]
        ids = [member.name for rule in rules for member in rule.members] or ["agent", *["parent"] * (kind == "agents")]

        def renumber(index: int) -> None:
            for column in ids:
                self._renumber(self._parts[index].run, pieces[index], names.index(column))

        self._threads.each(renumber, range(len(pieces)))
        if kind == "events":
            return self._firings_of([rules[0].index], sum(map(len, pieces)))
        agent, id_count = names.index("agent"), self._whole.state.next_id + sum(map(len, self._ids))
        if kind == "states":
            times = self._column(pieces, names.index("time"))
            order = order_of(
                self._column(pieces, agent) + id_count * np.unique(times).searchsorted(times), self._threads
            )
        elif kind == "agents":
            order = self._order_of_lives(
                self._column(pieces, agent), np.isnan(self._column(pieces, names.index("ended")))
            )
        else:
            order = sort_by([piece[:, agent] for piece in pieces], 0, id_count, self._threads).order
        return _Order(order)

    def _order_of_lives(self, agents: np.ndarray, is_living: np.ndarray) -> np.ndarray:
        ended, living = np.flatnonzero(~is_living), np.flatnonzero(is_living)
        removals = [rule.index for rule in self._model.plan.rules if rule.inputs[0].fate is Fate.REMOVED]
        by_end = self._firings_of(removals, len(ended)).rows
        return np.concatenate([ended[by_end], living[order_of(agents[living], self._threads)]])

    def _firings_of(self, rules: list[int], count: int) -> _Order:
        """Of a table that has a row for each firing of these rules."""
        has_lineage = self._model.plan.spec.record.lineage
        if count == len(self.order):
            return _Order(self.order, np.arange(count) if has_lineage else None)
        wanted = np.isin(self._column(self._journals, RULE), rules)
        ranks = np.flatnonzero(wanted[self.order])
        return _Order((np.cumsum(wanted) - 1)[self.order[ranks]], ranks if has_lineage else None)

    def settle(self) -> bool:
        """Makes the whole what it is at the leg's end. Says whether there was memory."""
        whole, (first, *others) = self._whole, self._parts
        if not all(self._admit(index) for index in range(len(self._model.types))):
            return False
        for other in others:
            call("families.add_counts", first.run, other.run, 0)
        call("families.close_leg", whole.run, first.run)
        for place in self._model.rule_states:
            own = place.struct_in(whole.run)
            own.firings += sum(place.struct_in(part.run).firings - own.firings for part in self._parts)
        whole.state.firings += sum(part.state.firings - whole.state.firings for part in self._parts)
        whole.state.next_id += sum(map(len, self._ids))
        return True

    def _admit(self, index: int) -> bool:
        """The first part's survivors stay where they are, and their buffer becomes the population's."""
        code, whole = list(self._model.types.values())[index], self._whole.run
        own, *others = (code.survivors.struct_in(part.run) for part in self._parts)
        counts = [buffer.count for buffer in (own, *others)]
        _swap(own, code.population.part("rows").struct_in(whole))
        check_bounds_of([self._whole, *self._parts])
        if not call("families.make_room", whole, index, sum(counts)):
            return False

        def admit(task: tuple[int, slice]) -> None:
            part, rows = task
            source = others[part - 1].rows + WORD * rows.start * own.width if part else 0
            places = (sum(counts[:part]) + rows.start, rows.stop - rows.start)
            call("families.admit_survivors", self._parts[part].run, whole, index, source, *places)

        self._threads.each(admit, [(i, rows) for i, count in enumerate(counts) for rows in self._threads.slices(count)])
        return True


def _swap(a: Buffer, b: Buffer) -> None:
    a.rows, a.capacity, b.rows, b.capacity = b.rows, b.capacity, a.rows, a.capacity
