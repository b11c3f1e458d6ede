"""How a type's paths read their own past."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

from sbmlabm.expressions.calculus import Derivative, derivative, is_differentiable
from sbmlabm.expressions.delays import HISTORY, pasts_in
from sbmlabm.expressions.intervals import Encloser, Range, Signs, greatest
from sbmlabm.expressions.steps import is_smooth
from sbmlabm.expressions.tree import INF, ONE, TIME, ZERO, Expr, Rewriter, node, num, sym, symbols_of
from sbmlabm.native.delays import FOR_EVER
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.symbols import NOW, is_parameter, of_member
from sbmlabm.plan.types import AgentType
from sbmlabm.sbml.equations import Event

DUE = "@lags due"
_FASTEST_LAG = 0.99


def _moved_by_pasts(drift: Mapping[str, Expr]) -> set[str]:
    moved = {name for name, rate in drift.items() if pasts_in(rate)}
    while fresh := {name for name, rate in drift.items() if not rate.symbols.isdisjoint(moved)} - moved:
        moved |= fresh
    return moved


class Delays:
    """`pasts` are all that the type reads, `rates` what its solver does, and `moving` what changes within a segment.

    Within a segment, those rates see only the entries up to the next break, so that a step never meets one. So do
    the `propensities` where that makes them hold still; elsewhere they are thinned against the history's bounds.
    A moving lag on a variable that only jumps is held in one entry too. If it is not known to be `advancing`, it
    leaves that entry's times, its *window*, by an event.
    """

    def __init__(
        self,
        pasts: Sequence[Expr],
        rates: Iterable[Expr],
        propensities: Sequence[Expr],
        drift: Mapping[str, Expr],
        moving: Collection[str],
        diffusing: Collection[str],
    ) -> None:
        self._moving = moving
        self.advancing = [] if pasts_in(*(x.args[3] for x in pasts)) else list(filter(self._advances, pasts))
        self.driving = self._driving(rates, propensities) if pasts else []
        self.pasts = list(dict.fromkeys([*self.driving, *pasts]))
        values = {x.value: x.args[0] for x in self.pasts}
        self.values = dict(sorted(values.items(), key=lambda item: self.moves(item[1])))  # by variable
        self.lag_symbols = symbols_of(x.args[3] for x in self.pasts)
        # A lag that reads one of these may slide along a break, or cross it without end.
        unruly = {*diffusing, *_moved_by_pasts(drift)} if pasts else set()
        self.windows = {
            x: (f"@from:{i}", f"@to:{i}")
            for i, x in enumerate(self.driving)
            if self.moves(x.args[3]) and not self.moves(x.args[0]) and x.args[3].symbols.isdisjoint(unruly)
            if x not in self.advancing
        }
        held = {*self.windows, *self.advancing, *(x for x in self.driving if not self.moves(x.args[3]))}
        self.reaches = {x: f"@reach:{i}" for i, x in enumerate(self.driving) if x in held}
        self.references = [*(HISTORY + name for name in self.values), *self.reaches.values()]
        self.hidden = [*self.reaches.values(), *chain(*self.windows.values()), DUE] if pasts else []
        self.within_segment = Rewriter(lambda x: None, {x: self._held(x) for x in self.reaches})
        slope = Derivative({NOW: ONE, **drift})
        lags = {x.args[3] for x in self.driving}
        self.speeds = {lag: 1 - slope(lag) for lag in lags if is_differentiable(lag)}  # of the times that they read
        self.longest = INF

    def moves(self, x: Expr) -> bool:
        return not x.symbols.isdisjoint(self._moving)

    def _advances(self, x: Expr) -> bool:
        """Whether its variable only jumps, and the time alone moves its lag, more slowly than the time goes."""
        lag, signs = x.args[3], Signs(lambda x: False)
        if self.moves(x.args[0]) or lag.symbols.intersection(self._moving) != {NOW} or not is_smooth(lag, {NOW}):
            return False
        return is_differentiable(lag) and signs.valid(lag) and signs(_FASTEST_LAG - derivative(lag, NOW))

    def _driving(self, rates: Iterable[Expr], propensities: Sequence[Expr]) -> list[Expr]:
        steady = [x for x in pasts_in(*propensities) if not (self.moves(x.args[0]) or self.moves(x.args[3]))]
        return pasts_in(*rates, *steady, *(x for x in pasts_in(*propensities) if x in self.advancing))

    def _held(self, x: Expr) -> Expr:
        value, _, time, lag = x.args
        lag = ONE if x in self.advancing else lag  # only its sign is read
        return node("past", (value, sym(self.reaches[x]), time if self.moves(value) else num(FOR_EVER), lag), x.value)

    def window_events(self) -> dict[str, Event]:
        events = {}
        for i, (x, (start, end)) in enumerate(self.windows.items()):
            read = TIME - x.args[3]
            updates = {start: num(-FOR_EVER), end: num(FOR_EVER), DUE: TIME}  # the window is then found anew
            leaves = (read < sym(start)) | (read >= sym(end))
            events[f"@window:{i}"] = Event(leaves, False, True, True, None, None, (), updates)
        return events

    def undelayed(self, drift: dict[str, Expr]) -> dict[str, Expr]:
        """For judging sizes, and what feeds what: a variable can regrow from its past as from its present."""
        present = Rewriter(lambda x: x.args[0] if x.op == "past" else None)
        return {name: present(rate) for name, rate in drift.items()} if self.pasts else drift

    def bound_lags(self, fixed: Collection[str], signs: Signs) -> Expr:
        """The longest lag, in the parameters and in the variables that are `fixed`."""

        def known(x: Expr) -> Range | None:
            is_fixed = x.op == "sym" and (x.value in fixed or is_parameter(x.value))
            return Range(x, x) if is_fixed else signs.given_range(x)

        return greatest(ZERO, *(Encloser(known)(x.args[3]).hi for x in self.pasts))


def _fixed_with_history(agent_type: AgentType, rules: Sequence[Interaction]) -> set[str]:
    """The variables that keep their values for as long as a history is handed on."""
    fixed = set(agent_type.variables) - agent_type.changing
    for rule in rules:
        for member, values in zip(rule.members, rule.values, strict=True):
            if member.type is not agent_type or (member.born and member.has_origin and not member.was_copied):
                continue
            source = member.parent if member.born else member.index
            kept = {name for name, x in values.items() if member.inherits and x is of_member(source or 0, name)}
            fixed -= fixed if rule.function else values.keys() - kept
    return fixed


def set_longest_lags(delays: Mapping[AgentType, tuple[Delays, Signs]], rules: Sequence[Interaction]) -> None:
    """What is older can be forgotten. A history that may be handed to another type is kept for that one too."""
    for agent_type, (own, signs) in delays.items():
        if own.pasts:
            heirs = [
                other.bound_lags((), other_signs)
                for other, other_signs in delays.values()
                if other is not own and not other.values.keys().isdisjoint(own.values)
            ]
            own.longest = greatest(own.bound_lags(_fixed_with_history(agent_type, rules), signs), *heirs)
