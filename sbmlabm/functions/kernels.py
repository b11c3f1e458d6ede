"""A Python function as a kernel."""

import ctypes
import reprlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from sbmlabm.codegen.image import put
from sbmlabm.codegen.program import Program
from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import draw, sym
from sbmlabm.functions.agents import as_number
from sbmlabm.functions.arguments import Arguments
from sbmlabm.functions.calls import WORK_OF_A_CALL, Call, Native, RunFailed
from sbmlabm.functions.seats import reseating
from sbmlabm.functions.steps import Standing, Standings, Statement, Step, Steps, argument
from sbmlabm.native import structs
from sbmlabm.native.structs import NONE, Fate
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Kernel, Member
from sbmlabm.spec.kernels import Assignment

# The fate of an agent that the function left alone, and may write to next time. Unlike a KEPT one, it gets its
# trajectory's row from before a firing, which is recorded before the function is called.
_SPARED = len(Fate)
_NOTHING: frozenset[tuple[int, str]] = frozenset()


class _Stage:
    """One way in which the members can stand, and the steps that are known to lead on from it."""

    def __init__(self, standings: Standings) -> None:
        self.standings = standings
        self.steps: dict[Hashable, tuple[Step, _Stage]] = {}
        self.ending: Callable[[], None] | None = None
        self.complete: set[frozenset[tuple[int, str]]] = set()  # assignments that are known to lose no state


class KernelCall(Call):
    def __init__(self, program: Program, rule: Interaction, function: Callable[..., Any]) -> None:
        super().__init__(program, rule, "do")
        self._struct = struct = program.rules[rule.index]
        self._members = ctypes.cast(struct.members, ctypes.POINTER(structs.Member))[: struct.size]  # type: ignore[arg-type]
        self._steps, self._stages = Steps(self), dict[Standings, _Stage]()
        self._start = self._stage = self._stage_of((Standing(),) * len(rule.members))
        self._assigned = _NOTHING
        self._rng: np.random.Generator
        self._uniform: Native | None = None
        self._apply = Arguments(self, function, self._generator).applied()
        persisting = [member for member in rule.inputs if member.fate is Fate.KEPT]
        self._always_written = [member.index for member in persisting if self._needs_notice(member)]
        for member in persisting:
            fate = Fate.WRITTEN if member.index in self._always_written else _SPARED
            put(self._members[member.index], fate=fate, retimed=True)

    def _needs_notice(self, member: Member) -> bool:
        """Whether the scheduler has to know of a write beforehand: for a private rate's owner, or around a medium."""
        owns_rate = self.rule.spec.rate is not None and member.index == self.rule.owner
        return owns_rate or bool(self.program.kind(member.type.name).role)

    def _stage_of(self, standings: Standings) -> _Stage:
        return self._stages.setdefault(standings, _Stage(standings))

    def _generator(self) -> np.random.Generator:
        """Seeded from the run's own stream, at the interaction's first firing in each run."""
        if not self._struct.firings:
            self._uniform = self._uniform or self.compiled(lambda f: f.finish(draw("uniform")))
            self._rng = np.random.Generator(np.random.SFC64([int(self._uniform() * 2**52) for _ in range(3)]))
        return self._rng

    def perform(self, shape: Hashable, statement: Statement, values: Sequence[float] = ()) -> float:
        """`shape` tells the statement from all others."""
        steps = self._stage.steps
        if shape not in steps:
            step = self._steps.step(self._stage.standings, statement, len(values))
            steps[shape] = step, self._stage_of(step.standings)
        step, self._stage = steps[shape]
        for place, value in enumerate(values, step.arguments_at):
            self.memory[place] = value
        if step.assigned:
            self._assigned |= step.assigned
        return step.run()

    def number(self, value: Any, label: str) -> float:
        number = as_number(value)
        if number is None:
            raise ModelError(f"{self.where}: {label} has to be a number, and is {reprlib.repr(value)}.")
        return number

    def read(self, member: int, name: str) -> float:
        return self.perform((member, name), lambda kernel: kernel.value(sym(self._label(member, name))))

    def write(self, member: int, name: str, value: Any) -> None:
        number = value if type(value) is float else self.number(value, self._label(member, name))

        def assign(kernel: Kernel) -> None:
            kernel.run(Assignment(0, self._label(member, name), argument(0)))

        self.perform((member, name, "="), assign, (number,))

    def _label(self, member: int, name: str) -> str:
        return f"{self.rule.members[member].name}.{name}"

    def _ending(self, standings: Standings) -> Callable[[], None]:
        run, members = self._steps.ending(standings, self._always_written)
        reseat = reseating(self, members, self._members)
        settings = [
            (fields, name, value)
            for member, fields in zip(members, self._members, strict=True)
            for name, value in _settings(member).items()
        ]

        def end() -> None:
            for fields, name, value in settings:
                setattr(fields, name, value)
            if reseat:
                reseat()
            run()

        return end

    def _finish(self) -> None:
        stage = self._stage
        if self._assigned not in stage.complete:
            self._steps.refuse_lost_state(stage.standings, self._assigned)
            stage.complete.add(self._assigned)
            stage.ending = stage.ending or self._ending(stage.standings)
        assert stage.ending
        stage.ending()

    def __call__(self, party: int, out: int, t: float, u: float) -> None:
        self.party, self.out, self.time, self._stage, self._assigned = party, out, t, self._start, _NOTHING
        self.sim.work -= WORK_OF_A_CALL
        try:
            result = self._apply()
            if result is not None and isinstance(result, Mapping | Real):
                raise ModelError(
                    f"{self.where}: The function returned {reprlib.repr(result)}, which has no effect. "
                    "Assign to the agents instead, as in `cell.X = 0`."
                )
            if not self.sim.fault:
                self._finish()
        except RunFailed:
            pass
        finally:
            self.party = 0


def _settings(member: Member) -> dict[str, int]:
    """What the scheduler has to be told of a member once the kernel has run."""
    if member.born:
        return {"parent": NONE if member.parent is None else member.parent, "inherits": member.inherits}
    return {} if member.fate is Fate.REMOVED else {"fate": _SPARED if member.fate is Fate.KEPT else member.fate}


def attach_kernel(program: Program, rule: Interaction, function: Callable[..., Any]) -> None:
    program.image.callback(program.rules[rule.index], "kernel", KernelCall(program, rule, function).__call__)
