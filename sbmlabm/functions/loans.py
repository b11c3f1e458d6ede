"""Keeps agents and their `roadrunner` instances in one state, while a kernel has both."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sbmlabm.functions.calls import Call
from sbmlabm.plan.kernels import Member

if TYPE_CHECKING:
    from sbmlabm.roadrunner_engine.lending import Loan


class Loans:
    def __init__(self, call: Call) -> None:
        self._call, self._loans, self._open = call, dict[int, "Loan"](), list["Loan"]()
        self.are_open = False  # and not suspended

    def _loan_for(self, member: Member) -> "Loan":
        from sbmlabm.roadrunner_engine.lending import Loan  # roadrunner is slow to import

        call, label = self._call, f"{self._call.where}: `{member.name}.roadrunner`"
        read, write = partial(call.read, member.index), partial(call.write, member.index)
        return Loan(member.type, label, read, write, partial(self._seeds, member), self._settle)

    def _settle(self) -> None:
        with self.suspended():
            pass

    def _seeds(self, member: Member) -> list[int]:
        """They follow from the firing's stream, which they leave as it is."""
        entropy = [self._call.run.firing_stream.counter % 2**64, member.index]
        return np.random.SeedSequence(entropy).generate_state(2).tolist()

    def instance_of(self, member: Member) -> Any:
        if member.index not in self._loans:
            self._loans[member.index] = self._loan_for(member)
        loan = self._loans[member.index]
        with self.suspended():
            if loan not in self._open:
                loan.open(self._call.time)
                self._open.append(loan)
        return loan.runner

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """For work on the agents: they get what was set on their instances before it, and these their values after."""
        self.take_back()
        try:
            yield
            for loan in self._open:
                loan.show()
        finally:
            self.are_open = bool(self._open)

    def take_back(self) -> None:
        self.are_open = False
        for loan in self._open:
            loan.collect()

    def close(self) -> None:
        self.are_open = False
        while self._open:
            self._open.pop().close()
