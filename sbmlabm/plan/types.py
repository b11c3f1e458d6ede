"""An agent type's state: its variables, what its names read as, and how values are given to them.

Discrete species are stored as molecule counts; all else as the equations store it.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import cached_property, partial

from sbmlabm.errors import ModelError, suggestion
from sbmlabm.expressions.tree import (
    ONE,
    TIME,
    ZERO,
    Expr,
    Rewriter,
    num,
    redraw,
    substitute,
    sym,
    symbols_of,
    where,
)
from sbmlabm.plan.constants import BY_KERNEL, FROM_START, constants_among, derived_constants, own_flag
from sbmlabm.plan.continuum import Whereabouts
from sbmlabm.plan.counts import rounded_at_random
from sbmlabm.plan.courses import Courses
from sbmlabm.plan.geography import is_total
from sbmlabm.plan.histories import Histories, written_anew
from sbmlabm.plan.inputs import inputs_of
from sbmlabm.plan.pools import Pools
from sbmlabm.plan.positions import Position
from sbmlabm.plan.scopes import Scope
from sbmlabm.plan.signals import is_from_others
from sbmlabm.plan.symbols import AGE, BORN, GENERATION, ID, SITE, STORED, parameter
from sbmlabm.plan.varying import TraitNames, ids_to_vary, with_traits_read
from sbmlabm.sbml import assignable, stored_value
from sbmlabm.sbml.assigning import refuse_two_spellings
from sbmlabm.sbml.initial import USUAL
from sbmlabm.sbml.names import value_of
from sbmlabm.spec.agents import JUMP_MODES

State = dict[str, Expr]


def trigger_memory(event: str) -> str:
    return f"@was:{event}"


class AgentType:
    def __init__(self, name: str, pools: Pools, scope: Scope, varied: Collection[str], courses: Courses | None) -> None:
        self.name, self.pools, self.scope, self.courses = name, pools, scope, courses
        self.equations = equations = pools.equations[name]
        self.shared = pools.shared[name]
        self.inputs = inputs_of(name, equations, scope, courses)
        self.levels = {
            pool: pool.as_seen(courses.level_of(pool)) if courses and pool.is_local else pool.seen
            for pool in self.shared.values()
        }
        self.own = {x: v for x, v in equations.variables.items() if x not in self.shared and x not in self.inputs}
        self.spec = scope.spec.agents[name]
        self.size = num(self.spec.system_size or 1)
        self.modes = pools.modes[name]
        self.noisy = self._noisy_variables()
        self.discrete = self._discrete_species()
        self.position = self._position()
        self.has_crossings = False  # the instants are sought at which its agents come within reach of others
        counted = {name: sym(name) / self.size for name in (self.discrete if self.size is not ONE else ())}
        self.in_counts = unfolding = self._rewriter(counted)
        if self.position and (folded := self.position.folded_variables()):
            self.in_counts = self._rewriter(counted | {name: unfolding(x) for name, x in folded.items()})
        self.signals = {s: self.in_counts(pools.formula(s)) for s in pools.signals if s.source == name}
        self.readings = {name: self.in_counts(value) for name, value in equations.readings.items()}
        for name, pool in self.shared.items():  # the other of the two would be taken in the wrong volume
            self.readings.pop(f"{name}.{'concentration' if pool.unit == 'amount' else 'amount'}", None)
        self.traits = self._traits()
        self.readings = (
            {"age": AGE, "generation": sym(GENERATION), "id": sym(ID)}
            | self.readings
            | {t: sym(t) for t in self.traits}
        )
        self.unfolded = self.position.unfolded(self.readings, unfolding) if self.position else []
        self.readings |= self.position.folded_rules(self.readings) if self.position else {}
        self.changing = self._changing_variables()
        self.constants = {name: own_flag(name) for name in (*constants_among(self.own, self.changing), *self.traits)}
        self.variables = [*self.own, *self.traits, *map(trigger_memory, equations.events), BORN, GENERATION]
        self.histories = Histories(equations, self.in_counts)
        self.variables += [*self.constants.values(), *self.histories.variables]
        if scope.geography:
            self._add_site(scope.geography.readings)
        self.given = self._given_values(varied)
        self.factors: dict[str, list[Expr]] = {}  # for each variable in `vary`, all that its start is the product of
        self.starts = self._with_factors(self._merged(self.traits, self.given))
        self.preset = set(map(self.variable, self.given))
        self.mentioned: set[str] = set()  # the variables that the user's expressions read
        with self.blame():
            self.base = self.fresh({})
            self.refuse_unknown_volumes(self.base)
        size = self.spec.growth.name if self.spec.growth else None
        self.derived = derived_constants(
            equations, self.constants.keys() - self.traits.keys(), {*map(self.variable, self.starts)}, size
        )

    @cached_property
    def read_along_path(self) -> list[str]:
        """What its formulas read of other agents: signals, and the variables that store its surroundings."""
        stored = [
            name for name in symbols_of([*self.inputs.values(), *self.levels.values()]) if name.startswith(STORED)
        ]
        return [*(signal.name for signal in self.pools.read_by(self.name)), *sorted(stored)]

    @cached_property
    def read_by_volumes(self) -> list[str]:
        """Those of `read_along_path` that its compartments' sizes depend on."""
        places = {x.compartment for x in self.own.values() if x.compartment}
        return sorted(symbols_of(self.readings[name] for name in places).intersection(self.read_along_path))

    def blame(self, *path: str | int) -> AbstractContextManager[None]:
        return self.scope.spec.blame("agents", self.name, *path)

    def _add_site(self, readings: Mapping[str, Expr]) -> None:
        with self.blame():
            if "site" in self.readings:
                raise ModelError("In a space, `site` is where an agent is. Give the id or trait of that name another.")
        self.readings |= readings
        self.variables.append(SITE)

    def _position(self) -> Position | None:
        continuum, reactions = self.scope.continuum, self.equations.reactions
        if continuum is None or self.name in continuum.outside:
            return None
        for name in filter(self.is_species, continuum.axes if self.spec.growth else ()):
            with self.blame("growth"):
                raise ModelError(f"Growth would dilute the position, since {name!r} is a species. Make it a parameter.")
        rough = self.noisy.union(*(reactions[name].changes for name in reactions if self.modes[name] == "langevin"))
        flowing = [name for name in reactions if self.modes[name] not in JUMP_MODES]
        return Position(continuum, self.equations, self.spec.traits, self.own, rough, flowing)

    @property
    def coordinates(self) -> list[Expr]:
        """Where it is in continuous space. `unfolded` is the same before the walls have acted."""
        return [self.readings[axis.name] for axis in (self.position.axes if self.position else ())]

    def whereabouts(self) -> Whereabouts:
        assert self.scope.continuum
        self.scope.continuum.require_position(self.name)
        self.mentioned |= {ID, *symbols_of(self.coordinates)}
        return Whereabouts(sym(ID), self.coordinates)

    def as_it_is(self, x: Expr) -> Expr:
        """With the present values of the local aggregates that it stores."""
        if (continuum := self.scope.continuum) is None:
            return substitute(x, self.scope.geography.stored) if self.scope.geography else x
        return x if x.symbols.isdisjoint(continuum.stored) else continuum.as_it_is(x, self.whereabouts())

    def position_of(self, other: "AgentType", state: State) -> dict[str, Expr]:
        """The values that put one of its agents where this other one is."""
        axes = self.position.of_variable.values() if self.position and other.position else ()
        return {axis.name: other.read(state, axis.name) for axis in axes}

    def _rewriter(self, stored: dict[str, Expr]) -> Rewriter:
        """Puts in these stored values, the medium's level for each shared species, and the inputs."""
        outside = {name: self.levels[pool] for name, pool in self.shared.items()} | self.inputs
        sizing = stored | {name: x for name, x in self.inputs.items() if not self.equations.variables[name].compartment}
        levels = {name: stored_value(self.equations, name, x, sizing)[1] for name, x in outside.items()}
        # A concentration is replaced whole: multiplying by the volume and dividing again would round it.
        whole = {self.equations.readings[name]: x for name, x in outside.items()}
        values = stored | levels
        return Rewriter(
            lambda x: values.get(x.value) if x.op == "sym" else written_anew(x) if x.op == "past" else None, whole
        )

    def _noisy_variables(self) -> set[str]:
        noisy = set()
        for process in self.spec.noise:
            with self.blame("noise"):
                refuse_two_spellings(process, lambda name: assignable(self.equations, name)[0])
            for name in process:
                with self.blame("noise"):
                    noisy.add(variable := assignable(self.equations, name)[0])
                    if variable in self.inputs:
                        raise ModelError(f"{name!r} follows its expression in `inputs`, so it cannot have noise.")
                    if variable in self.shared:
                        raise ModelError(f"{name!r} is shared, so its value is the medium's, and it cannot have noise.")
        return noisy

    def _ruled(self) -> set[str]:
        return {*self.equations.rate_rules, *self.equations.algebraic_rules, *self.noisy}

    def _discrete_species(self) -> frozenset[str]:
        jumping = self.pools.changed_by(self.name, jumps=True)
        if self.spec.mode in JUMP_MODES:
            variables = self.own.items()
            jumping |= {name for name, v in variables if v.kind == "species" and not (v.constant or v.boundary)}
        return frozenset(jumping - self.pools.changed_by(self.name, jumps=False) - self._ruled())

    @cached_property
    def molecular(self) -> frozenset[str]:
        """The species that have the noise of single molecules, and so get it from a division too."""
        reactions = [x for name, x in self.equations.reactions.items() if self.modes[name] == "langevin"]
        changed = {name for reaction in reactions for name, change in reaction.changes.items() if change is not ZERO}
        return self.discrete | (changed - self._ruled())

    def _changing_variables(self) -> frozenset[str]:
        by_events = {name for event in self.equations.events.values() for name in event.updates}
        by_reactions = self.pools.changed_by(self.name, jumps=True) | self.pools.changed_by(self.name, jumps=False)
        turned = self.position.turned if self.position else []
        return frozenset({*by_reactions, *by_events, *self._ruled(), *self.spec.diffusion, *turned})

    def _traits(self) -> dict[str, Expr]:
        traits = {}
        for name, text in self.spec.traits.items():
            with self.blame("traits", name):
                if name in self.equations.readings:
                    raise ModelError(f"The model already has {name!r}. To change its value, use `set`.")
                traits[name] = self.scope.resolve_start(text, allow={"draw", "time", "site"})
        return traits | dict.fromkeys(self.position.directions if self.position else (), ONE)

    def _given_values(self, varied: Collection[str]) -> dict[str, Expr]:
        given = self.resolve_set(self.spec.set, "agents", self.name, "set")
        swept = {name.removeprefix(f"{self.name}."): name for name in varied if name.startswith(f"{self.name}.")}
        refuse_two_spellings(swept, self.variable, lambda inner: self.scope.spec.blame("sweep", swept[inner]))
        return self._merged(given, {inner: parameter(name) for inner, name in swept.items()})

    def resolve_set(self, texts: Mapping[str, str], *path: str | int) -> dict[str, Expr]:
        given, blame = {}, partial(self.scope.spec.blame, *path)
        refuse_two_spellings(texts, self.variable, blame)
        for name, text in texts.items():
            with blame(name):
                given[name] = self._starting_value(text)
        return given

    def _starting_value(self, text: str) -> Expr:
        return self.scope.resolve_start(text, TraitNames(self.traits, self.scope.spec.parameters), {"draw", "site"})

    def _with_factors(self, starts: dict[str, Expr]) -> dict[str, Expr]:
        """Applies `vary`. A count is rounded here, so that initial assignments read the whole number."""
        spellings = {self.variable(name): name for name in starts}
        for key, text in self.spec.vary.items():
            with self.blame("vary", key):
                for name in ids_to_vary(key, self.equations, self.traits, {*self.shared, *self.inputs}):
                    if self.variable(name) in (BORN, GENERATION, SITE):
                        raise ModelError(f"A factor on a fresh agent's {name} would have no effect. Use `set`.")
                    name = spellings.setdefault(self.variable(name), name)
                    value, factor = starts.get(name, USUAL), self._starting_value(text)
                    self.factors.setdefault(self.variable(name), [value]).append(factor)
                    starts[name] = value * factor
                    if self.variable(name) in self.discrete and not self.spec.system_size:
                        per_unit = self._amount_per_unit(name)
                        starts[name] = rounded_at_random(starts[name] * per_unit) / per_unit
        return starts

    def _amount_per_unit(self, name: str) -> Expr:
        """Of a species in this spelling, as initial assignments name it."""
        variable, unit = assignable(self.equations, name)
        species = self.equations.variables[variable]
        is_amount = species.compartment is None or (unit or species.bare_unit) == "amount"
        return ONE if is_amount else value_of(species.compartment or "")

    def _merged(self, old: Mapping[str, Expr], new: Mapping[str, Expr]) -> dict[str, Expr]:
        replaced = set(map(self.variable, new))
        return {**{name: value for name, value in old.items() if self.variable(name) not in replaced}, **new}

    def variable(self, name: str) -> str:
        """The variable that assigning this name changes."""
        if name in self.traits:
            return name
        if name in self.equations.readings:
            variable = assignable(self.equations, name)[0]
            if pool := self.shared.get(variable):
                raise ModelError(
                    f"{variable!r} is shared, so its value is the medium's. Set {pool.medium}.{pool.species}."
                )
            if variable in self.inputs:
                raise ModelError(f"{variable!r} follows its expression in `inputs`, so it cannot be given a value.")
            return variable
        if name not in self.readings:
            raise ModelError(self.lacks(name))
        if name == "id":
            raise ModelError("`id` is given to each agent at its birth, and cannot be assigned.")
        if name.startswith("site."):
            raise ModelError(
                f"{name!r} is a value of the site, and cannot be assigned. To move an agent, assign `site`."
            )
        return {"age": BORN, "site": SITE}.get(name, GENERATION)

    def lacks(self, name: str) -> str:
        """What to say of a name that it does not have."""
        return f"{self.name} has no {name!r}.{suggestion(name, self.readings, self.equations.names)}"

    def is_species(self, variable: str) -> bool:
        return variable in self.own and self.own[variable].kind == "species"

    def is_state(self, variable: str) -> bool:
        """A species, trait or changing variable, as opposed to a constant of the model."""
        return self.is_species(variable) or variable in self.traits or variable in self.changing

    def to_stored(self, variable: str, value: Expr) -> Expr:
        """From the equations' units."""
        return value * self.size if variable in self.discrete else value

    def fresh(self, given: Mapping[str, Expr], flags: Mapping[str, Expr] | None = None) -> State:
        """A given value is the agent's own, unless `flags` has another flag for it. It may read `USUAL`."""
        usual = {name: redraw(value) for name, value in self.starts.items()}
        merged = self._merged(usual, {n: substitute(x, {USUAL.value: usual.get(n, USUAL)}) for n, x in given.items()})
        values = with_traits_read(merged | self._in_box(merged), self.traits)
        in_model = {name: x for name, x in values.items() if name in self.equations.readings}
        state = self.equations.initial(in_model | self._first_inputs)
        state = {name: state[name] for name in self.own}
        self._refuse_starting_from_others(state)
        is_resized = self.spec.growth and self.spec.growth.name in merged
        for name in filter(self.discrete.__contains__, self.own):
            if self.spec.system_size or is_resized or (self.spec.vary and state[name].random):
                state[name] = rounded_at_random(state[name] * self.size)
        state |= {trigger_memory(name): num(event.initial_value) for name, event in self.equations.events.items()}
        state |= {BORN: TIME, GENERATION: ZERO} | self.histories.fresh(map(self.variable, merged))
        state |= {SITE: sym(SITE)} if self.scope.geography else {}  # until it is placed
        for name, value in values.items():
            if name not in self.equations.readings:
                self.assign(state, name, value)
        self._start_in_shared_volumes(state, in_model)
        self._put_in_box(state, {})
        own = {self.variable(name): (flags or {}).get(name, FROM_START) for name in given}
        own |= {
            name: FROM_START
            for name, x in self.equations.initial_assignments.items()
            if x.random and name not in self.preset
        }
        own |= {self.variable(name): FROM_START for name, value in usual.items() if value.random}
        return state | {flag: own.get(name, ZERO) for name, flag in self.constants.items()}

    def _start_in_shared_volumes(self, state: State, given: Mapping[str, Expr]) -> None:
        """The equations took these values in volumes that read the model's own value of a shared species."""
        for name, value in given.items() if self.shared else ():
            variable = self.variable(name)
            stored = stored_value(self.equations, name, ONE, {})[1]
            if USUAL.value not in value.symbols and not stored.symbols.isdisjoint(self.shared):
                self.assign(state, name, value)
                if variable in self.discrete and self.spec.system_size:
                    state[variable] = rounded_at_random(state[variable])

    def refuse_unknown_volumes(self, state: State) -> None:
        """For a state that is made before any medium is there."""
        for name in self.own if self.read_by_volumes else ():
            if not state[name].symbols.isdisjoint(self.read_by_volumes):
                raise ModelError(
                    f"The volume that {name!r} is in reads a shared species, whose medium may not exist yet. "
                    f"Set `{name}.{self.own[name].stored_unit}`."
                )

    def _in_box(self, starts: Mapping[str, Expr]) -> dict[str, Expr]:
        """The coordinates as the walls leave them, which is how other starting values have to read them."""
        if not self.position:
            return {}
        as_amounts = {self.variable(name) for name in starts} - starts.keys()
        axes = [axis for axis in self.position.walled if axis.variable and axis.variable not in as_amounts]
        return {axis.name: self.position.continuum.inside(axis.number, starts.get(axis.name, USUAL)) for axis in axes}

    def _put_in_box(self, state: State, before: State) -> None:
        """A species that is a coordinate can also get outside by its amount or its volume."""
        for axis in self.position.walled if self.position else ():
            if self.is_species(axis.name):
                new, old = (substitute(self.unfolded[axis.number], x) for x in (state, before))
                if new is not old:
                    self.assign(state, axis.name, new)

    @cached_property
    def _first_inputs(self) -> dict[str, Expr]:
        """As initial assignments read them. A fresh agent has not yet stored the values of its site."""
        stored = self.scope.geography.stored if self.scope.geography else {}
        of_site = {name: x for name, x in stored.items() if not is_total(x)}
        return {name: substitute(x, of_site) for name, x in self.inputs.items()}

    def _refuse_starting_from_others(self, state: State) -> None:
        for name, value in state.items() if self.inputs else ():
            if read := [key for key, x in self.inputs.items() if any(map(is_from_others, x.symbols & value.symbols))]:
                raise ModelError(
                    f"The initial value of {name!r} reads the input {read[0]!r}, which depends on agents that may not "
                    f"exist yet. Give {name!r} its value with `set`."
                )

    def read(self, state: State, name: str) -> Expr:
        return substitute(self.readings[name], state)

    def mention(self, name: str) -> Expr:
        """The reading of a name in one of the user's expressions."""
        self.mentioned |= self.readings[name].symbols
        return self.readings[name]

    def give(self, state: State, name: str, value: Expr) -> None:
        """Assigns as a kernel does: the value is the agent's own from then on, and derived constants follow it."""
        before = dict(state)
        self.assign(state, name, value)
        if (variable := self.variable(name)) in self.discrete and self.spec.system_size:
            state[variable] = where(state[variable] < 0, state[variable], rounded_at_random(state[variable]))
        self.mark_own(state, [variable])
        self.follow(state, before, self.derived)
        self._put_in_box(state, before)

    def mark_own(self, state: State, variables: Iterable[str]) -> None:
        flags = [self.constants[name] for name in variables if name in self.constants]
        state |= {flag: BY_KERNEL for flag in flags if self.base[flag] is ZERO}  # what is drawn is always own

    def follow(self, state: State, before: State, derived: Iterable[str]) -> None:
        """Works these derived constants out anew, if what they read has changed and they are not the agent's own."""
        for name in derived:
            formula, flag = self.derived[name], state[self.constants[name]]
            if any(state[x] is not before[x] for x in formula.symbols if x in self.constants):
                value = substitute(formula, state)
                if value is not substitute(formula, before):
                    self.assign(state, name, where(flag, self.read(state, name), value))

    def assign(self, state: State, name: str, value: Expr) -> None:
        variable = self.variable(name)
        if variable == SITE and self.scope.geography:
            value = self.scope.geography.index(value)
        if self.position and variable == name in self.position.of_variable:
            value = self.position.continuum.inside(self.position.of_variable[name].number, value)
        if variable not in self.equations.variables:
            state[variable] = TIME - value if variable == BORN else value
            return
        place = self.equations.variables[variable].compartment
        sized_by = self.equations.readings[place].symbols if place else ()
        in_model_units = {x: substitute(self.in_counts(sym(x)), state) for x in sized_by}
        stored = self.to_stored(*stored_value(self.equations, name, value, in_model_units))
        for species, volume in self._volumes_of_concentrations.items():  # resizing keeps amounts
            if variable in volume.symbols and variable != species:
                resized = substitute(volume, state | {variable: stored})
                state[species] = state[species] * substitute(volume, state) / resized
        state[variable] = stored

    @cached_property
    def _volumes_of_concentrations(self) -> dict[str, Expr]:
        """By species, for those that a rate rule gives as a concentration."""
        ruled = {name: self.own[name] for name in self.equations.rate_rules}
        return {name: self.readings[x.compartment or ""] for name, x in ruled.items() if x.stores_concentration}
