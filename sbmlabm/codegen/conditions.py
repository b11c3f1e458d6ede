"""Conditions whose changes are searched for: SBML triggers, switches in time, and `when`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sbmlabm.codegen.context import TypeCode
from sbmlabm.codegen.module import NativeModule, put
from sbmlabm.codegen.views import EARLIER, Reader
from sbmlabm.codegen.words import END, T, argument
from sbmlabm.dynamics.switches import MEMO_WORDS
from sbmlabm.expressions.functions import COMPARISONS
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.intervals import Signs, greatest, least
from sbmlabm.expressions.margins import loosened, size_of_terms
from sbmlabm.expressions.remainders import as_passing, has_passed_zero
from sbmlabm.expressions.steps import read_smoothly
from sbmlabm.expressions.tree import (
    INF,
    ONE,
    TIME,
    Expr,
    Rewriter,
    apply,
    fold,
    num,
    substitution,
    sym,
    symbols_of,
    walk,
    where,
)
from sbmlabm.native.agent_types import Condition
from sbmlabm.plan.motion import Motion
from sbmlabm.plan.symbols import is_parameter

_ROUNDING = 1e-14


class Movers(NamedTuple):
    """The names that move, for a formula that reads no agent."""

    moving: frozenset[str]

    def is_steady(self, formulas: Iterable[Expr]) -> bool:
        return self.moving.isdisjoint(symbols_of(formulas))


def _may_pass(comparison: Expr, motion: Motion | Movers) -> bool:
    """Whether its sides can meet between two floats of time. The time itself has every one of those."""
    smooth = [side for side in comparison.args if not read_smoothly(side).isdisjoint(motion.moving)]
    return smooth not in ([], [TIME])


def as_crossing(condition: Expr, motion: Motion | Movers) -> Expr:
    """A moving value may pass another between two floats of time. They count as equal at the second."""
    earlier = substitution({name: sym(EARLIER + name) for name in condition.symbols & motion.moving})

    def rule(x: Expr) -> Expr | None:
        if x.op == "not" and not x.args[0].boolean:
            x = apply("eq", x.args[0], 0)
        if x.op not in COMPARISONS or motion.is_steady([x]):
            return None
        if (passing := as_passing(x, earlier)) is not None:
            return passing
        if x.op not in ("eq", "ne") or not _may_pass(x, motion):
            return None
        meets = apply("eq", *x.args) | has_passed_zero(x.args[0] - x.args[1], earlier)
        return meets if x.op == "eq" else ~meets

    return Rewriter(rule)(write_out(condition))


def _lenient(condition: Expr, motion: Motion) -> Expr:
    """True a little longer, so that rounding errors just after a crossing do not count as a second one."""

    def shift(x: Expr, looser: bool) -> Expr:
        if x.op not in COMPARISONS:
            return x
        low, high = x.args
        margin = _ROUNDING * least(size_of_terms(low, high), num(1e300))
        if x.op == "eq" and looser and _may_pass(x, motion):
            return x | (abs(low - high) <= margin)
        solved_or_curved = [name for name in x.symbols & motion.drift.keys() if name not in motion.clocks]
        if x.op not in ("lt", "le") or not solved_or_curved:
            return x
        return apply(x.op, low - margin if looser else low + margin, high)

    return loosened(condition, shift)


def moving_comparisons(conditions: list[Expr], motion: Motion | Movers) -> list[Expr]:
    return [x for x in walk(*conditions) if x.op in COMPARISONS and not motion.is_steady([x])]


def gaps_of(conditions: list[Expr], motion: Motion | Movers) -> list[Expr]:
    return [abs(x.args[0] - x.args[1]) for x in moving_comparisons(conditions, motion)]


def define_search(code: TypeCode, struct: Condition, watched: Mapping[str, Expr]) -> None:
    """`watched` maps the variable that remembers each value to its formula."""
    if not watched:
        return
    code = code.between_leaps
    motion, changes = code.motion, []
    gaps = gaps_of(list(watched.values()), motion)
    for memory, value in watched.items():
        if value.boolean:
            now = as_crossing(value, motion)
            changes.append(where(sym(memory), ~_lenient(now, motion), now))
        elif value.op == "piece":  # its edges are known, so they need no search among the points
            x, low, high = value.args[0], value.value.edge(sym(memory)), value.value.edge(sym(memory) + 1)
            changes.append((x < low) | ((x >= high) & (high < INF)))
            gaps.append(least(where(x < low, low - x, abs(x - high)), num(1e300)))
        else:
            changes.append((value < sym(memory)) | (value > sym(memory)))
    changed, moves = fold("or", changes, 0), not motion.is_steady(watched.values())
    define_changes(code.module, struct, code.reader.without_bridges, code.plan.signs, changed, gaps, moves)


def define_changes(
    module: NativeModule,
    struct: Condition,
    reader: Reader,
    signs: Signs | None,
    changed: Expr,
    gaps: list[Expr],
    moves: bool,
) -> None:
    distance = least(*gaps) if gaps else ONE
    with module.define(struct, "margin") as f:
        f.finish(reader.at()(where(changed, greatest(distance, num(1e-300)), -distance)))
    if moves:
        with module.define(struct, "may_change") as f:
            f.finish(reader.over(T, END, signs)(changed).hi)


def define_switches(code: TypeCode) -> None:
    view, switches = code.view, code.motion.switches
    if not switches:
        return
    define_search(code, code.struct.switches, switches)
    if all(name == TIME.value or is_parameter(name) for name in symbols_of(switches.values())):
        memo = code.module.workspace.floats(MEMO_WORDS)
        put(code.struct.switches, are_common=True, memo=memo, setups=code.module.setups)
    with code.module.define(code.struct.switches, "update") as f:
        now = code.reader.at()
        values = {view.stored(name): now(as_crossing(x, code.motion)) for name, x in switches.items()}
        f.store(view.settled(T, now, set(), always=True) | values)


def define_watches(code: TypeCode) -> None:
    watches = {watch.rule.index: watch for watch in code.plan.watches}
    if not watches:
        return
    define_search(code, code.struct.watches, {watch.memory: watch.value for watch in watches.values()})
    now = code.reader.without_bridges.at()
    values = {index: now(as_crossing(watch.value, code.motion)) for index, watch in watches.items()}
    seen = {index: code.view.stored(watch.memory) for index, watch in watches.items()}
    with code.module.define(code.struct.watches, "notice") as f:
        for index in f.switch(argument("rule"), watches):
            fires = f.remember(values[index] > seen[index])
            f.store({seen[index]: seen[index] + fires if watches[index].rule.event else values[index]})
            f.finish(fires)
    if conditions := [index for index, watch in watches.items() if not watch.rule.event]:
        with code.module.define(code.struct.watches, "rearm") as f:
            f.store({seen[index]: seen[index] * values[index] for index in conditions})
