"""A Python function as a rate, or as the bound on one."""

import math
import reprlib
from collections.abc import Callable, Hashable
from typing import Any

from sbmlabm.codegen.module import put
from sbmlabm.codegen.program import CompiledModel
from sbmlabm.codegen.rates import bad_rate
from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import Expr
from sbmlabm.functions.agents import as_number
from sbmlabm.functions.arguments import Arguments
from sbmlabm.functions.calls import Call, Native
from sbmlabm.native.program import Channel
from sbmlabm.plan.contacts import within_reach
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import InputNames
from sbmlabm.plan.signals import is_signal
from sbmlabm.plan.symbols import ID, of_member
from sbmlabm.plan.triggers import without_undershoot


class _Rate(Call):
    def __init__(self, model: CompiledModel, rule: Interaction, function: Callable[..., Any], *path: str) -> None:
        super().__init__(model, rule, *path)
        self._readers: list[dict[str, Native]] = [{} for _ in rule.inputs]
        self._formulas: dict[Hashable, Native] = {}
        self._must_hold_still = rule.spec.sampler.bound == "auto"
        arguments = Arguments(self, function)
        if self._must_hold_still and arguments.reads_time:
            raise self._needs_bound("time")
        self._apply, self._found = arguments.applied(), ""
        what = f"{self.where}: the {path[-1]}"
        self._bad_value = self.module.fault_code(bad_rate(what))
        self._bad_type = self.module.fault_code(lambda *_: f"{what} is not a number: the function gave {self._found}.")

    def _needs_bound(self, name: str) -> ModelError:
        return ModelError(
            f"{self.where}: The function reads {name}, which changes continuously, and a function's rate cannot be "
            "bounded automatically. Declare a bound and how long it holds, as in `sampler={'bound': 2.5, 'lookahead': "
            "1}` (or 'increasing', 'decreasing' or a function), or write the rate as text."
        )

    def aggregate(self, text: str) -> Native:
        if self._must_hold_still and self.model.plan.aggregates.moves(self.rule.formulas_asked_for[text]):
            raise self._needs_bound(text)
        return super().aggregate(text)

    def _reader(self, index: int, name: str) -> Native:
        member = self.rule.inputs[index]
        inputs = [self.model.plan.type_plans[other.type.name] for other in self.rule.inputs]
        true, aggregates = self.model.plan.scope.feedbacks.true, self.model.plan.aggregates
        reading, motion = true(member.type.readings[name]), inputs[index].motion
        if any(is_signal(x) and x not in motion.signals for x in reading.symbols):
            raise ModelError(
                f"{self.where}: {member.name}.{name} reads a shared species. Put the medium on both sides of the rule, "
                "and read the species from there."
            )
        if self._must_hold_still and (aggregates.moves(reading) or not motion.is_steady([reading])):
            raise self._needs_bound(f"{member.name}.{name}")
        now = self.model.reader_of(self.rule).at(given=self.shared_values())
        value = now(
            without_undershoot(true(member.type.read(member.before | {ID: of_member(index, ID)}, name)), inputs)
        )
        return self.compiled(lambda f: f.finish(value))

    def read(self, member: int, name: str) -> float:
        readers = self._readers[member]
        if name not in readers:
            readers[name] = self._reader(member, name)
        return readers[name]()

    def evaluate(self, shape: Hashable, written: Callable[[], Expr]) -> float:
        if shape not in self._formulas:
            with self.rule.blame(*self.path):
                value = self.rule.scope.resolve(written(), InputNames(self.rule.members), ("local",))
            if contacts := self.model.plan.contacts:
                for name in contacts.moving_in(self.rule, value) if self._must_hold_still else ():
                    raise self._needs_bound(f"the position of {name}")
                value = within_reach(self.rule, value)
            now = self.model.reader_of(self.rule).at(given=self.shared_values())
            self._formulas[shape] = self.compiled(lambda f: f.finish(now(value)))
        return self._formulas[shape]()

    def write(self, member: int, name: str, value: Any) -> None:
        raise ModelError(f"{self.where}: {self.rule.members[member].name}.{name} can only be assigned in `do`.")

    def __call__(self, run: int, party: int, t: float) -> float:
        self.enter(run, party, t)
        try:
            if self.run.fault:
                return math.nan
            value = self._apply()
        finally:
            self.leave()
        rate = value if type(value) is float else as_number(value)
        if rate is not None and rate >= 0:
            return rate * self.sample_weight() ** self.rule.weight_power if self.rule.weight_power else rate
        self._found = reprlib.repr(value)
        put(self.run, fault=self._bad_type if rate is None else self._bad_value, fault_value=rate or 0.0)
        return math.nan


def attach_rates(model: CompiledModel, rule: Interaction, channel: Channel) -> None:
    rate, bound = rule.spec.rate, rule.spec.sampler.bound
    if callable(rate):
        model.module.callback(channel, "rate", _Rate(model, rule, rate, "rate").__call__)
    if callable(bound):
        model.module.callback(channel.listing, "stated", _Rate(model, rule, bound, "sampler", "bound").__call__)
