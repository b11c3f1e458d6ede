"""The state of a newborn that is copied or split from another agent."""

from collections.abc import Collection, Iterable, Sequence

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import ONE, TIME, Expr, apply, draw, where
from sbmlabm.plan.constants import FROM_START
from sbmlabm.plan.symbols import BORN, GENERATION, SITE
from sbmlabm.plan.types import AgentType, State
from sbmlabm.sbml.initial import USUAL

_MOST_DEALT = 1e15  # a binomial draw needs a count that a float holds exactly
_COPIED_AS = {"copied as the model reads it": "", "copied as a concentration": ".concentration"}


def _name_of(agent_type: AgentType, other: AgentType, variable: str) -> str:
    """A name by which the variable means the same in both types."""
    if not (agent_type.is_species(variable) and other.is_species(variable)):
        return variable
    both = [t.equations.variables[variable] for t in (agent_type, other)]
    by_value = [x.stores_concentration or (x.reads_concentration and (x.constant or x.boundary)) for x in both]
    return f"{variable}.concentration" if all(by_value) else f"{variable}.amount"


def copied(source: AgentType, state: State, target: AgentType, position: State) -> State:
    if source is target:
        return state | {BORN: TIME}
    given, flags = {}, {}
    for variable in (*source.own, *source.traits):
        if variable not in target.own and variable not in target.traits:
            continue
        name = _name_of(source, target, variable)
        flag = state[source.constants[variable]] if variable in source.constants else FROM_START
        if source.is_state(variable) and target.is_state(variable):
            given[name], flags[name] = source.read(state, name), flag
        elif variable in source.constants and variable not in target.preset:
            given[name], flags[name] = where(flag, source.read(state, name), USUAL), flag
    given |= position
    alike = [name for name in map(target.variable, given) if _stored_alike(source, target, name)]
    return target.fresh(given, flags) | {x: state[x] for x in target.histories.handed_on(source.histories, alike)}


def _stored_alike(source: AgentType, target: AgentType, variable: str) -> bool:
    """Whether it is state in both types, in the same unit."""
    units = {(t.to_stored(variable, ONE), variable in t.own and t.own[variable].stored_unit) for t in (source, target)}
    return source.is_state(variable) and target.is_state(variable) and len(units) == 1


def sizes_first(agent_type: AgentType, names: Iterable[str]) -> list[str]:
    """Each species after all that the size of its compartment depends on, so that a concentration is in the new one."""
    variables, depths = agent_type.equations.variables, dict[str, int]()

    def depth(name: str) -> int:
        if not agent_type.is_species(name):
            return 0
        if name not in depths:
            species, depths[name] = variables[name], 1
            if species.reads_concentration or species.stores_concentration:
                size = agent_type.readings[species.compartment or ""]
                depths[name] += max(map(depth, sorted(size.symbols)), default=0)
        return depths[name]

    return sorted(names, key=lambda name: depth(agent_type.variable(name)))


def _is_fixed(agent_type: AgentType, name: str) -> bool:
    species = agent_type.equations.variables[name]
    return species.constant or species.boundary


def shared_in_proportion(agent_type: AgentType, divide: Collection[str]) -> list[str]:
    """Besides species: the size and the compartments that grow, and what the user names."""
    variables, ruled = agent_type.equations.variables, agent_type.equations.rate_rules
    growing = [name for name, variable in variables.items() if variable.kind == "compartment" and name in ruled]
    growing += [agent_type.spec.growth.name] if agent_type.spec.growth else []
    return list(dict.fromkeys([*growing, *(name for name in divide if not agent_type.is_species(name))]))


class Split:
    """Shares one agent's state between two."""

    def __init__(
        self,
        agent_type: AgentType,
        divide: Sequence[str],
        keep: Sequence[str],
        species: str | None,
        given: Collection[str],
    ) -> None:
        self.type, self.species, self.given = agent_type, species, given
        self.divide, self.keep = (
            [agent_type.variable(name) for name in divide],
            [agent_type.variable(name) for name in keep],
        )
        if both := sorted(set(self.divide) & set(self.keep)):
            raise ModelError(f"{both[0]!r} is in both `divide` and `keep`.")
        if SITE in self.divide:
            raise ModelError("A site cannot be divided. To place a newborn, assign its `site`.")
        if BORN in self.divide or GENERATION in self.divide:
            raise ModelError("An age or a generation cannot be divided. To give a newborn an age, write `age=...`.")
        self.scaled = [name for name in shared_in_proportion(agent_type, self.divide) if name not in self.keep]
        self.treatments: dict[str, str] = dict.fromkeys(self.scaled, "shared in proportion")
        self.dealt: dict[str, tuple[Expr, Expr]] = {}  # by species, its whole molecules and the first part's of them

    def __call__(self, state: State, share: Expr) -> tuple[State, State]:
        agent_type, shares = self.type, (apply("max", share, 0), apply("max", 1 - share, 0))
        parts = (dict(state), dict(state))
        derived = agent_type.derived
        before_species = [x for x in derived if not any(map(agent_type.is_species, [x, *derived[x].symbols]))]
        for part, portion in zip(parts, shares, strict=True):
            for name in self.scaled:
                part[name] = state[name] * portion
            agent_type.mark_own(part, [*self.divide, *self.keep])
            agent_type.follow(part, state, before_species)
        for name in sizes_first(agent_type, filter(agent_type.is_species, agent_type.own)):
            treatment = self.treatments[name] = self._treatment(name, state, parts[0])
            if treatment == "shared binomially":
                self._deal(name, state, parts, shares)
                continue
            for part, portion in zip(parts, shares, strict=True):
                spelling = name + _COPIED_AS.get(treatment, ".amount")
                value = agent_type.read(state, spelling) * (portion if treatment == "shared in proportion" else ONE)
                if value is not agent_type.read(part, spelling):
                    agent_type.assign(part, spelling, value)
        for part in parts:
            agent_type.follow(part, state, derived)
        self._refuse_idle_option(state, parts[0])
        return parts

    def _keeps_volume(self, name: str, state: State, part: State) -> bool:
        place = self.type.equations.variables[name].compartment
        return place is not None and self.type.read(state, place) is self.type.read(part, place)

    def _refuse_idle_option(self, state: State, part: State) -> None:
        """`species="concentrations"` leaves counts and amounts alone, which is no use if there is nothing else."""
        if self.species != "concentrations":
            return
        free = [x for x in filter(self.type.is_species, self.treatments) if not _is_fixed(self.type, x)]
        free = [x for x in free if x not in (*self.divide, *self.keep, *self.given)]
        if free and all(self.treatments[x].startswith("shared") and self._keeps_volume(x, state, part) for x in free):
            raise ModelError(
                f'`species="concentrations"` would have no effect, since {free[0]!r} is an amount or a count of '
                f"molecules, and is shared. To give each daughter all of it, write `keep=[{free[0]}]`."
            )

    def _deal(self, name: str, state: State, parts: tuple[State, State], shares: tuple[Expr, Expr]) -> None:
        """A count of `langevin` is a real number, whose remainder is shared in proportion."""
        agent_type, is_whole = self.type, name in self.type.discrete
        count = state[name] if is_whole else apply("max", agent_type.read(state, f"{name}.amount") * agent_type.size, 0)
        whole = count if is_whole else apply("min", apply("floor", count), _MOST_DEALT)
        first = draw("binomial", whole, shares[0])
        self.dealt[name] = whole, first
        for part, molecules, portion in zip(parts, (first, whole - first), shares, strict=True):
            if is_whole:
                part[name] = molecules
            else:
                own = apply("max", molecules + portion * (count - whole), 0)
                agent_type.assign(part, f"{name}.amount", own / agent_type.size)

    def _treatment(self, name: str, state: State, part: State) -> str:
        agent_type, species = self.type, self.type.equations.variables[name]
        shared = "shared binomially" if name in agent_type.molecular else "shared in proportion"
        if name in self.divide:
            return shared
        if name in self.keep:
            return "copied as an amount"
        if species.is_level or (agent_type.position and name in agent_type.position.of_variable):
            return "copied as the model reads it"
        if _is_fixed(agent_type, name):
            grows = species.stores_concentration or (agent_type.spec.growth and name in agent_type.changing)
            return (
                "copied as a concentration"
                if grows and not species.reads_concentration
                else "copied as the model reads it"
            )
        in_model_units = name not in agent_type.discrete or agent_type.spec.system_size
        if not (in_model_units and species.reads_concentration and species.compartment) or name in self.given:
            return shared
        if not self._keeps_volume(name, state, part):
            return shared
        if self.species is None:
            raise ModelError(
                f"The model reads {name!r} as a concentration, and its compartment is not divided, so `split` would "
                'halve it. Say which is meant: species="amounts" shares it between the daughters, and '
                'species="concentrations" gives each its mother\'s value.'
            )
        return shared if self.species == "amounts" else "copied as the model reads it"
