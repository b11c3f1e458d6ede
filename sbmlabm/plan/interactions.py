"""An interaction with its names resolved: its trigger's formulas, its kernel's effect and what it records."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.tree import ONE, Expr, Rewriter, apply, num, substitute, symbols_of, where
from sbmlabm.lineage_columns import count_before, was_copied, was_split
from sbmlabm.plan.constants import own_flag
from sbmlabm.plan.counts import nearest_whole, rounded_at_random
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.kernels import InputNames, Kernel, WatchedNames, members_of
from sbmlabm.plan.records import with_weight
from sbmlabm.plan.scopes import Scope
from sbmlabm.plan.symbols import WEIGHT, Check, count_of, member_and_variable, members_in, of_member, reads_population
from sbmlabm.plan.types import AgentType, State
from sbmlabm.spec.interactions import NAMED_BOUNDS
from sbmlabm.spec.interactions import Interaction as Written
from sbmlabm.spec.kernels import parse_kernel

_IN_RATES = ("time", "count", "local")


class Interaction:
    recorded = True
    implied = False  # the scheduler fires it by itself
    steps: Sequence["Interaction"] = ()  # implied rules that come first in each of its firings
    times = ""  # of a step: the note that says how often it is fired, unless that is once
    weight_power = 0  # its rate is multiplied by this power of a sample's weight
    whole_entries: Collection[str] = ()

    def __init__(self, index: int, name: str, types: Mapping[str, AgentType], scope: Scope, spec: Written) -> None:
        self.index, self.name, self.scope, self.spec = index, name, scope, spec
        self.cause = index  # what the lineage says of its births and removals
        self.notes: dict[str, Expr] = {}  # what its kernel leaves for the next
        self.members = members_of(spec.rule, types)
        self.inputs = [member for member in self.members if not member.born]
        names, watched = InputNames(self.members), WatchedNames(self.members)
        self.rate = self._formula(spec.rate, names, _IN_RATES, "rate")
        stated = None if spec.sampler.bound in NAMED_BOUNDS else spec.sampler.bound
        self.bound = self._formula(stated, names, _IN_RATES, "sampler", "bound")
        self.when = self._formula(spec.when, watched, _IN_RATES, "when")
        # A value that follows from the time alone reads no variable, and is still that agent's.
        read = [] if self.when is None else sorted(members_in(self.when)) or sorted(watched.named)[:1]
        self.is_population_condition = self.when is not None and reads_population(self.when) and not read
        self.fires_in_rounds = (spec.at is not None and not self.implied) or self.is_population_condition
        self.pick = self._pick()
        self.probability = self._formula(spec.probability, names, (*_IN_RATES, "draw"), "probability")
        self.event: str | None = None
        self.reads_surroundings = False  # its rate or condition has a local aggregate
        self.is_local = False  # its rate is bounded site by site, or pair by pair in continuous space
        self.around: dict[str, Expr] = {}  # the local aggregates that are then read at the site, by their names
        self.ranged: dict[str, Expr] = {}  # those in continuous space, of which its bound knows a range
        self.owner = self._owner(read)
        self.follows_feedback = self._follow_feedback()
        self.function: Callable[..., Any] | None = spec.do if callable(spec.do) else None
        functions = [x for x in (spec.rate, spec.do, spec.sampler.bound) if callable(x)]
        self.has_functions = bool(functions)
        self.asked_for = {name for function in functions for name in inspect.signature(function).parameters}
        for used in (scope.used, scope.read_while_running):
            used.update(spec.parameters_in_times)
            used.update(self.asked_for, scope.spec.parameters if "parameters" in self.asked_for else ())
        self.formulas_asked_for = self._formulas_in_defaults()
        self.kernel = self._kernel()
        self.draws = self.kernel.finish()
        self.checks: list[Check] = self.kernel.checks
        self.values: list[State] = [member.changes() for member in self.members]
        self.entries = self._entries()
        with self.blame("do"):
            self.kernel.refuse_bare_ids()

    @property
    def weight(self) -> Expr:
        """How many real firings one stands for."""
        return WEIGHT if any(self.scope.weight(member.type.name) is WEIGHT for member in self.members) else ONE

    def path(self, *path: str | int) -> tuple[Any, ...]:
        return "interactions", self.name, *path

    def blame(self, *path: str | int) -> AbstractContextManager[None]:
        return self.scope.spec.blame(*self.path(*path))

    def where(self, *path: str | int) -> str:
        return self.scope.spec.where(*self.path(*path))

    def _formula(self, text: Any, names: InputNames, allow: tuple[str, ...], *path: str) -> Expr | None:
        if not isinstance(text, str):
            return None
        with self.blame(*path):
            return self.scope.resolve(text, names, allow)

    def _owner(self, read: Sequence[int]) -> int | None:
        """The input that a `when`, `event` or `at` belongs to. A `when` has `read` these."""
        if self.spec.event is not None:
            name, _, self.event = self.spec.event.partition(".")
            member = next(member for member in self.inputs if member.name == name)
            events = member.type.equations.events
            with self.blame("event"):
                if self.event not in events:
                    near = suggestion(self.event, events, member.type.equations.names)
                    raise ModelError(f"{member.type.name} has no event {self.event!r}.{near}")
            return member.index
        if self.when is None or self.is_population_condition:
            return 0 if (self.spec.at is not None or self.is_population_condition) and self.inputs else None
        with self.blame("when"):
            if not self.inputs:
                raise ModelError("`when` needs an input to watch. For given times, use `at`.")
            if len(read) > 1:
                first, second = (self.members[index].name for index in read[:2])
                raise ModelError(
                    f"`when` can read one input, and this reads {first!r} and {second!r}. "
                    "Use a high `rate` times the condition instead."
                )
        return read[0] if read else 0

    def _new_kernel(self) -> Kernel:
        return Kernel(self.members, self.scope)

    def _follow_feedback(self) -> bool:
        """Has an agent's own condition read the population through signals. Says whether it does."""
        if self.when is None or self.owner is None or self.is_population_condition:
            return False
        feedbacks = self.scope.feedbacks
        followed = feedbacks.followed(self.when)
        self.when = substitute(followed, {name: of_member(self.owner, name) for name in feedbacks.formulas})
        return not self.variables_read([self.when])[self.owner].isdisjoint(feedbacks.formulas)

    def _pick(self) -> Expr | None:
        if self.spec.pick is None:
            return None
        with self.blame("pick"):
            if not self.fires_in_rounds:
                raise ModelError(
                    "`pick` goes with `at`, or with a `when` that reads aggregates and none of the rule's agents."
                )
            wanted = self.scope.resolve(self.spec.pick, allow=(*_IN_RATES, "draw"))
        nearest, is_whole = nearest_whole(wanted)
        wanted = where(is_whole, nearest, apply("floor", wanted))
        if self.scope.weight(self.inputs[0].type.name) is ONE:
            return wanted
        simulated = rounded_at_random(wanted / WEIGHT)
        return where(wanted > 0, apply("max", simulated, self.persists), wanted)  # a round for nobody would be repeated

    @property
    def persists(self) -> bool:
        """Whether it goes on acting while its population condition holds."""
        return self.is_population_condition and bool(self.inputs) and self.inputs[0].fate is Fate.REMOVED

    def _kernel(self) -> Kernel:
        kernel = self._new_kernel()
        for statement in parse_kernel(self.spec.do) if isinstance(self.spec.do, str) else ():
            with self.blame("do", statement.line):
                kernel.run(statement)
        return kernel

    def _formulas_in_defaults(self) -> dict[str, Expr]:
        """A Python function asks for an aggregate by a parameter's default, as in `mass="sum(Cell.size)"`."""
        formulas, spec = {}, self.spec
        for path, function in {
            ("rate",): spec.rate,
            ("do",): spec.do,
            ("sampler", "bound"): spec.sampler.bound,
        }.items():
            for wanted in inspect.signature(function).parameters.values() if callable(function) else ():
                if isinstance(wanted.default, str) and wanted.default.startswith(("sum(", "mean(")):
                    with self.blame(*path):
                        formulas[wanted.default] = self.scope.resolve(wanted.default, allow=_IN_RATES)
        return formulas

    def _entries(self) -> dict[str, Expr]:
        entries = {}
        for text in self.scope.spec.record.events.get(self.name, ()):
            with self.scope.spec.blame("record", "events", self.name):
                entries[text] = self.scope.resolve(text, self.kernel, (*_IN_RATES, "before"))
                self.kernel.refuse_stale_surroundings(entries[text])
        if self.function and self.scope.spec.record.lineage:  # the lineage tools can read a text kernel, but not this
            entries |= {was_split(member.name): num(member.was_split) for member in self.inputs}
            entries |= {was_copied(member.name): num(member.was_copied) for member in self.members if member.born}
        if self.name in self.scope.spec.record.events and any(self.growth(m.type) < 0 for m in self.inputs):
            entries |= {count_before(x): count_of(x) * self.scope.weight(x) for x in self.scope.spec.agents}
        return with_weight(entries, self.weight) if self.scope.spec.sample and self.recorded else entries

    def rewrite(self, change: Rewriter) -> None:
        self.rate, self.bound, self.when, self.probability = (
            x if x is None else change(x) for x in (self.rate, self.bound, self.when, self.probability)
        )
        self.ranged = {name: change(x) for name, x in self.ranged.items()}
        self.rewrite_kernel(change)

    def rewrite_kernel(self, change: Rewriter) -> None:
        self.notes = {name: change(value) for name, value in self.notes.items()}
        self.draws = [change(x) for x in self.draws]
        self.checks = [mapped for check in self.checks if (mapped := check.mapped(change)).holds is not ONE]
        self.values = [{name: change(value) for name, value in values.items()} for values in self.values]
        self.entries = {text: change(value) for text, value in self.entries.items()}

    def trigger_formulas(self) -> list[Expr]:
        return [x for x in (self.rate, self.bound, self.when, self.probability, *self.ranged.values()) if x is not None]

    def read_by_functions(self) -> list[Expr]:
        """What a Python function can read of the population: the aggregates in its defaults, and agents' inputs."""
        inputs = [x for member in self.inputs for x in member.type.inputs.values()] if self.has_functions else []
        return [*self.formulas_asked_for.values(), *map(self.scope.feedbacks.true, inputs)]

    def kernel_formulas(self) -> Iterator[Expr]:
        yield from self.entries.values()
        yield from self.effect_formulas()

    def effect_formulas(self) -> Iterator[Expr]:
        """Those of the kernel, without what it records."""
        yield from self.draws
        yield from self.notes.values()
        yield from (check.holds for check in self.checks)
        yield from (value for values in self.values for value in values.values())

    def variables_read(self, formulas: list[Expr] | Iterator[Expr]) -> list[set[str]]:
        """By input."""
        read: list[set[str]] = [set() for _ in self.inputs]
        for index, variable in map(member_and_variable, symbols_of(formulas)):
            if index is not None:
                read[index].add(variable)
        return read

    def growth(self, agent_type: AgentType) -> int:
        return sum(member.born - (member.fate is Fate.REMOVED) for member in self.members if member.type is agent_type)

    def refuse_lost_state(self, varying: Mapping[str, list[str]]) -> None:
        """State is never reset or duplicated by omission."""
        for member in self.members:
            for source in self.inputs if member.born and not member.has_origin and not self.function else ():
                own = set(varying[source.type.name] if source.type is member.type else ())
                own -= {name for name in source.type.derived if own_flag(name) not in own}  # these follow
                position = member.type.position
                placed = [*position.of_variable, *position.directions] if position else []
                for variable in (name for name in member.type.variables if name not in placed):
                    both = member.type.is_state(variable) and source.type.is_state(variable)
                    if (both or (variable in own and variable[0] != "@")) and variable not in member.assigned:
                        with self.blame("do" if self.spec.do else "rule"):
                            raise ModelError(
                                f"{source.name!r} has {variable!r}, and the kernel does not say what the newborn "
                                f"{member.name!r} gets of it. Give it an origin: `{member.name} = new()` for a fresh "
                                f"start, `{member.name} = copy({source.name})`, or `a, b = split({source.name}, 0.5)`."
                            )
