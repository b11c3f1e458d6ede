"""The plan of a whole model, in the order in which its decisions depend on each other."""

from collections.abc import Mapping, Sequence
from functools import partial

from sbmlabm.expressions.tree import NAN, Expr, Rewriter, substitute, substitution, sym, symbols_of
from sbmlabm.plan.aggregates import Aggregates, refuse_unsettled, resolve_terms, terms_over
from sbmlabm.plan.channels import Channel
from sbmlabm.plan.contacts import Contacts
from sbmlabm.plan.coupling import Coupling
from sbmlabm.plan.courses import Courses, changes_continuously
from sbmlabm.plan.delays import set_longest_lags
from sbmlabm.plan.exchanges import exchanges, refuse_changing_single_agents
from sbmlabm.plan.families import can_be_gathered, can_be_moved, legs_from, never_meet
from sbmlabm.plan.fields import hops
from sbmlabm.plan.founders import Founders, refuse_overfilling
from sbmlabm.plan.interactions import Interaction
from sbmlabm.plan.invariants import Invariants
from sbmlabm.plan.motion import Motion
from sbmlabm.plan.offspring import Bearing
from sbmlabm.plan.overrides import refuse_hidden, refuse_shadowed, refuse_unused
from sbmlabm.plan.pools import Pools
from sbmlabm.plan.positions import find_outsiders
from sbmlabm.plan.processes import Processes, processes_of
from sbmlabm.plan.rebounds import add_walls
from sbmlabm.plan.records import entries, final_entries
from sbmlabm.plan.roadrunner import divide_work
from sbmlabm.plan.sampling import Sample
from sbmlabm.plan.scopes import Scope
from sbmlabm.plan.settings import Settings
from sbmlabm.plan.sharing import shared_values
from sbmlabm.plan.surroundings import Surroundings
from sbmlabm.plan.survivors import Handover, with_survivors
from sbmlabm.plan.symbols import BORN, GENERATION, ID, PARAMETER, WEIGHT, counts_in, member_and_variable, of_member
from sbmlabm.plan.time_scale import time_scale
from sbmlabm.plan.triggers import place_trigger
from sbmlabm.plan.type_plans import TypePlan
from sbmlabm.plan.types import AgentType, State
from sbmlabm.sbml import Equations
from sbmlabm.spec import ModelSpec


class Plan:
    """`varied` gives every value that each overridden or swept name will take."""

    def __init__(
        self,
        spec: ModelSpec,
        equations: Mapping[str, Equations],
        varied: Mapping[str, Sequence[float]],
        handover: Handover | None = None,
    ):
        self.spec, self.scope = spec, Scope(spec)
        self.parameters = list(dict.fromkeys([*varied, *spec.parameters]))
        self.pools = Pools(spec, equations)
        geography, continuum = self.scope.geography, self.scope.continuum
        if continuum:
            find_outsiders(continuum, spec, equations)
            continuum.changes_continuously = partial(changes_continuously, self.pools)
        courses = Courses(self.pools, geography) if geography else None
        self.types = {name: AgentType(name, self.pools, self.scope, varied, courses) for name in spec.agents}
        resolve_terms(self.scope, self.types)
        self.founders = [Founders(index, self.types, self.scope) for index in range(len(spec.initial))]
        written = enumerate(spec.interactions.items())
        self.rules = [
            (Bearing if rule.offspring else Interaction)(index, name, self.types, self.scope, rule)
            for index, (name, rule) in written
        ]
        for bearing in [rule for rule in self.rules if isinstance(rule, Bearing)]:
            self.rules += bearing.add_steps(len(self.rules))
        self.rules += exchanges(self.types, len(self.rules))
        refuse_changing_single_agents(self.rules, {pool.medium for pool in self.pools.all}, self.scope.single_agents)
        self.rules += hops(self.types, len(self.rules))
        self.surroundings = (
            Surroundings(geography, courses, self.pools, self.types, self.rules) if geography and courses else None
        )
        self.contacts = Contacts(continuum, self.types, self.rules) if continuum else None
        if geography and not handover:
            refuse_overfilling(self.founders, geography, self.scope)
        if handover:
            self.founders = with_survivors(self.founders, handover, self.types, self.rules)
        self.stop_when = self._stop_when()
        self.sample = Sample(self.types, self.scope, self.founders, self.rules) if spec.sample else None
        if self.sample:
            self.sample.refuse_counting_firings(self.stop_when, self.rules)
            self.rules += [*self.sample.removals, *self.sample.clonings]
        self._name_recorded_aggregates()
        self.shared = shared_values(self.types, self.founders, self.rules)
        self._share = {name: substitution(values) for name, values in self.shared.items()}
        self._varying = {
            n: [v for v in agent_type.variables if v not in self.shared[n]] for n, agent_type in self.types.items()
        }
        for rule in self.rules:
            rule.refuse_lost_state(self._varying)
            rule.rewrite(self._sharing_in(rule))
        processes = {name: self._processes(agent_type) for name, agent_type in self.types.items()}
        if self.surroundings:
            self.surroundings.media.add_inflows(processes)
        self.settings = Settings.of(spec, time_scale(self.types, processes, self.founders, self.rules, spec.parameters))
        watched = {name: self._watched(agent_type) for name, agent_type in self.types.items()}
        self.coupling = Coupling(self.pools, self.types, processes, watched, self.share)
        self._motions = {
            n: Motion(
                agent_type,
                processes[n],
                watched[n],
                self._triggers(agent_type),
                self._given(agent_type),
                self.settings,
            )
            for n, agent_type in self.types.items()
        }
        self.aggregates = Aggregates(self.scope, self._motions, self.share, self._read_by_conditions())
        self.invariants = self._invariants(varied, watched)
        self.type_plans = {
            name: self._type_plan(i, agent_type) for i, (name, agent_type) in enumerate(self.types.items())
        }
        set_longest_lags({x.type: (x.motion.delays, x.signs) for x in self.type_plans.values()}, self.rules)
        if self.surroundings:
            self.surroundings.finish(self.type_plans, self.share)
        if self.contacts:
            self.contacts.finish(self.type_plans)
        refuse_unsettled(self.scope, self._motions.values(), self.rules)
        plans = self.type_plans.values()
        are_coupled = self.pools.all or self.aggregates.feedbacks
        share_sites = self.surroundings is not None and self.surroundings.has_index
        are_in_touch = self.contacts is not None and self.contacts.are_felt
        self.apart = not (are_coupled or share_sites or are_in_touch) and never_meet(self.rules, plans)
        is_watched = self.stop_when is not None or self.sample is not None or self.aggregates.all  # as a whole
        is_searched = self.contacts is not None and self.contacts.has_grids
        in_legs = self.apart and not (is_watched or is_searched) and can_be_moved(self.rules, plans)
        self.legs_from = legs_from(plans) if in_legs else None
        self.channels = self._place_triggers()
        self.may_go_abreast = not (are_coupled or spec.space or handover or self.has_functions) and can_be_gathered(
            plans
        )
        if self.sample:
            self.sample.hand_on_conditions(self.type_plans)
        self._drop_unread_bookkeeping()
        given = handover.changed if handover else list(varied)
        refuse_unused(given, self.scope, self.types)
        for agent_type in self.types.values():
            refuse_hidden(agent_type, self.rules)
        refuse_shadowed(given, self.scope, self.types, self.founders, self.rules, self.shared)

    def _stop_when(self) -> Expr | None:
        if self.spec.run.stop_when is None:
            return None
        with self.spec.blame("run", "stop_when"):
            return self.scope.resolve(self.spec.run.stop_when, allow=("count", "firings"))

    def _name_recorded_aggregates(self) -> None:
        """They have to be known before the types' motions are."""
        for agent_type in self.types.values():
            for section in ("states", "totals"):
                entries(agent_type, section, lambda x: x)

    def _read_by_conditions(self) -> set[str]:
        conditions = [rule.when for rule in self.rules if rule.when is not None]
        return {member_and_variable(name)[1] for name in symbols_of(conditions)}

    def _sharing_in(self, rule: Interaction) -> Rewriter:
        def put_in(x: Expr) -> Expr | None:
            index, variable = member_and_variable(x.value) if x.op == "sym" else (None, "")
            if index is None:  # only a condition follows feedback; all else reads its true value
                return self.scope.feedbacks.formulas.get(variable)
            return self.shared[rule.members[index].type.name].get(variable)

        return Rewriter(put_in)

    def _watched(self, agent_type: AgentType) -> set[str]:
        watched = set(symbols_of(terms_over(self.scope, agent_type.name)))
        watched |= symbols_of(self.contacts.watched(agent_type.name) if self.contacts else ())
        for rule in self.rules:
            for member, read in zip(rule.inputs, rule.variables_read(rule.trigger_formulas()), strict=True):
                watched |= read if member.type is agent_type else set()
        return watched

    def _triggers(self, agent_type: AgentType) -> list[Expr]:
        """The formulas of the interactions' triggers, with bare names for the variables of this type."""
        formulas = terms_over(self.scope, agent_type.name)
        for rule in self.rules:
            own = [member.index for member in rule.inputs if member.type is agent_type]
            bare = {of_member(index, name).value: sym(name) for index in own for name in agent_type.variables}
            formulas += [substitute(x, bare) for x in rule.trigger_formulas() if own]
        return formulas

    def _given(self, agent_type: AgentType) -> list[State]:
        """The values that founders and kernels give to its agents. Those from Python are not known."""
        by_kernels = [
            dict.fromkeys(agent_type.variables, NAN) if rule.function else values
            for rule in self.rules
            for m, values in zip(rule.members, rule.values, strict=True)
            if m.type is agent_type
        ]
        founders = [entry for entry in self.founders if entry.type is agent_type]
        return [*(entry.typical_values() for entry in founders), *(entry.values for entry in founders), *by_kernels]

    def share(self, agent_type: str, x: Expr) -> Expr:
        """With the values put in that all agents of the type have."""
        return self._share[agent_type](x)

    def _processes(self, agent_type: AgentType) -> Processes:
        hooked = {rule.event for rule in self.rules if rule.event and rule.members[rule.owner or 0].type is agent_type}
        with agent_type.blame():
            processes = processes_of(agent_type, self._share[agent_type.name], hooked)
        add_walls(agent_type, processes, self._share[agent_type.name])
        return processes

    def _invariants(self, varied: Mapping[str, Sequence[float]], watched: Mapping[str, set[str]]) -> Invariants:
        values = {name: [value] for name, value in self.spec.parameters.items()} | dict(varied)
        nonnegative = {PARAMETER + name for name in values if min(values[name], default=0) >= 0}
        wanted = [
            (name, variable)
            for name, motion in self._motions.items()
            for variable in watched[name] | symbols_of(jump.propensity for jump in motion.jumps)
        ]
        return Invariants(self._motions, self.founders, self.rules, nonnegative, wanted)

    def _type_plan(self, index: int, agent_type: AgentType) -> TypePlan:
        share, varying = self._share[agent_type.name], self._varying[agent_type.name]

        def shown(x: Expr) -> Expr:
            return share(self.surroundings.media.balanced(agent_type.name, x) if self.surroundings else x)

        return TypePlan(
            index,
            agent_type,
            self._motions[agent_type.name],
            self.invariants.signs([agent_type.name]),
            varying,
            states=entries(agent_type, "states", shown),
            totals=entries(agent_type, "totals", shown),
            final=final_entries(agent_type, varying, shown) if self.spec.record.final else None,
            trajectories=entries(agent_type, "trajectories", share),
        )

    def _place_triggers(self) -> list[Channel]:
        changing = {
            name for name, agent_type in self.types.items() if any(rule.growth(agent_type) for rule in self.rules)
        }
        changing |= counts_in(WEIGHT)
        channels = []
        for rule in self.rules:
            signs = self.invariants.signs([member.type.name for member in rule.members])
            self.aggregates.refuse_moving_rate(rule)
            channels += place_trigger(rule, self.type_plans, signs, changing, self.apart)
        for name, type_plan in self.type_plans.items():
            type_plan.read_ahead |= name in self.coupling.types or self.aggregates.follow_paths(name)
            type_plan.keeps_id = self.has_functions or ID in type_plan.type.mentioned
            divide_work(type_plan)
        return channels

    @property
    def has_functions(self) -> bool:
        return any(rule.has_functions for rule in self.rules)

    def _drop_unread_bookkeeping(self) -> None:
        """An agent keeps its birth time and its generation only if something reads them."""
        if self.has_functions:
            return
        read = {name: self._read_by_own_formulas(type_plan) for name, type_plan in self.type_plans.items()}
        for name in read:
            read[name] |= symbols_of(terms_over(self.scope, name))
        if self.contacts:
            read = {name: own | symbols_of(self.contacts.read_of(name)) for name, own in read.items()}
        if self.surroundings:
            read = {name: own | symbols_of(self.surroundings.terms_over(name)) for name, own in read.items()}
        for rule in self.rules:
            formulas = [*rule.trigger_formulas(), *rule.draws, *rule.entries.values(), *(c.holds for c in rule.checks)]
            formulas += rule.notes.values()
            formulas += [x for values in rule.values for name, x in values.items() if name != GENERATION]
            for member, variables in zip(rule.inputs, rule.variables_read(formulas), strict=True):
                read[member.type.name] |= variables
        generations = self.spec.record.lineage or any(GENERATION in variables for variables in read.values())
        for name, type_plan in self.type_plans.items():
            unread = {GENERATION: not generations, BORN: BORN not in read[name]}
            type_plan.variables = [variable for variable in type_plan.variables if not unread.get(variable)]

    @staticmethod
    def _read_by_own_formulas(type_plan: TypePlan) -> set[str]:
        motion = type_plan.motion
        recorded = (type_plan.states, type_plan.totals, type_plan.final or {}, type_plan.trajectories)
        changes = (*recorded, *motion.noise, *(jump.changes for jump in motion.jumps))
        return set(symbols_of(x for formulas in changes for x in formulas.values()))
