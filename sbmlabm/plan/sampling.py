"""A sample that stands for a large population: its first weight, how rules are scaled, and how it is kept in size."""

from collections.abc import Mapping, Sequence

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import ONE, ZERO, Expr, apply, draw, product, sym, total, where
from sbmlabm.plan.counts import nearest_whole
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.founders import Founders
from sbmlabm.plan.implied import Implied
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.kernels import Kernel, Member
from sbmlabm.plan.scopes import Scope
from sbmlabm.plan.survivors import Survivors
from sbmlabm.plan.symbols import FIRINGS, NOTE, WEIGHT, Check, of_member
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.plan.types import AgentType

FEWEST_FOUNDERS = 10


class _Removal(Implied):
    def __init__(self, index: int, name: str, types: Mapping[str, AgentType], scope: Scope) -> None:
        super().__init__(index, f"sample: thinning {name}", types, scope, f"{name} ->", ("sample",))


class _Cloning(Implied):
    """The clone has its original's age and generation too."""

    def __init__(self, index: int, name: str, types: Mapping[str, AgentType], scope: Scope) -> None:
        rule = f"{name} -> {name} + {name}({name}_clone)"
        super().__init__(index, f"sample: cloning {name}", types, scope, rule, ("sample",))
        self.cause = len(scope.spec.interactions)

    def _kernel(self) -> Kernel:
        original, clone = self.members
        clone.state, clone.parent, clone.inherits, clone.has_origin = dict(original.before), 0, True, True
        return Kernel(self.members, self.scope)


class Sample:
    """`rules` are all the others, whose rates and probabilities it scales. `notes` and `checks` are for the start."""

    def __init__(
        self, types: Mapping[str, AgentType], scope: Scope, founders: Sequence[Founders], rules: Sequence[Interaction]
    ) -> None:
        assert scope.spec.sample
        self.scope, self.size, self.types = scope, scope.spec.sample.size, scope.spec.sample.of
        self._refuse_sources(types)
        for rule in rules:
            if not rule.implied:
                self._refuse_unsampled_changes(rule)
                self._scale(rule)
        first = len(rules)
        self.removals = [_Removal(first + i, name, types, scope) for i, name in enumerate(self.types)]
        first += len(self.types)
        self.clonings = [_Cloning(first + i, name, types, scope) for i, name in enumerate(self.types)]
        self.notes: dict[str, Expr] = {}
        self.checks: list[tuple[str, Check]] = []  # each with its place
        self.first_weight = self._share_out(founders)

    def has(self, member: Member) -> bool:
        return member.type.name in self.types

    def owns(self, rule: Interaction) -> bool:
        """Whether its `when`, `event` or `at` is due for each sampled agent."""
        return rule.owner is not None and self.has(rule.inputs[rule.owner])

    def _refuse_sources(self, types: Mapping[str, AgentType]) -> None:
        for name in self.types:
            if types[name].signals or name in self.scope.single_agents:
                with self.scope.spec.blame("sample", "of"):
                    raise ModelError(f"Other types read {name}, of which there is one agent, so it cannot be sampled.")

    def _refuse_unsampled_changes(self, rule: Interaction) -> None:
        """A firing that stands for many cannot act once on an agent that stands for itself."""
        if rule.weight is ONE:
            return
        members = [*rule.members, *(member for step in rule.steps for member in step.members if member.born)]
        changed = [m for m in members if not self.has(m) and (m.fate is not Fate.KEPT or rule.function)]
        if not changed:
            return
        name = changed[0].type.name
        with rule.blame("rule"):
            if not rule.recorded:
                raise ModelError(
                    f"{rule.name} moves a species of {name} by jumps, which a `sample` cannot stand for. "
                    "Make the reaction `deterministic`."
                )
            advice = f"Add {name} to `sample`."
            if not any(map(self.has, rule.inputs)):
                advice += " Or give the sampled newborns as `offspring`, which are then thinned as they are born."
            raise ModelError(
                f"Each firing stands for many, since it involves the `sample`, so it cannot create, remove or change "
                f"the {name}, which is not sampled{', as a Python kernel might' * bool(rule.function)}. {advice}"
            )

    def _scale(self, rule: Interaction) -> None:
        """A real firing is simulated with the chance 1 / weight, and k sampled inputs stand for weight^k tuples."""
        if rule.weight is ONE:
            return
        if rule.spec.rate is not None:
            rule.weight_power = sum(map(self.has, rule.inputs)) - 1
            factor = 1 / WEIGHT if rule.weight_power < 0 else product([WEIGHT] * rule.weight_power)
            rule.rate, rule.bound = (x if x is None else x * factor for x in (rule.rate, rule.bound))
        elif rule.probability is not None and not self.owns(rule):
            chance = rule.probability  # one that is out of range has to stay so, to be refused
            rule.probability = where((chance >= 0) & (chance <= 1), chance / WEIGHT, chance)

    def _share_out(self, founders: Sequence[Founders]) -> Expr:
        """Gives the first weight, and each entry of `initial` its share of the sample, rounded to keep their sum."""
        entries = [x for x in founders if x.type.name in self.types and not isinstance(x, Survivors)]
        counts = [nearest_whole(entry.count)[0] for entry in entries]
        is_continued = any(isinstance(entry, Survivors) and entry.type.name in self.types for entry in founders)
        weight = WEIGHT if is_continued else apply("max", total(counts) / self.size, 1)
        offset, so_far, given_out = draw("uniform"), ZERO, ZERO
        for index, (entry, count) in enumerate(zip(entries, counts, strict=True)):
            so_far += count
            before, given_out = given_out, apply("floor", so_far / weight + offset)
            entry.simulated = sym(f"{NOTE}founders {index}")
            self.notes[entry.simulated.value] = given_out - before
            enough = (weight <= 1) | (count <= 0) | (count / weight >= FEWEST_FOUNDERS)
            self.checks += [(entry.where, entry.count_check), (entry.where, Check(enough, count / weight, _too_few))]
        for place, check in self.checks:
            if check.holds is ZERO and check.value.op == "num":
                raise ModelError(f"{place}: {check.message(check.value.value)}")
        return weight

    def refuse_counting_firings(self, stop_when: Expr | None, rules: Sequence[Interaction]) -> None:
        for rule in rules:
            if stop_when is not None and rule.weight is not ONE and FIRINGS + rule.name in stop_when.symbols:
                with self.scope.spec.blame("run", "stop_when"):
                    raise ModelError(
                        f"A `sample` has only some of the firings of {rule.name}, so they cannot be counted. "
                        "Stop on a `count` instead."
                    )

    def hand_on_conditions(self, type_plans: Mapping[str, TypePlan]) -> None:
        """A `when` that has fired for an agent does not fire again for its clone."""
        for name, rule in zip(self.types, self.clonings, strict=True):
            conditions = [watch.memory for watch in type_plans[name].watches if not watch.rule.event]
            rule.values[1] |= {memory: of_member(0, memory) for memory in conditions}


def _too_few(agents: float) -> str:
    return (
        f"It would get {agents:.3g} agents of the `sample`, and needs {FEWEST_FOUNDERS} to be represented. "
        "Raise the sample's `size`, or leave this type out of it."
    )
