"""Whether agents never meet, so that their families can be followed apart, and from when that pays."""

from collections.abc import Collection, Iterable, Sequence

from sbmlabm.expressions.tree import Expr, symbols_of
from sbmlabm.native.agent_types import Stepper
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.symbols import ID, NOW, counts_in, is_parameter, member_and_variable, reads_population
from sbmlabm.plan.type_plans import TypePlan

_WORTHWHILE = 2**14  # agents and firings so far, for agents that cost as much as one closed form
_COST_OF_SOLVING = 16  # for each variable


def _read_only_members(formulas: Iterable[Expr]) -> bool:
    return all(x == NOW or is_parameter(x) or member_and_variable(x)[0] is not None for x in symbols_of(formulas))


def _is_private(rule: Interaction) -> bool:
    """It has one input, and reads nothing but that agent, the time and parameters. What it records does not count."""
    own = _read_only_members([*rule.trigger_formulas(), *rule.effect_formulas()])
    alone = len(rule.inputs) == 1 and rule.pick is None
    return own and alone and not rule.has_functions and rule.spec.sampler.bound == "auto"


def _is_in_its_row(type_plan: TypePlan) -> bool:
    """All that decides an agent's future, so that it can be moved to another state."""
    return type_plan.is_self_contained and ID not in type_plan.type.mentioned  # ids are provisional meanwhile


def never_meet(rules: Sequence[Interaction], type_plans: Collection[TypePlan]) -> bool:
    """Agents with no dynamics and the same rates do not count, since those are drawn faster for a whole type."""
    differ = any(any(rule.variables_read(rule.trigger_formulas())) for rule in rules)
    return (differ or any(x.motion.stepper for x in type_plans)) and all(map(_is_private, rules))


def can_be_moved(rules: Sequence[Interaction], type_plans: Collection[TypePlan]) -> bool:
    """Not if a count is recorded with an agent or a firing, since no family knows it."""
    records = [record for plan in type_plans for record in (plan.states, plan.totals, plan.final or {})]
    if any(counts_in(x) for record in records for x in record.values()):
        return False
    return all(map(_is_in_its_row, type_plans)) and all(_read_only_members(rule.entries.values()) for rule in rules)


def can_be_gathered(type_plans: Collection[TypePlan]) -> bool:
    """Whether some agents gain from lanes, and all can run ahead among those of other runs, whose counts differ."""
    searched = [x for plan in type_plans for x in (*(r for _, r in plan.thinned), *(w.value for w in plan.watches))]
    motions = [plan.motion for plan in type_plans if plan.is_self_contained]
    gain = any(x.stepper is Stepper.ODE or (x.stepper is Stepper.JUMPS and not x.bound_flows) for x in motions)
    return gain and not any(map(reads_population, searched))


def legs_from(type_plans: Collection[TypePlan]) -> int:
    """How many living agents and firings so far make it worth the overhead."""
    solved = max(len(type_plan.motion.solved) for type_plan in type_plans)
    return max(1, _WORTHWHILE // max(1, _COST_OF_SOLVING * solved))
