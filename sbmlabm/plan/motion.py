"""How a type's agents move: which variables have closed forms, which need a solver, and on which engine."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace

from sbmlabm.errors import ModelError
from sbmlabm.expressions.factors import tested_for_zero
from sbmlabm.expressions.hazards import write_out, writing_out
from sbmlabm.expressions.steps import steps_on
from sbmlabm.expressions.tree import ONE, ZERO, Expr, Rewriter, apply, substitute, sym, symbols_of
from sbmlabm.native.agent_types import Stepper
from sbmlabm.plan.constraints import constraint_events
from sbmlabm.plan.courses import SINCE
from sbmlabm.plan.delays import Delays
from sbmlabm.plan.flows import find_flows
from sbmlabm.plan.leaps import (
    grows_unfollowed,
    is_steep,
    may_leap,
    may_sprint,
    rates_are_formulas,
)
from sbmlabm.plan.processes import Processes, assigned_by, only_multiplies
from sbmlabm.plan.scales import scales_of
from sbmlabm.plan.settings import Settings
from sbmlabm.plan.signals import is_signal
from sbmlabm.plan.switches import hold_steps, steps_in, turns_in
from sbmlabm.plan.symbols import NOW
from sbmlabm.plan.thresholds import gaps_in
from sbmlabm.plan.types import AgentType, State
from sbmlabm.plan.walls import by_variable, find_walls
from sbmlabm.sbml.equations import Constraint

_MOST_SOLVED_IN_SPRINT = 2  # more are better left to the solver, which takes them in lanes
_MOST_WITH_SLOWING = 100  # variables, whose covariance is a dense matrix


class Motion:
    """`watched` are the variables that interactions' `triggers` read, and `given` the values that agents can get."""

    def __init__(
        self,
        agent_type: AgentType,
        processes: Processes,
        watched: Collection[str],
        triggers: Sequence[Expr],
        given: Sequence[State],
        settings: Settings,
    ) -> None:
        self.settings = settings
        self.type, self.noise, self.jumps, self.events = agent_type, processes.noise, processes.jumps, processes.events
        self.diffusing = frozenset(name for process in self.noise for name in process)
        written_out = writing_out()
        self.drift = {
            name: written_out(processes.drift.get(name, ZERO))
            for name in (*agent_type.variables, *processes.drift)
            if name in processes.drift or name in self.diffusing
        }
        self.signals = sorted(filter(is_signal, {*symbols_of(processes.formulas()), *watched}))
        self.tallies = [name for name in self.drift if name[0] == "@"]  # of exchange with a medium
        self.moving = frozenset({NOW, *self.drift, *self.signals})
        self.on_roadrunner = self._uses_roadrunner()
        self.balances = processes.balances
        self._balanced = [name for group in self.balances for name in group.moved]
        self._hold_pasts(processes.pasts)
        self._never_closed = {*self.diffusing, *self.tallies, *self.delays.values, *self._balanced}
        self._never_closed |= {name for name, rate in self.drift.items() if SINCE in rate.symbols}  # a tissue solves it
        self._timers = self._find_timers() if self.on_roadrunner else []
        self.switches: dict[str, Expr] = {}
        self._hold_steps()
        self.walls = find_walls(self.noise, agent_type.noisy, self.moving)
        self.flows = find_flows(self.drift, self.moving, self._closed_form_candidates(watched))
        self.clocks = self._clocks()
        self.solved = [name for name in self.drift if name not in self.flows]
        self.velocities = {NOW: ONE} | {name: self.drift[name] for name in self.flows}  # of time and closed forms
        if self.on_roadrunner or self.noise:  # the ODE stepper finds pulses by itself
            self._stop_at_turns()
        self.bound_to_path = self._bound_to_path()
        self.feeds_solver = self.sources([*self.solved, *symbols_of(self.switches.values())]) | self.switches.keys()
        readers = [*processes.formulas(), *agent_type.readings.values(), *triggers]
        rates = self.delays.undelayed(self.drift) if self.solved else {}
        self.scales, self.feeding, self.expected_signs = scales_of(
            agent_type, rates, self.solved, self.moving, self._later_states(given), readers
        )
        self.constraints = self._watch_constraints(processes.constraints)
        self.involved = symbols_of(processes.formulas()) | self.bound_to_path | self.moving
        self.gaps: list[Expr] = []  # of diffusions from their thresholds
        self.conditions = list(self.switches.values())  # whose changes are searched for
        self.leaping: list[str] = []
        self.steep_rates: dict[Expr, bool] = {}  # of interactions: each with whether it is a whole rate, or a part
        self.heed_thresholds(event.trigger for event in self.events.values())
        self.free_flows = [name for name in self.flows if name not in self.bound_to_path]
        self.bound_flows = [name for name in self.flows if name in self.bound_to_path]
        self.has_delayed_events = any(event.delay is not None for event in self.events.values())
        self.stepper = self._stepper()
        self.replays_jumps = False  # roadrunner's Gillespie integrator makes them
        self.replayed: list[str] = []  # the species that its visits give
        self._plan_sprints(watched)
        self.leaping = self._leaping()
        self._moving_between_leaps, self.moving = self.moving, self.moving.union(self.leaping)

    def _plan_sprints(self, watched: Collection[str]) -> None:
        """Jumps may be slowed if they change only `unwatched_counts`, whose passing values decide nothing."""
        self.sprints = self.sprints_exactly = False
        self.unwatched_counts: set[str] = set()
        self.watched = {*watched, *symbols_of(self.conditions)}
        is_adaptive = any(may_leap(jump, self.type) for jump in self.jumps)
        if self.noise or self.on_roadrunner or not (is_adaptive or grows_unfollowed(self.type)):
            return
        changed = {name for jump in self.jumps for name in jump.changes}
        self.sprints = may_sprint(self.jumps, self.type)
        if not is_adaptive:
            is_simple = changed.isdisjoint(self.drift) and not (self.signals or self.delays.pasts or self.balances)
            pays = self.stepper is not Stepper.JUMPS and len(self.solved) <= _MOST_SOLVED_IN_SPRINT
            self.sprints = self.sprints_exactly = self.sprints and is_simple and pays
        elif self.sprints and rates_are_formulas(self.type) and len({*changed, *self.drift}) <= _MOST_WITH_SLOWING:
            self.unwatched_counts = (changed & {*self.type.discrete}) - self.watched

    def _leaping(self) -> list[str]:
        """The variables that a leap moves, if the type leaps: to pass over many jumps, or through stiff noise."""
        leapt = [name for jump in self.jumps if self.sprints or may_leap(jump, self.type) for name in jump.changes]
        relaxes = not symbols_of(self.drift[name] for name in self.solved).isdisjoint(self.solved)
        may_be_stiff = self.noise and relaxes and not (self.delays.values or self.type.has_crossings)
        return list(dict.fromkeys([*leapt, *self.solved, *self.bound_flows])) if leapt or may_be_stiff else []

    def between_leaps(self) -> "Motion":
        """The same motion, as the type's own stepper has it."""
        own = copy(self)
        own.moving = self._moving_between_leaps
        return own

    def _uses_roadrunner(self) -> bool:
        if self.type.spec.engine != "roadrunner":
            return False
        if self.noise:
            with self.type.blame("engine"):
                raise ModelError("roadrunner cannot run `noise` or `langevin`. Use the engine `compiled` or `auto`.")
        if "adaptive" in (self.type.spec.mode, *self.type.modes.values()):
            with self.type.blame("mode"):
                raise ModelError(
                    "roadrunner cannot run `adaptive`. Use the engine `compiled` or `auto`, or `gillespie`."
                )
        return True

    @property
    def reads_rates(self) -> bool:
        """Whether the model may use `rateOf`, by that name or by an annotation."""
        return "rateOf" in self.type.equations.sbml or "Derivative" in self.type.equations.sbml

    def _clocks(self) -> list[str]:
        return self._timers if self.on_roadrunner else self._steadily_moving()

    def _find_timers(self) -> list[str]:
        """The clocks that time a step or a pulse, at which CVODE has to be stopped. It solves for the others."""
        clocks, rates = [] if self.reads_rates else self._steadily_moving(), self.drift.values()
        velocities = {NOW: ONE} | {name: self.drift[name] for name in clocks}
        stops = [*steps_in(rates, velocities, self.moving), *turns_in(rates, velocities, self.moving, 1.0)]
        return [name for name in clocks if name in symbols_of(stops)]

    def _steadily_moving(self) -> list[str]:
        steady = [name for name, rate in self.drift.items() if rate.symbols.isdisjoint(self.moving)]
        return [name for name in steady if name not in self._never_closed]

    def _solver_rates(self, names: Iterable[str]) -> list[Expr]:
        return [*(self.drift[name] for name in names), *(x for process in self.noise for x in process.values())]

    def _hold_pasts(self, pasts: Sequence[Expr]) -> None:
        if pasts and self.on_roadrunner:
            with self.type.blame("engine"):
                raise ModelError("roadrunner cannot run `delay()`. Use the engine `compiled` or `auto`.")
        rates = [*self._solver_rates(self.drift), *(x for group in self.balances for x in group.formulas)]
        self.delays = Delays(
            pasts, rates, [jump.propensity for jump in self.jumps], self.drift, self.moving, self.diffusing
        )
        if pasts:
            self.events = self.events | self.delays.window_events()
            self._rewrite_rates(self.delays.within_segment)
            self.jumps = [replace(jump, propensity=self.delays.within_segment(jump.propensity)) for jump in self.jumps]

    def _rewrite_rates(self, rewrite: Rewriter) -> None:
        self.drift = {name: rewrite(rate) for name, rate in self.drift.items()}
        self.noise = [{name: rewrite(x) for name, x in process.items()} for process in self.noise]

    def _hold_steps(self) -> None:
        self.switches, hold = hold_steps(self._solver_rates(self.drift), {NOW, *self._clocks()}, self.moving)
        if self.switches:
            self._rewrite_rates(hold)

    def _closed_form_candidates(self, watched: Collection[str]) -> set[str]:
        if self.on_roadrunner:
            return set(self._timers)
        # A closed form that only feeds the solver costs it more, in exponentials, than one further variable does.
        flows = find_flows(self.drift, self.moving, self.drift.keys() - self._never_closed)
        feeding = self.sources(self.drift.keys() - flows.keys()) - self.sources(flows.keys() & set(watched))
        return {name for name, flow in flows.items() if flow.is_clock or name not in feeding}

    def _stop_at_turns(self) -> None:
        turns = turns_in(self._solver_rates(self.solved), self.velocities, self.moving, self.settings.time_scale)
        steps = dict(self.switches)
        self.switches |= {f"@turn:{i}": substitute(turn, steps) for i, turn in enumerate(turns) if turn.symbols}

    def _watch_constraints(self, constraints: Mapping[str, Constraint]) -> list[str]:
        solver_error = 100 * self.settings.rtol
        errors = dict.fromkeys(self.moving, 0.0) | dict.fromkeys([*self.solved, *self.signals], solver_error)
        events = constraint_events(self.type.name, constraints, errors, self.snapped)
        self.events = self.events | events
        return list(events)

    def heed_thresholds(self, conditions: Iterable[Expr]) -> None:
        """A diffusion's steps, leaps and sprints are made for the thresholds of conditions: moving one starts anew."""
        conditions = list(conditions)
        self.conditions += conditions
        self.gaps += [gap for gap in gaps_in(conditions, self.diffusing) if gap not in self.gaps]
        self.feeds_solver |= self.sources(symbols_of(self.gaps))
        steps = steps_on(map(write_out, conditions), self.leaping)
        self.involved |= symbols_of(self.gaps) | self.sources(symbols_of(steps))

    def heed_rate(self, rate: Expr, is_whole: bool) -> None:
        """Its bound holds for a whole leap, so a steep one has to keep leaps short."""
        if not self.sprints_exactly and is_steep(rate, self.leaping):
            self.steep_rates[rate] = is_whole and self.steep_rates.get(rate, True)
            self.involved |= self.sources(rate.symbols)

    def sources(self, names: Iterable[str]) -> set[str]:
        """These variables, and all that their continuous change depends on."""
        found, fresh, noise = set(names), list(names), by_variable(self.noise)
        while fresh:
            name = fresh.pop()
            new = symbols_of([self.drift.get(name, ZERO), *noise[name]]) - found
            found |= new
            fresh += new
        return found

    def _bound_to_path(self) -> frozenset[str]:
        """The variables that cannot be known without following the path segment by segment."""
        jumping = {name for jump in self.jumps for name in jump.changes}
        stepped = {*jumping, *self.solved, *self.switches, *(x for e in self.events.values() for x in e.updates)}
        stepped.update(self.delays.references, self._balanced)
        return frozenset(stepped | {name for name in self.flows if not stepped.isdisjoint(self.sources([name]))})

    def _later_states(self, given: Sequence[State]) -> list[State]:
        by_events = [assigned_by(event) for event in self.events.values()]
        return [*given, *by_events, *(dict.fromkeys(self.switches, x) for x in (ZERO, ONE) if self.switches)]

    def _stepper(self) -> Stepper:
        if self.on_roadrunner and (self.solved or self.jumps):
            return Stepper.ROADRUNNER
        if self.solved:
            return Stepper.DIFFUSION if self.noise else Stepper.ODE
        stops = self.events or self.switches or self.delays.pasts or self.balances
        if stops or not self.is_steady(jump.propensity for jump in self.jumps):
            return Stepper.CLOSED_FORM
        return Stepper.JUMPS if self.jumps else Stepper.NONE

    def is_steady(self, formulas: Iterable[Expr]) -> bool:
        """Whether they hold still within a segment."""
        return self.moving.isdisjoint(symbols_of(formulas))

    @property
    def rough(self) -> frozenset[str]:
        """The variables that noise or leaps move."""
        return self.diffusing.union(self.leaping)

    def follows_path(self, names: Iterable[str]) -> bool:
        return not self.bound_to_path.isdisjoint(names)

    def is_lasting(self, test: Expr) -> bool:
        """Whether only a write to the agent can change it. That includes `Q > 0`, if jumps only make Q from Q."""
        if self.is_steady([test]) and not self.follows_path(test.symbols):
            return True
        name = tested_for_zero(test)
        if name is None or name not in self.type.discrete or name in self.moving or self.on_roadrunner:
            return False
        if name in self._balanced or any(name in event.updates for event in self.events.values()):
            return False
        return all(only_multiplies(jump, name) for jump in self.jumps if name in jump.changes)

    def without_undershoot(self, name: str, value: Expr) -> Expr:
        """A solver may take a vanishing variable slightly below zero, which must not make a rate negative."""
        if name in self.diffusing or (scale := self.scales.get(name)) is None:
            return value
        rtol, atol, atol_is_stated, _ = self.settings
        return apply("snap", value, 10 * rtol * scale.typical + 100 * atol * scale.stated * atol_is_stated)

    def snapped(self, x: Expr) -> Expr:
        """A formula in bare variables, each `without_undershoot`."""
        return substitute(x, {name: self.without_undershoot(name, sym(name)) for name in x.symbols})

    def radicand(self, base: Expr) -> Expr:
        """A root of a variable, or of a difference, that the solver has taken just below zero must not be NaN."""
        snapped = self.snapped(base)
        if base.op in ("add", "sub") and self.scales.keys() & base.symbols:
            return apply("snap", snapped, 10 * self.settings.rtol * abs(base.args[0]))
        return snapped

    def tolerance_scale(self, name: str) -> float:
        """What `atol` is multiplied by."""
        scale = self.scales[name]
        return scale.stated if self.settings.atol_is_stated else scale.least
