"""Gives newborns their stored aggregates before their paths start, since an SBML event may read one at once."""

from sbmlabm.native.agent_types import AgentType
from sbmlabm.native.memory import NONE
from sbmlabm.native.primitives import native
from sbmlabm.native.program import Rule
from sbmlabm.native.state import Agent
from sbmlabm.native.workspace import Run
from sbmlabm.scheduler.agents import agent_at, count_of, trail_of
from sbmlabm.scheduler.continuum.enclosures import drop_enclosures, pin
from sbmlabm.scheduler.continuum.spots import grid_at, placed


@native
def _pin(run: Run, agent_type: AgentType, agent: Agent) -> None:
    live = placed(run, agent_type).live
    if live != NONE and grid_at(run, live).watcher_count and not run.fault:
        pin(run, grid_at(run, live), agent)


@native
def count_neighbours(run: Run, agent_type: AgentType, agent: Agent) -> None:
    live = placed(run, agent_type).live
    if live != NONE and grid_at(run, live).refresh != NONE and not run.fault:
        grid_at(run, live).look_around(run, trail_of(agent_type, agent), run.state.now)


@native
def pin_members(run: Run, rule: Rule) -> None:
    """Comes after the kernel, so that newborns count each other and not the inputs that it has removed."""
    for index in range(rule.size):
        member, agent = rule.members[index], run.participants[index].agent
        if index >= rule.inputs:
            _pin(run, member.type, agent)
        elif member.removed and run[member.type.population].is_placed:
            drop_enclosures(run, member.type, agent.handle)


@native
def pin_founders(run: Run) -> None:
    types = run.program.types
    for index in range(run.program.type_count):
        for slot in range(count_of(run, types[index])):
            _pin(run, types[index], agent_at(run, types[index], slot))
    for index in range(run.program.type_count):
        for slot in range(count_of(run, types[index])):
            count_neighbours(run, types[index], agent_at(run, types[index], slot))
