"""The state that a run starts from."""

from sbmlabm.dynamics.pending import COMMON_LIST, open_list
from sbmlabm.dynamics.steppers import roadrunner
from sbmlabm.native.agent_types import AgentType, Stepper
from sbmlabm.native.basics import INF, copy, exists, fail, spend
from sbmlabm.native.memory import NONE, Floats
from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.program import Founders
from sbmlabm.native.random import seed, spawn, uniform
from sbmlabm.native.state import Agent, Ending
from sbmlabm.native.workspace import Fault, Run
from sbmlabm.scheduler.agents import agent_at, blame, count_of, trail_of
from sbmlabm.scheduler.channels import start_channels
from sbmlabm.scheduler.continuum.emptying import empty_continuum
from sbmlabm.scheduler.continuum.newborns import pin_founders
from sbmlabm.scheduler.coupling import find_first_supply, reset_coupling, show_first_values
from sbmlabm.scheduler.feedback import show_first_feedback
from sbmlabm.scheduler.firing import check_ending
from sbmlabm.scheduler.lookahead import FIRST_REACH
from sbmlabm.scheduler.population import add_rows, give_identity, start_life
from sbmlabm.scheduler.publishing import reset_totals
from sbmlabm.scheduler.sampling import record_weight
from sbmlabm.scheduler.space.occupants import enter, residents_of
from sbmlabm.scheduler.space.placing import empty_space, enter_survivors, show_surroundings
from sbmlabm.scheduler.space.rooms import has_room
from sbmlabm.scheduler.tissue.agents import require_media
from sbmlabm.scheduler.trees import clear_bounds, clear_queue, node
from sbmlabm.scheduler.windows import track


@native
def empty_population(run: Run, agent_type: AgentType) -> None:
    population = run[agent_type.population]
    population.count = population.rows.count = population.slots.count = population.notes.count = 0
    population.in_tissue = 0
    population.queued, population.tracked, population.listed = agent_type.watched, 0, 0
    spawn(population.picks, run.state.stream)
    population.horizon, population.reach, population.pick = INF, FIRST_REACH, uniform(population.picks)
    population.has_handles, population.pending.count = agent_type.watched | agent_type.events.delayed, 0
    open_list(run, agent_type, COMMON_LIST)
    if agent_type.stepper >= Stepper.ROADRUNNER.value:
        roadrunner.empty(run, agent_type)
    clear_queue(run, population.queue)
    clear_bounds(run, population.bounds, agent_type.features.columns)
    if not run.fault:
        copy(run[agent_type.features.totals], node(population.bounds, 1), population.bounds.nodes.width)


@native
def empty_state(run: Run, number: int, start: float, run_seed: int, parameters: Floats) -> None:
    """Makes the state that of a run with no agents yet."""
    state, program = run.state, run.program
    state.number, state.start, state.now, state.recorded = number, start, start, -INF
    state.ending, state.living, state.next_id, state.firings = Ending.RUNNING.value, 0, 0, 0
    state.candidate, state.next_expiry, state.stale = INF, INF, 1
    state.listings, state.changed.count, state.recounted, state.stamp = 0, 0, 0, 0
    state.waiting_rule, state.weight = NONE, 1.0
    state.history.count, state.history_kept = 0, 0
    seed(state.stream, run_seed)
    copy(run[program.parameters], parameters, program.parameter_count)
    for index in range(program.type_count):
        empty_population(run, program.types[index])
    for index in range(program.rule_count):
        run[program.rules[index].state].firings, run[program.rules[index].state].last_at = 0, -INF
        run[program.rules[index].state].holds, run[program.rules[index].state].idle_at = 0.0, NONE
    reset_coupling(run)
    reset_totals(run)
    if program.space.graph.count:
        empty_space(run)
    if program.continuum.grid_count:
        empty_continuum(run)


@native
def add_first_rows(run: Run, agent_type: AgentType, count: float) -> bool:
    living = run.state.living + count
    if living > run.batch.memory_limit:
        fail(run, Fault.TOO_MANY_AGENTS.value, living, 0.0)
    return not run.fault and add_rows(run, agent_type, run[agent_type.population].count + int(count))


@inlined
def admit_first(run: Run, agent_type: AgentType, agent: Agent) -> bool:
    """Adds the agent in the next row to those that the run starts with, unless making it has failed."""
    spend(run, 1)
    if run.fault:
        blame(run, agent_type, agent, run.state.now)
        return False
    run[agent_type.population].count += 1
    run.state.living += 1
    return True


@native
def _add_founders(run: Run, founders: Founders) -> None:
    agent_type, state = founders.type, run.state
    population, count = run[agent_type.population], founders.count(run, state.now, state.stream)
    if not add_first_rows(run, agent_type, count):
        return
    row = NONE
    is_indexed = run.program.space.graph.count != 0 and residents_of(run, agent_type).is_indexed != 0
    for i in range(int(count)):
        row += 1
        while founders.data_rows > count and uniform(state.stream) * (founders.data_rows - row) >= count - i:
            row += 1
        agent = agent_at(run, agent_type, population.count)
        spawn(run.firing_stream, state.stream)
        give_identity(run, agent_type, agent, run.firing_stream, NONE, NONE)
        founders.create(
            run, trail_of(agent_type, agent), state.now, run.firing_stream, founders.data + row * founders.data_width
        )
        if is_indexed and not run.fault:
            enter(run, agent_type, agent, True)
            run[run.program.space.drawn].count = 0
        if not admit_first(run, agent_type, agent):
            return


@native
def _add_at_sites(run: Run, founders: Founders) -> None:
    space = run.program.space
    needs_room = founders.is_everywhere & residents_of(run, founders.type).is_exclusive
    for place in range(space.graph.count if founders.is_everywhere else founders.site_count):
        site = place if founders.is_everywhere else founders.sites[place]
        if run.fault:
            return
        if not needs_room or has_room(run, site):
            run[space.focus][0] = site
            _add_founders(run, founders)


@native
def add_founders(run: Run) -> None:
    if run.program.sample.size and not run.fault:
        run.state.weight = run.program.sample.share_out(run, run.state.now, run.state.stream)
        record_weight(run)
    if run.program.space.graph.count and not run.fault:
        enter_survivors(run)
    for index in range(run.program.founder_count):
        founders = run.program.founders[index]
        if founders.is_everywhere or founders.site_count != NONE:
            _add_at_sites(run, founders)
        elif not run.fault:
            _add_founders(run, founders)
    if run.program.space.graph.count and not run.fault:
        require_media(run)
        show_surroundings(run)
    if run.program.continuum.has_stored and not run.fault:
        pin_founders(run)


@native
def _start_lives(run: Run, agent_type: AgentType) -> None:
    for slot in range(count_of(run, agent_type)):
        if run.fault:
            return
        start_life(run, agent_type, agent_at(run, agent_type, slot))
        spend(run, 1)
    if agent_type.features.always_tracked and not run.fault:
        track(run, agent_type)


@native
def start_agents(run: Run) -> None:
    """Starts every path and index. All agents exist by now, since a private rate may read a count."""
    program = run.program
    for index in range(program.type_count):
        if program.types[index].coupled.is_single and count_of(run, program.types[index]) != 1:
            fail(run, Fault.NOT_ONE_MEDIUM.value, count_of(run, program.types[index]), index)
    if not run.fault:
        show_first_feedback(run)
        find_first_supply(run)
    for index in range(program.type_count):
        if exists(program.types[index].coupled.signals):
            _start_lives(run, program.types[index])
    if not run.fault:
        show_first_values(run)
    if program.coupling.signal_count and not run.fault:
        show_first_feedback(run)
    for index in range(program.type_count):
        if not exists(program.types[index].coupled.signals):
            _start_lives(run, program.types[index])
    if not run.fault:
        start_channels(run)
        check_ending(run, False)
