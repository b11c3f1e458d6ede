"""What follows from a kernel for the scheduler: which paths are kept, which clocks are redrawn, which rows reused."""

from collections.abc import Mapping
from typing import NamedTuple

from sbmlabm.native.memory import NONE
from sbmlabm.plan.fates import Fate
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.type_plans import TypePlan


class Effect(NamedTuple):
    """The fields of `native.program.Effect`."""

    written: bool
    keeps_path: bool
    retimed: bool
    parent: int
    inherits: bool


def effects_of(rule: Interaction, type_plans: Mapping[str, TypePlan]) -> list[Effect]:
    """By member. A write to what only triggers and records read, such as a counter, need not discard the future."""
    effects = []
    for member, values in zip(rule.members, rule.values, strict=True):
        type_plan = type_plans[member.type.name]
        motion, retimed = type_plan.motion, not type_plan.timing_variables.isdisjoint(values)
        keeps_path = motion.involved.isdisjoint(values) and not (retimed and motion.free_flows)
        parent = NONE if member.parent is None else member.parent
        effects.append(Effect(member.fate is Fate.WRITTEN, keeps_path, retimed, parent, member.inherits))
    return effects


def reused_rows(rule: Interaction, type_plans: Mapping[str, TypePlan]) -> dict[int, int]:
    """Which newborn takes which removed input's row and handle.

    None does where events are delayed, since those are copied from the source after the kernel has run.
    """
    free = [m for m in rule.inputs if m.fate is Fate.REMOVED and not type_plans[m.type.name].motion.has_delayed_events]
    reused = {}
    for member in rule.members:
        old = next((old for old in free if old.type is member.type), None)
        if member.born and old is not None:
            reused[member.index] = old.index
            free.remove(old)
    return reused
